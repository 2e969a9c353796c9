//! Finds a lane's members, and packs them into tiles.

use std::ops::Range;

use super::{Found, Job, Work};
use crate::exec::machine::frame::Slot;
use crate::exec::machine::turns::range_length;
use crate::exec::machine::{Frame, Machine, Subjects, View, list_range};
use fief_lang::bytecode::{Operand, Register, Source};
use fief_lang::program::ChainLink;
use fief_stdlib::tile::{Lanes, Mask, TILE};
use fief_store::{Entity, Members, Row, Store, TableId, Word};

/// A run of rows this long is worth a tile of its own, where its columns are read in place.
const WORTH_A_RUN: usize = 48;

/// The members for these arguments, and how many turns they count as. Where they must be listed, the list may stop
/// after `most`.
#[inline]
pub fn members_of(
    store: &Store,
    source: Source,
    [first, second]: [Word; 2],
    most: usize,
    rows: &mut Vec<Row>,
    values: &mut Vec<Word>,
) -> (Found, u64) {
    rows.clear();
    values.clear();
    let of_rows = |table, members, rows: &[Row]| match members {
        Members::Run(run) => (Found::Run(table, run.clone()), run.len() as u64),
        Members::Listed => (Found::Rows(table), rows.len() as u64),
    };
    match source {
        Source::Table(table) => {
            return (
                of_rows(table, store.first_rows(table, most, rows), rows).0,
                store.seats(table).count().into(),
            );
        }
        Source::Linked(link) => {
            return of_rows(
                store.schema()[link].table,
                store.first_linked(link, Entity(first), most, rows),
                rows,
            );
        }
        Source::Range => {
            let count = range_length(first, second);
            return (Found::Counted(first, count), count);
        }
        // Its members were counted when they were collected.
        Source::List(list) => return (Found::Listed(list.index(), list_range(first)), 0),
        Source::Related(table, end) => store.first_related(table, end, Entity(first), most, values),
        Source::Variable(variable) => store.present_members(variable, Entity(first), most, values),
        Source::WholeVariable(variable) => store.first_members(variable, Entity(first), most, values),
        Source::Chain(step, table) => follow_chain(store, step, table, Entity(first), values),
    }
    (Found::Values, values.len() as u64)
}

impl<'a> Machine<'a> {
    #[inline]
    pub(super) fn find_members(&self, job: &mut Job, lane: usize, most: usize) -> (Found, u64) {
        let Work { args, rows, values, .. } = &mut job.work;
        let args = [0, 1].map(|position| args[position].get(lane).copied().unwrap_or(0));
        members_of(self.access.store, job.reduction.source, args, most, rows, values)
    }

    /// Takes all of a lane's members, in vector code if they are a long run.
    #[inline]
    pub(super) fn take_members(&mut self, job: &mut Job<'a>, lane: usize, found: &Found) {
        let is_summed = matches!(found, Found::Run(table, run) if run.len() >= WORTH_A_RUN
            && self.sum_in_vectors(job.start - 1, *table, [(lane, run.clone())].into_iter(), &mut job.work.tallies));
        if !is_summed {
            self.feed(job, lane, found);
        }
    }

    /// Adds a lane's members to the tile, running the body whenever that is full.
    #[inline]
    pub(super) fn feed(&mut self, job: &mut Job<'a>, lane: usize, found: &Found) {
        let mut done = 0;
        let total = job.length(found);
        while done < total && self.feed_piece(job, lane, found, done..total.min(done + TILE)) {
            done += TILE;
        }
    }

    /// Adds some of a lane's members, a tile of them at most. `false` if it needs no more.
    #[inline]
    pub(super) fn feed_piece(
        &mut self,
        job: &mut Job<'a>,
        lane: usize,
        found: &Found,
        piece: Range<usize>,
    ) -> bool {
        let mut filled = job.filled();
        let breaks_run = match (found, job.members.subjects) {
            (Found::Run(_, run), Subjects::Run(_, first)) => {
                first as usize + filled != run.start as usize + piece.start
            }
            (Found::Run(..), _) => true,
            _ => false,
        };
        if filled > 0 && (filled + piece.len() > TILE || breaks_run && piece.len() >= WORTH_A_RUN) {
            self.flush(job);
            filled = 0;
        }
        if job.is_over(lane) {
            return false;
        }

        job.work.segments.push(lane, filled + piece.len());
        let members = &mut *job.members;
        if filled == 0 {
            members.picked.clear();
            members.members.clear();
            members.subjects = Subjects::Members;
        }
        match *found {
            Found::Run(table, ref run) if filled == 0 => {
                members.subjects = Subjects::Run(table, run.start + piece.start as u32)
            }
            Found::Run(..) if !breaks_run => {}
            Found::Run(table, ref run) => {
                pick(members, table, filled, piece.map(|offset| Row(run.start + offset as u32)))
            }
            Found::Rows(table) => pick(members, table, filled, job.work.rows[piece].iter().copied()),
            Found::Values => members.members.extend_from_slice(&job.work.values[piece]),
            Found::Counted(first, _) => {
                members.members.extend(piece.map(|offset| first.wrapping_add(offset as Word)))
            }
            Found::Listed(list, ref range) => {
                members.members.extend_from_slice(&self.scratch.lists[list][range.clone()][piece])
            }
        }
        true
    }
}

/// Adds rows to a tile that may so far have been a run.
fn pick(members: &mut Frame, table: TableId, filled: usize, rows: impl Iterator<Item = Row>) {
    if let Subjects::Run(_, first) = members.subjects {
        members.picked.extend((first..first + filled as u32).map(Row));
    }
    members.subjects = Subjects::Picked(table);
    members.picked.extend(rows);
}

/// The lanes of a tile of members that are neither holes nor leaving.
pub(super) fn present(members: &Frame, len: usize, view: View) -> Mask {
    match (members.subjects, members.table().and_then(|table| view.store.seats(table).present())) {
        (_, None) => Mask::first(len),
        (Subjects::Run(_, first), Some(bits)) => Mask::window(bits, first as usize) & Mask::first(len),
        (_, Some(bits)) => Mask::from_fn(len, |lane| {
            let row = members.picked[lane].index();
            bits[row / 64] >> (row % 64) & 1 != 0
        }),
    }
}

/// Gives each member its lane's values of the registers that the body reads.
pub(super) fn hand_down(outer: &Frame, job: &mut Job, view: View) {
    let (members, segments) = (&mut *job.members, &job.work.segments);
    members.origins.clear();
    if job.reduction.nested {
        segments
            .iter()
            .for_each(|(lane, lanes)| members.origins.resize(lanes.end, outer.origin(lane) as u16));
    }
    for &register in &job.reduction.inputs {
        let index = register.index();
        if let Register::Flag(_) = register {
            let set = segments.iter().filter(|&(lane, _)| outer.flags[index].get(lane));
            members.flags[index] = set.fold(Mask::NONE, |mask, (_, lanes)| {
                mask | Mask::first(lanes.end).without(Mask::first(lanes.start))
            });
            continue;
        }
        match outer.lanes(Operand::Register(register), view) {
            Lanes::One(word) => members.slots[index] = Slot::Single(word),
            Lanes::Many(words) if let [owner] = segments.owners[..] => {
                members.slots[index] = Slot::Single(words[usize::from(owner)])
            }
            Lanes::Many(words) => {
                let values = &mut job.work.sums;
                values.clear();
                values.extend(segments.owners.iter().map(|&lane| words[usize::from(lane)]));
                members.spread(index, view.context.vectors, &segments.ends, values);
            }
        }
    }
}

/// Follows a link until nobody or a repeat. A ring is found by Brent's method, which needs no set.
pub fn follow_chain(store: &Store, step: ChainLink, table: TableId, start: Entity, out: &mut Vec<Word>) {
    let next = |entity: Word| match step {
        ChainLink::Column(link) => store.get(link, Entity(entity)),
        ChainLink::Variable(link) => store.variable(link, Entity(entity)),
    };
    let (mut entity, mut landmark) = (next(start.0), 0);
    while store.seats(table).row_of(Entity(entity)).is_some() {
        if out.get(landmark) == Some(&entity) {
            let ring = out.len() - landmark;
            let first_repeat = (ring..out.len()).find(|&position| out[position] == out[position - ring]);
            return out.truncate(first_repeat.unwrap_or(out.len()));
        }
        if out.len().is_power_of_two() {
            landmark = out.len();
        }
        out.push(entity);
        entity = next(entity);
    }
}

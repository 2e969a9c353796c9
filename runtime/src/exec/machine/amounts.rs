//! Additive messages, which are summed before they are posted.
//!
//! A tile only notes its amounts, by lane, and they are summed when it ends. So the order of the additions follows
//! from the rows alone, and is the same however the tile was run.

use fief_lang::bytecode::{Addition, Instruction, Number, Sent, SentId, SentKind};
use fief_stdlib::FaultKind;
use fief_stdlib::arithmetic::not_finite;
use fief_stdlib::runs::Runs;
use fief_stdlib::tile::{Lanes, Mask, TILE, overwrite};
use fief_store::{Entity, Seat, Word};

use super::buffers::{buffers, plain};
use super::groups::{GroupValues, group_of};
use super::outbox::Amounts;
use super::{FaultRecord, Machine, Scratch, Subjects, View};

/// Amounts for a table with up to this many seats are summed over a whole block.
const MOST_BLOCK_SEATS: u32 = 8192;
/// A block has far fewer groups than rows.
const MOST_BLOCK_SEATS_FOR_RUNS: u32 = 512;
/// A loop's amounts for a table with up to this many seats are summed over a tile.
const MOST_TILE_SEATS: u32 = 1 << 20;

/// What one [`Opcode::Add`](fief_lang::bytecode::Opcode::Add) has sent.
#[derive(Default)]
pub struct Site {
    /// Outside a loop: whether it has `amounts` for this tile. A lane that sent nothing has 0.
    pub is_used: bool,
    pub amounts: Vec<Word>,
    /// By lane, unless they go by group. If all lanes have one owner, it is the first.
    pub owners: Vec<Word>,
    /// The sum of each run of lanes with one owner, and whether they are known already.
    pub run_sums: Vec<Word>,
    pub has_run_sums: bool,

    /// In a loop: what the interpreter has yet to put in the order of the lanes.
    queued: Vec<Queued>,
    /// By the owner's seat. It is all zeros between tiles.
    pub tile_sums: Vec<Word>,
    /// The owner of each sum that has left 0, and then an amount that is not in that sum, or 0.
    pub touched: Vec<Word>,
    /// How many words of that count.
    pub touched_len: usize,

    /// By the owner's seat. It is empty until the block has sent something.
    block_sums: Vec<Word>,
}

#[derive(Clone, Copy)]
struct Queued {
    lane: u16,
    position: u32,
    owner: Word,
    amount: Word,
}

plain!(Queued);
buffers!(Site: amounts, owners, run_sums, queued, tile_sums, touched, block_sums; is_used, has_run_sums, touched_len);

fn owner_count(addition: &Addition, view: View) -> u32 {
    addition.target.owner(view.store.schema()).map_or(1, |table| view.store.seats(table).seat_count())
}

/// `None` if it does not fit.
#[inline(always)]
fn sum_of(number: Number, a: Word, b: Word) -> Option<Word> {
    match number {
        Number::Int => Some((a as i64).checked_add(b as i64)? as Word),
        Number::Num => {
            Some((f64::from_bits(a) + f64::from_bits(b)).to_bits()).filter(|&sum| not_finite(sum) == 0)
        }
    }
}

impl Site {
    /// Makes room for a tile's amounts, outside a loop. They are not yet set.
    #[inline]
    pub fn open(&mut self) {
        self.amounts.resize(TILE, 0);
        self.owners.resize(TILE, 0);
        self.is_used = true;
    }

    /// The same in a loop. Gives for how many seats it has sums.
    pub fn open_for_loop(&mut self, addition: &Addition, view: View) -> usize {
        let seats =
            Some(owner_count(addition, view)).filter(|&seats| seats <= MOST_TILE_SEATS).unwrap_or(0) as usize;
        self.tile_sums.resize(self.tile_sums.len().max(seats), 0);
        seats
    }

    /// Takes what a loop has sent in this tile, owner by owner.
    pub fn drain_touched(&mut self, mut post: impl FnMut(Seat, Word)) {
        for &[owner, apart] in self.touched[..std::mem::take(&mut self.touched_len)].as_chunks().0 {
            let seat = Entity(owner).seat();
            let sum = if apart != 0 {
                apart
            } else {
                self.tile_sums.get_mut(seat.index()).map_or(0, std::mem::take)
            };
            if sum != 0 {
                post(seat, sum);
            }
        }
    }

    /// Compiled code does the same as it goes.
    fn sum_queued(&mut self, addition: &Addition, view: View) {
        let seats = self.open_for_loop(addition, view);
        self.queued.sort_unstable_by_key(|queued| (queued.lane, queued.position));
        self.touched.clear();
        for Queued { owner, amount, .. } in self.queued.drain(..) {
            let sum = self.tile_sums[..seats].get_mut(Entity(owner).seat().index());
            match sum.and_then(|sum| Some(std::mem::replace(sum, sum_of(addition.number, *sum, amount)?))) {
                Some(0) => self.touched.extend([owner, 0]),
                Some(_) => {}
                None => self.touched.extend([owner, amount]),
            }
        }
        self.touched_len = self.touched.len();
    }
}

/// Adds amounts, each after its owner, to the block's sums. One is posted by itself if there is none to hold it.
#[inline(always)]
fn post(
    outbox: &mut Amounts,
    sums: &mut [Word],
    number: Number,
    amounts: impl Iterator<Item = (Word, Word)>,
) {
    let add = |number, (owner, amount)| {
        let owner = Entity(owner).seat();
        let summed =
            sums.get_mut(owner.index()).and_then(|sum| sum_of(number, *sum, amount).map(|new| *sum = new));
        if summed.is_none() && amount != 0 {
            outbox.push(owner, amount);
        }
    };
    match (number, add) {
        (Number::Int, mut add) => amounts.for_each(|sent| add(Number::Int, sent)),
        (Number::Num, mut add) => amounts.for_each(|sent| add(Number::Num, sent)),
    }
}

/// None if the owners have more than `most` seats.
fn block_sums(sums: &mut Vec<Word>, owners: u32, most: u32) -> &mut [Word] {
    if owners > most {
        return &mut [];
    }
    sums.resize(sums.len().max(owners as usize), 0);
    sums
}

impl Scratch {
    #[inline]
    pub fn site(&mut self, sent: SentId) -> &mut Site {
        if self.sites.len() <= sent.index() {
            self.sites.resize_with(sent.index() + 1, Site::default);
        }
        &mut self.sites[sent.index()]
    }

    /// Posts the block's sums, when it is done.
    pub fn post_sums(&mut self) {
        for (sent, site) in
            (0..).map(SentId).zip(&mut self.sites).filter(|(_, site)| !site.block_sums.is_empty())
        {
            self.outbox.amounts.start_batch(sent);
            let sums = (0..).map(Seat).zip(site.block_sums.drain(..));
            sums.filter(|&(_, sum)| sum != 0).for_each(|(seat, sum)| self.outbox.amounts.push(seat, sum));
        }
    }
}

impl Machine<'_> {
    pub(super) fn add(&mut self, addition: &Addition, instruction: &Instruction) {
        let live = *self.scratch.frame.live(instruction);
        if live.is_empty() {
            return;
        }
        self.scratch.site(instruction.sent);
        let (Scratch { frame, sites, allowed, outbox, loop_amounts, .. }, view) =
            (&mut *self.scratch, self.access.view());
        let (site, sent) = (&mut sites[instruction.sent.index()], &self.kernel[instruction.sent]);
        let [owners, amounts] =
            [0, instruction.args.len() - 1].map(|arg| frame.lanes(instruction.args[arg], view));
        if sent.is_in_loop {
            let by_group = addition.by_group.zip(frame.table());
            let by_group = by_group
                .map(|(group, table)| (table, GroupValues::new(group, table, self.first_hoisted, view)));
            let (mut dropped, mut lost) = (Mask::NONE, Mask::NONE);
            for lane in live.lanes() {
                let owner = by_group.map_or(owners.get(lane), |(table, source)| {
                    source.get(group_of(view, table, frame.row(lane)))
                });
                if !allowed.messages.has(outbox.count() + *loop_amounts + 1, &view.context.ledger) {
                    dropped.set(lane, true);
                    continue;
                }
                *loop_amounts += 1;
                let (position, amount) = (site.queued.len() as u32, amounts.get(lane));
                if addition.number == Number::Num && not_finite(amount) != 0 {
                    lost.set(lane, true);
                } else {
                    site.queued.push(Queued { lane: frame.origin(lane) as u16, position, owner, amount });
                }
            }
            if !(dropped | lost).is_empty() {
                frame.raise_in(dropped, instruction.span, FaultKind::TooManyMessages);
                frame.raise_in(lost, instruction.span, FaultKind::StoredNotFinite);
            }
            return;
        }
        if !site.is_used {
            site.open();
            site.amounts.fill(0);
        }
        let has_owners = addition.by_group.is_none() && !sent.has_one_owner;
        site.owners[0] = if sent.has_one_owner { owners.get(0) } else { site.owners[0] };
        let columns = [(&mut site.amounts, amounts)]
            .into_iter()
            .chain(has_owners.then_some((&mut site.owners, owners)));
        for (column, values) in columns {
            if frame.origins.is_empty() {
                overwrite(view.context.vectors, &mut column[..frame.len], &live, values);
            } else {
                live.lanes().for_each(|lane| column[frame.origin(lane)] = values.get(lane));
            }
        }
    }

    /// Sums and posts what the tile has sent. A routine's tile has one lane.
    #[inline]
    pub fn post_amounts(&mut self) {
        self.scratch.loop_amounts = 0;
        for (id, sent) in (0..).map(SentId).zip(&self.kernel.sent).take(self.scratch.sites.len()) {
            let (SentKind::Amount(addition), site) = (&sent.kind, &mut self.scratch.sites[id.index()]) else {
                continue;
            };
            if !site.queued.is_empty() {
                site.sum_queued(addition, self.access.view());
            }
            if site.touched_len > 0 {
                self.scratch.outbox.amounts.start_batch(id);
                site.drain_touched(|owner, sum| self.scratch.outbox.amounts.push(owner, sum));
            } else if std::mem::take(&mut site.is_used) {
                self.post_site(id, sent, addition);
            }
        }
    }

    fn post_site(&mut self, id: SentId, sent: &Sent, addition: &Addition) {
        let (Scratch { frame, outbox, sites, allowed, subtotals, .. }, view) =
            (&mut *self.scratch, self.access.view());
        let Site { amounts, owners, run_sums, has_run_sums, block_sums: sums, .. } = &mut sites[id.index()];
        let (len, number, vectors, has_run_sums) =
            (frame.len, addition.number, view.context.vectors, std::mem::take(has_run_sums));
        let amounts = &mut amounts[..len];
        if !allowed.messages.has(outbox.count() + 1, &view.context.ledger) {
            return frame.raise_in(
                Mask::from_fn(len, |lane| amounts[lane] != 0),
                sent.span,
                FaultKind::TooManyMessages,
            );
        }
        outbox.amounts.start_batch(id);
        let by_group = addition.by_group.zip(frame.table());
        let by_group =
            by_group.map(|(group, table)| (table, GroupValues::new(group, table, self.first_hoisted, view)));
        let runs = match (by_group, frame.subjects) {
            (Some((table, source)), Subjects::Run(_, first)) => {
                frame.groups.find(view, table, first, len);
                frame.groups.look_up(source);
                Some((&frame.groups.ends[..], &frame.groups.values[..], MOST_BLOCK_SEATS_FOR_RUNS))
            }
            (None, _) if sent.has_one_owner => Some((&[len as u16][..], &owners[..1], 0)),
            _ => None,
        };
        if let Some((ends, owners, most_seats)) = runs {
            run_sums.resize(ends.len(), 0);
            let runs = Runs { words: amounts, ends, taken: None, is_column: false };
            let fits = match number {
                Number::Int => has_run_sums || runs.sum_ints(vectors, subtotals, run_sums),
                Number::Num => {
                    if !has_run_sums {
                        runs.sum_nums(vectors, run_sums);
                    }
                    run_sums.iter().fold(0, |any, &sum| any | not_finite(sum)) == 0
                }
            };
            if fits {
                let sums = block_sums(sums, owner_count(addition, view), most_seats);
                return post(
                    &mut outbox.amounts,
                    sums,
                    number,
                    owners.iter().copied().zip(run_sums.iter().copied()),
                );
            }
        }
        let are_finite = || {
            vectors.run(
                #[inline(always)]
                || amounts.iter().fold(0, |any, &word| any | not_finite(word)) == 0,
            )
        };
        if number == Number::Num && !are_finite() {
            for (lane, amount) in
                amounts.iter_mut().enumerate().filter(|(_, amount)| not_finite(**amount) != 0)
            {
                frame.raise(FaultRecord::once(lane, sent.span, FaultKind::StoredNotFinite));
                *amount = 0;
            }
        }
        match (by_group, Lanes::One(owners[0])) {
            (Some((table, source)), _) => {
                (0..len).for_each(|lane| owners[lane] = source.get(group_of(view, table, frame.row(lane))))
            }
            (None, owner) if sent.has_one_owner => _ = owner.spread(&mut owners[..len]),
            _ => {}
        }
        match block_sums(
            sums,
            owner_count(addition, view),
            if frame.table().is_some() { MOST_BLOCK_SEATS } else { 0 },
        ) {
            [] => outbox.amounts.push_all(&owners[..len], amounts),
            sums => {
                post(&mut outbox.amounts, sums, number, owners.iter().copied().zip(amounts.iter().copied()))
            }
        }
    }
}

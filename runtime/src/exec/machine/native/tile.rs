//! A tile goes to vector code first. What that leaves goes to scalar code, and what that gives up to the interpreter.

use fief_lang::bytecode::{Operand, Register};
use fief_stdlib::compare::Comparison;
use fief_stdlib::tile::{Lanes as Values, Mask, TILE};
use fief_store::{Row, Seat, Word};

use super::bind::{address, bind_world};
use super::cache::Vector;
use super::words_of;
use crate::exec::codegen::layout::{Plan, slot};
use crate::exec::codegen::vector::{Feed, Lanes, MASK_SLOTS, Owner, Program, Results};
use crate::exec::machine::groups::GroupValues;
use crate::exec::machine::{Machine, Subjects};

/// With fewer rows in a group, vector code spends its time on their edges.
const SHORTEST_GROUPS: usize = 6;
/// For how many tiles vector code is left out, after one of which it left much undone.
const REST: u32 = 16;
/// What a tile costs the interpreter, in rows.
const TILE_WORK: u64 = 32;

/// What generated code has done for some lanes.
pub struct Done {
    pub lanes: Mask,
    /// Those for which it yields a flag that is set.
    pub passes: Mask,
}

fn mask_at(slots: &mut [Word], first: usize) -> &mut Mask {
    bytemuck::cast_mut::<[Word; MASK_SLOTS], Mask>(
        slots[first..].first_chunk_mut().expect("the plan has room for it"),
    )
}

impl Machine<'_> {
    /// `false` if the kernel has no code of its own, and the tile is yet to be run.
    #[inline]
    pub(in crate::exec::machine) fn run_compiled(&mut self, len: usize, entry: Mask) -> bool {
        let (context, store) = (self.access.context, self.access.store);
        // A watch must see each store.
        let Some(code) = context.code.shared.entry(self.kernel).filter(|_| context.traps.is_empty()) else {
            return false;
        };
        self.scratch.frame.start(len, entry);
        let vector = code.vectors().and_then(|vectors| vectors.tile.as_ref());
        let mut done = vector
            .and_then(|vector| self.run_vector(vector))
            .unwrap_or(Done { lanes: Mask::NONE, passes: Mask::NONE });
        let mut left = entry.without(done.lanes);
        if left.is_empty() {
            self.keep_yields(&done);
            return true;
        }
        let has_long_sums = code.vectors().is_some_and(|vectors| vectors.has_long_sums(store));
        if let Some(passes) = code
            .scalar()
            .filter(|_| !has_long_sums)
            .and_then(|scalar| self.run_scalar(scalar, left, !done.lanes.is_empty()))
        {
            (done, left) = (Done { lanes: entry, passes: done.passes | passes }, Mask::NONE);
        } else {
            let turns = self.scratch.allowed.turns.used();
            self.interpret_tile(len, left);
            let work = TILE_WORK + left.count() as u64 + (self.scratch.allowed.turns.used() - turns);
            context.code.shared.note_work(code, if has_long_sums { 0 } else { work });
        }
        if left != entry {
            self.keep_yields(&done);
        }
        true
    }

    /// Puts what generated code has yielded in the frame, beside what the interpreter has for the other lanes.
    #[inline]
    fn keep_yields(&mut self, done: &Done) {
        let (frame, view) = (&mut *self.scratch.frame, self.access.view());
        let interpreted = frame.entry.without(done.lanes);
        frame.entry = frame.entry | done.lanes;
        for (position, &arg) in self.kernel.code[self.kernel.code.len() - 1].args.iter().enumerate() {
            match arg {
                Operand::Register(Register::Flag(flag)) => {
                    frame.flags[flag as usize] = frame.flags[flag as usize] & interpreted | done.passes
                }
                Operand::Register(Register::Word(register)) => {
                    let words = &mut self.scratch.native.yielded[position][..frame.len];
                    interpreted.lanes().for_each(|lane| words[lane] = frame.lanes(arg, view).get(lane));
                    frame.fill_register(register as usize, |_, out, _| out.copy_from_slice(words));
                }
                Operand::Constant(_) => {}
            }
        }
    }

    /// Asserts that generated code can reach the tile's rows, and write those of them that it stores to.
    pub(super) fn assert_holds(&self, plan: &Plan, rows: std::ops::Range<u32>) {
        let (table, lease) = (self.scratch.frame.table(), self.access.lease.as_ref());
        assert!(
            table == self.kernel.table
                && table.is_none_or(|table| rows.end <= self.access.store.seats(table).rows())
        );
        assert!(lease.is_none_or(|lease| lease.rows().start <= rows.start && rows.end <= lease.rows().end));
        assert!(plan.stored.iter().all(|&column| lease.is_some_and(|lease| lease.cells(column).is_some())));
    }

    /// `None` if it has not run.
    #[inline]
    fn run_vector(&mut self, Vector { function, program }: &Vector) -> Option<Done> {
        let Results::Tile { is_by_group, undone, stored, passes, ref amounts, .. } = program.results else {
            return None;
        };
        let (frame, view, plan) = (&mut *self.scratch.frame, self.access.view(), &program.plan);
        let (len, entry) = (frame.len, frame.entry);
        let first = match frame.subjects {
            Subjects::Run(_, first) => first,
            Subjects::Members => 0,
            Subjects::Picked(_) => return None,
        };
        if let Some(rest) = self.scratch.native.rest.checked_sub(1) {
            self.scratch.native.rest = rest;
            return None;
        }
        if is_by_group {
            frame.groups.find(view, frame.table()?, first, len);
            (frame.groups.ends.len() <= 2 + len / SHORTEST_GROUPS).then_some(())?;
        }
        // The last four may reach past the rows, into room that the store leaves for that.
        assert!(first.is_multiple_of(4) && len <= TILE);
        self.assert_holds(plan, first..first + len as u32);
        let mut lines = std::mem::take(&mut self.scratch.native.tile_slots);
        let slots = words_of(&mut lines, plan.slot_count);
        let is_bound = *self.bound.vector.get_or_insert_with(|| {
            bind_world(plan, self.kernel, slots, self.access.view(), self.first_hoisted)
        });
        let done = is_bound.then(|| {
            let runs = self.write_inputs(program, is_by_group, slots);
            self.scratch.bind_buffers(plan, slots);
            let holes = if entry == Mask::first(len) { 0 } else { address(&entry.0) };
            (slots[slot::FIRST_ROW], slots[slot::ENTRY], slots[slot::RUN_COUNT]) =
                (first.into(), holes, runs as Word);
            for lanes in [Lanes::At(undone), stored, passes] {
                if let Lanes::At(mask) = lanes {
                    *mask_at(slots, mask) = Mask::NONE;
                }
            }
            function.call_vector(slots);

            let undone = *mask_at(slots, undone);
            let (finished, is_whole) = (entry.without(undone), undone.is_empty());
            for amount in amounts {
                let site = self.scratch.site(amount.sent);
                undone.lanes().for_each(|lane| site.amounts[lane] = 0);
                match amount.owner {
                    Some(Owner::Constant(owner)) => site.owners[0] = owner,
                    Some(Owner::Slot(slot)) => site.owners[0] = slots[slot],
                    None => {}
                }
                if let Some(sums) = amount.sums.filter(|_| is_whole) {
                    site.run_sums.clear();
                    site.run_sums.extend_from_slice(&slots[sums..sums + runs]);
                    site.has_run_sums = true;
                }
            }
            let mut mask_of = |lanes| match lanes {
                Lanes::None => Mask::NONE,
                Lanes::All => finished,
                Lanes::At(mask) => *mask_at(slots, mask) & finished,
            };
            let (stored, passes) = (mask_of(stored), mask_of(passes));
            if let Some(lease) = &mut self.access.lease {
                lease.mark(&plan.stored, Row(first), &stored.0[..len.div_ceil(64)]);
            }
            if !is_whole && (undone & entry).count() > entry.count() / 3 {
                self.scratch.native.rest = REST;
            }
            Done { lanes: finished, passes }
        });
        self.scratch.native.tile_slots = lines;
        done
    }

    /// Writes the runs and what the code reads for them. Gives how many there are.
    #[inline]
    fn write_inputs(&mut self, program: &Program, is_by_group: bool, slots: &mut [Word]) -> usize {
        let (frame, [starts, ends]) = (&*self.scratch.frame, program.runs);
        let (len, table, runs) = (
            frame.len,
            frame.table(),
            if is_by_group { &frame.groups.ends[..] } else { &[frame.len as u16] },
        );
        let mut start = 0;
        for (run, &end) in runs.iter().enumerate() {
            (slots[starts + run], slots[ends + run], start) = (start, end.into(), end.into());
        }
        let runs = runs.len();
        for &(feed, first) in &program.feeds {
            match (feed, self.scratch.frame.subjects) {
                (Feed::Group(group), _) => {
                    let groups = &mut self.scratch.frame.groups;
                    groups.look_up(GroupValues::new(
                        group,
                        table.expect("only rows have groups"),
                        self.first_hoisted,
                        self.access.view(),
                    ));
                    slots[first..first + runs].copy_from_slice(&groups.values);
                }
                (Feed::Flags(_, variable), Subjects::Run(table, row))
                    if self.access.store.seats(table).rows_are_seats() && row.is_multiple_of(64) =>
                {
                    let words = slots[first..first + len.div_ceil(64)].iter_mut().zip((row..).step_by(64));
                    words.for_each(|(word, seat)| *word = self.access.store.flags_from(variable, Seat(seat)));
                }
                (Feed::Words(address) | Feed::Flags(address, _), _) => {
                    let (instruction, frame) = (&self.kernel.code[address.index()], &mut *self.scratch.frame);
                    frame.flags[instruction.live.index()] = frame.entry;
                    self.step(instruction, 0);
                    let result = Operand::Register(instruction.result.expect("a read has a result"));
                    match (feed, self.scratch.frame.lanes(result, self.access.view())) {
                        (Feed::Flags(..), values) => {
                            *mask_at(slots, first) = Comparison::Less.apply_to_tile(
                                self.access.context.vectors,
                                len,
                                Values::One(0),
                                values,
                            )
                        }
                        (_, Values::One(word)) => slots[first..first + len].fill(word),
                        (_, Values::Many(words)) => slots[first..first + len].copy_from_slice(words),
                    }
                }
                (Feed::Input(_), _) => unreachable!("only a reduction has inputs"),
            }
        }
        runs
    }
}

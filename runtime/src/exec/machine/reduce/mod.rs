//! Reductions. The members of many lanes are packed into one tile, and the body runs over that.
//!
//! A lane's members are cut into pieces of a tile's length, counted from its own first member, and a piece is
//! never split. So the order in which nums are summed does not depend on what else shares the tile.

mod blocks;
mod members;
mod search;
mod sorter;
mod spans;
mod tally;

use std::ops::Range;

use fief_lang::bytecode::{Fold, Instruction, Purpose, Reduction};
use fief_stdlib::FaultKind;
use fief_stdlib::runs::Runs;
use fief_stdlib::tile::{Lanes, Mask};
use fief_store::{Row, TableId, Word};

use super::buffers::buffers;
use super::frame::Slot;
use super::turns::charge;
use super::{FaultRecord, Frame, Machine, list_word};
use crate::exec::budget::LONGEST_QUICK_LOOP;
pub use blocks::BlockTally;
#[cfg(feature = "native")]
pub use members::members_of;
use members::{hand_down, present};
pub use sorter::Sorter;
use spans::Members;
pub use spans::Spans;
pub use tally::Tally;
use tally::{Segments, Yielded};

/// The most words that one collecting reduction holds, for all its lanes.
pub const MOST_COLLECTED: usize = 1 << 27;

/// The buffers of one running reduction.
#[derive(Default)]
pub struct Work {
    tallies: Vec<Tally>,
    /// The reduction's arguments, lane by lane.
    args: [Vec<Word>; 3],
    segments: Segments,
    rows: Vec<Row>,
    values: Vec<Word>,
    masked: Vec<Word>,
    sums: Vec<Word>,
    /// The members that it has collected, lane after lane, each followed by its keys.
    records: Vec<Word>,
    /// Where lanes take their members in turns: each record's lane, above its position.
    record_lanes: Vec<Word>,
    sorter: Sorter,
}

buffers!(Work: tallies, args, segments, rows, values, masked, sums, records, record_lanes, sorter);

/// One lane's members.
pub enum Found {
    Run(TableId, Range<u32>),
    /// In the work's `rows`.
    Rows(TableId),
    /// In the work's `values`.
    Values,
    /// The first, and how many.
    Counted(Word, u64),
    Listed(usize, Range<usize>),
}

struct Job<'a> {
    reduction: &'a Reduction,
    instruction: &'a Instruction,
    /// Where the body starts.
    start: usize,
    work: Work,
    members: Box<Frame>,
    /// Whether it may stop early, and so is charged for members as it visits them.
    is_search: bool,
}

impl Job<'_> {
    /// How many members decide a lane, where some number does.
    fn wanted(&self, lane: usize) -> Option<u64> {
        let limit = || (self.work.args[self.instruction.args.len() - 1][lane] as i64).max(0) as u64;
        match self.reduction.fold {
            Fold::First => Some(1),
            ref fold => fold.stops_early().then(limit),
        }
    }

    /// Whether a lane needs no more members.
    #[inline]
    fn is_over(&self, lane: usize) -> bool {
        let tally = &self.work.tallies[lane];
        tally.is_cut || self.wanted(lane).is_some_and(|wanted| tally.count >= wanted)
    }

    #[inline]
    fn length(&self, found: &Found) -> usize {
        match found {
            Found::Run(_, run) => run.len(),
            Found::Rows(_) => self.work.rows.len(),
            Found::Values => self.work.values.len(),
            Found::Counted(_, count) => *count as usize,
            Found::Listed(_, range) => range.len(),
        }
    }

    #[inline]
    fn filled(&self) -> usize {
        self.work.segments.filled()
    }
}

impl<'a> Machine<'a> {
    #[inline(never)]
    pub(super) fn reduce(&mut self, reduction: &'a Reduction, instruction: &'a Instruction, start: usize) {
        let mut spans = self.scratch.spare_spans.pop().unwrap_or_default();
        let members = self.find_spans(reduction, instruction, &mut spans);
        let mut job = self.start_job(reduction, instruction, start);
        let is_summed = self.take_summed_ahead(start - 1, &mut job.work.tallies);
        let runs = spans.starts.iter().zip(&spans.ends).map(|(&start, &end)| start..end).enumerate();
        match members {
            Some(_) if is_summed => {}
            Some(Members::Rows(table))
                if self.sum_in_vectors(start - 1, table, runs, &mut job.work.tallies) => {}
            Some(members) => self.feed_spans(&mut job, members, &spans),
            None => {
                job.work.tallies.fill(Tally::default());
                self.feed_lanes(&mut job)
            }
        }
        self.flush(&mut job);
        self.finish(&mut job);
        self.end_job(job);
        self.scratch.spare_spans.push(spans);
    }

    fn feed_lanes(&mut self, job: &mut Job<'a>) {
        let instruction = job.instruction;
        let (view, frame) = (self.access.view(), &*self.scratch.frame);
        for (copy, &arg) in job.work.args.iter_mut().zip(&instruction.args) {
            copy.clear();
            match frame.lanes(arg, view) {
                Lanes::One(word) => copy.resize(frame.len, word),
                Lanes::Many(words) => copy.extend_from_slice(words),
            }
        }
        let live = *frame.live(instruction);
        for lane in live.lanes() {
            if job.is_search {
                self.search(job, lane);
                continue;
            }
            let (found, turns) = self.find_members(job, lane, usize::MAX);
            if self.take_turns(job, lane, turns) && !self.fold_in_blocks(job, &found) {
                self.take_members(job, lane, &found);
                if let Fold::Collect(_, keys, _) = &job.reduction.fold
                    && turns > LONGEST_QUICK_LOOP
                {
                    self.flush(job);
                    self.scratch.charge_slow_turns(job.work.tallies[lane].count * (1 + keys.len() as u64));
                }
            }
        }
    }

    /// If the lane has not that many left, it is cut and meets a fault.
    #[inline]
    fn take_turns(&mut self, job: &mut Job, lane: usize, turns: u64) -> bool {
        let scratch = &mut *self.scratch;
        let used = &mut scratch.turns[scratch.frame.origin(lane)];
        let is_allowed = job.work.records.len() < MOST_COLLECTED
            && charge(turns, used, &mut scratch.allowed.turns, self.access.view());
        if !is_allowed {
            let is_loop = matches!(job.reduction.fold, Fold::Collect(.., Purpose::Loop));
            let kind = if is_loop { FaultKind::TooManyTurns } else { FaultKind::NoAnswer };
            scratch.frame.raise(FaultRecord::once(lane, job.instruction.span, kind));
            job.work.tallies[lane].is_cut = true;
        }
        is_allowed
    }

    fn start_job(&mut self, reduction: &'a Reduction, instruction: &'a Instruction, start: usize) -> Job<'a> {
        let mut work = self.scratch.spare_work.pop().unwrap_or_default();
        work.tallies.clear();
        work.tallies.resize(self.scratch.frame.len, Tally::default());
        work.records.clear();
        Job {
            reduction,
            instruction,
            start,
            work,
            members: self.spare_frame(),
            is_search: reduction.is_search(&instruction.args),
        }
    }

    fn end_job(&mut self, job: Job) {
        self.scratch.spare_work.push(job.work);
        self.scratch.spare_frames.push(job.members);
    }

    /// Runs the body over the tile so far, and folds what it yields.
    #[inline(never)]
    fn flush(&mut self, job: &mut Job<'a>) {
        let len = job.filled();
        let mut members = present(&job.members, len, self.access.view());
        while !members.is_empty() {
            let entry =
                if job.is_search && job.reduction.nested { job.next_of_each(&members) } else { members };
            if entry.is_empty() {
                break;
            }
            job.members.start(len, entry);
            hand_down(&self.scratch.frame, job, self.access.view());
            self.run_in(&mut job.members, job.start, job.reduction.end as usize);
            self.fold(job, entry);
            members = members.without(entry);
        }
        job.work.segments.owners.clear();
        job.work.segments.ends.clear();
    }

    /// `entry` are the tile's members.
    fn fold(&mut self, job: &mut Job<'a>, entry: Mask) {
        let (fold, yielding) = (&job.reduction.fold, &self.kernel.code[job.reduction.end as usize - 1]);
        let taken = *job.members.live(yielding);
        let visited = if job.is_search { self.charge_visits(job, entry, &taken) } else { entry };
        let (view, members, taken) = (self.access.view(), &*job.members, taken & visited);
        let len = members.len;
        for fault in members.faults.iter().filter(|fault| visited.get(fault.lane)) {
            let segment = job.work.segments.ends.partition_point(|&end| usize::from(end) <= fault.lane);
            let lane = usize::from(job.work.segments.owners[segment]);
            job.work.tallies[lane].is_cut |= fault.kind == FaultKind::NoAnswer;
            self.scratch.frame.raise(FaultRecord { lane, ..*fault });
        }

        let Work { tallies, segments, masked, sums, records, record_lanes, .. } = &mut job.work;
        let arg = |position: usize| {
            yielding.args.get(position).map_or(Lanes::One(0), |&arg| members.lanes(arg, view))
        };
        if let Fold::Collect(..) = fold {
            if job.is_search && job.reduction.nested {
                let lanes =
                    segments.iter().flat_map(|(lane, members)| taken.lanes_in(members).map(move |_| lane));
                record_lanes.extend(
                    lanes
                        .zip(records.len()..)
                        .map(|(lane, position)| (lane as Word) << 32 | position as Word),
                );
            }
            let first = records.len();
            records.resize(first + taken.count() * yielding.args.len(), 0);
            for position in 0..yielding.args.len() {
                let (values, cells) = (arg(position), records.iter_mut().skip(first + position));
                cells
                    .step_by(yielding.args.len())
                    .zip(taken.lanes())
                    .for_each(|(cell, lane)| *cell = values.get(lane));
            }
        }
        masked.resize(masked.len().max(len), 0);
        let values = if matches!(fold, Fold::Count | Fold::Collect(..)) {
            &[]
        } else {
            arg(0).spread(&mut masked[..len])
        };
        let vectors = view.context.vectors;
        if let Fold::Sum(number) | Fold::Avg(number) = *fold {
            let is_column = yielding.args[0]
                .register()
                .is_some_and(|value| matches!(members.slots[value.index()], Slot::Column(..)));
            let taken = Some(&taken).filter(|&&taken| taken != Mask::first(len));
            segments.add_up(
                Runs { words: values, ends: &segments.ends, taken, is_column },
                number,
                vectors,
                sums,
                &mut self.scratch.subtotals,
                tallies,
            );
        }
        if !matches!(fold, Fold::Sum(_)) {
            let yielded =
                Yielded { taken: &taken, values, scores: arg(1), takes_all: taken == Mask::first(len) };
            vectors.run(
                #[inline(always)]
                || {
                    for (lane, lanes) in segments.iter() {
                        tallies[lane].take(fold, &yielded, lanes);
                    }
                },
            );
        }
    }

    fn finish(&mut self, job: &mut Job) {
        let (frame, instruction, work) = (&mut *self.scratch.frame, job.instruction, &mut job.work);
        if !matches!(job.reduction.fold, Fold::Sum(_)) {
            frame.found = Mask::from_fn(frame.len, |lane| work.tallies[lane].count > 0);
        }
        let Fold::Collect(list, ref keys, _) = job.reduction.fold else {
            return frame.fill(instruction, |_, out, faults| {
                if Tally::plain_results(&work.tallies, &job.reduction.fold, out) {
                    return;
                }
                for (lane, (out, tally)) in out.iter_mut().zip(&work.tallies).enumerate() {
                    let (word, fault) = tally.result(&job.reduction.fold);
                    *out = word;
                    if let Some(kind) = fault {
                        faults.push(FaultRecord::once(lane, instruction.span, kind));
                    }
                }
            });
        };
        let (lists, texts, store) = (&mut self.scratch.lists, &self.scratch.texts, self.access.view().store);
        lists.resize_with(lists.len().max(list.index() + 1), Vec::new);
        let (list, mut next) = (&mut lists[list.index()], 0);
        list.clear();
        if !work.record_lanes.is_empty() {
            work.record_lanes.sort_unstable();
            list.extend(work.record_lanes.drain(..).map(|place| work.records[place as u32 as usize]));
        } else if keys.is_empty() {
            std::mem::swap(list, &mut work.records);
        }
        frame.fill_live(instruction, |_, lane| {
            let members = next..next + work.tallies[lane].count as usize;
            next = members.end;
            if work.tallies[lane].is_cut {
                return (list_word(0..0), None);
            }
            if keys.is_empty() {
                return (list_word(members), None);
            }
            let (start, limit) = (list.len(), (work.args[instruction.args.len() - 1][lane] as i64).max(0));
            let records = &work.records[members.start * (1 + keys.len())..members.end * (1 + keys.len())];
            list.extend(work.sorter.sort(records, keys, limit as usize, |text| texts.get(store, text)));
            (list_word(start..list.len()), None)
        });
    }
}

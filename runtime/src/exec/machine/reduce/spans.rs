//! Reductions whose members are spans of one array, which mostly follow one another: the groups of a table,
//! or the far ends of a fixed relation.

use std::ops::Range;

use fief_lang::bytecode::{Fold, Instruction, Reduction, Source};
use fief_lang::optimisations::Pass;
use fief_stdlib::tile::{Lanes, Mask, TILE};
use fief_store::{Entity, TableId, Word};

use super::search::longest_packed;
use super::{Found, Job};
use crate::exec::machine::buffers::buffers;
use crate::exec::machine::{Access, Machine, Scratch};

#[derive(Clone, Copy)]
pub enum Members<'a> {
    Rows(TableId),
    Entities(&'a [u32]),
}

/// Where each lane's members lie.
#[derive(Default)]
pub struct Spans {
    pub starts: Vec<u32>,
    pub ends: Vec<u32>,
    /// No span is longer.
    pub longest: u32,
}

buffers!(Spans: starts, ends; longest);

impl Spans {
    /// The lanes from this one on whose spans join up and fit one tile, or this one alone. Gives their
    /// members too.
    #[inline]
    pub fn joined(&self, lane: usize) -> (Range<usize>, Range<u32>) {
        let (first, ends) = (self.starts[lane], &self.ends[lane..]);
        let later = self.starts[lane + 1..].iter().zip(ends).zip(&ends[1..]);
        let count = later
            .take_while(|&((start, before), end)| start == before && (end - first) as usize <= TILE)
            .count();
        (lane..lane + count + 1, first..ends[count])
    }
}

impl<'a> Machine<'a> {
    /// Also takes the lanes' turns, but for a search's. `None`, and none are taken, for another source, for a long
    /// search, or if some lane may not have enough.
    #[inline]
    pub(super) fn find_spans(
        &mut self,
        reduction: &Reduction,
        instruction: &Instruction,
        spans: &mut Spans,
    ) -> Option<Members<'a>> {
        let Access { store, context, .. } = self.access;
        let (by_seat, members) = match reduction.source {
            _ if self.is_in_routine() => return None,
            _ if matches!(reduction.fold, Fold::Collect(..)) || !context.optimisations.has(Pass::Spans) => {
                return None;
            }
            Source::Linked(link) => (store.groups(link)?, Members::Rows(store.schema()[link].table)),
            Source::Related(table, end) => {
                store.fixed_related(table, end).map(|(by_seat, far)| (by_seat, Members::Entities(far)))?
            }
            _ => return None,
        };
        let (view, Scratch { frame, turns, allowed, .. }) = (self.access.view(), &mut *self.scratch);
        let (owners, Spans { starts, ends, longest }) = (frame.lanes(instruction.args[0], view), spans);
        starts.clear();
        ends.clear();
        context.vectors.run(
            #[inline(always)]
            || {
                if let Lanes::Many(owners) = owners
                    && let Some(bounds) = by_seat.bounds_of_neighbours(owners)
                {
                    starts.extend_from_slice(&bounds[..frame.len]);
                    ends.extend_from_slice(&bounds[1..]);
                } else {
                    starts.resize(frame.len, 0);
                    ends.resize(frame.len, 0);
                    for lane in 0..frame.len {
                        Range { start: starts[lane], end: ends[lane] } = by_seat.of(Entity(owners.get(lane)));
                    }
                }
                for lane in Mask::first(frame.len).without(*frame.live(instruction)).lanes() {
                    ends[lane] = starts[lane];
                }
                let lengths = || starts.iter().zip(ends.iter()).map(|(start, end)| end - start);
                *longest = lengths().fold(0, u32::max);
                let total: u64 = lengths().map(u64::from).sum();

                if reduction.fold == Fold::First {
                    return (*longest as usize <= longest_packed(reduction)).then_some(members);
                }
                // No lane has used more than all their bits together.
                let most_used = turns.iter().fold(0, |bits, used| bits | used);
                if most_used.saturating_add(total) > context.limits.turns_for_entity
                    || !allowed.turns.take(total, &context.ledger)
                {
                    return None;
                }
                if frame.origins.is_empty() {
                    turns.iter_mut().zip(lengths()).for_each(|(used, length)| *used += u64::from(length));
                }
                for (&lane, length) in frame.origins.iter().zip(lengths()) {
                    turns[usize::from(lane)] += u64::from(length);
                }
                Some(members)
            },
        )
    }

    pub(super) fn feed_spans(&mut self, job: &mut Job<'a>, members: Members, spans: &Spans) {
        let mut next = 0;
        while next < spans.starts.len() {
            let (lanes, span) = spans.joined(next);
            next = lanes.end;
            if span.is_empty() {
                continue;
            }
            let found = match members {
                Members::Rows(table) => Found::Run(table, span.clone()),
                Members::Entities(all) => {
                    job.work.values.clear();
                    job.work.values.extend(
                        all[span.start as usize..span.end as usize].iter().map(|&far| Word::from(far)),
                    );
                    Found::Values
                }
            };
            self.feed(job, lanes.start, &found);
            if lanes.len() > 1 {
                job.work.segments.split_last(spans.ends[lanes].iter().map(|end| (span.end - end) as u16));
            }
        }
    }
}

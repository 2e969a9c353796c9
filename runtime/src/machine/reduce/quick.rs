//! Short ways through the commonest reductions. Each gives the bits that the long way would.

use std::ops::Range;

use fief_lang::bytecode::{Action, Fold, RowRead, Source};
use fief_stdlib::runs::Runs;
use fief_stdlib::tile::{Mask, TILE};
use fief_store::{Entity, Word};

use super::{Found, Job, Work};
use crate::machine::{Access, Machine, Subjects};

impl<'a> Machine<'a> {
    /// For lanes whose members are spans of one array, which mostly follow one another: the groups of a table,
    /// or the far ends of a fixed relation. Says whether it applies.
    pub(super) fn feed_spans(&mut self, job: &mut Job<'a>, live: &Mask) -> bool {
        let &Access::Shared { store, .. } = &self.access else { return false };
        let mut spans = std::mem::take(&mut job.work.spans);
        let applies = match job.reduction.source {
            _ if matches!(job.reduction.fold, Fold::First | Fold::Collect(..)) => false,
            Source::Linked(link)
                if let Some(span_of) = store.groups(link)
                    && self.find_spans(job, live, span_of, &mut spans) =>
            {
                let table = store.schema()[link].table;
                self.cut_into_tiles(job, &spans, |_, rows| Found::Run(table, rows));
                true
            }
            Source::Related(table, end)
                if let Some((span_of, far)) = store.fixed_related(table, end)
                    && self.find_spans(job, live, span_of, &mut spans) =>
            {
                self.cut_into_tiles(job, &spans, |work, span| {
                    work.values.clear();
                    work.values.extend(
                        far[span.start as usize..span.end as usize].iter().map(|&far| Word::from(far)),
                    );
                    Found::Values
                });
                true
            }
            _ => false,
        };
        job.work.spans = spans;
        applies
    }

    /// Also takes the lanes' turns. `false`, and none are taken, if some lane may not have enough.
    #[inline]
    fn find_spans(
        &mut self,
        job: &Job,
        live: &Mask,
        span_of: impl Fn(Entity) -> Range<u32>,
        spans: &mut Vec<Range<u32>>,
    ) -> bool {
        let (limit, scratch) = (self.access.view().facts.limits.turns_for_entity, &mut *self.scratch);
        spans.clear();
        spans.extend(job.work.args[0].iter().map(|&owner| span_of(Entity(owner))));
        Mask::first(spans.len()).without(*live).lanes().for_each(|lane| spans[lane] = 0..0);
        let turns = spans.iter().map(|span| u64::from(span.end - span.start));
        let total: u64 = turns.clone().sum();
        // No lane has used more than all their bits together.
        let most_used = scratch.turns.iter().fold(0, |bits, used| bits | used);
        if total > scratch.turns_left || most_used.saturating_add(total) > limit {
            return false;
        }
        scratch.turns_left -= total;
        match &scratch.frame.origins[..] {
            [] => scratch.turns.iter_mut().zip(turns).for_each(|(used, turns)| *used += turns),
            origins => {
                origins.iter().zip(turns).for_each(|(&lane, turns)| scratch.turns[usize::from(lane)] += turns)
            }
        }
        true
    }

    /// Lanes whose spans join up, and fit one tile, go in at once.
    #[inline]
    fn cut_into_tiles(
        &mut self,
        job: &mut Job<'a>,
        spans: &[Range<u32>],
        members: impl Fn(&mut Work, Range<u32>) -> Found,
    ) {
        let mut lane = 0;
        while let Some(first) = spans.get(lane) {
            let mut end = first.start;
            let joins = |span: &&Range<u32>| {
                let joins = span.start == end && (span.end - first.start) as usize <= TILE;
                end = if joins { span.end } else { end };
                joins
            };
            let joined = &spans[lane..lane + spans[lane..].iter().take_while(joins).count().max(1)];
            let span = first.start..joined[joined.len() - 1].end;
            if !span.is_empty() {
                let found = members(&mut job.work, span.clone());
                self.feed(job, lane, &found);
                if joined.len() > 1 {
                    job.work.segments.split_last(joined.iter().map(|part| (span.end - part.end) as u16));
                }
            }
            lane += joined.len();
        }
    }

    /// A plain sum of a column has no body to run. Says whether this is one.
    #[inline]
    pub(super) fn sum_in_place(&self, job: &mut Job, len: usize) -> bool {
        let (view, body) = (self.access.view(), &self.kernel.code[job.start..job.reduction.end as usize]);
        if let (Fold::Sum(number), Subjects::Run(table, first), [_, load, yielding]) =
            (&job.reduction.fold, job.members.subjects, body)
            && let Action::Row(RowRead::Column(column)) = load.action
            && yielding.args[0].register() == load.result
            && view.store.seats(table).present().is_none()
            && let Some(words) = view.store.words(column).get(first as usize..first as usize + len)
        {
            let Work { segments, sums, tallies, .. } = &mut job.work;
            let runs = Runs { words, ends: &segments.ends, taken: None, is_column: true };
            segments.add_up(runs, (*number, view.facts.vectors), sums, tallies);
            return true;
        }
        false
    }
}

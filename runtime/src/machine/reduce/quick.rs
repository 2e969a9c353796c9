//! Short ways through the commonest reductions. Each gives the bits that the long way would.

use fief_lang::bytecode::{Action, Fold, Instruction, Number, Query, RowRead, Source};
use fief_stdlib::runs::{FEWEST_IN_VECTORS, Runs};
use fief_stdlib::tile::{Mask, TILE};
use fief_store::{Entity, Store, Word};

use super::{Found, Job, Work};
use crate::machine::{Access, Machine, Subjects};

impl<'a> Machine<'a> {
    /// The quick way for lanes whose members are the groups of a table, which mostly follow one another.
    /// Says whether it applies.
    pub(super) fn feed_groups(&mut self, job: &mut Job<'a>, live: &Mask) -> bool {
        let (&Access::Shared { store, facts, .. }, Source::Linked(link)) =
            (&self.access, job.reduction.source)
        else {
            return false;
        };
        let takes_all = !matches!(job.reduction.fold, Fold::First | Fold::Collect(..));
        let Some(group_of) = store.groups(link).filter(|_| takes_all) else { return false };
        let table = store.schema()[link].table;
        // The tile's length, and the row after it while it is one run.
        let (mut filled, mut next_row) = (0, None);
        for lane in live.lanes() {
            let (rows, scratch) = (group_of(Entity(job.work.args[0][lane])), &mut *self.scratch);
            let (used, turns) =
                (&mut scratch.turns[scratch.frame.origin(lane)], u64::from(rows.end - rows.start));
            let has_turns = turns <= scratch.turns_left && *used + turns <= facts.limits.turns_for_entity;
            if has_turns && next_row == Some(rows.start) && filled + turns as usize <= TILE {
                (*used, scratch.turns_left) = (*used + turns, scratch.turns_left - turns);
                (filled, next_row) = (filled + turns as usize, Some(rows.end));
                if turns > 0 {
                    job.work.segments.push(lane, filled);
                }
            } else if self.take_turns(job.instruction, lane, turns) && turns > 0 {
                self.feed(job, lane, &Found::Run(table, rows.clone()));
                (filled, next_row) =
                    (job.filled(), matches!(job.members.subjects, Subjects::Run(..)).then_some(rows.end));
            }
        }
        true
    }

    /// The quick way for lanes whose members are at the other end of a fixed relation. Says whether it applies.
    pub(super) fn feed_neighbours(&mut self, job: &mut Job<'a>, live: &Mask) -> bool {
        let (&Access::Shared { store, facts, .. }, Source::Related(table, end)) =
            (&self.access, job.reduction.source)
        else {
            return false;
        };
        let takes_all = !matches!(job.reduction.fold, Fold::First | Fold::Collect(..));
        let Some(neighbours_of) = store.fixed_related(table, end).filter(|_| takes_all) else { return false };
        let summed =
            summed_nums(&job.reduction.fold, &self.kernel.code[job.start..job.reduction.end as usize], store);
        job.members.subjects = Subjects::Members;
        job.members.members.clear();
        for lane in live.lanes() {
            let (neighbours, scratch) = (neighbours_of(Entity(job.work.args[0][lane])), &mut *self.scratch);
            let (used, turns) = (&mut scratch.turns[scratch.frame.origin(lane)], neighbours.len() as u64);
            let has_turns = turns <= scratch.turns_left && *used + turns <= facts.limits.turns_for_entity;
            let words = neighbours.iter().map(|&neighbour| Word::from(neighbour));
            if has_turns && job.members.members.len() + neighbours.len() <= TILE {
                (*used, scratch.turns_left) = (*used + turns, scratch.turns_left - turns);
                if let Some(nums) = summed.filter(|_| neighbours.len() < FEWEST_IN_VECTORS) {
                    job.work.tallies[lane].add_num(
                        words.fold(0.0, |sum, entity| sum + f64::from_bits(nums[entity as usize - 1])),
                    );
                } else if turns > 0 {
                    job.members.members.extend(words);
                    job.work.segments.push(lane, job.members.members.len());
                }
            } else if self.take_turns(job.instruction, lane, turns) {
                job.work.values.clear();
                job.work.values.extend(words);
                self.feed(job, lane, &Found::Values);
            }
        }
        true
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

/// The column, if all that a reduction does is sum a num of each member, and those are found by their seats.
fn summed_nums<'a>(fold: &Fold, body: &[Instruction], store: &'a Store) -> Option<&'a [Word]> {
    let (Fold::Sum(Number::Num), [_, subject, query, yielding]) = (fold, body) else { return None };
    let (Action::Row(RowRead::Subject), &Action::Query(Query::Column(column))) =
        (&subject.action, &query.action)
    else {
        return None;
    };
    let is_chained =
        query.args[0].register() == subject.result && yielding.args[0].register() == query.result;
    (is_chained && store.seats(store.schema()[column].table).is_plain()).then(|| store.words(column))
}

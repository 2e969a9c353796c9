//! A plain sum of a column has no body to run. Each way here gives the bits that the long way would.

use std::ops::Range;

use fief_lang::bytecode::{Fold, Instruction, Number, Opcode, Query, Reduction, RowRead};
use fief_stdlib::arithmetic::fit;
use fief_stdlib::runs::{FEWEST_IN_VECTORS, Runs, Subtotals};
use fief_stdlib::tile::TILE;
use fief_stdlib::{FaultKind, Vectors};
use fief_store::{Cell, Cells, ColumnId, TableId, Word, with_slice};

use fief_lang::optimisations::Pass;

use super::spans::{Members, Spans};
use super::{Job, Work};
use crate::exec::machine::{FaultRecord, Machine, Scratch, Subjects};

impl<'a> Machine<'a> {
    fn summed_column(&self, reduction: &Reduction, start: usize) -> Option<(ColumnId, Number)> {
        if !self.access.view().context.optimisations.has(Pass::PlainSums) {
            return None;
        }
        let (Fold::Sum(number), [_, loads @ .., yielding]) =
            (&reduction.fold, &self.kernel.code[start..reduction.end as usize])
        else {
            return None;
        };
        let column = match (loads, &loads.last()?.opcode) {
            ([_], Opcode::Row(RowRead::Column(column))) => column,
            ([subject, load], Opcode::Query(Query::Column(column)))
                if subject.opcode == Opcode::Row(RowRead::Subject)
                    && load.args[0].register() == subject.result =>
            {
                column
            }
            _ => return None,
        };
        (yielding.args[0].register() == loads.last()?.result).then_some((*column, *number))
    }

    /// For the whole tiles of one lane's members. Gives how many members that is.
    pub(super) fn sum_tiles(
        &mut self,
        job: &mut Job,
        lane: usize,
        (table, run): (TableId, Range<u32>),
    ) -> Option<usize> {
        let (view, (column, number)) = (self.access.view(), self.summed_column(job.reduction, job.start)?);
        let words = view.store.words(column).get(run.start as usize..run.end as usize);
        let tiles = words.filter(|_| view.store.seats(table).present().is_none())?.as_chunks::<TILE>().0;
        let (tally, vectors, mut sum) = (&mut job.work.tallies[lane], view.context.vectors, [0]);
        for words in tiles {
            let runs = Runs { words, ends: &[TILE as u16], taken: None, is_column: true };
            if number == Number::Num {
                runs.sum_nums(vectors, &mut sum);
                tally.add_num(f64::from_bits(sum[0]));
            } else if runs.sum_ints(vectors, &mut self.scratch.subtotals, &mut sum) {
                tally.add_int((sum[0] as i64).into());
            } else {
                tally.add_int(runs.sum_large_ints(0..TILE));
            }
        }
        Some(tiles.len() * TILE)
    }

    /// For one tile of members. Says whether it did.
    #[inline]
    pub(super) fn sum_in_place(&mut self, job: &mut Job, len: usize) -> bool {
        let view = self.access.view();
        if let Subjects::Run(table, first) = job.members.subjects
            && let Some((column, number)) = self.summed_column(job.reduction, job.start)
            && view.store.seats(table).present().is_none()
            && let Some(words) = view.store.words(column).get(first as usize..first as usize + len)
        {
            let Work { segments, sums, tallies, .. } = &mut job.work;
            let runs = Runs { words, ends: &segments.ends, taken: None, is_column: true };
            segments.add_up(runs, number, view.context.vectors, sums, &mut self.scratch.subtotals, tallies);
            return true;
        }
        false
    }

    /// For a whole reduction in which no lane has more than a tile of members. Says whether it did.
    pub(super) fn sum_over_spans(
        &mut self,
        (reduction, instruction, start): (&Reduction, &Instruction, usize),
        members: Members,
        spans: &mut Spans,
    ) -> bool {
        let Some((column, number)) = self.summed_column(reduction, start) else { return false };
        let (view, Scratch { frame, subtotals, args: gathered, .. }) =
            (self.access.view(), &mut *self.scratch);
        let (seats, cells) = (view.store.seats(view.store.schema()[column].table), view.store.cells(column));
        let vectors = view.context.vectors;
        let raise = |faults: &mut Vec<FaultRecord>, lane, kind| {
            faults.push(FaultRecord::once(lane, instruction.span, kind))
        };
        match (members, number, cells) {
            _ if spans.longest as usize > TILE => return false,
            (Members::Rows(_), _, Cells::Word(words)) if seats.present().is_none() => {
                frame.fill(instruction, |_, out, faults| {
                    sum_rows(out, spans, (words, number), (vectors, subtotals), |lane, kind| {
                        raise(faults, lane, kind)
                    })
                })
            }
            (Members::Entities(all), Number::Num, Cells::Word(nums)) if seats.is_plain() => frame
                .fill(instruction, |_, out, _| sum_nums(out, spans.each_of(all), nums, (vectors, gathered))),
            (Members::Entities(all), Number::Int, _) if seats.is_plain() => {
                frame.fill(instruction, |_, out, faults| {
                    let (each, raise) = (spans.each_of(all), |lane, kind| raise(faults, lane, kind));
                    with_slice!(Cells, cells, ints => sum_ints(out, each, ints, raise))
                })
            }
            _ => return false,
        }
        true
    }
}

/// The nearest int, with a fault for the lane if that is not the sum.
#[inline(always)]
fn fitted(sum: i128, lane: usize, raise: &mut impl FnMut(usize, FaultKind)) -> Word {
    let (sum, fault) = fit(sum);
    fault.into_iter().for_each(|kind| raise(lane, kind));
    sum as Word
}

/// Sums spans of the column itself, as many at a time as fit a tile.
fn sum_rows(
    out: &mut [Word],
    spans: &mut Spans,
    (words, number): (&[Word], Number),
    (vectors, subtotals): (Vectors, &mut Subtotals),
    mut raise: impl FnMut(usize, FaultKind),
) {
    let mut next = 0;
    while next < out.len() {
        let (lanes, rows) = spans.joined(next);
        spans.run_ends.clear();
        spans.run_ends.extend(spans.ends[lanes.clone()].iter().map(|end| (end - rows.start) as u16));
        let words = &words[rows.start as usize..rows.end as usize];
        let runs = Runs { words, ends: &spans.run_ends, taken: None, is_column: true };
        next = lanes.end;
        if number == Number::Num {
            runs.sum_nums(vectors, &mut out[lanes]);
        } else if !runs.sum_ints(vectors, subtotals, &mut out[lanes.clone()]) {
            for lane in lanes {
                let [start, end] =
                    [spans.starts[lane], spans.ends[lane]].map(|row| (row - rows.start) as usize);
                out[lane] = fitted(runs.sum_large_ints(start..end), lane, &mut raise);
            }
        }
    }
}

fn sum_ints<'a>(
    out: &mut [Word],
    each: impl Iterator<Item = &'a [u32]>,
    ints: &[impl Cell],
    mut raise: impl FnMut(usize, FaultKind),
) {
    for (lane, (out, entities)) in out.iter_mut().zip(each).enumerate() {
        let sum = entities.iter().map(|&entity| i128::from(cell_of(ints, entity) as i64)).sum();
        *out = fitted(sum, lane, &mut raise);
    }
}

/// In a fixed table, an entity is its seat plus one.
#[inline(always)]
fn cell_of<T: Cell>(cells: &[T], entity: u32) -> Word {
    cells.get((entity as usize).wrapping_sub(1)).map_or(0, |cell| cell.word())
}

#[inline(never)]
fn sum_nums<'a>(
    out: &mut [Word],
    each: impl Iterator<Item = &'a [u32]>,
    nums: &[Word],
    (vectors, gathered): (Vectors, &mut Vec<Word>),
) {
    #[inline(never)]
    fn sum_many(entities: &[u32], nums: &[Word], vectors: Vectors, gathered: &mut Vec<Word>) -> Word {
        gathered.clear();
        gathered.extend(entities.iter().map(|&entity| cell_of(nums, entity)));
        let mut sum = [0];
        Runs { words: gathered, ends: &[entities.len() as u16], taken: None, is_column: false }
            .sum_nums(vectors, &mut sum);
        sum[0]
    }
    for (out, entities) in out.iter_mut().zip(each) {
        *out = match entities.len() {
            ..FEWEST_IN_VECTORS => entities
                .iter()
                .fold(0.0, |sum, &entity| sum + f64::from_bits(cell_of(nums, entity)))
                .to_bits(),
            _ => sum_many(entities, nums, vectors, gathered),
        };
    }
}

//! What a reduction keeps for each of its lanes while their members go by.

use std::hint::select_unpredictable;
use std::ops::Range;

use bytemuck::{Pod, cast};
use fief_lang::bytecode::{Fold, Number};
use fief_stdlib::arithmetic::fit;
use fief_stdlib::maths::{greater, lesser};
use fief_stdlib::runs::{Runs, Subtotals};
use fief_stdlib::tile::{Lanes, Mask};
use fief_stdlib::{Outcome, Vectors};
use fief_store::Word;

use crate::exec::machine::buffers::{buffers, plain};

#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// How many members it has taken. A plain sum does not count, and an extreme only tells some from none.
    pub count: u64,
    /// A sum of ints, or the best score.
    exact: i128,
    /// A sum of nums, or the value so far.
    value: Word,
    /// Whether it has passed a limit, and takes no more members.
    pub is_cut: bool,
}

plain!(Tally);

/// What a tile of members yields.
pub struct Yielded<'a> {
    pub taken: &'a Mask,
    pub values: &'a [Word],
    pub scores: Lanes<'a>,
    pub takes_all: bool,
}

impl Yielded<'_> {
    #[inline(always)]
    fn each_taken(&self, lanes: Range<usize>, words: &[Word], mut visit: impl FnMut(usize, Word)) {
        if self.takes_all {
            words[lanes.clone()].iter().zip(lanes.start..).for_each(|(&word, lane)| visit(lane, word));
        } else {
            self.taken.lanes_in(lanes).for_each(|lane| visit(lane, words[lane]));
        }
    }
}

impl Tally {
    /// Takes a run of one lane's members, apart from their sum.
    #[inline(always)]
    pub fn take(&mut self, fold: &Fold, yielded: &Yielded, lanes: Range<usize>) {
        let (values, int) = (yielded.values, u64::cast_signed);
        match *fold {
            Fold::Sum(_) => {}
            Fold::Avg(_) | Fold::Count | Fold::Collect(..) => {
                self.count += yielded.taken.count_in(lanes) as u64
            }
            Fold::First => {
                let first = yielded.taken.lanes_in(lanes).next();
                first.into_iter().for_each(|lane| {
                    self.join(fold, Tally { count: 1, value: values[lane], ..Tally::default() })
                });
            }
            Fold::Min(Number::Int) => self.keep(yielded, lanes, lesser::<i64>),
            Fold::Max(Number::Int) => self.keep(yielded, lanes, greater::<i64>),
            Fold::Min(Number::Num) => self.keep(yielded, lanes, lesser::<f64>),
            Fold::Max(Number::Num) => self.keep(yielded, lanes, greater::<f64>),
            Fold::Best => {
                let Some(first) = yielded.taken.lanes_in(lanes.clone()).next() else { return };
                let (mut best, mut highest) = (first, int(yielded.scores.get(first)));
                if let Lanes::Many(scores) = yielded.scores {
                    yielded.each_taken(lanes, scores, |lane, score| {
                        (best, highest) =
                            select_unpredictable(int(score) > highest, (lane, int(score)), (best, highest));
                    });
                }
                self.join(
                    fold,
                    Tally { count: 1, exact: highest.into(), value: values[best], is_cut: false },
                );
            }
        }
    }

    /// Takes members in order, each of which may replace the value so far.
    #[inline(always)]
    fn keep<T: Pod>(&mut self, yielded: &Yielded, lanes: Range<usize>, better: impl Fn(T, T) -> T) {
        let Some(first) = yielded.taken.lanes_in(lanes.clone()).next() else { return };
        let mut kept: T = cast(if self.count == 0 { yielded.values[first] } else { self.value });
        yielded.each_taken(lanes, yielded.values, |_, new| kept = better(kept, cast(new)));
        (self.count, self.value) = (1, cast(kept));
    }

    #[inline(always)]
    pub fn add_int(&mut self, sum: i128) {
        self.exact += sum;
    }

    #[inline(always)]
    pub fn add_num(&mut self, sum: f64) {
        self.value = (f64::from_bits(self.value) + sum).to_bits();
    }

    /// Takes the tally of later members.
    #[inline(always)]
    pub fn join(&mut self, fold: &Fold, later: Tally) {
        let (ints, nums) = (
            (self.value as i64, later.value as i64),
            (f64::from_bits(self.value), f64::from_bits(later.value)),
        );
        match fold {
            Fold::Count | Fold::Sum(_) | Fold::Avg(_) | Fold::Collect(..) => {
                self.exact += later.exact;
                self.value = (nums.0 + nums.1).to_bits();
            }
            _ if later.count == 0 => {}
            _ if self.count == 0 => (self.exact, self.value) = (later.exact, later.value),
            Fold::Min(Number::Int) => self.value = lesser(ints.0, ints.1) as Word,
            Fold::Max(Number::Int) => self.value = greater(ints.0, ints.1) as Word,
            Fold::Min(Number::Num) => self.value = lesser(nums.0, nums.1).to_bits(),
            Fold::Max(Number::Num) => self.value = greater(nums.0, nums.1).to_bits(),
            Fold::Best if later.exact > self.exact => (self.exact, self.value) = (later.exact, later.value),
            Fold::Best | Fold::First => {}
        }
        self.count += later.count;
    }

    /// Fills in the results of a sum or a count. `false` for another fold, or if one may fault.
    pub fn plain_results(tallies: &[Tally], fold: &Fold, out: &mut [Word]) -> bool {
        let (each, mut all_fit) = (out.iter_mut().zip(tallies), true);
        match fold {
            Fold::Count => each.for_each(|(out, tally)| *out = tally.count),
            Fold::Sum(Number::Num) => each.for_each(|(out, tally)| *out = tally.value),
            Fold::Sum(Number::Int) => each.for_each(|(out, tally)| {
                *out = tally.exact as Word;
                all_fit &= i64::try_from(tally.exact).is_ok();
            }),
            _ => return false,
        }
        all_fit
    }

    #[inline(always)]
    pub fn result(&self, fold: &Fold) -> Outcome {
        let mean = |sum: f64| if self.count == 0 { 0 } else { (sum / self.count as f64).to_bits() };
        let word = match fold {
            Fold::Count => self.count,
            Fold::Sum(Number::Int) => {
                return {
                    let (sum, fault) = fit(self.exact);
                    (sum as Word, fault)
                };
            }
            Fold::Avg(Number::Int) => mean(self.exact as f64),
            Fold::Avg(Number::Num) => mean(f64::from_bits(self.value)),
            _ => self.value,
        };
        (word, None)
    }
}

/// Which lanes of a tile of members belong to which of the reduction's.
#[derive(Default)]
pub struct Segments {
    pub owners: Vec<u16>,
    pub ends: Vec<u16>,
}

buffers!(Segments: owners, ends);

impl Segments {
    #[inline]
    pub fn filled(&self) -> usize {
        self.ends.last().map_or(0, |&end| end.into())
    }

    #[inline]
    pub fn push(&mut self, owner: usize, end: usize) {
        self.owners.push(owner as u16);
        self.ends.push(end as u16);
    }

    /// Shares the last segment out among its owner and the lanes after that, each given by how far it ends
    /// short of the whole.
    #[inline]
    pub fn split_last(&mut self, shortfalls: impl ExactSizeIterator<Item = u16>) {
        let Some((owner, end)) = self.owners.pop().zip(self.ends.pop()) else { return };
        self.owners.extend(owner..owner + shortfalls.len() as u16);
        self.ends.extend(shortfalls.map(|short| end - short));
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        let mut start = 0;
        let each = self.owners.iter().zip(&self.ends);
        each.map(move |(&owner, &end)| (owner.into(), std::mem::replace(&mut start, end.into())..end.into()))
    }

    /// Adds each segment's sum to its owner's tally.
    #[inline]
    pub fn add_up(
        &self,
        runs: Runs,
        number: Number,
        vectors: Vectors,
        sums: &mut Vec<Word>,
        subtotals: &mut Subtotals,
        tallies: &mut [Tally],
    ) {
        sums.resize(sums.len().max(self.ends.len()), 0);
        let owners = self.owners.iter().map(|&owner| usize::from(owner));
        match number {
            Number::Int if runs.sum_ints(vectors, subtotals, sums) => {
                owners.zip(&*sums).for_each(|(lane, &sum)| tallies[lane].add_int((sum as i64).into()));
            }
            Number::Int => {
                self.iter().for_each(|(lane, lanes)| tallies[lane].add_int(runs.sum_large_ints(lanes)))
            }
            Number::Num => {
                runs.sum_nums(vectors, sums);
                owners.zip(&*sums).for_each(|(lane, &sum)| tallies[lane].add_num(f64::from_bits(sum)));
            }
        }
    }
}

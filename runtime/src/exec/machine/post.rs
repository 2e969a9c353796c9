//! The instructions with which a rule sends messages and requests.

use fief_lang::bytecode::{Addition, Effect, Instruction, Number, Operand};
use fief_stdlib::arithmetic::not_finite;
use fief_stdlib::runs::Runs;
use fief_stdlib::tile::{Lanes, Mask, TILE};
use fief_stdlib::{FaultKind, Vectors};
use fief_store::{Entity, Word};

use super::groups::{GroupValues, group_of};
use super::outbox::{Letter, dense_sums, post, post_all};
use super::{Machine, Scratch, Subjects};
use crate::exec::LINE_BYTES;

/// Amounts for a table with up to this many seats are summed before they are posted.
const MOST_DENSE_SEATS: u32 = 8192;
/// A block has far fewer groups than rows.
pub const MOST_DENSE_FOR_RUNS: u32 = 512;

fn not_finite_lanes(vectors: Vectors, len: usize, nums: Lanes) -> Mask {
    let are_finite = |words: &[Word]| {
        vectors.run(
            #[inline(always)]
            || words.iter().fold(0, |any, &word| any | not_finite(word)) == 0,
        )
    };
    match nums {
        Lanes::Many(words) if are_finite(words) => Mask::NONE,
        _ => Mask::from_fn(len, |lane| not_finite(nums.get(lane)) != 0),
    }
}

impl Machine<'_> {
    pub(super) fn send(&mut self, effect: &Effect, instruction: &Instruction) {
        let (Scratch { frame, outbox, texts, allowed, .. }, view) = (&mut *self.scratch, self.access.view());
        let (live, ledger) = (*frame.live(instruction), &view.context.ledger);
        let text_arg = effect.built_text_arg(view.store.schema());
        for lane in live.lanes() {
            let arg = |&arg: &Operand| frame.lanes(arg, view).get(lane);
            let bytes = |position: usize| {
                (texts.get(view.store, arg(&instruction.args[position])).len() + LINE_BYTES) as u64
            };
            let past_limit = if *effect == Effect::Log && !allowed.log_bytes.take(bytes(0), ledger) {
                Some(FaultKind::LogFull)
            } else {
                (!allowed.messages.has(outbox.count() + 1, ledger)).then_some(FaultKind::TooManyMessages)
            };
            if let Some(kind) = past_limit {
                frame.raise(super::FaultRecord::once(lane, instruction.span, kind));
                continue;
            }
            let (sender, first_arg) = (Entity(frame.origin(lane) as Word), outbox.args.len());
            outbox.letters.push(Letter { sender, sent: instruction.sent, first_arg: first_arg as u32 });
            outbox.args.extend(instruction.args.iter().map(arg));
            if let Some(text) = text_arg.map(|position| &mut outbox.args[first_arg + position]) {
                *text = outbox.texts.adopt(*text, texts);
            }
        }
    }

    pub(super) fn add(&mut self, addition: &Addition, instruction: &Instruction) {
        let mut live = *self.scratch.frame.live(instruction);
        let Scratch { outbox, allowed, .. } = &mut *self.scratch;
        if !live.is_empty() && !allowed.messages.has(outbox.count() + 1, &self.access.view().context.ledger) {
            return self.scratch.frame.raise_in(live, instruction.span, FaultKind::TooManyMessages);
        }
        self.scratch.outbox.amounts.start_batch(instruction.sent);
        if live.is_empty() || self.add_in_runs(addition, instruction) {
            return;
        }
        let Scratch { frame, outbox, sums, .. } = &mut *self.scratch;
        let view = self.access.view();
        if addition.number == Number::Num {
            let amounts = frame.lanes(instruction.args[instruction.args.len() - 1], view);
            let lost = live & not_finite_lanes(view.context.vectors, frame.len, amounts);
            if !lost.is_empty() {
                frame.raise_in(lost, instruction.span, FaultKind::StoredNotFinite);
                live = live.without(lost);
            }
        }
        let [owners, amounts] =
            [0, instruction.args.len() - 1].map(|arg| frame.lanes(instruction.args[arg], view));
        let by_group = addition.by_group.zip(frame.table());
        let by_group =
            by_group.map(|(group, table)| (table, GroupValues::new(group, table, self.first_hoisted, view)));
        let dense = dense_sums(
            sums,
            addition,
            instruction.sent,
            if frame.table().is_some() { MOST_DENSE_SEATS } else { 0 },
            view,
        );
        if let (Lanes::Many(owners), Lanes::Many(amounts), None) = (owners, amounts, &by_group)
            && live == Mask::first(frame.len)
        {
            if dense.is_empty() {
                return outbox.amounts.push_all(owners, amounts);
            }
            return post_all(
                outbox,
                dense,
                addition.number,
                owners.iter().copied().zip(amounts.iter().copied()),
            );
        }
        for lane in live.lanes() {
            let owner = match &by_group {
                Some((table, source)) => source.get(group_of(view, *table, frame.row(lane))),
                None => owners.get(lane),
            };
            let (owner, amount) = (Entity(owner).seat(), amounts.get(lane));
            post(outbox, dense, addition.number, owner, amount);
        }
    }

    /// Posts one sum for each run of lanes with one owner. It does nothing, and says so, where there are no
    /// such runs or a sum may not fit.
    fn add_in_runs(&mut self, addition: &Addition, instruction: &Instruction) -> bool {
        let Scratch { frame, outbox, args: spare, run_sums: sums, sums: dense, subtotals, .. } =
            &mut *self.scratch;
        let (view, len) = (self.access.view(), frame.len);
        let (ends, owners, most_dense) = match (addition.by_group, frame.subjects) {
            (Some(group), Subjects::Run(table, first)) => {
                frame.groups.find(view, table, first, len);
                frame.groups.look_up(GroupValues::new(group, table, self.first_hoisted, view));
                (&frame.groups.ends[..], &frame.groups.values[..], MOST_DENSE_FOR_RUNS)
            }
            (None, _) if let Some(owner) = frame.single(instruction.args[0]) => {
                (&[len as u16][..], &[owner][..], 0)
            }
            _ => return false,
        };
        let (live, vectors) = (frame.live(instruction), view.context.vectors);
        spare.resize(TILE, 0);
        let words = frame.lanes(instruction.args[instruction.args.len() - 1], view).spread(&mut spare[..len]);
        let taken = Some(live).filter(|&&live| live != Mask::first(len));
        let runs = Runs { words, ends, taken, is_column: false };
        sums.resize(sums.len().max(ends.len()), 0);
        let sums = &mut sums[..ends.len()];
        let fits = match addition.number {
            Number::Int => runs.sum_ints(vectors, subtotals, sums),
            Number::Num => {
                runs.sum_nums(vectors, sums);
                sums.iter().fold(0, |any, &sum| any | not_finite(sum)) == 0
            }
        };
        if fits {
            let amounts = owners.iter().copied().zip(sums.iter().copied()).filter(|&(_, sum)| sum != 0);
            post_all(
                outbox,
                dense_sums(dense, addition, instruction.sent, most_dense, view),
                addition.number,
                amounts,
            );
        }
        fits
    }
}

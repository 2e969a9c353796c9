//! Sums and counts over runs of rows, in vector code. The interpreter asks for them.

use std::ops::Range;

use fief_lang::bytecode::{Number, Operand, Register};
use fief_stdlib::tile::TILE;
use fief_store::{TableId, Word};

use super::bind::{address, bind_world};
use super::cache::Vector;
use super::words_of;
use crate::exec::codegen::layout::slot;
use crate::exec::codegen::vector::{Feed, Results};
use crate::exec::machine::Machine;
use crate::exec::machine::reduce::Tally;

impl Machine<'_> {
    /// Gives some lanes, which have no members yet, the tallies of their rows. `false`, and they still have none, if
    /// the reduction at this address has no vector code, or a member may have a fault.
    #[inline]
    pub(in crate::exec::machine) fn sum_in_vectors(
        &mut self,
        reduce: usize,
        table: TableId,
        runs: impl Iterator<Item = (usize, Range<u32>)>,
        tallies: &mut [Tally],
    ) -> bool {
        let vectors = self.access.context.code.shared.entry(self.kernel).and_then(|entry| entry.vectors());
        let Some((_, vector)) =
            vectors.and_then(|vectors| vectors.reductions.iter().find(|found| found.0 == reduce))
        else {
            return false;
        };
        let (program, seats) = (&vector.program, self.access.store.seats(table));
        let Results::Reductions { table: members, ref folded, .. } = program.results else { return false };
        assert_eq!(members, table);
        let native = &mut self.scratch.native;
        let (mut lines, mut lanes, mut ahead) = (
            std::mem::take(&mut native.sum_slots),
            std::mem::take(&mut native.lanes),
            std::mem::take(&mut native.ahead),
        );
        let (slots, [starts, ends]) = (words_of(&mut lines, program.plan.slot_count), program.runs);
        // Only a call for all lanes can serve the reductions after it.
        let count = if runs.size_hint().0 == tallies.len() { folded.len() } else { 1 };
        ahead.resize_with(ahead.len().max(count - 1), Vec::new);
        for later in &mut ahead[..count - 1] {
            later.clear();
            later.resize(tallies.len(), Tally::default());
        }
        (slots[slot::FIRST_ROW], slots[slot::ENTRY]) = (0, seats.present().map_or(0, address));
        let mut holds = bind_world(&program.plan, self.kernel, slots, self.access.view(), self.first_hoisted);
        let mut used = Range { start: usize::MAX, end: 0 };
        lanes.clear();
        for (lane, Range { mut start, end }) in runs {
            assert!(end <= seats.rows());
            used = used.start.min(lane)..lane + 1;
            while start < end && holds {
                let piece_end = end.min(start + TILE as u32);
                (slots[starts + lanes.len()], slots[ends + lanes.len()], start) =
                    (start.into(), piece_end.into(), piece_end);
                lanes.push(lane as u16);
                if lanes.len() == TILE {
                    holds = self.sum_pieces(vector, slots, &mut lanes, tallies, &mut ahead[..count - 1]);
                }
            }
        }
        holds = holds && self.sum_pieces(vector, slots, &mut lanes, tallies, &mut ahead[..count - 1]);
        let native = &mut self.scratch.native;
        (native.sum_slots, native.lanes, native.ahead) = (lines, lanes, ahead);
        native.ahead_of.clear();
        if holds {
            native.ahead_of.extend(folded[1..count].iter().map(|later| later.address.index()));
        } else {
            tallies.get_mut(used).unwrap_or_default().fill(Tally::default());
        }
        holds
    }

    /// `lanes` has the lane of each piece, and is emptied.
    fn sum_pieces(
        &self,
        vector: &Vector,
        slots: &mut [Word],
        lanes: &mut Vec<u16>,
        tallies: &mut [Tally],
        ahead: &mut [Vec<Tally>],
    ) -> bool {
        let Results::Reductions { ref folded, failures, .. } = vector.program.results else { return false };
        let (frame, view, each) =
            (&*self.scratch.frame, self.access.view(), || lanes.iter().map(|&lane| usize::from(lane)));
        for &(feed, first) in &vector.program.feeds {
            let (Feed::Input(input), words) = (feed, slots[first..].iter_mut().zip(each())) else {
                unreachable!("it has only inputs")
            };
            match input {
                Register::Flag(flag) => {
                    words.for_each(|(word, lane)| *word = frame.flags[flag as usize].get(lane).into())
                }
                Register::Word(_) => {
                    let values = frame.lanes(Operand::Register(input), view);
                    words.for_each(|(word, lane)| *word = values.get(lane));
                }
            }
        }
        slots[slot::RUN_COUNT] = lanes.len() as Word;
        vector.function.call_vector(slots);
        for (folded, tallies) in
            folded.iter().zip([tallies].into_iter().chain(ahead.iter_mut().map(Vec::as_mut_slice)))
        {
            match folded.sums {
                Some((Number::Int, sums)) => each()
                    .zip(&slots[sums..])
                    .for_each(|(lane, &sum)| tallies[lane].add_int((sum as i64).into())),
                Some((Number::Num, sums)) => each()
                    .zip(&slots[sums..])
                    .for_each(|(lane, &sum)| tallies[lane].add_num(f64::from_bits(sum))),
                None => {}
            }
            folded.counts.into_iter().for_each(|counts| {
                each().zip(&slots[counts..]).for_each(|(lane, count)| tallies[lane].count += count)
            });
        }
        let holds = failures.is_none_or(|first| {
            slots[first..first + lanes.len()].iter().fold(0, |any, bits| any | bits) == 0
        });
        lanes.clear();
        holds
    }

    /// Takes the tallies of the reduction at this address, if they were worked out with the one before it.
    #[inline]
    pub(in crate::exec::machine) fn take_summed_ahead(
        &mut self,
        reduce: usize,
        tallies: &mut Vec<Tally>,
    ) -> bool {
        let native = &mut self.scratch.native;
        if native.ahead_of.first() != Some(&reduce) {
            native.ahead_of.clear();
            return false;
        }
        tallies.clone_from(&native.ahead[0]);
        native.ahead[..native.ahead_of.len()].rotate_left(1);
        native.ahead_of.remove(0);
        true
    }
}

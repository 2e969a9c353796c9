//! What takes steps over a long range of rows in one go. Feeds fill places before each turn, and sinks sum
//! places after it, so no value is ever kept for more than a turn's lanes.

use std::ops::Range;

use fearless_simd::Simd;

use super::lanes::InnerLoop;
use super::{Bits, Feed, HAND, HANDS, LaneBuffer, STRIDE, Sink, TURNS};

pub struct Pipeline<'a, 'b> {
    /// The lanes that count. Any before them are only there so that lane 0 starts a word of `present`.
    pub lanes: Range<usize>,
    /// A bit for each lane, if some of those do not count either.
    pub present: Option<&'a [u64]>,
    /// The flags that each turn starts with them in.
    pub entries: &'a [u32],
    /// The flags that each turn starts with set in all lanes, or in none.
    pub given: &'a [(u32, bool)],
    pub feeds: &'a mut [Feed<'b>],
    pub sinks: &'a mut [Sink<'b>],
}

impl Pipeline<'_, '_> {
    #[inline(always)]
    pub(super) fn start_turn<S: Simd>(
        &mut self,
        turn: &InnerLoop<S>,
        places: &[LaneBuffer],
        flags: &mut [[Bits; TURNS]],
    ) {
        let (entry, slot) = (self.entry_of(turn.number), turn.number % TURNS);
        for &flag in self.entries {
            flags[flag as usize][slot] = entry;
        }
        for &(flag, is_set) in self.given {
            flags[flag as usize][slot] = [u32::from(is_set).wrapping_neg(); HANDS];
        }
        for feed in &mut *self.feeds {
            feed.fill(turn, places);
        }
    }

    #[inline(always)]
    fn entry_of(&self, turn: usize) -> Bits {
        let first = turn * STRIDE;
        let present =
            self.present.map_or(Some(&[!0; STRIDE / 64]), |bits| bits.get(first / 64..)?.first_chunk());
        match present {
            Some(&words) if self.lanes.start <= first && first + STRIDE <= self.lanes.end => {
                bytemuck::cast(words)
            }
            _ => self.entry_at_an_end(first),
        }
    }

    #[cold]
    fn entry_at_an_end(&self, first: usize) -> Bits {
        std::array::from_fn(|hand| {
            let first = first + hand * HAND;
            let below = |lane: usize| !(!0_u64 << lane.saturating_sub(first).min(HAND));
            let present =
                self.present.map_or(!0, |bits| bits.get(first / 64).map_or(0, |word| word >> (first % 64)));
            (present & below(self.lanes.end) & !below(self.lanes.start)) as u32
        })
    }
}

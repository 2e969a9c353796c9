//! What takes steps over a long range of rows in one go. Feeds fill places before each turn, and sinks sum
//! places after it, so no value is ever kept for more than a turn's lanes.

use std::ops::Range;

use super::{Bits, Feed, HAND, STRIDE, Sink};

pub struct Flow<'a, 'b> {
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

impl Flow<'_, '_> {
    #[inline(always)]
    pub(super) fn entry_of(&self, turn: usize) -> Bits {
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

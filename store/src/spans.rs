//! Where each of a table's entities has its members, in one array that holds them owner after owner.

use std::ops::Range;

use crate::{Entity, Seats, Word};

#[derive(Clone, Copy)]
pub struct SpansBySeat<'a> {
    /// A seat's span ends where the next one's starts. It may stop short of the last seats.
    pub(crate) starts: &'a [u32],
    pub(crate) owners: &'a Seats,
}

impl<'a> SpansBySeat<'a> {
    #[inline(always)]
    pub fn of(self, owner: Entity) -> Range<u32> {
        let bounds =
            self.owners.row_of(owner).and_then(|_| self.starts.get(owner.seat().index()..)?.first_chunk());
        bounds.map_or(0..0, |&[start, end]| start..end)
    }

    /// Where the span of each starts, and where the last ends, if they sit in a row in a fixed table.
    #[inline(always)]
    pub fn bounds_of_neighbours(self, owners: &[Word]) -> Option<&'a [u32]> {
        let first = *owners.first().filter(|_| self.owners.is_plain())?;
        let bounds = self.starts.get(usize::try_from(first).ok()?.checked_sub(1)?..)?.get(..=owners.len())?;
        let strays = owners
            .iter()
            .enumerate()
            .fold(0, |strays, (lane, owner)| strays | owner ^ (first + lane as Word));
        (strays == 0).then_some(bounds)
    }
}

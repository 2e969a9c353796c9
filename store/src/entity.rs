//! How a row is named: for good by its entity, for now by its seat and its place.

use crate::Word;

/// A table's slot for one entity, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Seat(pub u32);

/// A place in a table's columns. It equals the seat unless the table is grouped or an archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Row(pub u32);

/// A seat and a generation, or the empty link.
///
/// The low half holds the seat plus one, so that the empty link is 0, sorts first, and fits the
/// four bytes of a link to a fixed table, whose generations are all 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Entity(pub Word);

impl Entity {
    pub const EMPTY: Entity = Entity(0);
    /// The owner of the world's variables.
    pub const WORLD: Entity = Entity(1);

    #[inline]
    pub fn new(seat: Seat, generation: u32) -> Entity {
        Entity(Word::from(generation) << 32 | Word::from(seat.0 + 1))
    }

    /// The empty link's seat is past the end of every table.
    #[inline]
    pub fn seat(self) -> Seat {
        Seat((self.0 as u32).wrapping_sub(1))
    }

    #[inline]
    pub fn generation(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self == Entity::EMPTY
    }
}

impl Seat {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Row {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

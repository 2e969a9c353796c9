//! Lanes that steps read or write. They are cells, since a step may write the column that it reads.

use std::cell::Cell;

use fief_store::Word;

use super::STRIDE;
use crate::prefetch::Stream;
use crate::tile::TILE;

type Eight = [Word; 8];

#[derive(Clone, Copy)]
enum Eights<'a, const COUNT: usize> {
    Read(&'a [Eight; COUNT]),
    Write(&'a [Cell<Eight>; COUNT]),
}

#[derive(Clone, Copy)]
pub struct Place<'a> {
    words: Eights<'a, { TILE / 8 }>,
    /// All ones if it has a word for each lane of the tile, and 0 if only for those of a turn.
    reach: u32,
    /// Whether it is read in place, so that the cells after it are worth asking for.
    is_column: bool,
}

impl<'a> Place<'a> {
    pub const UNUSED: Place<'static> =
        Place { words: Eights::Read(&[[0; 8]; _]), reach: 0, is_column: false };

    /// `None` unless there is a whole tile of words.
    #[inline]
    pub fn read(words: &'a [Word]) -> Option<Place<'a>> {
        Some(Place { words: Eights::Read(words.as_chunks().0.first_chunk()?), reach: !0, is_column: false })
    }

    #[inline]
    pub fn write(words: &'a mut [Word]) -> Option<Place<'a>> {
        let cells = Cell::from_mut(words.as_chunks_mut().0).as_slice_of_cells();
        Some(Place { words: Eights::Write(cells.first_chunk()?), reach: !0, is_column: false })
    }

    /// Keeps a value for the later steps of a turn.
    #[inline]
    pub fn temporary(room: &'a mut [Word]) -> Option<Place<'a>> {
        Some(Place { reach: 0, ..Place::write(room)? })
    }

    /// Holds a value that is the same in every lane.
    #[inline]
    pub fn uniform(room: &'a mut [Word], value: Word) -> Option<Place<'a>> {
        *room.first_chunk_mut()? = [value; STRIDE];
        Some(Place { reach: 0, ..Place::read(room)? })
    }

    #[inline]
    pub fn in_column(self) -> Place<'a> {
        Place { is_column: true, ..self }
    }

    /// The lanes of the turn that starts at this one.
    #[inline(always)]
    pub(super) fn stride(&self, first: usize) -> Stride<'a> {
        let start = (first & self.reach as usize & (TILE - STRIDE)) / 8;
        Stride(match self.words {
            Eights::Read(words) => Eights::Read(words[start..].first_chunk().expect("a tile is whole turns")),
            Eights::Write(cells) => {
                Eights::Write(cells[start..].first_chunk().expect("a tile is whole turns"))
            }
        })
    }

    #[inline(always)]
    pub(super) fn stream(&self) -> Option<Stream> {
        self.is_column.then(|| match self.words {
            Eights::Read(words) => Stream::of(words),
            Eights::Write(cells) => Stream::of(cells),
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Stride<'a>(Eights<'a, { STRIDE / 8 }>);

impl<'a> Stride<'a> {
    #[inline(always)]
    pub fn get(self, position: usize) -> Eight {
        match self.0 {
            Eights::Read(words) => words[position],
            Eights::Write(cells) => cells[position].get(),
        }
    }

    #[inline(always)]
    pub fn cells(self) -> &'a [Cell<Eight>; STRIDE / 8] {
        let Eights::Write(cells) = self.0 else { unreachable!("a step writes only what was lent to it") };
        cells
    }
}

//! Lanes that steps read or write. They are cells, since a step may write the column that it reads.

use std::cell::Cell;

use fief_store::Word;

use super::STRIDE;
use crate::prefetch::Stream;

type Eight = [Word; 8];
pub(super) type Cells = [Cell<Eight>; STRIDE / 8];

#[derive(Clone, Copy)]
enum Strides<'a> {
    Read(&'a [[Eight; STRIDE / 8]]),
    Write(&'a [Cells]),
}

#[derive(Clone, Copy)]
pub struct LaneBuffer<'a> {
    strides: Strides<'a>,
    /// All ones if it has a word for each lane of the tile, and 0 if only for those of a turn.
    reach: u32,
    /// Whether it is read in place, so that the cells after it are worth asking for.
    pub(super) is_column: bool,
}

impl<'a> LaneBuffer<'a> {
    #[inline]
    pub fn read(words: &'a [Word]) -> LaneBuffer<'a> {
        LaneBuffer { strides: Strides::Read(words.as_chunks().0.as_chunks().0), reach: !0, is_column: false }
    }

    #[inline]
    pub fn write(words: &'a mut [Word]) -> LaneBuffer<'a> {
        let cells = Cell::from_mut(words.as_chunks_mut().0).as_slice_of_cells();
        LaneBuffer { strides: Strides::Write(cells.as_chunks().0), reach: !0, is_column: false }
    }

    /// Keeps a value for the later steps of a turn.
    #[inline]
    pub fn temporary(room: &'a mut [Word]) -> LaneBuffer<'a> {
        LaneBuffer { reach: 0, ..LaneBuffer::write(room) }
    }

    /// Holds a value that is the same in each of `len` lanes.
    #[inline]
    pub fn uniform(room: &'a mut [Word], len: usize, value: Word) -> LaneBuffer<'a> {
        room[..len.min(STRIDE)].fill(value);
        LaneBuffer { reach: 0, ..LaneBuffer::read(room) }
    }

    /// `None` if the column ends before the last turn of `len` lanes does.
    #[inline]
    pub fn in_column(self, len: usize) -> Option<LaneBuffer<'a>> {
        let turns = match self.strides {
            Strides::Read(words) => words.len(),
            Strides::Write(cells) => cells.len(),
        };
        (len <= turns * STRIDE).then_some(LaneBuffer { is_column: true, ..self })
    }

    /// Whether each turn has lanes of its own.
    #[inline(always)]
    pub(super) fn moves(&self) -> bool {
        self.reach != 0
    }

    /// A temporary's lanes, with as many again to spare.
    #[inline(always)]
    pub(super) fn room(&self) -> &'a [Cell<Eight>; STRIDE / 4] {
        let Strides::Write(cells) = self.strides else { unreachable!("only a temporary is fed") };
        cells.as_flattened().first_chunk().expect("it has room for two turns")
    }

    #[inline(always)]
    pub(super) fn stride(&self, turn: usize) -> Stride<'a> {
        let turn = turn & self.reach as usize;
        let stride = match self.strides {
            Strides::Read(words) => words.get(turn).map(Stride::Read),
            Strides::Write(cells) => cells.get(turn).map(Stride::Write),
        };
        stride.expect("a place has room for every turn")
    }
}

/// The lanes of one turn.
#[derive(Clone, Copy)]
pub(super) enum Stride<'a> {
    Read(&'a [Eight; STRIDE / 8]),
    Write(&'a Cells),
}

impl<'a> Stride<'a> {
    pub const UNUSED: Stride<'static> = Stride::Read(&[[0; 8]; _]);

    #[inline(always)]
    pub fn get(self, position: usize) -> Eight {
        match self {
            Stride::Read(words) => words[position],
            Stride::Write(cells) => cells[position].get(),
        }
    }

    #[inline(always)]
    pub fn stream(self) -> Stream {
        match self {
            Stride::Read(words) => Stream::of(words),
            Stride::Write(cells) => Stream::of(cells),
        }
    }

    #[inline(always)]
    pub fn cells(self) -> &'a Cells {
        let Stride::Write(cells) = self else { unreachable!("a step writes only what was lent to it") };
        cells
    }
}

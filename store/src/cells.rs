//! A column's cells, as a slice of the width that they are stored in.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use crate::{Bounds, Column, Row, Schema, TableId, ValueType, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cells<'a> {
    U8(&'a [u8]),
    I8(&'a [i8]),
    U16(&'a [u16]),
    I16(&'a [i16]),
    U32(&'a [u32]),
    I32(&'a [i32]),
    Word(&'a [u64]),
}

#[derive(Debug)]
pub enum CellsMut<'a> {
    U8(&'a mut [u8]),
    I8(&'a mut [i8]),
    U16(&'a mut [u16]),
    I16(&'a mut [i16]),
    U32(&'a mut [u32]),
    I32(&'a mut [i32]),
    Word(&'a mut [u64]),
}

/// Works out `$body` for whichever slice a [`Cells`] or [`CellsMut`] holds.
#[macro_export]
macro_rules! with_slice {
    ($kind:ident, $cells:expr, $slice:ident => $body:expr) => {
        match $cells {
            $kind::U8($slice) => $body,
            $kind::I8($slice) => $body,
            $kind::U16($slice) => $body,
            $kind::I16($slice) => $body,
            $kind::U32($slice) => $body,
            $kind::I32($slice) => $body,
            $kind::Word($slice) => $body,
        }
    };
}

/// A cell of any width. A signed one is sign-extended.
pub trait Cell: Copy {
    fn word(self) -> Word;
    fn of(word: Word) -> Self;
}

macro_rules! cells {
    ($($ty:ty),*) => {$(
        impl Cell for $ty {
            #[inline(always)]
            fn word(self) -> Word {
                self as Word
            }
            #[inline(always)]
            fn of(word: Word) -> Self {
                word as Self
            }
        }
    )*};
}

cells!(u8, i8, u16, i16, u32, i32, u64);

impl Cells<'_> {
    /// Gives some rows of a link that is narrower than four bytes as if it were not.
    pub(crate) fn widened(self, rows: Range<usize>, room: &mut [u32]) -> &[u32] {
        let room = &mut room[..rows.len()];
        with_slice!(Cells, self, cells => {
            room.iter_mut().zip(&cells[rows]).for_each(|(wide, cell)| *wide = cell.word() as u32)
        });
        room
    }

    /// Reads the cell at each key's index, or 0 past the end.
    #[inline]
    pub fn gather<K: Copy>(self, keys: &[K], out: &mut [Word], index_of: impl Fn(K) -> usize) {
        #[inline(never)]
        fn each<K: Copy>(cells: &[impl Cell], keys: &[K], out: &mut [Word], index_of: impl Fn(K) -> usize) {
            for (out, &key) in out.iter_mut().zip(keys) {
                if let Some(cell) = cells.get(index_of(key)) {
                    *out = cell.word();
                } else {
                    std::hint::cold_path();
                    *out = 0;
                }
            }
        }
        with_slice!(Cells, self, cells => each(cells, keys, out, index_of))
    }

    /// 0 past the end. Signed cells are sign-extended.
    #[inline]
    pub fn get(&self, row: Row) -> Word {
        with_slice!(Cells, self, cells => cells.get(row.index()).map_or(0, |cell| cell.word()))
    }

    #[inline]
    pub fn len(&self) -> usize {
        with_slice!(Cells, self, cells => cells.len())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl CellsMut<'_> {
    /// 0 past the end. Signed cells are sign-extended.
    #[inline]
    pub fn get(&self, row: Row) -> Word {
        with_slice!(CellsMut, self, cells => cells.get(row.index()).map_or(0, |cell| cell.word()))
    }

    /// Keeps the bits that fit, without clamping. Does nothing past the end.
    #[inline]
    pub fn set(&mut self, index: usize, value: Word) {
        with_slice!(CellsMut, self, cells => if let Some(cell) = cells.get_mut(index) { *cell = value as _ })
    }

    #[inline]
    pub fn len(&self) -> usize {
        with_slice!(CellsMut, self, cells => cells.len())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// How a column's cells are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    Word,
}

/// Casts bytes to the slice of a [`Cells`] or [`CellsMut`].
macro_rules! cast_to_width {
    ($width:expr, $kind:ident, $cast:ident, $bytes:expr) => {
        match $width {
            Width::U8 => $kind::U8($bytes),
            Width::I8 => $kind::I8($cast($bytes)),
            Width::U16 => $kind::U16($cast($bytes)),
            Width::I16 => $kind::I16($cast($bytes)),
            Width::U32 => $kind::U32($cast($bytes)),
            Width::I32 => $kind::I32($cast($bytes)),
            Width::Word => $kind::Word($cast($bytes)),
        }
    };
}

impl Width {
    /// In memory, where a link to a fixed table takes as few bytes as that table's seats fit in.
    pub(crate) fn fitted(column: &Column, schema: &Schema, seat_count: impl Fn(TableId) -> u32) -> Width {
        match (Width::of(column, schema), column.target()) {
            (Width::U32, Some(target)) => Width::holding(0, seat_count(target).into()),
            (width, _) => width,
        }
    }

    /// In saves and fingerprints, whatever the tables' sizes.
    pub(crate) fn of(column: &Column, schema: &Schema) -> Width {
        match (column.ty, column.bounds) {
            (ValueType::Int, Bounds::Int(low, high)) => Width::holding(low, high),
            (ValueType::Int | ValueType::Num | ValueType::Duration, _) => Width::Word,
            (ValueType::Flag, _) => Width::U8,
            (ValueType::Date, _) => Width::I32,
            (ValueType::Text, _) => Width::U32,
            (ValueType::Enum(id), _) => Width::holding(0, schema[id].members.len() as i64 - 1),
            (ValueType::Entity(target), _) => {
                let target = &schema[target];
                let has_generations = target.dynamic || target.is_archive();
                if has_generations { Width::Word } else { Width::U32 }
            }
        }
    }

    fn holding(low: i64, high: i64) -> Width {
        let narrowest_first = [
            (Width::U8, 0, u8::MAX.into()),
            (Width::I8, i8::MIN.into(), i8::MAX.into()),
            (Width::U16, 0, u16::MAX.into()),
            (Width::I16, i16::MIN.into(), i16::MAX.into()),
            (Width::U32, 0, u32::MAX.into()),
            (Width::I32, i32::MIN.into(), i32::MAX.into()),
        ];
        let fitting = narrowest_first.into_iter().find(|&(_, least, most)| least <= low && high <= most);
        fitting.map_or(Width::Word, |(width, ..)| width)
    }

    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            Width::U8 | Width::I8 => 1,
            Width::U16 | Width::I16 => 2,
            Width::U32 | Width::I32 => 4,
            Width::Word => 8,
        }
    }

    /// The cell in a word's lowest bits, as a word.
    #[inline(always)]
    pub fn extend(self, word: Word) -> Word {
        let spare = 64 - 8 * self.bytes();
        let is_signed = matches!(self, Width::I8 | Width::I16 | Width::I32);
        std::hint::select_unpredictable(
            is_signed,
            ((word << spare) as i64 >> spare) as Word,
            word << spare >> spare,
        )
    }

    #[inline]
    pub fn cells(self, bytes: &[u8]) -> Cells<'_> {
        cast_to_width!(self, Cells, cast_slice, bytes)
    }

    #[inline]
    pub fn cells_mut(self, bytes: &mut [u8]) -> CellsMut<'_> {
        cast_to_width!(self, CellsMut, cast_slice_mut, bytes)
    }
}

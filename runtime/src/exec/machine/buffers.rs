//! Buffers that are kept between runs for their room.

use fief_stdlib::tile::Mask;
use fief_store::{Entity, Row, Word};

use super::frame::{Buffer, FaultRecord, Slot};

/// A buffer of more bytes than this is left to the workers that need it.
pub const LARGEST: usize = 16 << 20;

pub trait Buffers {
    /// Makes as much room as the other has, everywhere. What it holds means nothing between runs.
    fn grow_like(&mut self, other: &Self);
}

/// Implements [`Buffers`] for a struct. Each field must be listed, as a buffer or after the `;`, so that a new
/// one cannot be forgotten.
macro_rules! buffers {
    ($name:ident: $($buffer:ident),* $(; $($plain:ident),*)?) => {
        impl $crate::exec::machine::Buffers for $name {
            fn grow_like(&mut self, other: &Self) {
                let $name { $($buffer,)* $($($plain: _,)*)? } = self;
                $($buffer.grow_like(&other.$buffer);)*
            }
        }
    };
}
pub(super) use buffers;

/// Implements [`Buffers`] for lists of items that have no buffer inside them.
macro_rules! plain {
    ($($item:ty),*) => {$(
        impl $crate::exec::machine::Buffers for Vec<$item> {
            fn grow_like(&mut self, other: &Self) {
                if self.capacity() < other.capacity() && size_of::<$item>() * other.capacity() <= $crate::exec::machine::buffers::LARGEST {
                    self.reserve_exact(other.capacity() - self.len());
                }
            }
        }
    )*};
}
pub(super) use plain;

plain!(u16, u32, usize, Word, Row, Entity, Mask, Slot, FaultRecord, (u32, Word));

impl Buffers for String {
    fn grow_like(&mut self, other: &Self) {
        if other.capacity() <= LARGEST {
            self.reserve_exact(other.capacity().saturating_sub(self.len()));
        }
    }
}

impl<T: Buffers + Default> Buffers for Vec<T> {
    fn grow_like(&mut self, other: &Self) {
        self.resize_with(self.len().max(other.len()), T::default);
        self.iter_mut().zip(other).for_each(|(own, other)| own.grow_like(other));
    }
}

impl<T: Buffers, const N: usize> Buffers for [T; N] {
    fn grow_like(&mut self, other: &Self) {
        self.iter_mut().zip(other).for_each(|(own, other)| own.grow_like(other));
    }
}

impl<T: Buffers> Buffers for Box<T> {
    fn grow_like(&mut self, other: &Self) {
        T::grow_like(self, other);
    }
}

impl Buffers for Option<Box<Buffer>> {
    fn grow_like(&mut self, other: &Self) {
        if other.is_some() {
            self.get_or_insert_default();
        }
    }
}

//! Many short lists in one vector. Each has room for the next power of two of its items.

/// A list is named by where it starts and by its length, which its owner keeps.
#[derive(Clone, Debug)]
pub(crate) struct Arena<T> {
    items: Vec<T>,
    /// By the logarithm of their room: where free lists start.
    free: Vec<Vec<u32>>,
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Arena { items: vec![], free: vec![] }
    }
}

/// The logarithm of the room that a list takes, unless it is empty.
#[inline]
fn class_of(len: usize) -> Option<usize> {
    (len > 0).then(|| len.next_power_of_two().trailing_zeros() as usize)
}

impl<T: Copy + Default> Arena<T> {
    #[inline]
    pub fn items(&self) -> &[T] {
        &self.items
    }

    #[inline]
    pub fn items_mut(&mut self) -> &mut [T] {
        &mut self.items
    }

    /// Makes a list of this length, whose items are not yet set.
    pub fn allocate(&mut self, len: usize) -> u32 {
        let Some(class) = class_of(len).filter(|_| size_of::<T>() > 0) else {
            // Items of no size take no room, so all their lists start at 0.
            self.items.resize(self.items.len().max(len), T::default());
            return 0;
        };
        self.free.get_mut(class).and_then(Vec::pop).unwrap_or_else(|| {
            let start = u32::try_from(self.items.len()).expect("memory ends before 32 bits of items do");
            self.items.resize(self.items.len() + (1 << class), T::default());
            start
        })
    }

    pub fn release(&mut self, start: u32, len: usize) {
        if let Some(class) = class_of(len).filter(|_| size_of::<T>() > 0) {
            self.free.resize_with(self.free.len().max(class + 1), Vec::new);
            self.free[class].push(start);
        }
    }

    /// Gives where the list now starts.
    #[inline]
    pub fn insert(&mut self, start: u32, len: usize, position: usize, item: T) -> u32 {
        let (old, new) = (start as usize, self.moved(start, len, len + 1, position) as usize);
        if position < len {
            self.items.copy_within(old + position..old + len, new + position + 1);
        }
        self.items[new + position] = item;
        new as u32
    }

    /// Gives where the list now starts.
    #[inline]
    pub fn remove(&mut self, start: u32, len: usize, position: usize) -> u32 {
        let (old, new) = (start as usize, self.moved(start, len, len - 1, position) as usize);
        if position + 1 < len {
            self.items.copy_within(old + position + 1..old + len, new + position);
        }
        new as u32
    }

    /// Finds room for a list's new length, with its first items. The rest can still be read where they were.
    #[inline(always)]
    fn moved(&mut self, start: u32, len: usize, new_len: usize, kept: usize) -> u32 {
        // The lengths differ by one, so their room does only where the shorter is 0 or a power of two.
        let shorter = len.min(new_len);
        let stays = match size_of::<T>() {
            0 => new_len <= self.items.len(),
            _ => shorter & shorter.wrapping_sub(1) != 0,
        };
        if stays { start } else { self.move_list(start, len, new_len, kept) }
    }

    fn move_list(&mut self, start: u32, len: usize, new_len: usize, kept: usize) -> u32 {
        let new = self.allocate(new_len);
        self.items.copy_within(start as usize..start as usize + kept, new as usize);
        self.release(start, len);
        new
    }

    pub fn clear(&mut self) {
        self.items.clear();
        self.free.iter_mut().for_each(Vec::clear);
    }

    pub fn heap_bytes(&self) -> usize {
        let free: usize = self.free.iter().map(|starts| size_of::<u32>() * starts.capacity()).sum();
        size_of::<T>() * self.items.capacity() + size_of::<Vec<u32>>() * self.free.capacity() + free
    }
}

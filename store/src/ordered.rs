//! A sorted map that keeps its buffers, so that one of steady size allocates nothing.

use std::collections::VecDeque;
use std::ops::Range;

const LEAF_ENTRIES: usize = 256;

/// Sorted entries, cut into leaves that are short enough to shift.
#[derive(Clone, Debug)]
pub(crate) struct Ordered<K, V = ()> {
    /// None of them is empty. Timers and agendas take from the front.
    leaves: Vec<VecDeque<(K, V)>>,
    /// A key for each leaf but the first: above all before the leaf, and not above any in it.
    fences: Vec<K>,
    spare: Vec<VecDeque<(K, V)>>,
    len: usize,
}

impl<K, V> Default for Ordered<K, V> {
    fn default() -> Self {
        Ordered { leaves: Vec::new(), fences: Vec::new(), spare: Vec::new(), len: 0 }
    }
}

impl<K: Copy + Ord, V> Ordered<K, V> {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The leaf for a key, and where in it the key is (`Ok`) or would go (`Err`).
    #[inline]
    fn find(&self, key: K) -> (usize, Result<usize, usize>) {
        let leaf = self.fences.partition_point(|&fence| fence <= key);
        let entries = self.leaves.get(leaf);
        (leaf, entries.map_or(Err(0), |entries| entries.binary_search_by(|entry| entry.0.cmp(&key))))
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        let (leaf, place) = self.find(key);
        Some(&self.leaves[leaf..].first()?[place.ok()?].1)
    }

    #[inline]
    pub fn get_mut(&mut self, key: K) -> Option<&mut V> {
        let (leaf, place) = self.find(key);
        Some(&mut self.leaves.get_mut(leaf)?[place.ok()?].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = &(K, V)> {
        self.leaves.iter().flatten()
    }

    #[inline]
    pub fn range(&self, keys: Range<K>) -> impl Iterator<Item = &(K, V)> {
        let (leaf, Ok(place) | Err(place)) = self.find(keys.start);
        let mut leaves = self.leaves[leaf..].iter();
        let first = leaves.next().map(|first| first.range(place..)).unwrap_or_default();
        first.chain(leaves.flatten()).take_while(move |entry| entry.0 < keys.end)
    }

    /// Gives the value that the key had.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        // Keys often come in order.
        if let Some(last) =
            self.leaves.last_mut().filter(|last| last.len() < LEAF_ENTRIES && last[last.len() - 1].0 < key)
        {
            last.push_back((key, value));
            self.len += 1;
            return None;
        }
        if self.leaves.is_empty() {
            self.leaves.push(self.spare.pop().unwrap_or_default());
        }
        let (mut leaf, mut place) = match self.find(key) {
            (leaf, Ok(place)) => return Some(std::mem::replace(&mut self.leaves[leaf][place].1, value)),
            (leaf, Err(place)) => (leaf, place),
        };
        if self.leaves[leaf].len() == LEAF_ENTRIES {
            // Keys that come in order leave full leaves behind them.
            let appending = place == LEAF_ENTRIES && leaf + 1 == self.leaves.len();
            let cut = if appending { LEAF_ENTRIES } else { LEAF_ENTRIES / 2 };
            let mut upper = self.spare.pop().unwrap_or_default();
            upper.reserve_exact(LEAF_ENTRIES);
            upper.extend(self.leaves[leaf].drain(cut..));
            self.fences.insert(leaf, upper.front().map_or(key, |entry| entry.0));
            self.leaves.insert(leaf + 1, upper);
            if appending || place > cut {
                (leaf, place) = (leaf + 1, place - cut);
            }
        }
        self.leaves[leaf].insert(place, (key, value));
        self.len += 1;
        None
    }

    pub fn remove(&mut self, key: K) -> Option<V> {
        let (leaf, Ok(place)) = self.find(key) else { return None };
        let (_, value) = self.leaves[leaf].remove(place)?;
        self.len -= 1;
        let length = self.leaves[leaf].len();
        let fits = |other: &VecDeque<(K, V)>| length == 0 || length + other.len() <= LEAF_ENTRIES / 2;
        if leaf > 0 && fits(&self.leaves[leaf - 1]) {
            self.join_next(leaf - 1);
        } else if self.leaves.get(leaf + 1).is_some_and(fits) {
            self.join_next(leaf);
        } else if self.len == 0 {
            self.clear();
        }
        Some(value)
    }

    fn join_next(&mut self, leaf: usize) {
        let mut next = self.leaves.remove(leaf + 1);
        self.fences.remove(leaf);
        self.leaves[leaf].append(&mut next);
        self.spare.push(next);
    }

    /// Removes the first entry in the range.
    pub fn pop_in(&mut self, keys: Range<K>) -> Option<(K, V)> {
        let key = self.range(keys).next()?.0;
        Some((key, self.remove(key)?))
    }

    pub fn clear(&mut self) {
        self.leaves.iter_mut().for_each(VecDeque::clear);
        self.spare.append(&mut self.leaves);
        self.fences.clear();
        self.len = 0;
    }

    pub fn heap_bytes(&self) -> usize {
        let entries: usize = self.leaves.iter().chain(&self.spare).map(VecDeque::capacity).sum();
        entries * size_of::<(K, V)>()
            + (self.leaves.capacity() + self.spare.capacity()) * size_of::<VecDeque<(K, V)>>()
            + self.fences.capacity() * size_of::<K>()
    }
}

//! A sorted map for each of many owners. A small one lies in one piece, and a large one is a tree.

use std::ops::Range;

use crate::arena::Arena;
use crate::ordered::Ordered;

/// A longer piece would take too long to shift.
const LONGEST_PIECE: usize = 512;

/// Names one map of a pool. The default is the empty one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Piece {
    /// Where its items start, or which tree it is.
    pub start: u32,
    /// [`Piece::TREE`] for a tree.
    pub len: u32,
}

impl Piece {
    pub const TREE: u32 = u32::MAX;

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    #[inline]
    fn tree(self) -> Option<usize> {
        (self.len == Piece::TREE).then_some(self.start as usize)
    }

    #[inline]
    fn items(self) -> Range<usize> {
        if self.len == Piece::TREE { 0..0 } else { self.start as usize..(self.start + self.len) as usize }
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Item<K, V> {
    pub key: K,
    pub value: V,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Pool<K, V = ()> {
    arena: Arena<Item<K, V>>,
    trees: Vec<Ordered<K, V>>,
    free_trees: Vec<u32>,
}

impl<K: Copy + Default + Ord, V: Copy + Default> Pool<K, V> {
    /// What the pieces are parts of.
    #[inline]
    pub fn items(&self) -> &[Item<K, V>] {
        self.arena.items()
    }

    #[inline]
    pub fn len(&self, map: Piece) -> usize {
        map.tree().map_or(map.len as usize, |tree| self.trees[tree].len())
    }

    #[inline]
    fn search(&self, map: Piece, key: K) -> Result<usize, usize> {
        self.items()[map.items()].binary_search_by_key(&key, |item| item.key)
    }

    #[inline]
    pub fn get(&self, map: Piece, key: K) -> Option<V> {
        match map.tree() {
            Some(tree) => self.trees[tree].get(key).copied(),
            None => Some(self.items()[map.start as usize + self.search(map, key).ok()?].value),
        }
    }

    /// Keys are often asked for in order, so it looks at the `expected` position first, and leaves the next one there.
    #[inline(always)]
    pub fn get_mut(&mut self, map: Piece, key: K, expected: &mut u32) -> Option<&mut V> {
        if let Some(tree) = map.tree() {
            return self.trees[tree].get_mut(key);
        }
        let is_there = *expected < map.len && self.items()[(map.start + *expected) as usize].key == key;
        let position = if is_there { *expected } else { self.search(map, key).ok()? as u32 };
        *expected = position + 1;
        Some(&mut self.arena.items_mut()[(map.start + position) as usize].value)
    }

    /// In the order of the keys.
    #[inline]
    pub fn iter(&self, map: Piece) -> impl Iterator<Item = (K, V)> {
        let in_tree = map.tree().into_iter().flat_map(|tree| self.trees[tree].iter().copied());
        self.items()[map.items()].iter().map(|item| (item.key, item.value)).chain(in_tree)
    }

    /// The same from a key on.
    pub fn iter_from(&self, map: Piece, key: K, end: K) -> impl Iterator<Item = (K, V)> {
        let in_tree = map.tree().into_iter().flat_map(move |tree| self.trees[tree].range(key..end).copied());
        let (Ok(first) | Err(first)) = self.search(map, key);
        self.items()[map.items()][first..].iter().map(|item| (item.key, item.value)).chain(in_tree)
    }

    /// Gives the value that the key had.
    #[inline]
    pub fn insert(&mut self, map: &mut Piece, key: K, value: V) -> Option<V> {
        if map.len as usize == LONGEST_PIECE {
            self.make_tree(map);
        }
        if let Some(tree) = map.tree() {
            return self.trees[tree].insert(key, value);
        }
        match self.search(*map, key) {
            Ok(position) => Some(std::mem::replace(
                &mut self.arena.items_mut()[map.start as usize + position].value,
                value,
            )),
            Err(position) => {
                map.start = self.arena.insert(map.start, map.len as usize, position, Item { key, value });
                map.len += 1;
                None
            }
        }
    }

    #[inline]
    pub fn remove(&mut self, map: &mut Piece, key: K) -> Option<V> {
        if let Some(tree) = map.tree() {
            let value = self.trees[tree].remove(key);
            if self.trees[tree].len() <= LONGEST_PIECE / 2 {
                self.make_piece(map, tree);
            }
            return value;
        }
        let position = self.search(*map, key).ok()?;
        let value = self.items()[map.start as usize + position].value;
        map.start = self.arena.remove(map.start, map.len as usize, position);
        map.len -= 1;
        Some(value)
    }

    pub fn clear(&mut self, map: &mut Piece) {
        let old = std::mem::take(map);
        match old.tree() {
            Some(tree) => {
                self.trees[tree].clear();
                self.free_trees.push(old.start);
            }
            None => self.arena.release(old.start, old.len as usize),
        }
    }

    /// Every piece that it has given out is void afterwards.
    pub fn clear_all(&mut self) {
        self.arena.clear();
        self.trees.iter_mut().for_each(Ordered::clear);
        self.free_trees.clear();
        self.free_trees.extend(0..self.trees.len() as u32);
    }

    /// An empty map that takes so many items, in order, by [`Pool::push`].
    pub fn with_room(&mut self, len: usize) -> Piece {
        if len > LONGEST_PIECE { self.new_tree() } else { Piece { start: self.arena.allocate(len), len: 0 } }
    }

    #[inline]
    pub fn push(&mut self, map: &mut Piece, key: K, value: V) {
        if let Some(tree) = map.tree() {
            self.trees[tree].insert(key, value);
        } else {
            self.arena.items_mut()[(map.start + map.len) as usize] = Item { key, value };
            map.len += 1;
        }
    }

    fn new_tree(&mut self) -> Piece {
        let start = self.free_trees.pop().unwrap_or_else(|| {
            self.trees.push(Ordered::default());
            self.trees.len() as u32 - 1
        });
        Piece { start, len: Piece::TREE }
    }

    #[cold]
    fn make_tree(&mut self, map: &mut Piece) {
        let tree = self.new_tree();
        for item in &self.arena.items()[map.items()] {
            self.trees[tree.start as usize].insert(item.key, item.value);
        }
        self.clear(map);
        *map = tree;
    }

    #[cold]
    fn make_piece(&mut self, map: &mut Piece, tree: usize) {
        let len = self.trees[tree].len();
        let piece = Piece { start: self.arena.allocate(len), len: len as u32 };
        for (item, &(key, value)) in
            self.arena.items_mut()[piece.items()].iter_mut().zip(self.trees[tree].iter())
        {
            *item = Item { key, value };
        }
        self.clear(map);
        *map = piece;
    }

    pub fn heap_bytes(&self) -> usize {
        self.arena.heap_bytes() + self.trees.iter().map(Ordered::heap_bytes).sum::<usize>()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn maps_agree_with_plain_ones_as_they_grow_into_trees_and_back() {
        let (mut pool, mut noise, mut trees) = (Pool::default(), 1_u64, 0);
        let mut maps = [(); 3].map(|()| (Piece::default(), BTreeMap::new()));
        for step in 0..60_000 {
            noise = noise.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let ((map, plain), key) = (&mut maps[step % 3], (noise >> 33) as u32 % [5, 300, 900][step % 3]);
            if (noise >> 20 & 7 == 0) == (step / 10_000 % 2 == 0) {
                assert_eq!(pool.remove(map, key), plain.remove(&key));
            } else {
                assert_eq!(pool.insert(map, key, noise), plain.insert(key, noise));
            }
            assert_eq!(
                (pool.get(*map, key ^ 1), pool.len(*map)),
                (plain.get(&(key ^ 1)).copied(), plain.len())
            );
            assert!(step % 101 != 0 || pool.iter(*map).eq(plain.iter().map(|(&key, &value)| (key, value))));
            trees += usize::from(map.tree().is_some());
        }
        assert!(trees > 0 && maps[2].0.tree().is_none());
        assert!(pool.items().len() < 4 * LONGEST_PIECE, "free room is used again");
    }
}

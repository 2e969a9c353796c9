//! Interned texts, and the keys of starting rows.

use std::collections::HashMap;

use indexmap::IndexSet;
use smol_str::SmolStr;
use twox_hash::XxHash3_64;

use crate::{Entity, Seat, Store, TableId, TableKind, Word};

#[derive(Clone)]
pub(crate) struct Texts(IndexSet<SmolStr>);

impl Texts {
    pub fn new() -> Texts {
        Texts(IndexSet::from([SmolStr::default()]))
    }

    fn intern(&mut self, text: &str) -> Word {
        self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.into()).0) as Word
    }
}

#[derive(Clone, Copy)]
struct Key {
    text: Word,
    hash: u64,
}

/// A table's keys. Each belongs to its seat's first generation, so none ever changes.
#[derive(Clone, Default)]
pub(crate) struct Keys {
    by_seat: Vec<Key>,
    seats: HashMap<Word, Seat>,
}

impl Keys {
    pub fn new(keys_by_seat: &[SmolStr], texts: &mut Texts) -> Keys {
        let mut keys = Keys::default();
        for (seat, key) in (0..).map(Seat).zip(keys_by_seat) {
            let text = texts.intern(key);
            keys.by_seat.push(Key { text, hash: XxHash3_64::oneshot(key.as_bytes()) });
            if !key.is_empty() {
                keys.seats.entry(text).or_insert(seat);
            }
        }
        keys
    }
}

impl Store {
    pub fn intern(&mut self, text: &str) -> Word {
        self.texts.intern(text)
    }

    /// The empty text for a word that is no text's id.
    #[inline]
    pub fn text(&self, id: Word) -> &str {
        usize::try_from(id).ok().and_then(|id| self.texts.0.get_index(id)).map_or("", SmolStr::as_str)
    }

    pub fn find_text(&self, text: &str) -> Option<Word> {
        self.texts.0.get_index_of(text).map(|id| id as Word)
    }

    /// The interned key, or 0 for spawned rows and nobody. An archive gives the key that its row had.
    #[inline]
    pub fn key(&self, table: TableId, entity: Entity) -> Word {
        self.key_of(table, entity).map_or(0, |key| key.text)
    }

    /// Every key that was ever seated, with `""` for a seat that had none. It may stop short.
    pub fn keys_by_seat(&self, table: TableId) -> impl Iterator<Item = &str> {
        self.tables[table.index()].keys.by_seat.iter().map(|key| self.text(key.text))
    }

    /// XXH3-64 of the key, with seed 0.
    #[inline]
    pub fn key_hash(&self, table: TableId, entity: Entity) -> Option<u64> {
        self.key_of(table, entity).map(|key| key.hash)
    }

    /// The entity that was seated under this key, even if it has since been removed.
    pub fn keyed(&self, table: TableId, key: &str) -> Option<Entity> {
        self.keys(table).seats.get(&self.find_text(key)?).map(|&seat| Entity::new(seat, 0))
    }

    #[inline]
    fn key_of(&self, table: TableId, entity: Entity) -> Option<Key> {
        let key = *self.keys(table).by_seat.get(entity.seat().index())?;
        let holds_key = key.text != 0 && entity.generation() == 0;
        (holds_key && self.seats(table).row_of(entity).is_some()).then_some(key)
    }

    #[inline]
    fn keys(&self, table: TableId) -> &Keys {
        match self.schema[table].kind {
            TableKind::Archive { of } => &self.tables[of.index()].keys,
            _ => &self.tables[table.index()].keys,
        }
    }
}

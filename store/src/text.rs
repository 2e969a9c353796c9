//! Interned texts, and the keys of starting rows.

use std::collections::HashMap;

use smol_str::SmolStr;
use twox_hash::XxHash3_64;

use crate::bits::Bits;
use crate::returns::Returns;
use crate::{Cells, ColumnId, Entity, Lane, Seat, Store, TableId, TableKind, ValueType, VariableId, Word};

/// What a text takes beside its letters.
const TEXT_OVERHEAD: usize = 80;
/// Less than this is never worth a search for unused texts.
const LEAST_GARBAGE: usize = 1 << 20;

#[derive(Clone)]
pub(crate) struct Texts {
    /// A free id has the empty text.
    by_id: Vec<SmolStr>,
    ids: HashMap<SmolStr, u32>,
    free: Vec<u32>,
    bytes: usize,
    /// When `bytes` passes this, enough may be unused to pay for a search.
    search_at: usize,
}

impl Texts {
    pub fn new() -> Texts {
        let (by_id, ids) = (vec![SmolStr::default()], HashMap::from([(SmolStr::default(), 0)]));
        Texts { by_id, ids, free: vec![], bytes: 0, search_at: LEAST_GARBAGE }
    }

    fn intern(&mut self, text: &str) -> Word {
        if let Some(&id) = self.ids.get(text) {
            return id.into();
        }
        let id = self.free.pop().unwrap_or_else(|| {
            self.by_id.push(SmolStr::default());
            self.by_id.len() as u32 - 1
        });
        self.by_id[id as usize] = text.into();
        self.ids.insert(self.by_id[id as usize].clone(), id);
        self.bytes += text.len() + TEXT_OVERHEAD;
        id.into()
    }

    fn keep_only(&mut self, used: &Bits) {
        for (id, text) in
            (0..).zip(&mut self.by_id).filter(|(id, text)| !text.is_empty() && !used.contains(*id))
        {
            self.bytes -= text.len() + TEXT_OVERHEAD;
            self.ids.remove(&std::mem::take(text));
            self.free.push(id);
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes + TEXT_OVERHEAD * self.free.len()
    }
}

/// A seat without a key has the empty text.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Key {
    pub text: Word,
    pub hash: u64,
}

/// A table's keys, by the seats whose first generations had them. None ever changes.
#[derive(Clone, Default)]
pub(crate) struct Keys {
    by_seat: Vec<Key>,
    seats: HashMap<Word, Seat>,
    pub returns: Option<Returns>,
}

impl Keys {
    pub fn new(keys_by_seat: &[SmolStr], returns: Option<Returns>, texts: &mut Texts) -> Keys {
        let mut keys = Keys { returns, ..Keys::default() };
        for (seat, key) in (0..).map(Seat).zip(keys_by_seat) {
            let text = texts.intern(key);
            keys.by_seat.push(Key { text, hash: XxHash3_64::oneshot(key.as_bytes()) });
            if !key.is_empty() {
                keys.seats.entry(text).or_insert(seat);
            }
        }
        keys
    }

    pub fn heap_bytes(&self) -> usize {
        size_of::<Key>() * self.by_seat.len() + size_of::<(Word, Seat)>() * self.seats.capacity()
    }
}

impl Store {
    pub fn intern(&mut self, text: &str) -> Word {
        self.texts.intern(text)
    }

    /// The empty text for a word that is no text's id.
    #[inline]
    pub fn text(&self, id: Word) -> &str {
        usize::try_from(id).ok().and_then(|id| self.texts.by_id.get(id)).map_or("", SmolStr::as_str)
    }

    pub fn find_text(&self, text: &str) -> Option<Word> {
        self.texts.ids.get(text).map(|&id| id.into())
    }

    /// Whether enough texts have been interned for [`Store::free_texts`] to be worth its time.
    #[inline]
    pub fn may_have_unused_texts(&self) -> bool {
        self.texts.bytes > self.texts.search_at && !self.journal.is_open()
    }

    /// Frees the texts that the store does not hold, and that are not among `also_used`. Their ids are given out
    /// again. A word in `also_used` need not be a text's id.
    pub fn free_texts(&mut self, also_used: impl IntoIterator<Item = Word>) {
        let (mut used, mut visited, count) = (Bits::default(), 0, self.texts.by_id.len() as Word);
        let mut visit = |ty: ValueType, word: Word| {
            visited += 1;
            if ty == ValueType::Text && word < count {
                used.insert(word as u32);
            }
        };
        let keys = self.tables.iter().flat_map(|table| &table.keys.by_seat).map(|key| key.text);
        keys.chain(also_used).for_each(|word| visit(ValueType::Text, word));
        for (column, declared) in (0..).map(ColumnId).zip(&self.schema.columns) {
            if let (ValueType::Text, Cells::U32(ids)) = (declared.ty, self.cells(column)) {
                ids.iter().for_each(|&id| visit(ValueType::Text, id.into()));
            }
        }
        for (variable, declared) in (0..).map(VariableId).zip(&self.schema.variables) {
            let (key, value) = (declared.shape.key(), declared.shape.value());
            if [key, value].contains(&ValueType::Text) {
                for held in self.holdings(variable) {
                    visit(key, held.key);
                    visit(value, held.value);
                }
            }
        }
        for (_, entry) in
            [Lane::Scheduled, Lane::Waiting].into_iter().flat_map(|lane| self.agenda(lane).iter())
        {
            let fields = self.schema[entry.topic].fields.iter().zip(&entry.values);
            fields.for_each(|(&(_, ty), &value)| visit(ty, value));
        }
        self.texts.keep_only(&used);
        // The next search waits for as many new bytes as this one took steps, so that each text pays a constant.
        self.texts.search_at =
            self.texts.bytes + LEAST_GARBAGE.max(self.texts.bytes + visited + count as usize);
    }

    /// The interned key, or 0 for a row without one and for nobody. An archive gives the key that its row had.
    #[inline]
    pub fn key(&self, table: TableId, entity: Entity) -> Word {
        self.seats(table).row_of(entity).map_or(0, |_| self.former_key(table, entity))
    }

    /// The same, even if the row has been removed.
    pub fn former_key(&self, table: TableId, entity: Entity) -> Word {
        let first = (entity.generation() == 0).then(|| entity.seat());
        let seat = self.first_seat(table, entity).or(first);
        seat.and_then(|seat| self.keys(table).by_seat.get(seat.index())).map_or(0, |key| key.text)
    }

    /// Every key that was ever seated, with `""` for a seat that had none. It may stop short.
    pub fn keys_by_seat(&self, table: TableId) -> impl Iterator<Item = &str> {
        self.tables[table.index()].keys.by_seat.iter().map(|key| self.text(key.text))
    }

    /// The same as they lie in memory.
    pub fn seated_keys(&self, table: TableId) -> &[Key] {
        &self.keys(table).by_seat
    }

    /// XXH3-64 of the key, with seed 0. Only its first holder has one.
    #[inline]
    pub fn key_hash(&self, table: TableId, entity: Entity) -> Option<u64> {
        let key = self.keys(table).by_seat.get(entity.seat().index())?;
        let holds_key = key.text != 0 && entity.generation() == 0;
        (holds_key && self.seats(table).row_of(entity).is_some()).then_some(key.hash)
    }

    /// The entity that last had this key, even if it has since been removed.
    pub fn keyed(&self, table: TableId, key: &str) -> Option<Entity> {
        self.first_keyed(table, key).map(|first| self.last_holder(table, first))
    }

    /// The starting row that had it.
    pub fn first_keyed(&self, table: TableId, key: &str) -> Option<Entity> {
        self.keys(table).seats.get(&self.find_text(key)?).map(|&seat| Entity::new(seat, 0))
    }

    #[inline]
    pub(crate) fn keys(&self, table: TableId) -> &Keys {
        match self.schema[table].kind {
            TableKind::Archive { of } => &self.tables[of.index()].keys,
            _ => &self.tables[table.index()].keys,
        }
    }
}

//! Variables, lists and maps, which cost memory only where they are set.
//!
//! [`Entity::WORLD`] owns the world's. Reading for nobody gives zero or nothing, and writing does nothing.

use std::ops::Range;

use crate::side::{Holdings, Slot};
use crate::{Entity, Seat, Shape, Store, ValueType, VariableId, Word};

/// What a write does to the timer of a value, member or entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timer {
    Keep,
    End,
    /// It is unset at the start of this date.
    Until(Word),
}

/// One owner's single value, one member of its list, or one entry of its map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Holding {
    pub owner: Entity,
    pub key: Word,
    pub value: Word,
    /// The date on which it runs out.
    pub until: Option<Word>,
}

impl Holding {
    /// Its timer in a save and a fingerprint. -1 stands for none, so the days before 0001-01-01 move down by one.
    pub(crate) fn timer_word(&self) -> Word {
        self.until.map_or(Word::MAX, |date| date - (date >> 63))
    }

    pub(crate) fn timer_from_word(word: Word) -> Option<Word> {
        (word != Word::MAX).then(|| word + (word >> 63))
    }
}

impl Store {
    /// All that a variable holds, by owner's seat and then in the order of [`Store::members`].
    pub fn holdings(&self, variable: VariableId) -> impl Iterator<Item = Holding> {
        self.side.holders(variable, 0..u32::MAX).flat_map(move |(seat, _)| {
            let table = self.schema[variable].owner;
            self.holdings_of(
                variable,
                table.map_or(Entity::WORLD, |table| self.seats(table).occupant(Seat(seat))),
            )
        })
    }

    /// One owner's part of that. The entries of removed entities are among them, as they are held.
    pub fn holdings_of(&self, variable: VariableId, owner: Entity) -> impl Iterator<Item = Holding> {
        let (mut keys, is_map) = (vec![], matches!(self.schema[variable].shape, Shape::Map { .. }));
        self.members(variable, owner, &mut keys);
        let entries = keys.into_iter().map(move |key| {
            let slot = Slot { variable, seat: owner.seat().0 };
            let value = self.side.entry(slot, key).filter(|_| is_map).unwrap_or(0);
            Holding { owner, key, value, until: self.side.entry_timer(slot, key) }
        });
        let single = Holding {
            owner,
            key: 0,
            value: self.variable(variable, owner),
            until: self.timer(variable, owner),
        };
        entries.chain((single.value != 0).then_some(single))
    }

    /// Puts back what [`Store::holdings`] gave, even for a key that has been removed. `false` if its owner is nobody.
    pub fn hold(&mut self, variable: VariableId, Holding { owner, key, value, until }: Holding) -> bool {
        let Some(slot) = self.slot(variable, owner) else { return false };
        self.absentees.forget(slot);
        match self.schema[variable].shape {
            Shape::Single(_) => {
                self.set_variable(variable, owner, value, until.map_or(Timer::End, Timer::Until))
            }
            shape if key == 0 && matches!(shape.key(), ValueType::Entity(_)) => {}
            Shape::List(_) => self.side.append(slot, key),
            Shape::Map { value: ty, .. } => self
                .worth_holding(variable, ty, value)
                .into_iter()
                .for_each(|value| self.side.set_entry(slot, key, value)),
        }
        if self.side.entry(slot, key).is_some() {
            self.side.set_entry_timer(slot, key, until);
        }
        true
    }

    #[inline]
    pub fn variable(&self, variable: VariableId, owner: Entity) -> Word {
        let held = self.slot(variable, owner).and_then(|slot| self.side.single(slot));
        held.unwrap_or(0)
    }

    /// Clamps the value. A zero unsets the variable and ends its timer.
    pub fn set_variable(&mut self, variable: VariableId, owner: Entity, value: Word, timer: Timer) {
        let (Some(slot), Shape::Single(ty)) = (self.slot(variable, owner), self.schema[variable].shape)
        else {
            return;
        };
        if self.journal.is_open() {
            self.save_variable(slot);
        }
        let Some(value) = self.worth_holding(variable, ty, value) else { return self.side.clear(slot) };
        self.side.set(slot, value);
        match timer {
            Timer::Keep => {}
            Timer::End => self.side.set_timer(slot, None),
            Timer::Until(date) => self.side.set_timer(slot, Some(date)),
        }
    }

    /// The date on which the variable runs out.
    pub fn timer(&self, variable: VariableId, owner: Entity) -> Option<Word> {
        self.side.timer(self.slot(variable, owner)?)
    }

    /// The values of a single-valued variable that are set among these seats, in seat order.
    #[inline]
    pub fn holders(&self, variable: VariableId, seats: Range<u32>) -> impl Iterator<Item = (Seat, Word)> {
        self.side
            .holders(variable, seats)
            .filter(|&(_, value)| value != 0)
            .map(|(seat, value)| (Seat(seat), value))
    }

    /// A bit for each of the 64 seats from a multiple of 64, set where a flag is.
    #[inline]
    pub fn flags_from(&self, variable: VariableId, first: Seat) -> u64 {
        if let Holdings::Flags(flags) = self.side.holdings(variable) { flags.bits_from(first.0) } else { 0 }
    }

    /// As it lies in memory.
    pub fn held(&self, variable: VariableId) -> &Holdings {
        self.side.holdings(variable)
    }

    /// For a writer that changes held values where they lie, so that copies learn of it.
    pub fn note_written(&mut self, variable: VariableId) {
        self.side.note_written(variable);
    }

    /// Whether any of its values, members or entries will run out.
    #[inline]
    pub fn has_timers(&self, variable: VariableId) -> bool {
        self.side.has_timers(variable)
    }

    /// How many owners have it set.
    #[inline]
    pub fn holder_count(&self, variable: VariableId) -> usize {
        self.side.holder_count(variable)
    }

    /// The date on which a list's member or a map's entry runs out.
    pub fn entry_timer(&self, variable: VariableId, owner: Entity, key: Word) -> Option<Word> {
        self.side.entry_timer(self.slot(variable, owner).filter(|_| !self.is_nobody(variable, key))?, key)
    }

    pub fn has_timed_entries(&self, variable: VariableId) -> bool {
        self.side.has_timed_entries(variable)
    }

    /// Drops all that runs out by `today`. `tell` hears of each single value, in no order that a world may depend on.
    pub fn expire(&mut self, today: Word, mut tell: impl FnMut(VariableId, Seat)) {
        self.side.expire_values(today, |slot| tell(slot.variable, Seat(slot.seat)));
        self.side.expire_entries(today, |slot| self.absentees.forget(slot));
    }

    /// Appends a list's entities in the order added, or a map's keys in order. Removed and leaving
    /// entities are among them.
    pub fn members(&self, variable: VariableId, owner: Entity, out: &mut Vec<Word>) {
        self.first_members(variable, owner, usize::MAX, out);
    }

    /// Whether a list or map has more than so many members, removed ones included.
    pub fn has_more_members(&self, variable: VariableId, owner: Entity, count: usize) -> bool {
        self.slot(variable, owner).is_some_and(|slot| self.side.member_count(slot) > count)
    }

    /// The first `most` of [`Store::members`], or all if they are texts, which must be sorted.
    pub fn first_members(&self, variable: VariableId, owner: Entity, most: usize, out: &mut Vec<Word>) {
        let Some(slot) = self.slot(variable, owner) else { return };
        let (start, has_texts) = (out.len(), self.schema[variable].shape.key() == ValueType::Text);
        out.extend(self.side.members(slot).take(if has_texts { usize::MAX } else { most }));
        if has_texts {
            out[start..].sort_unstable_by_key(|&key| self.text(key));
        }
    }

    /// Whether a list has this member or a map this key. False for a removed entity, but not a leaving one.
    #[inline]
    pub fn contains(&self, variable: VariableId, owner: Entity, member: Word) -> bool {
        self.find_entry(variable, owner, member).is_some()
    }

    /// A map's value. Zero for a removed entity as key.
    #[inline]
    pub fn entry(&self, variable: VariableId, owner: Entity, key: Word) -> Word {
        let is_map = matches!(self.schema[variable].shape, Shape::Map { .. });
        self.find_entry(variable, owner, key).filter(|_| is_map).unwrap_or(0)
    }

    /// Clamps the value. A zero drops the entry. Does nothing for nobody as key.
    pub fn set_entry(&mut self, variable: VariableId, owner: Entity, key: Word, value: Word, timer: Timer) {
        if let (Some(slot), Shape::Map { value: ty, .. }) =
            (self.slot(variable, owner), self.schema[variable].shape)
            && !self.is_nobody(variable, key)
        {
            self.before_entry_changes(slot, key);
            match self.worth_holding(variable, ty, value) {
                Some(value) => self.side.set_entry(slot, key, value),
                None => return self.side.delete(slot, key),
            }
            match timer {
                Timer::Keep => {}
                Timer::End => self.side.set_entry_timer(slot, key, None),
                Timer::Until(date) => self.side.set_entry_timer(slot, key, Some(date)),
            }
        }
    }

    /// Adds to the end of a list, unless the member is in it or is nobody. Its timer is replaced.
    pub fn insert(&mut self, variable: VariableId, owner: Entity, member: Entity, until: Option<Word>) {
        if let Some(slot) = self.slot(variable, owner).filter(|_| !self.is_nobody(variable, member.0)) {
            self.before_entry_changes(slot, member.0);
            self.side.append(slot, member.0);
            self.side.set_entry_timer(slot, member.0, until);
        }
    }

    /// Drops a list's member or a map's key. Nobody sweeps out all removed entities.
    pub fn delete(&mut self, variable: VariableId, owner: Entity, member: Word) {
        let Some(slot) = self.slot(variable, owner) else { return };
        if !self.is_nobody(variable, member) {
            self.before_entry_changes(slot, member);
            return self.side.delete(slot, member);
        }
        if !self.has_removed_members(slot) {
            return;
        }
        let mut members = std::mem::take(&mut self.scratch.words);
        members.extend(self.side.members(slot));
        for member in members.drain(..) {
            if self.is_nobody(variable, member) {
                self.before_entry_changes(slot, member);
                self.side.delete(slot, member);
            }
        }
        self.scratch.words = members;
    }

    /// Unsets a variable of any shape.
    pub fn clear(&mut self, variable: VariableId, owner: Entity) {
        if let Some(slot) = self.slot(variable, owner) {
            if self.journal.is_open() {
                self.save_variable(slot);
            }
            self.side.clear(slot);
            self.absentees.forget(slot);
        }
    }

    #[inline]
    fn before_entry_changes(&mut self, slot: Slot, key: Word) {
        self.recount_absentees(slot, key);
        if self.journal.is_open() {
            self.save_entry(slot, key);
        }
    }

    /// Roughly the heap that variables take, with the buffers that they keep for reuse.
    pub fn variable_bytes(&self) -> usize {
        self.side.heap_bytes()
    }

    #[inline]
    pub(crate) fn slot(&self, variable: VariableId, owner: Entity) -> Option<Slot> {
        let resolves = match self.schema[variable].owner {
            Some(table) => self.seats(table).row_of(owner).is_some(),
            None => owner == Entity::WORLD,
        };
        resolves.then_some(Slot { variable, seat: owner.seat().0 })
    }

    #[inline]
    fn find_entry(&self, variable: VariableId, owner: Entity, key: Word) -> Option<Word> {
        let slot = self.slot(variable, owner).filter(|_| !self.is_nobody(variable, key))?;
        self.side.entry(slot, key)
    }

    /// Whether a list's member or a map's key is an entity that does not resolve.
    #[inline]
    fn is_nobody(&self, variable: VariableId, member: Word) -> bool {
        match self.schema[variable].shape {
            Shape::List(table) | Shape::Map { key: ValueType::Entity(table), .. } => {
                self.seats(table).row_of(Entity(member)).is_none()
            }
            _ => false,
        }
    }

    /// The clamped value, unless it is zero.
    fn worth_holding(&self, variable: VariableId, ty: ValueType, value: Word) -> Option<Word> {
        let value = self.schema[variable].bounds.clamp(value);
        let is_zero = match ty {
            ValueType::Num => f64::from_bits(value) == 0.0,
            ValueType::Entity(table) => !self.seats(table).has_held(Entity(value)),
            _ => value == 0,
        };
        (!is_zero).then_some(value)
    }
}

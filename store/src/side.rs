//! The side store: what variables hold, ordered by their owners' seats.
//!
//! It takes owners and values as they come. Who resolves and what counts as zero is settled before.

use std::ops::Range;

use crate::ordered::{Ordered, starting_with};
use crate::singles::Singles;
use crate::{Schema, Seat, Shape, TableId, VariableId, Word};

/// One owner's variable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Slot {
    pub variable: VariableId,
    pub seat: u32,
}

#[derive(Clone)]
enum Holdings {
    Single(Singles),
    /// Each member has a turn, which orders the list. Turns are never shown.
    List {
        turns: Ordered<(u32, Word), u64>,
        members: Ordered<(u32, u64), Word>,
        next_turn: u64,
    },
    Map(Ordered<(u32, Word), Word>),
}

#[derive(Clone)]
pub(crate) struct SideStore {
    holdings: Vec<Holdings>,
    /// By variable: the owner's table, if its rows can be removed.
    mortal_owners: Vec<Option<TableId>>,
    /// By table: the seat and variable of each slot in use, so that a removal visits no others.
    in_use: Vec<Ordered<(u32, u32)>>,
    timers: Ordered<Slot, Word>,
    timers_by_date: Ordered<(Word, Slot)>,
}

impl SideStore {
    pub fn new(schema: &Schema) -> SideStore {
        let holdings = schema.variables.iter().map(|variable| match variable.shape {
            Shape::Single(_) => Holdings::Single(Singles::default()),
            Shape::List(_) => {
                Holdings::List { turns: Ordered::default(), members: Ordered::default(), next_turn: 0 }
            }
            Shape::Map { .. } => Holdings::Map(Ordered::default()),
        });
        let owners = schema.variables.iter().map(|variable| variable.owner);
        SideStore {
            holdings: holdings.collect(),
            mortal_owners: owners.map(|owner| owner.filter(|&table| schema[table].dynamic)).collect(),
            in_use: vec![Ordered::default(); schema.tables.len()],
            timers: Ordered::default(),
            timers_by_date: Ordered::default(),
        }
    }

    #[inline]
    pub fn singles(&self, variable: VariableId) -> Option<&Singles> {
        match &self.holdings[variable.index()] {
            Holdings::Single(values) => Some(values),
            _ => None,
        }
    }

    /// A list's or map's entries by owner and key. A list's values mean nothing outside.
    #[inline]
    pub fn entries(&self, variable: VariableId) -> Option<&Ordered<(u32, Word), Word>> {
        match &self.holdings[variable.index()] {
            Holdings::Single(_) => None,
            Holdings::List { turns: entries, .. } | Holdings::Map(entries) => Some(entries),
        }
    }

    #[inline]
    pub fn single(&self, slot: Slot) -> Option<Word> {
        self.singles(slot.variable)?.get(slot.seat)
    }

    #[inline]
    pub fn entry(&self, slot: Slot, key: Word) -> Option<Word> {
        self.entries(slot.variable)?.get((slot.seat, key)).copied()
    }

    /// Puts back what [`SideStore::entry`] gave.
    pub fn restore_entry(&mut self, slot: Slot, key: Word, value: Option<Word>) {
        self.delete(slot, key);
        let Some(value) = value else { return };
        if let Holdings::List { turns, members, .. } = &mut self.holdings[slot.variable.index()] {
            turns.insert((slot.seat, key), value);
            members.insert((slot.seat, value), key);
            self.note_in_use(slot);
        }
        self.set_entry(slot, key, value);
    }

    /// Appends the first `most` of a list's members in the order added, or of a map's keys in the order of their words.
    pub fn members(&self, slot: Slot, most: usize, out: &mut Vec<Word>) {
        match &self.holdings[slot.variable.index()] {
            Holdings::Single(_) => {}
            Holdings::List { members, .. } => {
                out.extend(members.range(starting_with(slot.seat)).take(most).map(|entry| entry.1))
            }
            Holdings::Map(entries) => {
                out.extend(entries.range(starting_with(slot.seat)).take(most).map(|&((_, key), _)| key))
            }
        }
    }

    /// The seats that hold anything, in order.
    pub fn owners(&self, variable: VariableId) -> impl Iterator<Item = u32> {
        let first_in = move |seats: Range<u32>| match self.entries(variable) {
            Some(entries) => {
                entries.range((seats.start, 0)..(seats.end, 0)).next().map(|&((seat, _), _)| seat)
            }
            None => self.singles(variable)?.all().range(seats).next().map(|&(seat, _)| seat),
        };
        std::iter::successors(first_in(0..u32::MAX), move |&seat| first_in(seat + 1..u32::MAX))
    }

    pub fn set(&mut self, slot: Slot, value: Word) {
        if let Holdings::Single(values) = &mut self.holdings[slot.variable.index()]
            && values.insert(slot.seat, value).is_none()
        {
            self.note_in_use(slot);
        }
    }

    pub fn set_entry(&mut self, slot: Slot, key: Word, value: Word) {
        if let Holdings::Map(entries) = &mut self.holdings[slot.variable.index()]
            && entries.insert((slot.seat, key), value).is_none()
        {
            self.note_in_use(slot);
        }
    }

    pub fn append(&mut self, slot: Slot, member: Word) {
        if let Holdings::List { turns, members, next_turn } = &mut self.holdings[slot.variable.index()]
            && turns.get((slot.seat, member)).is_none()
        {
            turns.insert((slot.seat, member), *next_turn);
            members.insert((slot.seat, *next_turn), member);
            *next_turn += 1;
            self.note_in_use(slot);
        }
    }

    pub fn delete(&mut self, slot: Slot, key: Word) {
        let left = match &mut self.holdings[slot.variable.index()] {
            Holdings::Single(_) => return,
            Holdings::List { turns, members, .. } => {
                turns.remove((slot.seat, key)).and_then(|turn| members.remove((slot.seat, turn)));
                turns
            }
            Holdings::Map(entries) => {
                entries.remove((slot.seat, key));
                entries
            }
        };
        if left.range(starting_with(slot.seat)).next().is_none() {
            self.clear(slot);
        }
    }

    pub fn clear(&mut self, slot: Slot) {
        let empty = |entries: &mut Ordered<(u32, Word), Word>| {
            while entries.pop_in(starting_with(slot.seat)).is_some() {}
        };
        match &mut self.holdings[slot.variable.index()] {
            Holdings::Single(values) => {
                if values.remove(slot.seat).is_none() {
                    return;
                }
                self.set_timer(slot, None);
            }
            Holdings::List { turns, members, .. } => [turns, members].into_iter().for_each(empty),
            Holdings::Map(entries) => empty(entries),
        }
        if let Some(table) = self.mortal_owners[slot.variable.index()] {
            self.in_use[table.index()].remove((slot.seat, slot.variable.0));
        }
    }

    pub fn drop_owner(&mut self, table: TableId, seat: Seat) {
        while let Some(((seat, variable), ())) = self.in_use[table.index()].pop_in(starting_with(seat.0)) {
            self.clear(Slot { variable: VariableId(variable), seat });
        }
    }

    pub fn timer(&self, slot: Slot) -> Option<Word> {
        self.timers.get(slot).copied()
    }

    pub fn set_timer(&mut self, slot: Slot, date: Option<Word>) {
        if let Some(old) = self.timers.remove(slot) {
            self.timers_by_date.remove((old, slot));
        }
        if let Some(date) = date {
            self.timers.insert(slot, date);
            self.timers_by_date.insert((date, slot), ());
        }
    }

    pub fn expire(&mut self, today: Word) {
        while let Some(slot) = self.first_due(today) {
            self.set_timer(slot, None);
            self.clear(slot);
        }
    }

    pub fn heap_bytes(&self) -> usize {
        let held = self.holdings.iter().map(|holdings| match holdings {
            Holdings::Single(values) => values.heap_bytes(),
            Holdings::List { turns, members, .. } => turns.heap_bytes() + members.heap_bytes(),
            Holdings::Map(entries) => entries.heap_bytes(),
        });
        let timers = self.timers.heap_bytes() + self.timers_by_date.heap_bytes();
        held.chain(self.in_use.iter().map(Ordered::heap_bytes)).sum::<usize>() + timers
    }

    fn first_due(&self, today: Word) -> Option<Slot> {
        let &((date, slot), ()) = self.timers_by_date.iter().next()?;
        (date <= today).then_some(slot)
    }

    fn note_in_use(&mut self, slot: Slot) {
        if let Some(table) = self.mortal_owners[slot.variable.index()] {
            self.in_use[table.index()].insert((slot.seat, slot.variable.0), ());
        }
    }
}

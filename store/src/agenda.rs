//! What waits for a date: scheduled events, and choices that have not been answered.

use twox_hash::XxHash3_64;

use crate::journal::Undo;
use crate::ordered::Ordered;
use crate::{Entity, Store, TopicId, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Scheduled,
    Waiting,
}

impl Lane {
    /// The first word of the name of each of its topics.
    pub fn name(self) -> &'static str {
        match self {
            Lane::Scheduled => "scheduled",
            Lane::Waiting => "waiting",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub topic: TopicId,
    pub owner: Entity,
    pub due: Word,
    /// One for each of the topic's fields.
    pub values: Vec<Word>,
}

/// Names an entry by the order of adding. No ticket is given twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(pub u64);

#[derive(Clone, Debug, Default)]
pub struct Agenda {
    entries: Ordered<Ticket, Entry>,
    by_date: Ordered<(i64, Ticket)>,
    /// By topic, owner and the hash of the values.
    by_owner: Ordered<(TopicId, Word, u64, Ticket)>,
    added: u64,
}

impl Entry {
    fn by_owner(&self, ticket: Ticket) -> (TopicId, Word, u64, Ticket) {
        (self.topic, self.owner.0, XxHash3_64::oneshot(bytemuck::cast_slice(&self.values)), ticket)
    }
}

impl Agenda {
    pub fn add(&mut self, entry: Entry) -> Ticket {
        let ticket = Ticket(self.added);
        self.added += 1;
        self.insert(ticket, entry);
        ticket
    }

    /// Undoes the last adding.
    pub(crate) fn take_back(&mut self, ticket: Ticket) {
        self.take(ticket);
        self.added = ticket.0;
    }

    pub(crate) fn insert(&mut self, ticket: Ticket, entry: Entry) {
        self.by_date.insert((entry.due.cast_signed(), ticket), ());
        self.by_owner.insert(entry.by_owner(ticket), ());
        self.entries.insert(ticket, entry);
    }

    pub fn take(&mut self, ticket: Ticket) -> Option<Entry> {
        let entry = self.entries.remove(ticket)?;
        self.by_date.remove((entry.due.cast_signed(), ticket));
        self.by_owner.remove(entry.by_owner(ticket));
        Some(entry)
    }

    pub fn get(&self, ticket: Ticket) -> Option<&Entry> {
        self.entries.get(ticket)
    }

    /// Appends the entries that are due by `today`, in the order added.
    pub fn due(&self, today: Word, out: &mut Vec<Ticket>) {
        let start = out.len();
        let by_date = self.by_date.iter().map(|&(key, ())| key);
        out.extend(by_date.take_while(|&(due, _)| due <= today.cast_signed()).map(|(_, ticket)| ticket));
        out[start..].sort_unstable();
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (Ticket, &Entry)> {
        self.entries.iter().map(|(ticket, entry)| (*ticket, entry))
    }

    pub fn holds(&self, topic: TopicId, owner: Entity) -> bool {
        let entries = (topic, owner.0, 0, Ticket(0))..(topic, owner.0, u64::MAX, Ticket(self.added));
        self.by_owner.range(entries).next().is_some()
    }

    /// Whether it has at least so many entries with this one's topic, owner and values.
    pub fn holds_repeats(&self, entry: &Entry, count: u64) -> bool {
        let alike = || self.by_owner.range(entry.by_owner(Ticket(0))..entry.by_owner(Ticket(self.added)));
        let Some(last) = (count as usize).checked_sub(1) else { return true };
        // The hash takes in the numbers of texts, so it may narrow the search but never decide it.
        let equal =
            alike().filter(|(key, ())| self.get(key.3).is_some_and(|other| other.values == entry.values));
        alike().nth(last).is_some() && { equal }.nth(last).is_some()
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let values: usize = self.iter().map(|(_, entry)| size_of_val(&entry.values[..])).sum();
        self.entries.heap_bytes() + self.by_date.heap_bytes() + self.by_owner.heap_bytes() + values
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

impl Store {
    /// Adds to an agenda in a way that a savepoint can roll back.
    pub fn add_to_agenda(&mut self, lane: Lane, entry: Entry) -> Ticket {
        let ticket = self.agenda_mut(lane).add(entry);
        self.journal.push(Undo::Added(lane, ticket));
        ticket
    }

    /// Takes from an agenda in a way that a savepoint can roll back.
    pub fn take_from_agenda(&mut self, lane: Lane, ticket: Ticket) -> Option<Entry> {
        let entry = self.agenda_mut(lane).take(ticket)?;
        if self.journal.is_open() {
            self.journal.push(Undo::Taken(lane, ticket, entry.clone()));
        }
        Some(entry)
    }

    pub fn agenda(&self, lane: Lane) -> &Agenda {
        &self.agendas[lane as usize]
    }

    pub fn agenda_mut(&mut self, lane: Lane) -> &mut Agenda {
        &mut self.agendas[lane as usize]
    }
}

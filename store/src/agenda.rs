//! What waits for a date: scheduled events, and choices that have not been answered.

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
    by_date: Ordered<(Word, Ticket)>,
    by_owner: Ordered<(TopicId, Word, Ticket)>,
    added: u64,
}

impl Agenda {
    pub fn add(&mut self, entry: Entry) -> Ticket {
        let ticket = Ticket(self.added);
        self.added += 1;
        self.by_date.insert((entry.due, ticket), ());
        self.by_owner.insert((entry.topic, entry.owner.0, ticket), ());
        self.entries.insert(ticket, entry);
        ticket
    }

    pub fn take(&mut self, ticket: Ticket) -> Option<Entry> {
        let entry = self.entries.remove(ticket)?;
        self.by_date.remove((entry.due, ticket));
        self.by_owner.remove((entry.topic, entry.owner.0, ticket));
        Some(entry)
    }

    pub fn get(&self, ticket: Ticket) -> Option<&Entry> {
        self.entries.get(ticket)
    }

    /// Appends the entries that are due by `today`, in the order added.
    pub fn due(&self, today: Word, out: &mut Vec<Ticket>) {
        let start = out.len();
        let by_date = self.by_date.iter().map(|&(key, ())| key);
        out.extend(by_date.take_while(|&(due, _)| due <= today).map(|(_, ticket)| ticket));
        out[start..].sort_unstable();
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (Ticket, &Entry)> {
        self.entries.iter().map(|(ticket, entry)| (*ticket, entry))
    }

    pub fn holds(&self, topic: TopicId, owner: Entity) -> bool {
        self.holds_at_least(topic, owner, 1)
    }

    pub fn holds_at_least(&self, topic: TopicId, owner: Entity, count: u64) -> bool {
        let tickets = (topic, owner.0, Ticket(0))..(topic, owner.0, Ticket(self.added));
        count == 0 || self.by_owner.range(tickets).nth(count as usize - 1).is_some()
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

impl Store {
    pub fn agenda(&self, lane: Lane) -> &Agenda {
        &self.agendas[lane as usize]
    }

    pub fn agenda_mut(&mut self, lane: Lane) -> &mut Agenda {
        &mut self.agendas[lane as usize]
    }
}

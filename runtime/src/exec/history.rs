//! How often events have run and been tried.

use fief_lang::program::EventId;
use fief_store::{Entity, Stamped};
use foldhash::HashMap;

/// The seats up to this are counted in a plain list, which is quicker than a map. So are more, if many of them run.
const LISTED_SEATS: usize = 1 << 16;
/// A cell of that list has a generation above so many bits of a count.
const COUNT_BITS: u32 = 24;
const MOST_LISTED: u32 = (1 << COUNT_BITS) - 1;
/// Roughly what an entry of a map takes, with the room around it.
const ENTRY_BYTES: usize = 32;

#[derive(Default)]
pub struct History {
    /// By `EventId`.
    runs: Vec<Stamped<Runs>>,
    /// What the counts by entity take together.
    bytes: usize,
    tries_today: HashMap<(EventId, Entity), u64>,
    open_marks: usize,
    undos: Vec<Undo>,
}

#[derive(Clone, Default)]
struct Runs {
    all: u64,
    /// By seat: the last occupant that has had a run, and its count.
    listed: Vec<u32>,
    /// Those of other entities, and what the list cannot hold.
    others: HashMap<Entity, u64>,
    /// Whether the counts by entity were given up to stay within their limit.
    are_lost: bool,
}

#[derive(Clone, Copy)]
enum Undo {
    Run(EventId, Entity),
    Try(EventId, Entity),
}

/// Takes one from a count, and drops a count of 0.
fn count_down<K: Eq + std::hash::Hash>(counts: &mut HashMap<K, u64>, key: K) -> bool {
    let Some(count) = counts.remove(&key) else { return false };
    counts.extend((count > 1).then(|| (key, count - 1)));
    true
}

impl Runs {
    /// The entity's seat, if its cell in the list is the entity's.
    #[inline]
    fn place(&self, entity: Entity) -> Option<usize> {
        let seat = entity.seat().index();
        (self.listed.get(seat)? >> COUNT_BITS == entity.generation()).then_some(seat)
    }

    /// For an entity that has no cell with room.
    fn count_anew(&mut self, entity: Entity) {
        let (seat, for_entry) = (entity.seat().index(), ENTRY_BYTES / size_of::<u32>());
        let reach = LISTED_SEATS.max(self.listed.len() + for_entry).max(for_entry * self.others.len());
        if seat >= reach || entity.generation() > u32::MAX >> COUNT_BITS {
            return *self.others.entry(entity).or_default() += 1;
        }
        self.listed.resize(self.listed.len().max(seat + 1), 0);
        let old = std::mem::replace(&mut self.listed[seat], entity.generation() << COUNT_BITS | 1);
        if let count @ 1.. = old & MOST_LISTED {
            *self.others.entry(Entity::new(entity.seat(), old >> COUNT_BITS)).or_default() +=
                u64::from(count);
        }
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.listed[..]) + ENTRY_BYTES * self.others.len()
    }
}

impl History {
    pub fn new(events: usize) -> History {
        History { runs: (0..events).map(|_| Stamped::default()).collect(), ..History::default() }
    }

    /// From one that has no mark open.
    pub fn refresh_from(&mut self, source: &History) {
        self.runs.clone_from(&source.runs);
        self.tries_today.clone_from(&source.tries_today);
        self.bytes = source.bytes;
    }

    pub fn start_day(&mut self) {
        if !self.tries_today.is_empty() {
            self.tries_today.clear();
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes + size_of_val(&self.runs[..]) + ENTRY_BYTES * self.tries_today.capacity()
    }

    #[inline]
    pub fn count_runs(&mut self, event: EventId, entities: &[Entity], most_bytes: usize) {
        if self.open_marks > 0 {
            self.undos.extend(entities.iter().map(|&entity| Undo::Run(event, entity)));
        }
        let mut runs = &mut *self.runs[event.index()];
        runs.all += entities.len() as u64;
        for &entity in entities {
            match runs.place(entity) {
                Some(seat) if runs.listed[seat] & MOST_LISTED < MOST_LISTED => runs.listed[seat] += 1,
                _ if runs.are_lost => return,
                _ => {
                    self.count_unlisted(event, entity, most_bytes);
                    runs = &mut self.runs[event.index()];
                }
            }
        }
    }

    fn count_unlisted(&mut self, event: EventId, entity: Entity, most_bytes: usize) {
        let runs = &mut self.runs[event.index()];
        self.bytes -= runs.bytes();
        runs.count_anew(entity);
        self.bytes += runs.bytes();
        // What may yet be rolled back must cost no event its counts.
        while self.bytes > most_bytes && self.open_marks == 0 {
            let Some(largest) = self.runs.iter_mut().max_by_key(|runs| runs.bytes()) else { break };
            self.bytes -= largest.bytes();
            **largest = Runs { all: largest.all, are_lost: true, ..Runs::default() };
        }
    }

    pub fn all_runs(&self, event: EventId) -> u64 {
        self.runs[event.index()].all
    }

    /// `None` if the event's runs are no longer counted by entity.
    pub fn runs_for(&self, event: EventId, entity: Entity) -> Option<u64> {
        let runs = &self.runs[event.index()];
        let listed = runs.place(entity).map_or(0, |seat| runs.listed[seat] & MOST_LISTED);
        (!runs.are_lost).then(|| u64::from(listed) + runs.others.get(&entity).copied().unwrap_or(0))
    }

    /// Try 0 is a poll's or a hook's, which come at most once a day.
    pub fn next_try(&self, event: EventId, entity: Entity) -> u64 {
        self.tries_today.get(&(event, entity)).map_or(1, |tries| tries + 1)
    }

    /// In no fixed order.
    pub fn tries(&self) -> impl Iterator<Item = (EventId, Entity, u64)> {
        self.tries_today.iter().map(|(&(event, entity), &tries)| (event, entity, tries))
    }

    pub fn set_tries(&mut self, event: EventId, entity: Entity, tries: u64) {
        self.tries_today.insert((event, entity), tries);
    }

    pub fn take_try(&mut self, event: EventId, entity: Entity) -> u64 {
        if self.open_marks > 0 {
            self.undos.push(Undo::Try(event, entity));
        }
        let tries = self.tries_today.entry((event, entity)).or_default();
        *tries += 1;
        *tries
    }

    /// From now on, runs and tries can be rolled back to this mark.
    pub fn mark(&mut self) -> usize {
        self.open_marks += 1;
        self.undos.len()
    }

    pub fn roll_back(&mut self, mark: usize) {
        self.open_marks -= 1;
        for undo in self.undos.split_off(mark) {
            match undo {
                Undo::Try(event, entity) => _ = count_down(&mut self.tries_today, (event, entity)),
                Undo::Run(event, entity) => {
                    let runs = &mut self.runs[event.index()];
                    runs.all -= 1;
                    self.bytes -= runs.bytes();
                    if !count_down(&mut runs.others, entity)
                        && let Some(seat) = runs.place(entity)
                    {
                        runs.listed[seat] -= 1;
                    }
                    self.bytes += runs.bytes();
                }
            }
        }
    }

    pub fn commit(&mut self) {
        (self.open_marks, self.undos) = (0, vec![]);
    }
}

#[cfg(test)]
mod tests {
    use fief_store::Seat;

    use super::*;

    #[test]
    fn counts_hold_for_any_seat_and_generation_and_roll_back() {
        let (mut history, event) = (History::new(1), EventId(0));
        let entities = [(3, 0), (3, 1), (3, 255), (3, 256), (70_000, 0), (1_000_000, 2)]
            .map(|(seat, generation)| Entity::new(Seat(seat), generation));
        let counts = |history: &History| entities.map(|entity| history.runs_for(event, entity).unwrap());
        for (times, &entity) in (1..).zip(&entities) {
            history.count_runs(event, &vec![entity; times], usize::MAX);
        }
        let mark = history.mark();
        history.count_runs(event, &entities, usize::MAX);
        assert_eq!(counts(&history), [2, 3, 4, 5, 6, 7]);
        history.roll_back(mark);
        assert_eq!(counts(&history), [1, 2, 3, 4, 5, 6]);

        let all: Vec<_> = (0..200_000).map(|seat| Entity::new(Seat(seat), 0)).collect();
        history.count_runs(event, &all, 1 << 20);
        assert_eq!(counts(&history), [2, 2, 3, 4, 6, 6]);
        history.runs[0].listed[3] = MOST_LISTED;
        history.count_runs(event, &entities[..1], 1 << 20);
        assert_eq!(counts(&history)[0], u64::from(MOST_LISTED) + 2);
    }
}

//! The members of a list or map that are leaving or removed.
//!
//! What has been found out about a long one is kept, so that asking again for each entity costs no scan.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::side::{KeyOrder, Slot};
use crate::{Entity, Seats, Shape, Store, ValueType, VariableId, Word};

/// A list up to this long is simply scanned.
pub const LONGEST_SCANNED: usize = 64;

#[derive(Clone, Copy)]
struct Absent {
    leaving: usize,
    removed: usize,
    /// The members' table's [`Seats::departures`] when they were counted.
    departures: u64,
}

#[derive(Clone, Copy, Default)]
struct Known {
    counts: Option<Absent>,
    /// All members before this position are absent.
    front: Word,
}

#[derive(Default)]
pub(crate) struct Absentees(Mutex<HashMap<Slot, Known>>);

impl Clone for Absentees {
    fn clone(&self) -> Absentees {
        Absentees::default()
    }
}

impl Absentees {
    fn lock(&self) -> MutexGuard<'_, HashMap<Slot, Known>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn known(&mut self) -> &mut HashMap<Slot, Known> {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub fn forget(&mut self, slot: Slot) {
        if !self.known().is_empty() {
            self.known().remove(&slot);
        }
    }

    pub fn forget_all(&mut self) {
        if !self.known().is_empty() {
            self.known().clear();
        }
    }
}

impl Store {
    /// How many members a list or map has, without those that are leaving or removed.
    pub fn member_count(&self, variable: VariableId, owner: Entity) -> usize {
        self.slot(variable, owner).map_or(0, |slot| {
            self.side.member_count(slot)
                - self.absent(slot).map_or(0, |absent| absent.leaving + absent.removed)
        })
    }

    /// Appends the first `most` of those, in the order of [`Store::members`]. It may give more.
    pub fn present_members(&self, variable: VariableId, owner: Entity, most: usize, out: &mut Vec<Word>) {
        let Some((slot, seats)) =
            self.slot(variable, owner).and_then(|slot| Some((slot, self.mortal_members(slot)?)))
        else {
            return self.first_members(variable, owner, most, out);
        };
        let is_long = self.side.member_count(slot) > LONGEST_SCANNED;
        let front = if is_long { self.absentees.lock().get(&slot).map_or(0, |known| known.front) } else { 0 };
        let mut skipped = None;
        let members = self.side.members_from(slot, front).skip_while(|&(position, member)| {
            let is_absent = !seats.is_present(Entity(member));
            skipped = is_absent.then_some(position).or(skipped);
            is_absent
        });
        out.extend(
            members.map(|(_, member)| member).filter(|&member| seats.is_present(Entity(member))).take(most),
        );
        if let Some(position) = skipped.filter(|_| is_long) {
            self.absentees.lock().entry(slot).or_default().front = position + 1;
        }
    }

    pub(crate) fn has_removed_members(&self, slot: Slot) -> bool {
        self.absent(slot).is_some_and(|absent| absent.removed > 0)
    }

    /// For a member that is added or dropped.
    #[inline]
    pub(crate) fn recount_absentees(&mut self, slot: Slot, member: Word) {
        if self.absentees.known().is_empty() {
            return;
        }
        if self.mortal_members(slot).is_some_and(|seats| !seats.is_present(Entity(member))) {
            self.absentees.known().entry(slot).and_modify(|known| known.counts = None);
        } else if matches!(self.schema[slot.variable].shape, Shape::Map { .. }) {
            // A list grows only at its end, but a map's new key may come first.
            let position = KeyOrder::BySeat.flip(member);
            self.absentees.known().entry(slot).and_modify(|known| known.front = known.front.min(position));
        }
    }

    #[inline]
    fn mortal_members(&self, slot: Slot) -> Option<&Seats> {
        let ValueType::Entity(table) = self.schema[slot.variable].shape.key() else { return None };
        self.schema[table].dynamic.then(|| self.seats(table))
    }

    fn absent(&self, slot: Slot) -> Option<Absent> {
        let seats = self.mortal_members(slot)?;
        let count = || {
            let mut absent = Absent { leaving: 0, removed: 0, departures: seats.departures() };
            for member in self.side.members(slot).map(Entity).filter(|&member| !seats.is_present(member)) {
                *if seats.is_leaving(member) { &mut absent.leaving } else { &mut absent.removed } += 1;
            }
            absent
        };
        if self.side.member_count(slot) <= LONGEST_SCANNED {
            return Some(count());
        }
        let known = self
            .absentees
            .lock()
            .get(&slot)
            .and_then(|known| known.counts)
            .filter(|known| known.departures == seats.departures());
        known.or_else(|| {
            Some(count())
                .inspect(|&absent| self.absentees.lock().entry(slot).or_default().counts = Some(absent))
        })
    }
}

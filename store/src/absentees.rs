//! How many members of a list or map are leaving or removed.
//!
//! A long one's count is kept until its table next loses a row, so that asking for each entity costs no scan.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::side::Slot;
use crate::{Entity, Seats, Store, ValueType, VariableId, Word};

/// A list up to this long is simply scanned.
const LONGEST_SCANNED: usize = 64;

#[derive(Clone, Copy)]
struct Absent {
    leaving: usize,
    removed: usize,
    /// The members' table's [`Seats::departures`] when they were counted.
    departures: u64,
}

#[derive(Default)]
pub(crate) struct Absentees(Mutex<HashMap<Slot, Absent>>);

impl Clone for Absentees {
    fn clone(&self) -> Absentees {
        Absentees::default()
    }
}

impl Absentees {
    fn lock(&self) -> MutexGuard<'_, HashMap<Slot, Absent>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn known(&mut self) -> &mut HashMap<Slot, Absent> {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub fn forget(&mut self, slot: Slot) {
        if !self.known().is_empty() {
            self.known().remove(&slot);
        }
    }

    pub fn forget_all(&mut self) {
        self.known().clear();
    }
}

impl Store {
    /// How many members a list or map has, without those that are leaving or removed.
    pub fn member_count(&self, variable: VariableId, owner: Entity) -> usize {
        self.slot(variable, owner).map_or(0, |slot| {
            self.side.member_count(slot) - self.absent(slot).map_or(0, |absent| absent.leaving + absent.removed)
        })
    }

    pub(crate) fn has_removed_members(&self, slot: Slot) -> bool {
        self.absent(slot).is_some_and(|absent| absent.removed > 0)
    }

    /// For a member that is added or dropped.
    #[inline]
    pub(crate) fn recount_absentees(&mut self, slot: Slot, member: Word) {
        if self.mortal_members(slot).is_some_and(|seats| !seats.is_present(Entity(member))) {
            self.absentees.forget(slot);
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
        let known = self.absentees.lock().get(&slot).copied().filter(|known| known.departures == seats.departures());
        known.or_else(|| Some(count()).inspect(|&absent| _ = self.absentees.lock().insert(slot, absent)))
    }
}

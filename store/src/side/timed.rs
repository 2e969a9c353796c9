//! The dates on which values, members and entries run out.

use super::{Day, Pool, SideStore, Slot, Variable};
use crate::{VariableId, Word};

impl SideStore {
    pub fn timer(&self, slot: Slot) -> Option<Word> {
        self.variables[slot.variable.index()].dates.get(slot.seat).map(|date| date as Word)
    }

    pub fn entry_timer(&self, slot: Slot, key: Word) -> Option<Word> {
        let Variable { entry_dates, order, .. } = &*self.variables[slot.variable.index()];
        entry_dates.pool.get(entry_dates.of(slot.seat), order.flip(key))
    }

    #[inline]
    pub fn has_timed_entries(&self, variable: VariableId) -> bool {
        !self.variables[variable.index()].entry_dates.owners.is_empty()
    }

    #[inline]
    pub fn has_timers(&self, variable: VariableId) -> bool {
        !self.variables[variable.index()].dates.is_empty() || self.has_timed_entries(variable)
    }

    #[inline]
    pub fn set_timer(&mut self, slot: Slot, date: Option<Word>) {
        if date.is_some() || !self.variables[slot.variable.index()].dates.is_empty() {
            self.change_timer(slot, date);
        }
    }

    fn change_timer(&mut self, slot: Slot, date: Option<Word>) {
        let dates = &mut self.variables[slot.variable.index()].dates;
        let Some(date) = date.map(|date| date as Day) else {
            self.timers.running -= usize::from(dates.remove(slot.seat).is_some());
            return;
        };
        let old = dates.insert(slot.seat, date);
        self.timers.running += usize::from(old.is_none());
        if old != Some(date) {
            self.timers.add(date, slot);
            if self.timers.is_mostly_stale(self.variables.len()) {
                self.drop_stale_timers();
            }
        }
    }

    /// The entry must be there to be given a date.
    #[inline]
    pub fn set_entry_timer(&mut self, slot: Slot, key: Word, date: Option<Word>) {
        if date.is_some() || self.has_timed_entries(slot.variable) {
            self.change_entry_timer(slot, key, date);
        }
    }

    fn change_entry_timer(&mut self, slot: Slot, key: Word, date: Option<Word>) {
        let Variable { entry_dates, order, .. } = &mut *self.variables[slot.variable.index()];
        let key = order.flip(key);
        let old = entry_dates.change(slot.seat, |pool, map| match date {
            Some(date) => pool.insert(map, key, date),
            None => pool.remove(map, key),
        });
        self.entry_timers.running += usize::from(date.is_some());
        self.entry_timers.running -= usize::from(old.is_some());
        if let Some(date) = date.filter(|_| old != date) {
            self.entry_timers.add(date as Day, (slot, key));
            if self.entry_timers.is_mostly_stale(self.variables.len()) {
                self.drop_stale_entry_timers();
            }
        }
    }

    #[inline]
    pub(super) fn end_entry_timers(&mut self, slot: Slot) {
        if self.has_timed_entries(slot.variable) {
            let dates = &mut self.variables[slot.variable.index()].entry_dates;
            self.entry_timers.running -= dates.pool.len(dates.of(slot.seat));
            dates.change(slot.seat, Pool::clear);
        }
    }

    #[cold]
    fn drop_stale_timers(&mut self) {
        self.timers.clear();
        for (variable, Variable { dates, .. }) in
            (0..).map(VariableId).zip(self.variables.iter().map(|it| &**it))
        {
            dates.range(0..u32::MAX).for_each(|(seat, date)| self.timers.add(date, Slot { variable, seat }));
        }
    }

    #[cold]
    fn drop_stale_entry_timers(&mut self) {
        self.entry_timers.clear();
        for (variable, Variable { entry_dates, .. }) in
            (0..).map(VariableId).zip(self.variables.iter().map(|it| &**it))
        {
            for (seat, map) in entry_dates.owners.range(0..u32::MAX) {
                for (key, date) in entry_dates.pool.iter(map) {
                    self.entry_timers.add(date as Day, (Slot { variable, seat }, key));
                }
            }
        }
    }

    /// Unsets the single values that run out by `today`, and tells of each.
    pub fn expire_values(&mut self, today: Word, mut tell: impl FnMut(Slot)) {
        self.timers.take_due(today as Day, |date, slot| {
            let Variable { holdings, dates, .. } = &mut *self.variables[slot.variable.index()];
            let holds = dates.get(slot.seat) == Some(date);
            if holds {
                dates.remove(slot.seat);
                holdings.clear(slot.seat);
                tell(slot);
            }
            holds
        });
    }

    /// The same for members and entries.
    pub fn expire_entries(&mut self, today: Word, mut tell: impl FnMut(Slot)) {
        self.entry_timers.take_due(today as Day, |date, (slot, key)| {
            let Variable { holdings, entry_dates, .. } = &mut *self.variables[slot.variable.index()];
            let holds = entry_dates.pool.get(entry_dates.of(slot.seat), key) == Some(date as Word);
            if holds {
                entry_dates.change(slot.seat, |pool, map| pool.remove(map, key));
                holdings.delete(slot.seat, key);
                tell(slot);
            }
            holds
        });
    }
}

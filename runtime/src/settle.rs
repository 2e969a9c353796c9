//! Leaving, and how the world settles.

use fief_store::{Entity, TableId};

use crate::events::Cause;
use crate::game::Game;

impl Game {
    pub fn start_leaving(&mut self, table: TableId, entity: Entity) {
        if self.store.start_leaving(table, entity) {
            self.leaving.push((table, entity));
        }
    }

    /// Empties the queue, removes all that is leaving, and puts grouped tables back in order.
    pub fn settle(&mut self) {
        self.empty_queue();
        let content = self.content.clone();
        let mut taken = 0;
        while taken < self.leaving.len() {
            let mut hooks_ran = false;
            while let Some(&(table, entity)) = self.leaving.get(taken) {
                taken += 1;
                for &hook in &content.roster.on_remove[table.index()] {
                    self.run_and_follow(hook, entity, Cause::Removed);
                    hooks_ran = true;
                }
                self.cascade_from(table, entity);
            }
            // An event may have linked a row to an entity that was already taken.
            for position in 0..if hooks_ran { taken } else { 0 } {
                self.cascade_from(self.leaving[position].0, self.leaving[position].1);
            }
        }
        if taken > 0 {
            self.store.remove(&self.leaving, self.facts.today.word());
            for (table, entity) in self.leaving.drain(..) {
                if let Some(archive) = self.store.schema()[table].archive {
                    self.facts.makers.note(&self.store, archive, entity);
                }
            }
            if !self.watches.is_empty() {
                self.notice_all("by a removal that cascaded");
            }
        }
        self.store.tidy();
    }

    fn cascade_from(&mut self, table: TableId, entity: Entity) {
        let first = self.leaving.len();
        self.store.cascading(table, entity, &mut self.leaving);
        // A row with two links to the entity is listed twice.
        let mut kept = first;
        for position in first..self.leaving.len() {
            let (table, entity) = self.leaving[position];
            self.leaving[kept] = (table, entity);
            kept += usize::from(self.store.start_leaving(table, entity));
        }
        self.leaving.truncate(kept);
    }
}

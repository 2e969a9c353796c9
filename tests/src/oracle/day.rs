//! The order of a day.

use fief_lang::program::{Cadence, EventId, Timing};
use fief_stdlib::calendar::Date;
use fief_store::{ColumnId, Entity, OnRemoval, TableId, Word};

use super::event::{Attempt, Cause};
use super::{Oracle, Scope};

impl Oracle<'_> {
    pub(super) fn play_start(&mut self) {
        self.run_rules(|cadence| cadence == Cadence::OnStart);
        for event in self.events(|event| event.timing == Timing::Every(Cadence::OnStart)) {
            self.attempts(event, Cause::Hook).iter().for_each(|attempt| self.run_and_follow(attempt));
        }
        self.settle();
    }

    pub fn play_day(&mut self) {
        let calendar = self.program.schema().calendar;
        self.today = Date::from_word(self.today.word().wrapping_add(1));
        let (today, start) = (self.today, self.start);
        self.tries_today.clear();
        let has_come = |date: Word| Date::from_word(date) <= today;
        self.world.expire(has_come);
        for table in self.program.schema().table_ids() {
            for row in self.world.tables[table.index()].clone() {
                if row.until.is_some_and(has_come) && !self.program.schema()[table].is_archive() {
                    self.start_leaving(table, row.entity);
                }
            }
        }
        self.run_rules(|cadence| cadence.is_due(today, start, calendar));

        let due: Vec<_> = self.scheduled.extract_if(.., |(due, _)| has_come(*due)).collect();
        due.iter().for_each(|(_, attempt)| self.run_and_follow(attempt));
        self.time_out_choices();

        let polled = self.events(
            |event| matches!(event.timing, Timing::Every(cadence) if cadence.is_due(today, start, calendar)),
        );
        let mut attempts: Vec<Attempt> =
            polled.into_iter().flat_map(|event| self.attempts(event, Cause::Polled)).collect();
        attempts.retain(|attempt| self.passes_poll(attempt));
        for attempt in attempts {
            let attempt = if self.program[attempt.event].is_decision {
                self.draw_candidate(attempt)
            } else {
                Some(attempt)
            };
            attempt.iter().for_each(|attempt| self.run_and_follow(attempt));
        }
        self.settle();
    }

    fn subjects(&self, table: Option<TableId>) -> Vec<Word> {
        table.map_or(vec![Entity::WORLD.0], |table| self.seen().rows(table))
    }

    fn attempts(&self, event: EventId, cause: Cause) -> Vec<Attempt> {
        self.subjects(self.program[event].table)
            .into_iter()
            .map(|owner| Attempt { event, owner, args: vec![], cause })
            .collect()
    }

    fn run_and_follow(&mut self, attempt: &Attempt) {
        self.run_event(attempt);
        self.empty_queue();
    }

    fn run_rules(&mut self, is_due: impl Fn(Cadence) -> bool) {
        let program = self.program;
        for stage in &program.stages {
            self.snapshot = Some(self.world.clone());
            for rule in stage
                .rules
                .iter()
                .map(|&rule| &program[rule])
                .filter(|rule| !rule.disabled && is_due(rule.cadence))
            {
                for row in self.subjects(rule.table) {
                    let scope =
                        self.scope(&["rule", self.table_name(rule.table), &rule.name], 0, rule.table, row);
                    let _ = self.block(
                        &rule.body,
                        &mut Scope { this: (row, true), owns_world: rule.table.is_none(), ..scope },
                    );
                }
            }
            self.snapshot = None;
            self.deliver();
        }
        for (request, span) in std::mem::take(&mut self.requests) {
            self.carry_out(request, span);
        }
        self.empty_queue();
    }

    fn settle(&mut self) {
        let mut taken = 0;
        while taken < self.leaving.len() {
            while let Some(&(table, owner)) = self.leaving.get(taken) {
                taken += 1;
                for event in self.events_with(&Timing::OnRemove, table) {
                    self.run_and_follow(&Attempt { event, owner, args: vec![], cause: Cause::Removal });
                }
                self.cascade_from(table, owner);
            }
            self.leaving.clone().into_iter().for_each(|(table, entity)| self.cascade_from(table, entity));
        }
        self.world.remove(&std::mem::take(&mut self.leaving), self.today.word());
    }

    fn cascade_from(&mut self, table: TableId, entity: Word) {
        let schema = self.program.schema();
        for link in (0..schema.columns.len()).map(ColumnId::new) {
            if schema[link].target() == Some(table) && schema[link].on_removal() == Some(OnRemoval::Cascade) {
                self.world
                    .linked(link, entity)
                    .into_iter()
                    .for_each(|row| self.start_leaving(schema[link].table, row));
            }
        }
    }
}

//! `preview`: plays an event, and each of its options, on copies of the world.

use fief_lang::bytecode::slot;
use fief_lang::program::EventId;
use fief_stdlib::calendar::Date;
use fief_store::{Difference, Entity, Entry, Lane, Shape, TableId, ValueType, VariableId, Word};

use crate::events::{Cause, Occasion};
use crate::game::Game;

/// How many changes are listed for `do`, and for each option.
const MOST_CHANGES: usize = 20;

impl Game {
    pub fn preview(&self, event: EventId, occasion: impl FnOnce(&mut Game) -> Occasion) -> Vec<String> {
        let (content, mut after_do) = (self.content.clone(), self.fork());
        after_do.trial.explains = true;
        let mut occasion = occasion(&mut after_do);
        let mut lines = vec![format!("{}:", self.name_event(event, occasion.owner()))];
        match after_do.start_event(&mut occasion, Cause::Fired) {
            Err(refusal) => lines.push(format!("  it cannot run: {}", self.explain_refusal(event, &refusal))),
            Ok(goes_on) => {
                let story = if goes_on {
                    after_do.hear(&content.compiled[event].story, &mut occasion)
                } else {
                    vec![]
                };
                lines.extend(story.iter().flat_map(|text| text.lines()).map(|line| format!("  | {line}")));
                lines.extend(after_do.changes_since(self).iter().map(|change| format!("  {change}")));
                if goes_on {
                    after_do.preview_options(&mut occasion, &mut lines);
                }
            }
        }
        lines
    }

    pub fn preview_choice(&self, event: EventId, choice: &Entry) -> Vec<String> {
        let (mut fork, mut lines) = (self.fork(), vec![format!("{}:", self.name_event(event, choice.owner))]);
        fork.trial.explains = true;
        let mut occasion = fork.resumed(event, choice);
        fork.preview_options(&mut occasion, &mut lines);
        lines
    }

    fn preview_options(&mut self, occasion: &mut Occasion, lines: &mut Vec<String>) {
        let options = 0..self.content.compiled[occasion.event].options.len();
        let weight = |occasion: &Occasion| f64::from_bits(occasion.get(slot::WEIGHT)).max(0.0);
        let weights: Vec<_> =
            options.map(|option| self.open_option(occasion, option).map(|()| weight(occasion))).collect();
        let (total, first_open) =
            (weights.iter().flatten().sum::<f64>(), weights.iter().position(Result::is_ok));
        for (option, weight) in weights.iter().enumerate() {
            let name = self.name_option(occasion, option);
            let odds = match weight {
                Ok(weight) if total > 0.0 => weight / total,
                Ok(_) => f64::from(first_open == Some(option)),
                Err(refusal) => {
                    lines.push(format!(
                        "  option {name}, closed: {}",
                        self.explain_refusal(occasion.event, refusal)
                    ));
                    continue;
                }
            };
            lines.push(format!("  option {name}, {:.0}%", 100.0 * odds));
            let mut after = self.fork();
            after.take_option(occasion, option);
            lines.extend(after.changes_since(self).iter().map(|change| format!("    {change}")));
        }
    }

    /// What has happened in this fork of a world.
    fn changes_since(&self, before: &Game) -> Vec<String> {
        let entity = |table, entity: Entity| self.print(entity.0, ValueType::Entity(table));
        let differences =
            self.store.differences(&before.store, MOST_CHANGES + 1).into_iter().map(|difference| {
                match difference {
                    Difference::Spawned { table, entity: new } => {
                        Some(format!("spawns {}", entity(table, new)))
                    }
                    Difference::Removed { .. } => None,
                    Difference::Cell { column, entity: owner, before: old, after: new } => {
                        let column = &self.store.schema()[column];
                        let (old, new) = (before.print(old, column.ty), self.print(new, column.ty));
                        Some(format!("{}.{}: {old} -> {new}", entity(column.table, owner), column.name))
                    }
                    Difference::Variable { variable, owner } => self.variable_change(before, variable, owner),
                }
            });
        let removals = self.leaving[before.leaving.len()..]
            .iter()
            .map(|&(table, gone)| format!("removes {}", entity(table, gone)));
        let fired = self.queued().map(|(event, owner)| format!("fires {}", self.name_event(event, owner)));
        let scheduled =
            self.store.agenda(Lane::Scheduled).iter().skip(before.store.agenda(Lane::Scheduled).len());
        let scheduled = scheduled.map(|(_, entry)| {
            let name = self.name_event(self.content.roster.by_topic[&entry.topic], entry.owner);
            format!("schedules {name} for {}", Date::from_word(entry.due))
        });
        let logged = self.output.iter().map(|line| format!("logs \"{}\"", line.text));
        let faults = self.faults.values().map(ToString::to_string);
        let all =
            differences.flatten().chain(removals).chain(fired).chain(scheduled).chain(logged).chain(faults);
        let mut changes: Vec<String> = all.take(MOST_CHANGES + 1).collect();
        changes.get_mut(MOST_CHANGES).into_iter().for_each(|last| *last = "and more".into());
        changes
    }

    /// The engine's own marks are left out.
    fn variable_change(&self, before: &Game, variable: VariableId, owner: Entity) -> Option<String> {
        let declared = self.content.program().schema().variables.get(variable.index())?;
        let prefix = |table: TableId| format!("{}.", self.print(owner.0, ValueType::Entity(table)));
        let (old, new) = (before.print_variable(variable, owner), self.print_variable(variable, owner));
        Some(format!("{}{}: {old} -> {new}", declared.owner.map_or(String::new(), prefix), declared.name))
    }

    pub fn print_variable(&self, variable: VariableId, owner: Entity) -> String {
        let (member, value) = match self.store.schema()[variable].shape {
            Shape::Single(ty) => {
                let until =
                    self.store.timer(variable, owner).map(|date| format!(" until {}", Date::from_word(date)));
                return self.print(self.store.variable(variable, owner), ty) + &until.unwrap_or_default();
            }
            Shape::List(table) => (ValueType::Entity(table), None),
            Shape::Map { key, value } => (key, Some(value)),
        };
        let mut members = vec![];
        self.store.members(variable, owner, &mut members);
        let entry = |key: Word| {
            value.map_or(String::new(), |ty| {
                format!(": {}", self.print(self.store.entry(variable, owner, key), ty))
            })
        };
        format!(
            "[{}]",
            members.iter().map(|&key| self.print(key, member) + &entry(key)).collect::<Vec<_>>().join(", ")
        )
    }
}

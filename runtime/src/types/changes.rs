//! Changes as data: those that a preview foresees, and those since a copy was made.

use std::fmt;

use super::{Date, Entity, Value};

/// What happens to one cell, variable, member or entry.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Change {
    /// Whose it is. `None` for the world, and in a preview for an entity that dice choose or that is yet to be made.
    pub entity: Option<Entity>,
    /// As [`World::field`](crate::World::field) takes it, such as `Town.gold`.
    pub field: String,
    /// A map's key, or a list's member. A member's values are flags, which say whether it is in the list.
    pub key: Option<Value>,
    /// `None` where a preview must not show it: dice decide it, or a `hidden` has written it.
    pub before: Option<Value>,
    /// Likewise.
    pub after: Option<Value>,
    /// What a number gains. A preview may know this without the values.
    pub amount: Option<f64>,
    /// The day on which it runs out.
    pub until: Option<Date>,
}

/// How a world differs from an earlier copy, in the order of its tables, fields and rows.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Changes {
    /// Their cells and variables are not among the writes.
    pub spawned: Vec<Entity>,
    /// Their handles are good in the earlier copy.
    pub removed: Vec<Entity>,
    /// Those to the fields that were asked for.
    pub written: Vec<Change>,
}

/// A line of what `preview` prints, with its meaning and the lines below it. It prints as `preview` does.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Preview {
    /// What it says.
    pub kind: PreviewKind,
    /// The line, in the scripts' own names.
    pub text: String,
    /// An event's changes and options, an option's changes, or those of one outcome.
    pub parts: Vec<Preview>,
}

/// What a line of a [`Preview`] says.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum PreviewKind {
    /// The whole.
    Event,
    /// It cannot run, or its choice will be dropped, for this reason.
    Refused(String),
    /// A line of its title or text.
    Story(String),
    /// One that is not hidden.
    #[non_exhaustive]
    Option {
        /// As [`World::answer`](crate::World::answer) takes it.
        name: String,
        /// What a player reads.
        label: String,
        /// How likely the computer is to take it, from 0 to 1, unless it is closed or dice decide that.
        odds: Option<f64>,
        /// Why it cannot be taken.
        closed: Option<String>,
    },
    /// One of the ways that dice could take, with its odds from 0 to 1 if they are known.
    Outcome(Option<f64>),
    /// Those to one cell, variable, list or map.
    Changes(Vec<Change>),
    /// A new row.
    #[non_exhaustive]
    Spawn {
        /// Its table's name.
        table: String,
        /// Each column's name, and its value unless dice decide that.
        cells: Vec<(String, Option<Value>)>,
        /// The day on which it runs out.
        until: Option<Date>,
    },
    /// An entity goes. `None` if dice choose it.
    Removal(Option<Entity>),
    /// Another event follows.
    #[non_exhaustive]
    Fire {
        /// Its name.
        event: String,
        /// Who it is for.
        on: Option<Entity>,
        /// Its day, unless that is today or dice choose it.
        date: Option<Date>,
    },
    /// A line of a `tell`.
    Told(String),
    /// What a `log` will say.
    Log(String),
    /// Only the text says it, such as a fault or `and more`.
    Other,
}

impl Preview {
    pub(crate) fn lines(&self) -> Vec<String> {
        let below = self.parts.iter().flat_map(Preview::lines).map(|line| format!("  {line}"));
        std::iter::once(self.text.clone()).chain(below).collect()
    }
}

impl fmt::Display for Preview {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.lines().join("\n"))
    }
}

impl Change {
    /// One of which nothing is known.
    pub(crate) fn of(entity: Option<Entity>, field: String, key: Option<Value>) -> Change {
        Change { entity, field, key, before: None, after: None, amount: None, until: None }
    }

    pub(crate) fn between(self, before: Value, after: Value) -> Change {
        let amount = match (&before, &after) {
            (&Value::Int(before), &Value::Int(after)) => {
                Some((i128::from(after) - i128::from(before)) as f64)
            }
            (Value::Num(before), Value::Num(after)) => Some(after - before),
            _ => None,
        };
        Change { before: Some(before), after: Some(after), amount, ..self }
    }
}

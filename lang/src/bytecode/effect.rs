//! Changes to the world. Their arguments are listed in square brackets.

use std::sync::Arc;

use fief_stdlib::Op;
use fief_store::{ColumnId, Schema, Shape, TableId, ValueType, VariableId};
use smol_str::SmolStr;

use super::{Note, Number, Probe};
use crate::program::{EventId, TemplateId};

/// Where single values are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    Column(ColumnId),
    Variable(VariableId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// `[owner, value]`, and then the date on which it runs out, if it is timed.
    Write {
        target: Target,
        combine: Option<Op>,
    },
    /// `[owner, key, value]`, and likewise a date.
    WriteEntry {
        map: VariableId,
        combine: Option<Op>,
    },
    /// `[owner, member]`, and likewise a date.
    Insert(VariableId),
    /// `[owner, member]`.
    Delete(VariableId),
    /// `[owner]`.
    Clear(VariableId),
    /// A value for each of `columns`, and likewise a date. It gives the entity, or nobody if it is cancelled.
    Spawn {
        table: TableId,
        template: Option<TemplateId>,
        columns: Arc<[ColumnId]>,
        /// That of the starting row which it brings back.
        key: Option<SmolStr>,
    },
    /// `[entity]`.
    Remove(TableId),
    /// `[from, to]`.
    Unpair(TableId),
    /// `[entity, due, parameters…]`.
    Fire(EventId),
    /// `[text]`.
    Log,
    /// `[entity]`: an event's head has passed, and its `do` starts.
    Begin(EventId),
    /// `[text]`: hands a text to the code that runs the routine.
    Say,
    /// `[value]`: the same for any value, with a number that tells the caller which it is.
    Hand(u32, ValueType),
    Command(Command),
    /// Only in a preview's routines.
    Probe(Probe),
    /// Only in what `why` runs.
    Note(Note),
}

/// What only a test or the REPL does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Command {
    /// A top-level statement starts.
    Start {
        may_fail_after_days: bool,
    },
    /// It is over: the queue is emptied, and the world settles.
    Settle {
        rolls: bool,
    },
    Day,
    /// `[text]`: the value of the expression at this place, for the next failure.
    Witness,
    /// An `expect` has failed, with `[message]` if it has one.
    FailExpect,
    FailAdvance,
    /// `[text]`.
    Show,
    /// A text for each cell.
    ShowRow,
    /// Prints the rows so far under these headings.
    ShowTable(Arc<[SmolStr]>),
    /// `[entity, parameters…]`, with the position of the option to choose.
    FireNow(EventId, Option<usize>),
    Choose(EventId, usize),
    /// `[entity, parameters…]`.
    Preview(EventId),
    /// `[entity, parameters…]`.
    Why(EventId),
    /// Prints what has been noted of a value.
    WhyValue,
}

impl Target {
    pub fn owner(self, schema: &Schema) -> Option<TableId> {
        match self {
            Target::Column(column) => Some(schema[column].table),
            Target::Variable(variable) => schema[variable].owner,
        }
    }

    /// For a list, the type of its members; for a map, that of its values.
    pub fn ty(self, schema: &Schema) -> ValueType {
        match self {
            Target::Column(column) => schema[column].ty,
            Target::Variable(variable) => match schema[variable].shape {
                Shape::Single(value) | Shape::Map { value, .. } => value,
                Shape::List(table) => ValueType::Entity(table),
            },
        }
    }

    pub fn path(self, schema: &Schema) -> String {
        match self {
            Target::Column(column) => schema.column_path(column),
            Target::Variable(variable) => schema.variable_path(variable),
        }
    }
}

impl Effect {
    /// The place that it writes, if it is a write.
    pub fn target(&self) -> Option<Target> {
        match *self {
            Effect::Write { target, .. } => Some(target),
            Effect::WriteEntry { map: id, .. }
            | Effect::Insert(id)
            | Effect::Delete(id)
            | Effect::Clear(id) => Some(Target::Variable(id)),
            _ => None,
        }
    }

    /// The argument of a rule's message or request that may be a built text. The checker refuses one in any other.
    pub fn built_text_arg(&self, schema: &Schema) -> Option<usize> {
        match *self {
            Effect::Log => Some(0),
            Effect::Delete(map) if schema[map].shape.key() == ValueType::Text => Some(1),
            _ => None,
        }
    }

    /// Whether a rule's wait for the day's last rule, and not just for the end of the stage.
    pub fn is_request(&self, schema: &Schema) -> bool {
        match *self {
            Effect::Write { target: Target::Column(column), .. } => {
                schema[schema[column].table].grouped_by == Some(column)
            }
            Effect::Write { .. } | Effect::WriteEntry { .. } => false,
            Effect::Insert(_) | Effect::Delete(_) | Effect::Clear(_) => false,
            _ => true,
        }
    }
}

/// What an operation adds, and whether it subtracts.
pub fn as_addition(op: Op) -> Option<(Number, bool)> {
    let additions = [
        (Op::AddInt, Number::Int, false),
        (Op::SubInt, Number::Int, true),
        (Op::AddNum, Number::Num, false),
        (Op::SubNum, Number::Num, true),
    ];
    additions.into_iter().find(|(known, ..)| *known == op).map(|(_, number, subtracts)| (number, subtracts))
}

//! Puts places and writes into words.

use fief_lang::bytecode::{Effect, Target};
use fief_lang::program::{EventId, Program};
use fief_stdlib::Op;
use fief_store::{Entity, Store, TableId, ValueType, Word};

use crate::exec::{Origin, printed, printed_timer, printed_variable};
use crate::sim::Play;

/// A longer list or map is not printed whole.
const MOST_MEMBERS: usize = 20;

fn operator(combine: Option<Op>) -> &'static str {
    let operators = [("add", "+="), ("sub", "-="), ("mul", "*="), ("div", "/=")];
    let found = combine.and_then(|op| operators.into_iter().find(|(name, _)| op.name().starts_with(name)));
    found.map_or("=", |(_, operator)| operator)
}

pub struct Words<'a> {
    store: &'a Store,
    program: &'a Program,
}

impl<'a> Words<'a> {
    pub fn of(play: &'a Play) -> Self {
        Words { store: &play.state.store, program: play.content.program() }
    }

    fn print(&self, value: Word, ty: ValueType) -> String {
        printed(self.store, value, ty)
    }

    /// An entity, or with nobody one that dice choose.
    pub(super) fn name_or_random(&self, table: TableId, entity: Entity) -> String {
        match entity {
            Entity::EMPTY => format!("a random {}", self.store.schema()[table].name),
            _ => self.print(entity.0, ValueType::Entity(table)),
        }
    }

    pub(super) fn name_place(&self, target: Target, owner: Entity) -> String {
        let schema = self.store.schema();
        let name = match target {
            Target::Column(column) => &schema[column].name,
            Target::Variable(variable) => &schema[variable].name,
        };
        match target.owner(schema) {
            Some(table) if owner.is_empty() => format!("({}).{name}", self.name_or_random(table, owner)),
            Some(table) => format!("{}.{name}", self.name_or_random(table, owner)),
            None => name.to_string(),
        }
    }

    /// `None` for a long list or map.
    pub(super) fn print_place(&self, target: Target, owner: Entity) -> Option<String> {
        match target {
            Target::Column(column) => {
                Some(self.print(self.store.get(column, owner), self.store.schema()[column].ty))
            }
            Target::Variable(id) if self.store.has_more_members(id, owner, MOST_MEMBERS) => None,
            Target::Variable(id) => Some(printed_variable(self.store, id, owner)),
        }
    }

    /// A write as a script would have it, without its place.
    pub(super) fn print_write(
        &self,
        effect: &Effect,
        target: Target,
        args: &[Word],
        origin: Origin,
    ) -> String {
        let print = |word, ty| match ty {
            ValueType::Text => format!("{:?}", origin.texts.get(self.store, word)),
            _ => self.print(word, ty),
        };
        let (schema, value) = (self.store.schema(), target.ty(self.store.schema()));
        let until = |position: usize| printed_timer(self.store, args.get(position).copied());
        match *effect {
            Effect::Write { combine, .. } => {
                format!(" {} {}{}", operator(combine), print(args[1], value), until(2))
            }
            Effect::WriteEntry { map, combine } => {
                let key = print(args[1], schema[map].shape.key());
                format!("[{key}] {} {}{}", operator(combine), print(args[2], value), until(3))
            }
            Effect::Insert(_) => format!(" += {}{}", print(args[1], value), until(2)),
            Effect::Delete(id) => format!(" -= {}", print(args[1], schema[id].shape.key())),
            _ => " = []".into(),
        }
    }

    pub(super) fn name_firing(&self, event: EventId, owner: Entity) -> String {
        let event = &self.program[event];
        let on = event.table.map(|table| format!(" on {}", self.name_or_random(table, owner)));
        format!("{}{}", event.name, on.unwrap_or_default())
    }
}

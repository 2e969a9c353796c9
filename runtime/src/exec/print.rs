//! How values print.

use std::fmt::Write;

use fief_lang::qualified::bare;
use fief_stdlib::calendar::{Date, Duration};
use fief_stdlib::print::Style;
use fief_store::{ColumnId, Entity, Schema, Shape, Store, TableId, TableKind, ValueType, VariableId, Word};

/// Prints a stored value, with an entity as a script would name it.
pub(super) fn write_value(out: &mut String, store: &Store, value: Word, ty: ValueType, style: Style) {
    // Writing to a `String` cannot fail.
    let _ = match ty {
        ValueType::Int => return style.int(out, value as i64),
        ValueType::Num => return style.num(out, f64::from_bits(value)),
        ValueType::Duration => write!(out, "{}", Duration(value)),
        ValueType::Flag => write!(out, "{}", value != 0),
        ValueType::Date => write!(out, "{}", Date::from_word(value).printed(store.schema().calendar)),
        ValueType::Text => out.write_str(store.text(value)),
        ValueType::Enum(id) => {
            out.write_str(store.schema()[id].members.get(value as usize).map_or("", |name| bare(name)))
        }
        ValueType::Entity(table) if store.seats(table).row_of(Entity(value)).is_none() => {
            out.write_str("nobody")
        }
        ValueType::Entity(table) => write_entity(out, store, table, Entity(value)),
    };
}

pub fn printed(store: &Store, value: Word, ty: ValueType) -> String {
    let mut text = String::new();
    write_value(&mut text, store, value, ty, Style::default());
    text
}

/// An entity by the name that it had, even if it has been removed.
pub fn former_name(store: &Store, table: TableId, entity: Entity) -> String {
    let mut text = String::new();
    let _ = if entity.is_empty() {
        text.write_str("nobody")
    } else {
        write_entity(&mut text, store, table, entity)
    };
    text
}

/// What follows a value that has a timer.
pub fn printed_timer(store: &Store, until: Option<Word>) -> String {
    until.map_or(String::new(), |date| format!(" until {}", printed(store, date, ValueType::Date)))
}

fn write_entity(out: &mut String, store: &Store, table: TableId, entity: Entity) -> std::fmt::Result {
    let schema = store.schema();
    let name = match schema[table].kind {
        TableKind::Archive { of } => &schema[of].name,
        _ => &schema[table].name,
    };
    let key = store.text(store.former_key(table, entity));
    let is_name = key.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && key.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    match key {
        "" => write!(out, "{name}[{}]", entity.seat().0),
        _ if is_name => write!(out, "{name}.{key}"),
        _ => {
            write!(out, "{name}[\"{}\"]", key.replace('\\', "\\\\").replace('"', "\\\"").replace('{', "\\{"))
        }
    }
}

/// A variable of any shape, with its timer.
pub fn printed_variable(store: &Store, variable: VariableId, owner: Entity) -> String {
    let (member, value) = match store.schema()[variable].shape {
        Shape::Single(ty) => {
            let until = printed_timer(store, store.timer(variable, owner));
            return printed(store, store.variable(variable, owner), ty) + &until;
        }
        Shape::List(table) => (ValueType::Entity(table), None),
        Shape::Map { key, value } => (key, Some(value)),
    };
    let mut members = vec![];
    store.members(variable, owner, &mut members);
    let entry = |key: Word| {
        value.map_or(String::new(), |ty| {
            format!(": {}", printed(store, store.entry(variable, owner, key), ty))
        }) + &printed_timer(store, store.entry_timer(variable, owner, key))
    };
    format!(
        "[{}]",
        members.iter().map(|&key| printed(store, key, member) + &entry(key)).collect::<Vec<_>>().join(", ")
    )
}

/// That by which an entity prints inside a text.
pub fn name_column(schema: &Schema, table: TableId) -> Option<ColumnId> {
    let column = schema[table].columns.iter().find(|&&column| bare(&schema[column].name) == "name");
    column.copied().filter(|&column| schema[column].ty == ValueType::Text)
}

//! How values print.

use std::fmt::Write;

use fief_lang::qualified::bare;
use fief_stdlib::calendar::Date;
use fief_stdlib::print;
use fief_store::{Entity, Shape, Store, TableId, TableKind, ValueType, VariableId, Word};

/// Prints a stored value, with an entity as a script would name it.
pub(super) fn write_value(out: &mut String, store: &Store, value: Word, ty: ValueType, decimals: Option<u8>) {
    // Writing to a `String` cannot fail.
    let _ = match ty {
        ValueType::Int => match decimals.filter(|&decimals| decimals > 0) {
            Some(decimals) => write!(out, "{}.{:0<width$}", value as i64, "", width = decimals.into()),
            None => write!(out, "{}", value as i64),
        },
        ValueType::Num => return print::num(out, f64::from_bits(value), decimals),
        ValueType::Flag => write!(out, "{}", value != 0),
        ValueType::Date => write!(out, "{}", Date::from_word(value)),
        ValueType::Text => out.write_str(store.text(value)),
        ValueType::Enum(id) => {
            out.write_str(store.schema()[id].members.get(value as usize).map_or("", |name| bare(name)))
        }
        ValueType::Entity(table) => write_entity(out, store, table, Entity(value)),
    };
}

pub fn printed(store: &Store, value: Word, ty: ValueType) -> String {
    let mut text = String::new();
    write_value(&mut text, store, value, ty, None);
    text
}

fn write_entity(out: &mut String, store: &Store, table: TableId, entity: Entity) -> std::fmt::Result {
    if store.seats(table).row_of(entity).is_none() {
        return out.write_str("nobody");
    }
    let schema = store.schema();
    let name = match schema[table].kind {
        TableKind::Archive { of } => &schema[of].name,
        _ => &schema[table].name,
    };
    let key = store.text(store.key(table, entity));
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
            let until = store.timer(variable, owner).map(|date| format!(" until {}", Date::from_word(date)));
            return printed(store, store.variable(variable, owner), ty) + &until.unwrap_or_default();
        }
        Shape::List(table) => (ValueType::Entity(table), None),
        Shape::Map { key, value } => (key, Some(value)),
    };
    let mut members = vec![];
    store.members(variable, owner, &mut members);
    let entry = |key: Word| {
        value.map_or(String::new(), |ty| {
            format!(": {}", printed(store, store.entry(variable, owner, key), ty))
        })
    };
    format!(
        "[{}]",
        members.iter().map(|&key| printed(store, key, member) + &entry(key)).collect::<Vec<_>>().join(", ")
    )
}

//! A save's schema.

use std::collections::HashSet;

use smol_str::SmolStr;

use super::blocks::{Reader, Writer};
use super::{Outcome, Unreadable, require};
use crate::*;

const NONE: u32 = u32::MAX;
const UNKNOWN: Unreadable = Unreadable::Damaged("its schema has an unknown kind of thing");
const POLICIES: [Option<OnRemoval>; 4] =
    [None, Some(OnRemoval::Cascade), Some(OnRemoval::Clear), Some(OnRemoval::Keep)];

/// Whether two schemas lay out the same world in the same way.
pub fn is_same(a: &Schema, b: &Schema) -> bool {
    let [a, b] = [a, b].map(|schema| {
        let mut bare = schema.clone();
        bare.variables.iter_mut().for_each(|variable| variable.was = None);
        for column in &mut bare.columns {
            column.was = None;
            column.link.iter_mut().for_each(|link| (link.collection, link.indexed) = (None, false));
        }
        bare
    });
    a == b
}

pub fn write(out: &mut Writer, schema: &Schema) {
    let optional = |text: &Option<SmolStr>| text.clone().unwrap_or_default();
    out.list(&schema.enums, |out, declared| {
        out.text(&declared.name);
        out.list(&declared.members, |out, member| out.text(member));
    });
    out.list(&schema.tables, |out, table| {
        out.text(&table.name);
        out.one(match table.kind {
            TableKind::Plain => [0, NONE, NONE],
            TableKind::Relation(Relation { from, to, symmetric }) => [1 + u32::from(symmetric), from.0, to.0],
            TableKind::Archive { of } => [3, of.0, NONE],
        });
        out.one([table.keyed, table.dynamic].map(u8::from));
        out.one(table.grouped_by.map_or(NONE, |link| link.0));
    });
    out.list(&schema.columns, |out, column| {
        [&column.name, &optional(&column.was)].into_iter().for_each(|name| out.text(name));
        out.one(column.table.0);
        write_type(out, column.ty);
        write_bounds(out, column.bounds);
        if let Some(link) = &column.link {
            out.one([
                u8::from(link.optional),
                POLICIES.iter().take_while(|&&known| known != link.on_removal).count() as u8,
            ]);
            out.text(&optional(&link.collection));
        }
    });
    out.list(&schema.variables, |out, variable| {
        [&variable.name, &optional(&variable.was)].into_iter().for_each(|name| out.text(name));
        out.one(variable.owner.map_or(NONE, |table| table.0));
        let (shape, types) = match variable.shape {
            Shape::Single(ty) => (0_u8, vec![ty]),
            Shape::List(table) => (1, vec![ValueType::Entity(table)]),
            Shape::Map { key, value } => (2, vec![key, value]),
        };
        out.one(shape);
        types.into_iter().for_each(|ty| write_type(out, ty));
        write_bounds(out, variable.bounds);
    });
    out.list(&schema.topics, |out, topic| {
        out.text(&topic.name);
        out.one(topic.owner.map_or(NONE, |table| table.0));
        out.list(&topic.fields, |out, (name, ty)| {
            out.text(name);
            write_type(out, *ty);
        });
    });
    out.counted(schema.calendar.months().map_or(&[][..], |months| &months.lengths));
}

fn write_type(out: &mut Writer, ty: ValueType) {
    out.one(match ty {
        ValueType::Int => [0, NONE],
        ValueType::Num => [1, NONE],
        ValueType::Flag => [2, NONE],
        ValueType::Date => [3, NONE],
        ValueType::Text => [4, NONE],
        ValueType::Enum(id) => [5, id.0],
        ValueType::Entity(table) => [6, table.0],
        ValueType::Duration => [7, NONE],
    });
}

fn write_bounds(out: &mut Writer, bounds: Bounds) {
    out.one(match bounds {
        Bounds::None => [0; 3],
        Bounds::Int(low, high) => [1, low as Word, high as Word],
        Bounds::Num(low, high) => [2, low.to_bits(), high.to_bits()],
    });
}

pub fn read(input: &mut Reader) -> Outcome<Schema> {
    let enums = input.list(|input| Ok(Enum { name: input.text()?, members: input.list(Reader::text)? }))?;
    let mut schema = Schema { enums, tables: input.list(read_table)?, ..Schema::default() };
    schema.columns = input.list(|input| read_column(input, &schema))?;
    schema.variables = input.list(|input| read_variable(input, &schema))?;
    schema.topics = input.list(|input| {
        let (name, owner) = (input.text()?, read_owner(input, &schema)?);
        Ok(Topic {
            name,
            owner,
            fields: input.list(|input| Ok((input.text()?, read_type(input, &schema)?)))?,
        })
    })?;
    let months: Vec<u8> = if input.version == 1 { vec![] } else { input.counted()? };
    if !months.is_empty() {
        schema.calendar = Calendar::of_months(&months).ok_or(UNKNOWN)?;
    }
    for (id, column) in (0..).map(ColumnId).zip(&schema.columns) {
        schema.tables[column.table.index()].columns.push(id);
    }
    for table in schema.table_ids() {
        if let TableKind::Archive { of } = schema[table].kind {
            let original = schema.tables.get_mut(of.index()).ok_or(UNKNOWN)?;
            require(original.archive.replace(table).is_none(), "a table has two archives")?;
        }
    }
    require(holds_together(&schema), "its schema does not hold together").map(|()| schema)
}

fn read_table(input: &mut Reader) -> Outcome<Table> {
    let name = input.text()?;
    let kind = match input.one::<[u32; 3]>()? {
        [0, _, _] => TableKind::Plain,
        [kind @ (1 | 2), from, to] => {
            TableKind::Relation(Relation { from: ColumnId(from), to: ColumnId(to), symmetric: kind == 2 })
        }
        [3, of, _] => TableKind::Archive { of: TableId(of) },
        _ => return Err(UNKNOWN),
    };
    let [keyed, dynamic] = input.one::<[u8; 2]>()?.map(|flag| flag != 0);
    let grouped_by = Some(input.one()?).filter(|&link| link != NONE).map(ColumnId);
    Ok(Table { name, kind, columns: vec![], keyed, dynamic, grouped_by, archive: None })
}

fn read_owner(input: &mut Reader, schema: &Schema) -> Outcome<Option<TableId>> {
    match input.one()? {
        NONE => Ok(None),
        table => schema.tables.get(table as usize).map(|_| Some(TableId(table))).ok_or(UNKNOWN),
    }
}

fn read_column(input: &mut Reader, schema: &Schema) -> Outcome<Column> {
    let (name, was, table) =
        (input.text()?, input.optional_text()?, read_owner(input, schema)?.ok_or(UNKNOWN)?);
    let ty = read_type(input, schema)?;
    let mut column = Column { name, table, ty, bounds: read_bounds(input, ty)?, link: None, was };
    if column.target().is_some() {
        let [optional, policy] = input.one::<[u8; 2]>()?;
        let (on_removal, collection) =
            (*POLICIES.get(usize::from(policy)).ok_or(UNKNOWN)?, input.optional_text()?);
        column.link =
            Some(Link { optional: optional != 0, on_removal, indexed: collection.is_some(), collection });
    }
    Ok(column)
}

fn read_variable(input: &mut Reader, schema: &Schema) -> Outcome<Variable> {
    let (name, was, owner) = (input.text()?, input.optional_text()?, read_owner(input, schema)?);
    let shape = match (input.one::<u8>()?, read_type(input, schema)?) {
        (0, ty) => Shape::Single(ty),
        (1, ValueType::Entity(table)) => Shape::List(table),
        (2, key) => Shape::Map { key, value: read_type(input, schema)? },
        _ => return Err(UNKNOWN),
    };
    Ok(Variable { name, owner, shape, bounds: read_bounds(input, shape.value())?, was })
}

fn read_type(input: &mut Reader, schema: &Schema) -> Outcome<ValueType> {
    Ok(match input.one::<[u32; 2]>()? {
        [0, _] => ValueType::Int,
        [1, _] => ValueType::Num,
        [2, _] => ValueType::Flag,
        [3, _] => ValueType::Date,
        [4, _] => ValueType::Text,
        [5, id] if (id as usize) < schema.enums.len() => ValueType::Enum(EnumId(id)),
        [6, table] if (table as usize) < schema.tables.len() => ValueType::Entity(TableId(table)),
        [7, _] => ValueType::Duration,
        _ => return Err(UNKNOWN),
    })
}

fn read_bounds(input: &mut Reader, ty: ValueType) -> Outcome<Bounds> {
    Ok(match (input.one::<[Word; 3]>()?, ty) {
        ([0, ..], _) => Bounds::None,
        ([1, low, high], ValueType::Int | ValueType::Date) if low as i64 <= high as i64 => {
            Bounds::Int(low as i64, high as i64)
        }
        ([2, low, high], ValueType::Num) if f64::from_bits(low) <= f64::from_bits(high) => {
            Bounds::Num(f64::from_bits(low), f64::from_bits(high))
        }
        _ => return Err(UNKNOWN),
    })
}

/// What the store takes for granted of a schema.
fn holds_together(schema: &Schema) -> bool {
    let is_archive = |table: TableId| schema[table].is_archive();
    let link_of = |table, link: ColumnId| {
        schema.columns.get(link.index()).filter(|column| column.table == table && column.link.is_some())
    };
    let is_sound_link = |column: &Column| {
        let (Some(target), Some(link)) = (column.target(), &column.link) else { return true };
        let has_policy = match link.on_removal {
            None => !schema[target].dynamic,
            Some(OnRemoval::Cascade) => schema[target].dynamic && schema[column.table].dynamic,
            Some(_) => schema[target].dynamic && link.optional,
        };
        has_policy && !is_archive(target)
    };
    let is_sound_table = |id: TableId| {
        let table = &schema[id];
        let is_end = |end| {
            link_of(id, end)
                .is_some_and(|end| end.on_removal().is_none_or(|policy| policy == OnRemoval::Cascade))
        };
        let types = |table: &Table| table.columns.iter().map(|&column| schema[column].ty).collect::<Vec<_>>();
        let has_sound_kind = match table.kind {
            TableKind::Plain => table.grouped_by.is_none_or(|link| link_of(id, link).is_some()),
            TableKind::Relation(Relation { from, to, symmetric }) => {
                from != to
                    && is_end(from)
                    && is_end(to)
                    && (!symmetric || schema[from].ty == schema[to].ty)
                    && table.grouped_by.is_none()
            }
            TableKind::Archive { of } => {
                let is_copy = types(table) == [types(&schema[of]), vec![ValueType::Date]].concat();
                is_copy && schema[of].dynamic && !table.dynamic && table.grouped_by.is_none()
            }
        };
        has_sound_kind && are_distinct(table.columns.iter().map(|&column| &schema[column].name))
    };
    schema.enums.iter().all(|declared| !declared.members.is_empty() && are_distinct(&declared.members))
        && schema.columns.iter().all(is_sound_link)
        && schema.table_ids().all(is_sound_table)
        && are_distinct(schema.tables.iter().map(|table| &table.name))
        && are_distinct(schema.variables.iter().map(|variable| (variable.owner, &variable.name)))
        && are_distinct(schema.topics.iter().map(|topic| (topic.owner, &topic.name)))
}

fn are_distinct<T: std::hash::Hash + Eq>(items: impl IntoIterator<Item = T>) -> bool {
    let mut seen = HashSet::new();
    items.into_iter().all(|item| seen.insert(item))
}

//! A save without its packs. Its schema is written out as a script, so that lines can be checked against it.

use std::collections::HashMap;
use std::mem::take;
use std::sync::Arc;

use fief_store::{
    Baseline, Bounds, Column, ColumnId, Exceptions, OnRemoval, Records, Saved, Schema, Shape, Store, TableId,
    TableKind, ValueType, VariableId,
};

use super::matching::Matching;
use super::migration::{Past, migrate};
use super::names::Names;
use super::records::{self, Provenance};
use super::{Resumed, SaveError, SaveErrorKind, ranges};
use crate::content::Loaded;
use crate::content::data::{ColumnData, TableData};
use crate::content::pack::Pack;
use crate::types::Settings;

/// With no packs to compare them to, the save's records are neither used nor changed.
pub fn load(Saved { store, moment, records }: Saved, settings: &Settings) -> Result<Resumed, SaveError> {
    let content = content_for(&store)?;
    let past = Past { store: &store, moment: &moment, records: None };
    let resumed = migrate(&content, &records::of_packs(&content), past, settings)?;
    let no_names = Names::new(&[], Some);
    let matching = Matching::new(store.schema(), &content.compiled.schema, [&no_names, &no_names]);
    let records = records.map(|records| Arc::new(renumbered(records, &matching)));
    Ok(Resumed { provenance: Provenance::Alone { records, moment }, ..resumed })
}

/// The script declares the save's tables, columns and variables, though perhaps in another order.
fn renumbered(mut saved: Records, matching: &Matching) -> Records {
    let (tables, columns, variables) = (&matching.tables, &matching.columns, &matching.variables);
    let (starts, exceptions) = (&mut saved.baseline, &mut saved.exceptions);
    let baseline = Baseline {
        tables: tables
            .iter()
            .map(|old| old.map(|old| take(&mut starts.tables[old.index()])).unwrap_or_default())
            .collect(),
        columns: columns
            .iter()
            .map(|old| old.map(|old| take(&mut starts.columns[old.index()])).unwrap_or_default())
            .collect(),
        variables: variables.iter().map(|old| starts.variables[old.as_ref()?.index()]).collect(),
    };
    let now: HashMap<_, _> =
        columns.iter().zip(0..).filter_map(|(old, new)| Some(((*old)?, ColumnId(new)))).collect();
    let cells = exceptions
        .cells
        .iter()
        .filter_map(|(&(old, entity), &start)| Some(((*now.get(&old)?, entity), start)));
    let exceptions = Exceptions {
        cells: cells.collect(),
        seats: tables
            .iter()
            .zip(0..)
            .filter_map(|(old, new)| Some((TableId(new), exceptions.seats.remove(old.as_ref()?)?)))
            .collect(),
        variables: variables
            .iter()
            .zip(0..)
            .filter_map(|(old, new)| Some((VariableId(new), *exceptions.variables.get(old.as_ref()?)?)))
            .collect(),
    };
    Records { packs: saved.packs, baseline, exceptions }
}

/// Content with the store's tables, keys and variables, and no rule or event. The marks and topics of the
/// events that it lacks are kept, so that a save made with it loses nothing.
fn content_for(store: &Store) -> Result<Arc<Loaded>, SaveError> {
    let saved = store.schema();
    let months =
        saved.calendar.months().map(|months| ("pack.toml", format!("months = {:?}", months.lengths)));
    let files = [("schema.fief", declarations(saved))].into_iter().chain(months);
    let pack = Pack::from_files("save", files.map(|(path, text)| (path.into(), text.into_bytes())));
    let unsound = || {
        SaveError::new(
            SaveErrorKind::Damaged,
            "it is damaged: its schema is not one that a script can declare".into(),
        )
    };
    let rows = |schema: &Schema, table: TableId| {
        saved.table_named(&schema[table].name).map(|old| rows_of(store, old, schema, table))
    };
    let mut content = Loaded::of_saved_schema(pack, &rows).map_err(|_| unsound())?;
    let program = content.program();
    if !(program.rules.is_empty()
        && program.events.is_empty()
        && program.defaults.iter().all(Option::is_none))
    {
        return Err(unsound());
    }

    let schema = Arc::make_mut(&mut content.compiled.schema);
    let tables: Vec<TableId> = saved
        .tables
        .iter()
        .map(|table| schema.table_named(&table.name))
        .collect::<Option<_>>()
        .ok_or_else(unsound)?;
    let table = |old: TableId| tables[old.index()];
    for mark in saved
        .variables
        .iter()
        .filter(|mark| mark.name.starts_with("once ") || mark.name.starts_with("cooldown "))
    {
        let shape = Shape::Single(ValueType::Flag);
        schema.variables.push(fief_store::Variable {
            owner: mark.owner.map(table),
            shape,
            bounds: Bounds::None,
            ..mark.clone()
        });
    }
    for mut topic in saved.topics.iter().cloned() {
        topic.owner = topic.owner.map(table);
        for (_, ty) in &mut topic.fields {
            if let ValueType::Entity(target) = ty {
                *target = table(*target);
            }
        }
        schema.topics.push(topic);
    }
    // Former names must last too, or the next load would take them for a change that is still to come.
    for column in &mut schema.columns {
        let old = saved
            .table_named(&schema.tables[column.table.index()].name)
            .and_then(|table| saved.column_named(table, &column.name));
        column.was = old.and_then(|old| saved[old].was.clone());
    }
    for variable in &mut schema.variables {
        let old = saved
            .variables
            .iter()
            .find(|old| old.name == variable.name && old.owner.map(table) == variable.owner);
        variable.was = old.and_then(|old| old.was.clone());
    }
    Ok(Arc::new(content))
}

/// A table's seats and keys, and a fixed relation's pairs, as if they had come from data.
fn rows_of(store: &Store, old: TableId, schema: &Schema, table: TableId) -> TableData {
    let (keys, pairs) = (
        store.keys_by_seat(old).map(Into::into).collect(),
        store.schema()[old].relation().zip(schema[table].relation()),
    );
    let mut data = TableData::of_keys(
        if pairs.is_some() && schema[table].dynamic { 0 } else { store.seats(old).seat_count() },
        keys,
    );
    for (saved, end) in pairs.into_iter().flat_map(|(then, now)| [(then.from, now.from), (then.to, now.to)]) {
        let mut links = ColumnData::empty(end, data.rows as usize);
        (0..data.rows).for_each(|row| links.set(row as usize, store.cells(saved).get(fief_store::Row(row))));
        data.columns.push(links);
    }
    data
}

fn declarations(schema: &Schema) -> String {
    let mut script = String::new();
    for declared in &schema.enums {
        script += &format!("enum {} {{ {} }}\n", declared.name, declared.members.join(", "));
    }
    for table in &schema.tables {
        let word = |holds: bool, word: &'static str| if holds { word } else { "" };
        let (header, columns) = match table.kind {
            TableKind::Archive { .. } => continue,
            TableKind::Plain => {
                let grouping = table
                    .grouped_by
                    .map_or(String::new(), |link| format!(" grouped by {}", schema[link].name));
                let traits = [
                    word(table.keyed, " keyed"),
                    word(table.dynamic, " dynamic"),
                    word(table.archive.is_some(), " archived"),
                ];
                (format!("table {}{}{grouping}", table.name, traits.concat()), &table.columns[..])
            }
            TableKind::Relation(relation) => {
                let [from, to] = [relation.from, relation.to]
                    .map(|end| schema.type_name(schema[end].ty) + &collection(&schema[end]));
                let ends = if relation.symmetric {
                    format!("between {from}")
                } else {
                    format!("from {from} to {to}")
                };
                (
                    format!("relation {}{} {ends}", table.name, word(!table.dynamic, " fixed")),
                    &table.columns[2..],
                )
            }
        };
        script += &format!(
            "{header} {{\n{}}}\n",
            columns.iter().map(|&id| column(schema, &schema[id])).collect::<String>()
        );
    }
    for (id, variable) in
        (0..).map(VariableId).zip(&schema.variables).filter(|(_, variable)| !variable.name.contains(' '))
    {
        let ty = crate::content::explain::shape_name(schema, variable.shape);
        script += &format!(
            "var {}: {ty}{}\n",
            schema.variable_path(id),
            range(schema, variable.shape.value(), variable.bounds)
        );
    }
    script
}

fn collection(column: &Column) -> String {
    column
        .link
        .as_ref()
        .and_then(|link| link.collection.as_ref())
        .map_or(String::new(), |name| format!(" as {name}"))
}

fn column(schema: &Schema, column: &Column) -> String {
    let optional = if column.link.as_ref().is_some_and(|link| link.optional) { "?" } else { "" };
    let policy = match column.on_removal() {
        Some(OnRemoval::Cascade) => " cascade",
        Some(OnRemoval::Clear) => " clear",
        Some(OnRemoval::Keep) => " keep",
        None => "",
    };
    let (ty, range) = (schema.type_name(column.ty), range(schema, column.ty, column.bounds));
    format!("  {}: {ty}{optional}{range}{policy}{}\n", column.name, collection(column))
}

fn range(schema: &Schema, ty: ValueType, bounds: Bounds) -> String {
    let range = ranges::range(ty, bounds, schema.calendar);
    if range.is_empty() { range } else { format!(" in {range}") }
}

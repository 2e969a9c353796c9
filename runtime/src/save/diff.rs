//! The differences between two saves. Tables, columns and variables are matched by name, and rows by key, or
//! by seat and generation where they have none.

use fief_store::{
    ColumnId, Entity, Holding, Lane, Moment, Row, Saved, Seat, Shape, Store, TableId, TableKind, ValueType,
    VariableId, Word,
};
use indexmap::{IndexMap, IndexSet};

use crate::exec::{printed, printed_timer};

struct Report {
    lines: Vec<String>,
    most: usize,
}

impl Report {
    fn is_full(&self) -> bool {
        self.lines.len() >= self.most
    }

    /// `None` is for what one side does not have.
    fn compare(&mut self, what: impl FnOnce() -> String, sides: [Option<&str>; 2]) {
        if sides[0] != sides[1] && !self.is_full() {
            self.lines.push(match sides {
                [Some(first), Some(second)] => format!("{}: {first} -> {second}", what()),
                [Some(""), None] => format!("{}: only in the first", what()),
                [None, Some("")] => format!("{}: only in the second", what()),
                _ => format!("{}: {} -> {}", what(), sides[0].unwrap_or("none"), sides[1].unwrap_or("none")),
            });
        }
    }

    fn compare_facts(&mut self, [first, second]: [IndexMap<String, String>; 2]) {
        for what in first.keys().chain(second.keys().filter(|what| !first.contains_key(*what))) {
            self.compare(
                || what.clone(),
                [&first, &second].map(|context| context.get(what).map(String::as_str)),
            );
        }
    }
}

pub fn differences(saves: [&Saved; 2], most: usize) -> Vec<String> {
    let (mut report, stores) = (Report { lines: vec![], most }, saves.map(|save| &save.store));
    report.compare_facts(saves.map(|save| outline(&save.store, &save.moment)));
    for first in stores[0].schema().table_ids() {
        if let Some(second) = stores[1].schema().table_named(&stores[0].schema()[first].name) {
            compare_rows(&mut report, stores, [first, second]);
        }
    }
    report.compare_facts(stores.map(variables));
    report.compare_facts(saves.map(|save| outstanding(&save.store, &save.moment)));
    if report.lines.is_empty() {
        report.compare_facts(stores.map(seats));
        let statements = saves.map(|save| save.moment.statements.to_string());
        report.compare(
            || "the statements that have moved the dice".into(),
            [Some(&statements[0]), Some(&statements[1])],
        );
    }
    report.lines
}

/// A value with all its digits, a text in quotes, and an entity with its generation.
fn exactly(store: &Store, value: Word, ty: ValueType) -> String {
    match ty {
        ValueType::Num => format!("{:?}", f64::from_bits(value)).trim_end_matches(".0").into(),
        ValueType::Text => format!("{:?}", store.text(value)),
        ValueType::Entity(table) if value != 0 => {
            let (entity, name) = (Entity(value), &store.schema()[table].name);
            let generation = if entity.generation() == 0 {
                String::new()
            } else {
                format!(" of generation {}", entity.generation())
            };
            match (store.seats(table).row_of(entity), store.schema()[table].kind) {
                (None, _) => format!("the removed {name}[{}]{generation}", entity.seat().0),
                (_, TableKind::Archive { .. }) => {
                    format!("archived {}{generation}", printed(store, value, ty))
                }
                _ => printed(store, value, ty) + &generation,
            }
        }
        _ => printed(store, value, ty),
    }
}

fn outline(store: &Store, moment: &Moment) -> IndexMap<String, String> {
    let (schema, date) = (store.schema(), |word| printed(store, word, ValueType::Date));
    let mut context: IndexMap<String, String> = [
        ("today", date(moment.today)),
        ("start_date", date(moment.start)),
        ("the calendar", format!("{:?}", schema.calendar)),
        ("the seed", moment.seed.to_string()),
    ]
    .map(|(what, value)| (what.into(), value))
    .into();
    context.extend(schema.tables.iter().map(|table| (format!("the table {}", table.name), String::new())));
    context.extend(
        (0..schema.columns.len())
            .map(|id| (format!("the column {}", schema.column_path(ColumnId::new(id))), String::new())),
    );
    context
}

/// An archive's in order of removal, and any other's in seat order.
fn rows(store: &Store, table: TableId) -> impl Iterator<Item = Entity> {
    let (seats, is_archive) = (store.seats(table), store.schema()[table].is_archive());
    let rows = (0..seats.rows().max(seats.seat_count()))
        .map(move |n| if is_archive { seats.entity_at(Row(n)) } else { seats.occupant(Seat(n)) });
    rows.filter(|entity| !entity.is_empty())
}

/// The same row in the other store, if that has it.
fn counterpart([here, there]: [&Store; 2], [table, other]: [TableId; 2], entity: Entity) -> Option<Entity> {
    let found = match (
        here.schema()[table].relation().zip(there.schema()[other].relation()),
        here.text(here.key(table, entity)),
    ) {
        (Some((ours, theirs)), _) => {
            let end = |ours: ColumnId, theirs: ColumnId| {
                counterpart(
                    [here, there],
                    [here.schema()[ours].target()?, there.schema()[theirs].target()?],
                    Entity(here.get(ours, entity)),
                )
            };
            there.pair(other, end(ours.from, theirs.from)?, end(ours.to, theirs.to)?)
        }
        (None, "") => Some(entity).filter(|&entity| there.key(other, entity) == 0)?,
        // An archive may have many rows that held one key.
        (None, key) if there.text(there.key(other, entity)) == key => entity,
        (None, key) => there.keyed(other, key)?,
    };
    there.seats(other).row_of(found).map(|_| found)
}

fn name(store: &Store, table: TableId, entity: Entity) -> String {
    let (schema, end) =
        (store.schema(), |end: ColumnId| exactly(store, store.get(end, entity), store.schema()[end].ty));
    match schema[table].relation() {
        Some(relation) => format!("{}({}, {})", schema[table].name, end(relation.from), end(relation.to)),
        None => exactly(store, entity.0, ValueType::Entity(table)),
    }
}

fn compare_rows(report: &mut Report, stores @ [first, second]: [&Store; 2], tables: [TableId; 2]) {
    let (schema, ends) = (first.schema(), if first.schema()[tables[0]].relation().is_some() { 2 } else { 0 });
    let columns = schema[tables[0]].columns[ends..]
        .iter()
        .filter_map(|&id| Some([id, second.schema().column_named(tables[1], &schema[id].name)?]));
    let columns: Vec<[ColumnId; 2]> = columns.collect();
    for entity in rows(first, tables[0]) {
        if report.is_full() {
            return;
        }
        let Some(other) = counterpart(stores, tables, entity) else {
            report.compare(|| name(first, tables[0], entity), [Some(""), None]);
            continue;
        };
        for &[ours, theirs] in &columns {
            let ((a, a_type), (b, b_type)) = (
                (first.get(ours, entity), schema[ours].ty),
                (second.get(theirs, other), second.schema()[theirs].ty),
            );
            let is_plainly_same = match (a_type, b_type) {
                (ValueType::Entity(here), ValueType::Entity(there)) => {
                    counterpart(stores, [here, there], Entity(a)) == Some(Entity(b))
                }
                (ValueType::Text | ValueType::Enum(_), _) => false,
                _ => (a, a_type) == (b, b_type),
            };
            if !is_plainly_same {
                let what = || format!("{}.{}", name(first, tables[0], entity), schema[ours].name);
                report.compare(what, [Some(&exactly(first, a, a_type)), Some(&exactly(second, b, b_type))]);
            }
        }
    }
    let added = rows(second, tables[1])
        .filter(|&entity| counterpart([second, first], [tables[1], tables[0]], entity).is_none());
    added
        .take(report.most)
        .for_each(|entity| report.compare(|| name(second, tables[1], entity), [None, Some("")]));
}

fn variables(store: &Store) -> IndexMap<String, String> {
    let mut context: IndexMap<String, String> = IndexMap::new();
    for (id, variable) in (0..).map(VariableId).zip(&store.schema().variables) {
        for Holding { owner, key, value, until } in store.holdings(id) {
            let owner = variable.owner.map_or(String::new(), |table| name(store, table, owner) + ".");
            let (what, key, value) = (
                owner + &variable.name,
                exactly(store, key, variable.shape.key()),
                exactly(store, value, variable.shape.value()),
            );
            let until = printed_timer(store, until);
            match variable.shape {
                Shape::Single(_) => _ = context.insert(what, value + &until),
                // Who holds a key shows in the rows.
                Shape::Map { .. } if variable.name.contains(' ') => {}
                Shape::Map { .. } => _ = context.insert(format!("{what}[{key}]"), value + &until),
                Shape::List(_) => {
                    let list = context.entry(what).or_default();
                    *list = if list.pop().is_some() { std::mem::take(list) + ", " } else { "[".into() }
                        + &key
                        + &until
                        + "]";
                }
            }
        }
    }
    context
}

/// Scheduled events, waiting choices and the day's tries.
fn outstanding(store: &Store, moment: &Moment) -> IndexMap<String, String> {
    let (schema, mut context) = (store.schema(), IndexMap::new());
    let on = |table: Option<TableId>, owner: Entity| {
        table.map_or(String::new(), |table| {
            format!(" on {}", exactly(store, owner.0, ValueType::Entity(table)))
        })
    };
    for lane in [Lane::Scheduled, Lane::Waiting] {
        for (number, (_, entry)) in (1..).zip(store.agenda(lane).iter()) {
            let topic = &schema[entry.topic];
            let args: Vec<String> = topic
                .fields
                .iter()
                .zip(&entry.values)
                .map(|((name, ty), &value)| format!("{name}: {}", exactly(store, value, *ty)))
                .collect();
            let event = topic.name.split_once(' ').map_or("", |(_, event)| event);
            let entry = format!(
                "{event}({}){} for {}",
                args.join(", "),
                on(topic.owner, entry.owner),
                printed(store, entry.due, ValueType::Date)
            );
            context.insert(format!("{} event {number}", lane.name()), entry);
        }
    }
    for &(topic, owner, tries) in &moment.tries {
        let event = schema[topic].name.split_once(' ').map_or("", |(_, event)| event);
        context
            .insert(format!("today's tries of {event}{}", on(schema[topic].owner, owner)), tries.to_string());
    }
    context
}

/// What only the next spawn, or the next load, would show.
fn seats(store: &Store) -> IndexMap<String, String> {
    let mut context = IndexMap::new();
    for table in store.schema().table_ids().filter(|&table| store.schema()[table].dynamic) {
        let (seats, name) = (store.seats(table), &store.schema()[table].name);
        let free = (0..)
            .zip(seats.occupancy().generations)
            .filter(|&(seat, _)| seats.occupant(Seat(seat)).is_empty());
        context.extend(free.map(|(seat, generation)| {
            (format!("the last generation in the free seat {name}[{seat}]"), generation.to_string())
        }));
        let fallen: IndexSet<&str> = store
            .keys_by_seat(table)
            .filter(|key| store.keyed(table, key).is_some_and(|row| !seats.is_present(row)))
            .collect();
        context
            .extend(fallen.into_iter().map(|key| (format!("the removed key {name}.{key}"), String::new())));
    }
    context
}

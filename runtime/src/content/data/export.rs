//! Writes tables as data files, in which every cell reads back exactly.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use fief_store::{Cells, ColumnId, Entity, Row, Seat, Store, TableId, ValueType, Word};

use super::guard::{guarded, in_quotes_if_needed};
use super::heading::{KEPT_KEY, seat_heading};
use super::naming::file_stems;
use super::numbering::is_id_name;
use crate::content::Loaded;
use crate::content::pack::writing::{Batch, Target, about, is_data_of_pack};
use crate::exec::printed;

/// Writes every table to a folder, or else changes nothing. Gives the files.
pub fn export(store: &Store, content: &Loaded, folder: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut batch, mut paths) = (Batch::default(), vec![]);
    for (table, stem) in store.schema().table_ids().zip(file_stems(store.schema())) {
        let inner = if store.schema()[table].is_archive() { "archived" } else { "" };
        let path = folder.join(inner).join(format!("{stem}.csv"));
        let write = |out: &mut dyn Write| write_table(store, content, table, out);
        target(&path, content, write)
            .and_then(|target| batch.add(&target, write))
            .map_err(|error| about(&path, &error))?;
        paths.push(path);
    }
    batch.commit().map_err(|error| about(folder, &error))?;
    Ok(paths)
}

fn target(
    path: &Path,
    content: &Loaded,
    write: impl Fn(&mut dyn Write) -> io::Result<()>,
) -> io::Result<Target> {
    let target = Target::new(path)?;
    let refusal = |reason| Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
    let holds_it = |real: &PathBuf| target.path().starts_with(real);
    if let Some(pack) = content.packs.iter().find(|pack| pack.real_path.as_ref().is_some_and(holds_it)) {
        return refusal(format!("it is in the pack `{}`; export to a folder outside it", pack.name));
    }
    if target.exists() && is_data_of_pack(target.path()) {
        let mut new = vec![];
        write(&mut new)?;
        if fs::read(target.path())? != new {
            return refusal("it is a pack's own data; export to another folder, or delete the file".into());
        }
    }
    // A symlink may lead to a file of any name.
    let is_csv = target.path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
    let is_text = |start: &[u8]| !start.contains(&0) || encoding_rs::Encoding::for_bom(start).is_some();
    target.replacing_only("a CSV file", |start| is_csv && is_text(start))
}

/// Whether a file needs a `seat` column for the links to its rows to read back.
fn shows_seats(store: &Store, table: TableId, rows: &[Entity], has_plain_rows: bool) -> bool {
    let (schema, declared) = (store.schema(), &store.schema()[table]);
    let is_id =
        |id: &&ColumnId| schema[**id].ty == ValueType::Int && is_id_name(&schema[**id].name, &declared.name);
    let ids: Vec<_> = declared.columns.iter().filter(is_id).collect();
    let hides_seat = |(place, &entity): (u32, &Entity)| {
        store.key(table, entity) == 0
            && (declared.keyed
                || entity.seat().0 != place
                || ids.iter().any(|&&id| store.get(id, entity) != Word::from(place)))
    };
    // Without their seats, the rows of `rows N` would read back as further rows.
    let has_links =
        || schema.columns.iter().any(|it| it.target().is_some_and(|to| to == table || it.table == table));
    declared.relation().is_none()
        && (declared.columns.is_empty() && !declared.keyed
            || has_plain_rows && has_links()
            || (0..).zip(rows).any(hides_seat))
}

fn write_table(store: &Store, content: &Loaded, table: TableId, out: &mut dyn Write) -> io::Result<()> {
    let (schema, seats) = (store.schema(), store.seats(table));
    let (declared, is_archive) = (&schema[table], schema[table].is_archive());
    let rows = (0..seats.rows().max(seats.seat_count()))
        .map(|n| if is_archive { seats.entity_at(Row(n)) } else { seats.occupant(Seat(n)) });
    let rows: Vec<Entity> = rows.filter(|entity| !entity.is_empty()).collect();
    let outline = content.program().outline.tables.get(table.index());
    let shows_seats = shows_seats(store, table, &rows, outline.is_some_and(|outline| outline.rows > 0));
    let key_of = |entity| store.text(store.key(table, entity));
    let has_left_its_key = |id: ColumnId, row| {
        !key_of(row).is_empty() && printed(store, store.get(id, row), schema[id].ty) != key_of(row)
    };
    let key_heading = match outline.and_then(|outline| outline.keyed_by) {
        Some(id) if rows.iter().any(|&row| has_left_its_key(id, row)) => Some(KEPT_KEY),
        Some(_) if rows.iter().all(|&row| !key_of(row).is_empty()) => None,
        _ => declared.keyed.then_some("key"),
    };
    let shows_keys = key_heading.is_some();

    let mut headings = Vec::from_iter(key_heading);
    headings.extend(shows_seats.then(|| seat_heading(schema, table)));
    headings.extend(declared.columns.iter().map(|&column| &*schema[column].name));
    if !headings.iter().all(|heading| heading.is_ascii()) || has_accents(store, table) {
        // Without a mark, Excel would take the file for Windows-1252.
        out.write_all("\u{feff}".as_bytes())?;
    }
    writeln!(out, "{}", headings.join(","))?;
    for entity in rows {
        let key = shows_keys
            .then(|| key_of(entity))
            .map(|key| if key.is_empty() { String::new() } else { text_cell(key) });
        let cells =
            declared.columns.iter().map(|&column| cell(store, store.get(column, entity), schema[column].ty));
        let cells: Vec<String> =
            key.into_iter().chain(shows_seats.then(|| entity.seat().0.to_string())).chain(cells).collect();
        writeln!(out, "{}", cells.join(","))?;
    }
    Ok(())
}

fn has_accents(store: &Store, table: TableId) -> bool {
    let schema = store.schema();
    let in_keys = |table| store.keys_by_seat(table).any(|key| !key.is_ascii());
    in_keys(table)
        || schema[table].columns.iter().any(|&column| match (schema[column].ty, store.cells(column)) {
            (ValueType::Text, Cells::U32(ids)) => ids.iter().any(|&id| !store.text(id.into()).is_ascii()),
            (ValueType::Enum(id), _) => schema[id].members.iter().any(|member| !member.is_ascii()),
            (ValueType::Entity(target), _) => in_keys(target),
            _ => false,
        })
}

/// An empty cell would take the column's default, so an empty text is a lone apostrophe.
fn text_cell(text: &str) -> String {
    in_quotes_if_needed(&guarded(text))
}

fn cell(store: &Store, value: Word, ty: ValueType) -> String {
    match ty {
        ValueType::Num => format!("{:?}", f64::from_bits(value) + 0.0).trim_end_matches(".0").into(),
        // With its pack, if another pack has a member of that name.
        ValueType::Enum(id) => store.schema()[id].members[value as usize].to_string(),
        ValueType::Text => text_cell(store.text(value)),
        ValueType::Entity(target) if store.seats(target).is_present(Entity(value)) => {
            match store.text(store.key(target, Entity(value))) {
                "" if store.keys_by_seat(target).next().is_none() => Entity(value).seat().0.to_string(),
                // Among keys, a bare number could be taken for one.
                "" => printed(store, value, ty),
                key => text_cell(key),
            }
        }
        _ => printed(store, value, ty),
    }
}

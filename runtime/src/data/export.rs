//! Writes tables as data files, in which every cell reads back exactly.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use fief_store::{Cells, Entity, Row, Seat, Store, TableId, TableKind, ValueType, Word};

use super::guard::{guarded, in_quotes_if_needed};
use crate::machine::printed;
use crate::world::World;

impl World {
    /// Writes each table as `Table.csv` in a folder, for spreadsheets, and each archive as `archived/Table.csv`.
    /// It is not a save: variables and scheduled events are left out. Gives the files.
    ///
    /// # Errors
    ///
    /// A file cannot be written.
    pub fn export(&self, folder: impl AsRef<Path>) -> io::Result<Vec<PathBuf>> {
        let (store, schema) = (&self.game.store, self.game.store.schema());
        let export = |table: TableId| {
            let (folder, name) = match schema[table].kind {
                TableKind::Archive { of } => (folder.as_ref().join("archived"), &schema[of].name),
                _ => (folder.as_ref().into(), &schema[table].name),
            };
            fs::create_dir_all(&folder)?;
            let path = folder.join(format!("{name}.csv"));
            let mut file = BufWriter::new(AtomicWriteFile::open(&path)?);
            write_table(store, table, &mut file)?;
            file.into_inner()?.commit().map(|()| path)
        };
        schema.table_ids().map(export).collect()
    }
}

fn write_table(store: &Store, table: TableId, out: &mut impl Write) -> io::Result<()> {
    let (schema, seats) = (store.schema(), store.seats(table));
    let (declared, is_archive) = (&schema[table], schema[table].is_archive());
    let rows = (0..seats.rows().max(seats.seat_count()))
        .map(|n| if is_archive { seats.entity_at(Row(n)) } else { seats.occupant(Seat(n)) });
    let rows: Vec<Entity> = rows.filter(|entity| !entity.is_empty()).collect();
    // A link names a row without a key by its seat, which must be shown unless it is the row's place in the file.
    let hides_seat = |(place, &entity): (u32, &Entity)| {
        store.key(table, entity) == 0 && (declared.keyed || entity.seat().0 != place)
    };
    let shows_seats = declared.relation().is_none()
        && schema.column_named(table, "seat").is_none()
        && (declared.columns.is_empty() && !declared.keyed || (0..).zip(&rows).any(hides_seat));

    let mut headings: Vec<&str> = [(declared.keyed, "key"), (shows_seats, "seat")]
        .into_iter()
        .filter(|it| it.0)
        .map(|it| it.1)
        .collect();
    headings.extend(declared.columns.iter().map(|&column| &*schema[column].name));
    if !headings.iter().all(|heading| heading.is_ascii()) || has_accents(store, table) {
        // Without a mark, Excel would take the file for Windows-1252.
        out.write_all("\u{feff}".as_bytes())?;
    }
    writeln!(out, "{}", headings.join(","))?;
    for entity in rows {
        let key = declared
            .keyed
            .then(|| store.text(store.key(table, entity)))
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

//! Whether a save fits the packs as it is, so that loading has only to read it.

use std::sync::Arc;

use fief_store::{PackRecord, Records, Relation, Row, Saved, Store, TableId};
use smol_str::SmolStr;

use super::packs::Succession;
use super::report::PackChange;
use crate::content::Loaded;
use crate::content::data::TableData;

/// `None` unless the packs have changed in no more than their versions and the bodies of their rules and events.
pub fn pack_changes(content: &Loaded, present: &Records, saved: &Saved) -> Option<Vec<PackChange>> {
    let (store, records, schema) = (&saved.store, saved.records.as_ref()?, &content.compiled.schema);
    let declares_same = |(then, now): (&PackRecord, &PackRecord)| {
        then.name == now.name && then.declarations == now.declarations
    };
    // A cell that kept an earlier starting value follows once no rule writes it any more.
    let has_exceptions = !(records.exceptions.cells.is_empty() && records.exceptions.variables.is_empty());
    let has_same_packs = records.packs == present.packs
        || (!has_exceptions
            && records.packs.len() == present.packs.len()
            && records.packs.iter().zip(&present.packs).all(declares_same));
    let fits = Arc::ptr_eq(store.schema(), schema)
        && has_same_packs
        && records.baseline == present.baseline
        && schema.table_ids().zip(&content.data.tables).all(|(table, data)| {
            schema[table].is_archive()
                || (has_keys(store, records, table, data) && has_fixed_rows(store, table, data))
        });
    fits.then(|| Succession::new(schema, records, schema, present).changes)
}

fn has_keys(store: &Store, records: &Records, table: TableId, data: &TableData) -> bool {
    let keys: Vec<&str> = store.keys_by_seat(table).collect();
    (keys.is_empty() && data.keys.is_empty())
        || (0..data.rows).all(|row| {
            let saved = records.entity_of(table, row).and_then(|entity| keys.get(entity.seat().index()));
            saved.copied().unwrap_or_default() == data.keys.get(row as usize).map_or("", SmolStr::as_str)
        })
}

/// Compiled code takes them for granted, so the records' word is not enough.
fn has_fixed_rows(store: &Store, table: TableId, data: &TableData) -> bool {
    let has_pairs = |relation: Relation| {
        let mut ends = data.columns.iter().filter(|data| [relation.from, relation.to].contains(&data.column));
        ends.all(|end| {
            (0..).zip(&end.cells).all(|(row, &link)| store.cells(end.column).get(Row(row)) == link)
        })
    };
    let declared = &store.schema()[table];
    declared.dynamic || (store.seats(table).rows() == data.rows && declared.relation().is_none_or(has_pairs))
}

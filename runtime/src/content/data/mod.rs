//! Reads the packs' data files into starting rows.
//!
//! It accepts whatever a spreadsheet makes of a clean file, and never guesses: a cell that could
//! mean two things is an error.

mod conflicts;
mod export;
mod fill;
mod formula_errors;
mod guard;
mod header;
mod heading;
mod identity;
mod key_cells;
mod lookup;
mod mistakes;
mod naming;
mod number;
mod numbering;
mod renames;
mod rows;
mod sheet;
mod survey;
mod table;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use fief_lang::diagnostic::Diagnostic;
use fief_lang::program::{Outline, PackId, StartingRows};
use fief_lang::source::{Sources, Span};
use fief_store::{ColumnId, TableId, Word};
use indexmap::{IndexMap, IndexSet};
use smol_str::SmolStr;

use crate::content::pack::register::Register;
use crate::content::pack::{DataContent, LoadedPack, add_data};
pub(crate) use export::export;
pub(crate) use identity::Key;
pub(crate) use key_cells::{KeyFile, KeyRow, key_files};
pub(crate) use lookup::table_meant;
use mistakes::Mistakes;
pub(crate) use mistakes::retired_key;
pub(crate) use naming::is_same_table;
pub(crate) use renames::Renames;
use sheet::{Sheet, Source};
use table::Draft;

#[derive(Clone, Debug, Default)]
pub(crate) struct StartingData {
    /// Each text once. The first is the empty one.
    pub texts: Vec<SmolStr>,
    /// By `TableId`.
    pub tables: Vec<TableData>,
    /// By `PackId`: a hash of what the pack's data files say, however they are laid out. It is 0 without rows.
    pub checksums: Vec<u64>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TableData {
    pub rows: u32,
    /// By seat, with `""` for a row without one. Empty if no row has a key.
    pub keys: Vec<SmolStr>,
    pub starting: StartingRows,
    /// Those of `rows N`, which have the first seats.
    pub plain_rows: u32,
    /// The pack that first gave each of the other rows, in seat order.
    pub given_by: Vec<PackId>,
    /// The present key for each former one. No row has a former key.
    pub renamed: IndexMap<SmolStr, SmolStr>,
    /// Those with a cell given, in the order declared.
    pub columns: Vec<ColumnData>,
}

#[derive(Clone, Debug)]
pub(crate) struct ColumnData {
    pub column: ColumnId,
    /// By seat, within the column's bounds. A text is an index into `texts`, and a link has generation 0.
    pub cells: Vec<Word>,
    /// A bit for each seat, lowest first. Where it is 0 the default applies.
    pub given: Vec<u64>,
}

impl TableData {
    /// Rows without cells.
    pub fn of_keys(rows: u32, keys: Vec<SmolStr>) -> TableData {
        let given = keys.iter().filter(|key| !key.is_empty()).map(|key| (key.clone(), PackId(0)));
        TableData {
            rows,
            starting: StartingRows { count: rows, keys: given.collect(), ..StartingRows::default() },
            keys,
            plain_rows: rows,
            ..TableData::default()
        }
    }
}

impl ColumnData {
    /// The cell of a seat, if one was given.
    pub fn get(&self, seat: usize) -> Option<Word> {
        self.given.get(seat / 64).filter(|&bits| bits >> (seat % 64) & 1 == 1).map(|_| self.cells[seat])
    }

    pub fn set(&mut self, seat: usize, value: Word) {
        self.cells[seat] = value;
        self.given[seat / 64] |= 1 << (seat % 64);
    }

    fn grow_to(&mut self, rows: usize) {
        self.cells.resize(rows, 0);
        self.given.resize(rows.div_ceil(64), 0);
    }

    pub fn empty(column: ColumnId, rows: usize) -> ColumnData {
        ColumnData { column, cells: vec![0; rows], given: vec![0; rows.div_ceil(64)] }
    }
}

/// The starting rows so far, as one pack after another is read.
struct Reading<'a> {
    outline: &'a Outline,
    packs: &'a [LoadedPack],
    /// By `PackId`.
    registers: Vec<Cow<'a, Register>>,
    most_rows: u32,
    /// By `TableId`.
    drafts: Vec<Draft>,
    /// By `TableId`, the usual name of its file.
    stems: Vec<String>,
    texts: IndexSet<SmolStr>,
    checksums: Vec<u64>,
    mistakes: Mistakes,
}

/// The starting rows of every table. They are fit for a world only if no diagnostic is an error.
pub(crate) fn read(
    outline: &Outline,
    packs: &[LoadedPack],
    most_rows: u32,
    sources: &mut Sources,
) -> (StartingData, Vec<Diagnostic>) {
    let mut reading = Reading::new(outline, packs, most_rows);
    for pack in (0..packs.len()).map(PackId::new) {
        reading.read_pack(pack, sources);
    }
    outline.schema.table_ids().for_each(|table| reading.warn_of_shared_cells(table));
    let Reading { drafts, texts, checksums, mut mistakes, .. } = reading;
    let tables = drafts.into_iter().map(|draft| draft.finish(outline, most_rows, &mut mistakes)).collect();
    (StartingData { texts: texts.into_iter().collect(), tables, checksums }, mistakes.finish())
}

/// A pack's register, with each table under the name that the schema has for it.
pub(crate) fn register_of<'a>(outline: &Outline, packs: &'a [LoadedPack], pack: PackId) -> Cow<'a, Register> {
    let Some(register) = &packs[pack.index()].register else { return Cow::default() };
    let present =
        |name: &SmolStr| table_meant(outline, pack, name).map_or(name, |id| &outline.schema[id].name).clone();
    if register.0.keys().all(|name| present(name) == *name) {
        Cow::Borrowed(register)
    } else {
        Cow::Owned(register.with_table_names(present))
    }
}

/// The columns that place a table's rows, if the pack's manifest names any.
pub(crate) fn centre_of<'a>(
    outline: &Outline,
    packs: &'a [LoadedPack],
    pack: PackId,
    table: TableId,
) -> &'a [(String, Span)] {
    let centre =
        packs[pack.index()].centres.iter().find(|(name, ..)| table_meant(outline, pack, name) == Some(table));
    centre.map_or(&[], |(.., columns)| columns)
}

impl<'a> Reading<'a> {
    fn new(outline: &'a Outline, packs: &'a [LoadedPack], most_rows: u32) -> Self {
        let mut mistakes = Mistakes::default();
        let drafts =
            outline.schema.table_ids().map(|id| Draft::new(outline, id, most_rows, &mut mistakes)).collect();
        let (texts, checksums) = (IndexSet::from([SmolStr::default()]), vec![0; packs.len()]);
        let registers = (0..packs.len()).map(|pack| register_of(outline, packs, PackId::new(pack))).collect();
        Reading {
            outline,
            packs,
            registers,
            most_rows,
            drafts,
            stems: naming::file_stems(&outline.schema),
            texts,
            checksums,
            mistakes,
        }
    }

    /// Seats all of a pack's rows before it reads any cell, so that a link may point forward.
    fn read_pack(&mut self, pack: PackId, sources: &mut Sources) {
        for (draft, table) in self.drafts.iter_mut().zip(&self.outline.schema.tables) {
            let retired = self.registers[pack.index()].retired(&table.name);
            draft.retired.extend(retired.filter(|key| !draft.keys.contains_key(*key)).cloned());
        }
        let mut files = vec![];
        for (table, data) in self.files_by_table(pack, sources) {
            let file = match &data.content {
                DataContent::Bytes(bytes) => {
                    add_data(data, bytes, sources).map_err(|error| self.mistakes.add(error)).ok()
                }
                _ => None,
            };
            files.push((table, data, file));
        }
        let mut surveyed = vec![];
        for (table, data, file) in files {
            let source = file.map(|file| Source { table, pack, data, file, text: &sources.file(file).text });
            let sheet = source.and_then(|source| Sheet::open(self, source));
            match sheet.and_then(|sheet| Some((self.survey(&sheet)?, sheet))) {
                Some(both) => surveyed.push(both),
                None => self.drafts[table.index()].incomplete = true,
            }
        }
        for (survey, sheet) in surveyed {
            self.fill(&sheet, &survey);
        }
    }
}

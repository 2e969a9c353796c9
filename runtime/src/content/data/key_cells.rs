//! A keyed table's data file as the key register sees it: rows that may still lack their keys.

use fief_lang::diagnostic::Diagnostic;
use fief_lang::program::{Outline, PackId};
use fief_lang::source::{FileId, Sources, Span};
use fief_store::{TableId, ValueType};
use smol_str::SmolStr;

use super::Reading;
use super::formula_errors::{self, is_formula_error};
use super::guard::{guarded, in_quotes_if_needed, unguarded};
use super::header::HeaderKind;
use super::heading::Field;
use super::identity::{Identity, IdentityColumns, Key};
use super::mistakes::BAD_HEADER;
use super::naming::folded;
use super::number::{Evidence, Notation};
use super::rows::{Row, is_blank};
use super::sheet::{RowKind, Sheet, Source};
use crate::content::pack::{DataContent, DataFile, LoadedPack, add_data};

pub(crate) struct KeyFile<'a> {
    pub table: TableId,
    pub file: &'a DataFile,
    pub source: FileId,
    /// Whether it has neither a header nor a row, but only blank lines and comments.
    pub is_empty: bool,
    pub rows: Vec<KeyRow>,
    /// Where the heading `key` must be put, in a file that has none.
    pub headings: Vec<Edit>,
}

pub(crate) struct KeyRow {
    pub key: Option<SmolStr>,
    pub was: Option<Key>,
    pub name: SmolStr,
    /// Empty unless every one of its cells is filled.
    pub centre: Vec<f64>,
    pub span: Span,
    /// Where a key would go.
    room: Span,
    before: String,
    after: String,
}

/// Text in place of a stretch of a file.
pub(crate) type Edit = (Span, String);

impl KeyRow {
    pub fn with_key(&self, key: &str) -> Edit {
        (self.room, format!("{}{}{}", self.before, in_quotes_if_needed(&guarded(key)), self.after))
    }
}

/// One pack's files for keyed tables.
pub(crate) fn key_files<'a>(
    outline: &'a Outline,
    packs: &'a [LoadedPack],
    pack: PackId,
    sources: &mut Sources,
) -> (Vec<KeyFile<'a>>, Vec<Diagnostic>) {
    let (mut reading, mut files) = (Reading::new(outline, packs, u32::MAX), vec![]);
    for (table, file) in reading.files_by_table(pack, sources) {
        let (true, DataContent::Bytes(bytes)) = (outline.schema[table].keyed, &file.content) else {
            continue;
        };
        let Ok(id) = add_data(file, bytes, sources).map_err(|error| reading.mistakes.add(error)) else {
            continue;
        };
        let source = Source { table, pack, data: file, file: id, text: &sources.file(id).text };
        // Only a column `key` can be added.
        let can_add_keys = outline.tables[table.index()].keyed_by.is_none() && file.format.columns.is_none();
        let open = if can_add_keys { Sheet::open_loosely } else { Sheet::open };
        if let Some(sheet) = open(&mut reading, source) {
            let centre = super::centre_of(outline, packs, pack, table);
            files.push(reading.key_rows(&sheet, file, source, centre));
        }
    }
    (files, reading.mistakes.finish())
}

/// The edit that puts `key` in front of the headings, behind the `#` of a header that is commented out.
fn key_heading(sheet: &Sheet, text: &str) -> Option<Edit> {
    let first = sheet.headings.first()?.span;
    let line = text[..first.start as usize].rfind('\n').map_or(0, |end| end + 1);
    let has_mark = text[line..].trim_start_matches(is_blank).starts_with('#');
    let (start, heading) = match sheet.header {
        HeaderKind::Comment if has_mark => (first.start, "key"),
        HeaderKind::Comment => (line as u32, "#key"),
        _ => (line as u32, "key"),
    };
    Some((Span { start, end: start, ..first }, format!("{heading}{}", char::from(sheet.delimiter))))
}

impl Reading<'_> {
    fn key_rows<'a>(
        &mut self,
        sheet: &Sheet,
        file: &'a DataFile,
        source: Source,
        centre: &[(String, Span)],
    ) -> KeyFile<'a> {
        let schema = &self.outline.schema;
        let position = |name: &str| {
            let column = schema.column_named(sheet.table, name).map(Field::Column);
            sheet
                .headings
                .iter()
                .position(|heading| Some(heading.field) == column || folded(&heading.name) == folded(name))
        };
        let mut coordinates = vec![];
        for (name, span) in centre.iter().filter(|_| !sheet.headings.is_empty()) {
            match position(name) {
                Some(at) => coordinates.push(at),
                None => self.mistakes.add(
                    Diagnostic::error(
                        BAD_HEADER,
                        format!("`{}` has no column `{name}`, which is part of its centre", file.path),
                    )
                    .did_you_mean(name, sheet.headings.iter().map(|heading| heading.name.as_str()))
                    .label(*span, "named here"),
                ),
            }
        }
        let mut evidence = vec![Evidence::default(); sheet.headings.len()];
        let is_number = |at: usize| {
            coordinates.contains(&at)
                || matches!(sheet.headings[at].field, Field::Column(id) if matches!(schema[id].ty, ValueType::Int | ValueType::Num))
        };
        sheet.each_row(|row, kind| {
            let cells = row
                .cells()
                .zip(&mut evidence)
                .enumerate()
                .filter(|&(at, _)| kind == RowKind::Data && is_number(at));
            cells.for_each(|(_, (cell, evidence))| evidence.note(cell.text));
        });
        let in_file = evidence.iter().copied().fold(Evidence::default(), Evidence::and);

        let (columns, name_at) = (IdentityColumns::of(sheet, self.outline), position("name"));
        let (key_at, delimiter) = (columns.key, char::from(sheet.delimiter).to_string());
        let mut found = KeyFile {
            table: sheet.table,
            file,
            source: source.file,
            is_empty: sheet.header != HeaderKind::Row,
            rows: vec![],
            headings: Vec::from_iter(key_at.is_none().then(|| key_heading(sheet, source.text)).flatten()),
        };
        sheet.each_row(|row: &Row, kind| {
            found.is_empty &= kind == RowKind::Nothing;
            if kind == RowKind::Header && key_at.is_none() {
                found.headings.push((row.start(), format!("key{delimiter}")));
            }
            if kind != RowKind::Data || !sheet.fits(row, &mut self.mistakes) {
                return sheet.report_if_wrong(row, kind, &mut self.mistakes);
            }
            let (key, was) = match columns.read(row, &mut self.mistakes) {
                Identity::Keyed { key, was } => (Some(key), was),
                Identity::Blank { .. } if self.outline.tables[sheet.table.index()].keyed_by.is_some() => {
                    return self.mistakes.error(row.span(), || columns.no_key(row.span()));
                }
                Identity::Blank { was } => (None, was),
                Identity::Numbered(..) | Identity::Wrong => return,
            };
            let cells: Vec<_> = row.cells().collect();
            let filled = |at: usize| cells.get(at).copied().filter(|cell| !cell.text.is_empty());
            if let Some((at, cell)) =
                name_at.zip(name_at.and_then(filled)).filter(|(_, cell)| is_formula_error(cell.text))
            {
                return self
                    .mistakes
                    .in_cell(cell, &sheet.headings[at].name, || formula_errors::fault(cell.text));
            }
            let coordinate = |&at: &usize| {
                let (cell, notation) =
                    (filled(at)?, Notation::decide(evidence[at], in_file, sheet.delimiter, ValueType::Num));
                let number = notation.num(cell.text);
                number.map_err(|fault| self.mistakes.in_cell(cell, &sheet.headings[at].name, || fault)).ok()
            };
            let centre = coordinates.iter().map(coordinate).collect::<Option<_>>().unwrap_or_default();
            let end = cells.last().map_or(row.start(), |last| Span { start: last.span.end, ..last.span });
            let (room, before, after) = match key_at {
                None => (row.start(), String::new(), delimiter.clone()),
                Some(at) if at < cells.len() => (cells[at].span, String::new(), String::new()),
                Some(at) => (end, delimiter.repeat(at + 1 - cells.len()), String::new()),
            };
            let name = name_at.and_then(filled).map_or("", |cell| unguarded(cell.text)).into();
            let span = key
                .as_ref()
                .map(|key| key.span)
                .or(name_at.and_then(filled).map(|cell| cell.span))
                .unwrap_or(row.span());
            found.rows.push(KeyRow {
                key: key.map(|key| key.text),
                was,
                name,
                centre,
                span,
                room,
                before,
                after,
            });
        });
        found
    }
}

//! A keyed table's data file as the key register sees it: rows that may still lack their keys.

use fief_lang::diagnostic::Diagnostic;
use fief_lang::program::{Outline, PackId};
use fief_lang::source::{Sources, Span};
use fief_store::{TableId, ValueType};
use smol_str::SmolStr;

use super::Reading;
use super::guard::{guarded, in_quotes_if_needed, unguarded};
use super::header::Field;
use super::mistakes::{BAD_HEADER, quoted};
use super::naming::folded;
use super::number::{Evidence, Notation};
use super::rows::Row;
use super::sheet::{RowKind, Sheet};
use super::survey::{checked_key, past_the_header, report_if_doubtful};
use crate::pack::{DataContent, DataFile, LoadedPack, add_source};

pub(crate) struct KeyFile<'a> {
    pub table: TableId,
    pub file: &'a DataFile,
    pub rows: Vec<KeyRow>,
    /// Where the heading `key` must be put, in a file that has none.
    pub headings: Vec<Edit>,
}

pub(crate) struct KeyRow {
    pub key: Option<SmolStr>,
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
    (packs, pack): (&'a [LoadedPack], PackId),
    sources: &mut Sources,
) -> (Vec<KeyFile<'a>>, Vec<Diagnostic>) {
    let (mut reading, mut files) = (Reading::new(outline, packs, u32::MAX), vec![]);
    for (table, file) in reading.files_by_table(pack, sources) {
        let (true, DataContent::Bytes(bytes)) = (outline.schema[table].keyed, &file.content) else {
            continue;
        };
        let Ok(id) = add_source(&file.path, bytes, sources).map_err(|error| reading.mistakes.add(error))
        else {
            continue;
        };
        let text = &sources.file(id).text;
        if let Some(sheet) = Sheet::open_loosely(&mut reading, table, pack, id, text) {
            files.push(reading.key_rows(
                &sheet,
                (file, text),
                packs[pack.index()].centre_of(&outline.schema[table].name),
            ));
        }
    }
    (files, reading.mistakes.finish())
}

impl Reading<'_> {
    fn key_rows<'a>(
        &mut self,
        sheet: &Sheet,
        (file, text): (&'a DataFile, &str),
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

        let (key_at, name_at) =
            (sheet.headings.iter().position(|heading| heading.field == Field::Key), position("name"));
        let delimiter = char::from(sheet.delimiter).to_string();
        let line_start = |span: Span| {
            let start = text[..span.start as usize].rfind('\n').map_or(0, |end| end as u32 + 1);
            Span { start, end: start, ..span }
        };
        let heading_at = |span| key_at.is_none().then(|| (line_start(span), format!("key{delimiter}")));
        let headings = sheet.headings.first().and_then(|first| heading_at(first.span)).into_iter().collect();
        let mut found = KeyFile { table: sheet.table, file, rows: vec![], headings };
        sheet.each_row(|row: &Row, kind| {
            if kind != RowKind::Data {
                found.headings.extend(heading_at(row.start()).filter(|_| kind == RowKind::Header));
                return report_if_doubtful(row, kind, &mut self.mistakes);
            }
            let cells: Vec<_> = row.cells().collect();
            let filled = |at: usize| cells.get(at).copied().filter(|cell| !cell.text.is_empty());
            if let Some(cell) = (sheet.headings.len()..cells.len()).find_map(filled) {
                return self.mistakes.error(cell.span, || past_the_header(sheet, cell));
            }
            let coordinate = |&at: &usize| {
                let (cell, notation) =
                    (filled(at)?, Notation::decide(evidence[at], in_file, sheet.delimiter, ValueType::Num));
                let mistake = |fault: crate::cell_text::Fault| {
                    let message = format!(
                        "{} in column `{}` {}",
                        quoted(cell.text),
                        sheet.headings[at].name,
                        fault.complaint
                    );
                    Diagnostic::error(fault.code, message).label(cell.span, "this cell").mend(fault.mend)
                };
                notation
                    .num(cell.text)
                    .map_err(|fault| self.mistakes.error(cell.span, || mistake(fault)))
                    .ok()
            };
            let centre = coordinates.iter().map(coordinate).collect::<Option<_>>().unwrap_or_default();
            let end = cells.last().map_or(row.start(), |last| Span { start: last.span.end, ..last.span });
            let (room, before, after) = match key_at {
                None => (row.start(), String::new(), delimiter.clone()),
                Some(at) if at < cells.len() => (cells[at].span, String::new(), String::new()),
                Some(at) => (end, delimiter.repeat(at + 1 - cells.len()), String::new()),
            };
            let key =
                key_at.and_then(filled).and_then(|cell| checked_key(row, Some(cell), &mut self.mistakes));
            let name = name_at.and_then(filled).map_or("", |cell| unguarded(cell.text)).into();
            let span = key.or(name_at.and_then(filled)).map_or(row.span(), |cell| cell.span);
            found.rows.push(KeyRow {
                key: key.map(|cell| cell.text.into()),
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

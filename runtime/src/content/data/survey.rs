//! The first pass over a file: it seats the rows, and learns how the numbers and dates are written.

use fief_lang::diagnostic::Diagnostic;
use fief_lang::source::Span;
use fief_store::ValueType;

use super::Reading;
use super::heading::Field;
use super::identity::{Identity, IdentityColumns, Key, has_int_keys};
use super::mistakes::{BAD_KEY, DOUBTFUL_ROW, UNKNOWN_COLUMN, quoted, retired_key};
use super::number::{Evidence, Notation};
use super::numbering::{KeylessRow, StrayId, is_id_name};
use super::rows::Cell;
use super::sheet::{RowKind, Sheet};
use super::table::too_many_rows;
use crate::content::cell_text::DateOrder;

pub(super) struct Survey {
    /// For each data row of the file. `None` for one whose cells cannot be trusted.
    pub seats: Vec<Option<u32>>,
    /// For each heading.
    pub evidence: Vec<Evidence>,
    /// For each heading.
    pub date_orders: Vec<DateOrder>,
}

struct KeyedRow {
    key: Key,
    was: Option<Box<Key>>,
    /// Its place among the file's data rows.
    index: u32,
}

/// The data rows of a file, before they have seats.
#[derive(Default)]
struct Rows {
    keyed: Vec<KeyedRow>,
    keyless: Vec<KeylessRow>,
    /// The places of those with too many cells.
    misshapen: Vec<usize>,
}

impl Reading<'_> {
    /// `None` if the file has more rows than a table may.
    pub(super) fn survey(&mut self, sheet: &Sheet) -> Option<Survey> {
        let (mut survey, rows) = self.scan(sheet);
        let (table, draft) = (&self.outline.schema[sheet.table], &mut self.drafts[sheet.table.index()]);
        let origins = draft.numbering.add(rows.keyless, &mut survey.seats, &mut self.mistakes);
        draft.add_rows(origins, sheet.pack);
        self.seat_keyed(sheet, rows.keyed, &mut survey.seats);

        // A relation's rows are counted once its repeated pairs are merged.
        let room = if table.relation().is_some() { u32::MAX / 2 } else { self.most_rows };
        let draft = &mut self.drafts[sheet.table.index()];
        if let Some(&span) = draft.origins.get(room.saturating_sub(draft.plain_rows) as usize) {
            self.mistakes.add(too_many_rows(&table.name, draft.rows().into(), self.most_rows, span));
            return None;
        }
        draft.misshapen.extend(rows.misshapen.into_iter().filter_map(|index| survey.seats[index].take()));
        Some(survey)
    }

    fn scan(&mut self, sheet: &Sheet) -> (Survey, Rows) {
        let (schema, mistakes) = (&self.outline.schema, &mut self.mistakes);
        let (table, draft) = (&schema[sheet.table], &mut self.drafts[sheet.table.index()]);
        let (width, columns) = (sheet.headings.len(), IdentityColumns::of(sheet, self.outline));
        let mut survey = Survey {
            seats: vec![],
            evidence: vec![Evidence::default(); width],
            date_orders: vec![DateOrder::new(self.outline.schema.calendar); width],
        };
        let may_hold_ids = |field: Field, heading: &str| match field {
            Field::Column(id) => schema[id].ty == ValueType::Int && is_id_name(&schema[id].name, &table.name),
            field => field == Field::Unknown && is_id_name(heading, &table.name),
        };
        let is_numbered_by_order = !table.keyed && sheet.position(Field::Seat).is_none();
        let holds_ids: Vec<_> = sheet
            .headings
            .iter()
            .map(|it| is_numbered_by_order && may_hold_ids(it.field, &it.name))
            .collect();
        let (mut rows, mut warned, mut last_total) = (Rows::default(), vec![false; width], None);
        sheet.each_row(|row, kind| {
            if kind != RowKind::Data {
                return sheet.report_if_wrong(row, kind, mistakes);
            }
            let (index, first) = (survey.seats.len() as u32, row.filled_cells().next());
            survey.seats.push(None);
            last_total = first.and_then(|cell| Some((total_label(cell.text)?, cell.span)));
            let cells = row.cells().zip(&sheet.headings).enumerate();
            for (at, (cell, heading)) in cells.filter(|(_, (cell, _))| !cell.text.is_empty()) {
                match heading.field {
                    Field::Column(id) => match schema[id].ty {
                        ValueType::Int | ValueType::Num => survey.evidence[at].note(cell.text),
                        ValueType::Date => survey.date_orders[at].note(cell.text),
                        _ => {}
                    },
                    Field::Unnamed if !std::mem::replace(&mut warned[at], true) => {
                        mistakes.warning(cell.span, || under_no_heading(cell))
                    }
                    _ => {}
                }
                let seat = draft.numbering.next() + index;
                if holds_ids[at]
                    && draft.numbering.stray_id.is_none()
                    && let Ok(id) = Notation::default().int(cell.text)
                    && id != i64::from(seat)
                {
                    let (heading, is_declared) = match heading.field {
                        Field::Column(id) => (schema[id].name.clone(), true),
                        _ => (heading.name.clone(), false),
                    };
                    draft.numbering.stray_id =
                        Some(StrayId { heading, is_declared, id, seat, span: cell.span });
                }
            }
            if !sheet.fits(row, mistakes) {
                rows.misshapen.push(index as usize);
            }
            let span = first.map_or_else(|| row.span(), |cell| cell.span);
            match columns.read(row, mistakes) {
                Identity::Keyed { key, was } => {
                    rows.keyed.push(KeyedRow { key, was: was.map(Box::new), index })
                }
                // Rows without keys are seated before all that have one.
                Identity::Numbered(number, span) if draft.keys.is_empty() || number < draft.plain_rows => {
                    rows.keyless.push(KeylessRow { index, number: Some(number), span })
                }
                Identity::Wrong => {}
                _ if table.keyed => mistakes.error(span, || columns.no_key(span)),
                _ => rows.keyless.push(KeylessRow { index, number: None, span }),
            }
        });
        if let Some((label, span)) = last_total {
            mistakes.add(looks_like_totals(label, span));
        }
        (survey, rows)
    }

    fn seat_keyed(&mut self, sheet: &Sheet, mut rows: Vec<KeyedRow>, seats: &mut [Option<u32>]) {
        let (table, pack) = (sheet.table, sheet.pack);
        // A mod may still know a row by its former key. For an unrelated one, that key is its own.
        for row in &mut rows {
            let draft = &self.drafts[table.index()];
            if draft.renames.is_former(&row.key.text) {
                match draft.keys.get_key_value(draft.renames.present(&row.key.text)) {
                    Some((_, &owner)) if self.are_rivals(table, owner, pack) => {
                        self.drafts[table.index()].renames.forget(&row.key.text)
                    }
                    Some((present, _)) => row.key.text = present.clone(),
                    None => {}
                }
            }
        }
        if has_int_keys(self.outline, table) {
            rows.sort_by_cached_key(|row| row.key.text.parse::<i64>().ok());
        } else {
            rows.sort_unstable_by(|a, b| a.key.text.cmp(&b.key.text).then(a.index.cmp(&b.index)));
        }
        let name = &self.outline.schema[table].name;
        let heading =
            self.outline.tables[table.index()].keyed_by.map_or("key", |id| &self.outline.schema[id].name);
        self.drafts[table.index()].keys.reserve(rows.len());
        for same in rows.chunk_by(|a, b| a.key.text == b.key.text) {
            let (KeyedRow { key, index, .. }, draft) = (&same[0], &mut self.drafts[table.index()]);
            if draft.retired.contains(&key.text) {
                self.mistakes.error(key.span, || retired_key(name, &key.text, key.span));
            }
            let (known, entry) = (draft.keys.len(), draft.keys.entry(key.text.clone()));
            let seat = draft.numbering.rows() + entry.index() as u32;
            seats[*index as usize] = Some(seat);
            entry.or_insert(pack);
            if draft.keys.len() > known {
                draft.add_rows([key.span], pack);
            } else {
                self.warn_of_shared_key(table, key, seat, pack);
            }
            for again in &same[1..] {
                self.mistakes.error(again.key.span, || given_twice(heading, &again.key, key));
            }
        }
        let draft = &mut self.drafts[table.index()];
        let recorded = self.registers[pack.index()].renamed(name);
        // As with a retired key, an earlier pack may since have given it to a row of its own.
        draft.renames.extend(
            recorded.filter(|(former, _)| draft.keys.get(*former).is_none_or(|&owner| owner == pack)),
        );
        let rows = rows.iter().map(|row| (&row.key, row.was.as_deref()));
        for error in draft.renames.follow(name, rows, |key| draft.keys.contains_key(key)) {
            self.mistakes.error(error.span().unwrap_or_default(), || error);
        }
    }
}

/// The word that a spreadsheet puts in front of a row of sums, if the cell is one.
pub(super) fn total_label(text: &str) -> Option<&'static str> {
    let labels = ["Total", "TOTAL", "Totals", "Total:", "Grand Total", "Grand total", "Sum", "SUM"];
    labels.into_iter().find(|&label| label == text)
}

fn looks_like_totals(label: &str, span: Span) -> Diagnostic {
    Diagnostic::error(
        DOUBTFUL_ROW,
        format!("the last row starts with `{label}`, and looks like a row of sums"),
    )
    .label(span, "this row")
    .help("remove it, or start it with `# `; if it is a row like any other, move it up")
}

fn under_no_heading(cell: Cell) -> Diagnostic {
    let message = format!("{} is in a column without a heading, which is not read", quoted(cell.text));
    Diagnostic::warning(UNKNOWN_COLUMN, message)
        .label(cell.span, "this cell")
        .help("name the column, or empty it")
}

fn given_twice(heading: &str, again: &Key, first: &Key) -> Diagnostic {
    Diagnostic::error(BAD_KEY, format!("{} in column `{heading}` is given twice", quoted(&again.text)))
        .label(again.span, "again here")
        .label(first.span, "first here")
        .help("give each row a key of its own, or make the two rows one")
}

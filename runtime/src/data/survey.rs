//! The first pass over a file: it seats the rows, and learns how the numbers are written.

use fief_lang::diagnostic::Diagnostic;
use fief_lang::program::PackId;
use fief_lang::source::Span;
use fief_store::ValueType;
use smol_str::SmolStr;

use super::Reading;
use super::guard::unguarded;
use super::header::Field;
use super::mistakes::{BAD_KEY, DOUBTFUL_ROW, Mistakes, TOO_MANY_CELLS, UNKNOWN_COLUMN, quoted, retired_key};
use super::number::Evidence;
use super::rows::{Cell, Row};
use super::sheet::{RowKind, Sheet};
use super::table::too_many_rows;

pub(super) struct Survey {
    /// For each data row of the file. `None` for one whose cells cannot be trusted.
    pub seats: Vec<Option<u32>>,
    /// For each heading.
    pub evidence: Vec<Evidence>,
}

struct KeyedRow {
    key: SmolStr,
    span: Span,
    index: u32,
}

impl Reading<'_> {
    /// `None` if the file has more rows than a table may.
    pub(super) fn survey(&mut self, sheet: &Sheet, pack: PackId) -> Option<Survey> {
        let schema = &self.outline.schema;
        let (table, mistakes) = (&schema[sheet.table], &mut self.mistakes);
        let draft = &mut self.drafts[sheet.table.index()];
        let mut evidence = vec![Evidence::default(); sheet.headings.len()];
        let mut warned = vec![false; sheet.headings.len()];
        let (mut seats, mut keyed, mut misshapen) = (vec![], vec![], vec![]);
        let (mut origins, mut last_total) = (vec![], None);
        sheet.each_row(|row, kind| {
            if kind != RowKind::Data {
                return report_if_doubtful(row, kind, mistakes);
            }
            let (index, mut key) = (seats.len(), None);
            let first = row.filled_cells().next();
            last_total = first.and_then(|cell| Some((total_label(cell.text)?, cell.span)));
            for (at, cell) in row.cells().enumerate().filter(|(_, cell)| !cell.text.is_empty()) {
                match sheet.headings.get(at).map(|heading| heading.field) {
                    Some(Field::Key) => key = Some(cell),
                    Some(Field::Column(id)) if matches!(schema[id].ty, ValueType::Int | ValueType::Num) => {
                        evidence[at].note(cell.text)
                    }
                    Some(Field::Unnamed) if !std::mem::replace(&mut warned[at], true) => {
                        mistakes.warning(cell.span, || under_no_heading(cell))
                    }
                    Some(_) => {}
                    None => {
                        mistakes.error(cell.span, || past_the_header(sheet, cell));
                        misshapen.push(index);
                        break;
                    }
                }
            }
            if !table.keyed {
                seats.push(Some(draft.rows() + index as u32));
                origins.push(first.map_or_else(|| row.span(), |cell| cell.span));
                return;
            }
            seats.push(None);
            if let Some(cell) = checked_key(row, key, mistakes) {
                if draft.retired.contains(cell.text) {
                    mistakes.error(cell.span, || retired_key(&table.name, cell.text, cell.span));
                }
                keyed.push(KeyedRow { key: cell.text.into(), span: cell.span, index: index as u32 });
            }
        });

        if let Some((label, span)) = last_total {
            mistakes.add(looks_like_totals(label, span));
        }

        keyed.sort_unstable_by(|a, b| a.key.cmp(&b.key).then(a.index.cmp(&b.index)));
        draft.keys.reserve(keyed.len());
        for same in keyed.chunk_by(|a, b| a.key == b.key) {
            let first = &same[0];
            let entry = draft.keys.entry(first.key.clone());
            seats[first.index as usize] = Some(draft.plain_rows + entry.index() as u32);
            entry.or_insert_with(|| {
                origins.push(first.span);
                pack
            });
            for again in &same[1..] {
                mistakes.error(again.span, || given_twice(again, first));
            }
        }

        // A relation's rows are counted once its repeated pairs are merged.
        let room = if table.relation().is_some() { u32::MAX / 2 } else { self.most_rows };
        if let Some(&span) = origins.get(room.saturating_sub(draft.rows()) as usize) {
            let rows = u64::from(draft.rows()) + origins.len() as u64;
            mistakes.add(too_many_rows(&table.name, rows, self.most_rows, span));
            draft.keys.truncate(draft.origins.len());
            return None;
        }
        draft.origins.append(&mut origins);
        draft.given_by.resize(draft.origins.len(), pack);
        draft.misshapen.extend(misshapen.into_iter().filter_map(|index| seats[index].take()));
        Some(Survey { seats, evidence })
    }
}

pub(super) fn checked_key<'a>(row: &Row, key: Option<Cell<'a>>, mistakes: &mut Mistakes) -> Option<Cell<'a>> {
    let Some(cell) = key else {
        mistakes.error(row.span(), || {
            Diagnostic::error(BAD_KEY, "this row has nothing in column `key`")
                .label(row.span(), "this row")
                .mend("run `fief keys`, or give it a key that no other row has; if it is a remark, start it with `#`")
        });
        return None;
    };
    let about = |fault: &str| format!("{} in column `key` {fault}", quoted(cell.text));
    if cell.text == "nobody" || cell.text.contains(char::is_control) {
        mistakes.error(cell.span, || {
            Diagnostic::error(BAD_KEY, about("cannot be a key"))
                .label(cell.span, "this cell")
                .mend("a key is one line of text, and not `nobody`, which is the empty link")
        });
        return None;
    }
    if cell.text.contains(' ') && row.filled_cells().count() == 1 {
        mistakes.warning(cell.span, || {
            Diagnostic::warning(DOUBTFUL_ROW, about("looks like a remark, but makes a row"))
                .label(cell.span, "this cell")
                .mend("start a remark with `#`")
        });
    }
    Some(Cell { text: unguarded(cell.text), ..cell })
}

pub(super) fn report_if_doubtful(row: &Row, kind: RowKind, mistakes: &mut Mistakes) {
    if let Some(cell) = row.filled_cells().next().filter(|_| kind == RowKind::Doubtful) {
        mistakes.error(cell.span, || {
            Diagnostic::error(DOUBTFUL_ROW, format!("{} could start a comment or a row", quoted(cell.text)))
                .label(cell.span, "this cell")
                .mend("for a comment, put a space after the `#`")
                .mend("for text that starts with `#`, put the cell in quotes, or another column first")
        });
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
    .mend("remove it, or start it with `# `; if it is a row like any other, move it up")
}

fn under_no_heading(cell: Cell) -> Diagnostic {
    let message = format!("{} is in a column without a heading, which is not read", quoted(cell.text));
    Diagnostic::warning(UNKNOWN_COLUMN, message)
        .label(cell.span, "this cell")
        .mend("name the column, or empty it")
}

pub(super) fn past_the_header(sheet: &Sheet, cell: Cell) -> Diagnostic {
    let last = quoted(sheet.headings.last().map_or("", |heading| &heading.name));
    let message =
        format!("this row has more cells than the header: {} comes after {last}", quoted(cell.text));
    let delimiter =
        if sheet.delimiter == b'\t' { "a tab".into() } else { format!("`{}`", sheet.delimiter as char) };
    Diagnostic::error(TOO_MANY_CELLS, message)
        .label(cell.span, "no heading is above this")
        .mend(format!("if a cell of this row has {delimiter} in it, put that cell in quotes"))
}

fn given_twice(again: &KeyedRow, first: &KeyedRow) -> Diagnostic {
    Diagnostic::error(BAD_KEY, format!("{} in column `key` is given twice", quoted(&again.key)))
        .label(again.span, "again here")
        .label(first.span, "first here")
        .mend("give each row a key of its own, or make the two rows one")
}

//! The numbers by which links name rows that have no keys.
//!
//! A row's number is its seat, unless its file has a `seat` column with gaps. Those are closed, and the links follow.

use fief_lang::diagnostic::Diagnostic;
use fief_lang::qualified::bare;
use fief_lang::source::Span;
use smol_str::SmolStr;

use super::heading::unmarked;
use super::mistakes::{BAD_SEAT, Mistakes, quoted};
use super::rows::Cell;

pub(super) struct Numbering {
    plain_rows: u32,
    /// Those of the rows after the plain ones, in seat order, which is also ascending.
    numbers: Vec<u32>,
    /// The first id that is not its row's seat, in a file without a `seat` column.
    pub stray_id: Option<StrayId>,
}

/// A row without a key.
pub(super) struct KeylessRow {
    /// Its place among the file's data rows.
    pub index: u32,
    /// What its `seat` cell says.
    pub number: Option<u32>,
    pub span: Span,
}

pub(super) struct StrayId {
    pub heading: SmolStr,
    /// Whether the table has that column.
    pub is_declared: bool,
    pub id: i64,
    pub seat: u32,
    pub span: Span,
}

/// Whether a column is named as one of ids is: `id`, `province` or `province_id` in the table `Province`.
pub(super) fn is_id_name(column: &str, table: &str) -> bool {
    let [column, table] = [column, table].map(|name| unmarked(bare(name)).replace('_', ""));
    column == "id" || column == table || column.strip_suffix("id") == Some(&table)
}

impl Numbering {
    pub fn new(plain_rows: u32) -> Numbering {
        Numbering { plain_rows, numbers: vec![], stray_id: None }
    }

    /// How many rows have no key. They have the first seats.
    pub fn rows(&self) -> u32 {
        self.plain_rows + self.numbers.len() as u32
    }

    /// The lowest number that a new row may have.
    pub fn next(&self) -> u32 {
        self.numbers.last().map_or(self.plain_rows, |last| last + 1)
    }

    pub fn seat(&self, number: u32) -> Option<u32> {
        let Some(index) = number.checked_sub(self.plain_rows) else { return Some(number) };
        if self.numbers.get(index as usize) == Some(&number) {
            return Some(number);
        }
        self.numbers.binary_search(&number).ok().map(|index| self.plain_rows + index as u32)
    }

    /// Seats one file's rows by their numbers, and then those without one in the file's order. A number among
    /// those of `rows N` names that row. Gives the place of each row that is new.
    pub fn add(
        &mut self,
        mut rows: Vec<KeylessRow>,
        seats: &mut [Option<u32>],
        mistakes: &mut Mistakes,
    ) -> Vec<Span> {
        rows.sort_by_key(|row| row.number.unwrap_or(u32::MAX));
        let (mut origins, first_free) = (vec![], self.next());
        for (at, row) in rows.iter().enumerate() {
            let number = row.number.unwrap_or(self.next());
            let error = |fault| {
                Diagnostic::error(BAD_SEAT, format!("the seat {number} {fault}")).label(row.span, "this row")
            };
            if let Some(first) = rows[..at].last().filter(|first| first.number == Some(number)) {
                mistakes.error(row.span, || {
                    error("is given twice")
                        .label(first.span, "and this one")
                        .help("empty the cell of the row that is new")
                });
            } else if number < self.plain_rows {
                seats[row.index as usize] = Some(number);
            } else if number < first_free {
                mistakes.error(row.span, || {
                    error("is among those of an earlier pack, whose rows have no keys and cannot be changed")
                        .help(format!("number this pack's rows from {first_free}, or leave the column out"))
                });
            } else {
                seats[row.index as usize] = Some(self.rows());
                self.numbers.push(number);
                origins.push(row.span);
            }
        }
        origins
    }
}

impl StrayId {
    /// The error for a link by number, which could mean the id or the seat.
    pub fn error(&self, table: &str, heading: &str, link: Cell) -> Diagnostic {
        let StrayId { heading: ids, id, seat, .. } = self;
        let column = unmarked(ids);
        let message = format!(
            "{} in column `{heading}` could be a seat or a value of `{ids}`, which differ in `{table}`; for the latter, \
             declare it `keyed by {column}`",
            quoted(link.text)
        );
        let declaration = if self.is_declared { String::new() } else { format!(" {{ {column}: int, … }}") };
        Diagnostic::error(BAD_SEAT, message)
            .label(link.span, "this link")
            .label(self.span, format!("the row with `{ids}` {id} has the seat {seat}"))
            .help(format!("if links name ids, write `table {table} keyed by {column}{declaration}`"))
            .help(format!(
                "if they name seats, give the file of `{table}` a column `seat`, which counts from 0"
            ))
    }
}

//! The cells that say which row a line of a file is: its key, its former key and its seat.

use fief_lang::diagnostic::Diagnostic;
use fief_lang::program::Outline;
use fief_lang::source::Span;
use fief_store::{TableId, ValueType};
use smol_str::{SmolStr, ToSmolStr};

use super::formula_errors::{self, is_formula_error};
use super::guard::unguarded;
use super::heading::Field;
use super::mistakes::{BAD_KEY, BAD_SEAT, DOUBTFUL_ROW, Mistakes, quoted};
use super::number::{Notation, is_cut, lost_digits};
use super::rows::{Cell, Row};
use super::sheet::Sheet;
use crate::content::cell_text::Fault;

/// A key where a file has it.
#[derive(Clone)]
pub(crate) struct Key {
    pub text: SmolStr,
    pub span: Span,
}

pub(super) enum Identity {
    Keyed {
        key: Key,
        was: Option<Key>,
    },
    /// With the number in its `seat` cell, and where that is.
    Numbered(u32, Span),
    /// It has neither key nor seat. A keyed row may still have a former key.
    Blank {
        was: Option<Key>,
    },
    /// A mistake has been reported.
    Wrong,
}

/// Where one file has those cells.
pub(super) struct IdentityColumns<'a> {
    sheet: &'a Sheet<'a>,
    /// `key`, `kept_key`, or the column that the table is keyed by.
    pub key: Option<usize>,
    /// `key` beside the column that the table is keyed by, as an export has it if some rows have no key.
    second_key: Option<usize>,
    was: Option<usize>,
    seat: Option<usize>,
    has_int_keys: bool,
}

pub(super) fn has_int_keys(outline: &Outline, table: TableId) -> bool {
    outline.tables[table.index()].keyed_by.is_some_and(|id| outline.schema[id].ty == ValueType::Int)
}

/// The key that an int stands for, however it is written: `07` and `7.0` are both `7`.
pub(super) fn int_key(text: &str) -> Result<SmolStr, Fault> {
    Notation::default().int(unguarded(text)).map(|int| int.to_smolstr())
}

impl<'a> IdentityColumns<'a> {
    pub fn of(sheet: &'a Sheet<'a>, outline: &Outline) -> Self {
        let keyed_by = outline.tables[sheet.table.index()].keyed_by;
        IdentityColumns {
            sheet,
            key: sheet
                .position(Field::KeptKey)
                .or(sheet.position(keyed_by.map_or(Field::Key, Field::Column))),
            second_key: keyed_by.and(sheet.position(Field::Key)),
            was: sheet.position(Field::Was),
            seat: sheet.position(Field::Seat),
            has_int_keys: has_int_keys(outline, sheet.table),
        }
    }

    pub fn read(&self, row: &Row, mistakes: &mut Mistakes) -> Identity {
        self.checked(row, mistakes).unwrap_or(Identity::Wrong)
    }

    fn checked(&self, row: &Row, mistakes: &mut Mistakes) -> Option<Identity> {
        let mut read = |position: Option<usize>| match (position, row.filled(position)) {
            (Some(position), Some(cell)) => self
                .key_in(cell, Some(position) == self.was)
                .map(|text| Some(Key { text, span: cell.span }))
                .map_err(|fault| mistakes.in_cell(cell, &self.sheet.headings[position].name, || fault))
                .ok(),
            _ => Some(None),
        };
        if let Some(cell) = row.filled(self.seat)
            && row.filled(self.second_key.or(self.key)).is_none()
        {
            let number = Notation::default().int(cell.text).ok().and_then(|int| i32::try_from(int).ok());
            let number = number.and_then(|number| u32::try_from(number).ok());
            if number.is_none() {
                let help =
                    "number the rows from 0; if the column is for something else, declare it or rename it";
                let fault = || Fault { code: BAD_SEAT, ..Fault::new("is not the number of a seat", help) };
                mistakes.in_cell(cell, &self.sheet.headings[self.seat?].name, fault);
            }
            return Some(Identity::Numbered(number?, cell.span));
        }
        let (key, second, was) = (read(self.key), read(self.second_key), read(self.was));
        let (Some(key), second, was) = (key?, second?, was.clone()?) else {
            return Some(Identity::Blank { was: was? });
        };
        let heading = &self.sheet.headings[self.key?].name;
        if let Some(second) = second.filter(|second| second.text != key.text) {
            mistakes.error(second.span, || {
                let message =
                    format!("{} in column `key` is not the row's `{heading}`", quoted(&second.text));
                Diagnostic::error(BAD_KEY, message)
                    .label(second.span, "this cell")
                    .label(key.span, "the table is keyed by this")
                    .help("take the column `key` out, or name it `was` if it has the rows' former keys")
            });
            return None;
        }
        if key.text.contains(' ') && row.filled_cells().count() == 1 {
            mistakes.warning(key.span, || {
                let message = format!(
                    "{} in column `{heading}` looks like a remark, but makes a row",
                    quoted(&key.text)
                );
                Diagnostic::warning(DOUBTFUL_ROW, message)
                    .label(key.span, "this cell")
                    .help("start a remark with `#`")
            });
        }
        Some(Identity::Keyed { key, was })
    }

    fn key_in(&self, cell: Cell, is_former: bool) -> Result<SmolStr, Fault> {
        match cell.text {
            text if is_formula_error(text) => Err(formula_errors::fault(text)),
            text if self.has_int_keys && !is_former => int_key(text),
            // Before it was keyed by a column, the table may have had keys of text.
            text if self.has_int_keys
                && let Ok(key) = int_key(text) =>
            {
                Ok(key)
            }
            text if text == "nobody" || text.contains(char::is_control) => {
                let help = "a key is one line of text, and not `nobody`, which is the empty link";
                Err(Fault { code: BAD_KEY, ..Fault::new("cannot be a key", help) })
            }
            text if text.contains("E+") && is_cut(text) => Err(lost_digits()),
            text => Ok(unguarded(text).into()),
        }
    }

    /// The error for a row of a keyed table that has no key.
    pub fn no_key(&self, span: Span) -> Diagnostic {
        let heading = self.key.map(|position| &self.sheet.headings[position]);
        let name = heading.map_or("key", |heading| &heading.name);
        let can_be_made = heading.is_none_or(|heading| heading.field == Field::Key);
        let help = "give it a key that no other row has; if it is a remark, start it with `#`";
        Diagnostic::error(BAD_KEY, format!("this row has nothing in column `{name}`"))
            .label(span, "this row")
            .help(if can_be_made { format!("run `fief keys`, or {help}") } else { help.into() })
    }
}

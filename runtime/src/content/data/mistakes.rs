//! The mistakes in data files, capped for each file.

use std::collections::BTreeMap;

use fief_lang::diagnostic::{Code, Diagnostic, Severity};
use fief_lang::source::{FileId, Span};

use super::rows::Cell;
use crate::content::cell_text::Fault;

pub(super) const NO_SUCH_TABLE: Code = Code("D001");
pub(super) const MISPLACED_FILE: Code = Code("D002");
pub(super) const TWO_FILES: Code = Code("D003");
pub(super) const DECLARED_LATER: Code = Code("D004");
pub(super) const BAD_HEADER: Code = Code("D005");
pub(super) const UNKNOWN_COLUMN: Code = Code("D006");
pub(super) const BAD_QUOTE: Code = Code("D007");
pub(super) const TOO_MANY_CELLS: Code = Code("D008");
pub(super) const DOUBTFUL_ROW: Code = Code("D009");
pub(super) const UNKNOWN_NAME: Code = Code("D012");
pub(super) const BAD_KEY: Code = Code("D013");
pub(super) const MISSING_LINK: Code = Code("D014");
pub(super) const TOO_MANY_ROWS: Code = Code("D015");
const MORE_MISTAKES: Code = Code("D016");
const RETIRED_KEY: Code = Code("D017");
pub(super) const BAD_RENAME: Code = Code("D018");
pub(super) const CONFLICT: Code = Code("D019");
pub(super) const BAD_SEAT: Code = Code("D020");

/// The most errors shown for one file, and the most warnings.
const MOST_SHOWN: usize = 20;
const LONGEST_QUOTE: usize = 60;

#[derive(Default)]
pub(super) struct Mistakes {
    list: Vec<Diagnostic>,
    tallies: BTreeMap<(FileId, Severity), Tally>,
}

#[derive(Default)]
struct Tally {
    count: usize,
    first_unshown: Span,
}

impl Mistakes {
    pub fn add(&mut self, diagnostic: Diagnostic) {
        self.list.push(diagnostic);
    }

    /// `describe` runs only below the cap, since looking for a near name is slow.
    pub fn error(&mut self, span: Span, describe: impl FnOnce() -> Diagnostic) {
        self.count(span, Severity::Error, describe);
    }

    pub fn warning(&mut self, span: Span, describe: impl FnOnce() -> Diagnostic) {
        self.count(span, Severity::Warning, describe);
    }

    pub fn in_cell(&mut self, cell: Cell, heading: &str, fault: impl FnOnce() -> Fault) {
        self.error(cell.span, || {
            let Fault { code, complaint, help } = fault();
            let message = format!("{} in column `{heading}` {complaint}", quoted(cell.text));
            Diagnostic::error(code, message).label(cell.span, "this cell").help(help)
        });
    }

    fn count(&mut self, span: Span, severity: Severity, describe: impl FnOnce() -> Diagnostic) {
        let tally = self.tallies.entry((span.file, severity)).or_default();
        if tally.count < MOST_SHOWN {
            self.list.push(describe());
        } else if tally.count == MOST_SHOWN {
            tally.first_unshown = span;
        }
        tally.count += 1;
    }

    pub fn finish(mut self) -> Vec<Diagnostic> {
        for ((_, severity), tally) in self.tallies.into_iter().filter(|(_, tally)| tally.count > MOST_SHOWN) {
            let more = tally.count - MOST_SHOWN;
            let kind = if severity == Severity::Error { "error" } else { "warning" };
            let message = format!("this file has {more} more {kind}{}", if more == 1 { "" } else { "s" });
            let summary =
                Diagnostic::error(MORE_MISTAKES, message).label(tally.first_unshown, "the next is here");
            self.list.push(Diagnostic { severity, ..summary });
        }
        self.list
    }
}

pub(crate) fn retired_key(table: &str, key: &str, span: Span) -> Diagnostic {
    Diagnostic::error(RETIRED_KEY, format!("the key {} of `{table}` was retired", quoted(key)))
        .label(span, "no row may have it again")
        .help("saves may still know it as the row that it was, so write another key")
}

/// A cell as a message shows it: in backticks, on one line, and cut short.
pub(super) fn quoted(cell: &str) -> String {
    let end = cell.char_indices().nth(LONGEST_QUOTE).map_or(cell.len(), |(at, _)| at);
    format!("`{}{}`", cell[..end].replace('\n', "\\n"), if end < cell.len() { "…" } else { "" })
}

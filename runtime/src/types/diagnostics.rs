//! Errors and warnings as a host sees them.

use std::fmt;

use fief_lang::diagnostic::Diagnostic;
use fief_lang::source::{Sources, Span};

const MOST_DRAWN: usize = 50;

/// The errors and warnings found in scripts, manifests and data, in order of file and place.
///
/// It prints as a terminal would show it, without colour.
#[derive(Clone)]
pub struct Diagnostics {
    list: Vec<Diagnostic>,
    sources: Sources,
}

/// One error or warning.
#[derive(Clone, Copy)]
pub struct Report<'a> {
    diagnostic: &'a Diagnostic,
    sources: &'a Sources,
}

/// A stretch of a file. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The path that the pack was opened by, joined with the file's path inside it.
    pub path: String,
    /// The line on which it starts.
    pub line: u32,
    /// The column at which it starts.
    pub column: u32,
    /// The line on which it ends.
    pub end_line: u32,
    /// The column just past the stretch.
    pub end_column: u32,
}

impl Diagnostics {
    pub(crate) fn new(mut found: Vec<Diagnostic>, sources: &Sources) -> Self {
        found.sort_by_key(Diagnostic::span);
        let mut list: Vec<Diagnostic> = Vec::with_capacity(found.len());
        for diagnostic in found {
            let mut same_place = list.iter().rev().take_while(|kept| kept.span() == diagnostic.span());
            if !same_place.any(|kept| *kept == diagnostic) {
                list.push(diagnostic);
            }
        }
        Self { list, sources: sources.clone() }
    }

    /// Each error and warning, in the order of their places.
    pub fn iter(&self) -> impl Iterator<Item = Report<'_>> {
        self.list.iter().map(|diagnostic| Report { diagnostic, sources: &self.sources })
    }

    /// Whether there is neither an error nor a warning.
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// How many are errors.
    pub fn errors(&self) -> usize {
        self.iter().filter(Report::is_error).count()
    }

    /// How many are warnings.
    pub fn warnings(&self) -> usize {
        self.list.len() - self.errors()
    }

    /// Each as [`Report::draw`] gives it, with an empty line after it. Of very many, it draws the first errors
    /// and counts the rest.
    pub fn draw(&self, colour: bool) -> String {
        let mut warnings_left = MOST_DRAWN.saturating_sub(self.errors());
        let has_room = |report: &Report| {
            report.is_error() || warnings_left.checked_sub(1).map(|less| warnings_left = less).is_some()
        };
        let mut out: String =
            self.iter().filter(has_room).take(MOST_DRAWN).map(|report| report.draw(colour) + "\n").collect();
        if self.list.len() > MOST_DRAWN {
            out += &format!(
                "… and {} more. `fief check --format short` lists them all.\n\n",
                self.list.len() - MOST_DRAWN
            );
        }
        out
    }
}

impl<'a> Report<'a> {
    /// Whether it stops the packs from loading. A warning does not.
    pub fn is_error(&self) -> bool {
        self.diagnostic.is_error()
    }

    /// Names the kind of mistake, such as `D010`.
    pub fn code(&self) -> &'a str {
        self.diagnostic.code.0
    }

    /// What is wrong, in one line.
    pub fn message(&self) -> &'a str {
        &self.diagnostic.message
    }

    /// Ways to put it right.
    pub fn mends(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.diagnostic.helps.iter().map(String::as_str)
    }

    /// The place of the mistake, if it has one.
    pub fn location(&self) -> Option<Location> {
        let span = self.diagnostic.span()?;
        let start = self.sources.position(span);
        let end = self.sources.position(Span { start: span.end, ..span });
        Some(Location {
            path: self.sources.file(span.file).path.clone(),
            line: start.line,
            column: start.column,
            end_line: end.line,
            end_column: end.column,
        })
    }

    /// The message, the lines at fault and the mends. It ends with a line break.
    pub fn draw(&self, colour: bool) -> String {
        self.diagnostic.draw(self.sources, colour)
    }

    /// `file:line:column: error[CODE]: message`, on one line.
    pub fn short(&self) -> String {
        self.diagnostic.short(self.sources)
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.draw(false).trim_end())
    }
}

/// The same text as `Display`, so that `unwrap` and a `main` that returns an error are readable.
impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostics {}

impl fmt::Debug for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.short())
    }
}

#[cfg(test)]
mod tests {
    use fief_lang::diagnostic::Code;

    use super::*;

    #[test]
    fn of_very_many_the_errors_are_drawn_first() {
        let warnings = (0..60).map(|n| Diagnostic::warning(Code("W001"), format!("odd {n}")));
        let all = Diagnostics::new(
            warnings.chain([Diagnostic::error(Code("T001"), "wrong")]).collect(),
            &Sources::default(),
        );
        let drawn = all.to_string();
        assert_eq!((drawn.matches("warning[").count(), drawn.matches("error[").count()), (49, 1));
        assert!(drawn.contains("and 11 more"), "{drawn}");
    }

    #[test]
    fn reports_come_in_order_of_place_and_only_once() {
        let mut sources = Sources::default();
        let file = sources.add("a.fief", "one\nLeón two\n");
        let early = Diagnostic::warning(Code("W001"), "early").label(Span { file, start: 0, end: 3 }, "here");
        let late = |message| {
            Diagnostic::error(Code("T001"), message)
                .label(Span { file, start: 10, end: 13 }, "here")
                .help("cut")
        };
        let all = Diagnostics::new(vec![late("late"), late("also"), early, late("late")], &sources);

        assert_eq!(all.iter().map(|report| report.message()).collect::<Vec<_>>(), ["early", "late", "also"]);
        assert_eq!((all.errors(), all.warnings(), all.is_empty()), (2, 1, false));
        let report = all.iter().nth(1).unwrap();
        assert_eq!(report.short(), "a.fief:2:6: error[T001]: late");
        assert_eq!(report.mends().collect::<Vec<_>>(), ["cut"]);
        let place = Location { path: "a.fief".into(), line: 2, column: 6, end_line: 2, end_column: 9 };
        assert_eq!(report.location(), Some(place));
        assert!(all.to_string().contains(&report.draw(false)));
        assert_eq!(format!("{all:?}"), all.to_string());
    }
}

//! A data file with its header understood: which rows count, and what their cells are for.

use fief_lang::diagnostic::Diagnostic;
use fief_lang::program::PackId;
use fief_lang::source::{FileId, Span};
use fief_store::{TableId, ValueType};
use smol_str::SmolStr;

use super::Reading;
use super::formula_errors::{self, is_formula_error, is_like_formula_error, is_overflow};
use super::header::{Header, HeaderKind};
use super::heading::{Field, Names, unmarked};
use super::lookup::mend_for;
use super::mistakes::{BAD_HEADER, DOUBTFUL_ROW, Mistakes, TOO_MANY_CELLS, quoted};
use super::naming::folded;
use super::rows::{Cell, Grid, Row};
use crate::content::pack::DataFile;

pub(super) struct Sheet<'a> {
    pub table: TableId,
    pub pack: PackId,
    pub delimiter: u8,
    pub header: HeaderKind,
    /// Up to the last that has a name.
    pub headings: Vec<Heading>,
    /// Whether the first column holds text, which may begin with `#` and be no comment.
    starts_with_text: bool,
    body: Grid<'a>,
}

/// One pack's file for one table, decoded.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub table: TableId,
    pub pack: PackId,
    pub data: &'a DataFile,
    pub file: FileId,
    pub text: &'a str,
}

pub(super) struct Heading {
    pub name: SmolStr,
    pub span: Span,
    pub field: Field,
}

/// What a line below the header is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RowKind {
    Data,
    /// Blank, a comment, or the fence of text that was copied from Markdown.
    Nothing,
    /// The header again.
    Header,
    /// It begins with `#`, and could be a comment or a row.
    Doubtful,
    /// It begins with a spreadsheet's error value.
    Broken,
}

impl<'a> Sheet<'a> {
    /// `None` if the file has no rows that can be read.
    pub fn open(reading: &mut Reading, source: Source<'a>) -> Option<Self> {
        let (sheet, outline) = (Sheet::open_loosely(reading, source)?, reading.outline);
        let table = &outline.schema[source.table];
        let column = |id| (Field::Column(id), outline.schema[id].name.as_str());
        let needed = match (table.relation(), outline.tables[source.table.index()].keyed_by) {
            (Some(ends), _) => vec![column(ends.from), column(ends.to)],
            (_, Some(id)) => vec![column(id)],
            _ => Vec::from_iter(table.keyed.then_some((Field::Key, "key"))),
        };
        let missing = needed.into_iter().find(|&(field, _)| sheet.position(field).is_none());
        match missing.and_then(|(_, name)| sheet.lacks(name, &table.name)) {
            Some(error) => reading.mistakes.add(error),
            None => return Some(sheet),
        }
        None
    }

    /// The error for a column that the file needs. There is none for a file without rows.
    pub fn lacks(&self, name: &str, table: &str) -> Option<Diagnostic> {
        let header = self.headings.iter().map(|heading| heading.span).reduce(Span::to)?;
        let message = format!("the header has no column `{name}`, which `{table}` needs");
        let error = Diagnostic::error(BAD_HEADER, message).label(header, "the header");
        let error = error.help(format!("add a column `{name}`, and fill it in each row"));
        Some(match self.header {
            HeaderKind::Given if name == "key" => error.help("if you add it empty, `fief keys` fills it"),
            _ if name == "key" => error.help("or run `fief keys`, which does that"),
            _ => error,
        })
    }

    /// The same, whichever columns it lacks.
    pub fn open_loosely(reading: &mut Reading, source: Source<'a>) -> Option<Self> {
        let (outline, Source { table, pack, data, file, text }) = (reading.outline, source);
        let names = Names::new(outline, table, pack);
        let header = match &data.format.columns {
            Some(columns) => Header::given(columns, text, file),
            None => Header::find(&names, text, file).map_err(|error| reading.mistakes.add(error)).ok()?,
        };
        if header.kind == HeaderKind::Missing {
            let warning = Diagnostic::warning(BAD_HEADER, "this file has no header and no rows")
                .label(Span { file, start: 0, end: 0 }, "this file");
            reading.mistakes.add(warning);
        }
        warn_of_rows_above(reading, &header);
        let Header { line, kind: header, .. } = header;
        let delimiter = line.delimiter;
        let body = Grid::new(&text[line.end..], file, line.end, delimiter);
        let body = body.map_err(|error| reading.mistakes.add(error)).ok()?;

        let mut sheet =
            Sheet { table, pack, delimiter, header, headings: vec![], starts_with_text: false, body };
        let width = line.cells.iter().rposition(|(name, _)| !name.is_empty()).map_or(0, |last| last + 1);
        let is_plain = |name: &str| unmarked(name) == folded(name) || name.contains("::");
        let plainly_named: Vec<_> = line
            .cells
            .iter()
            .filter(|(name, _)| is_plain(name))
            .flat_map(|(name, _)| names.field(name))
            .collect();
        for ((name, span), may_be_filler) in line.cells.iter().zip(sheet.fillers(&line.cells)).take(width) {
            let mut heading = Heading { name: name.clone(), span: *span, field: Field::Filler };
            let is_skipped = header == HeaderKind::Given && name.is_empty();
            if !is_skipped && (!may_be_filler || sheet.takes_an_x(reading, &names, name)) {
                // Beside `price`, the heading `price %` is another column.
                let field = names.field(name).map(|field| {
                    if !is_plain(name) && plainly_named.contains(&field) { Field::Unknown } else { field }
                });
                heading.field = sheet.checked(field, reading, &names, &heading);
            }
            sheet.headings.push(heading);
        }
        sheet.starts_with_text = matches!(sheet.headings.first(), Some(&Heading { field: Field::Column(id), .. })
            if outline.schema[id].ty == ValueType::Text);
        Some(sheet)
    }

    pub fn position(&self, field: Field) -> Option<usize> {
        self.headings.iter().position(|heading| heading.field == field)
    }

    /// For each heading, whether it is an `x` with nothing but `x` below.
    fn fillers(&self, header: &[(SmolStr, Span)]) -> Vec<bool> {
        let is_x = |text: &str| text.eq_ignore_ascii_case("x");
        let mut fillers: Vec<_> = header.iter().map(|(name, _)| is_x(name)).collect();
        self.body.rows_while(|row| {
            if !row.cells().next().is_some_and(|cell| cell.text.starts_with('#')) {
                for (filler, cell) in fillers.iter_mut().zip(row.cells()) {
                    *filler &= cell.text.is_empty() || is_x(cell.text);
                }
            }
            fillers.contains(&true)
        });
        fillers
    }

    /// Whether the table has a column `x` of its own, not yet met, for which `x` can be a value.
    fn takes_an_x(&self, reading: &Reading, names: &Names, name: &str) -> bool {
        let Ok(field @ Field::Column(id)) = names.field(name) else { return false };
        let ty = reading.outline.schema[id].ty;
        self.position(field).is_none()
            && matches!(ty, ValueType::Text | ValueType::Enum(_) | ValueType::Entity(_))
    }

    fn checked(
        &self,
        field: Result<Field, [&str; 2]>,
        reading: &mut Reading,
        names: &Names,
        heading: &Heading,
    ) -> Field {
        let (name, span) = (quoted(&heading.name), heading.span);
        let error = |message| Diagnostic::error(BAD_HEADER, message).label(span, "this heading");
        let mistake = match field {
            _ if is_formula_error(&heading.name) => {
                error(format!("the heading {name} is a spreadsheet's error value"))
                    .help("mend the formula, and save again")
            }
            Ok(Field::Unnamed) => return Field::Unnamed,
            Ok(Field::Unknown) => {
                reading.mistakes.warning(span, || names.unknown(&heading.name, span));
                return Field::Unknown;
            }
            Ok(Field::Column(id)) if reading.outline.columns[id.index()].pack > self.pack => {
                let declared = &reading.outline.columns[id.index()];
                reading.declared_later(&format!("the column {name}"), span, declared.pack, declared.span)
            }
            Ok(field) => match self.headings.iter().find(|earlier| earlier.field == field) {
                None => return field,
                Some(earlier) => error(format!("{name} names the same column as an earlier heading"))
                    .label(earlier.span, "the earlier one")
                    .help("keep one of the two"),
            },
            Err([a, b]) => {
                error(format!("the heading {name} could be `{a}` or `{b}`")).help(mend_for([a, b]))
            }
        };
        reading.mistakes.error(span, || mistake);
        Field::Unknown
    }

    /// Visits each line below the header, blank ones apart.
    pub fn each_row(&self, mut visit: impl FnMut(&Row, RowKind)) {
        let mut is_first = true;
        self.body.rows_while(|row| {
            let kind = self.kind_of(row, is_first);
            is_first &= kind == RowKind::Nothing;
            visit(row, kind);
            true
        });
    }

    fn kind_of(&self, row: &Row, is_first: bool) -> RowKind {
        let is_filler = |index: usize| self.headings.get(index).is_some_and(|h| h.field == Field::Filler);
        let mut filled =
            row.cells().enumerate().filter(|(at, cell)| !cell.text.is_empty() && !is_filler(*at));
        let Some((index, first)) = filled.next() else { return RowKind::Nothing };
        if first.text == "```" && filled.next().is_none() {
            return RowKind::Nothing;
        }
        if index == 0
            && let Some(rest) = first.text.strip_prefix('#')
        {
            let has_more = filled.next().is_some();
            let is_remark = rest.is_empty() || rest.starts_with([' ', '\t', '#']);
            let is_whole_row = has_more || self.headings.len() == 1;
            // A spreadsheet puts a comment in quotes if it has a comma, but leaves the other cells empty.
            return match first.in_quotes {
                _ if is_overflow(first.text) && !is_whole_row => RowKind::Nothing,
                _ if is_formula_error(first.text) => RowKind::Broken,
                Some(_) if self.starts_with_text && (has_more || !is_remark) => RowKind::Data,
                _ if has_more && is_like_formula_error(first.text) => RowKind::Doubtful,
                None if self.starts_with_text && is_whole_row && is_number_or_colour(rest) => {
                    RowKind::Doubtful
                }
                _ => RowKind::Nothing,
            };
        }
        let is_named = |(cell, heading): (Cell, &Heading)| match self.header {
            HeaderKind::Given => heading.name.is_empty() || unmarked(cell.text) == unmarked(&heading.name),
            _ => cell.text == heading.name,
        };
        // Only the first row is worth the slow comparison with the manifest's names.
        let may_be_header = self.headings.get(index).is_some_and(|heading| {
            heading.name == first.text || self.header == HeaderKind::Given && is_first
        });
        let is_header = may_be_header
            && (self.headings.len() > 1 || self.header == HeaderKind::Given && is_first)
            && row.cells().zip(&self.headings).take_while(|&pair| is_named(pair)).count()
                == self.headings.len();
        if is_header { RowKind::Header } else { RowKind::Data }
    }

    /// Reports a row that is neither data nor to be skipped.
    pub fn report_if_wrong(&self, row: &Row, kind: RowKind, mistakes: &mut Mistakes) {
        let (Some(cell), Some(heading)) = (row.cells().next(), self.headings.first()) else { return };
        match kind {
            RowKind::Broken => mistakes.in_cell(cell, &heading.name, || formula_errors::fault(cell.text)),
            RowKind::Doubtful => mistakes.error(cell.span, || {
                Diagnostic::error(
                    DOUBTFUL_ROW,
                    format!("{} could start a comment or a row", quoted(cell.text)),
                )
                .label(cell.span, "this cell")
                .help("for a comment, put a space after the `#`")
                .help("for text that starts with `#`, put an apostrophe in front of it")
            }),
            _ => {}
        }
    }

    /// Whether a row has no filled cell past the headings. If it has, that is reported.
    pub fn fits(&self, row: &Row, mistakes: &mut Mistakes) -> bool {
        if self.header == HeaderKind::Given || row.width() <= self.headings.len() {
            return true;
        }
        let Some(cell) = row.cells().skip(self.headings.len()).find(|cell| !cell.text.is_empty()) else {
            return true;
        };
        mistakes.error(cell.span, || {
            let last = quoted(self.headings.last().map_or("", |heading| &heading.name));
            let message =
                format!("this row has more cells than the header: {} comes after {last}", quoted(cell.text));
            let delimiter = if self.delimiter == b'\t' {
                "a tab".into()
            } else {
                format!("`{}`", self.delimiter as char)
            };
            Diagnostic::error(TOO_MANY_CELLS, message)
                .label(cell.span, "no heading is above this")
                .help(format!("if a cell of this row has {delimiter} in it, put that cell in quotes"))
        });
        false
    }
}

/// Whether a `#` in front of this may be part of a text, as in `#1 Army` and `#ff8800`.
fn is_number_or_colour(text: &str) -> bool {
    let is_word =
        text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_alphabetic()) && text[..1] != text[1..2];
    text.starts_with(|first: char| first.is_ascii_digit())
        || matches!(text.len(), 3 | 6 | 8) && text.bytes().all(|byte| byte.is_ascii_hexdigit()) && !is_word
}

/// Sorting a sheet together with its header leaves rows above it, which must not pass for a title.
fn warn_of_rows_above(reading: &mut Reading, header: &Header) {
    let width = header.line.filled();
    let like_a_row = header.titles.iter().find(|title| title.filled() >= width.clamp(2, 3));
    if let Some(title) = like_a_row.or(header.titles.get(3)) {
        let warning = Diagnostic::warning(DOUBTFUL_ROW, "this row is above the header, and is not read")
            .label(title.span(), "this row")
            .label(header.line.span(), "the header")
            .help("move the header to the top, or start the lines above it with `#`");
        reading.mistakes.add(warning);
    }
}

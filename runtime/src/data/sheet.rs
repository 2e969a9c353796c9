//! A data file with its header understood: which rows count, and what their cells are for.

use fief_lang::diagnostic::Diagnostic;
use fief_lang::program::PackId;
use fief_lang::source::{FileId, Span};
use fief_store::{TableId, ValueType};
use smol_str::SmolStr;

use super::Reading;
use super::header::{Field, Header, Names};
use super::mistakes::{BAD_HEADER, DOUBTFUL_ROW, quoted};
use super::rows::{Grid, Row};

pub(super) struct Sheet<'a> {
    pub table: TableId,
    pub delimiter: u8,
    /// Up to the last that has a name.
    pub headings: Vec<Heading>,
    /// Whether the first column holds text, which may begin with `#` and be no comment.
    starts_with_text: bool,
    body: Grid<'a>,
}

pub(super) struct Heading {
    pub name: SmolStr,
    pub span: Span,
    pub field: Field,
}

/// What a line below the header is.
#[derive(PartialEq)]
pub(super) enum RowKind {
    Data,
    /// Blank, a comment, or the fence of text that was copied from Markdown.
    Nothing,
    /// The header again.
    Header,
    /// It begins with `#`, and could be a comment or a row.
    Doubtful,
}

impl<'a> Sheet<'a> {
    /// `None` if the file has no rows that can be read.
    pub fn open(
        reading: &mut Reading,
        table: TableId,
        pack: PackId,
        file: FileId,
        text: &'a str,
    ) -> Option<Self> {
        let (sheet, schema) =
            (Sheet::open_loosely(reading, table, pack, file, text)?, &reading.outline.schema);
        let needed = match schema[table].relation() {
            Some(ends) => vec![(Field::Column(ends.from), "from"), (Field::Column(ends.to), "to")],
            None => Vec::from_iter(schema[table].keyed.then_some((Field::Key, "key"))),
        };
        let header = sheet.headings.iter().map(|heading| heading.span).reduce(Span::to);
        let Some(((_, name), header)) = needed.into_iter().find(|&(field, _)| !sheet.has(field)).zip(header)
        else {
            return Some(sheet);
        };
        let message = format!("the header has no column `{name}`, which `{}` needs", schema[table].name);
        let error = Diagnostic::error(BAD_HEADER, message).label(header, "the header");
        let error = error.mend(format!("add a column `{name}`, and fill it in each row"));
        reading.mistakes.add(if name == "key" {
            error.mend("or run `fief keys`, which does that")
        } else {
            error
        });
        None
    }

    /// The same, whichever columns it lacks.
    pub fn open_loosely(
        reading: &mut Reading,
        table: TableId,
        pack: PackId,
        file: FileId,
        text: &'a str,
    ) -> Option<Self> {
        let outline = reading.outline;
        let names = Names::new(outline, table, pack);
        let header = names.find_header(text, file).map_err(|error| reading.mistakes.add(error)).ok()?;
        let Some(header) = header else {
            let warning = Diagnostic::warning(BAD_HEADER, "this file has no header and no rows")
                .label(Span { file, start: 0, end: 0 }, "this file");
            reading.mistakes.add(warning);
            let body = Grid::new("", file, 0, b',').ok()?;
            return Some(Sheet { table, delimiter: b',', headings: vec![], starts_with_text: false, body });
        };
        warn_of_rows_above(reading, &header);
        let Header { line, .. } = header;
        let delimiter = line.delimiter;
        let body = Grid::new(&text[line.end..], file, line.end, delimiter);
        let body = body.map_err(|error| reading.mistakes.add(error)).ok()?;

        let mut sheet = Sheet { table, delimiter, headings: vec![], starts_with_text: false, body };
        let fillers = sheet.fillers(&line.cells);
        let width = line.cells.iter().rposition(|(name, _)| !name.is_empty()).map_or(0, |last| last + 1);
        for ((name, span), may_be_filler) in line.cells.into_iter().zip(fillers).take(width) {
            let mut heading = Heading { name, span, field: Field::Filler };
            if !may_be_filler || sheet.takes_an_x(reading, &names, &heading.name) {
                heading.field = sheet.field_for(reading, &names, pack, &heading);
            }
            sheet.headings.push(heading);
        }
        sheet.starts_with_text = matches!(sheet.headings.first(), Some(&Heading { field: Field::Column(id), .. })
            if outline.schema[id].ty == ValueType::Text);
        Some(sheet)
    }

    fn has(&self, field: Field) -> bool {
        self.headings.iter().any(|heading| heading.field == field)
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
        !self.has(field) && matches!(ty, ValueType::Text | ValueType::Enum(_) | ValueType::Entity(_))
    }

    fn field_for(&self, reading: &mut Reading, names: &Names, pack: PackId, heading: &Heading) -> Field {
        let (name, span) = (quoted(&heading.name), heading.span);
        let error = |message| Diagnostic::error(BAD_HEADER, message).label(span, "this heading");
        let mistake = match names.field(&heading.name) {
            Ok(Field::Unnamed) => return Field::Unnamed,
            Ok(Field::Unknown) => {
                reading.mistakes.warning(span, || names.unknown(&heading.name, span));
                return Field::Unknown;
            }
            Ok(Field::Column(id)) if reading.outline.columns[id.index()].pack > pack => {
                let declared = &reading.outline.columns[id.index()];
                reading.declared_later(&format!("the column {name}"), span, declared.pack, declared.span)
            }
            Ok(field) => match self.headings.iter().find(|earlier| earlier.field == field) {
                None => return field,
                Some(earlier) => error(format!("{name} names the same column as an earlier heading"))
                    .label(earlier.span, "the earlier one")
                    .mend("keep one of the two"),
            },
            Err([a, b]) => error(format!("the heading {name} could be `{a}` or `{b}`"))
                .mend("write it in the same letter case as its column"),
        };
        reading.mistakes.error(span, || mistake);
        Field::Unknown
    }

    /// Visits each line below the header, blank ones apart.
    pub fn each_row(&self, mut visit: impl FnMut(&Row, RowKind)) {
        self.body.rows_while(|row| {
            visit(row, self.kind_of(row));
            true
        });
    }

    fn kind_of(&self, row: &Row) -> RowKind {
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
            // A spreadsheet puts a comment in quotes if it has a comma, but leaves the other cells empty.
            return match first.in_quotes {
                _ if has_more && is_spreadsheet_error(first.text) => RowKind::Doubtful,
                Some(_) if self.starts_with_text && (has_more || !is_remark) => RowKind::Data,
                None if self.starts_with_text && !is_remark && (has_more || self.headings.len() == 1) => {
                    RowKind::Doubtful
                }
                _ => RowKind::Nothing,
            };
        }
        let is_header = self.headings.len() > 1
            && self.headings.get(index).is_some_and(|heading| heading.name == first.text)
            && row.cells().map(|cell| cell.text).take(self.headings.len()).eq(self.names());
        if is_header { RowKind::Header } else { RowKind::Data }
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.headings.iter().map(|heading| heading.name.as_str())
    }
}

/// What a spreadsheet saves for a formula that fails.
pub(super) fn is_spreadsheet_error(text: &str) -> bool {
    ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"].contains(&text)
}

/// Sorting a sheet together with its header leaves rows above it, which must not pass for a title.
fn warn_of_rows_above(reading: &mut Reading, header: &Header) {
    let width = header.line.filled();
    let like_a_row = header.titles.iter().find(|title| title.filled() >= width.clamp(2, 3));
    if let Some(title) = like_a_row.or(header.titles.get(3)) {
        let warning = Diagnostic::warning(DOUBTFUL_ROW, "this row is above the header, and is not read")
            .label(title.span(), "this row")
            .label(header.line.span(), "the header")
            .mend("move the header to the top, or start the lines above it with `#`");
        reading.mistakes.add(warning);
    }
}

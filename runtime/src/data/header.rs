//! Finds a file's header and delimiter, and what each heading stands for.

use std::cmp::Reverse;

use fief_lang::diagnostic::Diagnostic;
use fief_lang::program::{Outline, PackId};
use fief_lang::source::{FileId, Span};
use fief_store::{ColumnId, TableId};
use smol_str::SmolStr;

use super::mistakes::{BAD_HEADER, UNKNOWN_COLUMN, quoted};
use super::naming::folded;
use super::rows::Grid;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many lines are tried as the header, not counting blank ones and comments.
const MOST_LINES_TRIED: usize = 30;

/// What the cells under a heading are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    Key,
    Column(ColumnId),
    /// Under a name that the table does not have.
    Unknown,
    Unnamed,
    /// An `x` over a column of `x`s, which some games' files end each row with.
    Filler,
}

/// The names that one table's headings may have.
pub(super) struct Names<'a> {
    outline: &'a Outline,
    table: TableId,
    /// Present names come before former ones, and the pack's own before those of later packs.
    ranks: [Vec<Name<'a>>; 3],
}

struct Name<'a> {
    exact: &'a str,
    folded: String,
    field: Field,
}

/// A line split into cells.
pub(super) struct Line {
    pub cells: Vec<(SmolStr, Span)>,
    pub delimiter: u8,
    /// Where the next line starts.
    pub end: usize,
}

pub(super) struct Header {
    pub line: Line,
    /// The lines above that are neither blank nor comments.
    pub titles: Vec<Line>,
}

impl Line {
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|(text, _)| !text.is_empty()).count()
    }

    pub fn span(&self) -> Span {
        self.cells.iter().map(|&(_, span)| span).reduce(Span::to).unwrap_or_default()
    }

    /// A lone `#` in front of other cells heads a column of row numbers.
    fn is_comment(&self) -> bool {
        self.cells
            .first()
            .is_some_and(|(text, _)| text.starts_with('#') && (text != "#" || self.filled() == 1))
    }
}

impl<'a> Names<'a> {
    pub fn new(outline: &'a Outline, table: TableId, pack: PackId) -> Names<'a> {
        let name = |exact, field| Name { exact, folded: folded(exact), field };
        let [mut present, mut former, mut later] = [vec![], vec![], vec![]];
        present.extend(outline.schema[table].keyed.then(|| name("key", Field::Key)));
        for &id in &outline.schema[table].columns {
            let column = &outline.schema[id];
            let is_later = outline.columns[id.index()].pack > pack;
            if is_later { &mut later } else { &mut present }.push(name(&column.name, Field::Column(id)));
            if is_later { &mut later } else { &mut former }
                .extend(column.was.as_deref().map(|was| name(was, Field::Column(id))));
        }
        Names { outline, table, ranks: [present, former, later] }
    }

    /// What a heading stands for, or the two names that it is torn between.
    pub fn field(&self, heading: &str) -> Result<Field, [&'a str; 2]> {
        let wanted = folded(heading);
        for rank in &self.ranks {
            if let Some(name) = rank.iter().find(|name| name.exact == heading) {
                return Ok(name.field);
            }
            let mut alike = rank.iter().filter(|name| name.folded == wanted);
            match (alike.next(), alike.next()) {
                (Some(a), Some(b)) => return Err([a.exact, b.exact]),
                (Some(name), None) => return Ok(name.field),
                _ => {}
            }
        }
        Ok(if heading.is_empty() { Field::Unnamed } else { Field::Unknown })
    }

    fn present(&self) -> impl Iterator<Item = &'a str> {
        self.ranks[0].iter().map(|name| name.exact)
    }

    fn listed(&self) -> String {
        let table = &self.outline.schema[self.table].name;
        format!("the columns of `{table}` are: {}", self.present().collect::<Vec<_>>().join(", "))
    }

    pub fn unknown(&self, heading: &str, span: Span) -> Diagnostic {
        let schema = &self.outline.schema;
        let (table, wanted) = (&schema[self.table].name, folded(heading));
        let mut variables = schema.variables.iter().filter(|variable| variable.owner == Some(self.table));
        let mend = if variables.any(|variable| folded(&variable.name) == wanted) {
            "a variable takes no data: set it in an `on start` event, or make it a column".into()
        } else if wanted == "key" {
            format!("to give its rows keys, declare it as `table {table} keyed`")
        } else {
            self.listed()
        };
        Diagnostic::warning(UNKNOWN_COLUMN, format!("`{table}` has no column {}", quoted(heading)))
            .did_you_mean(heading, self.present())
            .label(span, "the cells below are not read")
            .mend(mend)
    }

    /// How many different columns a line names.
    fn named_by(&self, line: &Line) -> usize {
        let mut seen = vec![];
        for field in line.cells.iter().map(|(text, _)| self.field(text)) {
            if !matches!(field, Ok(Field::Unknown | Field::Unnamed)) && !seen.contains(&field) {
                seen.push(field);
            }
        }
        seen.len()
    }

    /// The header is the line that names the most columns, under the delimiter that makes it so.
    /// A file with nothing but blank lines and comments has none.
    pub fn find_header(&self, text: &str, file: FileId) -> Result<Option<Header>, Diagnostic> {
        let mut delimiters = DELIMITERS.to_vec();
        let mut tried: Vec<Vec<Line>> = vec![];
        let mut end = 0;
        for raw in text.split_inclusive('\n') {
            end += raw.len();
            if let Some(stated) = stated_delimiter(raw) {
                delimiters = vec![stated];
                continue;
            }
            let splits: Vec<_> =
                delimiters.iter().map(|&delimiter| split(raw, file, end, delimiter)).collect();
            let is_numbered =
                splits.iter().any(|line| line.cells.first().is_some_and(|(text, _)| text == "#"));
            let is_comment = splits.iter().all(Line::is_comment) || (!is_numbered && splits[0].is_comment());
            if is_comment || splits.iter().any(|line| line.filled() == 0) {
                continue;
            }
            let is_certain = splits.iter().any(|line| self.named_by(line) == line.filled().max(2));
            tried.push(splits);
            if is_certain || tried.len() == MOST_LINES_TRIED {
                break;
            }
        }
        let candidates = tried.iter().enumerate().flat_map(|(row, splits)| {
            splits
                .iter()
                .enumerate()
                .map(move |(way, line)| (self.named_by(line), Reverse(row), line.cells.len(), Reverse(way)))
        });
        let Some((named, Reverse(row), _, Reverse(way))) = candidates.max() else { return Ok(None) };
        let line = tried[row].swap_remove(way);
        if named == 0 {
            let message = format!("this file has no header that names a column of `{}`", self.table_name());
            return Err(Diagnostic::error(BAD_HEADER, message)
                .did_you_mean(line.cells.first().map_or("", |(text, _)| text), self.present())
                .label(line.span(), "the first row")
                .mend("start the file with a row of column names, parted by `,`, `;` or tabs")
                .mend(self.listed()));
        }
        let titles = tried.drain(..row).flatten().filter(|title| title.delimiter == line.delimiter).collect();
        Ok(Some(Header { line, titles }))
    }

    fn table_name(&self) -> &str {
        &self.outline.schema[self.table].name
    }
}

/// The `;` of Excel's `sep=;`.
fn stated_delimiter(line: &str) -> Option<u8> {
    let line = line.trim_start_matches([' ', '"']);
    let stated = line.get(..4).filter(|start| start.eq_ignore_ascii_case("sep=")).and(line.as_bytes().get(4));
    stated.copied().filter(|&byte| byte == b'\t' || (byte.is_ascii_punctuation() && byte != b'"'))
}

/// A line whose quotes are not in order under this delimiter counts as one cell.
fn split(raw: &str, file: FileId, end: usize, delimiter: u8) -> Line {
    let start = end - raw.len();
    let mut cells = vec![];
    match Grid::new(raw, file, start, delimiter) {
        Ok(grid) => grid.rows_while(|row| {
            cells.extend(row.cells().map(|cell| (cell.text.into(), cell.span)));
            false
        }),
        Err(_) => {
            let span = Span { file, start: start as u32, end: (start + raw.trim_end().len()) as u32 };
            cells.push((raw.trim().trim_start_matches('"').into(), span));
        }
    }
    Line { cells, delimiter, end }
}

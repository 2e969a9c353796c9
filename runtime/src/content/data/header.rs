//! Finds a file's header and delimiter.

use std::cmp::Reverse;

use fief_lang::diagnostic::Diagnostic;
use fief_lang::source::{FileId, Span};
use smol_str::SmolStr;

use super::formula_errors::{is_formula_error, is_overflow};
use super::heading::{Field, Names};
use super::mistakes::BAD_HEADER;
use super::rows::{Grid, is_blank};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many lines are tried as the header, not counting blank ones and comments.
const MOST_LINES_TRIED: usize = 30;

/// A line split into cells.
pub(super) struct Line {
    pub cells: Vec<(SmolStr, Span)>,
    pub delimiter: u8,
    /// Where the next line starts.
    pub end: usize,
}

pub(super) struct Header {
    pub line: Line,
    pub kind: HeaderKind,
    /// The lines above that are neither blank nor comments.
    pub titles: Vec<Line>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum HeaderKind {
    Row,
    Comment,
    /// The manifest's `columns`.
    Given,
    /// The file has nothing but blank lines and comments.
    Missing,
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
        self.cells.first().is_some_and(|(text, _)| {
            let is_broken = is_formula_error(text) && !is_overflow(text);
            text.starts_with('#') && (text != "#" || self.filled() == 1) && !is_broken
        })
    }
}

/// The start of a file, with each line split by each delimiter that it may have.
struct Opening {
    /// The comments above the first other line, without their `#`.
    comments: Vec<Line>,
    lines: Vec<Vec<Line>>,
    /// Where the line after a `sep=` starts.
    start: usize,
    delimiters: Vec<u8>,
}

impl Opening {
    /// Stops at the first line that `is_enough`.
    fn of(text: &str, file: FileId, is_enough: impl Fn(&Line) -> bool) -> Opening {
        let mut opening =
            Opening { comments: vec![], lines: vec![], start: 0, delimiters: DELIMITERS.into() };
        let mut end = 0;
        for raw in text.split_inclusive('\n') {
            end += raw.len();
            if let Some(stated) = stated_delimiter(raw) {
                (opening.delimiters, opening.start) = (vec![stated], end);
                continue;
            }
            let all_ways = |raw| opening.delimiters.iter().map(move |&mark| split(raw, file, end, mark));
            let splits: Vec<_> = all_ways(raw).collect();
            let is_numbered =
                splits.iter().any(|line| line.cells.first().is_some_and(|(text, _)| text == "#"));
            let is_comment = splits.iter().all(Line::is_comment) || (!is_numbered && splits[0].is_comment());
            if is_comment && opening.lines.is_empty() {
                let rest = raw.trim_start_matches(is_blank).trim_start_matches('#');
                opening.comments.extend(all_ways(rest).map(|mut line| {
                    // A spreadsheet may have put the `#` inside quotes.
                    line.cells
                        .iter_mut()
                        .for_each(|(text, _)| *text = text.trim_start_matches('#').trim().into());
                    line
                }));
            }
            if is_comment || splits.iter().any(|line| line.filled() == 0) {
                continue;
            }
            let is_last = splits.iter().any(&is_enough);
            opening.lines.push(splits);
            if is_last || opening.lines.len() == MOST_LINES_TRIED {
                break;
            }
        }
        opening
    }
}

impl Header {
    /// The delimiter is the one that gives the most rows all their cells. Among equals a comma comes last,
    /// since it is also a decimal mark.
    pub fn given(columns: &[(SmolStr, Span)], text: &str, file: FileId) -> Header {
        let Opening { lines, start, delimiters, .. } = Opening::of(text, file, |_| false);
        let reaching =
            |way: usize, cells| lines.iter().filter(|splits| splits[way].cells.len() >= cells).count();
        let way = (0..delimiters.len()).max_by_key(|&way| {
            let parted = reaching(way, 2);
            (reaching(way, columns.len()), parted, parted > 0 && delimiters[way] != b',', Reverse(way))
        });
        let line = Line { cells: columns.into(), delimiter: delimiters[way.unwrap_or(0)], end: start };
        Header { line, kind: HeaderKind::Given, titles: vec![] }
    }

    /// The header is the line that names the most columns, under the delimiter that makes it so.
    pub fn find(names: &Names, text: &str, file: FileId) -> Result<Header, Diagnostic> {
        let Opening { comments, mut lines, .. } =
            Opening::of(text, file, |line| named_by(names, line) == line.filled().max(2));
        let candidates = lines.iter().enumerate().flat_map(|(row, splits)| {
            let ranked = move |(way, line): (usize, &Line)| {
                (named_by(names, line), Reverse(row), line.cells.len(), Reverse(way))
            };
            splits.iter().enumerate().map(ranked)
        });
        let best = candidates.max().map(|(_, Reverse(row), _, Reverse(way))| (row, way));
        let rival = best.map(|(row, way)| &lines[row][way]);
        let likeliest = comments.iter().filter(|line| named_by(names, line) > 0).max_by_key(|line| line.end);
        let likeliest = likeliest.map(Line::span);
        if let Some(line) = commented_header(names, comments, rival) {
            return Ok(Header { line, kind: HeaderKind::Comment, titles: vec![] });
        }
        let Some((row, way)) = best else {
            let line = Line { cells: vec![], delimiter: b',', end: text.len() };
            return Ok(Header { line, kind: HeaderKind::Missing, titles: vec![] });
        };
        let line = lines[row].swap_remove(way);
        if named_by(names, &line) == 0 {
            let table = names.table_name();
            let error = Diagnostic::error(
                BAD_HEADER,
                format!("this file has no header that names a column of `{table}`"),
            );
            if let Some(comment) = likeliest {
                return Err(error
                    .label(
                        comment,
                        "this is read as a comment, since it starts with `#` and names only one column",
                    )
                    .help("if it is the header, take the `#` out")
                    .help(names.listed()));
            }
            return Err(error
                .did_you_mean(line.cells.first().map_or("", |(text, _)| text), names.present())
                .label(line.span(), "the first row")
                .help("start the file with a row of column names, parted by `,`, `;` or tabs")
                .help(format!("or list them in `pack.toml`, as `columns = [\"…\"]` under `[data.{table}]`"))
                .help(names.listed()));
        }
        let titles = lines.drain(..row).flatten().filter(|title| title.delimiter == line.delimiter).collect();
        Ok(Header { line, kind: HeaderKind::Row, titles })
    }
}

fn named(names: &Names, heading: &str) -> Option<Result<Field, ()>> {
    Some(names.field(heading).map_err(|_| ()))
        .filter(|field| !matches!(field, Ok(Field::Unknown | Field::Unnamed)))
}

/// How many different columns a line names.
fn named_by(names: &Names, line: &Line) -> usize {
    let mut seen = vec![];
    for field in line.cells.iter().filter_map(|(text, _)| named(names, text)) {
        if !seen.contains(&field) {
            seen.push(field);
        }
    }
    seen.len()
}

/// The comment that is a header, unless `rival`, the best of the other lines, is one too. A row can name a
/// column by chance, as that of a good called Port does, but not in the place where the comment has it.
fn commented_header(names: &Names, comments: Vec<Line>, rival: Option<&Line>) -> Option<Line> {
    let is_header = |line: &Line| named_by(names, line) >= line.filled().clamp(1, 2);
    let comment = comments
        .into_iter()
        .filter(is_header)
        .max_by_key(|line| (named_by(names, line), line.cells.len(), line.end, line.delimiter == b','))?;
    let Some(rival) = rival else { return Some(comment) };
    let agrees = rival.cells.iter().zip(&comment.cells).any(|((ours, _), (theirs, _))| {
        named(names, ours).is_some_and(|field| Some(field) == named(names, theirs))
    });
    // A word alone may be a title, which only the rows can tell.
    let is_narrow = comment.cells.len() == 1 && rival.filled() > 1;
    (!is_header(rival) && !agrees && !is_narrow).then_some(comment)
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

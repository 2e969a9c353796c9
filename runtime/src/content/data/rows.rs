//! Splits text into rows and cells that know their places.

use std::borrow::Cow;

use fief_lang::diagnostic::Diagnostic;
use fief_lang::source::{FileId, Span};

use super::mistakes::BAD_QUOTE;

/// A stretch of a file that is ready to split.
pub(super) struct Grid<'a> {
    /// As long as the stretch, and with each cell in the same place, so that offsets hold for both.
    bytes: Cow<'a, [u8]>,
    start: Span,
    delimiter: u8,
}

pub(super) struct Row<'a> {
    grid: &'a Grid<'a>,
    record: &'a csv::StringRecord,
    offset: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    /// Without the spaces around it.
    pub text: &'a str,
    /// What stands between its quotes, if it has any.
    pub in_quotes: Option<&'a str>,
    pub span: Span,
}

pub(super) fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{200b}' | '\u{feff}')
}

impl<'a> Grid<'a> {
    /// `text` begins a line, at `offset` in the file.
    ///
    /// The csv crate takes a quote after spaces for text, and lets an unclosed one swallow the rest
    /// of the file. So each quote is checked here, and moved in front of its cell's spaces.
    pub fn new(text: &'a str, file: FileId, offset: usize, delimiter: u8) -> Result<Grid<'a>, Diagnostic> {
        let start = Span { file, start: offset as u32, end: offset as u32 };
        let mut grid = Grid { bytes: text.as_bytes().into(), start, delimiter };
        let is_padding = |c: char| is_blank(c) && c != '\n' && c != char::from(delimiter);
        let is_border = |c: Option<char>| c.is_none_or(|c| c == '\n' || c == char::from(delimiter));
        let (mut done, mut in_comment) = (0, text.trim_start_matches(is_padding).starts_with('#'));
        while let Some(open) = text[done..].find('"').map(|at| done + at) {
            if let Some(line_end) = text[done..open].rfind('\n') {
                in_comment = text[done + line_end + 1..].trim_start_matches(is_padding).starts_with('#');
            }
            done = open + 1;
            let before = text[..open].trim_end_matches(is_padding);
            if in_comment {
                grid.bytes.to_mut()[open] = b' ';
            } else if is_border(before.chars().next_back()) {
                let close = closing_quote(text, open).ok_or_else(|| grid.unclosed(open))?;
                done = close + 1;
                if !is_border(text[done..].trim_start_matches(is_padding).chars().next()) {
                    let is_one_line = !text[open..close].contains('\n');
                    return Err(if is_one_line { grid.overrun(open, done) } else { grid.unclosed(open) });
                }
                if before.len() < open {
                    grid.bytes.to_mut()[before.len()..done].rotate_left(open - before.len());
                }
            }
        }
        Ok(grid)
    }

    fn span(&self, start: usize, end: usize) -> Span {
        Span { start: self.start.start + start as u32, end: self.start.start + end as u32, ..self.start }
    }

    fn unclosed(&self, open: usize) -> Diagnostic {
        Diagnostic::error(BAD_QUOTE, "this quote is never closed")
            .label(self.span(open, open + 1), "the cell starts here")
            .help("end the cell with `\"`; inside quotes, a quote is written `\"\"`")
    }

    fn overrun(&self, open: usize, end: usize) -> Diagnostic {
        Diagnostic::error(BAD_QUOTE, "this cell goes on after its closing quote")
            .label(self.span(open, end), "the quotes end here")
            .help("put the whole cell in quotes, and write each quote inside it as `\"\"`")
    }

    /// Visits each line that is not empty, for as long as `visit` gives true.
    pub fn rows_while(&self, mut visit: impl FnMut(&Row) -> bool) {
        // The crate would skip a byte-order mark, and the lengths of the first row would be off.
        let skipped = if self.bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(self.delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(&self.bytes[skipped..]);
        let mut record = csv::StringRecord::new();
        // Valid text in memory, with rows of any length, leaves the reader nothing to fail on.
        while let Ok(true) = reader.read_record(&mut record) {
            let after_last = skipped + record.position().map_or(0, |position| position.byte() as usize);
            let offset = after_last + self.bytes[after_last..].iter().take_while(|&&b| b == b'\n').count();
            if !visit(&Row { grid: self, record: &record, offset }) {
                break;
            }
        }
    }
}

fn closing_quote(text: &str, open: usize) -> Option<usize> {
    let mut at = open + 1;
    loop {
        at += text[at..].find('"')?;
        if !text[at + 1..].starts_with('"') {
            return Some(at);
        }
        at += 2;
    }
}

impl<'a> Row<'a> {
    pub fn cells(&self) -> impl Iterator<Item = Cell<'a>> + use<'a> {
        let (grid, mut offset) = (self.grid, self.offset);
        self.record.iter().map(move |field| {
            let start = offset;
            // Nearly every cell is bare, and this spares it the decoding of characters.
            if let (Some(b'#'..=b'~'), Some(b'!'..=b'~')) = (grid.bytes.get(start), field.as_bytes().last()) {
                offset += field.len() + 1;
                return Cell { text: field, in_quotes: None, span: grid.span(start, start + field.len()) };
            }
            let text = field.trim_matches(is_blank);
            if grid.bytes.get(start) != Some(&b'"') {
                offset += field.len() + 1;
                let indent = field.len() - field.trim_start_matches(is_blank).len();
                return Cell {
                    text,
                    in_quotes: None,
                    span: grid.span(start + indent, start + indent + text.len()),
                };
            }
            let end = (start + field.len() + field.matches('"').count() + 2).min(grid.bytes.len());
            offset = end + 1;
            let padding = grid.bytes[start..end].iter().rev().take_while(|&&byte| byte != b'"').count();
            Cell {
                text,
                in_quotes: field.get(..field.len().saturating_sub(padding)),
                span: grid.span(start, end),
            }
        })
    }

    /// How many cells it has, empty ones included.
    pub fn width(&self) -> usize {
        self.record.len()
    }

    /// The cell at a position, if it is filled.
    pub fn filled(&self, position: Option<usize>) -> Option<Cell<'a>> {
        self.cells().nth(position?).filter(|cell| !cell.text.is_empty())
    }

    pub fn filled_cells(&self) -> impl Iterator<Item = Cell<'a>> + use<'a> {
        self.cells().filter(|cell| !cell.text.is_empty())
    }

    /// The empty stretch at the start of its line.
    pub fn start(&self) -> Span {
        self.grid.span(self.offset, self.offset)
    }

    /// The place of its first filled cell.
    pub fn span(&self) -> Span {
        self.filled_cells().next().map_or(self.start(), |cell| cell.span)
    }
}

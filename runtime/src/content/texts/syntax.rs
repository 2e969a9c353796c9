//! Parses a Fluent file, and puts its mistakes into a translator's words.

use std::ops::Range;

use fief_lang::diagnostic::Diagnostic;
use fief_lang::source::{FileId, Span};
use fluent_syntax::ast::Resource;
use fluent_syntax::parser::{self, ErrorKind, ParserError};

use super::{BAD_SYNTAX, TOO_LARGE};

/// The parser may call itself for each brace and bracket of an entry.
const MOST_OPENED: usize = 200;
const MOST_ERRORS: usize = 100;

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub file: FileId,
    pub text: &'a str,
}

impl<'a> Source<'a> {
    pub fn span(self, range: Range<usize>) -> Span {
        let end = self.text.ceil_char_boundary(range.end);
        Span { file: self.file, start: self.text.floor_char_boundary(range.start) as u32, end: end as u32 }
    }

    /// That of a piece of the tree, which borrows from the text.
    pub fn span_of(self, piece: &str) -> Span {
        let start = piece.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr()).min(self.text.len());
        self.span(start..start + piece.len())
    }

    /// With a mistake, it has the entries that could be read.
    pub fn parse(self, found: &mut Vec<Diagnostic>) -> Resource<&'a str> {
        if let Some(refusal) = self.unsafe_to_parse() {
            found.push(refusal);
            return Resource { body: vec![] };
        }
        parser::parse(self.text).unwrap_or_else(|(resource, errors)| {
            found.extend(errors.iter().take(MOST_ERRORS).map(|error| self.explained(error)));
            resource
        })
    }

    /// What would overflow the parser's stack, or have it cut a letter in two. No entry goes on past a comment, or
    /// past a line that starts with an id and `=`.
    fn unsafe_to_parse(self) -> Option<Diagnostic> {
        let (mut opened, mut start) = (0, 0);
        for line in self.text.split_inclusive('\n') {
            let id = line.trim_start_matches(|letter: char| {
                letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-')
            });
            if line.starts_with('#') || id.len() < line.len() && id.trim_start_matches(' ').starts_with('=') {
                opened = 0;
            }
            for (at, mark) in line.match_indices(['{', '(', '\\']).filter(|_| !line.starts_with('#')) {
                let here = self.span(start + at..start + at + 1);
                opened += usize::from(mark != "\\");
                if opened > MOST_OPENED {
                    let error = Diagnostic::error(
                        TOO_LARGE,
                        format!("this message has over {MOST_OPENED} braces and brackets"),
                    );
                    return Some(
                        error
                            .label(here, "this is one too many")
                            .help("move a part of it to a message of its own"),
                    );
                }
                if mark == "\\" && opened > 0 && !is_escape(&line[at..]) {
                    let error =
                        Diagnostic::error(BAD_SYNTAX, "this escape lacks its digits").label(here, "here");
                    return Some(error.help("write `\\u` and four hexadecimal digits, or the letter itself"));
                }
            }
            start += line.len();
        }
        None
    }

    fn explained(self, error: &ParserError) -> Diagnostic {
        let found = self.text.get(error.pos.start..).and_then(|rest| rest.chars().next());
        if found.is_some_and(|found| found.is_whitespace() && !found.is_ascii()) {
            return Diagnostic::error(
                BAD_SYNTAX,
                "a no-break or other special space stands outside the words",
            )
            .label(self.span(error.pos.start..error.pos.start + 1), "here")
            .help("type a plain space in its place");
        }
        let help = match error.kind {
            ErrorKind::ExpectedMessageField { .. }
            | ErrorKind::ExpectedTermField { .. }
            | ErrorKind::MissingValue => {
                "write the words after the `=`, or put `#` before the line until they are there"
            }
            ErrorKind::MissingDefaultVariant | ErrorKind::MultipleDefaultVariants => {
                "mark one variant with a star, as in `*[other]`"
            }
            ErrorKind::UnbalancedClosingBrace => "for a brace itself, write `{ \"}\" }`",
            _ => "write `id = words`, with each further line indented, and a value as `{ $name }`",
        };
        // The parser often notices only at the next entry, which is not at fault.
        let last = error.slice.as_ref().map_or(usize::MAX, |entry| {
            entry.start + self.text.get(entry.clone()).map_or(0, |it| it.trim_end().len())
        });
        let at = error.pos.start.min(last.saturating_sub(1));
        Diagnostic::error(
            BAD_SYNTAX,
            format!("this is not valid Fluent: {}", error.kind.to_string().replace('\n', "\\n")),
        )
        .label(self.span(at..at + 1), "here")
        .help(help)
    }
}

fn is_escape(text: &str) -> bool {
    let digits = |count: usize| {
        text.as_bytes().get(2..2 + count).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
    };
    match text.as_bytes().get(1) {
        Some(b'u') => digits(4),
        Some(b'U') => digits(6),
        _ => true,
    }
}

//! The parts of a script that are shown in colours of their own.

use std::ops::Range;

use crate::complete::KEYWORDS;
use crate::lex::{self, Kind};
use crate::source::FileId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Keyword,
    Number,
    Text,
    Comment,
}

/// Beside [`KEYWORDS`], those that a line of the REPL can hold.
const FREE_WORDS: [&str; 11] =
    ["fn", "const", "on", "after", "until", "within", "order", "by", "desc", "limit", "randomly"];

/// In order, and without overlap.
pub fn parts(text: &str) -> Vec<(Range<usize>, Part)> {
    let lexed = lex::tokens(FileId(0), text);
    let tokens = lexed.tokens.iter().enumerate().filter_map(|(index, token)| {
        let is_member = index > 0 && lexed.tokens[index - 1].kind == Kind::Dot;
        let part = match token.kind {
            Kind::Int | Kind::Num | Kind::Date => Part::Number,
            Kind::OpenText | Kind::Characters | Kind::CloseText => Part::Text,
            Kind::Name
                if !is_member && KEYWORDS.iter().chain(&FREE_WORDS).any(|word| *word == token.text) =>
            {
                Part::Keyword
            }
            kind if kind.is_reserved() => Part::Keyword,
            _ => return None,
        };
        Some((token.span, part))
    });
    let mut parts: Vec<_> = tokens.chain(lexed.comments.iter().map(|&span| (span, Part::Comment))).collect();
    parts.sort_by_key(|(span, _)| *span);
    parts.into_iter().map(|(span, part)| (span.start as usize..span.end as usize, part)).collect()
}

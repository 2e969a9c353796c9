//! What a REPL must know of its input before it is parsed.

use std::ops::Range;

use super::layout::goes_on;
use crate::lex::{self, Kind, Token};
use crate::source::FileId;

/// Words that start a declaration when a name follows.
const DECLARING: [&str; 14] = [
    "fn", "const", "table", "relation", "enum", "template", "var", "rule", "stage", "event", "extend",
    "override", "clause", "extern",
];

/// The tokens without line breaks, each with whether a statement ends before it.
fn statements<'a>(text: &'a str) -> (Vec<(Token<'a>, bool)>, bool) {
    let (mut kept, mut starts, mut open, mut after_break) = (Vec::<Token>::new(), vec![], 0_usize, false);
    for token in lex::tokens(FileId(0), text).tokens {
        match token.kind {
            Kind::LineBreak => after_break = true,
            Kind::End => {}
            kind => {
                let has_ended = kept.last().is_none_or(|last| last.kind == Kind::Semicolon)
                    || after_break && !goes_on(&kept, kind);
                starts.push(open == 0 && has_ended);
                open = (open + usize::from(kind.opens())).saturating_sub(kind.closes().into());
                after_break = false;
                kept.push(token);
            }
        }
    }
    let is_unfinished = open > 0 || goes_on(&kept, Kind::End);
    (kept.into_iter().zip(starts).collect(), is_unfinished)
}

/// Whether a bracket is open, or the last line ends in a way that needs another.
pub fn is_unfinished(text: &str) -> bool {
    statements(text).1
}

/// Where declarations stand among statements.
pub fn declarations_in(text: &str) -> Vec<Range<usize>> {
    let tokens = statements(text).0;
    let is_declaration = |statement: &&[(Token, bool)]| match statement {
        [(first, _), (second, _), ..] => {
            second.kind == Kind::Name && DECLARING.iter().any(|word| first.is_word(word))
        }
        _ => false,
    };
    let statements = tokens.chunk_by(|_, (_, starts)| !starts).filter(is_declaration);
    statements
        .map(|tokens| tokens[0].0.span.start as usize..tokens[tokens.len() - 1].0.span.end as usize)
        .collect()
}

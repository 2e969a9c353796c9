//! Help with what is being typed.

use std::ops::Range;

use fief_lang::highlight::{self, Part};
use fief_lang::{complete, parse};
use fief_stdlib::registry;

use super::Session;
use crate::api::eval::TYPED;

/// A part of some code that has a colour of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Highlight {
    /// Such as `let` or `where`.
    Keyword,
    /// Also a date.
    Number,
    /// Without its `{…}`.
    Text,
    /// From `#` on.
    Comment,
}

impl Session {
    /// Whether code needs another line: a bracket is open, or it ends in an operator.
    pub fn is_unfinished(code: &str) -> bool {
        parse::is_unfinished(code)
    }

    /// The coloured parts of some code, as ranges of bytes in order.
    pub fn highlights(code: &str) -> Vec<(Range<usize>, Highlight)> {
        let highlight = |part| match part {
            Part::Keyword => Highlight::Keyword,
            Part::Number => Highlight::Number,
            Part::Text => Highlight::Text,
            Part::Comment => Highlight::Comment,
        };
        highlight::parts(code).into_iter().map(|(range, part)| (range, highlight(part))).collect()
    }

    /// Each built-in function as it is called, and what it gives.
    pub fn built_ins() -> impl Iterator<Item = (&'static str, &'static str)> {
        registry::FUNCTIONS
            .iter()
            .map(|builtin| (builtin.usage, builtin.doc))
            .chain(registry::FORMS.iter().copied())
    }

    /// Where the word that ends this code starts, and the names of a fitting kind that it may be the start of.
    pub fn completions(&self, before_cursor: &str) -> (usize, Vec<String>) {
        let mut sources = self.world.game.state.sources.clone();
        let names = complete::at_end(before_cursor, |code| {
            let file = sources.add(TYPED, code);
            self.world.eval_state.mistakes(&self.world.content, &sources, file, code).1
        });
        (complete::word_start(before_cursor), names)
    }
}

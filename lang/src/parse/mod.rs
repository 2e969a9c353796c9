//! Text to syntax tree.
//!
//! There is always a tree. A mistake costs the line that holds it, or, if it is a lost brace, the
//! declaration, and gives one error. No input can make parsing panic or overflow the stack.

mod clause;
mod declaration;
mod explain;
mod expression;
mod input;
mod layout;
mod limits;
mod literal;
mod recover;
mod statement;
#[cfg(test)]
mod tests;
mod traits;
mod typed;
pub(crate) mod words;

use crate::diagnostic::Diagnostic;
use crate::lex::{self, Lexed, Token};
use crate::source::{FileId, Span};
use crate::syntax::{Block, File};
use chumsky::extra::SimpleState;
use chumsky::prelude::*;
use input::{Part, State};
use layout::Layout;
pub(crate) use layout::goes_on;
pub use limits::Limits;
use recover::List;
pub use typed::{declarations_in, is_unfinished};

/// Reads a script. There is always a tree, and the errors are in the order of their places.
pub fn file(id: FileId, text: &str) -> (File, Vec<Diagnostic>) {
    file_within(id, text, Limits::DEFAULT)
}

pub fn file_within(id: FileId, text: &str, limits: Limits) -> (File, Vec<Diagnostic>) {
    let (Lexed { tokens, comments, mut errors }, limits) = (lex::tokens(id, text), limits.cut_to_safe());
    let mut layout = Layout::new(text, &mut errors, limits);
    layout.declarations(&tokens);
    let tokens = layout.finish(id);
    let (decls, errors) = run(declaration::declarations(), text, &tokens, &comments, errors, limits);
    (File { decls, comments }, errors)
}

/// Reads what is typed at the REPL: a test's statements, without braces around them.
pub fn lines(id: FileId, text: &str) -> (Block, Vec<Diagnostic>) {
    let Lexed { tokens, comments, mut errors } = lex::tokens(id, text);
    let mut layout = Layout::new(text, &mut errors, Limits::DEFAULT);
    layout.piece(&tokens);
    let tokens = layout.finish(id);
    let grammar = recover::items(List::Statements, statement::statement(true), statement::broken_statement);
    let (stmts, errors) = run(grammar, text, &tokens, &comments, errors, Limits::DEFAULT);
    (Block { stmts, span: Span { file: id, start: 0, end: text.len() as u32 } }, errors)
}

fn run<'a, T: 'a>(
    grammar: Part<'a, Vec<T>>,
    text: &'a str,
    tokens: &'a [Token<'a>],
    comments: &'a [Span],
    errors: Vec<Diagnostic>,
    limits: Limits,
) -> (Vec<T>, Vec<Diagnostic>) {
    let mut state = SimpleState(State {
        text,
        tokens,
        comments,
        errors,
        limits,
        doomed: false,
        too_tall_at: None,
        too_long_from: None,
    });
    // A list of items reports its mistakes through the state, and never fails.
    let items = grammar.lazy().parse_with_state(tokens, &mut state).into_output().unwrap_or_default();
    let mut errors = state.0.errors;
    let place = |error: &Diagnostic| error.span().map(|span| span.start);
    errors.sort_by_key(place);
    errors.dedup_by_key(|error| place(error));
    (items, errors)
}

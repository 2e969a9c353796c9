//! Text to syntax tree.

use crate::diagnostic::Diagnostic;
use crate::source::FileId;
use crate::syntax::{Block, File};

/// Reads a script. There is always a tree, and the errors are in the order of their places.
pub fn file(_id: FileId, _text: &str) -> (File, Vec<Diagnostic>) {
    (File::default(), vec![])
}

/// Reads what is typed at the REPL: a test's statements, without braces around them.
pub fn lines(_id: FileId, _text: &str) -> (Block, Vec<Diagnostic>) {
    (Block::default(), vec![])
}

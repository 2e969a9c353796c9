//! The Fief compiler: text, tokens, syntax, checked program, bytecode.
//!
//! It runs nothing and opens no file.

pub mod check;
pub mod declare;
pub mod diagnostic;
pub mod lex;
pub mod parse;
pub mod program;
pub mod source;
pub mod syntax;

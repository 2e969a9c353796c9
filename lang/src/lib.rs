//! The Fief compiler: text, tokens, syntax, checked program, bytecode.
//!
//! It runs nothing and opens no file.

pub mod bytecode;
pub mod check;
pub mod checksum;
pub mod codes;
pub mod complete;
pub mod declare;
pub mod diagnostic;
mod emit;
pub mod format;
pub mod highlight;
mod ir;
pub mod lex;
pub mod mentions;
pub mod optimisations;
pub mod parse;
pub mod plan;
pub mod program;
pub mod qualified;
pub mod source;
pub mod syntax;

//! The syntax tree: what a script says, before any name in it has a meaning.
//!
//! Parsing always gives a tree. An `Error` node stands where something could not be read, and has
//! always been reported. No tree is deeper than [`MAX_DEPTH`], so passes over it may recurse.

pub mod codes;
mod declaration;
mod expression;
mod statement;

pub use declaration::*;
pub use expression::*;
pub use statement::*;

use crate::source::Span;
use smol_str::SmolStr;

/// The most blocks and expressions that lie one inside another in a tree.
pub const MAX_DEPTH: usize = 200;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct File {
    pub decls: Vec<Decl>,
    /// Every `#` and `##` comment in order, without its line break.
    pub comments: Vec<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    /// With its qualifier, if it is written as `pack::name`.
    pub text: SmolStr,
    pub span: Span,
}

/// A value that has no span of its own, with the place where it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeKind {
    /// `int`, `Culture`, `Country`
    Named(Name),
    /// `Country?`
    Optional(Name),
    /// `list<T>`
    List(Box<Type>),
    /// `map<K, V>`
    Map(Box<Type>, Box<Type>),
}

/// `name: value`, in a spawn, a template or an event's arguments.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: Name,
    pub value: Expr,
}

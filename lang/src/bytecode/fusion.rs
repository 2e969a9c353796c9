//! A range of instructions, written a second time as steps that take one pass over the tile.

use fief_stdlib::fused::FusedStep;
use fief_store::{ColumnId, Word};

use super::Register;
use crate::source::Span;

/// A tile that does not suit it, such as a very short one, runs the range itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fusion {
    pub end: u32,
    pub steps: Vec<FusedStep>,
    /// What the steps' places are. Own columns come first, in order.
    pub bindings: Vec<Binding>,
    /// By a step's site.
    pub spans: Vec<Span>,
    /// The registers through which later code reads an own column.
    pub reloads: Vec<(Register, ColumnId)>,
    /// The own columns that it writes.
    pub stores: Vec<ColumnId>,
    /// The flags that it sets.
    pub flags: Vec<Register>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binding {
    Own(ColumnId),
    /// A register as it was before the range.
    Input(Register),
    /// A register as it is to be afterwards.
    Output(Register),
    Constant(Word),
    /// Keeps a value for later steps.
    Temporary,
}

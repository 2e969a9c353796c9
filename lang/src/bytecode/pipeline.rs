//! The plan for running the whole of a rule's kernel, or of a reduction's body, over many tiles in one go.

use fief_stdlib::fused::{FusedStep, Summand};
use fief_store::{ColumnId, Word};

use super::{Address, ByGroup, HoistedId, Register};
use crate::source::Span;

/// The code is reads, at most one fusion, and then sums. Rows that do not suit it go tile by tile, and give the
/// same bits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pipeline {
    /// The instructions whose results are the same in every lane.
    pub uniform: Vec<Address>,
    /// For faults that were deferred. It runs only while these are 0.
    pub deferred: Vec<DeferredId>,
    /// Those of its fusion, if it has one.
    pub steps: Vec<FusedStep>,
    pub spans: Vec<Span>,
    pub stores: Vec<ColumnId>,
    /// By place: the fusion's, and then those that only sums read.
    pub supplies: Vec<Supply>,
    /// How many flags it has, and those that start as the live lanes.
    pub flags: usize,
    pub entries: Vec<u32>,
    pub sums: Vec<Sum>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sum {
    /// Of the [`super::Opcode::Add`] or the yield that it stands for.
    pub address: Address,
    pub summand: Summand,
    /// Its live lanes.
    pub flag: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeferredId {
    Hoisted(HoistedId),
    Outer(Register),
}

impl Pipeline {
    pub const MOST_SUMS: usize = 8;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Supply {
    /// An own column that the fusion binds. These come first, in order.
    Bound(ColumnId),
    /// Any other.
    Own(ColumnId),
    Column(ColumnId),
    Group(ByGroup),
    /// The result of one of the uniform instructions.
    Uniform(Register),
    /// A register of the reduction's own lanes.
    Outer(Register),
    Constant(Word),
    Temporary,
}

//! Runs generated code in place of the interpreter, with the same results.

mod background;
mod bind;
mod cache;
mod compile;
#[allow(unsafe_code)]
mod executable;
mod helpers;
mod routine;
mod scalar;
mod sums;
mod tile;

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use fief_lang::bytecode::Address;
use fief_store::{Row, Word};

pub use cache::CodeCache;

use super::FaultRecord;
use super::buffers::{buffers, plain};
use super::reduce::{Sorter, Tally};

/// A cache line of slots, so that no four of them straddle two.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([Word; 8]);

fn words_of(lines: &mut Vec<Line>, count: usize) -> &mut [Word] {
    lines.resize(lines.len().max(count.div_ceil(8)), Line::zeroed());
    bytemuck::cast_slice_mut(lines)
}

/// The part of a scratch that generated code uses.
#[derive(Default)]
pub struct Native {
    /// The slots of scalar code, of a tile's vector code, and of a reduction's.
    scalar_slots: Vec<Line>,
    tile_slots: Vec<Line>,
    sum_slots: Vec<Line>,
    /// By the position of their bindings.
    buffers: Vec<Vec<Word>>,
    yielded: Vec<Vec<Word>>,
    letters: Vec<Word>,
    /// Deferred faults, each with the address of what it waits for.
    waiting: Vec<(Address, FaultRecord)>,
    lanes: Vec<u16>,
    marks: Vec<Word>,
    /// The own cells of the lanes, as they were before scalar code that may give up.
    saved: Vec<Word>,
    rows: Vec<Row>,
    values: Vec<Word>,
    sorter: Sorter,
    /// What vector code has worked out for the reductions that come next, by lane, and their addresses.
    ahead: Vec<Vec<Tally>>,
    ahead_of: Vec<usize>,
    /// For how many more tiles vector code is not worth trying.
    rest: u32,
    /// The world's, for a routine, which needs the world itself to change it.
    code: Option<Arc<cache::Shared>>,
}

plain!(Line, (Address, FaultRecord));
buffers!(Native: scalar_slots, tile_slots, sum_slots, buffers, yielded, letters, waiting, lanes, marks, saved, rows, values, sorter, ahead, ahead_of; rest, code);

/// Whether a machine has bound its world to a tile's code. That holds for as long as it borrows the world.
#[derive(Default)]
pub struct Bound {
    /// `false` if the code cannot run, since a uniform has a fault.
    scalar: Option<bool>,
    vector: Option<bool>,
}

//! What values do: operators, built-ins, dice and the calendar.
//!
//! Each operation is defined once, and serves constant folding and the kernel machine alike. Nothing here
//! touches a world, and no result depends on the processor.

#[macro_use]
mod operation;

pub mod arithmetic;
pub mod calendar;
pub mod compare;
pub mod dice;
mod fault;
pub mod maths;
mod ops;
pub mod prefetch;
pub mod print;
pub mod registry;
pub mod runs;
pub mod tile;
mod vectors;

pub use fault::FaultKind;
pub use operation::{Kind, MOST_OPERANDS, Outcome};
pub use ops::Op;
pub use vectors::Vectors;

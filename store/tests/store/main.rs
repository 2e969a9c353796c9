//! The store through its public API.

mod columns;
mod model;
mod passes;
mod random_play;
mod rows;
mod scale;
mod sketch;
mod variables;

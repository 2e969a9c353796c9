//! Part of Fief.

#![allow(dead_code)]

mod data;
mod diagnostics;
mod pack;

pub use diagnostics::{Diagnostics, Location, Report};
pub use pack::{Pack, PackError};

#[allow(unused_imports)]
use pack::gather;

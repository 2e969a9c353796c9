//! What a build without the feature `wasm` has.

#[derive(Default)]
pub struct Formulas;

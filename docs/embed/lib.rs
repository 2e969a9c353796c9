//! The pages of Fief's manual, built into the `fief` command for `:help`.

/// Each page, by its file's name.
#[derive(rust_embed::Embed)]
#[folder = "."]
#[include = "*.md"]
pub struct Pages;

//! The pack `earth`, built into the `fief` command.

/// The files that it takes to play, by their paths inside the pack.
#[derive(rust_embed::Embed)]
#[folder = "earth"]
#[exclude = "golden/*"]
#[exclude = "keys.lock"]
pub struct EarthFiles;

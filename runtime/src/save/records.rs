//! What a world remembers of how it started.

use crate::game::Game;

/// What a world's next save records besides its packs.
#[derive(Clone)]
pub struct Provenance;

impl Provenance {
    pub fn of_new(_: &Game) -> Provenance {
        Provenance
    }
}

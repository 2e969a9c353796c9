//! A way in for Fief's own tests and benchmarks. Nothing here is promised to stay.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use fief_lang::optimisations::Optimisations;
use fief_lang::program::Program;
use fief_stdlib::Vectors;
use fief_store::{Entity, Store, TableId, Timer};

use super::World;
use crate::content::Loaded;
use crate::content::pack::Pack;
use crate::content::{Content, Host};
use crate::exec::IS_EAGER;
pub use crate::exec::Tiers;
use crate::sim::Game;
use crate::types::{Diagnostics, Settings};

pub fn load(packs: &[Pack], optimisations: Optimisations, vectors: Vectors) -> Result<Content, Diagnostics> {
    let mut loaded = Loaded::with_rows(packs, &Host::new().stand_ins(), optimisations, &|_, _| None)?;
    loaded.vectors = vectors;
    Ok(Content(Arc::new(loaded)))
}

pub fn program(content: &Content) -> &Program {
    content.0.program()
}

pub fn sources(content: &Content) -> &fief_lang::source::Sources {
    &content.0.sources
}

pub fn store(world: &World) -> &Store {
    &world.game.state.store
}

/// A world with its data and defaults, in which nothing `on start` has run.
pub fn unstarted(content: &Content, settings: &Settings) -> Result<World, Diagnostics> {
    Game::load(&content.0, settings).map(|game| World::of(content.0.clone(), game))
}

/// [`World::control`], without settling.
pub fn control(world: &mut World, table: TableId, entity: Entity) {
    let mark = world.content.compiled.marks.controlled[table.index()];
    world.game.state.store.set_variable(mark, entity, 1, Timer::End);
}

/// The fingerprint, worked out from nothing.
pub fn full_fingerprint(world: &mut World) -> u64 {
    world.game.state.store.forget_hashes();
    world.fingerprint()
}

/// From now on, a world compiles all its code before it runs it, and not only what is hot.
pub fn compile_all(world: &mut World) {
    world.game.state.context.code.is_eager = true;
}

/// The same for every world that this process makes later, from its first row on.
pub fn compile_all_in_every_world() {
    IS_EAGER.store(true, Ordering::Relaxed);
}

/// Waits for the kernel that is being compiled in the background.
pub fn finish_compiling(world: &World) {
    world.game.state.context.code.finish_compiling();
}

/// Whether this processor gets code for four rows at a time.
#[cfg(feature = "native")]
pub fn has_vector_code() -> bool {
    crate::exec::codegen::vector::is_available()
}

/// How the rule of this name is run, or an event's `do`.
pub fn tiers(world: &World, name: &str) -> Option<Tiers> {
    let (content, program) = (&*world.content, world.content.program());
    let rules =
        program.rules.iter().zip(&content.compiled.rules).map(|(rule, code)| (&rule.name, code.kernel()));
    let events =
        program.events.iter().zip(&content.compiled.events).map(|(event, code)| (&event.name, &code.run));
    let (_, kernel) = rules.chain(events).find(|(declared, _)| *declared == name)?;
    Some(world.game.state.context.code.tiers(kernel))
}

/// Whether a data file gives this cell of a starting row.
pub fn is_given(content: &Content, column: fief_store::ColumnId, seat: fief_store::Seat) -> bool {
    let table = &content.0.data.tables[content.0.compiled.schema[column].table.index()];
    table.columns.iter().any(|data| data.column == column && data.get(seat.index()).is_some())
}

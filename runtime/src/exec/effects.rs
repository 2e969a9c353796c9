//! What a routine may do to a world.

use std::sync::Mutex;

use fief_lang::bytecode::{Command, Effect, Target};
use fief_lang::program::EventId;
use fief_lang::source::Span;
use fief_stdlib::FaultKind;
use fief_store::{Claim, Entity, Store, TableId, Word};

use super::budget::Allowance;
use super::machine::BlockTally;
use super::pool::WorkerPool;
use super::{Context, Scratch, Texts, View};

/// The entity that a script runs for, unless that is the world.
pub type Subject = Option<(TableId, Entity)>;

/// Where an effect comes from.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub span: Span,
    pub subject: Subject,
    /// Holds the built texts among its arguments.
    pub texts: &'a Texts,
}

/// A world as a routine sees it. Play, a preview and a test each have their own.
pub trait Effects {
    fn engine(&mut self) -> Engine<'_>;

    /// Whether every write must go through [`Effects::apply`], as under a watch or in a preview.
    fn sees_every_write(&self) -> bool;

    /// Gives a spawn's entity.
    fn apply(&mut self, effect: &Effect, args: &[Word], origin: Origin) -> Word;

    /// An event's `do` starts for each of these.
    fn begin(&mut self, event: EventId, owners: &[Entity]);

    /// Whether anything must run before an event goes on to its next owner.
    fn has_queued_events(&self) -> bool {
        true
    }

    fn raise(&mut self, span: Span, kind: FaultKind, subject: Subject, count: u64);

    /// Carries out a statement that only a test or a line has, and says whether that goes on. The last argument is
    /// every word that the routine holds, so that its texts outlive a day.
    fn command(&mut self, _: &Command, _: &[Word], _: Origin, _: impl Iterator<Item = Word>) -> bool {
        unreachable!("only a test or a line has commands")
    }
}

/// The threads and buffers that run one world's code. It holds nothing between runs but their room.
#[derive(Default)]
pub struct Executor {
    pub pool: WorkerPool,
    pub(super) claims: Vec<Claim>,
    pub(super) block_tallies: Vec<Mutex<BlockTally>>,
    #[expect(clippy::vec_box, reason = "one is taken out for each routine that runs")]
    spare_scratch: Vec<Box<Scratch>>,
}

/// The parts of a world that running code needs.
pub struct Engine<'a> {
    pub store: &'a mut Store,
    pub context: &'a mut Context,
    pub executor: &'a mut Executor,
}

impl Engine<'_> {
    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        View { store: self.store, context: self.context, lease: None }
    }
}

/// Routines can nest, as a spawn's defaults do within an event, so each takes its own buffers.
#[inline(always)]
pub(super) fn with_scratch<E: Effects, R>(world: &mut E, run: impl FnOnce(&mut E, &mut Scratch) -> R) -> R {
    let Engine { context, executor, .. } = world.engine();
    let mut scratch = executor.spare_scratch.pop().unwrap_or_default();
    scratch.texts.clear();
    scratch.allowed.turns = Allowance::whole(context.limits.turns_for_day);
    let result = run(world, &mut scratch);
    world.engine().executor.spare_scratch.push(scratch);
    result
}

/// For a hoisted value, which only reads.
impl Effects for Engine<'_> {
    fn engine(&mut self) -> Engine<'_> {
        Engine { store: self.store, context: self.context, executor: self.executor }
    }

    fn sees_every_write(&self) -> bool {
        true
    }

    fn apply(&mut self, _: &Effect, _: &[Word], _: Origin) -> Word {
        unreachable!("a value has no effects")
    }

    fn begin(&mut self, _: EventId, _: &[Entity]) {
        unreachable!("a value starts no event")
    }

    fn raise(&mut self, _: Span, _: FaultKind, _: Subject, _: u64) {
        unreachable!("a hoisted value's faults are deferred")
    }
}

#[inline(always)]
pub fn read(store: &Store, target: Target, owner: Entity) -> Word {
    match target {
        Target::Column(column) => store.get(column, owner),
        Target::Variable(variable) => store.variable(variable, owner),
    }
}

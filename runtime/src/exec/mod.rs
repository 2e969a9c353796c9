//! Runs bytecode: over a table's rows on many threads, or as a routine for one entity.
//!
//! It knows nothing of packs, days or events. A routine changes a world only through [`Effects`], and a sweep only
//! through the columns that it has claimed and its outboxes.

pub mod blocks;
pub mod budget;
#[cfg(feature = "native")]
pub mod codegen;
mod collections;
mod context;
mod deferred;
mod effects;
pub mod history;
mod hoisted;
mod host;
mod machine;
mod makers;
pub mod pool;
mod print;
mod query;
mod stopwatch;
mod sweep;
mod translator;
#[cfg_attr(not(feature = "wasm"), path = "wasm/absent.rs")]
pub mod wasm;

pub use collections::Source;
pub use context::{Access, Context, Trap, View};
pub use effects::{Effects, Engine, Executor, Origin, Subject, read};
pub use hoisted::HoistedColumn;
pub use host::{Call, HostRoutine, HostWork, Number, RESULT, members_read};
pub use machine::{
    Buffers, CodeCache, Ending, Invocation, Letter, Machine, Outbox, Scratch, Subjects, Texts, identity,
    map_key,
};
pub use print::{former_name, name_column, printed, printed_timer, printed_variable};
pub use query::answer_query;
pub use stopwatch::Stopwatch;
pub use sweep::{Job, LONGEST_SCAN, Mail, run_once, with_outbox};
pub use translator::{Language, Languages, Translator, Values};

/// For tests: whether new worlds compile all their code before it first runs.
pub static IS_EAGER: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);

/// How a kernel is run in one world.
#[cfg(feature = "internals")]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tiers {
    /// For its tile, or for a sum in it.
    pub has_vector_code: bool,
    /// From Cranelift.
    pub has_scalar_code: bool,
    /// Roughly the rows and turns that were left to the interpreter since it was last compiled.
    pub interpreted: u64,
}

/// What a logged line counts as beside its text, against the limit.
pub const LINE_BYTES: usize = 32;

/// In a game's debug build, Cranelift's frames are too large for a thread's own stack.
#[cfg(any(feature = "native", feature = "wasm"))]
fn with_compilers_stack<R>(compile: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(4 << 20, 8 << 20, compile)
}

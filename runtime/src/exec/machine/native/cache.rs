//! A world's machine code, and when it is made.
//!
//! A kernel is compiled once interpreting it has cost about as much as compiling would. Vector code comes first, since
//! it is quick to make. Scalar code follows only if rows are still left to the interpreter.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};

use fief_lang::bytecode::{Kernel, Opcode, Source};
use fief_lang::optimisations::Pass;
use fief_store::{Store, TableId};

use super::background::Background;
use super::compile::Batch;
use super::executable::Function;
use crate::exec::blocks::lock;
use crate::exec::codegen::layout::Plan;
use crate::exec::codegen::vector::{self, Program, Results};
use crate::exec::codegen::{MOST_INSTRUCTIONS, obstacle};
use crate::exec::{Context, IS_EAGER};

/// In rows and turns of a tile's kernel.
pub const HOT: u64 = 20_000;
/// How many instructions Cranelift takes in a day, so that no day stalls. A longer kernel goes to the background.
const DAILY_INSTRUCTIONS: usize = 600;
/// What any function costs beside its instructions, and what vector code does.
const OVERHEAD: usize = 8;
/// A shorter sum is quicker as a plain inner loop.
const FEWEST_MEMBERS: u64 = 12;

pub struct Scalar {
    pub function: Function,
    pub plan: Plan,
}

/// It holds `None` for a kernel that gets no scalar code.
pub type ScalarCell = Arc<OnceLock<Option<Box<Scalar>>>>;

pub struct Vector {
    pub function: Function,
    pub program: Program,
}

#[derive(Default)]
pub struct Vectors {
    pub tile: Option<Vector>,
    /// Each with its address.
    pub reductions: Vec<(usize, Vector)>,
    /// If each of its loops is one of those: the table of its members, and that of their owners.
    sources: Vec<(TableId, Option<TableId>)>,
}

impl Vectors {
    /// Whether its time goes to sums that are long enough for vector code. The interpreter then runs the rest.
    pub fn has_long_sums(&self, store: &Store) -> bool {
        let rows = |table| u64::from(store.seats(table).count());
        self.sources.iter().any(|&(members, owners)| rows(members) >= FEWEST_MEMBERS * owners.map_or(4, rows))
    }
}

#[derive(Default)]
pub struct Entry {
    /// What the interpreter has done for it, since it was last compiled.
    work: AtomicU64,
    vectors: OnceLock<Box<Vectors>>,
    /// It is there from when compiling starts.
    scalar: OnceLock<ScalarCell>,
}

impl Entry {
    #[inline]
    pub fn vectors(&self) -> Option<&Vectors> {
        self.vectors.get().map(|vectors| &**vectors)
    }

    #[inline]
    pub fn scalar(&self) -> Option<&Scalar> {
        self.scalar.get()?.get()?.as_deref()
    }
}

/// Copies of a world have its layout, and share its code.
#[derive(Default)]
pub struct Shared {
    /// By `KernelId`. There are none while machine code is off.
    entries: Box<[Entry]>,
    has_hot: AtomicBool,
    /// The system allows no executable memory.
    is_refused: AtomicBool,
    background: Mutex<Background>,
}

impl Shared {
    #[inline]
    pub fn entry(&self, kernel: &Kernel) -> Option<&Entry> {
        self.entries.get(kernel.id?.index())
    }

    /// Threads may lose each other's counts, which only delays compiling.
    #[inline]
    pub fn note_work(&self, entry: &Entry, work: u64) {
        let before = entry.work.load(Relaxed);
        entry.work.store(before.saturating_add(work), Relaxed);
        if before.saturating_add(work) >= HOT && entry.scalar.get().is_none() {
            self.has_hot.store(true, Relaxed);
        }
    }
}

#[derive(Clone, Default)]
pub struct CodeCache {
    pub(super) shared: Arc<Shared>,
    instructions_today: usize,
    /// For tests: all is compiled before it first runs.
    pub is_eager: bool,
}

impl CodeCache {
    pub fn new(kernel_count: usize) -> CodeCache {
        let entries = std::iter::repeat_with(Entry::default).take(kernel_count).collect();
        let shared = Arc::new(Shared { entries, ..Shared::default() });
        CodeCache { shared, instructions_today: 0, is_eager: IS_EAGER.load(Relaxed) }
    }

    #[cfg(feature = "internals")]
    pub fn finish_compiling(&self) {
        *lock(&self.shared.background) = Background::default();
    }

    #[cfg(feature = "internals")]
    pub fn tiers(&self, kernel: &Kernel) -> crate::exec::Tiers {
        self.shared.entry(kernel).map_or_else(Default::default, |entry| crate::exec::Tiers {
            has_vector_code: entry
                .vectors()
                .is_some_and(|vectors| vectors.tile.is_some() || !vectors.reductions.is_empty()),
            has_scalar_code: entry.scalar().is_some(),
            interpreted: entry.work.load(Relaxed),
        })
    }
}

impl Context {
    /// Compiles those that have grown hot.
    pub fn start_compiling_day<'a>(&mut self, store: &Store, kernels: impl Iterator<Item = &'a Kernel>) {
        self.code.instructions_today = 0;
        if self.code.shared.has_hot.swap(false, Relaxed) {
            self.compile(store, kernels, 0);
        }
    }

    /// Compiles those that are hot, or will be with so much more work.
    pub fn compile<'a>(&mut self, store: &Store, kernels: impl Iterator<Item = &'a Kernel>, coming: u64) {
        let CodeCache { shared, instructions_today, is_eager } = &mut self.code;
        let has_vectors = self.optimisations.has(Pass::VectorCode) && vector::is_available();
        let (mut batch, mut made) = (None, vec![]);
        for (kernel, entry) in kernels.filter_map(|kernel| Some((kernel, shared.entry(kernel)?))) {
            let work =
                entry.work.load(Relaxed).saturating_add(if entry.vectors().is_none() { coming } else { 0 });
            if entry.scalar.get().is_some() || work < HOT && !*is_eager || shared.is_refused.load(Relaxed) {
                continue;
            }
            let is_too_long = kernel.code.len() > MOST_INSTRUCTIONS;
            let (has_scalar, is_long) =
                (obstacle(kernel).is_none(), kernel.code.len() > DAILY_INSTRUCTIONS && !*is_eager);
            let cost =
                OVERHEAD + if has_scalar && !is_long { kernel.code.len() } else { kernel.code.len() / 4 };
            let is_day_full = *instructions_today > 0 && *instructions_today + cost > DAILY_INSTRUCTIONS;
            if is_day_full && !*is_eager || has_scalar && is_long && lock(&shared.background).is_busy() {
                shared.has_hot.store(true, Relaxed);
                continue;
            }
            batch = batch.or_else(Batch::new);
            let Some(batch) = &mut batch else { return shared.is_refused.store(true, Relaxed) };
            let programs = entry
                .vectors()
                .is_none()
                .then(|| Programs::of(kernel, store, batch, has_vectors && !is_too_long));
            let is_enough =
                !*is_eager && programs.as_ref().is_some_and(|programs| programs.may_be_enough(store));
            let in_vectors: Vec<usize> = match &programs {
                Some(programs) => programs.reductions.iter().map(|reduction| reduction.0).collect(),
                None => entry
                    .vectors()
                    .iter()
                    .flat_map(|vectors| &vectors.reductions)
                    .map(|reduction| reduction.0)
                    .collect(),
            };
            if has_scalar && is_long && !is_enough {
                let cell = Arc::clone(entry.scalar.get_or_init(ScalarCell::default));
                *lock(&shared.background) =
                    Background::start(kernel, store, &in_vectors, cell).unwrap_or_default();
            }
            let scalar = (!is_enough).then(|| {
                (has_scalar && !is_long).then(|| batch.add_scalar(kernel, store, &in_vectors)).flatten()
            });
            *instructions_today += if is_enough { OVERHEAD + kernel.code.len() / 4 } else { cost };
            made.push((entry, programs, scalar));
        }
        let Some(batch) = batch else { return };
        let Some(function) = batch.finish() else { return shared.is_refused.store(true, Relaxed) };
        for (entry, programs, scalar) in made {
            let vector = |(id, program): Made| Vector { function: function(id, &program.plan), program };
            if let Some(Programs { tile, reductions, sources }) = programs {
                let reductions =
                    reductions.into_iter().map(|(address, made)| (address, vector(made))).collect();
                _ = entry.vectors.set(Box::new(Vectors { tile: tile.map(vector), reductions, sources }));
            }
            if let Some(scalar) = scalar {
                let scalar =
                    scalar.map(|(id, plan)| Box::new(Scalar { function: function(id, &plan), plan }));
                entry.scalar.get_or_init(|| Arc::new(scalar.into()));
            }
            entry.work.store(0, Relaxed);
        }
    }
}

type Made = (cranelift_module::FuncId, Program);

/// [`Vectors`] whose pages are not yet finished.
#[derive(Default)]
struct Programs {
    tile: Option<Made>,
    reductions: Vec<(usize, Made)>,
    sources: Vec<(TableId, Option<TableId>)>,
}

impl Programs {
    fn of(kernel: &Kernel, store: &Store, batch: &mut Batch, is_wanted: bool) -> Programs {
        if !is_wanted {
            return Programs::default();
        }
        let mut add = |made: Option<(Vec<u8>, Program)>| {
            made.and_then(|(code, program)| Some((batch.add_bytes(&code)?, program)))
        };
        let tile = add((!kernel.is_routine).then(|| vector::tile(kernel, store)).flatten());
        let (mut reductions, mut sources, schema) = (vec![], Some(vec![]), store.schema());
        for (address, instruction) in kernel.code.iter().enumerate() {
            match &instruction.opcode {
                Opcode::Reduce(reduction)
                    if let Some(made) = add(vector::reduction(kernel, address, store)) =>
                {
                    reductions.push((address, made));
                    sources.iter_mut().for_each(|sources| match reduction.source {
                        Source::Linked(link) => sources.push((schema[link].table, schema[link].target())),
                        Source::Table(table) => sources.push((table, None)),
                        _ => {}
                    });
                }
                Opcode::Reduce(_) | Opcode::Jump(_) => sources = None,
                _ => {}
            }
        }
        Programs { tile, reductions, sources: sources.filter(|_| !kernel.is_routine).unwrap_or_default() }
    }

    fn may_be_enough(&self, store: &Store) -> bool {
        matches!(self.tile, Some((_, Program { results: Results::Tile { has_exits: false, .. }, .. })))
            || Vectors { sources: self.sources.clone(), ..Vectors::default() }.has_long_sums(store)
    }
}

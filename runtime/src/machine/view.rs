//! What a running kernel can see of the world.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use fief_lang::optimisations::Optimisations;
use fief_lang::source::Span;
use fief_stdlib::calendar::Date;
use fief_stdlib::{FaultKind, Vectors, dice, prefetch};
use fief_store::{ColumnId, Entity, Lease, Store, Word};
use indexmap::IndexSet;

use crate::budget::Ledger;
use crate::content::Loaded;
use crate::game::Game;
use crate::history::History;
use crate::host::Host;
use crate::settings::{Limits, Settings};
use crate::watch::Trap;
use crate::world_id::{Makers, WorldId};

pub enum Access<'a> {
    /// One of many threads, which may write only the rows that it has leased.
    Shared { store: &'a Store, facts: &'a Facts, lease: Option<Lease<'a>> },
    /// A kernel of one lane, with the world to itself.
    Exclusive(&'a mut Game),
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub store: &'a Store,
    pub facts: &'a Facts,
    pub lease: Option<&'a Lease<'a>>,
}

impl Access<'_> {
    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        match self {
            Access::Shared { store, facts, lease } => View { store, facts, lease: lease.as_ref() },
            Access::Exclusive(game) => game.view(),
        }
    }
}

/// All that kernels read besides the store.
pub struct Facts {
    pub start: Date,
    pub today: Date,
    pub seed: u64,
    /// By `SymbolId`.
    pub symbols: Vec<Word>,
    /// How many statements have run in a test, or elsewhere have changed the world or rolled.
    pub statements: u64,
    pub history: History,
    pub limits: Limits,
    pub vectors: Vectors,
    pub optimisations: Optimisations,
    pub hoisted: Vec<HoistedColumn>,
    pub held: HeldFaults,
    pub ledger: Ledger,
    pub world: WorldId,
    pub makers: Makers,
    pub is_preview: bool,
    pub host: Host,
    /// What the host's routines have said when they failed, by their places.
    pub host_errors: std::sync::Mutex<std::collections::HashMap<fief_lang::source::Span, String>>,
    pub traps: Vec<Trap>,
}

impl Facts {
    /// Those of a world on its start date.
    pub fn new(content: &Loaded, settings: &Settings) -> Facts {
        let (world, (hoisted, held, ledger, host_errors, traps)) = (WorldId::fresh(), Default::default());
        Facts {
            start: content.start,
            today: content.start,
            seed: settings.seed.unwrap_or(content.seed),
            symbols: vec![],
            statements: 0,
            history: History::new(content.compiled.events.len()),
            limits: settings.limits,
            vectors: content.vectors,
            optimisations: content.optimisations,
            hoisted,
            held,
            ledger,
            world,
            makers: Makers::new(world),
            is_preview: false,
            host: content.host.clone(),
            host_errors,
            traps,
        }
    }

    pub fn dice_of_day(&self) -> u64 {
        dice::of_day(self.seed, self.today.word())
    }

    /// Whether a watch must see each store to one of these columns.
    #[inline]
    pub fn traps_any(&self, columns: &[ColumnId]) -> bool {
        self.traps.iter().any(|trap| columns.contains(&trap.column))
    }

    /// Those of a clone, without what only a running sweep needs.
    pub fn copy(&self, store: &Store) -> Facts {
        let (symbols, history, host) = (self.symbols.clone(), self.history.clone(), self.host.clone());
        let ((hoisted, held, ledger, host_errors, traps), makers) =
            (Default::default(), self.makers.for_clone(store));
        Facts { symbols, history, hoisted, held, ledger, makers, host, host_errors, traps, ..*self }
    }
}

/// A value for nobody, and then one for each seat. Its cells are atomic so that threads can fill it.
#[derive(Default)]
pub struct HoistedColumn {
    cells: Vec<AtomicU64>,
    has_values: AtomicBool,
}

impl HoistedColumn {
    pub fn reset(&mut self, len: usize) {
        self.cells.resize_with(len, AtomicU64::default);
        *self.has_values.get_mut() = false;
    }

    pub fn write(&self, first: usize, words: impl Iterator<Item = Word>) {
        let mut any = 0;
        for (cell, word) in self.cells.iter().skip(first).zip(words) {
            cell.store(word, Relaxed);
            any |= word;
        }
        if any != 0 {
            self.has_values.store(true, Relaxed);
        }
    }

    #[inline]
    pub fn get(&self, entity: Entity) -> Word {
        self.cells.get(entity.0 as u32 as usize).map_or(0, |cell| cell.load(Relaxed))
    }

    /// Leaves out those past the end. The caller goes through the cells in order, so later ones are asked for.
    #[inline]
    pub fn append(&self, cells: Range<usize>, out: &mut Vec<Word>) {
        [24, 32].into_iter().for_each(|ahead| prefetch::expect(&self.cells, cells.end + ahead));
        let cells = self.cells.get(cells.start..cells.end.min(self.cells.len())).unwrap_or(&[]);
        out.extend(cells.iter().map(|cell| cell.load(Relaxed)));
    }

    /// As a column of tickets for faults nearly always is.
    pub fn is_all_zero(&self) -> bool {
        !self.has_values.load(Relaxed)
    }
}

type Bundle = Vec<(Span, FaultKind, u64)>;

/// Faults met ahead of need. A ticket's number depends on the threads, but what it stands for does not.
#[derive(Default)]
pub struct HeldFaults(Mutex<IndexSet<Bundle>>);

impl HeldFaults {
    pub fn ticket(&self, faults: Bundle) -> Word {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert_full(faults).0 as Word + 1
    }

    pub fn redeem(&self, ticket: Word) -> Bundle {
        let held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        held.get_index(ticket as usize - 1).cloned().unwrap_or_default()
    }

    pub fn clear(&mut self) {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).clear();
    }
}

//! A running world, as the engine sees it. Its methods stand in the modules whose job they do.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use fief_lang::bytecode::{Kernel, Symbol, Symbols};
use fief_lang::program::{Only, RuleId};
use fief_lang::source::{Sources, Span};
use fief_stdlib::FaultKind;
use fief_store::{Claim, ColumnId, Entity, Store, TableId, Word};

use crate::budget::Allowance;
use crate::content::{HOST, Loaded};
use crate::crew::Crew;
use crate::events::Events;
use crate::faults::{Culprit, Faults, HalfPlayed};
use crate::machine::{Access, BlockTally, DayHook, Ending, Facts, Machine, Outbox, Scratch, View};
use crate::messages::Deliveries;
use crate::output::Output;
use crate::records::Spent;
use crate::trial::{Previewer, Trial};
use crate::watch::{Doer, Watch};

/// An outbox for each block of a sweep. Those past `used` are kept for their buffers.
#[derive(Default)]
pub struct Mail {
    pub outboxes: Vec<Mutex<Outbox>>,
    pub used: usize,
}

impl Mail {
    pub fn open(&mut self, blocks: usize) -> &[Mutex<Outbox>] {
        self.outboxes.resize_with(self.outboxes.len().max(blocks), Mutex::default);
        self.used = blocks;
        &self.outboxes
    }

    pub fn iter(&self) -> impl Iterator<Item = std::sync::MutexGuard<'_, Outbox>> {
        self.outboxes[..self.used].iter().map(crate::blocks::lock)
    }
}

pub struct Game {
    pub content: Arc<Loaded>,
    /// The content's, the place of what the host does, and then the code that is being evaluated.
    pub sources: Sources,
    pub store: Store,
    pub facts: Facts,
    /// In a test, the only rules that run and events that are polled.
    pub only: Option<Only>,
    pub events: Events,
    /// In the order of the requests.
    pub leaving: Vec<(TableId, Entity)>,
    pub trial: Trial,
    pub watches: Vec<Watch>,
    pub doer: Doer,
    /// The place of what the host does itself.
    pub host_span: Span,
    pub previewer: Option<Box<Previewer>>,
    /// Set during each call of the host's that runs scripts, and so for good if a panic ends one.
    pub is_playing: bool,

    pub output: Output,
    pub faults: Faults,
    /// The place of the last missing value or row.
    pub last_missing: Option<Span>,
    /// What routines have said since it was last taken.
    pub said: Vec<String>,
    pub profiles: bool,
    /// By `RuleId`.
    pub rule_costs: Vec<Spent>,

    pub crew: Crew,
    pub claims: Vec<Claim>,
    pub due_rules: Vec<RuleId>,
    pub block_tallies: Vec<Mutex<BlockTally>>,
    /// By `RuleId`.
    pub mail: Vec<Mail>,
    pub deliveries: Deliveries,
    pub spare_cells: Vec<(ColumnId, Word)>,
    #[expect(clippy::vec_box, reason = "one is taken out for each routine that runs")]
    spare_scratch: Vec<Box<Scratch>>,
    spare_values: Vec<Vec<Word>>,
}

impl Game {
    pub fn new(content: Arc<Loaded>, store: Store, facts: Facts) -> Game {
        let (rules, mut sources) = (content.compiled.rules.len(), content.sources.clone());
        let host_span = Span { file: sources.add(HOST, ""), start: 0, end: 0 };
        Game {
            sources,
            store,
            facts,
            only: None,
            events: Events::new(content.compiled.events.len()),
            leaving: vec![],
            trial: Trial::default(),
            watches: vec![],
            doer: Doer::Outside,
            host_span,
            previewer: None,
            is_playing: false,
            output: Output::default(),
            faults: Faults::new(),
            last_missing: None,
            said: vec![],
            profiles: false,
            rule_costs: vec![Spent::default(); rules],
            crew: Crew::default(),
            claims: vec![],
            due_rules: vec![],
            block_tallies: vec![],
            mail: std::iter::repeat_with(Mail::default).take(rules).collect(),
            deliveries: Deliveries::default(),
            spare_cells: vec![],
            spare_scratch: vec![],
            spare_values: vec![],
            content,
        }
    }

    /// The whole of a world that has settled.
    pub fn copy(&self) -> Game {
        let mut game = Game {
            sources: self.sources.clone(),
            events: self.events.copy(),
            watches: self.watches.clone(),
            output: self.output.clone(),
            faults: self.faults.clone(),
            profiles: self.profiles,
            rule_costs: self.rule_costs.clone(),
            ..Game::new(self.content.clone(), self.store.clone(), self.facts.copy(&self.store))
        };
        game.set_traps();
        game
    }

    /// Roughly the memory that a copy takes.
    pub fn heap_bytes(&self) -> usize {
        self.store.heap_bytes()
            + self.facts.history.heap_bytes()
            + self.facts.makers.heap_bytes()
            + size_of_val(&self.events.tallies[..])
    }

    pub fn check_whole(&self) -> Result<(), HalfPlayed> {
        if self.is_playing { Err(HalfPlayed) } else { Ok(()) }
    }

    /// Frees the texts that nothing holds, if there may be many. No routine may be running but for the caller's.
    pub fn free_unused_texts(&mut self, also_used: impl Iterator<Item = Word>) {
        if self.store.may_have_unused_texts() {
            let watched = self.watches.iter().filter_map(|watch| watch.key);
            self.store.free_texts(also_used.chain(watched).chain(self.facts.symbols.iter().copied()));
        }
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        View { store: &self.store, facts: &self.facts, lease: None }
    }

    /// Gives symbols their bits, after those that have them.
    pub fn bind(&mut self, symbols: &Symbols) {
        for symbol in symbols {
            self.facts.symbols.push(match symbol {
                Symbol::Text(text) => self.store.intern(text),
                Symbol::Key(table, key) => self.store.keyed(*table, key).unwrap_or_default().0,
            });
        }
    }

    /// Runs a kernel of one lane, on the turns that are left.
    #[inline(always)]
    pub fn call(
        &mut self,
        kernel: &Kernel,
        values: &mut [Word],
        culprit: Culprit,
        turns_left: &mut u64,
    ) -> Ending {
        self.with_scratch(|game, scratch| {
            scratch.allowed.turns = Allowance::whole(*turns_left);
            let mut machine = Machine::new(Access::Exclusive(game), scratch, kernel);
            (machine.values, machine.culprit) = (values, culprit);
            machine.run_routine();
            let ending = machine.ending;
            *turns_left = scratch.allowed.turns.left();
            game.file_faults(&mut scratch.frame, culprit);
            ending
        })
    }

    /// Runs an evaluated line.
    pub fn call_line(&mut self, kernel: &Kernel, values: &mut [Word], day_hook: Option<DayHook>) -> Ending {
        self.with_scratch(|game, scratch| {
            let mut machine = Machine::new(Access::Exclusive(game), scratch, kernel);
            (machine.values, machine.day_hook) = (values, day_hook.map(|hook| hook as DayHook));
            machine.run_routine();
            let ending = machine.ending;
            let unanswered =
                scratch.frame.faults.iter().find(|met| met.kind == FaultKind::NoAnswer).map(|met| met.span);
            game.file_faults(&mut scratch.frame, None);
            game.last_missing = unanswered.or(game.last_missing);
            ending
        })
    }

    /// Routines can nest, as a spawn's defaults do within an event, so each takes its own buffers.
    #[inline(always)]
    pub fn with_scratch<R>(&mut self, run: impl FnOnce(&mut Game, &mut Scratch) -> R) -> R {
        let mut scratch = self.spare_scratch.pop().unwrap_or_default();
        scratch.texts.clear();
        scratch.allowed.turns = Allowance::whole(self.facts.limits.turns_for_day);
        let result = run(self, &mut scratch);
        self.spare_scratch.push(scratch);
        result
    }

    /// An empty buffer, to be handed back to [`Game::recycle`].
    #[inline]
    pub fn buffer(&mut self) -> Vec<Word> {
        self.spare_values.pop().unwrap_or_default()
    }

    #[inline]
    pub fn recycle(&mut self, mut buffer: Vec<Word>) {
        if buffer.capacity() > 0 {
            buffer.clear();
            self.spare_values.push(buffer);
        }
    }

    /// The time, if anything is being timed.
    pub fn clock(&self) -> Option<Instant> {
        self.profiles.then(Instant::now)
    }
}

//! A world, as a host sees it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::program::{EventId, RuleId, Type};
use fief_stdlib::FaultKind;
use fief_store::ValueType;

use super::eval::{EvalState, Evaluation};
use super::handles::SpawnPlan;
use super::lockstep::Replay;
use crate::content::{Content, Loaded};
use crate::save::{LoadReport, Provenance};
use crate::sim::Game;
use crate::types::{
    Cost, Date, Diagnostics, Entity, Error, EventRecord, Explanation, Fault, HalfPlayed, Line, Settings,
    Spent, Value,
};

const HALF_PLAYED: Code = Code("X108");

/// One playing of some [`Content`].
///
/// A clone plays on by itself, and takes the handles that this one has given out. One for an entity or a choice
/// that either makes afterwards is refused by the other. A world that is loaded, or
/// made by [`World::with_content`], is another world, in which they must be looked up again.
pub struct World {
    pub(super) content: Arc<Loaded>,
    pub(super) game: Game,
    pub(super) eval_state: EvalState,
    pub(super) report: LoadReport,
    pub(super) provenance: Provenance,
    /// Set during each call that runs scripts, and so for good if a panic or a stop ends one.
    pub(super) is_playing: bool,
    /// Whether a batch is open, and will settle for the calls in it.
    pub(super) is_in_batch: bool,
    pub(super) last_spawn: Option<SpawnPlan>,
    pub(super) recording: Option<Replay>,
    /// The copies that [`World::look`] keeps.
    pub(super) lent: Mutex<Vec<World>>,
}

/// Ends the call that a world is in, from another thread: a day that a stranger's mod has made endless.
#[derive(Clone, Debug)]
pub struct Stopper(Arc<AtomicBool>);

impl Stopper {
    /// The call soon returns, and leaves the world [half-played](World::is_half_played). Between calls it does nothing.
    pub fn stop(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl World {
    /// Makes the world on its start date: data and defaults, and then all that runs `on start`.
    ///
    /// # Errors
    ///
    /// A default names a row that is not there, or the rows do not fit in memory.
    pub fn new(content: &Content, settings: &Settings) -> Result<World, Diagnostics> {
        let mut game = Game::load(&content.0, settings)?;
        game.start(&content.0, |_| true);
        Ok(World::of(content.0.clone(), game))
    }

    /// For a game that has just been made.
    pub(super) fn of(content: Arc<Loaded>, game: Game) -> World {
        let provenance = Provenance::of_new(&content, &game.state.store);
        World::from_parts(content, game, provenance, LoadReport::default())
    }

    pub(super) fn from_parts(
        content: Arc<Loaded>,
        game: Game,
        provenance: Provenance,
        report: LoadReport,
    ) -> World {
        World {
            content,
            game,
            eval_state: EvalState::default(),
            report,
            provenance,
            is_playing: false,
            is_in_batch: false,
            last_spawn: None,
            recording: None,
            lent: Mutex::default(),
        }
    }

    /// The last day that was played, or the start date.
    pub fn today(&self) -> Date {
        self.game.state.today()
    }

    /// A day of this world's calendar, if that has it.
    pub fn date(&self, year: i16, month: u8, day: u8) -> Option<Date> {
        Date::in_calendar((year, month, day), self.game.state.store.schema().calendar)
    }

    /// The seed of the dice.
    pub fn seed(&self) -> u64 {
        self.game.state.context.seed
    }

    /// Plays the next day. On the last day of 9999, where the calendar ends, it does nothing.
    ///
    /// Nor does it if the world is [half-played](World::is_half_played), which it records as a fault.
    pub fn step(&mut self) {
        if self.play(|game, content| game.play_day(content)).is_err() {
            self.game.state.raise(self.game.state.host_span, FaultKind::HalfPlayed, None, 1);
        } else {
            self.record_day();
        }
    }

    /// Whether a panic or a [`Stopper`] has ended a call in the middle. The world then refuses to step, change or be
    /// saved. A panic in a host's routine is only a fault, and leaves the world whole.
    pub fn is_half_played(&self) -> bool {
        self.is_playing
    }

    /// It is for this world alone, and not for its clones.
    pub fn stopper(&self) -> Stopper {
        Stopper(self.game.state.context.ledger.stop.clone())
    }

    /// Roughly the bytes that its rows, variables, texts, waiting events and blobs take.
    pub fn bytes_in_use(&self) -> usize {
        self.game.heap_bytes()
    }

    pub(super) fn check_whole(&self) -> Result<(), HalfPlayed> {
        if self.is_playing { Err(HalfPlayed) } else { Ok(()) }
    }

    /// Runs scripts, unless the world is half-played.
    pub(super) fn play<R>(&mut self, work: impl FnOnce(&mut Game, &Loaded) -> R) -> Result<R, HalfPlayed> {
        self.guarded(|world| work(&mut world.game, &world.content))
    }

    /// The same for evaluated code.
    pub(super) fn evaluate<T>(
        &mut self,
        work: impl FnOnce(&mut Evaluation) -> Result<T, Diagnostics>,
    ) -> Result<T, Diagnostics> {
        self.guarded(|world| work(&mut world.evaluation())).unwrap_or_else(|refusal| {
            Err(Diagnostics::new(
                vec![Diagnostic::error(HALF_PLAYED, refusal.to_string())],
                &self.game.state.sources,
            ))
        })
    }

    pub(super) fn evaluation(&mut self) -> Evaluation<'_> {
        Evaluation { content: &self.content, game: &mut self.game, lasting: &mut self.eval_state }
    }

    fn guarded<R>(&mut self, work: impl FnOnce(&mut World) -> R) -> Result<R, HalfPlayed> {
        self.check_whole()?;
        self.is_playing = true;
        self.game.state.context.ledger.stop.store(false, Ordering::Relaxed);
        let result = work(self);
        if self.game.state.context.ledger.is_stopped() {
            // It works by refusing what scripts ask for, which is no fault of theirs.
            self.game.state.faults.records.clear();
            return Err(HalfPlayed);
        }
        self.is_playing = false;
        self.game.state.free_unused_texts(self.eval_state.values());
        Ok(result)
    }

    /// Runs statements as a test would. A bare expression prints its value, and a `let`, `fn` or `const` lasts.
    ///
    /// # Errors
    ///
    /// The code has a mistake, and nothing is run; or a statement fails, which leaves no trace, and those before
    /// it stand.
    pub fn eval(&mut self, code: &str) -> Result<(), Diagnostics> {
        let action = self.recording.is_some().then(|| self.action_of_line(code));
        let line = self.evaluate(|evaluation| evaluation.prepare(code, |_| {}))?;
        self.run_line(action, line, None)
    }

    /// The value of one expression, which may use what [`World::eval`] has left.
    ///
    /// # Errors
    ///
    /// The code has a mistake, is not one expression with one value, or reads from nobody.
    pub fn value(&mut self, code: &str) -> Result<Value, Diagnostics> {
        self.evaluate(|evaluation| {
            evaluation.value(code).map(|(word, ty)| evaluation.game.state.view().value(word, ty))
        })
    }

    /// The value of one expression, with all that it is worked out from: a tooltip. Nothing changes.
    ///
    /// # Errors
    ///
    /// As for [`World::value`].
    pub fn why_value(&mut self, code: &str) -> Result<Explanation, Diagnostics> {
        self.evaluate(|evaluation| evaluation.why(code))
    }

    /// Gives an entity a name in evaluated code, as a `let` would.
    ///
    /// # Errors
    ///
    /// The handle is stale or of another world.
    pub fn bind(&mut self, name: &str, entity: Entity) -> Result<(), Error> {
        let bits = self.alive(entity)?;
        self.eval_state.bind(name, Type::of(ValueType::Entity(entity.table)), bits.0);
        Ok(())
    }

    /// An entity as a script would name it: `Country.egypt`, `Army[7]`, or `nobody` for a stale handle.
    pub fn name(&self, entity: Entity) -> String {
        self.alive(entity)
            .map_or("nobody".into(), |bits| self.game.state.print(bits.0, ValueType::Entity(entity.table)))
    }

    /// What scripts have logged or shown since this was last called.
    pub fn take_output(&mut self) -> Vec<Line> {
        self.game.state.output.take()
    }

    /// Every fault so far, in the order first fault.
    pub fn faults(&self) -> impl ExactSizeIterator<Item = &Fault> {
        self.game.state.faults.records.values()
    }

    /// Hands over the faults so far, and starts counting anew.
    pub fn take_faults(&mut self) -> Vec<Fault> {
        self.game.state.faults.records.drain(..).map(|(_, fault)| fault).collect()
    }

    /// Starts or stops timing rules and events, and forgets the times so far.
    pub fn set_profile(&mut self, is_on: bool) {
        self.game.state.profiles = is_on;
        self.game.rules.costs.fill(Spent::default());
        self.game.events.tallies.all.iter_mut().for_each(|tally| tally.spent = Spent::default());
    }

    /// Each table's name, with how many rows it has.
    pub fn tables(&self) -> impl Iterator<Item = (&str, usize)> {
        let (store, schema) = (&self.game.state.store, self.game.state.store.schema());
        schema.table_ids().map(|table| (&*schema[table].name, store.seats(table).count() as usize))
    }

    /// What has become of each event, in event order.
    pub fn events(&self) -> Vec<EventRecord> {
        self.game.events.records(&self.content, &self.game.state)
    }

    /// The rules and events that have run, costliest first. Empty without [`Settings::profile`].
    pub fn costs(&self) -> Vec<Cost> {
        let (game, program) = (&self.game, self.content.program());
        let rules = game.rules.costs.iter().enumerate().map(|(n, spent)| {
            let rule = &program[RuleId::new(n)];
            ("rule", &rule.name, rule.span, *spent)
        });
        let events = game.events.tallies.all.iter().enumerate().map(|(n, tally)| {
            let event = &program[EventId::new(n)];
            ("event", &event.name, event.span, tally.spent)
        });
        let ran = rules.chain(events).filter(|(.., spent)| spent.runs + spent.rows > 0);
        let mut costs: Vec<Cost> = ran
            .map(|(kind, name, span, Spent { time, runs, rows })| Cost {
                name: format!("{kind} {name}"),
                place: game.state.sources.place(span),
                time,
                runs,
                rows,
            })
            .collect();
        costs.sort_by_key(|cost| std::cmp::Reverse(cost.time));
        costs
    }
}

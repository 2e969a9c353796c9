//! A world, as a host sees it.

use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::program::{EventId, RuleId, Type};
use fief_stdlib::FaultKind;
use fief_store::ValueType;

use crate::content::Content;
use crate::diagnostics::Diagnostics;
use crate::embed::{Entity, Error, Value};
use crate::faults::{Fault, HalfPlayed};
use crate::game::Game;
use crate::records::{Cost, Date, EventRecord, Line, Spent};
use crate::save::{LoadReport, Provenance};
use crate::settings::Settings;
use crate::trial::Conversation;

const HALF_PLAYED: Code = Code("X108");

/// One playing of some [`Content`].
///
/// A clone plays on by itself, and takes the handles that this one has given out. One for an entity or a choice
/// that either makes afterwards is refused by the other. A world that is loaded, or
/// made by [`World::with_content`], is another world, in which they must be looked up again.
pub struct World {
    pub(crate) game: Game,
    pub(crate) conversation: Conversation,
    pub(crate) report: LoadReport,
    pub(crate) provenance: Provenance,
}

impl Clone for World {
    fn clone(&self) -> World {
        let mut game = self.game.copy();
        game.is_playing = self.game.is_playing;
        World {
            game,
            conversation: self.conversation.clone(),
            report: self.report.clone(),
            provenance: self.provenance.clone(),
        }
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
        game.play_start();
        Ok(World::of(game))
    }

    pub(crate) fn of(game: Game) -> World {
        let provenance = Provenance::of_new(&game);
        World { game, conversation: Conversation::default(), report: LoadReport::default(), provenance }
    }

    /// The last day that was played, or the start date.
    pub fn today(&self) -> Date {
        Date(self.game.facts.today)
    }

    /// The seed of the dice.
    pub fn seed(&self) -> u64 {
        self.game.facts.seed
    }

    /// Plays the next day. On 9999-12-31, where the calendar ends, it does nothing.
    ///
    /// Nor does it if a panic has left the world half-played, which it records as a fault. Such a world also refuses
    /// to be saved or changed. A panic in a host's routine is only a fault, and leaves the world whole.
    pub fn step(&mut self) {
        if self.play(|world| world.game.play_day()).is_err() {
            self.game.fault(self.game.host_span, FaultKind::HalfPlayed, None, 1);
        }
    }

    /// Runs scripts, unless the world is half-played.
    pub(crate) fn play<R>(&mut self, work: impl FnOnce(&mut World) -> R) -> Result<R, HalfPlayed> {
        self.game.check_whole()?;
        self.game.is_playing = true;
        let result = work(self);
        self.game.is_playing = false;
        self.game.free_unused_texts(self.conversation.values());
        Ok(result)
    }

    /// The same for evaluated code.
    pub(crate) fn evaluate<T>(
        &mut self,
        work: impl FnOnce(&mut Conversation, &mut Game) -> Result<T, Diagnostics>,
    ) -> Result<T, Diagnostics> {
        self.play(|world| work(&mut world.conversation, &mut world.game)).unwrap_or_else(|refusal| {
            Err(Diagnostics::new(
                vec![Diagnostic::error(HALF_PLAYED, refusal.to_string())],
                &self.game.sources,
            ))
        })
    }

    /// Runs statements as a test would. A bare expression prints its value, and a `let`, `fn` or `const` lasts.
    ///
    /// # Errors
    ///
    /// The code has a mistake, and nothing is run; or a statement fails, which leaves no trace, and those before
    /// it stand.
    pub fn eval(&mut self, code: &str) -> Result<(), Diagnostics> {
        self.evaluate(|conversation, game| conversation.eval(game, code))
    }

    /// The value of one expression, which may use what [`World::eval`] has left.
    ///
    /// # Errors
    ///
    /// The code has a mistake, is not one expression with one value, or reads from nobody.
    pub fn value(&mut self, code: &str) -> Result<Value, Diagnostics> {
        self.evaluate(|conversation, game| {
            conversation.value(game, code).map(|(word, ty)| game.view().value(word, ty))
        })
    }

    /// Gives an entity a name in evaluated code, as a `let` would.
    ///
    /// # Errors
    ///
    /// The handle is stale or of another world.
    pub fn bind(&mut self, name: &str, entity: Entity) -> Result<(), Error> {
        let bits = self.alive(entity)?;
        self.conversation.bind(name, Type::of(ValueType::Entity(entity.table)), bits.0);
        Ok(())
    }

    /// An entity as a script would name it: `Country.egypt`, `Army[7]`, or `nobody` for a stale handle.
    pub fn name(&self, entity: Entity) -> String {
        self.alive(entity)
            .map_or("nobody".into(), |bits| self.game.print(bits.0, ValueType::Entity(entity.table)))
    }

    /// What scripts have logged or shown since this was last called.
    pub fn take_output(&mut self) -> Vec<Line> {
        self.game.output.take()
    }

    /// Every fault so far, in the order first met.
    pub fn faults(&self) -> impl ExactSizeIterator<Item = &Fault> {
        self.game.faults.values()
    }

    /// Hands over the faults so far, and starts counting anew.
    pub fn take_faults(&mut self) -> Vec<Fault> {
        self.game.faults.drain(..).map(|(_, fault)| fault).collect()
    }

    /// Starts or stops timing rules and events, and forgets the times so far.
    pub fn set_profile(&mut self, is_on: bool) {
        self.game.profiles = is_on;
        self.game.rule_costs.fill(Spent::default());
        self.game.events.tallies.iter_mut().for_each(|tally| tally.spent = Spent::default());
    }

    /// Each table's name, with how many rows it has.
    pub fn tables(&self) -> impl Iterator<Item = (&str, usize)> {
        let (store, schema) = (&self.game.store, self.game.store.schema());
        schema.table_ids().map(|table| (&*schema[table].name, store.seats(table).count() as usize))
    }

    /// What has become of each event, in event order.
    pub fn events(&self) -> Vec<EventRecord> {
        self.game.event_records()
    }

    /// The rules and events that have run, costliest first. Empty without [`Settings::profile`].
    pub fn costs(&self) -> Vec<Cost> {
        let (game, program) = (&self.game, self.game.content.program());
        let rules = game.rule_costs.iter().enumerate().map(|(n, spent)| {
            let rule = &program[RuleId::new(n)];
            ("rule", &rule.name, rule.span, *spent)
        });
        let events = game.events.tallies.iter().enumerate().map(|(n, tally)| {
            let event = &program[EventId::new(n)];
            ("event", &event.name, event.span, tally.spent)
        });
        let ran = rules.chain(events).filter(|(.., spent)| spent.runs + spent.rows > 0);
        let mut costs: Vec<Cost> = ran
            .map(|(kind, name, span, Spent { time, runs, rows })| Cost {
                name: format!("{kind} {name}"),
                place: game.sources.place(span),
                time,
                runs,
                rows,
            })
            .collect();
        costs.sort_by_key(|cost| std::cmp::Reverse(cost.time));
        costs
    }
}

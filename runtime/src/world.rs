//! A world, as a host sees it.

use fief_lang::program::{EventId, RuleId};

use crate::content::Content;
use crate::diagnostics::Diagnostics;
use crate::faults::Fault;
use crate::game::Game;
use crate::records::{Cost, Date, EventRecord, Line, Spent};
use crate::settings::Settings;
use crate::trial::Conversation;

/// One playing of some [`Content`].
pub struct World {
    pub(crate) game: Game,
    conversation: Conversation,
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
        World { game, conversation: Conversation::default() }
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
    pub fn step(&mut self) {
        self.game.play_day();
    }

    /// Runs statements as a test would. A bare expression prints its value, and a `let` lasts.
    ///
    /// # Errors
    ///
    /// The code has a mistake, and nothing is run; or a statement fails, and those before it stand.
    pub fn eval(&mut self, code: &str) -> Result<(), Diagnostics> {
        self.conversation.eval(&mut self.game, code)
    }

    /// What scripts have logged or shown since this was last called.
    pub fn take_output(&mut self) -> Vec<Line> {
        std::mem::take(&mut self.game.output)
    }

    /// Every fault so far, in the order first met.
    pub fn faults(&self) -> impl ExactSizeIterator<Item = &Fault> {
        self.game.faults.values()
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

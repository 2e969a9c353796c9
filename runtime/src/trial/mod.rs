//! Tests and evaluated lines, and the statements that only they have.

mod commands;
mod conversation;
mod declaring;
mod preview;
mod statement;

use std::path::Path;
use std::sync::Arc;

use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::source::Span;

pub use conversation::{Conversation, TYPED, wrong_expression};
pub use preview::Previewer;

use crate::content::{Content, Loaded};
use crate::diagnostics::Diagnostics;
use crate::game::Game;
use crate::records::{EventRecord, Line};
use crate::settings::Settings;

const EXPECT_FAILED: Code = Code("X101");
const NEVER_HELD: Code = Code("X102");
const REFUSED: Code = Code("X103");
const FAULT: Code = Code("X104");
const CALENDAR_ENDED: Code = Code("X105");

/// The state of a running test or line.
#[derive(Default)]
pub struct Trial {
    /// Whether any fault fails it, and not only a missing value.
    is_test: bool,
    /// Whether an event that is refused should work out its reason.
    pub explains: bool,
    /// The values met by the condition that is being reported.
    witnesses: Vec<(Span, String)>,
    /// The cells of the table that is being shown.
    rows: Vec<Vec<String>>,
    failure: Vec<Diagnostic>,
    statement: statement::Statement,
}

/// A `test` or `golden` block.
#[derive(Clone, Copy)]
pub struct Test<'a> {
    pub(crate) content: &'a Arc<Loaded>,
    pub(crate) index: usize,
}

/// How a test went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TestOutcome {
    /// Why it stopped, if it did.
    pub failure: Option<Diagnostics>,
    /// What it logged and showed. A golden's also has each event that ran or was dropped, and is what its
    /// file must hold.
    pub output: Vec<Line>,
    /// What became of each event.
    pub events: Vec<EventRecord>,
}

impl<'a> Test<'a> {
    fn declared(&self) -> &'a fief_lang::program::Test {
        &self.content.program().tests[self.index]
    }

    /// The text after `test` or `golden`.
    pub fn name(&self) -> &'a str {
        &self.declared().name
    }

    /// The name of the pack that it is in.
    pub fn pack(&self) -> &'a str {
        &self.content.packs[self.declared().pack.index()].name
    }

    /// The folder of that pack, unless it came from memory. For a pack of one file, the folder that it is in.
    pub fn folder(&self) -> Option<&'a Path> {
        self.content.packs[self.declared().pack.index()].folder.as_deref()
    }

    /// Where it is declared, as `file:line`.
    pub fn place(&self) -> String {
        self.content.sources.place(self.declared().span)
    }

    /// Whether its output is to be compared with a file.
    pub fn is_golden(&self) -> bool {
        self.declared().is_golden
    }

    /// Runs it in a new world. Its own `seed` comes before that of the settings.
    pub fn run(&self, settings: &Settings) -> TestOutcome {
        let declared = self.declared();
        let mut settings = Settings { seed: declared.seed.or(settings.seed), ..settings.clone() };
        settings.limits.fired_bytes = usize::MAX;
        let mut game = match Game::load(self.content, &settings) {
            Ok(game) => game,
            Err(errors) => return TestOutcome { failure: Some(errors), output: vec![], events: vec![] },
        };
        game.only.clone_from(&declared.only);
        (game.trial.is_test, game.events.chronicles) = (true, declared.is_golden);

        game.play_start();
        if game.has_no_fault(None) {
            game.call(&self.content.compiled.tests[self.index], &mut [], None, &mut {
                settings.limits.turns_for_day
            });
        }
        TestOutcome {
            failure: game.take_failure().err(),
            events: game.event_records(),
            output: game.output.take(),
        }
    }
}

impl Game {
    /// Why the test or line that has just run failed, if it did.
    fn take_failure(&mut self) -> Result<(), Diagnostics> {
        if self.trial.failure.is_empty() && self.has_no_fault(None) {
            return Ok(());
        }
        Err(Diagnostics::new(std::mem::take(&mut self.trial.failure), &self.sources))
    }

    /// Fails a test that has met a fault, or a line that has been left without a value, during this statement.
    fn has_no_fault(&mut self, statement: Option<Span>) -> bool {
        let missing = self.last_missing.take();
        let fails = |span: Span| self.trial.is_test || missing == Some(span);
        let failure = self.faults.iter().filter(|((span, _), _)| fails(*span)).map(|(&(span, _), fault)| {
            let error = Diagnostic::error(FAULT, format!("fault: {}", fault.message))
                .label(span, fault.circumstances());
            let outside =
                statement.filter(|statement| statement.file != span.file || statement.to(span) != *statement);
            outside
                .into_iter()
                .fold(error, |error, statement| error.label(statement, "during this statement"))
        });
        self.trial.failure = failure.collect();
        self.trial.failure.is_empty()
    }

    /// A piece of a script, on one line.
    pub fn quote(&self, span: Span) -> String {
        self.sources.text(span).lines().map(str::trim).collect::<Vec<_>>().join(" ")
    }
}

impl Content {
    /// The tests of the packs that were named, and not of those that they only depend on.
    pub fn tests(&self) -> impl Iterator<Item = Test<'_>> {
        let tests = self.0.program().tests.iter().enumerate();
        tests
            .filter(|(_, test)| self.0.packs[test.pack.index()].named)
            .map(|(index, _)| Test { content: &self.0, index })
    }
}

//! The `test` and `golden` blocks of packs.

use std::path::Path;
use std::sync::Arc;

use super::eval::Runner;
use crate::content::{Content, Loaded};
use crate::sim::Game;
use crate::types::{Diagnostics, EventRecord, Line, Settings};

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
        game.state.narrates = declared.is_golden;
        game.state.context.absent_calls = declared.is_golden.then(Default::default);
        game.start(self.content, |_| true);

        let mut runner = Runner::of_test(self.content, &mut game);
        if runner.has_no_fault(None) {
            runner.run(&self.content.compiled.tests[self.index], &mut []);
        }
        let failure = runner.take_failure().err();
        game.state.report_absent_calls();
        TestOutcome {
            failure,
            events: game.events.records(self.content, &game.state),
            output: game.state.output.take(),
        }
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

//! Runs a test or an evaluated line. Those are routines that also have commands, such as `advance` and `expect`.

use std::ops::ControlFlow;

use fief_lang::bytecode::{Command, Effect, Kernel};
use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::program::EventId;
use fief_lang::source::Span;
use fief_stdlib::FaultKind;
use fief_store::{Entity, Word};

use super::statement::Statement;
use crate::api::why::Notes;
use crate::content::Loaded;
use crate::exec::{Effects, Ending, Engine, Invocation, Origin, Subject};
use crate::sim::{Game, State};
use crate::types::{Diagnostics, Explanation};

const FAULT: Code = Code("X104");

/// Sees each day that a line has played, and may end the line.
pub type DayHook<'a> = &'a mut dyn FnMut(&mut State) -> ControlFlow<()>;

pub struct Runner<'a> {
    pub(super) content: &'a Loaded,
    pub(super) game: &'a mut Game,
    day_hook: Option<DayHook<'a>>,
    /// Whether any fault fails it, and not only a missing value.
    pub(super) is_test: bool,
    /// The values met by the condition that is being reported.
    pub(super) witnesses: Vec<(Span, String)>,
    /// The cells of the table that is being shown.
    pub(super) rows: Vec<Vec<String>>,
    /// Those of the `why` that is being worked out.
    pub(super) notes: Notes,
    /// Takes what `why` finds, in place of the output.
    pub(super) explained: Option<&'a mut Vec<Explanation>>,
    pub(super) statement: Statement,
    failure: Vec<Diagnostic>,
    /// The selection past a limit at which it has ended.
    unanswered: Option<Span>,
}

impl<'a> Runner<'a> {
    pub fn of_line(content: &'a Loaded, game: &'a mut Game, day_hook: Option<DayHook<'a>>) -> Self {
        let (witnesses, rows, statement, failure) = Default::default();
        Runner {
            content,
            game,
            day_hook,
            is_test: false,
            witnesses,
            rows,
            notes: Notes::default(),
            explained: None,
            statement,
            failure,
            unanswered: None,
        }
    }

    pub fn of_test(content: &'a Loaded, game: &'a mut Game) -> Self {
        Runner { is_test: true, ..Runner::of_line(content, game, None) }
    }

    pub fn run(&mut self, kernel: &Kernel, values: &mut [Word]) -> Ending {
        let turns_left = &mut { self.game.state.context.limits.turns_for_day };
        let ending = Invocation { kernel, values, subject: None, turns_left }.run(self);
        let last_missing = &mut self.game.state.faults.last_missing;
        *last_missing = self.unanswered.or(*last_missing);
        ending
    }

    /// Why it has failed, if it has.
    pub fn take_failure(&mut self) -> Result<(), Diagnostics> {
        if self.failure.is_empty() && self.has_no_fault(None) {
            return Ok(());
        }
        Err(Diagnostics::new(std::mem::take(&mut self.failure), &self.game.state.sources))
    }

    /// Fails a test that has met a fault, or a line that has been left without a value, during this statement.
    pub fn has_no_fault(&mut self, statement: Option<Span>) -> bool {
        let faults = &mut self.game.state.faults;
        let missing = faults.last_missing.take();
        let fails = |span: Span| self.is_test || missing == Some(span);
        let failure =
            faults.records.iter().filter(|((span, _), _)| fails(*span)).map(|(&(span, _), fault)| {
                let error = Diagnostic::error(FAULT, format!("fault: {}", fault.message))
                    .label(span, fault.circumstances());
                let outside = statement
                    .filter(|statement| statement.file != span.file || statement.to(span) != *statement);
                outside
                    .into_iter()
                    .fold(error, |error, statement| error.label(statement, "during this statement"))
            });
        self.failure = failure.collect();
        self.failure.is_empty()
    }
}

impl Effects for Runner<'_> {
    fn engine(&mut self) -> Engine<'_> {
        self.game.state.engine()
    }

    fn sees_every_write(&self) -> bool {
        !self.game.state.watches.is_empty()
    }

    fn apply(&mut self, effect: &Effect, args: &[Word], origin: Origin) -> Word {
        let Effect::Note(note) = effect else {
            return self.game.play(self.content).apply(effect, args, origin);
        };
        self.notes.add(note, args, origin, &self.game.state);
        0
    }

    fn begin(&mut self, event: EventId, owners: &[Entity]) {
        self.game.play(self.content).begin(event, owners);
    }

    fn raise(&mut self, span: Span, kind: FaultKind, subject: Subject, count: u64) {
        if self.notes.is_repeating() && kind != FaultKind::NoAnswer {
            return;
        }
        self.unanswered = self.unanswered.or((kind == FaultKind::NoAnswer).then_some(span));
        self.game.state.raise(span, kind, subject, count);
    }

    fn command(
        &mut self,
        command: &Command,
        args: &[Word],
        origin: Origin,
        held: impl Iterator<Item = Word>,
    ) -> bool {
        if self.game.state.context.ledger.is_stopped() || !self.has_no_fault(None) {
            return false;
        }
        if let Err(failure) = self.try_command(command, args, origin) {
            self.failure.push(failure);
            return false;
        }
        let mut goes_on = self.has_no_fault(Some(origin.span));
        if *command == Command::Day {
            let state = &mut self.game.state;
            goes_on = goes_on && self.day_hook.as_mut().is_none_or(|hook| hook(state).is_continue());
            // A line may play for years.
            state.free_unused_texts(held);
        }
        goes_on
    }
}

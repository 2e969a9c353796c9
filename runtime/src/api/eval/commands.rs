//! Carries out the statements that only tests and lines have.

use fief_lang::bytecode::Command;
use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::program::EventId;
use fief_lang::source::Span;
use fief_store::{Entity, Word};
use smol_str::SmolStr;
use unicode_width::UnicodeWidthStr;

use super::Runner;
use crate::api::preview::Previewing;
use crate::api::why;
use crate::exec::Origin;
use crate::sim::events::{Cause, Refusal, check_finite, explain_refusal, oldest_choice};
use crate::types::Explanation;

const EXPECT_FAILED: Code = Code("X101");
const NEVER_HELD: Code = Code("X102");
const REFUSED: Code = Code("X103");
const CALENDAR_ENDED: Code = Code("X105");

impl Runner<'_> {
    pub(super) fn try_command(
        &mut self,
        command: &Command,
        args: &[Word],
        origin: Origin,
    ) -> Result<(), Diagnostic> {
        let span = origin.span;
        let text = |runner: &Runner, position: usize| {
            origin.texts.get(&runner.game.state.store, args[position]).to_string()
        };
        match *command {
            Command::Start { may_fail_after_days } => self.start_statement(may_fail_after_days),
            Command::Settle { rolls } => self.end_statement(rolls),
            Command::Day => {
                self.before_day();
                self.game.settle(self.content);
                if !self.game.play_day(self.content) {
                    let message = format!("the calendar ends on {}", self.game.state.today());
                    return Err(Diagnostic::error(CALENDAR_ENDED, message).label(span, "past it"));
                }
            }
            Command::Witness => self.witnesses.push((span, text(self, 0))),
            Command::FailExpect => {
                let message = if args.is_empty() {
                    format!("expected `{}`", self.game.state.quote(span))
                } else {
                    text(self, 0)
                };
                return Err(self.with_witnesses(Diagnostic::error(EXPECT_FAILED, message), span));
            }
            Command::FailAdvance => {
                let message = format!(
                    "`{}` did not hold on any day up to {}",
                    self.game.state.quote(span),
                    self.game.state.today()
                );
                return Err(self.with_witnesses(Diagnostic::error(NEVER_HELD, message), span));
            }
            Command::Show => self.show(text(self, 0)),
            Command::ShowRow => {
                self.rows.push((0..args.len()).map(|position| text(self, position)).collect())
            }
            Command::ShowTable(ref headings) => {
                let rest = args.first().map_or(0, |all| all.saturating_sub(self.rows.len() as Word));
                self.show_table(headings);
                if rest > 0 {
                    self.show(format!("… and {rest} more; `limit N` shows that many"));
                }
            }
            Command::FireNow(event, option) => return self.fire_now(event, option, args, origin),
            Command::Choose(event, option) => return self.choose(event, option, span),
            Command::Preview(event) => {
                let mut preview = Previewing::new(self.game, self.content);
                let occasion = preview.events.occasion_with_texts(&mut preview.play, event, args, origin);
                preview.of_event(occasion).lines().into_iter().for_each(|line| self.show(line));
            }
            Command::Why(event) => {
                let (events, mut play) = self.game.events_in(self.content);
                let occasion = events.occasion_with_texts(&mut play, event, args, origin);
                let explanation = why::of_event(events, &mut play, occasion);
                self.explain(explanation);
            }
            Command::WhyValue => {
                let noted = std::mem::take(&mut self.notes).finish(&self.game.state);
                noted.into_iter().for_each(|explanation| self.explain(explanation));
            }
        }
        Ok(())
    }

    fn show(&mut self, text: String) {
        self.game.state.show(text);
    }

    fn with_witnesses(&mut self, error: Diagnostic, condition: Span) -> Diagnostic {
        if self.witnesses.is_empty() {
            return error.label(condition, "this is false");
        }
        self.witnesses
            .drain(..)
            .fold(error, |error, (span, value)| error.label(span, format!("this is {value}")))
    }

    fn explain(&mut self, explanation: Explanation) {
        match &mut self.explained {
            Some(kept) => kept.push(explanation),
            None => explanation.to_string().lines().for_each(|line| self.show(line.into())),
        }
    }

    fn show_table(&mut self, headings: &[SmolStr]) {
        let mut rows = std::mem::take(&mut self.rows);
        rows.insert(0, headings.iter().map(SmolStr::to_string).collect());
        let widths =
            (0..headings.len()).map(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
        let widths: Vec<usize> = widths.collect();
        for row in &rows {
            let cells = row
                .iter()
                .zip(&widths)
                .map(|(cell, width)| format!("{cell}{:1$}", "", width + 2 - cell.width()));
            self.show(cells.collect::<String>().trim_end().to_string());
        }
    }

    fn fire_now(
        &mut self,
        event: EventId,
        option: Option<usize>,
        args: &[Word],
        origin: Origin,
    ) -> Result<(), Diagnostic> {
        let (events, mut play) = self.game.events_in(self.content);
        if !play.can_fire(event, Entity(args[0])) {
            return Ok(());
        }
        let mut occasion =
            events.explaining(|events| events.occasion_with_texts(&mut play, event, args, origin));
        let outcome = check_finite(play.content, event, &args[1..])
            .and_then(|()| events.run_event(&mut play, &mut occasion, Cause::Fired, option));
        if let Err(refusal) = outcome {
            return Err(self.refused(event, option, &refusal, origin.span));
        }
        self.statement.has_played = true;
        events.empty_queue(&mut play);
        Ok(())
    }

    fn choose(&mut self, event: EventId, option: usize, span: Span) -> Result<(), Diagnostic> {
        let Some(ticket) = oldest_choice(&self.game.play(self.content), event) else {
            let message = format!("no choice of `{}` is waiting", self.content.program()[event].name);
            let error = Diagnostic::error(REFUSED, message).label(span, "there is nothing to answer");
            return Err(
                error.help("a choice waits only if the one it `asks` is under `control` when the event runs")
            );
        };
        let (events, mut play) = self.game.events_in(self.content);
        let outcome = events.explaining(|events| events.answer(&mut play, event, ticket, option));
        let dropped = outcome.map_err(|refusal| self.refused(event, Some(option), &refusal, span))?;
        // A line that fails is rolled back, which would leave the choice waiting.
        let Some(refusal) = dropped.filter(|_| self.is_test) else { return Ok(()) };
        let reason = explain_refusal(self.content, &self.game.state, event, &refusal);
        let message = format!("the choice of `{}` is dropped: {reason}", self.content.program()[event].name);
        Err(Diagnostic::error(REFUSED, message)
            .label(span, "chosen here")
            .help("to test the drop itself, `advance` past the choice's timeout"))
    }

    fn refused(&self, id: EventId, option: Option<usize>, refusal: &Refusal, span: Span) -> Diagnostic {
        let (event, reason) =
            (&self.content.program()[id], explain_refusal(self.content, &self.game.state, id, refusal));
        match option.filter(|_| {
            matches!(refusal, Refusal::Stopped { option: Some(_), .. } | Refusal::Returned)
                || *refusal == Refusal::Disabled && !event.disabled
        }) {
            Some(option) => {
                let message = format!("the option `{}` is closed: {reason}", event.options[option].name);
                Diagnostic::error(REFUSED, message).label(span, "chosen here")
            }
            None => Diagnostic::error(REFUSED, format!("`{}` would be dropped: {reason}", event.name))
                .label(span, "fired here")
                .help("write `why` in place of `fire` to see the head's values"),
        }
    }
}

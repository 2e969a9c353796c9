//! Carries out the statements that only tests and lines have.

use fief_lang::bytecode::Command;
use fief_lang::diagnostic::Diagnostic;
use fief_lang::program::EventId;
use fief_lang::source::Span;
use fief_store::{Entity, Word};
use smol_str::SmolStr;
use unicode_width::UnicodeWidthStr;

use super::{CALENDAR_ENDED, EXPECT_FAILED, NEVER_HELD, REFUSED};
use crate::effects::Origin;
use crate::events::{Cause, Refusal};
use crate::game::Game;

impl Game {
    /// `false` if the test or line must stop.
    pub fn command(&mut self, command: &Command, args: &[Word], origin: Origin) -> bool {
        if !self.has_no_fault(None) {
            return false;
        }
        match self.try_command(command, args, origin) {
            Ok(()) => self.has_no_fault(Some(origin.span)),
            Err(failure) => {
                self.trial.failure.push(failure);
                false
            }
        }
    }

    fn try_command(&mut self, command: &Command, args: &[Word], origin: Origin) -> Result<(), Diagnostic> {
        let span = origin.span;
        let text = |game: &Game, position: usize| origin.texts.get(&game.store, args[position]).to_string();
        match *command {
            Command::Start { may_fail_after_days } => self.start_statement(may_fail_after_days),
            Command::Settle { rolls } => self.end_statement(rolls),
            Command::Day => {
                self.before_day();
                self.settle();
                if !self.play_day() {
                    return Err(Diagnostic::error(CALENDAR_ENDED, "the calendar ends on 9999-12-31")
                        .label(span, "past it"));
                }
            }
            Command::Witness => self.trial.witnesses.push((span, text(self, 0))),
            Command::FailExpect => {
                let message =
                    if args.is_empty() { format!("expected `{}`", self.quote(span)) } else { text(self, 0) };
                return Err(self.with_witnesses(Diagnostic::error(EXPECT_FAILED, message), span));
            }
            Command::FailAdvance => {
                let message =
                    format!("`{}` did not hold on any day up to {}", self.quote(span), self.facts.today);
                return Err(self.with_witnesses(Diagnostic::error(NEVER_HELD, message), span));
            }
            Command::Show => self.show(text(self, 0)),
            Command::ShowRow => {
                self.trial.rows.push((0..args.len()).map(|position| text(self, position)).collect())
            }
            Command::ShowTable(ref headings) => {
                let rest = args.first().map_or(0, |all| all.saturating_sub(self.trial.rows.len() as Word));
                self.show_table(headings);
                if rest > 0 {
                    self.show(format!("… and {rest} more; `limit N` shows that many"));
                }
            }
            Command::FireNow(event, option) => return self.fire_now((event, option), args, origin),
            Command::Choose(event, option) => return self.choose(event, option, span),
            Command::Preview(event) => {
                let occasion = self.occasion_with_texts(event, Entity(args[0]), &args[1..], origin);
                self.preview(occasion).into_iter().for_each(|line| self.show(line));
            }
            Command::Why(event) => self.show(format!("{}:", self.name_event(event, Entity(args[0])))),
            Command::WhyClause => self.show_clause(args[0] != 0, span),
            Command::WhyValue(ref name) => self.show(format!("         {name} is {}", text(self, 0))),
            Command::WhyVerdict => {
                let reason = self.said.pop().map_or(String::new(), |reason| format!(": {reason}"));
                self.show(if args[0] != 0 {
                    "  it can run".into()
                } else {
                    format!("  it cannot run{reason}")
                });
            }
        }
        Ok(())
    }

    fn with_witnesses(&mut self, error: Diagnostic, condition: Span) -> Diagnostic {
        if self.trial.witnesses.is_empty() {
            return error.label(condition, "this is false");
        }
        self.trial
            .witnesses
            .drain(..)
            .fold(error, |error, (span, value)| error.label(span, format!("this is {value}")))
    }

    fn show_clause(&mut self, holds: bool, span: Span) {
        self.show(format!("  {}  when {}", if holds { "holds" } else { "STOPS" }, self.quote(span)));
        for (span, value) in std::mem::take(&mut self.trial.witnesses) {
            self.show(format!("           {} is {value}", self.quote(span)));
        }
    }

    fn show_table(&mut self, headings: &[SmolStr]) {
        let mut rows = std::mem::take(&mut self.trial.rows);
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
        (event, option): (EventId, Option<usize>),
        args: &[Word],
        origin: Origin,
    ) -> Result<(), Diagnostic> {
        let (owner, declared) = (Entity(args[0]), &self.content.program()[event]);
        if declared.disabled
            || declared.table.is_some_and(|table| self.store.seats(table).row_of(owner).is_none())
        {
            return Ok(());
        }
        let mut occasion = self.explaining(|game| game.occasion_with_texts(event, owner, &args[1..], origin));
        let outcome = self
            .check_finite(event, &args[1..])
            .and_then(|()| self.run_event(&mut occasion, Cause::Fired, option));
        outcome.map_err(|refusal| self.refused(event, option, &refusal, origin.span))?;
        self.trial.statement.has_played = true;
        self.empty_queue();
        Ok(())
    }

    fn choose(&mut self, event: EventId, option: usize, span: Span) -> Result<(), Diagnostic> {
        let Some(ticket) = self.oldest_choice(event) else {
            let message = format!("no choice of `{}` is waiting", self.content.program()[event].name);
            let error = Diagnostic::error(REFUSED, message).label(span, "there is nothing to answer");
            return Err(
                error.mend("a choice waits only if the one it `asks` is under `control` when the event runs")
            );
        };
        let outcome = self.explaining(|game| game.answer(event, ticket, option));
        outcome.map_err(|refusal| self.refused(event, Some(option), &refusal, span))
    }

    fn refused(&self, id: EventId, option: Option<usize>, refusal: &Refusal, span: Span) -> Diagnostic {
        let (event, reason) = (&self.content.program()[id], self.explain_refusal(id, refusal));
        match option
            .filter(|_| matches!(refusal, Refusal::Stopped { option: Some(_), .. } | Refusal::Returned))
        {
            Some(option) => {
                let message = format!("the option `{}` is closed: {reason}", event.options[option].name);
                Diagnostic::error(REFUSED, message).label(span, "chosen here")
            }
            None => Diagnostic::error(REFUSED, format!("`{}` would be dropped: {reason}", event.name))
                .label(span, "fired here")
                .mend("write `why` in place of `fire` to see the head's values"),
        }
    }
}

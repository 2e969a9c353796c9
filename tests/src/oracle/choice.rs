//! Choices that wait for a player.

use fief_lang::program::{HeadClause, LocalId, StmtKind};
use fief_stdlib::FaultKind;
use fief_store::{ValueType, Word};

use super::event::{Attempt, Cause};
use super::{Oracle, Outcome, Scope};

#[derive(Clone)]
pub struct Choice {
    attempt: Attempt,
    /// Which try it was.
    number: u64,
    after_do: Scope,
    timeout: Word,
}

impl Oracle<'_> {
    pub(super) fn is_waiting(&self, attempt: &Attempt) -> bool {
        self.waiting
            .iter()
            .any(|choice| (choice.attempt.event, choice.attempt.owner) == (attempt.event, attempt.owner))
    }

    /// Says whether a player is to choose, in which case the event is over for now.
    pub(super) fn ask(&mut self, attempt: &Attempt, number: u64, scope: &mut Scope) -> Outcome<bool> {
        let event = &self.program[attempt.event];
        let (Some(asks), Some(timeout)) = (&event.asks, &event.timeout) else { return Ok(false) };
        if event.options.iter().all(|option| option.disabled) {
            return Ok(false);
        }
        let (table, asked) = (asks.ty.table().unwrap(), self.value(asks, scope)?);
        if !self.world.exists(table, asked) || !self.controlled.contains(&(table, asked)) {
            return Ok(false);
        }
        let timeout = self.value(timeout, scope)?;
        if attempt.cause == Cause::Removal {
            return Ok(false);
        }
        let of_head = event.head.iter().filter_map(|clause| match clause {
            HeadClause::Let(local, value) => Some((*local, value.span)),
            HeadClause::When(_) => None,
        });
        let of_effects = event.effects.iter().filter_map(|statement| match statement.kind {
            StmtKind::Let(local, _) => Some((local, statement.span)),
            _ => None,
        });
        let is_lost = |(local, _): &(LocalId, _)| {
            event.locals[local.index()].ty.value == ValueType::Num
                && !f64::from_bits(scope.locals[local].0).is_finite()
        };
        match of_head.chain(of_effects).find(is_lost) {
            Some((_, span)) => {
                self.fault(span, FaultKind::KeptNotFinite);
                self.run_otherwise(attempt, number);
            }
            None => self.waiting.push(Choice {
                attempt: attempt.clone(),
                number,
                after_do: scope.clone(),
                timeout,
            }),
        }
        Ok(true)
    }

    pub(super) fn time_out_choices(&mut self) {
        let due = self.waiting.iter().filter(|choice| self.has_come(choice.timeout)).count();
        for _ in 0..due {
            let position = self.waiting.iter().position(|choice| self.has_come(choice.timeout)).unwrap();
            let Choice { attempt, mut number, after_do, .. } = self.waiting.remove(position);
            let event = &self.program[attempt.event];
            let is_there = |local: &LocalId| {
                let table = event.locals[local.index()].ty.table().unwrap();
                after_do.locals.get(local).is_none_or(|held| self.world.is_present(table, held.0))
            };
            if !self.has_owner(&attempt) {
            } else if event.required.iter().all(is_there) {
                self.finish(&attempt, number, &after_do);
            } else if event.otherwise.is_some() {
                number = if number == 0 { self.next_try(&attempt) } else { number };
                self.run_otherwise(&attempt, number);
            }
            self.empty_queue();
        }
    }
}

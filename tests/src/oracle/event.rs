//! Events.

use fief_lang::program::{Event, EventId, Expr, ExprKind, HeadClause, LocalId, Timing};
use fief_stdlib::{Op, dice};
use fief_store::{Entity, TableId, Word};

use super::{Oracle, Outcome, Scope};

/// The places of the rolls that no script writes.
const CHANCE: u64 = u64::MAX;
pub const DRAW: u64 = u64::MAX - 1;

#[derive(Clone)]
pub struct Attempt {
    pub event: EventId,
    pub owner: Word,
    pub args: Vec<Word>,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Fired,
    /// Its chance has come up.
    Polled,
    Hook,
    Removal,
    Listening,
    /// A listener that won the draw on this try.
    Drawn(u64),
}

impl Oracle<'_> {
    /// In event order.
    pub(super) fn events(&self, wanted: impl Fn(&Event) -> bool) -> Vec<EventId> {
        let all = self.program.event_order.iter().copied();
        all.filter(|&id| !self.program[id].disabled && wanted(&self.program[id])).collect()
    }

    pub(super) fn events_with(&self, timing: &Timing, table: TableId) -> Vec<EventId> {
        self.events(|event| event.timing == *timing && event.table == Some(table))
    }

    pub(super) fn fire(&mut self, due: Word, attempt: Attempt) {
        let event = &self.program[attempt.event];
        if event.disabled || event.table.is_some_and(|table| !self.world.exists(table, attempt.owner)) {
        } else if !self.has_come(due) {
            self.scheduled.push((due, attempt));
        } else {
            self.queue.push_back(attempt);
        }
    }

    pub(super) fn empty_queue(&mut self) {
        while let Some(attempt) = self.queue.pop_front() {
            self.run_event(&attempt);
        }
    }

    pub(super) fn next_try(&mut self, attempt: &Attempt) -> u64 {
        let tries = self.tries_today.entry((attempt.event, attempt.owner)).or_default();
        *tries += 1;
        *tries
    }

    pub(super) fn event_scope(&self, attempt: &Attempt, number: u64, option: Option<&str>) -> Scope {
        let event = &self.program[attempt.event];
        let names: Vec<&str> =
            ["event", self.table_name(event.table), &event.name].into_iter().chain(option).collect();
        let locals =
            attempt.args.iter().enumerate().map(|(n, &arg)| (LocalId::new(n), (arg, false))).collect();
        Scope { locals, ..self.scope(&names, number, event.table, attempt.owner) }
    }

    pub(super) fn has_owner(&self, attempt: &Attempt) -> bool {
        let table = self.program[attempt.event].table;
        attempt.cause == Cause::Removal
            || table.is_none_or(|table| self.world.is_present(table, attempt.owner))
    }

    fn has_arguments(&self, attempt: &Attempt) -> bool {
        let mut params = self.program[attempt.event].locals.iter().zip(&attempt.args);
        params.all(|(param, &arg)| {
            param.ty.optional || param.ty.table().is_none_or(|table| self.world.is_present(table, arg))
        })
    }

    /// Before a decision has a candidate, the clauses that name a target are left out.
    pub(super) fn head(&mut self, attempt: &Attempt, scope: &mut Scope, rolls_chance: bool) -> Outcome<bool> {
        let event = &self.program[attempt.event];
        if self.barred.get(&(attempt.event, attempt.owner)).is_some_and(|&until| !self.has_come(until)) {
            return Ok(false);
        }
        for clause in
            event.head.iter().filter(|it| !attempt.args.is_empty() || !event.names_target(it.value()))
        {
            match clause {
                HeadClause::When(condition) if !self.holds(&condition.test, scope)? => return Ok(false),
                HeadClause::When(_) => {}
                HeadClause::Let(local, value) => {
                    let value = self.value(value, scope)?;
                    scope.locals.insert(*local, (value, false));
                }
            }
        }
        let Some(chance) = event.chance.as_ref().filter(|_| rolls_chance) else { return Ok(true) };
        Ok(dice::unit(self.roll(scope, CHANCE)) < f64::from_bits(self.value(chance, scope)?))
    }

    pub(super) fn passes_poll(&mut self, attempt: &Attempt) -> bool {
        let mut scope = self.event_scope(attempt, 0, None);
        let most = match &self.program[attempt.event].chance {
            Some(chance) if is_constant(chance) => self.value(chance, &mut scope).ok().map(f64::from_bits),
            _ => self.program[attempt.event].most_chance,
        };
        if most.is_some_and(|most| dice::unit(self.roll(&scope, CHANCE)) >= most) {
            return false;
        }
        self.head(attempt, &mut scope, true).unwrap_or(false)
    }

    pub(super) fn run_event(&mut self, attempt: &Attempt) {
        let event = &self.program[attempt.event];
        if !self.has_owner(attempt) || attempt.cause == Cause::Polled && self.is_waiting(attempt) {
            return;
        }
        let (has_arguments, is_fired) = (self.has_arguments(attempt), attempt.cause == Cause::Fired);
        let number = match attempt.cause {
            Cause::Fired if has_arguments || event.otherwise.is_some() => self.next_try(attempt),
            Cause::Listening if has_arguments => self.next_try(attempt),
            Cause::Drawn(number) => number,
            _ => 0,
        };
        let mut scope = self.event_scope(attempt, number, None);
        let rolls_chance = matches!(attempt.cause, Cause::Hook | Cause::Removal | Cause::Listening);
        if !has_arguments || !self.head(attempt, &mut scope, rolls_chance).unwrap_or(false) {
            if is_fired {
                self.run_otherwise(attempt, number);
            }
            return;
        }
        self.runs[attempt.event.index()] += 1;
        let cooldown = event.cooldown.as_ref().and_then(|until| self.value(until, &mut scope).ok());
        let until = if event.once { Some(i64::MAX as Word) } else { cooldown };
        self.barred.extend(until.map(|until| ((attempt.event, attempt.owner), until)));
        if self.block(&event.effects, &mut scope).is_ok() {
            let _ = self.tell_story(event, &mut scope.clone());
            if !self.ask(attempt, number, &mut scope).unwrap_or(false) {
                self.finish(attempt, number, &scope);
            }
        }
    }

    /// Nobody reads it here, but its faults count.
    fn tell_story(&mut self, event: &Event, scope: &mut Scope) -> Outcome<()> {
        for chain in std::iter::once(&event.titles).chain(&event.texts) {
            for text in chain {
                if text.condition.as_ref().map_or(Ok(true), |condition| self.holds(condition, scope))? {
                    self.value(&text.value, scope)?;
                    break;
                }
            }
        }
        self.values(event.clauses.iter().map(|(_, value)| value), scope).map(drop)
    }

    /// All that follows `do`.
    pub(super) fn finish(&mut self, attempt: &Attempt, number: u64, after_do: &Scope) {
        let taken = self.take_option(attempt, number, after_do).ok().flatten();
        for after in &self.program[attempt.event].after {
            let _ = self.block(
                after,
                &mut Scope { locals: after_do.locals.clone(), ..self.event_scope(attempt, number, None) },
            );
        }
        self.queue_listeners(attempt, taken);
    }

    pub(super) fn run_otherwise(&mut self, attempt: &Attempt, number: u64) {
        if let Some(otherwise) = &self.program[attempt.event].otherwise {
            let _ = self.block(otherwise, &mut self.event_scope(attempt, number, None));
        }
    }

    pub(super) fn weight(&mut self, weight: Option<&Expr>, scope: &mut Scope) -> Outcome {
        let Some(weight) = weight else { return Ok(1_f64.to_bits()) };
        let value = self.value(weight, scope)?;
        Ok(self.apply(Op::Finite, &[value], weight.span))
    }

    fn weighed_score(&mut self, weight: Option<&Expr>, scope: &mut Scope) -> Outcome<Option<i64>> {
        let weight = self.weight(weight, scope)?;
        Ok(self.score(scope, DRAW, weight))
    }

    /// Gives its position.
    fn take_option(&mut self, attempt: &Attempt, number: u64, after_do: &Scope) -> Outcome<Option<usize>> {
        let (options, mut best) = (&self.program[attempt.event].options, None::<(Option<i64>, usize, Scope)>);
        'options: for (position, option) in options.iter().enumerate().filter(|(_, option)| !option.disabled)
        {
            let mut scope = Scope {
                locals: after_do.locals.clone(),
                ..self.event_scope(attempt, number, Some(&option.name))
            };
            for condition in &option.conditions {
                if !self.holds(&condition.test, &mut scope)? {
                    continue 'options;
                }
            }
            let score = self.weighed_score(option.weight.as_ref(), &mut scope)?;
            if best.as_ref().is_none_or(|(best, ..)| score > *best) {
                best = Some((score, position, scope));
            }
        }
        Ok(best.map(|(_, position, mut scope)| {
            let _ = self.block(&options[position].body, &mut scope);
            position
        }))
    }

    fn queue_listeners(&mut self, heard: &Attempt, taken: Option<usize>) {
        let mut listening = vec![];
        let mut drawn: Option<(i64, EventId, u64)> = None;
        for event in
            self.events(|event| matches!(event.timing, Timing::Listener { to, option, .. } if to == heard.event && (option.is_none() || option == taken)))
        {
            let listener = &self.program[event];
            let Timing::Listener { params, .. } = &listener.timing else { continue };
            let (owner, args) = (
                listener.table.map_or(Entity::WORLD.0, |_| heard.owner),
                params.iter().map(|&n| heard.args[n]).collect(),
            );
            let attempt = Attempt { event, owner, args, cause: Cause::Listening };
            if listener.weight.is_some() {
                let number = self.next_try(&attempt);
                let mut scope = self.event_scope(&attempt, number, None);
                if self.has_owner(&attempt)
                    && self.has_arguments(&attempt)
                    && self.head(&attempt, &mut scope, true).unwrap_or(false)
                    && let Ok(Some(score)) = self.weighed_score(listener.weight.as_ref(), &mut scope)
                    && drawn.is_none_or(|(best, ..)| score > best)
                {
                    drawn = Some((score, event, number));
                }
            }
            listening.push(attempt);
        }
        for attempt in listening {
            match drawn {
                Some((_, winner, number)) if winner == attempt.event => {
                    self.queue.push_back(Attempt { cause: Cause::Drawn(number), ..attempt })
                }
                _ if self.program[attempt.event].weight.is_some() => {}
                _ => self.queue.push_back(attempt),
            }
        }
    }
}

/// Whether it is a constant `chance` or `mean_time`.
fn is_constant(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Apply(Op::MeanTime | Op::MulNum | Op::Widen, args) => args.iter().all(is_constant),
        kind => matches!(kind, ExprKind::Constant(_)),
    }
}

//! Events, clause by clause.

use fief_stdlib::Op;
use std::collections::HashMap;

use fief_stdlib::calendar::{DAYS_IN_MEAN_MONTH, DAYS_IN_MEAN_YEAR};
use fief_store::{ValueType, Word};

use super::body::{Body, Setting};
use super::call::Standing;
use super::fold::Folder;
use super::guard::Assumptions;
use super::help::Context;
use super::operator::from_today;
use super::term::{apply, constant, or_nobody, widen};
use super::timing::days_between_checks;
use super::traps::Polled;
use super::{Checker, codes};
use crate::declare::{DeclaredOption, Written};
use crate::diagnostic::Diagnostic;
use crate::program::{Cadence, Event, EventId, EventOption, Expr, HeadClause, Timing, Type};
use crate::source::Span;
use crate::syntax::{self, Clause, ClauseKind, Unit};

const DEFAULT_TIMEOUT_DAYS: u64 = 30;

/// The parts of an event, in the order in which they run, however the clauses are written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Head,
    AfterHead,
    Do,
    AfterDo,
    Otherwise,
}

fn phase(clause: &ClauseKind) -> Phase {
    use ClauseKind::*;
    match clause {
        When(_) | Let(_) | Error => Phase::Head,
        Chance(_) | MeanTime(_) | Once | Cooldown(_) | Weight(_) => Phase::AfterHead,
        Do(_) => Phase::Do,
        Title(_) | Text { .. } | Option(_) | Asks(_) | Timeout(_) => Phase::AfterDo,
        Otherwise(_) => Phase::Otherwise,
    }
}

/// What to call a clause of which an event has at most one.
fn sole_name(clause: &ClauseKind) -> Option<&'static str> {
    Some(match clause {
        ClauseKind::Chance(_) | ClauseKind::MeanTime(_) => "`chance` or `mean_time`",
        ClauseKind::Once => "`once`",
        ClauseKind::Cooldown(_) => "`cooldown`",
        ClauseKind::Weight(_) => "`weight`",
        ClauseKind::Do(_) => "`do`",
        ClauseKind::Title(_) => "`title`",
        ClauseKind::Asks(_) => "`asks`",
        ClauseKind::Timeout(_) => "`timeout`",
        ClauseKind::Otherwise(_) => "`otherwise`",
        _ => return None,
    })
}

fn bad_clause(span: Span, message: String, help: &str) -> Diagnostic {
    Diagnostic::error(codes::BAD_CLAUSE, message).label(span, "this clause").help(help)
}

impl Checker<'_> {
    pub(super) fn events(&self) -> (Vec<Event>, Vec<EventId>) {
        let mut order: Vec<_> = (0..self.declared.events.len()).map(EventId::new).collect();
        let events: Vec<_> = order.iter().map(|&id| self.event(id)).collect();
        self.rings_of_listeners(&events);
        order.sort_by_key(|id| {
            self.declared.events[id.index()].original.syntax.priority.map_or(0, |it| it.value)
        });
        (events, order)
    }

    /// Rolls are placed in the order written, which is not the order of checking. So where two clauses roll,
    /// a first pass counts each one's rolls.
    fn event(&self, id: EventId) -> Event {
        let definition = &self.declared.events[id.index()];
        let timing = self.event_timing(definition);
        self.clause_mistakes(id);
        let mut first_rolls = vec![0; definition.current().syntax.clauses.len()];
        let mut draft = Draft::check(self, id, timing.clone(), &first_rolls);
        if draft.rolls.iter().filter(|&&count| count > 0).count() > 1 {
            for position in 1..first_rolls.len() {
                first_rolls[position] = first_rolls[position - 1].saturating_add(draft.rolls[position - 1]);
            }
            draft = Draft::check(self, id, timing, &first_rolls);
        }
        draft.body.finish();
        Event { locals: draft.body.locals, ..draft.event }
    }

    fn clause_mistakes(&self, id: EventId) {
        let syntax::Event { name, clauses, .. } = &self.declared.events[id.index()].current().syntax;
        let mut seen = HashMap::new();
        for Clause { kind, span } in clauses {
            if let Some((word, first)) =
                sole_name(kind).and_then(|word| Some((word, seen.insert(word, *span)?)))
            {
                let error =
                    bad_clause(*span, format!("`{}` can have only one {word}", name.text), "take one out");
                self.report(error.label(first, "and this one"));
            }
        }
        let may_ask =
            clauses.iter().any(|clause| matches!(clause.kind, ClauseKind::Asks(_) | ClauseKind::Error));
        if let Some(option) = self.declared.options[id.index()].first().filter(|_| !may_ask) {
            let message = format!("`{}` has options, so it needs `asks` to say who chooses", name.text);
            self.report(bad_clause(
                option.written.syntax.name.span,
                message,
                match &self.declared.events[id.index()] {
                    event if event.current().pack != option.written.pack => {
                        "`extend` cannot add `asks`: `override` the event, and give it both"
                    }
                    event if event.table.is_some() => {
                        "write `asks self`, or name another entity, or `nobody`"
                    }
                    _ => "write `asks nobody`, or name an entity",
                },
            ));
        }
    }
}

/// An event that is being checked.
struct Draft<'a> {
    body: Body<'a>,
    event: Event,
    /// If not, the timing has a mistake, and no clause is blamed for not fitting it.
    has_timing: bool,
    /// How many places each clause's rolls take.
    rolls: Vec<u32>,
}

impl<'a> Draft<'a> {
    fn check(checker: &'a Checker<'a>, id: EventId, timing: Option<Timing>, first_rolls: &[u32]) -> Self {
        let definition = &checker.declared.events[id.index()];
        let Written { pack, syntax } = definition.current();
        let mut body = Body::new(checker, Setting::Event, *pack, definition.table);
        body.parameters(&syntax.params, &definition.params);
        let has_timing = timing.is_some();
        let event = Event {
            name: definition.name.clone(),
            origin: definition.origin.clone(),
            span: syntax.name.span,
            table: definition.table,
            timing: timing.unwrap_or(Timing::Fired),
            disabled: definition.is_disabled(),
            params: body.params,
            locals: vec![],
            required: vec![],
            head: vec![],
            chance: None,
            weight: None,
            once: false,
            cooldown: None,
            effects: vec![],
            title: None,
            text: vec![],
            asks: None,
            timeout: None,
            options: vec![],
            otherwise: None,
        };
        let mut draft = Draft { body, event, has_timing, rolls: vec![0; first_rolls.len()] };
        for now in [Phase::Head, Phase::AfterHead, Phase::Do, Phase::AfterDo, Phase::Otherwise] {
            draft.begin(now, id, &syntax.clauses);
            for (position, clause) in
                syntax.clauses.iter().enumerate().filter(|(_, it)| phase(&it.kind) == now)
            {
                draft.body.rolls = first_rolls[position];
                draft.clause(clause);
                draft.rolls[position] = draft.body.rolls - first_rolls[position];
            }
        }
        draft
    }

    fn begin(&mut self, phase: Phase, id: EventId, clauses: &[Clause]) {
        let Draft { body, event, .. } = self;
        body.polled = match phase {
            _ if !matches!(event.timing, Timing::Every(cadence) if cadence != Cadence::OnStart) => Polled::No,
            Phase::Head => Polled::Head,
            Phase::Do | Phase::AfterDo => match &event.chance {
                Some(chance) => Folder::new(body.schema)
                    .word(chance)
                    .map_or(Polled::No, |it| Polled::Effects(f64::from_bits(it))),
                None => Polled::Effects(1.0),
            },
            _ => Polled::No,
        };
        match phase {
            Phase::Head | Phase::AfterHead => {}
            Phase::Do => body.open_block(),
            Phase::AfterDo => {
                let effects = clauses.iter().find(|clause| matches!(clause.kind, ClauseKind::Do(_)));
                body.flow.keep_only_locals(
                    effects.map_or(event.span, |it| Span { end: it.span.start + 2, ..it.span }),
                );
                let is_sure = |local, ty: Type| {
                    ty.table().is_some_and(|table| body.schema[table].dynamic)
                        && (!ty.optional || body.flow.is_local_guarded(local))
                };
                let sure = body.scope.iter().filter(|it| it.ty.is_some_and(|ty| is_sure(it.local, ty)));
                event.required = sure.map(|binding| binding.local).collect();
            }
            Phase::Otherwise => {
                self.options(id);
                self.body.flow.assumptions = Assumptions::default();
                self.body.scope.truncate(self.body.params);
                self.body.open_block();
                for param in self.body.scope.iter_mut() {
                    param.ty = param.ty.map(|ty| or_nobody(ty.value));
                }
            }
        }
    }

    fn clause(&mut self, clause: &Clause) -> Option<()> {
        let Draft { body, event, .. } = self;
        match &clause.kind {
            ClauseKind::When(when) => {
                event.head.push(HeadClause::When(body.within(Context::Head, |body| body.when(when))?))
            }
            ClauseKind::Let(binding) => {
                let (local, value) =
                    body.within(Context::Head, |body| body.binding(binding, Standing::Head))?;
                event.head.push(HeadClause::Let(local, value));
            }
            ClauseKind::Chance(chance) => event.chance = body.typed(chance, Type::NUM, "`chance`"),
            ClauseKind::MeanTime(wait) => self.event.chance = self.mean_time(wait, clause.span),
            ClauseKind::Once => event.once = true,
            ClauseKind::Cooldown(wait) => event.cooldown = body.due_date(wait, "`cooldown`"),
            ClauseKind::Weight(weight) => {
                event.weight = body.weight(weight);
                if self.has_timing && !matches!(event.timing, Timing::Listener { .. }) {
                    let message = format!("`{}` is no listener, so it has no `weight`", event.name);
                    body.report(bad_clause(
                        clause.span,
                        message,
                        "move it into an option; for how likely the event is, write a `chance`, as in `chance 5%`",
                    ));
                }
            }
            ClauseKind::Do(block) => event.effects = body.statements(block),
            ClauseKind::Title(title) => event.title = body.typed(title, Type::TEXT, "`title`"),
            ClauseKind::Text { value, condition } => {
                let outcomes = condition.as_ref().map(|condition| body.condition(condition));
                let guards = outcomes.as_ref().map_or(&[][..], |outcomes| &outcomes.if_true);
                let text = body.assuming(guards, |body| body.typed(value, Type::TEXT, "`text`"))?;
                event.text.push((text, outcomes.and_then(|outcomes| outcomes.test)));
            }
            ClauseKind::Asks(asked) if asked.kind == syntax::ExprKind::Nobody => {}
            ClauseKind::Asks(asked) => event.asks = Some(body.any_entity(asked, "`asks`")?.0),
            ClauseKind::Timeout(wait) => event.timeout = body.due_date(wait, "`timeout`"),
            ClauseKind::Otherwise(block) => event.otherwise = Some(body.block(block)),
            ClauseKind::Option(_) => {}
            ClauseKind::Error => body.unreadable(clause.span)?,
        }
        Some(())
    }

    fn mean_time(&mut self, wait: &syntax::Expr, span: Span) -> Option<Expr> {
        let (count, unit) = self.body.duration(wait, "`mean_time`")?;
        let between = match self.event.timing {
            _ if !self.has_timing => return None,
            Timing::Every(cadence) => days_between_checks(cadence),
            _ => None,
        };
        let Some(between) = between else {
            let message = format!("`mean_time` needs `every …`, which `{}` does not have", self.event.name);
            return self.body.fail(bad_clause(
                span,
                message,
                "say how often it is checked, as in `every month`, or write `chance`",
            ));
        };
        let num = |value: f64| constant(value.to_bits(), Type::NUM, span);
        let days_in_unit = match unit {
            Unit::Days => 1.0,
            Unit::Months => DAYS_IN_MEAN_MONTH,
            Unit::Years => DAYS_IN_MEAN_YEAR,
        };
        let days = apply(Op::MulNum, vec![widen(count, ValueType::Num), num(days_in_unit)], span);
        // Twelve months are a year but for rounding.
        let is_too_short = |days: Word| f64::from_bits(days) < between * (1.0 - 1e-9);
        if Folder::new(self.body.schema).word(&days).is_ok_and(is_too_short) {
            return self.body.fail(self.too_short(wait, between, span));
        }
        Some(apply(Op::MeanTime, vec![num(between), days], span))
    }

    fn too_short(&self, wait: &syntax::Expr, between: f64, span: Span) -> Diagnostic {
        let (name, wait) = (&self.event.name, self.body.quote(wait.span));
        let period = match self.event.timing {
            Timing::Every(Cadence::Month) => "1 month".into(),
            Timing::Every(Cadence::Year) => "1 year".into(),
            Timing::Every(Cadence::Days(1)) => "1 day".into(),
            _ => format!("{between} days"),
        };
        let message =
            format!("`mean_time {wait}` is shorter than the {period} between the checks of `{name}`");
        let error =
            Diagnostic::error(codes::BAD_TIMING, message).label(span, "it runs at most once for each check");
        let error =
            if between > 1.0 { error.help("check it more often, as with `every day`") } else { error };
        error.help("to run it at every check, take out `mean_time`")
    }

    fn options(&mut self, id: EventId) {
        let Draft { body, event, .. } = self;
        let (own_pack, assumptions) = (body.pack, body.flow.assumptions.clone());
        for option in &body.checker.declared.options[id.index()] {
            (body.pack, body.rolls, body.flow.assumptions) = (option.written.pack, 0, assumptions.clone());
            event.options.extend(body.option(option));
        }
        body.pack = own_pack;
        if event.timeout.is_none() && !event.options.is_empty() {
            event.timeout =
                Some(from_today(constant(DEFAULT_TIMEOUT_DAYS, Type::INT, event.span), Unit::Days));
        }
    }
}

impl Body<'_> {
    fn option(&mut self, DeclaredOption { name, origin, written }: &DeclaredOption) -> Option<EventOption> {
        let option = &written.syntax;
        let label = self.typed(&option.label, Type::TEXT, "an option's label");
        let conditions = self.within(Context::Head, |body| body.each(&option.whens, Self::when));
        let weight = self.maybe(option.weight.as_ref(), Self::weight);
        let body = self.block(&option.body);
        let (name, span, origin) = (name.clone(), option.name.span, origin.clone());
        Some(EventOption {
            name,
            span,
            origin,
            label: label?,
            conditions: conditions?,
            weight: weight?,
            body,
        })
    }
}

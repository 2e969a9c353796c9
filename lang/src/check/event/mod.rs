//! Events, clause by clause.

mod decision;
mod odds;
mod option;
mod story;

use std::collections::HashMap;

use super::body::{Body, Setting};
use super::call::Standing;
use super::fold::Folder;
use super::guard::Assumptions;
use super::help::Context;
use super::term::or_nobody;
use super::traps::Polled;
use super::{Checker, codes};
use crate::declare::Written;
use crate::diagnostic::Diagnostic;
use crate::program::{Cadence, Conditional, Event, EventId, HeadClause, PackId, Timing, Type};
use crate::source::Span;
use crate::syntax::{self, Clause, ClauseKind};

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
        Chance(_) | MeanTime(_) | Once | Cooldown(_) | Weight(_) | Factor(_) => Phase::AfterHead,
        Do(_) => Phase::Do,
        Title(_) | Text(..) | Declared(_) | Asks(_) | Timeout(_) | After(_) => Phase::AfterDo,
        Option(_) | OverrideOption(_) | DisableOption(_) => Phase::AfterDo,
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
        let clauses =
            definition.current().syntax.clauses.len() + self.declared.patched[id.index()].clauses.len();
        // The targets' sources are written first.
        let mut first_rolls = vec![0; 1 + clauses];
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
        if let Some(option) = self.declared.patched[id.index()].options.first().filter(|_| !may_ask) {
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
    /// How many places the targets' rolls take, and then each clause's.
    rolls: Vec<u32>,
    /// The pack whose patch is being checked.
    patch: Option<PackId>,
    factors: Vec<Conditional>,
    story: story::Story,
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
            timing: timing.unwrap_or_default(),
            is_decision: syntax.is_decision,
            disabled: definition.is_disabled(),
            params: body.params,
            ..Event::default()
        };
        let (rolls, factors, story) = (vec![0; first_rolls.len()], vec![], story::Story::default());
        let mut draft = Draft { body, event, has_timing, rolls, patch: None, factors, story };
        draft.row(syntax);
        draft.targets(&syntax.params);
        draft.rolls[0] = draft.body.rolls;
        let patches =
            checker.declared.patched[id.index()].clauses.iter().map(|it| (Some(it.pack), &it.syntax));
        let clauses: Vec<_> = syntax.clauses.iter().map(|clause| (None, clause)).chain(patches).collect();
        for now in [Phase::Head, Phase::AfterHead, Phase::Do, Phase::AfterDo, Phase::Otherwise] {
            draft.begin(now, id, &syntax.clauses);
            for (position, &(patch, clause)) in (1..).zip(&clauses).filter(|(_, it)| phase(&it.1.kind) == now)
            {
                (draft.patch, draft.body.pack, draft.body.rolls) =
                    (patch, patch.unwrap_or(*pack), first_rolls[position]);
                draft.clause(clause);
                draft.rolls[position] = draft.body.rolls - first_rolls[position];
            }
            draft.body.pack = *pack;
        }
        draft
    }

    fn begin(&mut self, phase: Phase, id: EventId, clauses: &[Clause]) {
        if phase == Phase::Do {
            self.apply_factors(clauses);
        }
        let Draft { body, event, .. } = self;
        body.polled = match phase {
            _ if event.row.is_some() => Polled::No,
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
                self.finish_story();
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
                event.of_targets.extend(event.names_target(&value).then_some(local));
                event.head.push(HeadClause::Let(local, value));
            }
            ClauseKind::Chance(chance) => self.chance(chance, clause.span)?,
            ClauseKind::MeanTime(wait) => self.mean_time(wait, clause.span)?,
            ClauseKind::Factor(factor) => {
                self.factors.push(body.conditional(factor, Type::NUM, "`factor`", clause.span)?)
            }
            ClauseKind::Once => event.once = true,
            ClauseKind::Cooldown(wait) => event.cooldown = body.due_date(wait, "`cooldown`"),
            ClauseKind::Weight(weight) => self.weight(weight, clause.span),
            ClauseKind::Do(block) => event.effects = body.statements(block),
            ClauseKind::Title(title) => self.title(title, clause.span)?,
            ClauseKind::Text(first, others) => self.text(first, others, clause.span)?,
            ClauseKind::Declared(declared) => self.declared(declared)?,
            ClauseKind::After(block) => {
                let assumptions = body.flow.assumptions.clone();
                event.after.push(body.block(block));
                body.flow.assumptions = assumptions;
            }
            ClauseKind::OverrideOption(_) | ClauseKind::DisableOption(_) => {
                let message = "only `extend event` can override or disable an option".into();
                body.report(bad_clause(
                    clause.span,
                    message,
                    "here, write the option as it is to be, or leave it out",
                ));
            }
            ClauseKind::Asks(asked) if asked.kind == syntax::ExprKind::Nobody => {}
            ClauseKind::Asks(asked) => self.asks(asked)?,
            ClauseKind::Timeout(wait) => event.timeout = body.due_date(wait, "`timeout`"),
            ClauseKind::Otherwise(block) => event.otherwise = Some(body.block(block)),
            ClauseKind::Option(_) => {}
            ClauseKind::Error => body.unreadable(clause.span)?,
        }
        Some(())
    }
}

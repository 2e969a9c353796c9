//! When rules and events run.

use fief_stdlib::calendar::{Calendar, Unit};

use super::body::{Body, Setting};
use super::{Checker, codes, ring_error};
use crate::declare::{Definition, Written, way_to_be_dynamic};
use crate::diagnostic::Diagnostic;
use crate::program::{Cadence, Event, EventId, PackId, Timing};
use crate::source::Span;
use crate::syntax::{self, Name, Spanned, Timing as Syntax};

/// The time between two checks. `None` for what happens only once.
pub fn period(cadence: Cadence) -> Option<(u32, Unit)> {
    match cadence {
        Cadence::OnStart => None,
        Cadence::Days(days) => Some((days, Unit::Days)),
        Cadence::Months(months) => Some((months, Unit::Months)),
        Cadence::Years(years) => Some((years, Unit::Years)),
    }
}

pub fn days_of((count, unit): (u32, Unit), calendar: Calendar) -> f64 {
    f64::from(count) * unit.mean_days(calendar)
}

impl Checker<'_> {
    fn bad_timing<T>(&self, span: Span, message: String, help: &str) -> Option<T> {
        self.report(
            Diagnostic::error(codes::BAD_TIMING, message).label(span, "this does not fit").help(help),
        );
        None
    }

    /// `None` for a timing that is no cadence, and `Some(None)` for one with a mistake.
    fn cadence(&self, timing: &Syntax, pack: PackId) -> Option<Option<Cadence>> {
        Some(match timing {
            Syntax::EveryDay => Some(Cadence::Days(1)),
            Syntax::EveryMonth => Some(Cadence::Months(1)),
            Syntax::EveryYear => Some(Cadence::Years(1)),
            Syntax::OnStart => Some(Cadence::OnStart),
            Syntax::Every(count, unit) => {
                let (what, cadence): (_, fn(u32) -> Cadence) = match unit {
                    Unit::Days => ("`every … days`", Cadence::Days),
                    Unit::Months => ("`every … months`", Cadence::Months),
                    Unit::Years => ("`every … years`", Cadence::Years),
                };
                let mut body = Body::new(self, Setting::Constant, pack, None);
                let count = body.count(count, what, 1..=u32::MAX.into());
                body.finish();
                count.map(|count| cadence(count as u32))
            }
            _ => return None,
        })
    }

    pub(super) fn rule_cadence(&self, rule: &syntax::Rule, pack: PackId) -> Option<Cadence> {
        let Spanned { value, span } = rule.timing.as_ref()?;
        self.cadence(value, pack).unwrap_or_else(|| {
            let message = format!(
                "a rule runs `every …` or `on start`, so `{}` cannot run `{}`",
                rule.name.text,
                self.quote(*span)
            );
            self.bad_timing(*span, message, "make it an event")
        })
    }

    pub(super) fn event_timing(&self, definition: &Definition<syntax::Event>) -> Option<Timing> {
        let Written { pack, syntax } = definition.current();
        let Some(Spanned { value, span }) = &syntax.timing else { return Some(Timing::Fired) };
        let (name, written) = (&syntax.name.text, self.quote(*span));
        let timing = match value {
            Syntax::OnEvent(to, option) => return self.listener(definition, to, option.as_ref()),
            Syntax::OnSpawn => Timing::OnSpawn,
            Syntax::OnRemove => Timing::OnRemove,
            Syntax::OnDemand => Timing::OnDemand,
            _ => Timing::Every(self.cadence(value, *pack)??),
        };
        if let Some(param) = syntax.params.iter().find(|param| param.source.is_none()) {
            let message =
                format!("`{name}` runs `{written}`, so nothing gives its parameter `{}`", param.name.text);
            return self.bad_timing(
                param.name.span,
                message,
                match syntax.is_decision {
                    true => "make it a target, with `in` and its source after the type; or work it out with a `let`",
                    false => "work the value out with a `let`, or only fire the event by name",
                },
            );
        }
        if matches!(timing, Timing::OnSpawn | Timing::OnRemove) {
            let Some(table) = definition.table.map(|table| &self.schema[table]) else {
                return self.bad_timing(
                    *span,
                    format!("`{name}` needs a table to run `{written}`"),
                    "write `for Table`",
                );
            };
            if !table.dynamic {
                let message =
                    format!("`{}` is not dynamic, so `{name}` would never run `{written}`", table.name);
                return self.bad_timing(*span, message, &way_to_be_dynamic(table));
            }
        }
        Some(timing)
    }

    fn listener(
        &self,
        definition: &Definition<syntax::Event>,
        to: &Name,
        option: Option<&Name>,
    ) -> Option<Timing> {
        let Written { pack, syntax } = definition.current();
        let id = self.accept(self.names.event(to, *pack))?;
        let heard = &self.declared.events[id.index()];
        if definition.table.is_some() && definition.table != heard.table {
            let owner =
                heard.table.map_or("the world".into(), |table| format!("`{}`", self.schema[table].name));
            let message =
                format!("`{}` belongs to {owner}, so its listener `{}` must too", to.text, syntax.name.text);
            return self.bad_timing(to.span, message, "give both the same `for`");
        }
        let offered = &heard.original.syntax.params;
        let params = syntax.params.iter().zip(&definition.params).map(|(param, ty)| {
            let name = &param.name;
            let position = offered.iter().position(|offer| offer.name.text == name.text);
            let position = self.accept(position.ok_or_else(|| {
                let message =
                    format!("`{}` has no parameter `{}` to hand to its listener", to.text, name.text);
                self.names.unknown(name, message, offered.iter().map(|offer| &*offer.name.text))
            }))?;
            let (own, theirs) = ((*ty)?, heard.params[position]?);
            if own.value != theirs.value || theirs.optional && !own.optional {
                let offer = offered[position].ty.span;
                let message =
                    format!("`{}` of `{}` has the type `{}`", name.text, to.text, self.quote(offer));
                self.report(
                    Diagnostic::error(codes::WRONG_TYPE, message)
                        .label(param.ty.span, "the listener must take the same")
                        .label(offer, "declared here"),
                );
            }
            Some(position)
        });
        let params: Vec<_> = params.collect();
        let option = option.map(|option| {
            self.accept(self.names.find(
                &self.names.options[id.index()],
                "option of this event",
                option,
                *pack,
            ))
        });
        Some(Timing::Listener {
            to: id,
            option: option.map_or(Some(None), |found| found.map(Some))?,
            params: params.into_iter().collect::<Option<_>>()?,
        })
    }

    /// Each event listens to at most one, so one walk from each finds every ring.
    pub(super) fn rings_of_listeners(&self, events: &[Event]) {
        let heard = |id: EventId| match events[id.index()].timing {
            Timing::Listener { to, .. } => Some(to),
            _ => None,
        };
        let mut first_reached_from = vec![None; events.len()];
        for start in (0..events.len()).map(EventId::new) {
            let mut at = Some(start);
            while let Some(id) = at.filter(|id| first_reached_from[id.index()].is_none()) {
                first_reached_from[id.index()] = Some(start);
                at = heard(id);
            }
            if let Some(first) = at.filter(|id| first_reached_from[id.index()] == Some(start)) {
                let ring = std::iter::successors(Some(first), |&id| heard(id).filter(|&next| next != first));
                let names: Vec<_> =
                    ring.map(|id| &self.declared.events[id.index()].current().syntax.name).collect();
                let error = ring_error(&names, "listens to", names[names.len() - 1].span);
                self.report(error.help("it would never stop: to repeat an event, `fire` it `after` a while"));
            }
        }
    }
}

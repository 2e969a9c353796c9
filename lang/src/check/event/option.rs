//! An event's options.

use super::Draft;
use crate::check::body::Body;
use crate::check::help::Context;
use crate::check::term::{Term, constant};
use crate::declare::DeclaredOption;
use crate::program::{EventId, EventOption, Type};
use crate::syntax::Unit;

const DEFAULT_TIMEOUT_DAYS: u64 = 30;

impl Draft<'_> {
    pub(super) fn options(&mut self, id: EventId) {
        let Draft { body, event, .. } = self;
        let (own_pack, assumptions) = (body.pack, body.flow.assumptions.clone());
        for option in &body.checker.declared.patched[id.index()].options {
            (body.pack, body.rolls, body.flow.assumptions) = (option.written.pack, 0, assumptions.clone());
            event.options.extend(body.option(option));
        }
        body.pack = own_pack;
        if event.timeout.is_none() && !event.options.is_empty() {
            event.timeout = body.after_today(Term::Duration(
                constant(DEFAULT_TIMEOUT_DAYS, Type::INT, event.span),
                Unit::Days,
            ));
        }
    }
}

impl Body<'_> {
    fn option(
        &mut self,
        DeclaredOption { name, origin, written, disabling, .. }: &DeclaredOption,
    ) -> Option<EventOption> {
        let option = &written.syntax;
        // These are shown while it is closed too, so its conditions guard neither.
        let label = self.typed(&option.label, Type::TEXT, "an option's label");
        let clauses = self.each(&option.declared, Self::option_clause);
        for (position, (id, value)) in clauses.iter().flatten().enumerate() {
            if let Some((_, first)) = clauses.iter().flatten().take(position).find(|earlier| earlier.0 == *id)
            {
                self.given_twice(*id, first.span, value.span);
            }
        }
        let conditions = self.within(Context::Head, |body| body.each(&option.whens, Self::when));
        let weight = self.maybe(option.weight.as_ref(), Self::weight);
        let factors = self.each(&option.factors, |body, factor| {
            body.conditional(factor, Type::NUM, "`factor`", factor.value.span)
        });
        let body = self.block(&option.body);
        Some(EventOption {
            name: name.clone(),
            span: option.name.span,
            origin: origin.clone(),
            disabled: disabling.is_some(),
            label: label?,
            clauses: clauses?,
            conditions: conditions?,
            weight: self.times(weight?, &factors?),
            body,
        })
    }
}

//! Selections, and the forms that take one.

use fief_store::ValueType;

use super::body::Body;
use super::codes;
use super::scope::Binder;
use super::term::{node, or_nobody};
use crate::diagnostic::Diagnostic;
use crate::program::{Aggregate, Expr, ExprKind, Form, Order, RollPlace, Selection, SortKey, Type};
use crate::source::Span;
use crate::syntax::{self, Name};

impl Body<'_> {
    /// Checks a selection, and then `inside` with its name and its guards in force. That is given the
    /// selection unless it has failed. Its guards are the caller's to forget.
    pub fn select<T>(
        &mut self,
        written: &syntax::Selection,
        inside: impl FnOnce(&mut Self, Option<&Selection>) -> Option<T>,
    ) -> Option<(Selection, T)> {
        let source = self.term(&written.source).and_then(|source| self.members(source));
        self.scoped(|body| {
            let (failures, rolls) = (body.failures, body.rolls);
            let (outside, used_before) =
                (body.scope.len(), std::mem::replace(&mut body.outermost_used, usize::MAX));
            let member = body.bind(
                &written.name,
                Binder::Selection,
                source.as_ref().map(|source| Type::of(source.member)),
            );
            source.iter().for_each(|source| body.hold_members(member, source));
            let before_filter = written.limit.is_some().then(|| body.flow.assumptions.clone());
            let filter = body.maybe(written.filter.as_ref(), |body, filter| {
                let outcomes = body.condition(filter);
                body.flow.assume(&outcomes.if_true);
                outcomes.test
            });
            let order = body.order(written.order.as_ref());
            let limit =
                body.maybe(written.limit.as_ref().zip(before_filter), |body, (limit, assumptions)| {
                    // The limit is worked out before any member is looked at.
                    let (assumptions, binding) =
                        (std::mem::replace(&mut body.flow.assumptions, assumptions), body.scope.pop());
                    let limit = body.typed(limit, Type::INT, "`limit`");
                    body.flow.assumptions = assumptions;
                    binding.into_iter().for_each(|binding| body.scope.push(binding));
                    limit
                });
            let span = written.span;
            let selection = (|| {
                Some(Selection {
                    member,
                    source: source?,
                    filter: filter?,
                    order: order?,
                    limit: limit?,
                    span,
                })
            })();
            let checked = inside(body, selection.as_ref());
            let name = &written.name.text;
            if !body.scope[body.block_start].used
                && name != "_"
                && body.failures == failures
                && selection.is_some()
            {
                let message = format!("`{name}` is never used, so every member is treated alike");
                let error = Diagnostic::error(codes::UNUSED_NAME, message)
                    .label(written.name.span, "nothing mentions this");
                let error = match body.locals[member.index()].ty.table().and(body.this) {
                    Some(_) => error.help(format!(
                        "a bare column is `self`'s: for the member's, write `{name}.` before it"
                    )),
                    None => error.help(format!("write `{name}` where the member is meant")),
                };
                body.report(error.help("if all are to be treated alike, name it `_`"));
            }
            if let Some(selection) = &selection {
                body.warn_of_scan(&selection.source, body.outermost_used <= outside || body.rolls > rolls);
            }
            body.outermost_used = body.outermost_used.min(used_before);
            selection.zip(checked)
        })
    }

    fn order(&mut self, order: Option<&syntax::Order>) -> Option<Order> {
        Some(match order {
            None => Order::Natural,
            Some(syntax::Order::By(keys)) => Order::By(self.each(keys, |body, key| {
                Some(SortKey { value: body.value(&key.value, "`order by`")?, descending: key.descending })
            })?),
            Some(syntax::Order::Randomly { weight, .. }) => {
                Order::Randomly(self.take_rolls(1), self.maybe(weight.as_ref(), Self::weight)?)
            }
        })
    }

    pub fn weight(&mut self, weight: &syntax::Expr) -> Option<Expr> {
        self.typed(weight, Type::NUM, "a weight")
    }

    pub fn aggregate(
        &mut self,
        form: &Name,
        selection: &syntax::Selection,
        value: Option<&syntax::Expr>,
        span: Span,
    ) -> Option<Expr> {
        let roll = self.take_rolls(u32::from(form.text == "pick"));
        let (selection, checked) = self.covering(false, |body| {
            body.assuming(&[], |body| body.select(selection, |body, _| body.form(form, value, roll)))
        })?;
        Some(self.result(form, Aggregate { selection, form: checked }, span))
    }

    /// `count(pops)` and the like.
    pub fn bare_aggregate(&mut self, form: &Name, source: &syntax::Expr, span: Span) -> Option<Expr> {
        let roll = self.take_rolls(u32::from(form.text == "pick"));
        let source = self.covering(false, |body| body.term(source))?;
        let checked = self.form(form, None, roll)?;
        let source = self.members(source)?;
        let member = self.assuming(&[], |body| body.new_local("_".into(), Type::of(source.member)));
        self.hold_members(member, &source);
        let selection =
            Selection { member, span: source.span, source, filter: None, order: Order::Natural, limit: None };
        Some(self.result(form, Aggregate { selection, form: checked }, span))
    }

    fn form(&mut self, form: &Name, value: Option<&syntax::Expr>, roll: RollPlace) -> Option<Form> {
        let (word, what) = (&*form.text, &format!("`{}`", form.text));
        let error = |message| Diagnostic::error(codes::BAD_ARGUMENTS, message);
        Some(match (word, value) {
            ("count", None) => Form::Count,
            ("first", None) => Form::First,
            ("any", _) => Form::Any(self.maybe(value, |body, test| body.condition(test).test)?),
            ("pick", _) => Form::Pick(roll, self.maybe(value, Self::weight)?),
            ("all", Some(test)) => Form::All(self.condition(test).test?),
            ("sum", Some(value)) => Form::Sum(self.measure(value, false, what)?),
            ("avg", Some(value)) => Form::Avg(self.measure(value, false, what)?),
            ("min", Some(value)) => Form::Min(self.measure(value, true, what)?),
            ("max", Some(value)) => Form::Max(self.measure(value, true, what)?),
            ("best", Some(value)) => Form::Best(self.measure(value, true, what)?),
            (_, Some(value)) => {
                let other = if word == "count" {
                    "to add values up, write `sum`"
                } else {
                    "for the highest, write `best`"
                };
                return self.fail(
                    error(format!("{what} takes no value after `:`"))
                        .label(value.span, "this has no use")
                        .help(format!("put a condition after `where`: `{word}(x in source where …)`"))
                        .help(other),
                );
            }
            (_, None) => {
                return self.fail(
                    error(format!("{what} needs something to work out for each member"))
                        .label(form.span, "there is no `:` in this")
                        .help(format!("write `{word}(x in source: …)`")),
                );
            }
        })
    }

    fn result(&mut self, form: &Name, aggregate: Aggregate, span: Span) -> Expr {
        self.warn_of_choice(&aggregate);
        let member = aggregate.selection.source.member;
        let (ty, may_be_missing) = match &aggregate.form {
            Form::Count => (Type::INT, false),
            Form::Any(_) | Form::All(_) => (Type::FLAG, false),
            Form::Sum(value) => (value.ty, false),
            Form::Avg(_) => (Type::NUM, true),
            Form::Min(value) | Form::Max(value) => (value.ty, true),
            Form::First | Form::Best(_) | Form::Pick(..) => {
                (or_nobody(member), !matches!(member, ValueType::Entity(_)))
            }
        };
        if may_be_missing && !self.covered && !self.is_trial() {
            let message = format!("`{}` has no value if the selection is empty, so it needs `??`", form.text);
            self.report(
                Diagnostic::error(codes::NEEDS_FALLBACK, message)
                    .label(span, "this may have no value")
                    .help(format!("say what to take then: `({}(…) ?? value)`", form.text)),
            );
        }
        node(ExprKind::Aggregate(Box::new(aggregate)), ty, span)
    }
}

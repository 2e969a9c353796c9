//! How likely an event is: `chance`, `mean_time` and `weight`, and their factors.

use fief_stdlib::Op;

use super::{Draft, bad_clause};
use crate::check::body::Body;
use crate::check::codes;
use crate::check::fold::Folder;
use crate::check::term::{apply, constant, node};
use crate::check::timing::{days_of, period};
use crate::diagnostic::Diagnostic;
use crate::program::{Conditional, Expr, ExprKind, Odds, Timing, Type};
use crate::source::Span;
use crate::syntax::{self, Clause, ClauseKind, Unit};

/// Each nests in the next.
const MOST_FACTORS: usize = 200;

fn num(value: f64, span: Span) -> Expr {
    constant(value.to_bits(), Type::NUM, span)
}

impl Body<'_> {
    /// A weight or a chance, which is 1 if none is written, times the factors that hold.
    pub fn times(&mut self, base: Option<Expr>, factors: &[Conditional]) -> Option<Expr> {
        if let Some(extra) = factors.get(MOST_FACTORS) {
            let error = Diagnostic::error(
                codes::TOO_LARGE,
                format!("one value can have at most {MOST_FACTORS} factors"),
            );
            return self.fail(
                error
                    .label(extra.span, "one too many")
                    .help("put them in a table, and work their product out in a `fn`"),
            );
        }
        let factors = factors.iter().cloned().map(|Conditional { value, condition, span }| match condition {
            Some(condition) => {
                node(ExprKind::If(Box::new([condition, value, num(1.0, span)])), Type::NUM, span)
            }
            None => value,
        });
        base.into_iter().chain(factors).reduce(|so_far, factor| {
            let span = factor.span;
            apply(Op::MulNum, vec![so_far, factor], span)
        })
    }

    fn constant_num(&self, value: &Expr) -> Option<f64> {
        Folder::new(self.schema).word(value).ok().map(f64::from_bits)
    }
}

impl Draft<'_> {
    pub(super) fn chance(&mut self, chance: &syntax::Expr, span: Span) -> Option<()> {
        let base = self.body.typed(chance, Type::NUM, "`chance`")?;
        self.set_odds(Odds { base, span, days_between_checks: None, factors: vec![] })
    }

    fn set_odds(&mut self, odds: Odds) -> Option<()> {
        if self.event.names_target(&odds.base) {
            let message = format!(
                "the chance of `{}` is rolled once for all its targets, so it cannot name one",
                self.event.name
            );
            return self.body.fail(bad_clause(odds.span, message, "to favour some targets, write `weight`"));
        }
        self.event.odds = Some(odds);
        Some(())
    }

    pub(super) fn mean_time(&mut self, wait: &syntax::Expr, span: Span) -> Option<()> {
        let duration = self.body.duration(wait, "`mean_time`")?;
        let period = match self.event.timing {
            _ if !self.has_timing => return None,
            Timing::Every(cadence) => period(cadence),
            _ => None,
        };
        let Some(period) = period else {
            let message = format!("`mean_time` needs `every …`, which `{}` does not have", self.event.name);
            return self.body.fail(bad_clause(
                span,
                message,
                "say how often it is checked, as in `every month`, or write `chance`",
            ));
        };
        let (base, between) =
            (self.body.mean_days(duration, span)?, days_of(period, self.body.schema.calendar));
        // Twelve months are a year but for rounding.
        if self.body.constant_num(&base).is_some_and(|days| days < between * (1.0 - 1e-9)) {
            return self.body.fail(self.too_short(wait, period, span));
        }
        self.set_odds(Odds { base, span, days_between_checks: Some(between), factors: vec![] })
    }

    fn too_short(&self, wait: &syntax::Expr, (count, unit): (u32, Unit), span: Span) -> Diagnostic {
        let (name, wait) = (&self.event.name, self.body.quote(wait.span));
        let period = format!(
            "{count} {}{}",
            ["day", "month", "year"][unit as usize],
            if count == 1 { "" } else { "s" }
        );
        let message =
            format!("`mean_time {wait}` is shorter than the {period} between the checks of `{name}`");
        let error =
            Diagnostic::error(codes::BAD_TIMING, message).label(span, "it runs at most once for each check");
        let error = if (count, unit) != (1, Unit::Days) {
            error.help("check it more often, as with `every day`")
        } else {
            error
        };
        error.help("to run it at every check, take out `mean_time`")
    }

    pub(super) fn weight(&mut self, weight: &syntax::Expr, span: Span) {
        let Draft { body, event, .. } = self;
        event.weight = body.weight(weight);
        if !self.has_timing || matches!(event.timing, Timing::Listener { .. }) || event.is_polled_decision() {
            return;
        }
        body.report(match event.is_decision {
            true => bad_clause(
                span,
                format!("only a player takes `{}`, so it has no `weight`", event.name),
                "for the computer to take it too, write how often it may, as in `on demand every month`",
            ),
            false => bad_clause(
                span,
                format!("`{}` is no listener, so it has no `weight`", event.name),
                "move it into an option; for how likely the event is, write a `chance`, as in `chance 5%`",
            ),
        });
    }

    /// Comes once the chance, the weight and all factors are checked.
    pub(super) fn apply_factors(&mut self, clauses: &[Clause]) {
        let Draft { body, event, factors, .. } = self;
        let has = |wanted: fn(&ClauseKind) -> bool| {
            clauses.iter().any(|it| wanted(&it.kind) || it.kind == ClauseKind::Error)
        };
        let has_odds = has(|kind| matches!(kind, ClauseKind::Chance(_) | ClauseKind::MeanTime(_)));
        let (of_weight, of_odds): (Vec<_>, Vec<_>) = std::mem::take(factors).into_iter().partition(|it| {
            !has_odds || it.condition.iter().chain([&it.value]).any(|part| event.names_target(part))
        });
        if let Some(factor) = of_weight.first() {
            if self.has_timing
                && !event.is_polled_decision()
                && !has(|kind| matches!(kind, ClauseKind::Weight(_)))
            {
                let (message, help) = match event.timing {
                    Timing::OnDemand => (
                        "only a player takes it",
                        "for the computer to take it too, write `on demand every month`",
                    ),
                    Timing::Listener { .. } => {
                        ("it has no `chance` or `weight`", "write one, as in `weight 1`")
                    }
                    _ => (
                        "it has no `mean_time` or `chance`",
                        "write one, as in `chance 5%`; or move this into an option",
                    ),
                };
                body.report(bad_clause(
                    factor.span,
                    format!("a `factor` of `{}` multiplies nothing: {message}", event.name),
                    help,
                ));
            }
            event.weight = body.times(event.weight.take(), &of_weight);
        }
        let Some(odds) = &mut event.odds else { return };
        odds.factors = of_odds;
        let product = body.times(Some(odds.base.clone()), &odds.factors);
        event.chance = match odds.days_between_checks {
            Some(between) => {
                product.map(|days| apply(Op::MeanTime, vec![num(between, odds.span), days], odds.span))
            }
            None => product,
        };
        let is_instant = |it: &&Conditional| {
            odds.days_between_checks.is_some() && body.constant_num(&it.value).is_some_and(|by| by <= 0.0)
        };
        if let Some(factor) = odds.factors.iter().find(is_instant) {
            let message =
                "a `factor` of a `mean_time` must be above 0, or the event would come at once".into();
            body.report(bad_clause(
                factor.span,
                message,
                "to rule the event out, write a `when`; to make it rarer, a factor above 1",
            ));
        }
        event.most_chance = most_chance(odds, body).filter(|_| !odds.factors.is_empty());
    }
}

/// Rounding keeps the order of nums, so the bound is worked out as the chance itself is.
fn most_chance(odds: &Odds, body: &Body) -> Option<f64> {
    let positive = |value| body.constant_num(value).filter(|&value| value >= 0.0);
    let furthest = if odds.days_between_checks.is_some() { f64::min } else { f64::max };
    let product = odds.factors.iter().try_fold(positive(&odds.base)?, |so_far, factor| {
        let by = positive(&factor.value)?;
        Some(so_far * if factor.condition.is_some() { furthest(by, 1.0) } else { by })
    })?;
    Some(odds.days_between_checks.map_or(product, |between| between / product))
        .filter(|most| most.is_finite())
}

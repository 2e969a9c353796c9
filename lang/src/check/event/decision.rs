//! Whom an event is for: one row, a decision's targets, and the one who is asked. The first two become conditions.

use super::{Draft, bad_clause};
use crate::check::body::Body;
use crate::check::codes;
use crate::check::term::node;
use crate::diagnostic::Diagnostic;
use crate::program::{Condition, ConditionKind, ExprKind, HeadClause, LocalId, Relation, StmtKind, Type};
use crate::syntax::{self, Param};

impl Body<'_> {
    pub fn refuse_targets(&mut self, params: &[Param], help: &str) {
        if let Some(source) = params.iter().find_map(|param| param.source.as_ref()) {
            let error = Diagnostic::error(
                codes::BAD_TIMING,
                "only a decision has targets: an event that is `on demand`",
            );
            self.report(error.label(source.span, "this makes the parameter a target").help(help));
        }
    }
}

impl Draft<'_> {
    pub(super) fn row(&mut self, event: &syntax::Event) -> Option<()> {
        let (table, key) = self.event.table.zip(event.row.as_ref())?;
        let span = event.table.as_ref()?.span.to(key.span);
        let sides = [self.body.this(span)?, self.body.keyed(table, key, span)?];
        let test = node(ExprKind::Compare(Relation::Equal, Box::new(sides)), Type::FLAG, span);
        self.event.head.push(HeadClause::When(Condition { kind: ConditionKind::Row, test, reason: None }));
        self.event.row = Some(key.text.clone());
        Some(())
    }

    pub(super) fn targets(&mut self, params: &[Param]) {
        if !self.event.is_decision {
            return self
                .body
                .refuse_targets(params, "write `on demand` before the `{`, or take out `in` and the source");
        }
        self.event.of_targets = (0..params.len()).map(LocalId::new).collect();
        params.iter().enumerate().for_each(|(position, param)| _ = self.target(position, param));
    }

    fn target(&mut self, position: usize, param: &Param) -> Option<()> {
        let Draft { body, event, .. } = self;
        let source = body.term(param.source.as_ref()?).and_then(|term| body.members(term))?;
        let (ty, span) = (body.scope[position].ty?, param.name.span.to(source.span));
        if ty.value != source.member {
            let (name, own, theirs) = (&param.name.text, body.a(ty.value), body.a(source.member));
            let error = Diagnostic::error(
                codes::WRONG_TYPE,
                format!("`{name}` is {own}, but each member of its source is {theirs}"),
            );
            let help =
                format!("write `{name}: {}`, or name another source", body.schema.type_name(source.member));
            return body.fail(error.label(source.span, "this source").help(help));
        }
        let of = |member| {
            node(
                ExprKind::In(Box::new(node(member, ty, param.name.span)), Box::new(source.clone())),
                Type::FLAG,
                span,
            )
        };
        if of(ExprKind::Constant(0)).mentions(&event.of_targets[position..]) {
            let message = format!("the source of `{}` can name only the targets before it", param.name.text);
            let error =
                Diagnostic::error(codes::RING, message).label(source.span, "this is gone through first");
            return body.fail(error.help("put the targets in the order in which they are chosen"));
        }
        let test = of(ExprKind::Local(LocalId::new(position)));
        event.head.push(HeadClause::When(Condition { kind: ConditionKind::Target, test, reason: None }));
        event.targets.push(source);
        Some(())
    }

    pub(super) fn asks(&mut self, asked: &syntax::Expr) -> Option<()> {
        let Draft { body, event, .. } = self;
        let asked = body.any_entity(asked, "`asks`")?.0;
        let of_do = event
            .effects
            .iter()
            .filter_map(|it| if let StmtKind::Let(local, _) = it.kind { Some(local) } else { None });
        if event.is_polled_decision() && asked.mentions(&of_do.collect::<Vec<_>>()) {
            let message = format!(
                "the computer takes `{}` only if it asks no player, which must be known before `do`",
                event.name
            );
            body.report(bad_clause(asked.span, message, "move the `let` from `do` to the head"));
        }
        event.asks = Some(asked);
        Some(())
    }
}

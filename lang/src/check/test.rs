//! Tests and lines of the REPL, and the statements that only they have.

use std::collections::HashSet;

use smol_str::SmolStr;

use super::body::{Body, Setting};
use super::guard::{Assumptions, Overwrite};
use super::scope::{Binder, Binding};
use super::term::{Term, node};
use super::{Checker, Line, codes};
use crate::declare::{Written, words};
use crate::diagnostic::Diagnostic;
use crate::program::{
    Expr, ExprKind, Local, Only, PackId, Printed, Script, Selection, Test, TestAction, TextPart, Type,
};
use crate::qualified::Nearness;
use crate::source::Span;
use crate::syntax::{self, EventCall, Name, TestStmt};

impl Checker<'_> {
    pub(super) fn test(&self, Written { pack, syntax }: &Written<syntax::Test>) -> Test {
        Test {
            name: syntax.name.text.clone(),
            span: syntax.name.span,
            pack: *pack,
            is_golden: syntax.golden,
            seed: syntax.seed.map(|seed| seed.value),
            only: syntax.only.as_ref().map(|names| self.only(names, *pack)),
            script: Body::new(self, Setting::Test, *pack, None).script(&syntax.body),
        }
    }

    /// A name that is both a rule's and an event's means both.
    fn only(&self, listed: &[Name], pack: PackId) -> Only {
        let (names, mut only) = (self.names, Only::default());
        for name in listed {
            let (rule, event) = (names.rules.get(&name.text, pack), names.events.get(&name.text, pack));
            let stage = names.stages.get(&name.text, pack).map(|stage| &self.declared.stages[stage].rules);
            let ambiguous = (names.ambiguous_in(&names.rules, name, pack, |_| true))
                .or_else(|| names.ambiguous_in(&names.events, name, pack, |_| true))
                .or_else(|| names.ambiguous_in(&names.stages, name, pack, |_| true));
            // What several unrelated packs declare does not stand in the way of the pack's own.
            let nearness = [
                names.rules.nearness(&name.text, pack, |_| true).filter(|_| rule.is_some()),
                names.events.nearness(&name.text, pack, |_| true).filter(|_| event.is_some()),
                names.stages.nearness(&name.text, pack, |_| true).filter(|_| stage.is_some()),
            ];
            if let Some(error) = ambiguous.filter(|_| !nearness.contains(&Some(Nearness::Related))) {
                self.report(error);
            } else if rule.is_none() && event.is_none() && stage.is_none() {
                let known =
                    names.rules.names(pack).chain(names.events.names(pack)).chain(names.stages.names(pack));
                let message = format!("there is no rule, event or stage called `{}`", name.text);
                self.accept::<()>(Err(names.unknown(name, message, known)));
            }
            only.rules.extend(rule.iter().chain(stage.into_iter().flatten()));
            only.events.extend(event);
        }
        only
    }

    pub(super) fn line(&self, inherited: &[Local], statements: &syntax::Block) -> Line {
        let mut body = Body::new(self, Setting::Line, PackId::ALL, None);
        for local in inherited {
            let (name, id) = (local.name.clone(), body.new_local(local.name.clone(), local.ty));
            let ty = Some(body.locals[id.index()].ty);
            body.scope.push(Binding {
                name,
                span: statements.span,
                binder: Binder::Let,
                local: id,
                ty,
                used: false,
            });
        }
        body.open_block();
        let script = Script { inherited: inherited.len(), ..body.script(statements) };
        let mut seen = HashSet::new();
        let mut lasting: Vec<_> =
            body.scope.iter().rev().filter(|it| seen.insert(&it.name)).map(|it| it.local).collect();
        lasting.reverse();
        Line { script, lasting }
    }
}

impl Body<'_> {
    fn script(&mut self, block: &syntax::Block) -> Script {
        let top_level = |stmt| {
            (self.rolls, self.flow.assumptions) = (0, Assumptions::default());
            self.statement(stmt)
        };
        let body = block.stmts.iter().filter_map(top_level).collect();
        self.finish();
        Script { locals: std::mem::take(&mut self.locals), inherited: 0, body }
    }

    pub fn test_statement(&mut self, stmt: &TestStmt, span: Span) -> Option<TestAction> {
        if !self.is_trial() {
            let word = words(self.checker.sources.text(span)).next().unwrap_or_default();
            return self.fail(
                Diagnostic::error(
                    codes::ONLY_IN_TESTS,
                    format!("`{word}` works only in a test or at the REPL"),
                )
                .label(span, "this cannot run in play")
                .help("move it into a `test`; to print something in play, write `log \"…\"`"),
            );
        }
        Some(match stmt {
            TestStmt::Advance(wait) => self.advance(wait, None, span)?,
            TestStmt::AdvanceUntil { condition, within } => self.advance(within, Some(condition), span)?,
            TestStmt::Expect { condition, message } => {
                let condition = self.condition(condition).test;
                let message = self
                    .maybe(message.as_ref(), |body, message| body.typed(message, Type::TEXT, "the message"));
                TestAction::Expect { condition: condition?, message: message? }
            }
            TestStmt::Show(values) => TestAction::Show(self.each(values, Self::printed)?),
            TestStmt::ShowRows { selection, columns } => {
                let (selection, columns) = self.assuming(&[], |body| {
                    body.select(selection, |body, selection| match columns.is_empty() {
                        true => Some(body.all_columns(selection?)),
                        false => body.each(columns, Self::shown_column),
                    })
                })?;
                TestAction::ShowTable(Box::new(selection), columns, None)
            }
            TestStmt::Control(entity) => {
                let (entity, table) = self.any_entity(entity, "`control`")?;
                if self.is_archive(table) {
                    return self.fail(self.mismatch(&Term::Value(entity), "`control`", "a living entity"));
                }
                TestAction::Control(entity)
            }
            TestStmt::Choose { event, option } => {
                self.flow.overwrite(Overwrite::Everything, span);
                let event = self.accept(self.names.event(event, self.pack))?;
                TestAction::Choose(event, self.option_named(event, option)?)
            }
            TestStmt::Why(call) if let Some(value) = self.as_value(call) => self.why_value(&value)?,
            TestStmt::Why(call) => TestAction::Why(self.occasion(call)?),
            TestStmt::WhyValue(value) => self.why_value(value)?,
            TestStmt::Preview(call) => TestAction::Preview(self.occasion(call)?),
        })
    }

    /// What follows `why` as an expression, if it can be one and names no event.
    fn as_value(&self, call: &EventCall) -> Option<syntax::Expr> {
        let (names, name) = (self.names, &call.event);
        let is_value = self.scope.place_of(&name.text).is_some()
            || names.world.nearness(&name.text, self.pack, |_| true).is_some();
        let is_event = names.events.nearness(&name.text, self.pack, |_| true).is_some();
        (is_value && !is_event && call.args.is_empty() && call.target.is_none())
            .then(|| syntax::Expr { kind: syntax::ExprKind::Name(name.clone()), span: call.span })
    }

    fn why_value(&mut self, value: &syntax::Expr) -> Option<TestAction> {
        let term = self.term(value)?;
        self.single(term, "`why`").map(TestAction::WhyValue)
    }

    fn advance(
        &mut self,
        wait: &syntax::Expr,
        until: Option<&syntax::Expr>,
        span: Span,
    ) -> Option<TestAction> {
        self.flow.overwrite(Overwrite::Everything, span);
        let until = self.maybe(until, |body, until| body.condition(until).test);
        Some(TestAction::Advance { to: self.due_date(wait, "`advance`")?, until: until? })
    }

    fn shown_column(&mut self, column: &syntax::Expr) -> Option<(SmolStr, Expr)> {
        let value = match self.printed(column)? {
            Printed::Value(value) => value,
            value => {
                let part = TextPart::Value { value, style: Default::default() };
                node(ExprKind::Format(vec![part]), Type::TEXT, column.span)
            }
        };
        Some((self.quote(column.span).into(), value))
    }

    /// A member without columns is shown itself.
    fn all_columns(&mut self, selection: &Selection) -> Vec<(SmolStr, Expr)> {
        self.scope[self.block_start].used = true;
        let (ty, span) = (Type::of(selection.source.member), selection.span);
        let member = node(ExprKind::Local(selection.member), ty, span);
        match ty.table().map_or(&[][..], |table| &self.schema[table].columns) {
            [] => vec![(self.locals[selection.member.index()].name.clone(), member)],
            columns => columns
                .iter()
                .map(|&id| (self.schema[id].name.clone(), self.column(id, member.clone(), span)))
                .collect(),
        }
    }

    pub fn fired(&mut self, call: &EventCall, span: Span) -> Option<Expr> {
        let event = self.accept(self.names.event(&call.event, self.pack))?;
        if let Some(arg) = call.args.first() {
            return self.fail(
                Diagnostic::error(
                    codes::BAD_ARGUMENTS,
                    "`fired` counts every run, so it takes no arguments for the event",
                )
                .label(arg.name.span, "this is not looked at")
                .help(match &call.target {
                    Some(target) => {
                        format!("write `fired({} on {})`", call.event.text, self.quote(target.span))
                    }
                    None => format!("write `fired({})`", call.event.text),
                }),
            );
        }
        Some(node(ExprKind::Fired(event, self.event_target(event, call)?.map(Box::new)), Type::INT, span))
    }
}

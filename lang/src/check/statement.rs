//! Blocks and the flow of control.

use fief_store::ValueType;

use super::body::{Body, Setting};
use super::call::Standing;
use super::condition::negated;
use super::function::Returns;
use super::guard::{Assumptions, Guard};
use super::help::Context;
use super::scope::Binder;
use super::term::{Term, common};
use super::{codes, with_stack};
use crate::declare::words;
use crate::diagnostic::Diagnostic;
use crate::program::{Block, Expr, ExprKind, LocalId, Stmt, StmtKind, TestAction, Type};
use crate::source::Span;
use crate::syntax::{self, StmtKind as Syntax};

/// Whether every way through a block ends in `return`, `break` or `continue`.
pub fn always_leaves(block: &syntax::Block) -> bool {
    block.stmts.iter().any(|stmt| match &stmt.kind {
        Syntax::Return(_) | Syntax::Break | Syntax::Continue => true,
        Syntax::Tell(_, block) => always_leaves(block),
        Syntax::If { arms, otherwise: Some(otherwise) } => {
            arms.iter().all(|(_, arm)| always_leaves(arm)) && always_leaves(otherwise)
        }
        _ => false,
    })
}

pub fn misplaced(span: Span, message: &str, help: &str) -> Diagnostic {
    Diagnostic::error(codes::MISPLACED_STATEMENT, message).label(span, "this cannot stand here").help(help)
}

impl Body<'_> {
    pub fn block(&mut self, block: &syntax::Block) -> Block {
        self.scoped(|body| with_stack(|| body.statements(block)))
    }

    /// Checks statements whose `let`s stay in scope.
    pub fn statements(&mut self, block: &syntax::Block) -> Block {
        block.stmts.iter().filter_map(|stmt| self.statement(stmt)).collect()
    }

    pub fn statement(&mut self, stmt: &syntax::Stmt) -> Option<Stmt> {
        self.within(Context::Statement(self.scope.len()), |body| body.statement_by_kind(stmt))
    }

    fn statement_by_kind(&mut self, stmt: &syntax::Stmt) -> Option<Stmt> {
        let span = stmt.span;
        let kind = match &stmt.kind {
            Syntax::Let(binding) => {
                let (local, value) = self.binding(binding, Standing::Let)?;
                StmtKind::Let(local, value)
            }
            Syntax::Assign { place, op, value, duration } => {
                self.assignment(place, *op, value, duration.as_ref(), span)?
            }
            Syntax::If { arms, otherwise } => self.branches(arms, otherwise.as_ref())?,
            Syntax::For { selection, body } => self.for_loop(selection, body)?,
            Syntax::Break | Syntax::Continue if self.loops == 0 => {
                let message = format!("`{}` belongs in a `for` loop", self.quote(span));
                return self.fail(misplaced(
                    span,
                    &message,
                    &format!("to stop here, write `{}`", self.way_to_return()),
                ));
            }
            Syntax::Break => StmtKind::Break,
            Syntax::Continue => StmtKind::Continue,
            Syntax::Return(value) => StmtKind::Return(self.returned(value.as_ref(), span)?),
            Syntax::Remove(entity) => self.remove(entity, span)?,
            Syntax::Fire { call, after, choose } => self.fire(call, after.as_ref(), choose.as_ref(), span)?,
            Syntax::OneOf(arms) => self.one_of(arms)?,
            Syntax::Log(text) => {
                self.summary.is_effect = true;
                StmtKind::Log(self.typed(text, Type::TEXT, "`log`")?)
            }
            Syntax::Tell(text, block) => {
                let text = self.maybe(text.as_ref(), |body, text| body.typed(text, Type::TEXT, "`tell`"));
                let block = self.block(block);
                // A function that only tells is still called for that.
                self.summary.is_effect = true;
                StmtKind::Tell(text?, block)
            }
            Syntax::Expr(expr) => self.alone(expr)?,
            Syntax::When(when) => self.slice(when)?,
            Syntax::Test(test) => StmtKind::Test(Box::new(self.test_statement(test, span)?)),
            Syntax::Error => return self.unreadable(span),
        };
        Some(Stmt { kind, span })
    }

    /// What could not be read may have been a guard, a `let`, or the use of a name.
    pub fn unreadable<T>(&mut self, span: Span) -> Option<T> {
        self.skipped.extend(words(self.checker.sources.text(span)));
        self.flow.assume(&[Guard::Unsure]);
        self.accept(Err(None))
    }

    pub fn binding(&mut self, binding: &syntax::Let, standing: Standing) -> Option<(LocalId, Expr)> {
        let what = &format!("`{}`", binding.name.text);
        let written = binding.ty.as_ref().map(|ty| self.accept(self.names.value_type(ty, self.pack)));
        let value = self.opcode(&binding.value, standing).and_then(|term| match written {
            Some(ty) => self.coerce(term, ty?, what),
            None => self.single(term, what),
        });
        let ty = written.unwrap_or(value.as_ref().map(|value| value.ty));
        let local = self.bind(&binding.name, Binder::Let, ty);
        let value = value?;
        if let ExprKind::Spawn(_) = value.kind {
            self.summary.spawn_handle.get_or_insert((value.span, value.span));
        }
        self.hold_text(local, &value);
        Some((local, value))
    }

    /// Checks one branch, and adds what is known at its end to `after` unless it never gets there.
    fn branch(&mut self, block: &syntax::Block, guards: &[Guard], after: &mut Option<Assumptions>) -> Block {
        let before = self.flow.assumptions.clone();
        self.flow.assume(guards);
        let checked = self.block(block);
        let at_end = std::mem::replace(&mut self.flow.assumptions, before);
        if !always_leaves(block) {
            *after = after.take().into_iter().chain([at_end]).reduce(Assumptions::join);
        }
        checked
    }

    fn branches(
        &mut self,
        arms: &[(syntax::Expr, syntax::Block)],
        otherwise: Option<&syntax::Block>,
    ) -> Option<StmtKind> {
        let mut after = None;
        let arms = self.each(arms, |body, (condition, block)| {
            let outcomes = body.condition(condition);
            let block = body.branch(block, &outcomes.if_true, &mut after);
            body.flow.assume(&outcomes.if_false);
            Some((outcomes.test?, block))
        });
        let otherwise = self.branch(otherwise.unwrap_or(&syntax::Block::default()), &[], &mut after);
        if let Some(after) = after {
            self.flow.assumptions = after;
        }
        Some(StmtKind::If(arms?, otherwise))
    }

    fn one_of(&mut self, arms: &[(syntax::Expr, syntax::Block)]) -> Option<StmtKind> {
        // With no weight above 0, no arm is taken.
        let mut after = Some(self.flow.assumptions.clone());
        let arms = self.each(arms, |body, (weight, block)| {
            let (roll, weight) = (body.take_rolls(1), body.weight(weight));
            let block = body.branch(block, &[], &mut after);
            Some((roll, weight?, block))
        });
        self.flow.assumptions = after?;
        Some(StmtKind::OneOf(arms?))
    }

    fn for_loop(&mut self, selection: &syntax::Selection, block: &syntax::Block) -> Option<StmtKind> {
        let before = self.flow.assumptions.clone();
        let checked =
            self.select(selection, |body, _| Some(body.turns(selection.span, |body| body.block(block))));
        self.flow.assumptions = std::mem::take(&mut self.flow.assumptions).join(before);
        checked.map(|(selection, block)| StmtKind::For(Box::new(selection), block))
    }

    fn returned(&mut self, value: Option<&syntax::Expr>, span: Span) -> Option<Option<Expr>> {
        let error = |message: &str| Diagnostic::error(codes::BAD_RETURN, message);
        match (self.setting, value) {
            (Setting::Function(Returns::Value(ty)), Some(value)) => {
                let value = self.typed(value, ty, "the result")?;
                self.return_text(&value);
                Some(Some(value))
            }
            (Setting::Function(Returns::Unknown), Some(value)) => self.term(value).and(None),
            (Setting::Function(Returns::Value(ty)), None) => self.fail(
                error(&format!("this `return` needs {}, which the function gives", self.a(ty.value)))
                    .label(span, "no value follows"),
            ),
            (Setting::Function(Returns::Nothing), Some(value)) => {
                // Further `return`s, and the callers, have no mistake of their own.
                self.setting = Setting::Function(Returns::Unknown);
                let ty = match self.term(value) {
                    Some(Term::Value(Expr { ty, .. })) => {
                        self.schema.type_name(ty.value) + if ty.optional { "?" } else { "" }
                    }
                    _ => "TYPE".into(),
                };
                self.fail(
                    error("a function can `return` a value only if it names the type")
                        .label(value.span, "of which type?")
                        .help(format!("write the type before the `{{`: `-> {ty}`")),
                )
            }
            (_, Some(value)) => self.fail(
                error("only a function can `return` a value")
                    .label(value.span, "nothing takes this")
                    .help("write `return` alone"),
            ),
            (_, None) => Some(None),
        }
    }

    /// An expression as a statement.
    fn alone(&mut self, expr: &syntax::Expr) -> Option<StmtKind> {
        let term = match self.opcode(expr, Standing::Alone)? {
            Term::Value(Expr { kind: ExprKind::Spawn(spawn), .. }) => return Some(StmtKind::Spawn(spawn)),
            Term::Value(Expr { kind: ExprKind::Call(call), .. })
                if self
                    .checker
                    .callee(call.function, expr.span)
                    .is_some_and(|callee| callee.may_stand_alone()) =>
            {
                return Some(StmtKind::Call(call));
            }
            other => other,
        };
        if self.setting == Setting::Line {
            return Some(StmtKind::Test(Box::new(TestAction::Show(vec![self.printable(term)?]))));
        }
        let quoted = self.quote(expr.span);
        let help = match (&expr.kind, self.setting) {
            _ if self.continues_a_line(expr.span) => {
                "to go on from the line above, put the `-` at the end of that line"
            }
            (_, Setting::Test) if term.value_type() == Some(ValueType::Flag) => {
                "write `expect` or `show` before it"
            }
            (_, Setting::Test) => "write `show` before it",
            (_, Setting::Function(Returns::Value(ty)))
                if term.value_type().is_some_and(|own| common(own, ty.value) == Some(ty.value)) =>
            {
                "to give it as the result, write `return` before it"
            }
            (syntax::ExprKind::Binary { op: syntax::BinaryOp::Equal, .. }, _) => "to assign, write `=`",
            _ => "assign it to something, or take it out",
        };
        self.fail(
            Diagnostic::error(
                codes::NO_EFFECT,
                format!("`{quoted}` is worked out, but nothing is done with it"),
            )
            .label(expr.span, "this changes nothing")
            .help(help),
        )
    }

    /// Whether a statement starts with a `-` that was meant to subtract, as the blank after it shows.
    fn continues_a_line(&self, statement: Span) -> bool {
        self.checker.sources.text(statement).starts_with("- ")
    }

    fn way_to_return(&self) -> &'static str {
        if let Setting::Function(Returns::Value(_)) = self.setting { "return …" } else { "return" }
    }

    /// A `when` between statements.
    fn slice(&mut self, when: &syntax::When) -> Option<StmtKind> {
        let (span, condition) = (when.span, self.when(when)?);
        if self.setting != Setting::Rule {
            let message = "`when` belongs in a rule, or at the start of an event or an option";
            let help = format!(
                "write `if not {} {{ {} }}`",
                self.operand(when.condition.span),
                self.way_to_return()
            );
            return self.fail(misplaced(span, message, &help));
        }
        if when.hides {
            return self.fail(misplaced(
                span,
                "a rule is never shown, so it takes no `shown when`",
                "take out `shown`",
            ));
        }
        if let Some(reason) = condition.reason {
            return self.fail(misplaced(
                reason.span,
                "a rule's `when` takes no reason",
                "take out `else` and the text",
            ));
        }
        let stop = vec![Stmt { kind: StmtKind::Return(None), span }];
        Some(StmtKind::If(vec![(negated(condition.test), stop)], vec![]))
    }
}

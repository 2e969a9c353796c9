//! Calls of functions and relations.

use fief_store::TableId;

use super::body::Body;
use super::codes;
use super::function::{Callee, Returns};
use super::help::Use;
use super::term::{Term, entity, node};
use crate::declare::{Global, Member};
use crate::diagnostic::Diagnostic;
use crate::program::{Call, Expr, ExprKind, FunctionId, Type};
use crate::source::Span;
use crate::syntax::{self, ExprKind as Syntax, Name};

/// Where an expression stands, which decides whether it may be an effect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Inside,
    /// The whole right side of a `let` in an event's head.
    Head,
    /// The whole right side of any other `let`.
    Let,
    /// A statement, which needs no value.
    Alone,
}

pub fn wrong_count(name: &Name, wanted: &str, given: usize, usage: &str) -> Diagnostic {
    let plural = if wanted == "1" { "" } else { "s" };
    let message = format!("`{}` takes {wanted} argument{plural}, but is given {given}", name.text);
    Diagnostic::error(codes::BAD_ARGUMENTS, message)
        .label(name.span, "in this call")
        .help(format!("write `{usage}`"))
}

impl Body<'_> {
    /// Checks an expression that may be a call of an effect, or a `spawn`.
    pub fn opcode(&mut self, expr: &syntax::Expr, standing: Standing) -> Option<Term> {
        let span = expr.span;
        let mut term = match &expr.kind {
            Syntax::Name(name) => self.bare_name(name, standing),
            Syntax::Member { base, name } => self.member(base, name, span, standing),
            Syntax::Call { receiver, name, args } => {
                self.call(receiver.as_deref(), name, args, span, standing)
            }
            Syntax::Spawn(spawn) => self.spawn(spawn, span).and_then(|spawn| match standing {
                Standing::Inside | Standing::Head => self.fail(self.misplaced_spawn(span, standing)),
                Standing::Let | Standing::Alone => Some(Term::Value(spawn)),
            }),
            _ => self.resolve(expr),
        };
        match &mut term {
            Some(term) => self.observe_named(expr, term),
            None => self.failures += 1,
        }
        term
    }

    pub fn observe_named(&mut self, expr: &syntax::Expr, term: &mut Term) {
        self.observe(term);
        if let Syntax::Name(name) | Syntax::Member { name, .. } | Syntax::Call { name, .. } = &expr.kind {
            self.mention_type(name.span, term);
        }
    }

    /// Records, for an editor, what a name stands for.
    pub fn mention_type(&self, name: Span, term: &Term) {
        self.names.mentions.record(|seen| {
            let ty = match term {
                Term::Value(value) => {
                    self.schema.type_name(value.ty.value) + if value.ty.optional { "?" } else { "" }
                }
                Term::Source(source) => {
                    format!("{} of {}", self.describe(term), self.schema.type_name(source.member))
                }
                _ => self.describe(term),
            };
            seen.types.insert(name, ty);
        });
    }

    /// Checks the arguments of a call that has failed, for mistakes of their own.
    pub fn give_up_on_arguments<T>(&mut self, args: &[syntax::Expr]) -> Option<T> {
        self.each(args, Self::term).and(None)
    }

    pub fn call(
        &mut self,
        receiver: Option<&syntax::Expr>,
        name: &Name,
        args: &[syntax::Expr],
        span: Span,
        standing: Standing,
    ) -> Option<Term> {
        if let Some(receiver) = receiver {
            let Some((function, receiver)) = self.method(receiver, name) else {
                return self.give_up_on_arguments(args);
            };
            return self.call_function(function, Some(receiver), name, args, span, standing);
        }
        let meanings = self.nearest_meanings(name, |it| it.function().is_some(), |it| self.can_be_called(it));
        let Some((own, global)) = self.accept(meanings) else { return self.give_up_on_arguments(args) };
        match (own.and_then(Member::function), global) {
            (Some(_), Some(Global::Function(_))) => self.ambiguous(name),
            (Some(function), _) => {
                let this = self.this(name.span);
                self.call_function(function, this, name, args, span, standing)
            }
            (_, Some(Global::Function(function))) => {
                self.call_function(function, None, name, args, span, standing)
            }
            (_, Some(Global::Table(table))) => self.pair(table, name, args, span).map(Term::Value),
            _ if self.names.is_unreadable(&name.text) => None,
            _ if name.text == "previous" => self.previous(name, args, span, standing),
            _ => self.built_in(name, args, span),
        }
    }

    pub fn can_be_called(&self, global: Global) -> bool {
        global.function().is_some() || global.table().is_some_and(|it| self.schema[it].relation().is_some())
    }

    fn method(&mut self, receiver: &syntax::Expr, name: &Name) -> Option<(FunctionId, Expr)> {
        let (receiver, table) = self.any_entity(receiver, &format!("`.{}(…)`", name.text))?;
        match self.names.members[table.index()].get_as(&name.text, self.pack, Member::function) {
            Some(function) => Some((function, receiver)),
            None if self.member_names(table).contains(&&*name.text) => self.fail(not_a_function(name)),
            None => self.unknown_member(table, name),
        }
    }

    /// A call without a result gives a flag, which nothing reads.
    pub fn call_function(
        &mut self,
        function: FunctionId,
        receiver: Option<Expr>,
        name: &Name,
        args: &[syntax::Expr],
        span: Span,
        standing: Standing,
    ) -> Option<Term> {
        let function = self.version_for(function, receiver.as_ref());
        let definition = &self.checker.declared.functions[function.index()];
        self.names.mentions.refer(name.span, || Some(definition.original.syntax.name.span));
        let params = &definition.current().syntax.params;
        if args.len() != params.len() {
            let params: Vec<_> = params.iter().map(|param| &*param.name.text).collect();
            let usage = format!("{}({})", name.text, params.join(", "));
            self.report(wrong_count(name, &params.len().to_string(), args.len(), &usage));
            return self.give_up_on_arguments(args);
        }
        let callee = self.checker.callee(function, span);
        let first_roll = self.take_rolls(callee.map_or(0, |callee| callee.rolls));
        let used = if callee.is_some_and(Callee::may_stand_alone) { Use::Itself } else { Use::Read(span) };
        let receiver = receiver.map(|receiver| Box::new(self.require_for(receiver, used)));
        let args = self.each(args.iter().zip(params).zip(&definition.params), |body, ((arg, param), &ty)| {
            body.typed_if_known(arg, ty, &format!("`{}` of `{}`", param.name.text, name.text))
        });
        let (callee, call) = (callee?, Call { function, receiver, args: args?, first_roll });
        if callee.summary.is_effect && matches!(standing, Standing::Inside | Standing::Head) {
            return self.fail(self.misplaced_effect(
                &name.text,
                span,
                standing,
                callee.returns != Returns::Nothing,
            ));
        }
        self.absorb(&callee.summary, &call, span);
        self.store_text_of_call(&call, span);
        let ty = match callee.returns {
            Returns::Value(ty) => ty,
            Returns::Nothing if standing == Standing::Alone => Type::FLAG,
            Returns::Nothing => {
                return self.fail(
                    Diagnostic::error(codes::BAD_RETURN, format!("`{}` gives no value", name.text))
                        .label(span, "a value is needed here")
                        .help("call it on a line of its own, or give it `-> TYPE` and a `return`"),
                );
            }
            Returns::Unknown => return None,
        };
        Some(Term::Value(node(ExprKind::Call(call), ty, span)))
    }

    fn pair(&mut self, relation: TableId, name: &Name, args: &[syntax::Expr], span: Span) -> Option<Expr> {
        self.names.mention(&self.names.world, name, self.pack);
        if args.len() != 2 {
            return self.fail(wrong_count(name, "2", args.len(), &format!("{}(from, to)", name.text)));
        }
        let ends = self.schema[relation].relation()?;
        let ends = self.each(args.iter().zip([ends.from, ends.to]), |body, (arg, end)| {
            let ty = Type { optional: true, ..body.column_type(end) };
            body.typed(arg, ty, &format!("`{}`", body.schema.column_path(end)))
        })?;
        Some(node(ExprKind::Pair(relation, ends.try_into().ok()?), entity(relation, true), span))
    }
}

pub fn not_a_function(name: &Name) -> Diagnostic {
    Diagnostic::error(codes::BAD_ARGUMENTS, format!("`{}` is not a function", name.text))
        .label(name.span, "this cannot be called")
        .help("take out the `( )`; a table's seat or a map's key goes in `[ ]`")
}

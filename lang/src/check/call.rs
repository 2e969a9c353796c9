//! Calls of functions, built-ins and relations.

use fief_stdlib::registry::{self, Builtin};
use fief_store::{Shape, TableId, ValueType};

use super::body::Body;
use super::codes;
use super::function::Returns;
use super::operator::{fitted, overload, written_params};
use super::term::{Term, apply, entity, node};
use crate::declare::Global;
use crate::diagnostic::Diagnostic;
use crate::program::{Call, Expr, ExprKind, FunctionId, Property, Source, SourceKind, Step, Type};
use crate::source::Span;
use crate::syntax::{self, ExprKind as Syntax, Name, SELECTION_FORMS};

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

/// Built-ins that are about the world, and so are no operations on values.
const WORLDLY: [&str; 7] = ["exists", "leaving", "controlled", "archived", "chain", "today", "start_date"];

pub fn built_in_names() -> impl Iterator<Item = &'static str> {
    registry::FUNCTIONS.iter().map(|builtin| builtin.name).chain(WORLDLY).chain(SELECTION_FORMS)
}

pub fn needs_no_arguments(name: &str) -> bool {
    let takes_none = |builtin: &Builtin| overload(builtin, &[]).is_some();
    matches!(name, "today" | "start_date")
        || registry::find(registry::FUNCTIONS, name).is_some_and(takes_none)
}

fn wrong_count(name: &Name, wanted: &str, given: usize, usage: &str) -> Diagnostic {
    let plural = if wanted == "1" { "" } else { "s" };
    let message = format!("`{}` takes {wanted} argument{plural}, but is given {given}", name.text);
    Diagnostic::error(codes::BAD_ARGUMENTS, message)
        .label(name.span, "in this call")
        .mend(format!("write `{usage}`"))
}

impl Body<'_> {
    /// Checks an expression that may be a call of an effect, or a `spawn`.
    pub fn action(&mut self, expr: &syntax::Expr, standing: Standing) -> Option<Term> {
        let span = expr.span;
        let mut term = match &expr.kind {
            Syntax::Name(name) => self.bare_name(name, standing),
            Syntax::Member { base, name } => self.member(base, name, span, standing),
            Syntax::Call { receiver, name, args } => {
                self.call(receiver.as_deref(), name, args, span, standing)
            }
            Syntax::Spawn(spawn) => self.spawn(spawn, span).and_then(|spawn| match standing {
                Standing::Inside | Standing::Head => {
                    self.fail(self.misplaced_effect("spawn", span, standing))
                }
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

    pub fn misplaced_effect(&self, name: &str, span: Span, standing: Standing) -> Diagnostic {
        let (place, mend) = match standing {
            Standing::Head => ("an event's head", "move it into `do { }`".into()),
            _ => ("an expression", format!("give it a line of its own: `let x = {}`", self.quote(span))),
        };
        Diagnostic::error(
            codes::MISPLACED_EFFECT,
            format!("`{name}` changes the world, so it cannot stand in {place}"),
        )
        .label(span, "this is an effect")
        .mend(mend)
    }

    /// Checks the arguments of a call that has failed, for mistakes of their own.
    fn give_up_on_arguments<T>(&mut self, args: &[syntax::Expr]) -> Option<T> {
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
        let own = self.this.and_then(|table| self.names.function(Some(table), &name.text, self.pack));
        match (own, self.names.world.get(&name.text, self.pack)) {
            (Some(_), Some(Global::Function(_))) => self.ambiguous(name),
            (Some(function), _) => {
                let this = self.this(name.span);
                self.call_function(function, this, name, args, span, standing)
            }
            (_, Some(Global::Function(function))) => {
                self.call_function(function, None, name, args, span, standing)
            }
            (_, Some(Global::Table(table))) if self.schema[table].relation().is_some() => {
                self.pair(table, name, args, span).map(Term::Value)
            }
            _ if self.names.unreadable.contains(&name.text) => None,
            _ => self.built_in(name, args, span),
        }
    }

    fn method(&mut self, receiver: &syntax::Expr, name: &Name) -> Option<(FunctionId, Expr)> {
        let (receiver, table) = self.any_entity(receiver, &format!("`.{}(…)`", name.text))?;
        match self.names.function(Some(table), &name.text, self.pack) {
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
        let receiver = receiver.map(|receiver| Box::new(self.require(receiver)));
        let args = self.each(args.iter().zip(params).zip(&definition.params), |body, ((arg, param), &ty)| {
            body.typed_if_known(arg, ty, &format!("`{}` of `{}`", param.name.text, name.text))
        });
        let (callee, call) = (callee?, Call { function, receiver, args: args?, first_roll });
        if callee.summary.is_effect && matches!(standing, Standing::Inside | Standing::Head) {
            return self.fail(self.misplaced_effect(&name.text, span, standing));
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
                        .mend("call it on a line of its own, or give it `-> TYPE` and a `return`"),
                );
            }
            Returns::Unknown => return None,
        };
        Some(Term::Value(node(ExprKind::Call(call), ty, span)))
    }

    fn pair(&mut self, relation: TableId, name: &Name, args: &[syntax::Expr], span: Span) -> Option<Expr> {
        self.names.mention(&self.names.world, name);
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

    pub fn built_in(&mut self, name: &Name, args: &[syntax::Expr], span: Span) -> Option<Term> {
        let word = &*name.text;
        if let Some(call) = self.host_call(word, args, span) {
            return call.map(Term::Value);
        }
        let value = match (word, args) {
            ("today", []) => node(ExprKind::Today, Type::DATE, span),
            ("start_date", []) => node(ExprKind::StartDate, Type::DATE, span),
            ("today" | "start_date", _) => return self.fail(wrong_count(name, "0", args.len(), word)),
            ("exists", [arg]) => self.question(Property::Exists, name, arg, span)?,
            ("leaving", [arg]) => self.question(Property::Leaving, name, arg, span)?,
            ("controlled", [arg]) => self.question(Property::Controlled, name, arg, span)?,
            ("archived", [arg]) => return self.archived(arg, span),
            ("chain", [arg]) => return self.chain(arg, span).map(Term::Source),
            _ if WORLDLY.contains(&word) => {
                return self.fail(wrong_count(name, "1", args.len(), &format!("{word}(x)")));
            }
            (_, [source]) if SELECTION_FORMS.contains(&word) => self.bare_aggregate(name, source, span)?,
            _ => match registry::find(registry::FUNCTIONS, word) {
                Some(builtin) => self.operation(builtin, name, args, span)?,
                None if SELECTION_FORMS.contains(&word) => {
                    return self.fail(wrong_count(name, "1", args.len(), &format!("{word}(x in source …)")));
                }
                None => {
                    self.unknown_function(name);
                    return self.give_up_on_arguments(args);
                }
            },
        };
        Some(Term::Value(value))
    }

    fn unknown_function(&mut self, name: &Name) {
        let (names, pack) = (self.names, self.pack);
        let members = self.this.map(|table| self.member_names(table)).unwrap_or_default();
        let error = if members.contains(&&*name.text) || names.world.get(&name.text, pack).is_some() {
            Some(not_a_function(name))
        } else {
            let built_ins = built_in_names().map(|name| -> &str { name });
            let candidates = members.into_iter().chain(names.world.names(pack)).chain(built_ins);
            let message = format!("there is no function called `{}`", name.text);
            names.unknown_in(&names.world, name, pack, message, candidates)
        };
        self.accept::<()>(Err(error));
    }

    fn operation(
        &mut self,
        builtin: &Builtin,
        name: &Name,
        args: &[syntax::Expr],
        span: Span,
    ) -> Option<Expr> {
        let roll = builtin.rolls().then(|| node(ExprKind::Roll(self.take_rolls(1)), Type::INT, span));
        let links = if matches!(builtin.name, "min" | "max") { args.len().saturating_sub(2) } else { 0 };
        let mut terms = self.chained(links, name.span, |body| body.each(args, Self::term))?;
        let further = terms.split_off(args.len() - links);
        let mut value = self.overloaded(builtin, name, roll, terms, span)?;
        for term in further {
            value = self.overloaded(builtin, name, None, vec![Term::Value(value), term], span)?;
        }
        Some(value)
    }

    fn overloaded(
        &mut self,
        builtin: &Builtin,
        name: &Name,
        roll: Option<Expr>,
        terms: Vec<Term>,
        span: Span,
    ) -> Option<Expr> {
        let types: Vec<_> = terms.iter().map(Term::value_type).collect();
        if let Some(op) = overload(builtin, &types) {
            return Some(apply(op, roll.into_iter().chain(fitted(op, terms)).collect(), span));
        }
        let mut counts: Vec<_> =
            builtin.overloads.iter().map(|op| written_params(op).len().to_string()).collect();
        counts.dedup();
        if !counts.contains(&terms.len().to_string()) {
            return self.fail(wrong_count(name, &counts.join(" or "), terms.len(), builtin.usage));
        }
        let given: Vec<_> = terms.iter().map(|term| self.describe(term)).collect();
        let message = format!("`{}` does not work on {}", name.text, given.join(" and "));
        self.fail(
            Diagnostic::error(codes::BAD_ARGUMENTS, message)
                .label(span, "in this call")
                .mend(format!("`{}`: {}", builtin.usage, builtin.doc)),
        )
    }

    fn question(&mut self, property: Property, name: &Name, arg: &syntax::Expr, span: Span) -> Option<Expr> {
        if arg.kind == Syntax::Nobody {
            return Some(node(ExprKind::Constant(0), Type::FLAG, span));
        }
        let what = format!("`{}`", name.text);
        let (asked, table) = self.any_entity(arg, &what)?;
        if property != Property::Exists && self.is_archive(table) {
            return self.fail(self.mismatch(&Term::Value(asked), &what, "a living entity"));
        }
        Some(node(ExprKind::Property(property, Box::new(asked)), Type::FLAG, span))
    }

    fn archived(&mut self, arg: &syntax::Expr, span: Span) -> Option<Term> {
        let mut term = self.resolve(arg)?;
        let table = match &term {
            Term::Value(value) => value.ty.table(),
            Term::Source(Source { kind: SourceKind::Table(table), .. }) => Some(*table),
            Term::Source(Source { kind: SourceKind::Variable(list, _), .. }) => {
                match self.schema[*list].shape {
                    Shape::List(table) => Some(table),
                    _ => None,
                }
            }
            _ => None,
        };
        let Some(table) = table else {
            return self.fail(self.mismatch(&term, "`archived`", "an entity, a table or a list"));
        };
        let Some(archive) = self.schema[table].archive else {
            let name = &self.schema[table].name;
            return self.fail(
                Diagnostic::error(
                    codes::BAD_ARGUMENTS,
                    format!("`{name}` keeps no archive, so `archived` finds nothing"),
                )
                .label(arg.span, "its removed rows are gone")
                .mend("write `dynamic archived` after the table's name"),
            );
        };
        self.observe(&mut term);
        let kind = match term {
            Term::Value(original) => {
                let copy = ExprKind::Property(Property::Archived, Box::new(original));
                return Some(Term::Value(node(copy, entity(archive, true), span)));
            }
            Term::Source(Source { kind: SourceKind::Variable(list, owner), .. }) => {
                SourceKind::ArchivedMembers(list, owner)
            }
            _ => SourceKind::Table(archive),
        };
        Some(Term::Source(Source { kind, member: ValueType::Entity(archive), span }))
    }

    fn chain(&mut self, arg: &syntax::Expr, span: Span) -> Option<Source> {
        let link = match self.term(arg)? {
            Term::Value(Expr { kind: ExprKind::Column(column, start), ty, .. }) => {
                Some((start, Step::Column(column), ty))
            }
            Term::Value(Expr { kind: ExprKind::Variable(variable, Some(start)), ty, .. }) => {
                Some((start, Step::Variable(variable), ty))
            }
            _ => None,
        };
        match link {
            Some((start, step, ty)) if start.ty.value == ty.value => {
                Some(Source { kind: SourceKind::Chain(*start, step), member: ty.value, span })
            }
            _ => self.fail(
                Diagnostic::error(
                    codes::BAD_ARGUMENTS,
                    "`chain` needs a link from a table to that same table",
                )
                .label(arg.span, "this cannot be followed again and again")
                .mend("write it as in `chain(x.liege)`"),
            ),
        }
    }
}

fn not_a_function(name: &Name) -> Diagnostic {
    Diagnostic::error(codes::BAD_ARGUMENTS, format!("`{}` is not a function", name.text))
        .label(name.span, "this cannot be called")
        .mend("take out the `( )`; a table's seat or a map's key goes in `[ ]`")
}

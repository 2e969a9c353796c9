//! Calls of built-ins.

use super::body::Body;
use super::call::{not_a_function, wrong_count};
use super::codes;
use super::operator::{fitted, overload, written_params};
use super::term::{Term, entity, node};
use crate::diagnostic::{CURSOR, Diagnostic};
use crate::program::{ChainLink, Expr, ExprKind, Property, Source, SourceKind, Type};
use crate::source::Span;
use crate::syntax::{self, ExprKind as Syntax, Name, SELECTION_FORMS};
use fief_stdlib::registry::{self, Builtin};
use fief_store::{Shape, ValueType};

/// Built-ins that are about the world, and so are no operations on values.
const WORLDLY: [&str; 8] =
    ["days_left", "exists", "leaving", "controlled", "archived", "chain", "today", "start_date"];

pub fn built_in_names() -> impl Iterator<Item = &'static str> {
    registry::FUNCTIONS.iter().map(|builtin| builtin.name).chain(WORLDLY).chain(SELECTION_FORMS)
}

pub fn needs_no_arguments(name: &str) -> bool {
    let takes_none = |builtin: &Builtin| overload(builtin, &[]).is_some();
    matches!(name, "today" | "start_date")
        || registry::find(registry::FUNCTIONS, name).is_some_and(takes_none)
}

impl Body<'_> {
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
            ("days_left", [arg]) => self.days_left(arg, span)?,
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
            let own = self.this.into_iter().flat_map(|table| names.members[table.index()].visible(pack));
            let own = own.filter(|(_, member)| member.function().is_some()).map(|(name, _)| name);
            let world = names.world.visible(pack).filter(|&(_, global)| self.can_be_called(global));
            // A name that is being completed may lose its brackets yet.
            let others =
                members.into_iter().chain(names.world.names(pack)).filter(|_| name.text.ends_with(CURSOR));
            let candidates = own.chain(world.map(|(name, _)| name)).chain(built_ins).chain(others);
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
            return Some(self.on_calendar(op, roll.into_iter().chain(fitted(op, terms)).collect(), span));
        }
        let mut counts: Vec<_> =
            builtin.overloads.iter().map(|op| written_params(*op).len().to_string()).collect();
        counts.dedup();
        if !counts.contains(&terms.len().to_string()) {
            return self.fail(wrong_count(name, &counts.join(" or "), terms.len(), builtin.usage));
        }
        let given: Vec<_> = terms.iter().map(|term| self.describe(term)).collect();
        let message = format!("`{}` does not work on {}", name.text, given.join(" and "));
        self.fail(
            Diagnostic::error(codes::BAD_ARGUMENTS, message)
                .label(span, "in this call")
                .help(format!("`{}`: {}", builtin.usage, builtin.doc)),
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
                .help(match &self.schema[table] {
                    copy if copy.is_archive() => "this is a copy already: take out `archived`",
                    pairs if pairs.relation().is_some() => "a relation has none: use a table with two links",
                    rows if rows.dynamic => "write `archived` after the table's `dynamic`",
                    _ => "write `dynamic archived` after the table's name",
                }),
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
                Some((start, ChainLink::Column(column), ty))
            }
            Term::Value(Expr { kind: ExprKind::Variable(variable, Some(start)), ty, .. }) => {
                Some((start, ChainLink::Variable(variable), ty))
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
                .help("write it as in `chain(x.liege)`"),
            ),
        }
    }
}

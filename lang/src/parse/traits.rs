//! The traits that follow a name, such as `keyed` or `every month`. They come in any order, each once.

use super::expression::{key, unit};
use super::input::*;
use super::literal;
use crate::diagnostic::Diagnostic;
use crate::lex::Kind;
use crate::source::Span;
use crate::syntax::*;
use chumsky::prelude::{IterParser, Parser, choice};
use std::mem::discriminant;

#[derive(Clone)]
pub enum Trait {
    Keyed(Option<Name>),
    Fixed,
    Dynamic,
    Archived,
    GroupedBy(Name),
    Rows(Expr),
    Bounds(Option<Expr>, Option<Expr>),
    Policy(Policy),
    Collection(Name),
    Was(Name),
    Table(Name, Option<Name>),
    Timing(Timing),
    OnDemand,
    Priority(i64),
    Reads(Vec<Name>),
    Writes(Vec<Name>),
    Seed(i64),
    Only(Vec<Name>),
}

#[derive(Default)]
pub struct Traits {
    pub keyed: Option<Span>,
    pub keyed_by: Option<Name>,
    pub fixed: Option<Span>,
    pub dynamic: Option<Span>,
    pub archived: Option<Span>,
    pub grouped_by: Option<Name>,
    pub rows: Option<Expr>,
    pub bounds: Option<Bounds>,
    pub policy: Option<Spanned<Policy>>,
    pub collection: Option<Name>,
    pub was: Option<Name>,
    pub table: Option<Name>,
    pub row: Option<Name>,
    pub timing: Option<Spanned<Timing>>,
    pub on_demand: Option<Span>,
    pub priority: Option<Spanned<i64>>,
    pub reads: Option<Vec<Name>>,
    pub writes: Option<Vec<Name>>,
    pub seed: Option<Spanned<u64>>,
    pub only: Option<Vec<Name>>,
}

impl Traits {
    fn set(&mut self, given: Trait, span: Span) {
        match given {
            Trait::Keyed(column) => (self.keyed, self.keyed_by) = (Some(span), column),
            Trait::Fixed => self.fixed = Some(span),
            Trait::Dynamic => self.dynamic = Some(span),
            Trait::Archived => self.archived = Some(span),
            Trait::GroupedBy(link) => self.grouped_by = Some(link),
            Trait::Rows(count) => self.rows = Some(count),
            Trait::Bounds(low, high) => self.bounds = Some(Bounds { low, high, span }),
            Trait::Policy(value) => self.policy = Some(Spanned { value, span }),
            Trait::Collection(name) => self.collection = Some(name),
            Trait::Was(name) => self.was = Some(name),
            Trait::Table(name, key) => (self.table, self.row) = (Some(name), key),
            Trait::OnDemand => self.on_demand = Some(span),
            Trait::Timing(value) => self.timing = Some(Spanned { value, span }),
            Trait::Priority(value) => self.priority = Some(Spanned { value, span }),
            Trait::Reads(tables) => self.reads = Some(tables),
            Trait::Writes(tables) => self.writes = Some(tables),
            Trait::Seed(seed) => self.seed = Some(Spanned { value: seed.unsigned_abs(), span }),
            Trait::Only(names) => self.only = Some(names),
        }
    }
}

fn repeated(first: Span, second: Span) -> Diagnostic {
    Diagnostic::error(codes::REPEATED, "this repeats or contradicts what stands before it")
        .label(second, "the second")
        .label(first, "the first")
        .help("Keep one of them.")
}

fn any_of<'a>(allowed: Vec<Part<'a, Trait>>) -> Part<'a, Box<Traits>> {
    (choice(allowed).map_with(|given, matched| (given, span(matched))).repeated().collect::<Vec<_>>())
        .map_with(|all, matched| {
            let mut traits = Box::<Traits>::default();
            let mut seen = vec![];
            for (given, span) in all {
                if let Some(&(_, first)) = seen.iter().find(|&&(kind, _)| kind == discriminant(&given)) {
                    matched.state().errors.push(repeated(first, span));
                } else {
                    seen.push((discriminant(&given), span));
                    traits.set(given, span);
                }
            }
            match (traits.on_demand, &traits.timing) {
                (Some(span), None) => traits.timing = Some(Spanned { value: Timing::OnDemand, span }),
                (
                    Some(span),
                    Some(Spanned {
                        value: Timing::OnStart | Timing::OnSpawn | Timing::OnRemove | Timing::OnEvent(..),
                        span: other,
                    }),
                ) => matched.state().errors.push(repeated(span.min(*other), span.max(*other))),
                _ => {}
            }
            traits
        })
        .boxed()
}

fn flag<'a>(text: &'static str, given: Trait) -> Part<'a, Trait> {
    word(text).to(given).boxed()
}

fn named<'a>(text: &'static str, what: &'static str, given: fn(Name) -> Trait) -> Part<'a, Trait> {
    word(text).ignore_then(name(what)).map(given).boxed()
}

fn listed<'a>(text: &'static str, what: &'static str, given: fn(Vec<Name>) -> Trait) -> Part<'a, Trait> {
    word(text).ignore_then(commas(name(what))).map(given).boxed()
}

fn whole_number<'a>() -> Part<'a, i64> {
    need(Kind::Int, "a whole number")
        .map_with(|token, matched| matched.state().report(literal::int(token)).unwrap_or(0))
        .boxed()
}

/// `was old_name`
pub fn was<'a>() -> Part<'a, Name> {
    word("was").ignore_then(name("the former name")).boxed()
}

/// The `was` of a declaration that may have it in either of two places.
pub fn either_was(first: Option<Name>, second: Option<Name>, matched: &mut Matched) -> Option<Name> {
    if let (Some(first), Some(second)) = (&first, &second) {
        matched.state().errors.push(repeated(first.span, second.span));
    }
    first.or(second)
}

pub fn of_relation<'a>() -> Part<'a, Box<Traits>> {
    any_of(vec![flag("fixed", Trait::Fixed), was().map(Trait::Was).boxed()])
}

pub fn of_table<'a>(count: Part<'a, Expr>) -> Part<'a, Box<Traits>> {
    let grouped = word("grouped").then(need_word("by", "`by`")).ignore_then(name("the name of a link"));
    any_of(vec![
        word("keyed").ignore_then(after(word("by"), name("the name of a column"))).map(Trait::Keyed).boxed(),
        was().map(Trait::Was).boxed(),
        flag("dynamic", Trait::Dynamic),
        flag("archived", Trait::Archived),
        grouped.map(Trait::GroupedBy).boxed(),
        word("rows").ignore_then(count).map(Trait::Rows).boxed(),
    ])
}

pub fn of_column<'a>(bound: Part<'a, Expr>) -> Part<'a, Box<Traits>> {
    // In `in 0.. was money`, `was` is not the upper end.
    let starts_bound = look(|rest| {
        let [first, second, ..] = rest else { return false };
        first.kind.starts_value() && !(first.is_word("was") && second.kind == Kind::Name)
    });
    let end = starts_bound.ignore_then(bound).or_not().boxed();
    let bounds = token(Kind::In)
        .ignore_then(end.clone())
        .then_ignore(need(Kind::DotDot, "a range, as in `0..100`"))
        .then(end);
    any_of(vec![
        bounds.map(|(low, high)| Trait::Bounds(low, high)).boxed(),
        flag("cascade", Trait::Policy(Policy::Cascade)),
        flag("clear", Trait::Policy(Policy::Clear)),
        flag("keep", Trait::Policy(Policy::Keep)),
        named("as", "a name for the collection", Trait::Collection),
        was().map(Trait::Was).boxed(),
    ])
}

fn priority<'a>() -> Part<'a, Trait> {
    (word("priority").ignore_then(token(Kind::Minus).or_not()).then(whole_number()))
        .map(|(minus, value)| Trait::Priority(if minus.is_some() { -value } else { value }))
        .boxed()
}

fn schedule<'a>(count: Part<'a, Expr>) -> Vec<Part<'a, Trait>> {
    let period = take(None, |token| match (token.kind, token.text) {
        (Kind::Name, "day") => Some(Timing::EveryDay),
        (Kind::Name, "month") => Some(Timing::EveryMonth),
        (Kind::Name, "year") => Some(Timing::EveryYear),
        _ => None,
    });
    let unit = unit(Some(Want::Other("`days`, `months` or `years`")));
    let every = period.or(count.then(unit).map(|(count, unit)| Timing::Every(count, unit)));
    let every = every.labelled(Want::Other("`day`, `month`, `year` or a number of those"));
    let occasion =
        take(Some(Want::Other("`start`, `spawn`, `remove`, `demand` or an event's name")), |token| {
            match (token.kind, token.text) {
                (Kind::Spawn, _) => Some(Timing::OnSpawn),
                (Kind::Remove, _) => Some(Timing::OnRemove),
                (Kind::Name, "start") => Some(Timing::OnStart),
                _ => None,
            }
        });
    let heard = token(Kind::Name).then(after(token(Kind::Dot), name("the name of an option")));
    let listener = heard.map(|(event, option)| Timing::OnEvent(name_of(event), option));
    let table = token(Kind::For).ignore_then(name("the name of a table")).then(key().or_not());
    vec![
        table.map(|(table, key)| Trait::Table(table, key)).boxed(),
        word("on").then(word("demand")).to(Trait::OnDemand).boxed(),
        word("every").ignore_then(every).map(Trait::Timing).boxed(),
        word("on").ignore_then(occasion.or(listener)).map(Trait::Timing).boxed(),
        priority(),
    ]
}

pub fn of_event<'a>(count: Part<'a, Expr>) -> Part<'a, Box<Traits>> {
    let mut allowed = schedule(count);
    allowed.push(was().map(Trait::Was).boxed());
    any_of(allowed)
}

pub fn of_rule<'a>(count: Part<'a, Expr>) -> Part<'a, Box<Traits>> {
    let mut allowed = schedule(count);
    allowed.push(listed("reads", "the name of a table", Trait::Reads));
    allowed.push(listed("writes", "the name of a table", Trait::Writes));
    any_of(allowed)
}

pub fn of_stage<'a>() -> Part<'a, Box<Traits>> {
    any_of(vec![priority()])
}

pub fn of_test<'a>() -> Part<'a, Box<Traits>> {
    any_of(vec![
        word("seed").ignore_then(whole_number()).map(Trait::Seed).boxed(),
        listed("only", "the name of a rule, event or stage", Trait::Only),
    ])
}

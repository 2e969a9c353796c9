//! The grammar of an event's clauses.

use super::expression::text;
use super::input::*;
use super::recover::{List, braced, head};
use super::statement::{binding, block, broken_let, broken_statement, keyword, line, when};
use super::traits::{either_was, was};
use super::words::is_taken;
use crate::diagnostic::Diagnostic;
use crate::lex::{Kind, kind_at};
use crate::syntax::*;
use chumsky::prelude::*;

/// The clauses with the braces around them.
pub fn clauses<'a>(expr: Part<'a, Expr>, statement: Part<'a, Stmt>) -> Part<'a, Vec<Clause>> {
    let valued = |text, kind: fn(Expr) -> ClauseKind| word(text).ignore_then(expr.clone()).map(kind).boxed();
    let effects = |text, kind: fn(Block) -> ClauseKind| {
        word(text).ignore_then(block(statement.clone())).map(kind).boxed()
    };
    let conditional = |text| word(text).ignore_then(conditional(expr.clone()));
    let others =
        token(Kind::Else).then(need_word("text", "`text`")).ignore_then(self::conditional(expr.clone()));
    let option = |kind: fn(EventOption) -> ClauseKind| {
        option(expr.clone(), statement.clone()).map(move |option| option.map_or(ClauseKind::Error, kind))
    };
    let disable = word("disable").then(word("option")).ignore_then(name("the name of an option"));
    let clause = choice([
        when(word("when"), expr.clone()).map(ClauseKind::When).boxed(),
        binding(expr.clone()).map(ClauseKind::Let).boxed(),
        effects("do", ClauseKind::Do),
        option(ClauseKind::Option).boxed(),
        valued("chance", ClauseKind::Chance),
        valued("mean_time", ClauseKind::MeanTime),
        word("once").to(ClauseKind::Once).boxed(),
        valued("cooldown", ClauseKind::Cooldown),
        valued("weight", ClauseKind::Weight),
        conditional("factor").map(ClauseKind::Factor).boxed(),
        conditional("title").map(ClauseKind::Title).boxed(),
        (conditional("text").then(others.repeated().collect()))
            .map(|(first, others)| ClauseKind::Text(first, others))
            .boxed(),
        valued("asks", ClauseKind::Asks),
        valued("timeout", ClauseKind::Timeout),
        effects("otherwise", ClauseKind::Otherwise),
        effects("after", ClauseKind::After),
        word("override").ignore_then(option(ClauseKind::OverrideOption)).boxed(),
        disable.map(ClauseKind::DisableOption).boxed(),
        declared(expr.clone(), false).map(ClauseKind::Declared).boxed(),
    ]);
    let clause = clause.map_with(|kind, matched| Clause { kind, span: span(matched) }).boxed();
    braced(List::Clauses, clause, |broken| Clause {
        kind: broken_let(broken).map_or(ClauseKind::Error, ClauseKind::Let),
        span: span_over(broken),
    })
}

fn conditional<'a>(expr: Part<'a, Expr>) -> Part<'a, Conditional> {
    (expr.clone().then(after(word("when"), expr)))
        .map(|(value, condition)| Conditional { value, condition })
        .boxed()
}

/// Whether a line is a word and a value. Among statements, `word (…)` alone is a call and `word […]` an entry.
fn is_word_and_value(rest: Tokens, is_among_statements: bool) -> bool {
    let [word, next, ..] = rest else { return false };
    let is_call = || {
        let mut depth = 0;
        let inside = line(&rest[1..]).take_while(|kind| {
            depth += i32::from(kind.opens()) - i32::from(kind.closes());
            depth > 0
        });
        let after = kind_at(rest, inside.count() + 2);
        after.ends_statement() || after == Kind::Dot
    };
    word.kind == Kind::Name
        && next.kind.starts_value()
        && line(rest).all(|kind| kind != Kind::OpenBrace && !kind.is_assignment())
        && match next.kind {
            Kind::OpenRound | Kind::OpenSquare if word.span.end == next.span.start => false,
            Kind::OpenRound => !(is_among_statements && is_call()),
            Kind::OpenSquare => !is_among_statements,
            _ => true,
        }
}

/// One that a pack declares with `clause`.
fn declared<'a>(expr: Part<'a, Expr>, is_in_option: bool) -> Part<'a, Field> {
    look(move |rest| is_word_and_value(rest, is_in_option) && !is_taken(rest[0].text))
        .ignore_then(token(Kind::Name).then(expr))
        .map(|(name, value)| Field { name: name_of(name), value })
        .boxed()
}

enum OptionLine {
    Weight(Expr),
    Factor(Conditional),
    Declared(Field),
    Statement(Stmt),
}

/// `None` if its head is broken.
fn option<'a>(expr: Part<'a, Expr>, statement: Part<'a, Stmt>) -> Part<'a, Option<EventOption>> {
    let label = text(expr.clone()).map_with(node).labelled(Want::Other("the option's label in quotes"));
    let factor = look(|rest| is_word_and_value(rest, true)).then(word("factor"));
    let line = choice([
        keyword("weight").ignore_then(expr.clone()).map(OptionLine::Weight).boxed(),
        factor.ignore_then(conditional(expr.clone())).map(OptionLine::Factor).boxed(),
        declared(expr, true).map(OptionLine::Declared).boxed(),
        statement.map(OptionLine::Statement).boxed(),
    ]);
    let lines =
        braced(List::Statements, line.boxed(), |broken| OptionLine::Statement(broken_statement(broken)));
    word("option")
        .ignore_then(head(
            List::Clauses,
            group((name("the option's name"), was().or_not(), label, was().or_not())).boxed(),
        ))
        .then(lines.map_with(|lines, matched| (lines, span(matched))))
        .map_with(|(head, (lines, span)), matched| {
            let (name, early, label, late) = head?;
            let was = either_was(early, late, matched);
            let mut option = EventOption {
                name,
                was,
                label,
                whens: vec![],
                weight: None,
                factors: vec![],
                declared: vec![],
                body: Block { stmts: vec![], span },
            };
            for line in lines {
                matched.state().errors.extend(add_line(&mut option, line));
            }
            Some(option)
        })
        .boxed()
}

fn add_line(option: &mut EventOption, line: OptionLine) -> Option<Diagnostic> {
    let (word, place) = match line {
        OptionLine::Weight(weight) => {
            let place = weight.span;
            if let Some(first) = option.weight.replace(weight) {
                let error = Diagnostic::error(codes::REPEATED, "this option has two weights");
                return Some(
                    error.label(place, "the second").label(first.span, "the first").help("Keep one of them."),
                );
            }
            ("weight", place)
        }
        OptionLine::Factor(factor) => {
            let place = factor.value.span;
            option.factors.push(factor);
            ("factor", place)
        }
        OptionLine::Declared(clause) => {
            option.declared.push(clause);
            return None;
        }
        OptionLine::Statement(Stmt { kind: StmtKind::When(when), span }) => {
            option.whens.push(when);
            ("when", span)
        }
        OptionLine::Statement(statement) => {
            option.body.stmts.push(statement);
            return None;
        }
    };
    // A broken line may have been meant as a `when`.
    let first = option.body.stmts.first().filter(|first| first.kind != StmtKind::Error)?;
    let error =
        Diagnostic::error(codes::MISPLACED, format!("an option's `{word}` must come before its statements"))
            .label(place, "this is worked out before the option is taken")
            .label(first.span, "the statements start here");
    Some(error.help(format!("Move the `{word}` to the top of the option.")))
}

/// The parameters of a function or event, which need no parentheses if there are none.
pub fn params<'a>(expr: Part<'a, Expr>) -> Part<'a, Vec<Param>> {
    let param = group((
        name("the name of a parameter").then_ignore(need(Kind::Colon, "`:` and the parameter's type")),
        super::expression::type_name(),
        after(token(Kind::In), expr),
    ))
    .map(|(name, ty, source)| Param { name, ty, source });
    bracketed(Kind::OpenRound, param.boxed(), Kind::CloseRound)
        .or_not()
        .map(Option::unwrap_or_default)
        .boxed()
}

//! The grammar of an event's clauses.

use super::expression::text;
use super::input::*;
use super::recover::{List, braced, head};
use super::statement::{binding, block, broken_let, broken_statement, keyword, when};
use super::traits::{either_was, was};
use crate::diagnostic::Diagnostic;
use crate::lex::Kind;
use crate::syntax::*;
use chumsky::prelude::*;

/// The clauses with the braces around them.
pub fn clauses<'a>(expr: Part<'a, Expr>, statement: Part<'a, Stmt>) -> Part<'a, Vec<Clause>> {
    let valued = |text, kind: fn(Expr) -> ClauseKind| word(text).ignore_then(expr.clone()).map(kind).boxed();
    let effects = |text, kind: fn(Block) -> ClauseKind| {
        word(text).ignore_then(block(statement.clone())).map(kind).boxed()
    };
    let text = word("text").ignore_then(expr.clone()).then(after(word("when"), expr.clone()));
    let clause = choice([
        when(word("when"), expr.clone()).map(ClauseKind::When).boxed(),
        binding(expr.clone()).map(ClauseKind::Let).boxed(),
        effects("do", ClauseKind::Do),
        option(expr.clone(), statement.clone()),
        valued("chance", ClauseKind::Chance),
        valued("mean_time", ClauseKind::MeanTime),
        word("once").to(ClauseKind::Once).boxed(),
        valued("cooldown", ClauseKind::Cooldown),
        valued("weight", ClauseKind::Weight),
        valued("title", ClauseKind::Title),
        text.map(|(value, condition)| ClauseKind::Text { value, condition }).boxed(),
        valued("asks", ClauseKind::Asks),
        valued("timeout", ClauseKind::Timeout),
        effects("otherwise", ClauseKind::Otherwise),
    ]);
    let clause = clause.map_with(|kind, matched| Clause { kind, span: span(matched) }).boxed();
    braced(List::Clauses, clause, |broken| Clause {
        kind: broken_let(broken).map_or(ClauseKind::Error, ClauseKind::Let),
        span: span_over(broken),
    })
}

enum OptionLine {
    Weight(Expr),
    Statement(Stmt),
}

fn option<'a>(expr: Part<'a, Expr>, statement: Part<'a, Stmt>) -> Part<'a, ClauseKind> {
    let label = text(expr.clone()).map_with(node).labelled(Want::Other("the option's label in quotes"));
    let line =
        keyword("weight").ignore_then(expr).map(OptionLine::Weight).or(statement.map(OptionLine::Statement));
    let lines =
        braced(List::Statements, line.boxed(), |broken| OptionLine::Statement(broken_statement(broken)));
    word("option")
        .ignore_then(head(
            List::Clauses,
            group((name("the option's name"), was().or_not(), label, was().or_not())).boxed(),
        ))
        .then(lines.map_with(|lines, matched| (lines, span(matched))))
        .map_with(|(head, (lines, span)), matched| {
            let Some((name, early, label, late)) = head else { return ClauseKind::Error };
            let was = either_was(early, late, matched);
            let mut option = EventOption {
                name,
                was,
                label,
                whens: vec![],
                weight: None,
                body: Block { stmts: vec![], span },
            };
            for line in lines {
                matched.state().errors.extend(add_line(&mut option, line));
            }
            ClauseKind::Option(option)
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
pub fn params<'a>() -> Part<'a, Vec<Param>> {
    let param = (name("the name of a parameter")
        .then_ignore(need(Kind::Colon, "`:` and the parameter's type")))
    .then(super::expression::type_name())
    .map(|(name, ty)| Param { name, ty });
    bracketed(Kind::OpenRound, param.boxed(), Kind::CloseRound)
        .or_not()
        .map(Option::unwrap_or_default)
        .boxed()
}

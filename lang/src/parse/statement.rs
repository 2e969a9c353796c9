//! The grammar of statements and blocks.

use super::expression::{event_call, expression, selection, starts_selection, type_name};
use super::input::*;
use super::limits;
use super::recover::{List, braced, head};
use crate::diagnostic::Diagnostic;
use crate::lex::{Kind, Token, kind_at};
use crate::syntax::*;
use chumsky::prelude::*;

/// A word that starts a statement, unless what follows shows that it is a name.
pub fn keyword<'a>(text: &'static str) -> Part<'a, &'a Token<'a>> {
    let is_keyword = move |rest: Tokens| {
        let [word, next, ..] = rest else { return false };
        let is_called =
            matches!(next.kind, Kind::OpenRound | Kind::OpenSquare) && word.span.end == next.span.start;
        word.is_word(text) && next.kind.starts_value() && !is_called
    };
    look(is_keyword).ignore_then(token(Kind::Name)).boxed()
}

pub fn block<'a>(statement: Part<'a, Stmt>) -> Part<'a, Block> {
    braced(List::Statements, statement, broken_statement)
        .map_with(|stmts, matched| Block { stmts, span: span(matched) })
        .boxed()
}

pub fn broken_statement(broken: Tokens) -> Stmt {
    Stmt { kind: broken_let(broken).map_or(StmtKind::Error, StmtKind::Let), span: span_over(broken) }
}

/// Keeps the name of a broken `let`, so that its uses draw no more errors.
pub fn broken_let(broken: Tokens) -> Option<Let> {
    ((kind_at(broken, 0), kind_at(broken, 1)) == (Kind::Let, Kind::Name)).then(|| Let {
        name: name_of(&broken[1]),
        ty: None,
        value: error_expr(span_over(broken)),
    })
}

pub fn binding<'a>(expr: Part<'a, Expr>) -> Part<'a, Let> {
    let named = token(Kind::Let).ignore_then(name("a name"));
    group((
        named,
        after(token(Kind::Colon), type_name()),
        need(Kind::Assign, "`=` and a value").ignore_then(expr),
    ))
    .map(|(name, ty, value)| Let { name, ty, value })
    .boxed()
}

/// `word` is the `when`, which `shown` may stand before.
pub fn when<'a>(word: Part<'a, &'a Token<'a>>, expr: Part<'a, Expr>) -> Part<'a, When> {
    let shown = super::input::word("shown").then(super::input::word("when"));
    (shown.to(true).or(word.to(false)).then(expr.clone()).then(after(token(Kind::Else), expr)))
        .map_with(|((hides, condition), reason), matched| When {
            hides,
            condition,
            reason,
            span: span(matched),
        })
        .boxed()
}

/// The kinds of the tokens up to the end of the statement, or of its first block.
pub fn line(rest: Tokens) -> impl Iterator<Item = Kind> + Clone {
    rest.iter().map(|token| token.kind).take_while(|kind| !kind.ends_statement())
}

/// `tell text { }` and `hidden { }`. Without a block, these words are names.
fn telling<'a>(expr: Part<'a, Expr>, block: Part<'a, Block>) -> Part<'a, StmtKind> {
    let has_block = look(|rest| {
        line(rest).find(|&kind| kind == Kind::OpenBrace || kind.is_assignment()) == Some(Kind::OpenBrace)
    });
    let tell = word("tell").then(has_block).ignore_then(expr).map(Some);
    let hidden = word("hidden").then(look(|rest| kind_at(rest, 0) == Kind::OpenBrace)).to(None);
    tell.or(hidden).then(block).map(|(text, block)| StmtKind::Tell(text, block)).boxed()
}

pub fn statement<'a>(in_test: bool) -> Part<'a, Stmt> {
    let expr = expression(in_test);
    recursive(|statement| {
        let block = block(statement.boxed());
        let repeat =
            token(Kind::For).ignore_then(head(List::Statements, selection(expr.clone()))).then(block.clone());
        let fire = group((
            token(Kind::Fire).ignore_then(event_call(expr.clone())),
            after(word("after"), expr.clone()),
            after(word("choose"), name("the name of an option")),
        ));
        let result = look(|rest| !kind_at(rest, 0).ends_statement()).ignore_then(expr.clone()).or_not();
        choice([
            binding(expr.clone()).map(StmtKind::Let).boxed(),
            branch(expr.clone(), block.clone(), in_test),
            repeat
                .map(|(selection, body)| {
                    selection.map_or(StmtKind::Error, |selection| StmtKind::For { selection, body })
                })
                .boxed(),
            token(Kind::Break).to(StmtKind::Break).boxed(),
            token(Kind::Continue).to(StmtKind::Continue).boxed(),
            token(Kind::Return).ignore_then(result).map(StmtKind::Return).boxed(),
            token(Kind::Remove).ignore_then(expr.clone()).map(StmtKind::Remove).boxed(),
            fire.map(|(call, after, choose)| StmtKind::Fire { call, after, choose }).boxed(),
            one_of(expr.clone(), block.clone()),
            telling(expr.clone(), block),
            keyword("log").ignore_then(expr.clone()).map(StmtKind::Log).boxed(),
            when(keyword("when"), expr.clone()).map(StmtKind::When).boxed(),
            test_statement(expr.clone()).map(StmtKind::Test).boxed(),
            assignment(expr, in_test),
        ])
        .map_with(|kind, matched| Stmt { kind, span: span(matched) })
        .boxed()
    })
    .boxed()
}

/// Whether an `if` starts a statement. The REPL also takes `if a then b else c`, to print its value.
fn starts_branch(rest: Tokens, in_test: bool) -> bool {
    let is_value =
        || line(rest).any(|kind| kind == Kind::Then) && line(rest).all(|kind| kind != Kind::OpenBrace);
    kind_at(rest, 0) == Kind::If && !(in_test && is_value())
}

fn branch<'a>(expr: Part<'a, Expr>, block: Part<'a, Block>, in_test: bool) -> Part<'a, StmtKind> {
    let arm = head(List::Statements, expr)
        .then(block.clone())
        .map(|(condition, body)| (condition.unwrap_or_else(|| error_expr(body.span)), body))
        .boxed();
    let is_foreign = |token: &Token| ["elif", "elsif", "elseif"].iter().any(|word| token.is_word(word));
    let starts_foreign = look(move |rest| {
        let rest = &rest[usize::from(kind_at(rest, 0) == Kind::LineBreak)..];
        rest.first().is_some_and(is_foreign) && kind_at(rest, 1).starts_value()
    });
    let foreign = starts_foreign.then(token(Kind::LineBreak).or_not()).ignore_then(token(Kind::Name));
    // Unlike `map_with`, `validate` runs where the output is not used.
    let foreign = foreign.validate(|word, matched, _| {
        let error = Diagnostic::error(codes::FOREIGN, format!("Fief has no `{}`", word.text));
        matched.state().errors.push(error.label(word.span, "not Fief").help("Write `else if`."));
        word
    });
    let else_if = token(Kind::Else).ignore_then(token(Kind::If)).or(foreign).boxed();
    look(move |rest| starts_branch(rest, in_test))
        .then(token(Kind::If))
        .ignore_then(arm.separated_by(else_if).at_least(1).collect::<Vec<_>>())
        .then(after(token(Kind::Else), block))
        .map_with(|(arms, otherwise), matched| {
            let most = matched.state().limits.arms;
            if let Some((extra, _)) = arms.get(most) {
                matched.state().errors.push(limits::too_many_arms(extra.span, most));
                return StmtKind::Error;
            }
            StmtKind::If { arms, otherwise }
        })
        .boxed()
}

fn one_of<'a>(expr: Part<'a, Expr>, block: Part<'a, Block>) -> Part<'a, StmtKind> {
    let arm = expr.then_ignore(need(Kind::FatArrow, "`=>` after the weight")).then(block).boxed();
    let stand_in = |broken: Tokens| {
        let span = span_over(broken);
        (error_expr(span), Block { stmts: vec![Stmt { kind: StmtKind::Error, span }], span })
    };
    token(Kind::OneOf).ignore_then(braced(List::Arms, arm, stand_in)).map(StmtKind::OneOf).boxed()
}

/// An assignment, or an expression on its own.
fn assignment<'a>(expr: Part<'a, Expr>, in_test: bool) -> Part<'a, StmtKind> {
    let op = take(None, |token| match token.kind {
        Kind::Assign => Some(AssignOp::Set),
        Kind::PlusAssign => Some(AssignOp::Add),
        Kind::MinusAssign => Some(AssignOp::Subtract),
        Kind::StarAssign => Some(AssignOp::Multiply),
        Kind::SlashAssign => Some(AssignOp::Divide),
        _ => None,
    });
    let change = group((op, expr.clone(), after(token(Kind::For), expr.clone())));
    look(move |rest| !starts_branch(rest, in_test))
        .ignore_then(expr)
        .then(change.or_not())
        .map(|(place, change)| match change {
            Some((op, value, duration)) => StmtKind::Assign { place, op, value, duration },
            None => StmtKind::Expr(place),
        })
        .boxed()
}

/// Whether what follows `why` may be an event with its arguments and its entity.
fn starts_event(rest: Tokens) -> bool {
    let is_over = |at: usize| kind_at(rest, at).ends_statement() || rest[at].is_word("on");
    kind_at(rest, 0) == Kind::Name
        && (is_over(1)
            || kind_at(rest, 1) == Kind::OpenRound
                && (kind_at(rest, 3) == Kind::Colon || kind_at(rest, 2) == Kind::CloseRound && is_over(3)))
}

fn test_statement<'a>(expr: Part<'a, Expr>) -> Part<'a, TestStmt> {
    let until = (keyword("advance").then(keyword("until")).ignore_then(expr.clone()))
        .then_ignore(need_word("within", "`within` and the longest time to wait"))
        .then(expr.clone());
    let expect = keyword("expect").ignore_then(expr.clone()).then(after(token(Kind::Comma), expr.clone()));
    let rows = (keyword("show").then(look(starts_selection)).ignore_then(selection(expr.clone())))
        .then(after(token(Kind::Colon), commas(expr.clone())));
    let choose = (keyword("choose").ignore_then(name("the name of an event")))
        .then_ignore(need(Kind::Dot, "`.` and the name of an option"))
        .then(name("the name of an option"));
    choice([
        until.map(|(condition, within)| TestStmt::AdvanceUntil { condition, within }).boxed(),
        keyword("advance").ignore_then(expr.clone()).map(TestStmt::Advance).boxed(),
        expect.map(|(condition, message)| TestStmt::Expect { condition, message }).boxed(),
        rows.map(|(selection, columns)| TestStmt::ShowRows {
            selection,
            columns: columns.unwrap_or_default(),
        })
        .boxed(),
        keyword("show").ignore_then(commas(expr.clone())).map(TestStmt::Show).boxed(),
        keyword("control").ignore_then(expr.clone()).map(TestStmt::Control).boxed(),
        choose.map(|(event, option)| TestStmt::Choose { event, option }).boxed(),
        keyword("why")
            .then(look(starts_event))
            .ignore_then(event_call(expr.clone()))
            .map(TestStmt::Why)
            .boxed(),
        keyword("why")
            .then(look(|rest| !starts_event(rest)))
            .ignore_then(expr.clone())
            .map(TestStmt::WhyValue)
            .boxed(),
        keyword("preview").ignore_then(event_call(expr)).map(TestStmt::Preview).boxed(),
    ])
    .boxed()
}

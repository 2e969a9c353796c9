//! The grammar of expressions, selections and types.

use super::input::*;
use super::recover::{List, braced};
use super::{limits, literal};
use crate::diagnostic::{Diagnostic, excerpt};
use crate::lex::{Kind, kind_at};
use crate::source::Span;
use crate::syntax::*;
use chumsky::pratt::{infix, left, postfix, prefix, right};
use chumsky::prelude::*;

/// An expression. `can(…)` and `fired(…)` are forms of their own only `in_test`.
pub fn expression<'a>(in_test: bool) -> Part<'a, Expr> {
    recursive(|expr| {
        let expr = expr.boxed();
        choice((conditional(expr.clone()), logic(arithmetic(expr, in_test)))).boxed()
    })
    .boxed()
}

fn conditional<'a>(expr: Part<'a, Expr>) -> Part<'a, Expr> {
    let arm = token(Kind::If)
        .ignore_then(expr.clone())
        .then_ignore(need(Kind::Then, "`then`"))
        .then(expr.clone())
        .then_ignore(need(Kind::Else, "`else`"));
    let otherwise = look(|rest| kind_at(rest, 0) != Kind::If).ignore_then(expr);
    (arm.repeated().at_least(1).collect::<Vec<_>>().then(otherwise))
        .map_with(|(arms, otherwise), matched| {
            let most = matched.state().limits.arms;
            if let Some((extra, _)) = arms.get(most) {
                matched.state().errors.push(limits::too_many_arms(extra.span, most));
                return node(ExprKind::Error, matched);
            }
            node(ExprKind::If { arms, otherwise: Box::new(otherwise) }, matched)
        })
        .boxed()
}

/// The operators of one precedence.
type Level = &'static [(Kind, BinaryOp)];

const ANDS: Level = &[(Kind::And, BinaryOp::And)];
const ORS: Level = &[(Kind::Or, BinaryOp::Or)];
const SUMS: Level = &[(Kind::Plus, BinaryOp::Add), (Kind::Minus, BinaryOp::Subtract)];

fn operator<'a>(table: Level) -> Part<'a, (BinaryOp, Span)> {
    take(None, move |token| {
        table.iter().find(|(kind, _)| *kind == token.kind).map(|&(_, op)| (op, token.span))
    })
}

fn binary(left: Expr, (op, op_span): (BinaryOp, Span), right: Expr, matched: &mut Matched) -> Expr {
    node(ExprKind::Binary { op, op_span, left: Box::new(left), right: Box::new(right) }, matched)
}

/// Adds an operand to the chain on its left, or starts one.
fn link(level: Level) -> impl Fn(Expr, (BinaryOp, Span), Expr, &mut Matched) -> Expr + Copy {
    move |mut left, (op, op_span), operand, matched| {
        let link = Link { op, op_span, operand };
        match &mut left.kind {
            ExprKind::Chain { first, links }
                // Parentheses would have widened the span.
                if level.iter().any(|&(_, op)| op == links[0].op) && first.span.start == left.span.start =>
            {
                if links.len() + 1 == limits::MOST_TERMS {
                    let state = matched.state();
                    state.errors.push(limits::too_many_terms(link.operand.span));
                    state.too_long_from = Some(left.span.start);
                    return error_expr(span(matched));
                }
                let is_too_tall = is_too_tall(&link.operand, 1, matched);
                links.push(link);
                Expr { kind: if is_too_tall { ExprKind::Error } else { left.kind }, span: span(matched) }
            }
            _ if matched.state().too_long_from == Some(left.span.start) => error_expr(span(matched)),
            _ => node(ExprKind::Chain { first: Box::new(left), links: vec![link] }, matched),
        }
    }
}

fn unary(op: UnaryOp, operand: Expr, matched: &mut Matched) -> Expr {
    node(ExprKind::Unary { op, operand: Box::new(operand) }, matched)
}

fn duration(count: Expr, unit: Unit, matched: &mut Matched) -> Expr {
    node(ExprKind::Duration { count: Box::new(count), unit }, matched)
}

const COMPARISONS: Level = &[
    (Kind::Equal, BinaryOp::Equal),
    (Kind::NotEqual, BinaryOp::NotEqual),
    (Kind::Less, BinaryOp::Less),
    (Kind::LessOrEqual, BinaryOp::LessOrEqual),
    (Kind::Greater, BinaryOp::Greater),
    (Kind::GreaterOrEqual, BinaryOp::GreaterOrEqual),
    (Kind::Near, BinaryOp::Near),
    (Kind::In, BinaryOp::In),
];

fn comparison(earlier: Expr, operator: (BinaryOp, Span), last: Expr, matched: &mut Matched) -> Expr {
    if let ExprKind::Binary { op, op_span, left, right } = &earlier.kind
        && COMPARISONS.iter().any(|(_, comparison)| comparison == op)
        // Parentheses would have widened the span.
        && left.span.start == earlier.span.start
    {
        if left.kind != ExprKind::Error {
            let text = matched.state().text;
            let quote = |span: Span| excerpt(&text[span.start as usize..span.end as usize]);
            let error = Diagnostic::error(codes::CHAINED_COMPARISON, "comparisons cannot be chained")
                .label(operator.1, "a second comparison")
                .label(*op_span, "the first")
                .help(format!(
                    "Join the two with `and`: `{} and {} {} {}`.",
                    quote(earlier.span),
                    quote(right.span),
                    operator.0.symbol(),
                    quote(last.span)
                ));
            matched.state().errors.push(error);
        }
        return node(ExprKind::Error, matched);
    }
    binary(earlier, operator, last, matched)
}

fn not_in(member: Expr, op_span: Span, source: Expr, matched: &mut Matched) -> Expr {
    let is_in = comparison(member, (BinaryOp::In, op_span), source, matched);
    unary(UnaryOp::Not, is_in, matched)
}

/// The operators from `..` to `or`.
fn logic<'a>(arithmetic: Part<'a, Expr>) -> Part<'a, Expr> {
    arithmetic
        .pratt((
            infix(left(5), operator(&[(Kind::DotDot, BinaryOp::Range)]), binary),
            infix(left(4), operator(COMPARISONS), comparison),
            infix(
                left(4),
                token(Kind::Not).then(token(Kind::In)).map(|(not, within)| not.span.to(within.span)),
                not_in,
            ),
            prefix(3, token(Kind::Not).to(UnaryOp::Not), unary),
            infix(left(2), operator(ANDS), link(ANDS)),
            infix(left(1), operator(ORS), link(ORS)),
        ))
        .boxed()
}

pub fn unit<'a>(want: Option<Want>) -> Part<'a, Unit> {
    take(want, |token| match (token.kind, token.text) {
        (Kind::Name, "day" | "days") => Some(Unit::Days),
        (Kind::Name, "month" | "months") => Some(Unit::Months),
        (Kind::Name, "year" | "years") => Some(Unit::Years),
        _ => None,
    })
}

/// The `.key` or `["key"]` after a table's name.
pub fn key<'a>() -> Part<'a, Name> {
    let quoted = (characters().delimited_by(token(Kind::OpenText), token(Kind::CloseText)))
        .map_with(|text, matched| Name { text, span: span(matched) });
    let quoted = quoted.delimited_by(token(Kind::OpenSquare), closer(Kind::CloseSquare));
    token(Kind::Dot).ignore_then(name("a key")).or(quoted).boxed()
}

/// The operators that bind tighter than `..`.
pub fn arithmetic<'a>(expr: Part<'a, Expr>, in_test: bool) -> Part<'a, Expr> {
    const PRODUCTS: Level = &[
        (Kind::Star, BinaryOp::Multiply),
        (Kind::Slash, BinaryOp::Divide),
        (Kind::Div, BinaryOp::Div),
        (Kind::Mod, BinaryOp::Mod),
    ];
    tried_once(path(expr, in_test))
        .pratt((
            postfix(5, unit(None), duration),
            prefix(4, token(Kind::Minus).to(UnaryOp::Negate), unary),
            infix(right(3), operator(&[(Kind::Fallback, BinaryOp::Fallback)]), binary),
            infix(left(2), operator(PRODUCTS), link(PRODUCTS)),
            infix(left(1), operator(SUMS), link(SUMS)),
        ))
        .boxed()
}

/// Keeps [`State::doomed`].
fn tried_once<'a>(operand: Part<'a, Expr>) -> Part<'a, Expr> {
    let unless_doomed = custom(|reader: &mut Reader<'a, '_>| {
        let at = ahead(reader).0;
        if reader.state().doomed { Err(Slip { at, want: None }) } else { Ok(()) }
    });
    let doom = custom(|reader: &mut Reader<'a, '_>| {
        let (at, rest) = ahead(reader);
        let doomed = &mut reader.state().doomed;
        let want = (!*doomed).then_some(Want::Value);
        *doomed |= kind_at(rest, 0).starts_value();
        Err(Slip { at, want })
    });
    unless_doomed.ignore_then(operand).or(doom).boxed()
}

/// A value and the `.name`, `.name(…)` and `[…]` after it.
pub fn path<'a>(expr: Part<'a, Expr>, in_test: bool) -> Part<'a, Expr> {
    enum Step {
        Member(Name, Option<Vec<Expr>>),
        Index(Expr),
    }
    let args = bracketed(Kind::OpenRound, expr.clone(), Kind::CloseRound);
    let member = token(Kind::Dot).ignore_then(name("a name after the `.`")).then(args.or_not());
    let index = expr.clone().delimited_by(token(Kind::OpenSquare), closer(Kind::CloseSquare));
    let step = choice((member.map(|(name, args)| Step::Member(name, args)), index.map(Step::Index))).boxed();
    atom(expr, in_test)
        .foldl_with(step.repeated(), |base, step, matched| {
            let base = Box::new(base);
            let kind = match step {
                Step::Member(name, None) => ExprKind::Member { base, name },
                Step::Member(name, Some(args)) => ExprKind::Call { receiver: Some(base), name, args },
                Step::Index(index) => ExprKind::Index { base, index: Box::new(index) },
            };
            node(kind, matched)
        })
        .boxed()
}

pub fn starts_selection(rest: Tokens) -> bool {
    kind_at(rest, 0) == Kind::Name && kind_at(rest, 1) == Kind::In
}

fn starts_select(rest: Tokens) -> bool {
    kind_at(rest, 1) == Kind::OpenRound
        && starts_selection(&rest[2..])
        && SELECTION_FORMS.contains(&rest[0].text)
}

/// Whether `can(` or `fired(` is followed by an event, and not by what a pack's own function takes.
fn starts_probe(rest: Tokens) -> bool {
    let kind = |index| kind_at(rest, index);
    (kind(1), kind(2)) == (Kind::OpenRound, Kind::Name)
        && (rest[0].is_word("can") || rest[0].is_word("fired"))
        && match kind(3) {
            Kind::OpenRound => kind(4) == Kind::CloseRound || kind(5) == Kind::Colon,
            Kind::Name => rest[3].is_word("on"),
            other => other == Kind::CloseRound,
        }
}

fn atom<'a>(expr: Part<'a, Expr>, in_test: bool) -> Part<'a, Expr> {
    let args = bracketed(Kind::OpenRound, expr.clone(), Kind::CloseRound);
    let name_or_call = look(move |rest| !(starts_select(rest) || in_test && starts_probe(rest)))
        .ignore_then(token(Kind::Name).map(name_of))
        .then(args.or_not())
        .map(|(name, args)| match args {
            Some(args) => ExprKind::Call { receiver: None, name, args },
            None => ExprKind::Name(name),
        });
    let select = look(starts_select)
        .ignore_then(token(Kind::Name).then_ignore(token(Kind::OpenRound)))
        .then(selection(expr.clone()))
        .then(after(token(Kind::Colon), expr.clone()))
        .then_ignore(closer(Kind::CloseRound))
        .map(|((form, selection), value)| ExprKind::Select {
            form: name_of(form),
            selection,
            value: value.map(Box::new),
        });
    let probe = look(move |rest| in_test && starts_probe(rest))
        .ignore_then(token(Kind::Name).then_ignore(token(Kind::OpenRound)))
        .then(event_call(expr.clone()))
        .then_ignore(closer(Kind::CloseRound))
        .map(|(word, call)| if word.text == "can" { ExprKind::Can(call) } else { ExprKind::Fired(call) });
    let spawn = group((
        token(Kind::Spawn).ignore_then(name("the name of a table or template")),
        key().or_not(),
        look(|rest| kind_at(rest, 0) == Kind::OpenBrace).ignore_then(fields(expr.clone())).or_not(),
        after(token(Kind::For), expr.clone()),
    ))
    .map(|(name, key, fields, duration)| {
        ExprKind::Spawn(Box::new(Spawn { name, key, fields: fields.unwrap_or_default(), duration }))
    });
    let group =
        expr.clone().delimited_by(token(Kind::OpenRound), closer(Kind::CloseRound)).map(|inner| inner.kind);
    let list = bracketed(Kind::OpenSquare, expr.clone(), Kind::CloseSquare).map(ExprKind::List);
    choice([
        name_or_call.boxed(),
        constant(),
        text(expr),
        group.boxed(),
        select.boxed(),
        list.boxed(),
        probe.boxed(),
        spawn.boxed(),
    ])
    .map_with(node)
    .boxed()
}

fn constant<'a>() -> Part<'a, ExprKind> {
    let value = take(None, |token| {
        Some(match token.kind {
            Kind::Int => literal::int(token).map(ExprKind::Int),
            Kind::Num => literal::num(token).map(ExprKind::Num),
            Kind::Date => Ok(ExprKind::Date(literal::date(token))),
            Kind::True | Kind::False => Ok(ExprKind::Flag(token.kind == Kind::True)),
            Kind::Nobody => Ok(ExprKind::Nobody),
            Kind::This => Ok(ExprKind::This),
            Kind::Invalid => Ok(ExprKind::Error),
            _ => return None,
        })
    });
    value.map_with(|value, matched| matched.state().report(value).unwrap_or(ExprKind::Error)).boxed()
}

pub fn characters<'a>() -> Part<'a, smol_str::SmolStr> {
    token(Kind::Characters)
        .map_with(|token, matched| {
            matched.state().report(literal::characters(token)).unwrap_or(token.text.into())
        })
        .boxed()
}

pub fn text<'a>(expr: Part<'a, Expr>) -> Part<'a, ExprKind> {
    let decimals = token(Kind::Int)
        .map_with(|token, matched| matched.state().report(literal::decimals(token)).unwrap_or(0));
    let starts_style = look(|rest| matches!(kind_at(rest, 0), Kind::Plus | Kind::Int | Kind::Percent))
        .labelled(Want::Other("a sign, a number of decimals or `%`, as in `{gold:2}` or `{share:+1%}`"));
    let style =
        group((starts_style, token(Kind::Plus).or_not(), decimals.or_not(), token(Kind::Percent).or_not()))
            .map(|((), sign, decimals, percent)| Style {
                has_sign: sign.is_some(),
                decimals,
                is_percentage: percent.is_some(),
            });
    let hole = (expr.then(after(token(Kind::Colon), style.boxed())))
        .delimited_by(token(Kind::OpenHole), need(Kind::CloseHole, "the `}` that ends a value in a text"))
        .map(|(value, style)| TextPart::Hole { value, style: style.unwrap_or_default() });
    (characters().map(TextPart::Literal).or(hole).boxed().repeated().collect::<Vec<_>>())
        .delimited_by(token(Kind::OpenText), token(Kind::CloseText))
        .map(|parts| match parts.as_slice() {
            [] => ExprKind::Text("".into()),
            [TextPart::Literal(text)] => ExprKind::Text(text.clone()),
            _ => ExprKind::Format(parts),
        })
        .boxed()
}

pub fn selection<'a>(expr: Part<'a, Expr>) -> Part<'a, Box<Selection>> {
    let key = expr.clone().then(word("desc").or_not());
    let key = key.map(|(value, desc)| OrderKey { value, descending: desc.is_some() }).boxed();
    let randomly = (word("order").then(word("randomly")).then(after(word("by"), expr.clone())))
        .map(|((order, randomly), weight)| Order::Randomly { weight, span: order.span.to(randomly.span) });
    let by =
        word("order").then(need_word("by", "`by` or `randomly`")).ignore_then(commas(key)).map(Order::By);
    group((
        name("a name for each member").then_ignore(need(Kind::In, "`in`")),
        expr.clone(),
        after(token(Kind::Where), expr.clone()),
        randomly.or(by).or_not().boxed(),
        after(word("limit"), expr),
    ))
    .map_with(|(name, source, filter, order, limit), matched| {
        Box::new(Selection { name, source, filter, order, limit, span: span(matched) })
    })
    .boxed()
}

fn field<'a>(expr: Part<'a, Expr>, what: &'static str) -> Part<'a, Field> {
    let named = name(what).then_ignore(need(Kind::Colon, "`:` after the name"));
    named.then(expr).map(|(name, value)| Field { name, value }).boxed()
}

/// `{ column: value, … }`
pub fn fields<'a>(expr: Part<'a, Expr>) -> Part<'a, Vec<Field>> {
    let stand_in = |broken: Tokens| {
        let value = error_expr(span_over(broken));
        (broken[0].kind == Kind::Name).then(|| Field { name: name_of(&broken[0]), value })
    };
    braced(List::Fields, field(expr, "the name of a column").map(Some).boxed(), stand_in)
        .map(|fields| fields.into_iter().flatten().collect())
        .boxed()
}

pub fn event_call<'a>(expr: Part<'a, Expr>) -> Part<'a, Box<EventCall>> {
    let args = bracketed(Kind::OpenRound, field(expr.clone(), "the name of an argument"), Kind::CloseRound);
    group((name("the name of an event"), args.or_not(), after(word("on"), expr)))
        .map_with(|(event, args, target), matched| {
            Box::new(EventCall { event, args: args.unwrap_or_default(), target, span: span(matched) })
        })
        .boxed()
}

pub const A_TYPE: &str = "the name of a type";

/// A type. Lists and maps do not nest, so neither does this.
pub fn type_name<'a>() -> Part<'a, Type> {
    let plain = name(A_TYPE)
        .then(token(Kind::Question).or_not())
        .map_with(|(name, optional), matched| Type {
            kind: if optional.is_some() { TypeKind::Optional(name) } else { TypeKind::Named(name) },
            span: span(matched),
        })
        .boxed();
    let inner = plain.clone().map(Box::new);
    let list = word("list").then(token(Kind::Less)).ignore_then(inner.clone()).map(TypeKind::List);
    let map = (word("map").then(token(Kind::Less)).ignore_then(inner.clone()))
        .then_ignore(need(Kind::Comma, "a comma, as in `map<Country, num>`"))
        .then(inner)
        .map(|(key, value)| TypeKind::Map(key, value));
    let collection = list.or(map).then_ignore(need(Kind::Greater, "`>`"));
    collection.map_with(|kind, matched| Type { kind, span: span(matched) }).or(plain).boxed()
}

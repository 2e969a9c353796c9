//! What the grammar is built from: its input, its state, its failures, and parsers of single tokens.

use super::limits;
use crate::diagnostic::Diagnostic;
use crate::lex::{Kind, Token, kind_at};
use crate::source::Span;
use crate::syntax::{Expr, ExprKind, Name};
use chumsky::extra::SimpleState;
use chumsky::input::{InputRef, MapExtra};
use chumsky::label::LabelError;
use chumsky::prelude::*;
use chumsky::util::MaybeRef;

pub type Tokens<'a> = &'a [Token<'a>];
pub type Extra<'a> = extra::Full<Slip, SimpleState<State<'a>>, ()>;
/// A part of the grammar. Boxing each keeps types small and builds short.
pub type Part<'a, O> = Boxed<'a, 'a, Tokens<'a>, O, Extra<'a>>;
/// What a part has just matched.
pub type Matched<'a, 'b> = MapExtra<'a, 'b, Tokens<'a>, Extra<'a>>;
pub type Reader<'a, 'b> = InputRef<'a, 'b, Tokens<'a>, Extra<'a>>;

pub struct State<'a> {
    pub text: &'a str,
    pub tokens: Tokens<'a>,
    pub comments: &'a [Span],
    pub errors: Vec<Diagnostic>,
    pub limits: limits::Limits,
    /// An operand of this line has failed, so the line cannot succeed. Without this, each level of
    /// precedence tries the operand again, which takes exponential time in nested brackets.
    pub doomed: bool,
    /// The last token of the latest expression that was too tall.
    pub too_tall_at: Option<usize>,
    /// Where the latest chain that was too long starts.
    pub too_long_from: Option<u32>,
}

impl State<'_> {
    pub fn report<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.errors.push(error)).ok()
    }

    /// The `##` lines right above the line that starts at `place`.
    pub fn doc(&self, place: Span) -> Option<String> {
        let above = &self.comments[..self.comments.partition_point(|comment| comment.start < place.start)];
        let mut below = place.start as usize;
        let mut lines = vec![];
        for comment in above.iter().rev() {
            let (start, end) = (comment.start as usize, comment.end as usize);
            let gap = self.text[end..below].trim_end_matches([' ', '\t']);
            let before = self.text[..start].trim_end_matches([' ', '\t', '\u{feff}']);
            if !matches!(gap, "\n" | "\r\n") || !(before.is_empty() || before.ends_with('\n')) {
                break;
            }
            if let Some(line) = self.text[start..end].strip_prefix("##").filter(|line| !line.starts_with('#'))
            {
                lines.push(line.strip_prefix(' ').unwrap_or(line).trim_end());
            }
            below = start;
        }
        lines.reverse();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }
}

/// What the grammar needs where it fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Want {
    /// The start of an item of the enclosing list.
    Item,
    ItemEnd,
    Value,
    /// A name, described as in "the name of a table".
    Name(&'static str),
    /// A `)` or `]`.
    Closer,
    Block,
    Other(&'static str),
}

/// A failure at a token. It is cheap, since most are alternatives that did not apply.
#[derive(Clone, Copy, Debug)]
pub struct Slip {
    pub at: usize,
    /// Optional things leave this empty, so that errors never list them.
    pub want: Option<Want>,
}

impl<'a> chumsky::error::Error<'a, Tokens<'a>> for Slip {
    fn merge(self, later: Self) -> Self {
        if (later.at, later.want.is_some()) >= (self.at, self.want.is_some()) { later } else { self }
    }
}

impl<'a> LabelError<'a, Tokens<'a>, chumsky::DefaultExpected<'a, Token<'a>>> for Slip {
    fn expected_found<E>(_: E, _: Option<MaybeRef<'a, Token<'a>>>, span: SimpleSpan) -> Self {
        Slip { at: span.start, want: None }
    }
}

impl<'a> LabelError<'a, Tokens<'a>, Want> for Slip {
    fn expected_found<E>(_: E, _: Option<MaybeRef<'a, Token<'a>>>, span: SimpleSpan) -> Self {
        Slip { at: span.start, want: None }
    }

    fn label_with(&mut self, want: Want) {
        self.want = Some(want);
    }
}

/// The index of the next token, and the tokens from there on.
pub fn ahead<'a>(reader: &mut Reader<'a, '_>) -> (usize, Tokens<'a>) {
    let at = *reader.cursor().inner();
    (at, &reader.state().tokens[at..])
}

/// Takes one token, if `read` makes something of it.
pub fn take<'a, O: 'a>(want: Option<Want>, read: impl Fn(&'a Token<'a>) -> Option<O> + 'a) -> Part<'a, O> {
    custom(move |reader: &mut Reader<'a, '_>| {
        let (at, rest) = ahead(reader);
        let value = rest.first().and_then(&read).ok_or(Slip { at, want })?;
        reader.skip();
        Ok(value)
    })
    .boxed()
}

/// Takes nothing, and fails unless the tokens ahead pass the test.
pub fn look<'a>(test: impl Fn(Tokens<'a>) -> bool + 'a) -> Part<'a, ()> {
    let test: Box<dyn Fn(Tokens<'a>) -> bool + 'a> = Box::new(test);
    custom(move |reader: &mut Reader<'a, '_>| {
        let (at, rest) = ahead(reader);
        if test(rest) { Ok(()) } else { Err(Slip { at, want: None }) }
    })
    .boxed()
}

fn exactly<'a>(kind: Kind, text: Option<&'static str>, want: Option<Want>) -> Part<'a, &'a Token<'a>> {
    take(want, move |token| {
        (token.kind == kind && text.is_none_or(|text| text == token.text)).then_some(token)
    })
}

pub fn token<'a>(kind: Kind) -> Part<'a, &'a Token<'a>> {
    exactly(kind, None, None)
}

pub fn word<'a>(text: &'static str) -> Part<'a, &'a Token<'a>> {
    exactly(Kind::Name, Some(text), None)
}

/// A token without which the line is wrong.
pub fn need<'a>(kind: Kind, what: &'static str) -> Part<'a, &'a Token<'a>> {
    exactly(kind, None, Some(Want::Other(what)))
}

pub fn need_word<'a>(text: &'static str, what: &'static str) -> Part<'a, &'a Token<'a>> {
    exactly(Kind::Name, Some(text), Some(Want::Other(what)))
}

pub fn closer<'a>(kind: Kind) -> Part<'a, &'a Token<'a>> {
    exactly(kind, None, Some(Want::Closer))
}

pub fn name<'a>(what: &'static str) -> Part<'a, Name> {
    take(Some(Want::Name(what)), |token| (token.kind == Kind::Name).then(|| name_of(token)))
}

pub fn name_of(token: &Token) -> Name {
    Name { text: token.text.into(), span: token.span }
}

/// Nothing, or the `marker` and then `part`.
pub fn after<'a, O: 'a>(marker: Part<'a, &'a Token<'a>>, part: Part<'a, O>) -> Part<'a, Option<O>> {
    marker.ignore_then(part).or_not().boxed()
}

/// One or more, parted by commas.
pub fn commas<'a, O: 'a>(part: Part<'a, O>) -> Part<'a, Vec<O>> {
    part.separated_by(token(Kind::Comma)).at_least(1).collect().boxed()
}

/// Any number, parted by commas, between brackets.
pub fn bracketed<'a, O: 'a>(open: Kind, part: Part<'a, O>, close: Kind) -> Part<'a, Vec<O>> {
    let not_the_end = look(move |rest| kind_at(rest, 0) != close && !kind_at(rest, 0).ends_statement());
    let parts = not_the_end.ignore_then(part).separated_by(token(Kind::Comma)).allow_trailing().collect();
    parts.delimited_by(token(open), closer(close)).boxed()
}

pub fn span_over(tokens: &[Token]) -> Span {
    tokens.first().zip(tokens.last()).map_or(Span::default(), |(first, last)| first.span.to(last.span))
}

pub fn span(matched: &mut Matched) -> Span {
    span_over(matched.slice())
}

/// Makes an expression of what was matched. Every expression comes from here, so none is too tall.
pub fn node(kind: ExprKind, matched: &mut Matched) -> Expr {
    let expr = Expr { kind, span: span(matched) };
    if is_too_tall(&expr, 0, matched) { error_expr(expr.span) } else { expr }
}

/// Measures a part of what was matched, which lies so many levels `below` its top, and reports it once.
pub fn is_too_tall(part: &Expr, below: usize, matched: &mut Matched) -> bool {
    let (range, tokens) = (matched.span(), matched.slice());
    let state = matched.state();
    let room = state.limits.depth.saturating_sub(tokens[0].depth.into());
    // Each level takes at least one token, so a short expression needs no measuring.
    if tokens.len() <= room {
        return false;
    }
    if state.too_tall_at.is_some_and(|at| range.into_range().contains(&at)) {
        return true;
    }
    let is_too_tall = below + limits::height(part) > room;
    if is_too_tall {
        state.too_tall_at = Some(range.end - 1);
        let error = limits::too_tall(tokens[tokens.len() - 1].span, state.limits.depth);
        state.errors.push(error);
    }
    is_too_tall
}

pub fn error_expr(span: Span) -> Expr {
    Expr { kind: ExprKind::Error, span }
}

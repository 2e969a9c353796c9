//! Decides which line breaks end a statement, and sets aside what is unsafe to parse.
//!
//! A file is cut into pieces where declarations start, so that a lost brace spoils only its own.
//! What comes out has balanced braces and bounded nesting, and ends in [`Kind::End`].

use super::limits::{self, Limits};
use super::words::DECLARATIONS;
use crate::diagnostic::Diagnostic;
use crate::lex::{Kind, Token, kind_at};
use crate::source::{FileId, Span};
use crate::syntax::codes;

pub struct Layout<'a, 'e> {
    text: &'a str,
    errors: &'e mut Vec<Diagnostic>,
    out: Vec<Token<'a>>,
    limits: Limits,
}

impl<'a, 'e> Layout<'a, 'e> {
    pub fn new(text: &'a str, errors: &'e mut Vec<Diagnostic>, limits: Limits) -> Self {
        Self { text, errors, out: vec![], limits }
    }

    pub fn declarations(&mut self, tokens: &[Token<'a>]) {
        let (mut start, mut depth, mut last) = (0, 0, Kind::LineBreak);
        for (index, token) in tokens.iter().enumerate() {
            if index > start && token.kind == Kind::Name && tokens[index - 1].kind == Kind::LineBreak {
                let at_margin = tokens[index - 1].span.end == token.span.start;
                let in_stage = depth > 0 && tokens[start].is_word("stage");
                let starts_piece = match declaration_word(&tokens[index..], at_margin) {
                    Some(_) if depth > 0 && indent(self.text, token) > indent(self.text, &tokens[start]) => {
                        false
                    }
                    Some("rule" | "override") => !in_stage,
                    Some(_) => true,
                    None => at_margin && depth == 0 && last == Kind::CloseBrace,
                };
                if starts_piece {
                    self.piece(&tokens[start..index]);
                    (start, depth) = (index, 0);
                }
            }
            depth += i64::from(token.kind == Kind::OpenBrace) - i64::from(token.kind == Kind::CloseBrace);
            if token.kind != Kind::LineBreak {
                last = token.kind;
            }
        }
        self.piece(&tokens[start..]);
    }

    pub fn piece(&mut self, tokens: &[Token<'a>]) {
        let start = self.out.len();
        self.join_lines(tokens);
        self.end_line();
        let piece = &mut self.out[start..];
        if let Some(error) = limits::check_nesting(piece, self.limits) {
            self.errors.push(error);
        } else if let Some(error) = unmatched_brace(self.text, piece) {
            // An unclosed text swallows the braces on its line, and is the mistake to mend.
            if !piece.iter().any(|token| token.kind == Kind::Invalid && token.text.contains(['{', '}'])) {
                self.errors.push(error);
            }
        } else {
            return;
        }
        self.keep_only_names(start);
    }

    pub fn finish(mut self, file: FileId) -> Vec<Token<'a>> {
        let span = self.out.last().map_or(Span { file, start: 0, end: 0 }, |last| last.span);
        self.out.push(Token { kind: Kind::End, depth: 0, span, text: "" });
        self.out
    }

    /// Adds a token that takes no room, right after the last.
    fn mark(&mut self, kind: Kind) {
        if let Some(&last) = self.out.last() {
            self.out.push(Token { kind, span: Span { start: last.span.end, ..last.span }, text: "", ..last });
        }
    }

    fn end_line(&mut self) {
        if self.out.last().is_some_and(|last| last.kind != Kind::LineBreak) {
            self.mark(Kind::LineBreak);
        }
    }

    /// Cuts a spoiled piece down to the words that say what it declares.
    fn keep_only_names(&mut self, start: usize) {
        let piece = self.out.split_off(start);
        for (number, line) in piece.split(|token| token.kind == Kind::LineBreak).enumerate() {
            let declares = declaration_word(line, false).is_some();
            if declares || number == 0 {
                let head =
                    line.iter().take(5).take_while(|token| matches!(token.kind, Kind::Name | Kind::Dot));
                self.out.extend(head.filter(|_| declares));
                self.out.extend(line.last().map(|&last| Token { kind: Kind::Invalid, depth: 0, ..last }));
                self.end_line();
            }
        }
    }

    /// Copies the tokens, without the line breaks that a statement goes on over.
    fn join_lines(&mut self, tokens: &[Token<'a>]) {
        let unclosed = unclosed_brackets(tokens);
        // For each open bracket: its kind and, if it is never closed, the indent of its line.
        let mut open: Vec<(Kind, Option<usize>)> = vec![];
        let mut line_indent = 0;
        for (index, &token) in tokens.iter().enumerate() {
            if token.kind == Kind::LineBreak {
                continue;
            }
            if index == 0 || tokens[index - 1].kind == Kind::LineBreak {
                line_indent = indent(self.text, &token);
                // An unclosed bracket is taken to reach as far as the lines indented under it.
                while open.pop_if(|(_, reach)| reach.is_some_and(|indent| line_indent <= indent)).is_some() {
                    self.end_line();
                }
                let in_brackets = open.last().is_some_and(|&(kind, _)| kind != Kind::OpenBrace);
                if !in_brackets && !goes_on(&self.out, token.kind) {
                    self.break_before(token);
                }
            }
            if token.kind.opens() {
                let is_unclosed = token.kind != Kind::OpenBrace && unclosed[index];
                open.push((token.kind, is_unclosed.then_some(line_indent)));
            } else if token.kind.closes() {
                close(&mut open, token.kind, |_| {});
            }
            self.out.push(token);
        }
    }

    fn break_before(&mut self, token: Token) {
        let after_head =
            self.out.last().is_some_and(|last| !last.kind.ends_statement() && !last.kind.opens());
        if token.kind == Kind::OpenBrace && after_head {
            let error = Diagnostic::error(codes::MISPLACED, "a `{` cannot start a line")
                .label(token.span, "the line above has ended without it")
                .help("Move the `{` to the end of the line above.");
            self.errors.push(error);
        } else {
            self.end_line();
        }
    }
}

/// The word with which these tokens start a declaration. No statement starts with two names in a row,
/// unless the second is a keyword, as in `stage days`; that counts only at the margin.
fn declaration_word<'a>(tokens: &[Token<'a>], at_margin: bool) -> Option<&'a str> {
    const AFTER_A_VALUE: [&str; 14] = [
        "day", "days", "month", "months", "year", "years", "order", "limit", "desc", "on", "after", "choose",
        "when", "within",
    ];
    let [first, second, ..] = tokens else { return None };
    let follows = match first.text {
        "test" | "golden" => matches!(second.kind, Kind::OpenText | Kind::Invalid),
        "override" | "disable" if second.is_word("option") => false,
        _ => second.kind == Kind::Name && (at_margin || !AFTER_A_VALUE.contains(&second.text)),
    };
    (first.kind == Kind::Name && follows && DECLARATIONS.contains(&first.text)).then_some(first.text)
}

/// The width of the blanks before a token that starts its line.
fn indent(text: &str, token: &Token) -> usize {
    text[..token.span.start as usize].bytes().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

/// Pops what `closer` closes. A brace or hole also ends the brackets left open inside it.
fn close<T>(open: &mut Vec<(Kind, T)>, closer: Kind, mut left_open: impl FnMut(T)) {
    let is_bracket = |(kind, _): &mut (Kind, T)| matches!(kind, Kind::OpenRound | Kind::OpenSquare);
    if matches!(closer, Kind::CloseRound | Kind::CloseSquare) {
        open.pop_if(is_bracket);
    } else {
        while let Some((_, bracket)) = open.pop_if(is_bracket) {
            left_open(bracket);
        }
        open.pop();
    }
}

fn unclosed_brackets(tokens: &[Token]) -> Vec<bool> {
    let mut unclosed = vec![false; tokens.len()];
    let mut open = vec![];
    for (index, token) in tokens.iter().enumerate() {
        if token.kind.opens() {
            open.push((token.kind, index));
        } else if token.kind.closes() {
            close(&mut open, token.kind, |index| unclosed[index] = true);
        }
    }
    for (_, index) in open {
        unclosed[index] = true;
    }
    unclosed
}

/// Whether a statement goes on from the tokens `before` a line break to the `next` one after it.
pub fn goes_on(before: &[Token], next: Kind) -> bool {
    use Kind::*;
    matches!(next, And | Or | Then | Else | Where)
        || match before.last().map_or(LineBreak, |last| last.kind) {
            DotDot => false,
            Greater => !ends_in_type(before),
            FatArrow | Colon | Comma | Then | Else | Where => true,
            last => last.is_binary_operator() || last.is_assignment(),
        }
}

/// Whether the `>` that ends these tokens closes a `list<` or `map<`.
fn ends_in_type(tokens: &[Token]) -> bool {
    use Kind::*;
    const LONGEST_TYPE: usize = 16;
    let pairs = tokens.windows(2).rev().take(LONGEST_TYPE);
    pairs
        .take_while(|pair| matches!(pair[1].kind, Name | Question | Comma | Less | Greater))
        .any(|pair| pair[1].kind == Less && (pair[0].is_word("list") || pair[0].is_word("map")))
}

/// The error for a piece whose braces do not pair up. Indents tell where the lost one belongs.
fn unmatched_brace(text: &str, piece: &[Token]) -> Option<Diagnostic> {
    let mut open: Vec<(Span, usize)> = vec![];
    let (mut never_closed, mut never_opened) = (None, None);
    let mut line_indent = 0;
    for (index, token) in piece.iter().enumerate() {
        if index == 0 || piece[index - 1].kind == Kind::LineBreak {
            line_indent = indent(text, token);
            let closes = token.kind == Kind::CloseBrace;
            if let Some(&(brace, brace_indent)) = open.last() {
                if line_indent < brace_indent || line_indent == brace_indent && !closes {
                    never_closed.get_or_insert(brace);
                } else if line_indent > brace_indent && closes {
                    never_opened.get_or_insert(index);
                }
            }
        }
        if token.kind == Kind::OpenBrace {
            open.push((token.span, line_indent));
        } else if token.kind == Kind::CloseBrace && open.pop().is_none() {
            return Some(unopened_brace(text, piece, never_opened.unwrap_or(index)));
        }
    }
    let &(innermost, _) = open.last()?;
    let error = Diagnostic::error(codes::UNMATCHED, "a `{` is never closed");
    Some(
        error
            .label(never_closed.unwrap_or(innermost), "this one has no `}`")
            .help("Add a `}` where its block ends."),
    )
}

fn unopened_brace(text: &str, piece: &[Token], index: usize) -> Diagnostic {
    let error = Diagnostic::error(codes::UNMATCHED, "a `}` has no `{` to close")
        .label(piece[index].span, "this closes nothing")
        .help("Add the `{` that starts its block, or take the `}` out.");
    if index == 0 || kind_at(piece, index - 1) != Kind::LineBreak {
        return error;
    }
    let closer_indent = indent(text, &piece[index]);
    let mut lines_above = piece[..index].rsplit(|token| token.kind == Kind::LineBreak);
    let head =
        lines_above.find(|line| line.first().is_some_and(|first| indent(text, first) <= closer_indent));
    match head.and_then(|line| line.last()) {
        Some(last) if !matches!(last.kind, Kind::OpenBrace | Kind::CloseBrace) => {
            error.label(last.span, "a `{` may be missing after this")
        }
        _ => error,
    }
}

//! The one style. Line breaks stay where they were put; indents, blanks and blank lines are laid out anew.

use crate::diagnostic::Diagnostic;
use crate::lex::{self, Kind, Token};
use crate::parse::{self, goes_on};
use crate::source::FileId;

const INDENT: &str = "  ";

/// Words that are keywords before a blank, and names directly before `(`, `[`, `.` or a subtraction.
#[rustfmt::skip]
const FREE_WORDS: [&str; 34] = [
    "when", "chance", "mean_time", "cooldown", "title", "text", "weight", "asks", "timeout", "priority", "log", "on",
    "after", "advance", "until", "within", "expect", "show", "control", "choose", "why", "preview", "by", "limit",
    "rows", "every", "seed", "once", "do", "option", "otherwise", "order", "factor", "tell",
];

/// A token, a whole text with its holes, or a comment.
#[derive(Clone, Copy)]
struct Piece<'a> {
    token: Token<'a>,
    is_after_blank: bool,
}

/// A script in the one style, or its syntax errors.
pub fn file(id: FileId, text: &str) -> Result<String, Vec<Diagnostic>> {
    let mut errors = parse::file(id, text).1;
    errors.retain(Diagnostic::is_error);
    if !errors.is_empty() {
        return Err(errors);
    }
    let (mut writer, pieces) = (Writer::default(), pieces(id, text));
    pieces.split(|piece| piece.token.kind == Kind::LineBreak).for_each(|line| writer.line(line));
    Ok(writer.out)
}

fn pieces(id: FileId, text: &str) -> Vec<Piece<'_>> {
    let (lexed, mut tokens, mut open_texts) = (lex::tokens(id, text), Vec::<Token>::new(), 0);
    for token in lexed.tokens {
        match tokens.last_mut().filter(|_| open_texts > 0) {
            Some(whole) => whole.span.end = token.span.end,
            None => tokens.push(token),
        }
        open_texts += i32::from(token.kind == Kind::OpenText) - i32::from(token.kind == Kind::CloseText);
    }
    tokens.extend(lexed.comments.iter().map(|&span| Token { kind: Kind::Hash, depth: 0, span, text: "" }));
    tokens.sort_by_key(|token| token.span);
    let mut end = 0;
    let piece = |token: Token| {
        let is_after_blank = std::mem::replace(&mut end, token.span.end) < token.span.start;
        let text = text[token.span.start as usize..token.span.end as usize].trim_end();
        Piece { token: Token { text, kind: token.kind, depth: 0, span: token.span }, is_after_blank }
    };
    tokens.into_iter().map(piece).collect()
}

#[derive(Default)]
struct Writer<'a> {
    out: String,
    /// Each bracket that is open, with the indent that its closer is to have.
    open: Vec<(Kind, usize)>,
    /// The code so far.
    written: Vec<Token<'a>>,
    /// That of the line on which the statement began.
    statement_indent: usize,
    owes_blank_line: bool,
    is_in_event: bool,
}

impl<'a> Writer<'a> {
    fn line(&mut self, line: &[Piece<'a>]) {
        let Some(first) = line.first().map(|piece| piece.token.kind) else {
            self.owes_blank_line = !self.out.is_empty();
            return;
        };
        let is_block_edge = first.closes()
            || self.out.ends_with("{\n") && self.written.last().is_some_and(|last| last.kind.opens());
        if std::mem::take(&mut self.owes_blank_line) && !is_block_edge {
            self.out.push('\n');
        }
        let is_other_text = matches!(line, [_, word, value, ..] if first == Kind::Else && word.token.is_word("text") && value.token.kind == Kind::OpenText);
        let indent = self.indent(if is_other_text { Kind::Name } else { first });
        self.out += &INDENT.repeat(indent);
        if self.open.is_empty() {
            self.is_in_event = line.iter().take(2).any(|piece| piece.token.is_word("event"));
        }
        let mut is_tight = true;
        for (place, piece) in line.iter().enumerate() {
            let Token { kind, text, .. } = piece.token;
            if place > 0 && (kind == Kind::Hash || !is_tight && self.wants_blank_before(*piece)) {
                self.out += if kind == Kind::Hash { "  " } else { " " };
            }
            self.out += text;
            is_tight = self.binds_forward(*piece, line.get(place + 1));
            match kind {
                Kind::Hash => continue,
                Kind::OpenBrace => self.open.push((kind, self.statement_indent)),
                _ if kind.opens() => self.open.push((kind, indent)),
                _ if kind.closes() => _ = self.open.pop(),
                _ => {}
            }
            self.written.push(piece.token);
        }
        self.out.push('\n');
    }

    fn indent(&mut self, first: Kind) -> usize {
        let (inner, last) =
            (self.open.last().map_or(0, |open| open.1 + 1), self.written.last().map(|last| last.kind));
        let is_in_block = self.open.last().is_none_or(|open| open.0 == Kind::OpenBrace);
        let is_new_arm = first == Kind::Else && last == Some(Kind::CloseBrace);
        if first.closes() {
            self.statement_indent =
                if first == Kind::CloseBrace { inner.saturating_sub(1) } else { self.statement_indent };
            inner.saturating_sub(1)
        } else if !is_in_block {
            inner
        } else if goes_on(&self.written, first) && last != Some(Kind::Comma) && !is_new_arm {
            inner + 1
        } else {
            self.statement_indent = inner;
            inner
        }
    }

    fn last(&self, back: usize) -> Option<&Token<'a>> {
        self.written.iter().rev().nth(back)
    }

    /// Whether the last token may be a keyword, so that a blank after it has a meaning.
    fn is_after_free_word(&self) -> bool {
        self.last(0)
            .is_some_and(|last| FREE_WORDS.iter().any(|word| last.is_word(word)) || self.may_be_clause(last))
            && self.last(1).is_none_or(|before| before.kind != Kind::Dot)
    }

    /// Whether the last token starts a line of an event, as a declared clause does.
    fn may_be_clause(&self, last: &Token) -> bool {
        let starts_line =
            self.out.rsplit(['\n', '{', ';']).next().is_some_and(|line| line.trim() == last.text);
        self.is_in_event && self.open.len() == 1 && last.kind == Kind::Name && starts_line
    }

    fn is_after_value(&self) -> bool {
        use Kind::*;
        self.last(0).is_some_and(|last| {
            matches!(
                last.kind,
                Name | Int | Num | Date | True | False | Nobody | This | CloseRound | CloseSquare | OpenText
            )
        })
    }

    /// Whether a `<` is next that opens a variable's type, or the tokens so far end inside such a type.
    fn is_in_type(&self, next: Kind) -> bool {
        let inside = |token: &&Token| matches!(token.kind, Kind::Name | Kind::Comma | Kind::Question);
        let start = if next == Kind::Less {
            0
        } else {
            self.written.iter().rev().take(8).take_while(inside).count() + 1
        };
        (start == 0 || self.last(start - 1).is_some_and(|token| token.kind == Kind::Less))
            && self.last(start).is_some_and(|word| word.is_word("list") || word.is_word("map"))
            && self.last(start + 1).is_some_and(|colon| colon.kind == Kind::Colon)
            && self.open.is_empty()
    }

    fn wants_blank_before(&self, piece: Piece) -> bool {
        use Kind::*;
        match piece.token.kind {
            Dot | OpenRound | OpenSquare if self.is_after_free_word() => piece.is_after_blank,
            OpenRound | OpenSquare => !self.is_after_value(),
            Comma | Colon | Semicolon | Dot | Question | CloseRound | CloseSquare => false,
            DotDot => !self.is_after_value(),
            kind @ (Less | Greater) => !self.is_in_type(kind),
            _ => true,
        }
    }

    /// Whether no blank follows a piece, which is about to be written.
    fn binds_forward(&self, piece: Piece, next: Option<&Piece>) -> bool {
        use Kind::*;
        let is_written_tight = next.is_some_and(|next| !next.is_after_blank);
        match piece.token.kind {
            OpenRound | OpenSquare | Dot => true,
            Minus if self.is_after_free_word() => piece.is_after_blank && is_written_tight,
            Minus => {
                !self.is_after_value()
                    || self.out.rsplit('\n').next().is_some_and(|line| line.trim() == "-")
                        && self.open.last().is_none_or(|open| open.0 == OpenBrace)
            }
            DotDot => next.is_some_and(|next| next.token.kind.starts_value() && !next.token.is_word("was")),
            Less => self.is_in_type(Less),
            _ => false,
        }
    }
}

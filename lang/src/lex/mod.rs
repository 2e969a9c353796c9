//! Text to tokens. Every line break is a token here; the parser decides which of them end a statement.

mod token;

pub use token::{Kind, Token, kind_at};

use crate::diagnostic::Diagnostic;
use crate::source::{FileId, Span};
use crate::syntax::codes;
use logos::Logos;

/// How many tokens before a mistake are searched for its cause.
pub(crate) const LOOK_BACK: usize = 256;

#[derive(Debug, Default)]
pub struct Lexed<'a> {
    pub tokens: Vec<Token<'a>>,
    pub comments: Vec<Span>,
    pub errors: Vec<Diagnostic>,
}

pub fn tokens(file: FileId, text: &str) -> Lexed<'_> {
    let mut lexer = Lexer { file, text, at: 0, open: vec![], errors_before_text: 0, out: Lexed::default() };
    if u32::try_from(text.len()).is_err() {
        let error = Diagnostic::error(codes::TOO_LARGE, "this file is too large to read");
        lexer
            .out
            .errors
            .push(error.label(lexer.span(0, 0), "over 4 GB").help("Split it into several files."));
        return lexer.out;
    }
    while lexer.at < text.len() {
        match lexer.innermost() {
            Some(Kind::OpenText) => lexer.characters(),
            _ => lexer.code(),
        }
    }
    lexer.abandon_text();
    lexer.out
}

/// The length of the `pack::name` that a text starts with. A pack may be called `mod` or `1444_start`, so the
/// qualifier need not be a name itself.
fn qualified_name(text: &str) -> Option<usize> {
    let rest = text.trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
    let name = rest.strip_prefix("::").filter(|_| rest.len() < text.len())?;
    let mut logos = Kind::lexer(name);
    (logos.next()? == Ok(Kind::Name) && logos.span().start == 0).then(|| text.len() - logos.remainder().len())
}

fn is_whole(number: &str) -> bool {
    number.bytes().all(|byte| byte.is_ascii_digit())
}

struct Lexer<'a> {
    file: FileId,
    text: &'a str,
    at: usize,
    /// The tokens that opened the texts and holes around `at`, as indexes.
    open: Vec<usize>,
    errors_before_text: usize,
    out: Lexed<'a>,
}

impl Lexer<'_> {
    fn span(&self, start: usize, end: usize) -> Span {
        Span { file: self.file, start: start as u32, end: end as u32 }
    }

    fn innermost(&self) -> Option<Kind> {
        self.open.last().map(|&index| self.out.tokens[index].kind)
    }

    /// Whether the colon of a hole's style has just been read, with its `+` if it has one.
    fn is_in_style(&self) -> bool {
        let mut before = self.out.tokens.iter().rev().map(|token| token.kind);
        !self.open.is_empty() && before.find(|&kind| kind != Kind::Plus) == Some(Kind::Colon)
    }

    /// Where the line ends, short of its carriage return.
    fn line_end(&self) -> usize {
        let rest = &self.text[self.at..];
        self.at + rest[..rest.find('\n').unwrap_or(rest.len())].trim_end_matches('\r').len()
    }

    fn push(&mut self, kind: Kind, length: usize) {
        let (start, end) = (self.at, self.at + length);
        match kind {
            Kind::OpenText | Kind::OpenHole => self.open.push(self.out.tokens.len()),
            Kind::CloseText | Kind::CloseHole => drop(self.open.pop()),
            _ => {}
        }
        self.out.tokens.push(Token {
            kind,
            depth: 0,
            span: self.span(start, end),
            text: &self.text[start..end],
        });
        self.at = end;
    }

    fn code(&mut self) {
        let rest = &self.text[self.at..];
        let mut logos = Kind::lexer(rest);
        let Some(kind) = logos.next() else {
            self.at = self.text.len();
            return;
        };
        self.at += logos.span().start;
        let Ok(kind) = kind else { return self.stray_character() };
        let (word, after) = (logos.slice(), logos.remainder());
        if let Some(length) = qualified_name(&self.text[self.at..]) {
            return self.push(Kind::Name, length);
        }
        match kind {
            Kind::Hash => self.comment(self.line_end()),
            Kind::Foreign if word == "%" && !self.open.is_empty() && after.starts_with('}') => {
                self.push(Kind::Percent, 1)
            }
            Kind::Num
                if self.is_in_style()
                    && after.starts_with('}')
                    && word.strip_suffix('%').is_some_and(is_whole) =>
            {
                self.push(Kind::Int, word.len() - 1);
            }
            Kind::Foreign => self.foreign(word),
            Kind::LineBreak => {
                self.abandon_text();
                self.push(kind, 1);
            }
            Kind::OpenText if self.open.is_empty() => {
                self.errors_before_text = self.out.errors.len();
                self.push(kind, 1);
            }
            Kind::CloseBrace if !self.open.is_empty() => self.push(Kind::CloseHole, 1),
            Kind::OpenBrace if !self.open.is_empty() => {
                let error = Diagnostic::error(codes::BAD_HOLE, "a `{` cannot stand inside a text's `{…}`")
                    .label(self.span(self.at, self.at + 1), "a value belongs here")
                    .help("To show a brace in a text, write `\\{`.");
                self.out.errors.push(error);
                self.push(Kind::Invalid, 1);
            }
            // With any more digits it is a subtraction.
            Kind::Date
                if after.strip_prefix('.').unwrap_or(after).starts_with(|c: char| c.is_ascii_digit()) =>
            {
                self.push(Kind::Int, 4);
            }
            // In `10%3` the sign is meant as an operator, and is reported as one.
            Kind::Num
                if word.ends_with('%') && after.starts_with(|c: char| c.is_alphanumeric() || c == '(') =>
            {
                self.push(kind, word.len() - 1);
            }
            _ => self.push(kind, word.len()),
        }
    }

    fn comment(&mut self, end: usize) {
        self.out.comments.push(self.span(self.at, end));
        self.at = end;
    }

    /// Reads a text up to its next hole or its end.
    fn characters(&mut self) {
        let rest = &self.text.as_bytes()[self.at..];
        let mut length = 0;
        while length < rest.len() && !matches!(rest[length], b'"' | b'{' | b'\n') {
            let escapes = rest[length] == b'\\' && matches!(rest.get(length + 1), Some(b'"' | b'{' | b'\\'));
            length += if escapes { 2 } else { 1 };
        }
        if length > 0 {
            self.push(Kind::Characters, length);
        }
        match rest.get(length) {
            Some(b'"') => self.push(Kind::CloseText, 1),
            Some(b'{') => self.push(Kind::OpenHole, 1),
            _ => self.abandon_text(),
        }
    }

    /// At the end of a line, turns a text that is still open into one mistake.
    fn abandon_text(&mut self) {
        let Some(&first) = self.open.first() else { return };
        let quote = self.out.tokens[first].span;
        // A `{` that ends the line was meant to start a block.
        let error = match self.open.get(1).filter(|&&hole| hole + 1 < self.out.tokens.len()) {
            Some(&hole) => Diagnostic::error(codes::BAD_HOLE, "a `{` in this text is never closed")
                .label(self.out.tokens[hole].span, "this starts a value to show")
                .help("End the value with `}`, or write `\\{` to show the brace itself."),
            None => Diagnostic::error(codes::UNCLOSED_TEXT, "this text has no closing `\"`")
                .label(quote, "it starts here and runs to the end of the line")
                .help("End it with `\"` on the same line. For a line break inside it, write `\\n`."),
        };
        self.out.errors.truncate(self.errors_before_text);
        self.out.errors.push(error);
        self.out.tokens.truncate(first);
        self.open.clear();
        let length = self.at - quote.start as usize;
        self.at = quote.start as usize;
        self.push(Kind::Invalid, length);
    }

    /// Reports a habit from another language, and goes on with what it stands for.
    fn foreign(&mut self, sign: &str) {
        let (meant, help) = match sign {
            "&&" | "&" => (Kind::And, "Write `and`."),
            "||" | "|" => (Kind::Or, "Write `or`."),
            "!" if self.take_back_assignment() => (Kind::NotEqual, "For \"is not\", write `!=`."),
            "!" => (Kind::Not, "Write `not`, as in `not starving`."),
            "===" => (Kind::Equal, "Write `==`."),
            "=<" => (Kind::LessOrEqual, "For \"at most\", write `<=`."),
            "!==" | "<>" => (Kind::NotEqual, "Write `!=`."),
            "%" => (Kind::Invalid, "For a remainder write `a mod b`. A percentage has no space, as in `5%`."),
            "^" | "**" => (Kind::Invalid, "For a power write `pow(a, b)`."),
            "++" => (Kind::Invalid, "To add one, write `+= 1`."),
            "//" => (Kind::Hash, "A comment starts with `#`. To divide and round down, write `a div b`."),
            "/*" => (Kind::Hash, "Start each line of a comment with `#`."),
            _ => (Kind::OpenText, "A text stands between plain double quotes, as in `\"Cairo\"`."),
        };
        let message = match meant {
            Kind::Hash => format!("`{sign}` does not start a comment in Fief"),
            Kind::OpenText => format!("`{sign}` does not start a text in Fief"),
            _ => format!("`{sign}` is not an operator in Fief"),
        };
        let place = self.span(self.at, self.at + sign.len());
        self.out.errors.push(Diagnostic::error(codes::FOREIGN, message).label(place, "not Fief").help(help));
        let after = &self.text[self.at + sign.len()..];
        match meant {
            Kind::Hash if sign == "//" => self.comment(self.line_end()),
            Kind::Hash => self.comment(after.find("*/").map_or(self.text.len(), |end| self.at + end + 4)),
            Kind::OpenText => {
                let closers: &[char] = if sign == "'" { &['\'', '\n'] } else { &['“', '”', '"', '\n'] };
                let closer = after.match_indices(closers).next().filter(|&(_, closer)| closer != "\n");
                self.push(Kind::Invalid, sign.len() + closer.map_or(0, |(at, closer)| at + closer.len()));
            }
            _ => self.push(meant, sign.len()),
        }
    }

    /// In `a =! b` the two signs are the wrong way round.
    fn take_back_assignment(&mut self) -> bool {
        let at = self.at;
        let is_compared = |token: &Token| {
            matches!(token.kind, Kind::If | Kind::Where | Kind::And | Kind::Or)
                || token.is_word("when")
                || token.is_word("expect")
        };
        let line = self
            .out
            .tokens
            .iter()
            .rev()
            .take(LOOK_BACK)
            .take_while(|token| !token.kind.ends_statement() && token.kind != Kind::OpenBrace);
        line.into_iter().any(is_compared)
            && self
                .out
                .tokens
                .pop_if(|last| last.kind == Kind::Assign && last.span.end as usize == at)
                .is_some()
    }

    fn stray_character(&mut self) {
        let Some(character) = self.text[self.at..].chars().next() else { return };
        let length = character.len_utf8();
        let follows_another = self
            .out
            .tokens
            .last()
            .is_some_and(|last| last.kind == Kind::Invalid && last.span.end as usize == self.at);
        if !follows_another {
            let shown = match character {
                visible if visible.is_ascii_graphic() => format!("`{visible}`"),
                other => format!("U+{:04X}", other as u32),
            };
            let help = if character.is_whitespace() {
                "It only looks like a space. Type a plain space in its place."
            } else {
                "Take it out, or put it inside a text or a comment."
            };
            let error = Diagnostic::error(
                codes::STRAY_CHARACTER,
                format!("the character {shown} has no meaning here"),
            );
            self.out.errors.push(error.label(self.span(self.at, self.at + length), "this one").help(help));
        }
        self.push(Kind::Invalid, length);
    }
}

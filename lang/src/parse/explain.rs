//! Turns a failure of the grammar into an error for a designer, by guessing what was meant.

use super::expression::A_TYPE;
use super::input::{Slip, Tokens, Want};
use super::recover::List;
use super::words::{self, CLAUSES, DECLARATIONS, STATEMENTS};
use crate::diagnostic::Diagnostic;
use crate::lex::{Kind, LOOK_BACK, Token, kind_at};
use crate::syntax::{SELECTION_FORMS, codes};

/// The error for the item that starts at `start`, unless its mistake has been reported.
pub fn explain(tokens: Tokens, list: List, start: usize, slip: Slip) -> Option<Diagnostic> {
    let at = slip.at.clamp(start, tokens.len() - 1);
    let before = &tokens[start.max(at.saturating_sub(LOOK_BACK))..at];
    let line = before.rsplit(|token| token.kind.ends_statement()).next().unwrap_or(before);
    if line.iter().chain([&tokens[at]]).any(|token| token.kind == Kind::Invalid) {
        return None;
    }
    let failure = Failure {
        list,
        item: &tokens[start..],
        read: at - start,
        line,
        found: &tokens[at],
        next: kind_at(tokens, at + 1),
        want: slip.want.unwrap_or(Want::ItemEnd),
    };
    let guess = (failure.missing_type())
        .or_else(|| failure.reserved_word())
        .or_else(|| failure.missing_break())
        .or_else(|| failure.foreign_word())
        .or_else(|| failure.misplaced_point())
        .or_else(|| failure.unknown_word())
        .or_else(|| failure.misused_operator())
        .or_else(|| failure.bracket());
    Some(guess.unwrap_or_else(|| failure.expected()))
}

struct Failure<'a> {
    list: List,
    /// The tokens from the start of the broken item on.
    item: Tokens<'a>,
    /// How many of them fit the grammar.
    read: usize,
    /// Those of them that stand before `found` on its line.
    line: Tokens<'a>,
    found: &'a Token<'a>,
    next: Kind,
    want: Want,
}

impl Failure<'_> {
    /// A reserved word where a type should be, which no other name would mend.
    fn missing_type(&self) -> Option<Diagnostic> {
        let starts_range =
            self.found.kind == Kind::In && (self.next.starts_value() || self.next == Kind::DotDot);
        match self.want {
            Want::Name(A_TYPE) if starts_range => {
                Some(self.expected_saying("Write the type before the range: `int in` or `num in`."))
            }
            Want::Name(A_TYPE) if self.found.kind.is_reserved() => Some(
                self.expected_saying("A type is `int`, `num`, `flag`, `date`, `text`, an enum or a table.")
                    .did_you_mean(self.found.text, ["int", "num", "flag", "date", "text"]),
            ),
            _ => None,
        }
    }

    /// A whole item, with the next one on the same line.
    fn missing_break(&self) -> Option<Diagnostic> {
        let (word, follows_block) =
            (self.found.text, self.item[..self.read].last()?.kind == Kind::CloseBrace);
        // Elsewhere such a word may be meant to go on with the item, as in `gold = 1 if rich`.
        let starts_item = match self.list {
            List::Clauses => CLAUSES.contains(&word) && (follows_block || word != "when"),
            List::Declarations | List::Rules => follows_block && DECLARATIONS.contains(&word),
            List::Statements => {
                let is_place = self.next.is_assignment() || matches!(self.next, Kind::Dot | Kind::OpenSquare);
                follows_block && (STATEMENTS.contains(&word) || self.found.kind == Kind::Name && is_place)
            }
            _ => false,
        };
        (starts_item && self.want == Want::ItemEnd)
            .then(|| self.expected_saying(format!("Put a `;` or a line break before `{word}`.")))
    }

    fn reserved_word(&self) -> Option<Diagnostic> {
        let is_used_as_name = |next: Kind| next == Kind::Colon || next.is_assignment();
        let wants_name = match self.want {
            // In `rule for Pop` the name is missing, not reserved.
            Want::Name(_) => !(matches!(self.found.kind, Kind::For | Kind::In) && self.next == Kind::Name),
            Want::Item => matches!(self.list, List::Columns | List::Members | List::Fields),
            _ => false,
        };
        let word = if self.found.kind.is_reserved() && (wants_name || is_used_as_name(self.next)) {
            self.found
        } else if self.read == 1 && self.item[0].kind.is_reserved() && is_used_as_name(self.found.kind) {
            &self.item[0]
        } else {
            return None;
        };
        let text = word.text;
        let error = Diagnostic::error(
            codes::RESERVED_WORD,
            format!("`{text}` is a reserved word and cannot be a name"),
        );
        Some(
            error
                .label(word.span, "Fief keeps this word for itself")
                .help(format!("Choose another name, such as `{text}_`.")),
        )
    }

    fn foreign_word(&self) -> Option<Diagnostic> {
        let first = &self.item[0];
        let help = match (self.list, first.text) {
            _ if self.read > 1 => return None,
            (List::Statements, "while" | "loop" | "repeat") => {
                "Every loop has a known length. Write `for _ in 1..100 { … }`, and leave it early with `break`."
            }
            (List::Statements, "switch" | "match") => "Write `if … { } else if … { } else { }`.",
            (List::Statements, "foreach") => "Write `for p in pops { … }`.",
            (List::Statements, "local") => "Write `let`, as in `let tax = 5`.",
            (List::Declarations, "function" | "func" | "def") => "A function starts with `fn`.",
            (List::Declarations, "import" | "include" | "use") => {
                "Take it out: a pack's files all see each other."
            }
            _ => return None,
        };
        let error = Diagnostic::error(codes::FOREIGN, format!("Fief has no `{}`", first.text));
        Some(error.label(first.span, "not Fief").help(help))
    }

    /// The item does not start as any of its list can.
    fn unknown_word(&self) -> Option<Diagnostic> {
        let first = &self.item[0];
        let two_words = self.read == 1 && self.want == Want::ItemEnd && first.kind == Kind::Name;
        let (what, known): (_, &[&str]) = match self.list {
            List::Declarations if self.read == 0 => ("a declaration", &DECLARATIONS),
            List::Rules if self.read == 0 => ("a rule", &["rule"]),
            List::Clauses if self.read == 0 => ("a clause of an event", &CLAUSES),
            List::Statements if self.read == 0 || two_words && self.found.kind.starts_value() => {
                ("a statement", &STATEMENTS)
            }
            _ => return None,
        };
        let text = first.text;
        let is_statement = STATEMENTS.contains(&text)
            || kind_at(self.item, 1).is_assignment()
            || matches!(kind_at(self.item, 1), Kind::Dot | Kind::OpenRound | Kind::OpenSquare);
        let (is_misplaced, help) = match self.list {
            _ if first.kind == Kind::DotDot => (true, "Write both ends of a range on one line."),
            _ if first.kind.is_binary_operator() => {
                (true, "To go on from the line above, put the operator at the end of that line.")
            }
            _ if first.kind == Kind::Else => {
                (true, "An `else` follows the `}` of an `if`, or a `text` that has a `when`.")
            }
            List::Statements if matches!(text, "var" | "const") => {
                (true, "Inside a block write `let`. A `var` or `const` stands at the top level of a file.")
            }
            List::Rules => (DECLARATIONS.contains(&text), "A stage holds only rules."),
            List::Statements | List::Clauses if DECLARATIONS.contains(&text) => {
                (true, "A declaration stands at the top level of a file, outside all braces.")
            }
            List::Statements if CLAUSES.contains(&text) => {
                (true, "This is a clause of an event, and stands right inside the event's own braces.")
            }
            List::Statements => (
                false,
                "A statement is a change like `gold += 1`, a call, or starts with a word like `let` or `if`.",
            ),
            List::Clauses if is_statement => {
                (true, "What an event does goes inside `do { … }` or an option.")
            }
            List::Clauses => {
                (false, "An event holds clauses such as `when`, `chance`, `do`, `title` and `option`.")
            }
            _ if is_statement => (
                true,
                "Statements go inside a rule, event, function or test. For a fixed value write `const`.",
            ),
            _ => (false, "A file holds declarations such as `table`, `rule`, `event`, `fn` and `test`."),
        };
        let message = format!("{} cannot start {what}", describe(first));
        let error = if is_misplaced {
            Diagnostic::error(codes::MISPLACED, message)
        } else {
            Diagnostic::error(codes::UNKNOWN_WORD, message).did_you_mean(text, known.iter().copied())
        };
        Some(error.label(first.span, format!("expected {what}")).help(help))
    }

    fn misused_operator(&self) -> Option<Diagnostic> {
        let after_operator =
            self.line.last().is_some_and(|last| last.kind.is_binary_operator() || last.kind == Kind::Not);
        let error = match (self.found.kind, self.want) {
            (Kind::If, Want::Value) if after_operator => {
                Diagnostic::error(codes::BARE_IF, "an `if` inside a larger expression needs parentheses")
                    .label(self.found.span, "it is unclear where this ends")
                    .help("Write `(if … then … else …)`.")
            }
            (Kind::Assign, Want::ItemEnd | Want::Block | Want::Closer | Want::Other("`then`"))
                if self.list != List::Declarations || self.want != Want::Block =>
            {
                let error = Diagnostic::error(
                    codes::ASSIGNMENT_AS_VALUE,
                    "`=` sets a value and cannot compare; did you mean `==`?",
                );
                let error =
                    error.label(self.found.span, "nothing can be set here").help("To compare, write `==`.");
                match (self.want, self.line) {
                    (Want::Closer, [.., before, name]) if name.kind == Kind::Name && self.starts_argument(before) => {
                        error.help(format!("A function takes its values in order: take out `{} =`.", name.text))
                    }
                    _ if self.list == List::Members => return None,
                    (Want::ItemEnd, [first, rest @ ..])
                        if first.kind != Kind::Let && rest.iter().any(|token| token.kind == Kind::Assign) =>
                    {
                        error.help("To set two places, give each a statement of its own.")
                    }
                    _ => error,
                }
            }
            (Kind::Then | Kind::Colon, Want::Block) => {
                self.expected_saying("A block stands between braces, as in `if gold > 0 { … }`.")
            }
            (Kind::FatArrow, _) => self.expected_saying(match self.line {
                _ if self.next == Kind::OpenBrace => "Take out `=>`: only an arm of `one_of` has one.".into(),
                _ if self.want == Want::Other("`=` or `{`") => {
                    "Write `=` before a function's value, or `->` before the type of its result.".into()
                }
                [.., form, open, name] if open.kind == Kind::OpenRound && SELECTION_FORMS.contains(&form.text) => {
                    format!("Say what `{0}` goes through: `{1}({0} in source where …)`, or `{1}({0} in source: …)`.", name.text, form.text)
                }
                _ if self.list == List::Fields && self.read == 1 => "Write `:` after the name.".into(),
                _ => "For \"at least\", write `>=`.".to_string(),
            }),
            _ => return None,
        };
        Some(error)
    }

    /// Whether an argument of a call starts after this token of the line.
    fn starts_argument(&self, token: &Token) -> bool {
        let before = &self.line[..self.line.len() - 2];
        token.kind == Kind::Comma
            || token.kind == Kind::OpenRound
                && before.last().is_some_and(|it| it.kind == Kind::Name && it.span.end == token.span.start)
    }

    /// A point that is not between a value and the name of its part.
    fn misplaced_point(&self) -> Option<Diagnostic> {
        let at = self.read - usize::from(self.line.last().is_some_and(|last| last.kind == Kind::Dot));
        let [point, after, rest @ ..] = self.item.get(at..)? else { return None };
        let touches = |left: &Token, right: &Token| left.span.end == right.span.start;
        let is_number = matches!(after.kind, Kind::Int | Kind::Num);
        if point.kind != Kind::Dot || !touches(point, after) || !is_number && after.kind != Kind::Name {
            return None;
        }
        // `6th` is a number and then a name.
        let tail = rest
            .first()
            .filter(|next| next.kind == Kind::Name && touches(after, next))
            .map_or("", |it| it.text);
        let part = format!("{}{tail}", after.text);
        let before = self.item[..at].last().filter(|before| touches(before, point));
        Some(self.expected_saying(match before.map(|before| (before.kind, before.text)) {
            Some((Kind::Name, name)) if at == self.read && self.want != Want::Value => {
                format!("This name cannot have a point: write `{name}_{}`.", part.replace('.', "_"))
            }
            _ if !is_number => return None,
            Some((Kind::Name, name)) => format!("For a key that is no name, write `{name}[\"{part}\"]`."),
            Some((Kind::Num, _)) => {
                "A number has one point at most, and a date is written as `1444-11-30`.".into()
            }
            _ if self.want == Want::Value || self.want == Want::Item => {
                format!("Put a digit before the point: `0.{}`.", after.text)
            }
            _ => return None,
        }))
    }

    fn bracket(&self) -> Option<Diagnostic> {
        let mut depth = 0;
        let before = &self.item[self.read.saturating_sub(LOOK_BACK)..self.read];
        let open = before.iter().rposition(|token| {
            depth += i32::from(token.kind.closes()) - i32::from(token.kind.opens());
            depth < 0
        });
        let Some(open) = open else {
            let is_stray =
                matches!(self.found.kind, Kind::CloseRound | Kind::CloseSquare) && self.want != Want::Closer;
            return is_stray.then(|| {
                Diagnostic::error(codes::UNMATCHED, format!("a `{}` has nothing to close", self.found.text))
                    .label(self.found.span, "no bracket is open here")
                    .help("Take it out, or add the bracket that it closes.")
            });
        };
        if self.want != Want::Closer {
            return None;
        }
        let (opener, found) = (&before[open], self.found);
        let closer = if opener.kind == Kind::OpenSquare { "]" } else { ")" };
        if found.kind.ends_statement() || found.kind.closes() || found.kind == Kind::OpenBrace {
            let error = Diagnostic::error(codes::UNMATCHED, format!("a `{}` is never closed", opener.text))
                .label(opener.span, format!("this one has no `{closer}`"));
            return Some(error.help(format!("Add a `{closer}` before {}.", describe(found))));
        }
        let callee = before[..open].last().filter(|callee| callee.kind == Kind::Name);
        if let Some(callee) = callee.filter(|callee| !SELECTION_FORMS.contains(&callee.text))
            && kind_at(before, open + 2) == Kind::In
        {
            let error = Diagnostic::error(
                codes::UNKNOWN_WORD,
                format!("{} does not take a selection", describe(callee)),
            );
            let help = format!("These do: {}.", SELECTION_FORMS.map(|form| format!("`{form}`")).join(", "));
            return Some(
                error
                    .did_you_mean(callee.text, SELECTION_FORMS)
                    .label(callee.span, "a selection follows this")
                    .help(help),
            );
        }
        let help = match found.kind {
            Kind::Colon => {
                "A function takes its values in order, without names. A selection starts `name in`.".into()
            }
            _ => format!("Put a comma or an operator before it, or end the brackets with `{closer}`."),
        };
        let error =
            Diagnostic::error(codes::EXPECTED, format!("expected `{closer}`, but found {}", describe(found)));
        Some(
            error
                .label(found.span, "this does not fit here")
                .label(opener.span, "the brackets start here")
                .help(help),
        )
    }

    fn expected_saying(&self, help: impl Into<String>) -> Diagnostic {
        let what = match self.want {
            Want::Item => match self.list {
                List::Arms => "a weight",
                List::Members => "the name of a member",
                _ => "the name of a column",
            },
            Want::ItemEnd if self.list.takes_commas() => "a comma or the end of the line",
            Want::ItemEnd => "the end of the line",
            Want::Value => "a value",
            Want::Closer => "a closing bracket",
            Want::Block => "`{`",
            Want::Name(what) | Want::Other(what) => what,
        };
        Diagnostic::error(codes::EXPECTED, format!("expected {what}, but found {}", describe(self.found)))
            .label(self.found.span, format!("expected {what}"))
            .help(help)
    }

    fn expected(&self) -> Diagnostic {
        let first = self.item[0].text;
        let example = match self.list {
            List::Columns => Some("gold: num in 0..1000 = 50"),
            List::Members => words::example("enum"),
            List::Fields => Some("size: 1000"),
            List::Arms => Some("3 => { gold += 10 }"),
            _ if kind_at(self.item, 1).is_assignment() => None,
            _ => words::example(first),
        };
        let after_operator =
            self.line.last().filter(|last| last.kind.is_binary_operator() || last.kind.is_assignment());
        let mut error = self.expected_saying(match (self.want, after_operator, example) {
            (Want::Value, Some(operator), _) => format!("Write a value after the `{}`.", operator.text),
            (Want::Other("`then`" | "`else`"), ..) => {
                "As a value, an `if` needs both sides: `if a then b else c`.".into()
            }
            _ if self.found.kind == Kind::Colon && self.next == Kind::Colon => {
                "A pack's name and its `::` stand right before a name, as in `wine::BONUS`.".into()
            }
            (_, _, Some(example)) => format!("Write it like this: `{example}`."),
            (Want::ItemEnd, ..) => "Put an operator before it, or start a new line.".into(),
            _ => "Add what is missing, or take out what is left over.".into(),
        });
        if self.found.kind == Kind::Name && matches!(self.want, Want::ItemEnd | Want::Block) {
            let keywords: &[&str] = match self.list {
                List::Columns => &["cascade", "clear", "keep", "was"],
                List::Declarations | List::Rules if !words::in_head_of(first).is_empty() => {
                    words::in_head_of(first)
                }
                _ => &["days", "months", "years", "where", "order", "limit", "after", "else", "then", "and"],
            };
            error = error.did_you_mean(self.found.text, keywords.iter().copied());
        }
        error
    }
}

fn describe(token: &Token) -> String {
    const LONGEST: usize = 40;
    match token.kind {
        Kind::LineBreak | Kind::End => "the end of the line".into(),
        Kind::OpenText | Kind::Characters => "a text".into(),
        _ => match token.text.char_indices().nth(LONGEST) {
            Some((cut, _)) => format!("`{}…`", &token.text[..cut]),
            None => format!("`{}`", token.text),
        },
    }
}

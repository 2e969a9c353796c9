//! The kinds of token, and what each tells about the line around it.

use crate::source::Span;
use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\u{feff}]+")]
#[logos(subpattern digits = r"[0-9][0-9_]*")]
#[rustfmt::skip]
pub enum Kind {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")] Name,
    #[regex("(?&digits)")] Int,
    #[regex(r"(?&digits)(\.(?&digits))?([eE][+-]?[0-9]+)?%?", priority = 0)] Num,
    #[regex("[0-9]{4}-[0-9]{2}-[0-9]{2}")] Date,

    #[token("and")] And,
    #[token("or")] Or,
    #[token("not")] Not,
    #[token("in")] In,
    #[token("if")] If,
    #[token("then")] Then,
    #[token("else")] Else,
    #[token("let")] Let,
    #[token("for")] For,
    #[token("where")] Where,
    #[token("div")] Div,
    #[token("mod")] Mod,
    #[token("true")] True,
    #[token("false")] False,
    #[token("nobody")] Nobody,
    #[token("self")] This,
    #[token("spawn")] Spawn,
    #[token("remove")] Remove,
    #[token("fire")] Fire,
    #[token("return")] Return,
    #[token("break")] Break,
    #[token("continue")] Continue,
    #[token("one_of")] OneOf,

    #[token("(")] OpenRound,
    #[token(")")] CloseRound,
    #[token("[")] OpenSquare,
    #[token("]")] CloseSquare,
    #[token("{")] OpenBrace,
    #[token("}")] CloseBrace,
    #[token(",")] Comma,
    #[token(":")] Colon,
    #[token(";")] Semicolon,
    #[token(".")] Dot,
    #[token("..")] DotDot,
    #[token("?")] Question,
    #[token("??")] Fallback,
    #[token("->")] Arrow,
    #[token("=>")] FatArrow,
    #[token("+")] Plus,
    #[token("-")] Minus,
    #[token("*")] Star,
    #[token("/")] Slash,
    #[token("==")] Equal,
    #[token("!=")] NotEqual,
    #[token("<")] Less,
    #[token("<=")] LessOrEqual,
    #[token(">")] Greater,
    #[token(">=")] GreaterOrEqual,
    #[token("~=")] Near,
    #[token("=")] Assign,
    #[token("+=")] PlusAssign,
    #[token("-=")] MinusAssign,
    #[token("*=")] StarAssign,
    #[token("/=")] SlashAssign,

    #[token("\n")] LineBreak,
    /// Starts a comment. The lexer never hands it on.
    #[token("#")] Hash,
    /// What another language would take. The lexer reports it and never hands it on.
    #[regex(r"&&?|\|\|?|!|%|\^|\*\*|\+\+|//|/\*|===|!==|<>|=<|'|“|”|„")] Foreign,

    /// A text is its opening quote, then characters and holes, then its closing quote.
    #[token("\"")] OpenText,
    /// A run of a text's characters, with escapes as written.
    Characters,
    OpenHole,
    CloseHole,
    CloseText,
    /// In a hole's style, as in `{x:%}`.
    Percent,
    /// A mistake that has been reported.
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: Kind,
    /// How many braces are open around it.
    pub depth: u8,
    pub span: Span,
    pub text: &'a str,
}

impl Token<'_> {
    /// Whether this is the given word, of those that are keywords only in some places.
    pub fn is_word(&self, word: &str) -> bool {
        self.kind == Kind::Name && self.text == word
    }
}

/// The kind of the token at `index`, which may lie past the end.
pub fn kind_at(tokens: &[Token], index: usize) -> Kind {
    tokens.get(index).map_or(Kind::End, |token| token.kind)
}

impl Kind {
    #[rustfmt::skip]
    pub fn is_reserved(self) -> bool {
        use Kind::*;
        matches!(self, And | Or | Not | In | If | Then | Else | Let | For | Where | Div | Mod | True | False
            | Nobody | This | Spawn | Remove | Fire | Return | Break | Continue | OneOf)
    }

    pub fn is_assignment(self) -> bool {
        use Kind::*;
        matches!(self, Assign | PlusAssign | MinusAssign | StarAssign | SlashAssign)
    }

    #[rustfmt::skip]
    pub fn is_binary_operator(self) -> bool {
        use Kind::*;
        matches!(self, Fallback | Star | Slash | Div | Mod | Plus | Minus | DotDot | Equal | NotEqual | Less
            | LessOrEqual | Greater | GreaterOrEqual | Near | In | And | Or)
    }

    #[rustfmt::skip]
    pub fn starts_value(self) -> bool {
        use Kind::*;
        matches!(self, Name | Int | Num | Date | True | False | Nobody | This | Spawn | If | Not | Minus
            | OpenRound | OpenSquare | OpenText | Invalid)
    }

    pub fn ends_statement(self) -> bool {
        matches!(self, Kind::LineBreak | Kind::Semicolon | Kind::CloseBrace | Kind::End)
    }

    pub fn opens(self) -> bool {
        matches!(self, Kind::OpenRound | Kind::OpenSquare | Kind::OpenBrace | Kind::OpenHole)
    }

    pub fn closes(self) -> bool {
        matches!(self, Kind::CloseRound | Kind::CloseSquare | Kind::CloseBrace | Kind::CloseHole)
    }
}

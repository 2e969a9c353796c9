//! Texts with `{…}`, and values as `show` prints them.

use fief_stdlib::print::Style;
use fief_store::{Shape, ValueType};

use super::{Class, Lowering, Node};
use crate::bytecode::{Opcode, Piece, Query};
use crate::program::phrases::Phrase;
use crate::program::{Printed, Source, SourceKind, TextPart};
use crate::qualified::bare;
use crate::source::Span;

/// How an entity prints.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    /// As a script would name it.
    Script,
    /// By its `name` column, where it has one.
    Name,
}

/// A text in the making.
#[derive(Default)]
struct Pieces {
    pieces: Vec<Piece>,
    values: Vec<Node>,
}

impl Pieces {
    fn plain(mut self, text: &str) -> Pieces {
        self.pieces.push(Piece::Plain(text.into()));
        self
    }

    fn value(mut self, value: Node, ty: ValueType, style: Style) -> Pieces {
        self.pieces.push(Piece::Value { ty, style });
        self.values.push(value.into_word());
        self
    }

    fn text(self, text: Node) -> Pieces {
        self.value(text, ValueType::Text, Style::default())
    }

    fn finish(self, span: Span) -> Node {
        Node::act(Opcode::Format(self.pieces.into()), self.values, Class::Word).at(span)
    }
}

/// One value as a text, with an entity as a script would name it.
pub fn as_text(value: Node, ty: ValueType, span: Span) -> Node {
    Pieces::default().value(value, ty, Style::default()).finish(span)
}

pub fn quoted(text: Node, span: Span) -> Node {
    Pieces::default().plain("\"").text(text).plain("\"").finish(span)
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn format(&mut self, parts: &'a [TextPart], span: Span) -> Node {
        let pieces = parts.iter().fold(Pieces::default(), |pieces, part| match part {
            TextPart::Plain(text) => pieces.plain(text),
            TextPart::Value { value: Printed::Members(source), .. } => {
                pieces.text(self.members(source, Naming::Name))
            }
            TextPart::Value { value: Printed::Value(value), style } => {
                let (node, ty) = (self.value(value), value.ty.value);
                self.add_value(pieces, node, ty, *style, Naming::Name, span)
            }
        });
        self.with_scope(pieces, span, false).finish(span)
    }

    /// A text without placeholders.
    pub(super) fn literal(&mut self, text: &str, span: Span) -> Node {
        let text = self.text(text);
        match self.planner.program.phrases.get(&span) {
            Some(Phrase { scope: Some(_), .. }) => {
                self.with_scope(Pieces::default().text(text), span, true).finish(span)
            }
            _ => text,
        }
    }

    /// Adds what a translation may read. The code is the same in every language, so that all play alike.
    fn with_scope(&self, mut pieces: Pieces, span: Span, is_literal: bool) -> Pieces {
        let Some(Phrase { scope: Some(scope), .. }) = self.planner.program.phrases.get(&span) else {
            return pieces;
        };
        let locals = scope.locals.iter().map(|(local, ..)| self.body.bindings.get(local));
        let values = [self.body.this.as_ref()].into_iter().chain(locals).chain([None]);
        pieces
            .values
            .extend(values.map(|value| value.map_or(Node::word(0), |value| value.clone().into_word())));
        pieces.pieces.push(Piece::Phrase { span, locals: scope.locals.len() as u8, is_literal });
        pieces
    }

    fn add_value(
        &mut self,
        pieces: Pieces,
        value: Node,
        ty: ValueType,
        style: Style,
        naming: Naming,
        span: Span,
    ) -> Pieces {
        let name = match ty {
            ValueType::Entity(table) if naming == Naming::Name => {
                let mut columns = self.schema()[table].columns.iter().copied();
                columns.find(|&column| bare(&self.schema()[column].name) == "name").map(|name| (table, name))
            }
            _ => None,
        };
        let Some((table, name)) = name else { return pieces.value(value, ty, style) };
        let mut out = vec![];
        let entity = self.bind(value, &mut out);
        let name = match self.schema()[name].ty {
            ValueType::Text => self.column(name, entity.clone()),
            other => as_text(self.column(name, entity.clone()), other, span),
        };
        pieces.text(Node::choose(self.exists(table, entity), name, self.text("nobody")).after(out))
    }

    /// Values parted by spaces. One that is missing prints as `nobody`.
    pub(super) fn shown(&mut self, values: &'a [Printed], span: Span) -> Node {
        let pieces = values.iter().enumerate().fold(Pieces::default(), |pieces, (position, printed)| {
            let text = match printed {
                Printed::Value(value) => self.shown_value(value),
                Printed::Members(source) => self.members(source, Naming::Script),
            };
            if position == 0 { pieces } else { pieces.plain(" ") }.text(text)
        });
        pieces.finish(span)
    }

    pub(super) fn shown_value(&mut self, value: &'a crate::program::Expr) -> Node {
        let text = |lowering: &mut Self| as_text(lowering.value(value), value.ty.value, value.span);
        self.fallback(Class::Word, text, |lowering| lowering.text("nobody"))
    }

    /// `[a, b]`, or for a map `[k: v]`.
    fn members(&mut self, source: &'a Source, naming: Naming) -> Node {
        let span = source.span;
        let (so_far, separator) = (self.names.mutable(Class::Word), self.names.mutable(Class::Word));
        let each = self.for_each_of(source, |lowering, member, owner| {
            let pieces = Pieces::default().text(so_far.get()).text(separator.get());
            let mut pieces =
                lowering.add_value(pieces, member.clone(), source.member, Style::default(), naming, span);
            if let (SourceKind::Variable(map, _), Some(owner)) = (&source.kind, owner)
                && let Shape::Map { value, .. } = lowering.schema()[*map].shape
            {
                let entry = Node::query(Query::Entry(*map), vec![owner, member]);
                pieces = pieces.plain(": ").value(entry, value, Style::default());
            }
            vec![so_far.assign(pieces.finish(span)), separator.assign(lowering.text(", "))]
        });
        let whole = Pieces::default().plain("[").text(so_far.get()).plain("]").finish(span);
        whole.after(vec![so_far.define_as_zero(), separator.define_as_zero(), each])
    }
}

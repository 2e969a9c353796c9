//! Loops over a selection.

use super::{NO_LIMIT, Stream, Visit};
use crate::bytecode::{self, Fold, ListId, Opcode, Purpose};
use crate::plan::lower::dice::step;
use crate::plan::lower::{Class, Lowering, Node};
use crate::program::{LocalId, Order, Selection, Source};
use fief_stdlib::Op;
use fief_stdlib::compare::Comparison;
use fief_store::ValueType;

impl<'a> Lowering<'_, 'a> {
    pub fn for_each(&mut self, selection: &'a Selection, body: impl FnOnce(&mut Self) -> Vec<Node>) -> Node {
        let mut out = vec![];
        let mut stream = self.stream(&selection.source, &mut out);
        let is_plain = selection.filter.is_none()
            && selection.limit.is_none()
            && matches!(selection.order, Order::Natural);
        if !is_plain || !stream.is_bare_range() {
            stream = self.collect(selection, stream, NO_LIMIT, Purpose::Loop, &mut out);
        }
        self.turn_by_turn(stream, Some(selection.member), out, |lowering, _| body(lowering))
    }

    /// A loop in which the local names each member of a source.
    pub fn for_each_named(
        &mut self,
        source: &'a Source,
        name: LocalId,
        body: impl FnOnce(&mut Self) -> Vec<Node>,
    ) -> Node {
        self.for_each_of(source, |lowering, member, _| {
            lowering.body.bindings.insert(name, member);
            body(lowering)
        })
    }

    /// A loop over all of a source. Its body is given the member, and the source's first argument.
    pub fn for_each_of(
        &mut self,
        source: &'a Source,
        body: impl FnOnce(&mut Self, Node, Option<Node>) -> Vec<Node>,
    ) -> Node {
        let mut out = vec![];
        let mut stream = self.stream(source, &mut out);
        stream.args = stream.args.into_iter().map(|arg| self.bind(arg, &mut out)).collect();
        let owner = stream.args.first().cloned();
        stream.args.push(Node::word(NO_LIMIT));
        let id = ListId(self.lists);
        self.lists += 1;
        let fold = Fold::Collect(id, [].into(), Purpose::Answer);
        let list = self.reduce(&stream, None, None, fold, None, |_, token, condition| Visit {
            condition,
            yielded: vec![token],
        });
        let stream =
            Stream { source: bytecode::Source::List(id), args: vec![self.bind(list, &mut out)], ..stream };
        self.turn_by_turn(stream, None, out, |lowering, member| body(lowering, member, owner))
    }

    /// Every lane takes its first member, then its second, and so on, since a turn may use the last one's `let`s.
    fn turn_by_turn(
        &mut self,
        stream: Stream,
        name: Option<LocalId>,
        mut out: Vec<Node>,
        body: impl FnOnce(&mut Self, Node) -> Vec<Node>,
    ) -> Node {
        let args: Vec<Node> = stream.args.iter().map(|arg| self.bind(arg.clone(), &mut out)).collect();
        let (position, token) = (self.names.mutable(Class::Word), self.names.var(Class::Word));
        let (count, item) = match stream.source {
            bytecode::Source::List(id) => (Opcode::Length, Opcode::Item(id)),
            _ => (Opcode::Turns, Opcode::Apply(Op::Step)),
        };
        let item = Node::act(item, vec![args[0].clone(), position.get()], Class::Word);
        let count = self.bind(Node::act(count, args, Class::Word).at(stream.span), &mut out);
        out.push(position.define_as_zero());

        let (after_loop, after_turn) = (self.label(), self.label());
        self.body.loops.push((after_loop, after_turn));
        let member = stream.member(token.get());
        let statements = self.with_member(&stream, name, &token.get(), |lowering| body(lowering, member));
        self.body.loops.pop();
        let has_more = || Node::compare(Comparison::Less, position.get(), count.clone());
        let turn = vec![
            token.define(item),
            after_turn.scope(statements),
            position.assign(step(position.get(), Node::word(1))),
            after_loop.exit_unless(has_more()),
        ];
        out.push(after_loop.scope(vec![after_loop.exit_unless(has_more()), Node::repeat(turn)]));
        Node::block(out)
    }
}

impl Stream {
    /// Whether a loop can count through it without a list.
    fn is_bare_range(&self) -> bool {
        self.source == bytecode::Source::Range && !matches!(self.member, ValueType::Entity(_))
    }
}

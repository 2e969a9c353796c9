//! Whether an expression depends on dice, and the odds of a condition that does.

use fief_stdlib::Op;
use fief_store::ValueType;

use super::{CERTAIN, Rewriter, ask, equals};
use crate::bytecode::{Opcode, Piece, Probe, Query, RowRead, Source, UNKNOWN_ODDS, Uniform};
use crate::ir::{Class, Kind, Node, deeper};
use crate::program::{ChainLink, State};

/// The state that a node itself reads, and whether only that of its first argument.
fn state_read(node: &Node) -> Option<(State, bool)> {
    Some(match node.kind {
        Kind::Row(_, RowRead::Column(column)) => (State::Column(column), false),
        Kind::Row(_, RowRead::Variable(variable)) => (State::Variable(variable), false),
        Kind::Act(Opcode::Query(query)) => match query {
            Query::Column(column) => (State::Column(column), true),
            Query::Variable(id)
            | Query::Entry(id)
            | Query::Contains(id)
            | Query::MemberCount(id)
            | Query::DaysLeft(id) => (State::Variable(id), true),
            Query::Present(table) | Query::Leaving(table) => (State::Rows(table), true),
            Query::LastHolder(table) | Query::Occupant(table) | Query::Pair(table) | Query::Count(table) => {
                (State::Rows(table), false)
            }
            Query::LinkedCount(link) => (State::Column(link), false),
            _ => return None,
        },
        Kind::Reduce { source, .. } => match source {
            Source::Table(table) | Source::Related(table, _) => (State::Rows(table), false),
            Source::Linked(link) | Source::Chain(ChainLink::Column(link), _) => (State::Column(link), false),
            Source::Variable(variable) | Source::WholeVariable(variable) => (State::Variable(variable), true),
            Source::Chain(ChainLink::Variable(link), _) => (State::Variable(link), false),
            Source::Range | Source::List(_) => return None,
        },
        _ => return None,
    })
}

fn unless_random(is_random: Node, odds: Node) -> Node {
    Node::choose(is_random, Node::word(UNKNOWN_ODDS), odds)
}

impl Rewriter<'_> {
    /// A copy of a node that has its value before the expression or loop that it stands in.
    pub(super) fn known_outside(&self, node: &Node) -> Option<Node> {
        match node.kind {
            Kind::Constant(_) => Some(node.clone()),
            Kind::Var(var) if self.taints.contains_key(&var.id) => Some(node.clone()),
            _ => None,
        }
    }

    /// A flag: whether a value rolls, or reads anything that dice have had a part in.
    pub(super) fn is_random(&self, value: &Node) -> Node {
        let (mut rolls, mut taints) = (false, Vec::<Node>::new());
        value.walk(&mut |node| {
            let taint = match node.kind {
                Kind::Act(Opcode::Uniform(Uniform::DiceOfDay)) => return rolls = true,
                Kind::Act(Opcode::Uniform(Uniform::Input(slot))) => {
                    Node::uniform(Uniform::Input(self.slots + slot))
                }
                Kind::Var(var) if let Some(taint) = self.taints.get(&var.id) => taint.get(),
                _ if let Some((state, is_of_one)) = state_read(node) => {
                    let owner =
                        node.args.first().filter(|_| is_of_one).and_then(|arg| self.known_outside(arg));
                    ask(Probe::IsRandom(state), vec![owner.unwrap_or(Node::word(0))])
                }
                _ => return,
            };
            taints.push(taint);
        });
        if rolls || taints.is_empty() {
            return Node::flag(rolls);
        }
        // A list of statements, so that a long expression does not make a deep tree.
        let found = self.any;
        let tests = taints
            .into_iter()
            .map(|taint| Node::when(taint.into_class(Class::Flag), vec![found.assign(Node::flag(true))]));
        let statements = std::iter::once(found.assign(Node::flag(false))).chain(tests).collect();
        Node::act(Opcode::Copy, vec![found.get()], Class::Flag).after(statements)
    }

    /// The odds that a condition holds. They are 0 or 1 if dice have no part in it.
    pub(super) fn odds(&mut self, mut condition: Node) -> Node {
        let is_let = |node: &Node| matches!(node.kind, Kind::Let(_));
        deeper(|| match (&condition.kind, &mut condition.args[..]) {
            (Kind::Act(Opcode::AndNot), [all, negated]) if all.constant() == Some(1) => {
                Node::apply(Op::SubNum, vec![Node::word(CERTAIN), self.odds(negated.take())])
            }
            // A flag that is made of a word is the negation of this test.
            (Kind::Act(Opcode::Compare(_)), [roll, _])
                if roll.kind == Kind::Act(Opcode::Apply(Op::Chance)) =>
            {
                let chance = roll.args.swap_remove(1);
                let is_random = self.is_random(&chance);
                let odds = Node::apply(Op::ClampNum, vec![chance, Node::word(0), Node::word(CERTAIN)]);
                unless_random(is_random, Node::apply(Op::SubNum, vec![Node::word(CERTAIN), odds]))
            }
            (Kind::If, [first, yes, no]) => {
                let (first, mut out) = (self.odds(first.take()), vec![]);
                let first = self.bind(first, &mut out);
                let [yes, no] = [(yes, 0), (no, CERTAIN)].map(|(side, skipped_at)| {
                    Node::choose(equals(first, skipped_at), Node::word(0), self.odds(side.take()))
                });
                ask(Probe::Mix, vec![first.get(), yes, no]).after(out)
            }
            (Kind::Sequence, [lets @ .., last]) if lets.iter().all(is_let) => {
                let mut out = vec![];
                lets.iter_mut().for_each(|statement| self.push_statement(statement.take(), &mut out));
                self.odds(last.take()).after(out)
            }
            // A second use of one roll is not independent of the first, so only the first has its odds.
            (Kind::Var(var), _) if let Some(&taint) = self.taints.get(&var.id) => {
                let mut out = vec![];
                let odds = self.bind(taint.get(), &mut out);
                out.push(taint.assign(Node::word(UNKNOWN_ODDS)));
                let plain = Node::choose(var.get(), Node::word(CERTAIN), Node::word(0));
                Node::choose(equals(taint, 0), plain, odds.get().after(out))
            }
            _ => {
                let is_random = self.is_random(&condition);
                unless_random(is_random, Node::choose(condition.take(), Node::word(CERTAIN), Node::word(0)))
            }
        })
    }

    /// A text with `?` for each part that depends on dice.
    pub(super) fn masked(&mut self, mut text: Node) -> Node {
        let span = text.span;
        let format = |piece, args| Node::act(Opcode::Format([piece].into()), args, Class::Word).at(span);
        let unknown = || format(Piece::Plain("?".into()), vec![]);
        let Kind::Act(Opcode::Format(pieces)) = &mut text.kind else {
            return Node::choose(self.is_random(&text), unknown(), text);
        };
        if let (Some(Piece::Phrase { .. }), Some((unknown, values))) =
            (pieces.last(), text.args.split_last_mut())
        {
            for (position, value) in values.iter().enumerate() {
                let bit = Node::choose(self.is_random(value), Node::word(1 << position), Node::word(0));
                *unknown = Node::apply(fief_stdlib::Op::AddInt, vec![unknown.take(), bit]);
            }
            return text;
        }
        let mut values = text.args.iter_mut();
        let masked = pieces.iter().map(|piece| {
            let Some(value) = matches!(piece, Piece::Value { .. }).then(|| values.next()).flatten() else {
                return piece.clone();
            };
            *value =
                Node::choose(self.is_random(value), unknown(), format(piece.clone(), vec![value.take()]));
            Piece::Value { ty: ValueType::Text, style: Default::default() }
        });
        *pieces = masked.collect();
        text
    }
}

//! What goes into each roll. Like the hash itself, this never changes.

use fief_stdlib::Op;
use fief_stdlib::compare::Comparison;
use fief_stdlib::dice::{fold, of_body};
use fief_store::ValueType;

use super::{Lowering, Node};
use crate::bytecode::{Query, Uniform};
use crate::program::{Event, EventOption, Expr, Program, RollPlace};
use crate::qualified::bare;

/// The places of the rolls that no script writes, out of the way of those that are counted from 0.
const CHANCE_PLACE: u64 = u64::MAX;
const DRAW_PLACE: u64 = u64::MAX - 1;

#[derive(Clone, Default)]
pub struct Dice {
    /// The hash of what rolls.
    pub body: u64,
    /// The try, the entity, and the member of each enclosing loop and selection.
    pub rollers: Vec<Node>,
}

pub fn event_names<'a>(
    program: &'a Program,
    event: &'a Event,
    option: Option<&'a EventOption>,
) -> Vec<&'a str> {
    let table = event.table.map_or("", |table| &program.schema()[table].name);
    ["event", table, &event.name].into_iter().chain(option.map(|option| &*option.name)).map(bare).collect()
}

pub fn chance_site(program: &Program, event: &Event) -> u64 {
    fold(of_body(&event_names(program, event, None)), CHANCE_PLACE)
}

/// The site of an option's roll in its draw, or without one a listener's.
pub fn draw_site(program: &Program, event: &Event, option: Option<&EventOption>) -> u64 {
    fold(of_body(&event_names(program, event, option)), DRAW_PLACE)
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn roll(&self, place: RollPlace) -> Node {
        self.roll_at(fold(self.dice.body, self.body.first_roll.wrapping_add(place.0).into()))
    }

    pub(super) fn roll_at(&self, site: u64) -> Node {
        let key = Node::apply(Op::Fold, vec![Node::uniform(Uniform::DiceOfDay), Node::word(site)]);
        let parts = self.dice.rollers.iter().cloned();
        let roller = parts.fold(Node::word(0), |hash, part| Node::apply(Op::Fold, vec![hash, part]));
        Node::apply(Op::Roll, vec![key, roller])
    }

    /// What the dice count a value as.
    pub(super) fn identity(&self, value: Node, ty: ValueType) -> Node {
        match ty {
            ValueType::Entity(table)
                if self.schema()[table].keyed || self.schema()[table].relation().is_some() =>
            {
                Node::query(Query::Identity(table), vec![value])
            }
            ValueType::Enum(id) => Node::query(Query::MemberIdentity(id), vec![value]),
            ValueType::Text => Node::query(Query::TextIdentity, vec![value]),
            _ => value,
        }
    }

    /// A weight, which counts as 0 if it is not finite.
    pub(super) fn finite(&mut self, weight: &'a Expr) -> Node {
        Node::apply(Op::Finite, vec![self.value(weight)]).at(weight.span)
    }

    /// A candidate's score in a weighted draw. One whose weight is not above 0 gets [`NO_SCORE`].
    pub(super) fn score(&mut self, place: RollPlace, weight: &'a Expr) -> Node {
        let mut out = vec![];
        let finite = self.finite(weight);
        let weight = self.bind(finite, &mut out);
        let is_candidate = Node::compare(Comparison::LessNum, Node::word(0), weight.clone());
        let score = Node::apply(Op::Score, vec![self.roll(place), weight]);
        Node::choose(is_candidate, score, Node::word(NO_SCORE)).after(out)
    }
}

/// Below every score, since no logarithm ranks as this NaN does.
pub const NO_SCORE: u64 = i64::MIN as u64;

pub fn step(from: Node, by: Node) -> Node {
    Node::apply(Op::Step, vec![from, by])
}

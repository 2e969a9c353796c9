//! The routines that say what a player reads.

use super::event::say;
use super::{Lowering, Node};
use crate::bytecode::Effect;
use crate::program::{ClauseId, Conditional, Event, EventId, EventOption, Expr, HeadClause};

impl<'a> Lowering<'_, 'a> {
    /// Says the first that holds, or else does `otherwise`.
    fn say_first(&mut self, texts: &'a [Conditional], otherwise: Option<Node>) -> Node {
        let done = self.label();
        let texts = texts.iter().map(|Conditional { value, condition, .. }| {
            let holds = condition.as_ref().map_or(Node::flag(true), |condition| self.value(condition));
            Node::when(holds, vec![say(self.value(value)), done.exit()])
        });
        done.scope(texts.chain(otherwise).collect())
    }

    /// A preview lists none.
    fn hand_over(&mut self, clauses: &'a [(ClauseId, Expr)]) -> Vec<Node> {
        let clauses = if self.previews { &[] } else { clauses };
        let hand = |(id, value): &'a (ClauseId, Expr)| {
            Node::effect(Effect::Hand(id.0, value.ty.value), vec![self.word(value)])
        };
        clauses.iter().map(hand).collect()
    }

    fn story(&mut self, event: &'a Event) -> Vec<Node> {
        let mut out = vec![self.say_first(&event.titles, Some(say(Node::word(0))))];
        out.extend(event.texts.iter().map(|chain| self.say_first(chain, None)));
        out.extend(self.hand_over(&event.clauses));
        out
    }

    pub fn event_story(&mut self, id: EventId) -> Node {
        self.event_routine(id, None, true, |lowering, event, _| lowering.story(event))
    }

    /// The story of a decision that has not run, whether or not its conditions hold.
    pub fn event_offer(&mut self, id: EventId) -> Node {
        self.event_routine(id, None, true, |lowering, event, _| {
            let mut out = vec![];
            for clause in &event.head {
                if let HeadClause::Let(local, value) = clause {
                    let value = lowering.value(value);
                    lowering.define(*local, value, &mut out);
                }
            }
            [out, lowering.story(event)].concat()
        })
    }

    pub fn option_label(&mut self, id: EventId, option: &'a EventOption) -> Node {
        self.event_routine(id, Some(option), true, |lowering, _, _| {
            [vec![say(lowering.value(&option.label))], lowering.hand_over(&option.clauses)].concat()
        })
    }
}

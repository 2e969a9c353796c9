//! The routines that say what is on offer: a decision's candidates, and what is shown.

use fief_store::ValueType;

use super::dice::draw_site;
use super::{Label, Lowering, Node, Part};
use crate::bytecode::Effect;
use crate::program::{Condition, ConditionKind, Event, EventId, EventOption, HeadClause, LocalId};

impl<'a> Lowering<'_, 'a> {
    pub fn event_candidates(&mut self, id: EventId) -> Node {
        self.event_routine(id, None, false, |lowering, event, _| lowering.combinations(event, 0, vec![]))
    }

    /// Goes through the targets from this one on. `chosen` is what the dice count the earlier ones as.
    fn combinations(&mut self, event: &'a Event, position: usize, mut chosen: Vec<Node>) -> Vec<Node> {
        let hand =
            |at: usize, ty, value: Node| Node::effect(Effect::Hand(at as u32, ty), vec![value.into_word()]);
        let Some(source) = event.targets.get(position) else {
            let target = |(at, source): (usize, &crate::program::Source)| {
                hand(at, source.member, self.body.bindings[&LocalId::new(at)].clone())
            };
            let mut out: Vec<Node> = event.targets.iter().enumerate().map(target).collect();
            let own = self.dice.rollers.len();
            self.dice.rollers.extend(chosen);
            out.push(hand(
                position,
                ValueType::Int,
                self.roll_at(draw_site(self.planner.program, event, None)),
            ));
            self.dice.rollers.truncate(own);
            return out;
        };
        let each = self.for_each_named(source, LocalId::new(position), |lowering| {
            // A later source must roll as it does in the head, where no loop is around it.
            let roller = lowering.dice.rollers.pop();
            chosen.extend(roller.clone());
            let inner = lowering.combinations(event, position + 1, chosen);
            lowering.dice.rollers.extend(roller);
            inner
        });
        vec![each]
    }

    /// A plain `when` that fails does not keep a later one from hiding it, so those are passed over.
    pub fn event_shown(&mut self, id: EventId, part: Part) -> Node {
        self.event_routine(id, None, false, |lowering, event, end| {
            let mut out = vec![];
            for (position, clause) in part.of(event) {
                match clause {
                    HeadClause::When(condition) => out.extend(lowering.hiding(condition, position, end)),
                    HeadClause::Let(local, value) => {
                        let value = lowering.value(value);
                        lowering.define(*local, value, &mut out);
                    }
                }
            }
            out
        })
    }

    pub fn option_shown(&mut self, id: EventId, option: &'a EventOption) -> Node {
        self.event_routine(id, Some(option), true, |lowering, _, end| {
            option
                .conditions
                .iter()
                .enumerate()
                .filter_map(|(position, it)| lowering.hiding(it, position, end))
                .collect()
        })
    }

    fn hiding(&mut self, condition: &'a Condition, position: usize, stop: Label) -> Option<Node> {
        matches!(condition.kind, ConditionKind::Shown | ConditionKind::Row)
            .then(|| self.condition(condition, position, stop))
    }
}

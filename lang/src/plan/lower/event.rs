//! The routines of an event, and its head as a sweep.

use fief_stdlib::Op;
use fief_stdlib::compare::Comparison;
use fief_store::{ValueType, VariableId, Word};

use super::dice::{chance_site, event_names};
use super::{Body, Class, Label, Level, Lowering, Node, Var, class_of, yielding};
use crate::bytecode::{Effect, Opcode, Query, RowRead, Target, Uniform, Verdict, slot};
use crate::plan::dependencies::Dependencies;
use crate::program::{Block, Condition, Event, EventId, EventOption, Expr, HeadClause, LocalId, StmtKind};

/// The parameters and, if any clause comes after `do`, the `let`s that it can see.
pub fn kept_locals(event: &Event) -> Vec<LocalId> {
    let of_head = event.head.iter().filter_map(|clause| match clause {
        HeadClause::Let(local, _) => Some(*local),
        HeadClause::When(_) => None,
    });
    let of_effects = event.effects.iter().filter_map(|statement| match statement.kind {
        StmtKind::Let(local, _) => Some(local),
        _ => None,
    });
    let goes_on = event.goes_on();
    (0..event.params).map(LocalId::new).chain(of_head.chain(of_effects).filter(|_| goes_on)).collect()
}

/// How much of a head is worked out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Whole,
    /// What holds or fails for all of a decision's candidates alike.
    WithoutTargets,
}

impl Part {
    /// The clauses, each with its position.
    pub(super) fn of(self, event: &Event) -> impl Iterator<Item = (usize, &HeadClause)> {
        event
            .head
            .iter()
            .enumerate()
            .filter(move |(_, it)| self == Part::Whole || !event.names_target(it.value()))
    }
}

pub(super) fn input(slot: u32) -> Node {
    Node::uniform(Uniform::Input(slot))
}

pub(super) fn output(slot: u32, value: Node) -> Node {
    Node::statement(Opcode::Output(slot, ValueType::Int), vec![value.into_word()])
}

pub(super) fn verdict(verdict: Verdict) -> Node {
    output(slot::VERDICT, Node::word(verdict as Word))
}

pub fn say(text: Node) -> Node {
    Node::effect(Effect::Say, vec![text])
}

impl<'a> Lowering<'_, 'a> {
    /// Makes an event the body, for this entity and try, with these values for its first kept locals.
    pub(super) fn enter_event(
        &mut self,
        id: EventId,
        option: Option<&'a EventOption>,
        this: Node,
        attempt: Node,
        values: impl IntoIterator<Item = Node>,
        out: &mut Vec<Node>,
    ) -> &'a Event {
        let program = self.planner.program;
        let event = &program[id];
        self.start_dice(
            &event_names(program, event, option),
            attempt,
            event.table.map(|table| (table, this.clone())),
        );
        self.body =
            Body { locals: &event.locals, this: Some(this), end: Some(self.label()), ..Body::default() };
        for (local, value) in kept_locals(event).into_iter().zip(values) {
            self.define(local, value.into_class(class_of(event.locals[local.index()].ty.value)), out);
        }
        event
    }

    /// A routine that takes the event's parameters from its values, or all its kept locals.
    pub(super) fn event_routine(
        &mut self,
        id: EventId,
        option: Option<&'a EventOption>,
        takes_all: bool,
        lower: impl FnOnce(&mut Self, &'a Event, Label) -> Vec<Node>,
    ) -> Node {
        let mut out = vec![];
        let this = self.bind(input(slot::SUBJECT), &mut out);
        let taken = if takes_all { usize::MAX } else { self.planner.program[id].params };
        let event = self.enter_event(
            id,
            option,
            this,
            input(slot::TRY),
            (slot::KEPT..).map(input).take(taken),
            &mut out,
        );
        let end = self.body.end.expect("an event's body has an end");
        let mut body = lower(self, event, end);
        // A preview goes on after an arm that has given another verdict.
        body.extend(self.previews.then(|| verdict(Verdict::Finished)));
        out.push(end.scope(body));
        yielding(vec![], out)
    }

    /// What closes an event for its entity before its head is looked at, each with a flag for whether it does.
    pub(super) fn bars(&self, id: EventId) -> Vec<(Node, Verdict)> {
        let (marks, this) = (self.planner.marks, self.body.this.clone().expect("an event has a subject"));
        let marked = |mark: Option<VariableId>, verdict| {
            mark.map(|mark| (self.variable(mark, this.clone()).into_class(Class::Flag), verdict))
        };
        let is_decision = self.planner.program[id].is_decision;
        let choice = marks.topics[id.index()].waiting.filter(|_| is_decision);
        let waiting =
            choice.map(|topic| (Node::query(Query::Waiting(topic), vec![this.clone()]), Verdict::Waiting));
        let once = marked(marks.once[id.index()], Verdict::RanOnce);
        [once, marked(marks.cooldown[id.index()], Verdict::CoolingDown), waiting]
            .into_iter()
            .flatten()
            .collect()
    }

    /// The head, leaving by `stop` without a word of why.
    pub(super) fn silent_head(&mut self, id: EventId, part: Part, stop: Label) -> Vec<Node> {
        let mut out: Vec<Node> =
            self.bars(id).into_iter().map(|(is_barred, _)| stop.exit_unless(is_barred.not())).collect();
        for (_, clause) in part.of(&self.planner.program[id]) {
            match clause {
                HeadClause::When(condition) => out.push(stop.exit_unless(self.value(&condition.test))),
                HeadClause::Let(local, value) => {
                    let value = self.value(value);
                    self.define(*local, value, &mut out);
                }
            }
        }
        out
    }

    /// The head and the chance, leaving by `stop` with a verdict.
    fn head(&mut self, id: EventId, part: Part, stop: Label) -> Vec<Node> {
        let event = &self.planner.program[id];
        let bars = self.bars(id).into_iter();
        let mut out: Vec<Node> =
            bars.map(|(is_barred, why)| Node::when(is_barred, vec![verdict(why), stop.exit()])).collect();
        for (position, clause) in part.of(event) {
            match clause {
                HeadClause::When(condition) => out.push(self.condition(condition, position, stop)),
                HeadClause::Let(local, value) => {
                    let value = self.value(value);
                    self.define(*local, value, &mut out);
                }
            }
        }
        if let Some(chance) = &event.chance {
            let is_unlucky =
                input(slot::ROLLS_CHANCE).into_class(Class::Flag).and(self.comes_up(event, chance).not());
            out.push(Node::when(is_unlucky, vec![verdict(Verdict::Unlucky), stop.exit()]));
        }
        out
    }

    pub(super) fn condition(&mut self, condition: &'a Condition, position: usize, stop: Label) -> Node {
        let test = self.value(&condition.test);
        let mut refusal = vec![verdict(Verdict::Stopped), output(slot::CLAUSE, Node::word(position as Word))];
        if let Some(reason) = &condition.reason {
            refusal.push(Node::when(
                input(slot::EXPLAINS).into_class(Class::Flag),
                vec![say(self.value(reason))],
            ));
        }
        refusal.push(stop.exit());
        Node::when(test.not(), refusal)
    }

    fn comes_up(&mut self, event: &Event, chance: &'a Expr) -> Node {
        let chance = self.value(chance);
        self.rolls_below(event, chance)
    }

    fn rolls_below(&self, event: &Event, chance: Node) -> Node {
        let roll = Node::apply(Op::Random, vec![self.roll_at(chance_site(self.planner.program, event))]);
        Node::compare(Comparison::LessNum, roll, chance)
    }

    fn weight(&mut self, weight: Option<&'a Expr>) -> Node {
        output(slot::WEIGHT, weight.map_or(Node::word(1_f64.to_bits()), |weight| self.finite(weight)))
    }

    fn enter_poll(&mut self, id: EventId) -> (&'a Event, Label) {
        let subject = Node::row(Level::ROOT, RowRead::Subject);
        (self.enter_event(id, None, subject, Node::word(0), [], &mut vec![]), self.label())
    }

    /// `chance` is the event's, if that is a constant. If it is computed, `odds` is set to the variable that holds it.
    pub fn event_poll(&mut self, id: EventId, chance: Option<f64>, odds: &mut Option<Var>) -> Node {
        let ((event, stop), passes) = (self.enter_poll(id), self.names.mutable(Class::Flag));
        let mut head = self.silent_head(id, Part::WithoutTargets, stop);
        let can_fault = |nodes: &[Node]| nodes.iter().any(|node| Dependencies::of(node).can_fault);
        let (comes_up, rolled_first) = match (chance, &event.chance) {
            (Some(_), _) if can_fault(&head) => (Node::flag(true), chance),
            (_, Some(chance)) => {
                let (var, value) = (self.names.var(Class::Num), self.value(chance));
                *odds = Some(var);
                (self.rolls_below(event, var.get()).after(vec![var.define(value)]), event.most_chance)
            }
            (_, None) => (Node::flag(true), None),
        };
        head.push(passes.assign(comes_up));
        if let Some(chance) = rolled_first.filter(|_| can_fault(&head)) {
            head.insert(0, stop.exit_unless(self.rolls_below(event, Node::word(chance.to_bits()))));
        }
        yielding(vec![passes.get()], vec![passes.define_as_zero(), stop.scope(head)])
    }

    /// The chance alone, to see whether it is constant.
    pub fn event_chance(&mut self, id: EventId, chance: &'a Expr) -> Node {
        let (_, stop) = self.enter_poll(id);
        let mut lets = self.silent_head(id, Part::WithoutTargets, stop);
        lets.retain(|node| matches!(node.kind, super::Kind::Let(_)));
        self.value(chance).after(lets)
    }

    /// `rolled_first` is a polled event's chance, or the most that it can be, if that is a constant.
    pub fn event_check(&mut self, id: EventId, rolled_first: Option<f64>, part: Part) -> Node {
        self.event_routine(id, None, false, |lowering, event, end| {
            let comes_up =
                rolled_first.map(|chance| lowering.rolls_below(event, Node::word(chance.to_bits())));
            let unlucky = comes_up.map(|comes_up| {
                let is_unlucky = input(slot::ROLLS_CHANCE).into_class(Class::Flag).and(comes_up.not());
                Node::when(is_unlucky, vec![verdict(Verdict::Unlucky), end.exit()])
            });
            let mut out: Vec<Node> = unlucky.into_iter().chain(lowering.head(id, part, end)).collect();
            if part == Part::Whole {
                let asked = event.asks.as_ref().filter(|_| event.is_polled_decision());
                if let Some((asked, table)) = asked.and_then(|asked| Some((asked, asked.ty.table()?))) {
                    let asked = lowering.value(asked);
                    out.push(output(slot::WAITS, lowering.controlled(table, asked)));
                }
                out.push(lowering.weight(event.weight.as_ref()));
            }
            out
        })
    }

    pub fn event_run(&mut self, id: EventId) -> Node {
        self.event_routine(id, None, false, |lowering, event, end| {
            let mut out = lowering.head(id, Part::Whole, end);
            lowering.begin(id, &mut out);
            let (mut effects, mut may_return) = (vec![], false);
            event.effects.iter().for_each(|statement| lowering.statement(statement, &mut effects));
            effects
                .iter()
                .for_each(|node| node.walk(&mut |node| may_return |= node.kind == super::Kind::Exit(end)));
            out.extend(may_return.then(|| verdict(Verdict::Returned)).into_iter().chain(effects));
            out.extend(may_return.then(|| verdict(Verdict::Finished)));
            for (slot, local) in (slot::KEPT..).zip(kept_locals(event)).skip(event.params) {
                let value = lowering
                    .body
                    .bindings
                    .get(&local)
                    .map_or(Node::word(0), |value| value.clone().into_word());
                out.push(Node::statement(
                    Opcode::Output(slot, event.locals[local.index()].ty.value),
                    vec![value],
                ));
            }
            if let (Some(asks), Some(timeout)) = (&event.asks, &event.timeout)
                && let Some(table) = asks.ty.table()
            {
                let asked = lowering.value(asks);
                let asked = lowering.bind(asked, &mut out);
                let waiting = vec![
                    output(slot::WAITS, Node::word(1)),
                    output(slot::ASKED, asked.clone()),
                    output(slot::TIMEOUT, lowering.value(timeout)),
                ];
                out.push(Node::when(lowering.controlled(table, asked), waiting));
            }
            out
        })
    }

    /// Counts the run, and marks `once` and `cooldown`.
    fn begin(&mut self, id: EventId, out: &mut Vec<Node>) {
        let (event, marks) = (&self.planner.program[id], self.planner.marks);
        let this = self.body.this.clone().expect("an event has a subject");
        let mark = |mark: VariableId, until: Option<Node>| {
            let write = Effect::Write { target: Target::Variable(mark), combine: None };
            Node::effect(write, [this.clone(), Node::word(1)].into_iter().chain(until).collect())
        };
        out.push(Node::effect(Effect::Begin(id), vec![this.clone()]));
        out.extend(marks.once[id.index()].map(|once| mark(once, None)));
        if let Some((cooldown, until)) = marks.cooldown[id.index()].zip(event.cooldown.as_ref()) {
            let until = self.value(until);
            let until = self.bind(until, out);
            let is_ahead = Node::compare(Comparison::Less, Node::uniform(Uniform::Today), until.clone());
            out.push(Node::when(is_ahead, vec![mark(cooldown, Some(until))]));
        }
    }

    /// The options use the `let`s that were kept, so the conditions must hold with those. They must also hold with
    /// the `let`s as they would be now, but for any that rolls.
    pub fn event_recheck(&mut self, id: EventId) -> Node {
        self.event_routine(id, None, true, |lowering, event, end| {
            let mut out = vec![];
            let has_lets = event.head.iter().any(|clause| matches!(clause, HeadClause::Let(..)));
            for is_afresh in std::iter::once(false).chain(has_lets.then_some(true)) {
                for (position, clause) in event.head.iter().enumerate() {
                    match clause {
                        HeadClause::When(condition) => out.push(lowering.condition(condition, position, end)),
                        HeadClause::Let(local, value) if is_afresh => {
                            let value = lowering.value(value);
                            if !value.has_opcode(&Opcode::Uniform(Uniform::DiceOfDay)) {
                                lowering.define(*local, value, &mut out);
                            }
                        }
                        HeadClause::Let(..) => {}
                    }
                }
            }
            out
        })
    }

    /// The conditions are passed over, since `do` may have made them false.
    pub fn event_missing_lets(&mut self, id: EventId) -> Node {
        self.has_guards = false;
        self.event_routine(id, None, true, |lowering, event, _| {
            let (mut out, kept) = (vec![], kept_locals(event).len() as u32);
            let lets = event.head.iter().filter_map(|clause| match clause {
                HeadClause::Let(local, value) => Some((*local, value)),
                HeadClause::When(_) => None,
            });
            for (position, (local, value)) in (event.params as u32..).zip(lets) {
                let is_missing = input(slot::KEPT + kept + position).into_class(Class::Flag);
                let anew = lowering.value(value);
                let saved = lowering.body.bindings[&local].clone();
                lowering.define(local, Node::choose(is_missing, anew, saved), &mut out);
                let result = Opcode::Output(slot::KEPT + position, event.locals[local.index()].ty.value);
                out.push(Node::statement(result, vec![lowering.body.bindings[&local].clone().into_word()]));
            }
            out
        })
    }

    pub fn event_after(&mut self, id: EventId, block: &'a Block) -> Node {
        self.event_routine(id, None, true, |lowering, _, _| lowering.block(block))
    }

    pub fn event_otherwise(&mut self, id: EventId, block: &'a Block) -> Node {
        self.event_routine(id, None, false, |lowering, _, _| lowering.block(block))
    }

    pub fn option_gate(&mut self, id: EventId, option: &'a EventOption) -> Node {
        self.event_routine(id, Some(option), true, |lowering, _, end| {
            let conditions = option.conditions.iter().enumerate();
            let mut out: Vec<Node> =
                conditions.map(|(n, condition)| lowering.condition(condition, n, end)).collect();
            out.push(lowering.weight(option.weight.as_ref()));
            out
        })
    }

    pub fn option_body(&mut self, id: EventId, option: &'a EventOption) -> Node {
        self.event_routine(id, Some(option), true, |lowering, _, _| lowering.block(&option.body))
    }
}

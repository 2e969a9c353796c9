//! Rewrites an event's routine for a preview: it takes each arm that dice could choose, and tracks which values
//! depend on them.

mod taint;

use fief_stdlib::Op;
use std::collections::{HashMap, HashSet};
use std::ptr;

use fief_stdlib::compare::Comparison;
use fief_store::Word;

use crate::bytecode::{Effect, Opcode, Probe, Resume, UNKNOWN_ODDS};
use crate::ir::{Class, Kind, Label, Names, Node, Var, deeper};

const CERTAIN: Word = 1_f64.to_bits();

/// `slots` is how many values the routine has as a rule.
pub fn rewrite(root: Node, names: &mut Names, slots: u32) -> Node {
    let any = names.mutable(Class::Flag);
    let body = Rewriter { names, slots, taints: HashMap::new(), open: vec![], any, is_hidden: false }
        .statement(root);
    Node::block(vec![any.define_as_zero(), body])
}

/// Stands for a `one_of` until the tree is rewritten.
pub fn one_of(weights: Vec<Node>, arms: Vec<Node>) -> Node {
    tell(Probe::Fork, weights.into_iter().chain(arms).collect())
}

/// The same for `hidden`, or with a text for `tell`.
pub fn hidden(body: Node, text: Vec<Node>) -> Node {
    tell(Probe::Hidden, std::iter::once(body).chain(text).collect())
}

struct Rewriter<'a> {
    names: &'a mut Names,
    slots: u32,
    /// For each variable outside expressions, one that is 0 unless it depends on dice. A flag's then has its odds.
    taints: HashMap<u32, Var>,
    /// The scopes and arms around the place at hand, outermost first.
    open: Vec<Label>,
    /// Gathers whether any part of an expression depends on dice.
    any: Var,
    /// Whether the place at hand is inside a `tell` or `hidden`.
    is_hidden: bool,
}

fn tell(probe: Probe, args: Vec<Node>) -> Node {
    Node::effect(Effect::Probe(probe), args)
}

fn ask(probe: Probe, args: Vec<Node>) -> Node {
    Node { class: Class::Word, ..tell(probe, args) }
}

fn equals(value: Var, word: Word) -> Node {
    Node::compare(Comparison::Equal, value.get(), Node::word(word))
}

/// Whether a value is worked out by statements that change the world.
fn has_effects(value: &Node) -> bool {
    let mut found = false;
    value.walk(&mut |node| found |= matches!(&node.kind, Kind::Act(opcode) if opcode.changes_world()));
    found
}

impl Rewriter<'_> {
    fn bind(&mut self, value: Node, out: &mut Vec<Node>) -> Var {
        let var = self.names.var(value.class);
        out.push(var.define(value));
        var
    }

    fn statement(&mut self, node: Node) -> Node {
        let mut out = vec![];
        deeper(|| self.push_statement(node, &mut out));
        Node::block(out)
    }

    fn push_statement(&mut self, mut node: Node, out: &mut Vec<Node>) {
        match node.kind {
            Kind::Sequence => node.args.into_iter().for_each(|arg| deeper(|| self.push_statement(arg, out))),
            Kind::Let(var) => {
                let (value, taint) = self.value(node.args.remove(0), out);
                let holder = self.names.mutable(Class::Word);
                out.extend([var.define(value), holder.define(taint)]);
                self.taints.insert(var.id, holder);
            }
            Kind::Assign(var) => {
                let (value, taint) = self.value(node.args.remove(0), out);
                out.extend([var.assign(value), self.taints[&var.id].assign(taint)]);
            }
            Kind::If if node.class == Class::Nothing => {
                let odds = self.odds(node.args.remove(0));
                let yes = self.bind(odds, out);
                let no = self.bind(Node::apply(Op::SubNum, vec![Node::word(CERTAIN), yes.get()]), out);
                self.fork(&[yes, no], node.args, out);
            }
            Kind::Act(Opcode::Do(Effect::Probe(Probe::Fork))) => {
                let arms = node.args.split_off(node.args.len() / 2);
                let weights = node.args.into_iter().map(|weight| {
                    let weight = Node::choose(self.is_random(&weight), Node::word(UNKNOWN_ODDS), weight);
                    self.bind(weight, out)
                });
                let weights: Vec<Var> = weights.collect();
                self.fork(&weights, arms, out);
            }
            Kind::Act(Opcode::Do(Effect::Probe(Probe::Hidden))) => {
                let text = node.args.split_off(1).pop().filter(|_| !self.is_hidden);
                out.extend(text.map(|text| tell(Probe::Tell, vec![self.masked(text)])));
                let outer = std::mem::replace(&mut self.is_hidden, true);
                out.push(self.statement(node.args.remove(0)));
                self.is_hidden = outer;
            }
            Kind::Scope(label) => self.scope(label, node.args.remove(0), out),
            Kind::Exit(label) => self.exit(label, out),
            Kind::Repeat => out.push(Node::repeat(vec![self.statement(node.args.remove(0))])),
            Kind::Act(Opcode::Output(slot, _)) => {
                let is_random = self.is_random(&node.args[0]).into_word();
                let taint = Opcode::Output(self.slots + slot, fief_store::ValueType::Int);
                out.extend([node, Node::statement(taint, vec![is_random])]);
            }
            Kind::Act(Opcode::Do(_)) => {
                let effect = self.effect(node, out);
                out.push(effect);
            }
            _ => out.push(node),
        }
    }

    /// Works a value out, and gives it with its taint.
    fn value(&mut self, mut node: Node, out: &mut Vec<Node>) -> (Node, Node) {
        if node.kind == Kind::Sequence && has_effects(&node) {
            let last = node.args.pop().unwrap_or(Node::word(0));
            node.args.into_iter().for_each(|statement| self.push_statement(statement, out));
            return self.value(last, out);
        }
        if let Kind::Act(Opcode::Do(_)) = node.kind {
            let spawn = self.effect(node, out);
            return (self.bind(spawn, out).get(), Node::word(0));
        }
        if node.class == Class::Flag {
            let odds = self.odds(node);
            let odds = self.bind(odds, out);
            return (equals(odds, CERTAIN), Node::choose(equals(odds, CERTAIN), Node::word(0), odds.get()));
        }
        let taint = Node::choose(self.is_random(&node), Node::word(UNKNOWN_ODDS), Node::word(0));
        let taint = self.bind(taint, out);
        (self.bind(node, out).get(), taint.get())
    }

    /// Gives the effect, after statements that tell which of its arguments depend on dice.
    fn effect(&mut self, mut node: Node, out: &mut Vec<Node>) -> Node {
        if matches!(node.kind, Kind::Act(Opcode::Do(Effect::Log | Effect::Say))) {
            let text = self.masked(node.args.remove(0));
            out.extend(self.is_hidden.then(|| tell(Probe::Hidden, vec![])));
            return Node { args: vec![text], ..node };
        }
        let (args, taints) = node.args.drain(..).map(|arg| self.value(arg, out)).unzip();
        out.push(tell(Probe::Arguments, taints));
        out.extend(self.is_hidden.then(|| tell(Probe::Hidden, vec![])));
        Node { args, ..node }
    }

    /// The variables from outside that some statements assign, each with the one that holds its taint.
    fn assigned(&self, statements: &[Node]) -> Vec<(Var, Var)> {
        let mut assigned = vec![];
        for statement in statements {
            statement.walk(&mut |node| {
                if let Kind::Assign(var) = node.kind {
                    assigned.extend(self.taints.get(&var.id).map(|&taint| (var, taint)));
                }
            });
        }
        assigned.sort_by_key(|(var, _)| var.id);
        assigned.dedup();
        assigned
    }

    /// Runs each arm whose weight may be above 0. If dice choose, each starts from the same state.
    fn fork(&mut self, weights: &[Var], arms: Vec<Node>, out: &mut Vec<Node>) {
        let assigned = self.assigned(&arms);
        let changing = assigned.iter().flat_map(|&(var, taint)| [var, taint]);
        let saved: Vec<(Var, Var)> = changing.map(|var| (var, self.bind(var.get(), out))).collect();
        let fork = ask(Probe::Fork, weights.iter().map(|weight| weight.get()).collect());
        let is_random = self.bind(fork.into_class(Class::Flag), out);
        for (position, (weight, arm)) in weights.iter().zip(arms).enumerate() {
            let label = Label(self.names.next());
            self.open.push(label);
            let start = tell(Probe::Arm(position, self.open.len() as u32), vec![]);
            let body = label.scope(vec![self.statement(arm)]);
            self.open.pop();
            let restores = saved.iter().map(|(var, before)| var.assign(before.get()));
            let end = restores.chain([tell(Probe::EndArm, vec![])]).collect();
            out.push(Node::when(
                Node::compare(Comparison::AtMostNum, weight.get(), Node::word(0)).not(),
                vec![Node::when(is_random.get(), vec![start]), body, Node::when(is_random.get(), end)],
            ));
        }
        let join = self.resume(Probe::Join, &assigned);
        out.push(Node::when(is_random.get(), join));
    }

    fn resume(&mut self, probe: Probe, assigned: &[(Var, Var)]) -> Vec<Node> {
        let mut out = vec![];
        let how = self.bind(ask(probe, vec![]), &mut out);
        let leaves = (1..)
            .zip(&self.open)
            .map(|(depth, label)| Node::when(equals(how, Resume::Leaving(depth).word()), vec![label.exit()]));
        let at_random = tainting(assigned).chain(leaves).collect();
        out.push(Node::when(equals(how, Resume::Plainly.word()).not(), at_random));
        out
    }

    fn scope(&mut self, label: Label, body: Node, out: &mut Vec<Node>) {
        let assigned = self.assigned(std::slice::from_ref(&body));
        // A loop starts by asking whether it has any turn.
        let random_loop = match &body.args[..] {
            [first, turns @ Node { kind: Kind::Repeat, .. }] => {
                Some((self.is_random(&first.args[0]), self.in_place_of_loop(turns, &assigned)))
            }
            _ => None,
        };
        self.open.push(label);
        let mut plainly = vec![label.scope(vec![self.statement(body)])];
        let end = Probe::EndScope(self.open.len() as u32);
        self.open.pop();
        plainly.extend(self.resume(end, &assigned));
        match random_loop {
            Some((is_random, instead)) => out.push(Node::choose(is_random, instead, Node::block(plainly))),
            None => out.extend(plainly),
        }
    }

    /// A loop whose members depend on dice takes no turn. All that it could change counts as random.
    fn in_place_of_loop(&mut self, turns: &Node, assigned: &[(Var, Var)]) -> Node {
        let (mut out, mut outermost): (Vec<Node>, _) = (tainting(assigned).collect(), None);
        let mut hidden = HashSet::new();
        turns.walk(&mut |node| match &node.kind {
            Kind::Act(Opcode::Do(Effect::Probe(Probe::Hidden))) => {
                let is_shown = !self.is_hidden && !hidden.contains(&ptr::from_ref(node));
                // A text with values may name the member, which is not known.
                let text = node
                    .args
                    .get(1)
                    .filter(|text| is_shown && matches!(text.kind, Kind::Act(Opcode::Uniform(_))));
                out.extend(text.map(|text| tell(Probe::Tell, vec![text.clone()])));
                node.walk(&mut |inner| _ = hidden.insert(ptr::from_ref(inner)));
            }
            Kind::Act(Opcode::Do(Effect::Probe(_))) => {}
            Kind::Act(Opcode::Do(effect)) => {
                let owner = node.args.first().and_then(|owner| self.known_outside(owner));
                let owner = owner.map(|owner| Node::choose(self.is_random(&owner), Node::word(0), owner));
                out.extend(
                    (self.is_hidden || hidden.contains(&ptr::from_ref(node)))
                        .then(|| tell(Probe::Hidden, vec![])),
                );
                out.push(tell(Probe::Perhaps(effect.clone().into()), vec![owner.unwrap_or(Node::word(0))]));
            }
            Kind::Exit(label) => {
                outermost = outermost.into_iter().chain(self.open.iter().position(|open| open == label)).min()
            }
            _ => {}
        });
        if let Some(scope) = outermost {
            let unknown = self.bind(Node::word(UNKNOWN_ODDS), &mut out);
            self.fork(&[unknown; 2], vec![self.open[scope].exit(), Node::block(vec![])], &mut out);
        }
        Node::block(out)
    }

    fn exit(&mut self, label: Label, out: &mut Vec<Node>) {
        let depth = 1 + self.open.iter().position(|&open| open == label).expect("an exit has a scope");
        let left = self.bind(ask(Probe::Leave(depth as u32), vec![]), out);
        let inner = (1..).zip(&self.open).skip(depth);
        out.extend(inner.map(|(depth, inner)| Node::when(equals(left, depth), vec![inner.exit()])));
        out.push(label.exit());
    }
}

fn tainting(assigned: &[(Var, Var)]) -> impl Iterator<Item = Node> {
    assigned.iter().map(|(_, taint)| taint.assign(Node::word(UNKNOWN_ODDS)))
}

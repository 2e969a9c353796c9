//! Moves out of a reduction what does not depend on its members.
//!
//! Reads of an outer level's rows always move, since a reduction's lanes stand for other rows.

use std::collections::HashSet;

use super::survey::{Survey, ahead_of_need, blame, is_portable};
use crate::bytecode::{Action, Given};
use crate::tree::{Kind, Names, Node, deeper};

pub fn lift(node: &mut Node, names: &mut Names, all_it_can: bool) {
    if let Kind::Reduce { level, outer, .. } = node.kind {
        let mut lifter = Lifter { inside: HashSet::from([level.0]), before: vec![], names, all_it_can };
        node.args[outer..].iter_mut().for_each(|arg| lifter.visit(arg));
        let mut before = lifter.before;
        // The source's own arguments come first, since they were written first.
        if !before.is_empty() {
            let mut sources = vec![];
            for arg in &mut node.args[..outer] {
                let var = names.var(arg.class);
                sources.push(var.define(std::mem::replace(arg, var.get())));
            }
            before.splice(0..0, sources);
        }
        deeper(|| before.iter_mut().chain(&mut node.args).for_each(|arg| lift(arg, names, all_it_can)));
        *node = node.take().after(before);
    } else {
        deeper(|| node.args.iter_mut().for_each(|arg| lift(arg, names, all_it_can)));
    }
}

struct Lifter<'a> {
    /// The variables and levels that vary with the member.
    inside: HashSet<u32>,
    before: Vec<Node>,
    names: &'a mut Names,
    all_it_can: bool,
}

impl Lifter<'_> {
    fn visit(&mut self, node: &mut Node) {
        if let Some(survey) = self.liftable(node) {
            let (statements, value, ticket) = ahead_of_need(node.take(), survey.can_fault, self.names);
            self.before.extend(statements);
            *node =
                value.get().after(ticket.map(|ticket| blame(ticket.get(), &survey)).into_iter().collect());
            return;
        }
        if let Kind::Reduce { level, found, .. } = node.kind {
            self.inside.extend(found.map(|found| found.id).into_iter().chain([level.0]));
        }
        deeper(|| node.args.iter_mut().for_each(|arg| self.visit(arg)));
        if let Kind::Let(var) = node.kind {
            let value = &mut node.args[0];
            let last = if value.kind == Kind::Sequence { value.args.last() } else { Some(&*value) };
            match last.map(|last| &last.kind) {
                // A name for what is already outside goes too, so that what uses it can follow.
                Some(&Kind::Var(outer)) if !var.mutable && !self.inside.contains(&outer.id) => {
                    self.before.push(var.define(outer.get()));
                    value.args.pop();
                    *node = Node::block(std::mem::take(&mut value.args));
                }
                _ => _ = self.inside.insert(var.id),
            }
        }
    }

    /// Its survey, if it should move.
    fn liftable(&self, node: &Node) -> Option<Survey> {
        match node.kind {
            Kind::Row(level, _) => return (!self.inside.contains(&level.0)).then(Survey::default),
            // Other threads may share a reduction's work, and they do not have the routine's values.
            Kind::Act(Action::Given(Given::Input(_))) => return Some(Survey::default()),
            Kind::Constant(_) | Kind::Var(_) | Kind::Act(Action::Given(_)) => return None,
            _ if !self.all_it_can || !is_portable(node) => return None,
            _ => {}
        }
        let survey = Survey::of(node);
        let varies = survey.vars.iter().any(|var| self.inside.contains(&var.id))
            || survey.rows.iter().any(|(level, _)| self.inside.contains(&level.0));
        (!varies && !survey.pinned).then_some(survey)
    }
}

//! Moves out of a reduction what does not depend on its members.
//!
//! Reads of an outer level's rows always move, since a reduction's lanes stand for other rows.

use std::collections::HashSet;

use super::dependencies::{Dependencies, ahead_of_need, is_portable, raise_deferred};
use crate::bytecode::{Opcode, Uniform};
use crate::ir::{Kind, Names, Node, deeper};

pub fn move_out(node: &mut Node, names: &mut Names, all_it_can: bool) {
    if let Kind::Reduce { level, outer, .. } = node.kind {
        let mut mover = Mover { inside: HashSet::from([level.0]), before: vec![], names, all_it_can };
        node.args[outer..].iter_mut().for_each(|arg| mover.visit(arg));
        let mut before = mover.before;
        // The source's own arguments come first, since they were written first.
        if !before.is_empty() {
            let mut sources = vec![];
            for arg in &mut node.args[..outer] {
                let var = names.var(arg.class);
                sources.push(var.define(std::mem::replace(arg, var.get())));
            }
            before.splice(0..0, sources);
        }
        deeper(|| before.iter_mut().chain(&mut node.args).for_each(|arg| move_out(arg, names, all_it_can)));
        *node = node.take().after(before);
    } else {
        deeper(|| node.args.iter_mut().for_each(|arg| move_out(arg, names, all_it_can)));
    }
}

struct Mover<'a> {
    /// The variables and levels that vary with the member.
    inside: HashSet<u32>,
    before: Vec<Node>,
    names: &'a mut Names,
    all_it_can: bool,
}

impl Mover<'_> {
    fn visit(&mut self, node: &mut Node) {
        if let Some(needs) = self.invariant(node) {
            let (statements, value, fault_id) = ahead_of_need(node.take(), needs.can_fault, self.names);
            self.before.extend(statements);
            *node = value
                .get()
                .after(fault_id.map(|fault_id| raise_deferred(fault_id.get(), &needs)).into_iter().collect());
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

    /// Its dependencies, if it should move.
    fn invariant(&self, node: &Node) -> Option<Dependencies> {
        match node.kind {
            Kind::Row(level, _) => return (!self.inside.contains(&level.0)).then(Dependencies::default),
            // Other threads may share a reduction's work, and they do not have the routine's values.
            Kind::Act(Opcode::Uniform(Uniform::Input(_))) => return Some(Dependencies::default()),
            Kind::Constant(_) | Kind::Var(_) | Kind::Act(Opcode::Uniform(_)) => return None,
            _ if !self.all_it_can || !is_portable(node) => return None,
            _ => {}
        }
        let needs = Dependencies::of(node);
        let varies = needs.vars.iter().any(|var| self.inside.contains(&var.id))
            || needs.rows.iter().any(|(level, _)| self.inside.contains(&level.0));
        (!varies && !needs.pinned).then_some(needs)
    }
}

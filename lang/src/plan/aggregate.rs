//! Turns messages into sums, where a stage does nothing to a place but add to it.

use std::collections::BTreeSet;

use crate::bytecode::{Addition, Effect, Opcode, RowRead, Target, as_addition};
use crate::ir::{Kind, Level, Node};

/// Adds the places to which a tree sends messages whose order matters.
pub fn find_ordered(root: &Node, ordered: &mut BTreeSet<Target>) {
    root.walk(&mut |node| {
        if let Kind::Act(Opcode::Send(Effect::Write { target, combine })) = node.kind
            && combine.and_then(as_addition).is_none()
        {
            ordered.insert(target);
        }
    });
}

pub fn aggregate(root: &mut Node, ordered: &BTreeSet<Target>) {
    root.rewrite(&mut |node| {
        if let Kind::Act(Opcode::Send(Effect::Write { target, combine: Some(op) })) = node.kind
            && let Some((number, subtracts)) = as_addition(op)
            && !ordered.contains(&target)
        {
            let by_group = match node.args[0].kind {
                Kind::Row(Level::ROOT, RowRead::Group(group)) => Some(group),
                _ => None,
            };
            node.args.drain(..usize::from(by_group.is_some()));
            node.kind = Kind::Act(Opcode::Add(Addition { target, number, subtracts, by_group }));
        }
    });
}

//! Turns messages into sums, where a stage does nothing to a place but add to it.

use std::collections::BTreeSet;

use fief_stdlib::Op;
use fief_stdlib::arithmetic::{ADD_INT, ADD_NUM, SUB_INT, SUB_NUM};

use super::node::{Kind, Level, Node};
use crate::bytecode::{Action, Addition, Effect, Number, RowRead, Target};

/// What an operation adds, and whether it subtracts.
pub fn as_addition(op: Op) -> Option<(Number, bool)> {
    let additions = [
        (&ADD_INT, Number::Int, false),
        (&SUB_INT, Number::Int, true),
        (&ADD_NUM, Number::Num, false),
        (&SUB_NUM, Number::Num, true),
    ];
    additions.into_iter().find(|(known, ..)| *known == op).map(|(_, number, subtracts)| (number, subtracts))
}

/// Adds the places to which a tree sends messages whose order matters.
pub fn find_ordered(root: &Node, ordered: &mut BTreeSet<Target>) {
    root.walk(&mut |node| {
        if let Kind::Act(Action::Send(Effect::Write { target, combine })) = node.kind
            && combine.and_then(as_addition).is_none()
        {
            ordered.insert(target);
        }
    });
}

pub fn accumulate(root: &mut Node, ordered: &BTreeSet<Target>) {
    root.rewrite(&mut |node| {
        if let Kind::Act(Action::Send(Effect::Write { target, combine: Some(op) })) = node.kind
            && let Some((number, subtracts)) = as_addition(op)
            && !ordered.contains(&target)
        {
            let by_group = match node.args[0].kind {
                Kind::Row(Level::ROOT, RowRead::Group(group)) => Some(group),
                _ => None,
            };
            node.args.drain(..usize::from(by_group.is_some()));
            node.kind = Kind::Act(Action::Add(Addition { target, number, subtracts, by_group }));
        }
    });
}

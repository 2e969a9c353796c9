//! What a subtree needs from around it, which decides where else it could be worked out.

use std::collections::HashSet;

use crate::bytecode::{Fold, Opcode, RowRead};
use crate::ir::{Class, Kind, Level, Names, Node, Var};

#[derive(Default)]
pub struct Dependencies {
    /// Variables from outside.
    pub vars: Vec<Var>,
    /// Reads of rows from outside.
    pub rows: Vec<(Level, RowRead)>,
    /// It changes the world or a variable from outside, defines one for outside, exits to a scope outside,
    /// or spends an entity's turns on a loop.
    pub pinned: bool,
    pub can_fault: bool,
    /// A selection in it may pass a limit, and so end the lane.
    pub may_end: bool,
    pub loops: bool,
    pub builds_text: bool,
}

impl Dependencies {
    pub fn of(node: &Node) -> Dependencies {
        let mut needs = Dependencies::default();
        // Variables, labels and levels are numbered together, and a walk meets each before its uses.
        let mut inside = HashSet::new();
        node.walk(&mut |node| match &node.kind {
            Kind::Let(var) => {
                inside.insert(var.id);
                needs.pinned |= var.escapes;
            }
            Kind::Scope(label) => _ = inside.insert(label.0),
            Kind::Var(var) if !inside.contains(&var.id) => needs.vars.push(*var),
            Kind::Row(level, read) if !inside.contains(&level.0) => needs.rows.push((*level, *read)),
            Kind::Assign(var) => needs.pinned |= !inside.contains(&var.id),
            Kind::Exit(label) => needs.pinned |= !inside.contains(&label.0),
            Kind::Repeat => needs.loops = true,
            Kind::Reduce { level, found, .. } => {
                inside.extend(found.map(|found| found.id).into_iter().chain([level.0]));
                needs.loops = true;
                needs.can_fault = true;
                needs.may_end = true;
            }
            Kind::Act(opcode) => {
                needs.pinned |= opcode.changes_world() || matches!(opcode, Opcode::Yield | Opcode::Turns);
                needs.can_fault |= opcode.can_fault();
                needs.may_end |= *opcode == Opcode::Raise { may_end: true };
                needs.builds_text |= matches!(opcode, Opcode::Format(_));
            }
            _ => {}
        });
        needs
    }
}

/// Whether a node gives a value that stands for itself, wherever it is worked out.
pub fn is_portable(node: &Node) -> bool {
    node.class != Class::Nothing && !matches!(node.kind, Kind::Reduce { fold: Fold::Collect(..), .. })
}

/// Statements that work a value out ahead of need, the variable that then holds it, and the one that holds
/// the id of its faults, if it can meet any.
pub fn ahead_of_need(value: Node, can_fault: bool, names: &mut Names) -> (Vec<Node>, Var, Option<Var>) {
    let var = names.var(value.class);
    if !can_fault {
        return (vec![var.define(value)], var, None);
    }
    let fault_id = names.var(Class::Word);
    let defer = Node::statement(Opcode::Defer, vec![]);
    (
        vec![defer, var.define(value), fault_id.define(Node::act(Opcode::Deferred, vec![], Class::Word))],
        var,
        Some(fault_id),
    )
}

/// The statement that makes deferred faults count, for the lanes that reach it.
pub fn raise_deferred(fault_id: Node, deferred: &Dependencies) -> Node {
    Node::statement(Opcode::Raise { may_end: deferred.may_end }, vec![fault_id])
}

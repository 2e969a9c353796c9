//! What a subtree needs from around it, which decides where else it could be worked out.

use std::collections::HashSet;

use crate::bytecode::{Action, Fold, RowRead};
use crate::tree::{Class, Kind, Level, Names, Node, Var};

#[derive(Default)]
pub struct Survey {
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

impl Survey {
    pub fn of(node: &Node) -> Survey {
        let mut survey = Survey::default();
        // Variables, labels and levels are numbered together, and a walk meets each before its uses.
        let mut inside = HashSet::new();
        node.walk(&mut |node| match &node.kind {
            Kind::Let(var) => {
                inside.insert(var.id);
                survey.pinned |= var.escapes;
            }
            Kind::Scope(label) => _ = inside.insert(label.0),
            Kind::Var(var) if !inside.contains(&var.id) => survey.vars.push(*var),
            Kind::Row(level, read) if !inside.contains(&level.0) => survey.rows.push((*level, *read)),
            Kind::Assign(var) => survey.pinned |= !inside.contains(&var.id),
            Kind::Exit(label) => survey.pinned |= !inside.contains(&label.0),
            Kind::Repeat => survey.loops = true,
            Kind::Reduce { level, found, .. } => {
                inside.extend(found.map(|found| found.id).into_iter().chain([level.0]));
                survey.loops = true;
                survey.can_fault = true;
                survey.may_end = true;
            }
            Kind::Act(action) => {
                survey.pinned |= action.changes_world() || matches!(action, Action::Yield | Action::Turns);
                survey.can_fault |= action.can_fault();
                survey.may_end |= *action == Action::Blame { may_end: true };
                survey.builds_text |= matches!(action, Action::Format(_));
            }
            _ => {}
        });
        survey
    }
}

/// Whether a node gives a value that stands for itself, wherever it is worked out.
pub fn is_portable(node: &Node) -> bool {
    node.class != Class::Nothing && !matches!(node.kind, Kind::Reduce { fold: Fold::Collect(..), .. })
}

/// Statements that work a value out ahead of need, the variable that then holds it, and the one that holds
/// the ticket for its faults, if it can meet any.
pub fn ahead_of_need(value: Node, can_fault: bool, names: &mut Names) -> (Vec<Node>, Var, Option<Var>) {
    let var = names.var(value.class);
    if !can_fault {
        return (vec![var.define(value)], var, None);
    }
    let ticket = names.var(Class::Word);
    let hold = Node::statement(Action::Hold, vec![]);
    (
        vec![hold, var.define(value), ticket.define(Node::act(Action::Held, vec![], Class::Word))],
        var,
        Some(ticket),
    )
}

/// The statement that makes held faults count, for the lanes that reach it.
pub fn blame(ticket: Node, held: &Survey) -> Node {
    Node::statement(Action::Blame { may_end: held.may_end }, vec![ticket])
}

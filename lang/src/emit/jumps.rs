//! Branches for one lane, which leaves a scope where a tile would change its mask.

use fief_stdlib::compare::Comparison;

use super::Emitter;
use crate::bytecode::{Address, Leave, Opcode, Operand, Register};
use crate::ir::{Class, Kind, Label, Node, deeper};
use crate::source::Span;

/// A place among the open scopes.
#[derive(Clone, Copy)]
struct Open(usize);

impl Emitter<'_> {
    pub(super) fn with_jumps(&mut self, node: &Node) -> Operand {
        let result = (node.class != Class::Nothing).then(|| self.register(node.class));
        match (&node.kind, &node.args[..]) {
            (Kind::If, [condition, yes, no]) => self.either(condition, [yes, no], result),
            (Kind::Scope(label), [body]) if self.used_labels.contains(label) => {
                self.scope(Some(*label), |emitter, _| _ = emitter.value(body))
            }
            (Kind::Scope(_), [body]) => _ = self.value(body),
            (Kind::Exit(label), _) => self.leave(self.scope_of(*label), None, &[]),
            _ => {
                let (outer, top) = (self.subexpressions.start_afresh(), Address::new(self.code.len()));
                self.scope(None, |emitter, _| {
                    emitter.loops += 1;
                    emitter.value(&node.args[0]);
                    emitter.loops -= 1;
                    emitter.push(Opcode::Jump(top), None, &[], Span::default());
                });
                self.subexpressions.resume(outer, false);
            }
        }
        result.map_or(Operand::Constant(0), Operand::Register)
    }

    fn either(&mut self, condition: &Node, [yes, no]: [&Node; 2], result: Option<Register>) {
        if let Some(label) = yes.lone_exit().filter(|_| no.is_empty_block()) {
            return self.leave_if(self.scope_of(label), condition, true);
        }
        let side = |emitter: &mut Self, side: &Node| {
            let value = emitter.value(side);
            if result.is_some() {
                emitter.push(Opcode::Copy, result, &[value], Span::default());
            }
        };
        self.scope(None, |emitter, both| {
            if no.is_empty_block() {
                emitter.leave_if(both, condition, false);
                return side(emitter, yes);
            }
            emitter.scope(None, |emitter, first| {
                emitter.leave_if(first, condition, false);
                side(emitter, yes);
                emitter.leave(both, None, &[]);
            });
            side(emitter, no);
        });
    }

    /// What it works out is not known after it, since it may have been left early.
    fn scope(&mut self, label: Option<Label>, emit: impl FnOnce(&mut Self, Open)) {
        let (opener, mark) = (self.code.len(), self.subexpressions.mark());
        self.push(Opcode::Scope(0), None, &[], Span::default());
        self.scopes.push(label);
        emit(self, Open(self.scopes.len() - 1));
        self.scopes.pop();
        self.subexpressions.forget_since(mark);
        self.close(opener);
    }

    fn scope_of(&self, label: Label) -> Open {
        Open(self.scopes.iter().rposition(|&name| name == Some(label)).expect("an exit has a scope"))
    }

    fn leave(&mut self, Open(scope): Open, when: Option<(Comparison, bool)>, args: &[Operand]) {
        let inner_scopes = (self.scopes.len() - 1 - scope) as u32;
        self.push(Opcode::Leave(Leave { inner_scopes, when }), None, args, Span::default());
    }

    /// Leaves if the condition gives this. No more of it is worked out than decides that.
    fn leave_if(&mut self, scope: Open, condition: &Node, gives: bool) {
        deeper(|| match (&condition.kind, &condition.args[..]) {
            (_, [_, negated]) if condition.is_negation() => self.leave_if(scope, negated, !gives),
            (Kind::If, [first, second, no]) if no.constant() == Some(0) => {
                self.leave_by_two(scope, [first, second], false, gives)
            }
            (Kind::If, [first, yes, second]) if yes.constant() == Some(1) => {
                self.leave_by_two(scope, [first, second], true, gives)
            }
            (Kind::Sequence, [statements @ .., last]) => {
                statements.iter().for_each(|statement| _ = self.value(statement));
                self.leave_if(scope, last, gives);
            }
            (Kind::Act(Opcode::Compare(comparison)), [a, b]) => {
                let args = [self.value(a), self.value(b)];
                self.leave(scope, Some((*comparison, gives)), &args);
            }
            _ => {
                let args = [self.value(condition), Operand::Constant(0)];
                self.leave(scope, Some((Comparison::Equal, !gives)), &args);
            }
        })
    }

    /// For `and`, which either side decides by giving `false`, and `or`, which either decides by `true`.
    fn leave_by_two(&mut self, scope: Open, [first, second]: [&Node; 2], deciding: bool, gives: bool) {
        if gives == deciding {
            self.leave_if(scope, first, gives);
            return self.leave_if(scope, second, gives);
        }
        self.scope(None, |emitter, decided| {
            emitter.leave_if(decided, first, deciding);
            emitter.leave_if(scope, second, gives);
        });
    }
}

//! Turns the planner's tree into bytecode. Branches become masks of live lanes, or jumps in a routine.

mod jumps;
mod nest;
mod registers;
mod subexpressions;

use fief_store::{ColumnId, Schema};
use foldhash::{HashMap, HashSet};

use crate::bytecode::{
    Address, Instruction, Kernel, Opcode, Operand, Reduction, Register, RegisterType, RowRead, Sent, SentId,
    SentKind,
};
use crate::ir::{Class, Kind, Label, Level, Node, deeper};
use crate::optimisations::{Optimisations, Pass};
use crate::source::Span;
use subexpressions::Subexpressions;

/// Skipping less work than this saves less than the test costs.
const WORTH_A_GUARD: u32 = 4;

/// What a kernel runs on.
#[derive(Clone, Copy)]
pub(crate) enum Width<'a> {
    OneLane,
    /// With the own columns that it stores to.
    Tile(&'a [ColumnId]),
}

/// The tree's value is a `Yield`.
pub(crate) fn emit(root: &Node, width: Width, schema: &Schema, optimisations: Optimisations) -> Kernel {
    let mut used_labels = HashSet::default();
    root.walk(&mut |node| {
        if let Kind::Exit(label) = node.kind {
            used_labels.insert(label);
        }
    });
    let mut emitter = Emitter {
        code: vec![],
        types: vec![RegisterType::Flag],
        uniform: HashSet::default(),
        sent: vec![],
        loops: 0,
        schema,
        vars: HashMap::default(),
        changing: HashSet::default(),
        masks: vec![],
        jumps: matches!(width, Width::OneLane),
        scopes: vec![],
        subexpressions: Subexpressions::new(optimisations.has(Pass::CommonSubexpressions)),
        used_labels,
        written: if let Width::Tile(written) = width { written } else { &[] },
    };
    emitter.open_lanes(root, Level::ROOT);
    emitter.value(root);
    let (mut items, mut code) = (nest::nest(emitter.code), vec![]);
    nest::prune(&mut items, &mut HashSet::default());
    nest::flatten(items, &mut code);
    let mut kernel = registers::allocate(code, &emitter.types, optimisations.has(Pass::LaneCompaction));
    kernel.sent = emitter.sent;
    kernel.is_routine = matches!(width, Width::OneLane);
    kernel
}

struct Emitter<'a> {
    code: Vec<Instruction>,
    /// By register. Words and flags are numbered together until they are allocated.
    types: Vec<RegisterType>,
    /// The registers that are the same in every lane.
    uniform: HashSet<Register>,
    sent: Vec<Sent>,
    /// How many are open.
    loops: usize,
    schema: &'a Schema,
    vars: HashMap<u32, Operand>,
    /// Registers whose value may change, so that a `let` must copy them.
    changing: HashSet<Register>,
    /// The live lanes of each enclosing branch and scope, innermost last.
    masks: Vec<(Register, Option<Label>)>,
    /// Whether the code at hand is for one lane.
    jumps: bool,
    /// The scopes that are open in such code, innermost last.
    scopes: Vec<Option<Label>>,
    subexpressions: Subexpressions,
    used_labels: HashSet<Label>,
    written: &'a [ColumnId],
}

impl Emitter<'_> {
    fn live(&self) -> Register {
        self.masks.last().map_or(Register::Flag(0), |&(mask, _)| mask)
    }

    fn register(&mut self, class: Class) -> Register {
        self.typed_register(match class {
            Class::Flag => RegisterType::Flag,
            Class::Num => RegisterType::Num,
            _ => RegisterType::Int,
        })
    }

    fn typed_register(&mut self, ty: RegisterType) -> Register {
        let index = self.types.len() as u32;
        self.types.push(ty);
        if ty == RegisterType::Flag { Register::Flag(index) } else { Register::Word(index) }
    }

    fn push(&mut self, opcode: Opcode, result: Option<Register>, args: &[Operand], span: Span) {
        let result_type = result.map(|result| self.types[result.index()]);
        let args = args
            .iter()
            .enumerate()
            .map(|(position, &arg)| self.cast(arg, opcode.param_type(position, result_type)));
        let args: Box<[Operand]> = args.collect();
        let is_uniform = opcode.keeps_uniform()
            && args.iter().all(|arg| arg.register().is_none_or(|arg| self.uniform.contains(&arg)));
        self.uniform.extend(result.filter(|_| is_uniform));
        let kind = match &opcode {
            Opcode::Add(addition) => Some(SentKind::Amount(*addition)),
            Opcode::Send(effect) if effect.is_request(self.schema) => Some(SentKind::Request(effect.clone())),
            Opcode::Send(effect) => Some(SentKind::Message(effect.clone())),
            _ => None,
        };
        let sent = SentId::new(self.sent.len());
        let has_one_owner = args
            .first()
            .is_some_and(|owner| owner.register().is_none_or(|owner| self.uniform.contains(&owner)));
        self.sent.extend(kind.map(|kind| Sent {
            kind,
            args: args.len(),
            is_in_loop: self.loops > 0,
            has_one_owner,
            span,
        }));
        self.code.push(Instruction { opcode, result, args, live: self.live(), span, is_uniform, sent });
    }

    /// The same bits in a register of the type that is wanted, as where the dice count a num as a hash.
    fn cast(&mut self, operand: Operand, wanted: Option<RegisterType>) -> Operand {
        match (operand, wanted) {
            (
                Operand::Register(Register::Word(index)),
                Some(wanted @ (RegisterType::Int | RegisterType::Num)),
            ) if self.types[index as usize] != wanted => {
                let copy = self.typed_register(wanted);
                self.push(Opcode::Copy, Some(copy), &[operand], Span::default());
                Operand::Register(copy)
            }
            _ => operand,
        }
    }

    fn fresh(&mut self, opcode: Opcode, class: Class, args: &[Operand]) -> Register {
        let result = self.register(class);
        self.push(opcode, Some(result), args, Span::default());
        result
    }

    fn logic(&mut self, opcode: Opcode, left: Operand, right: Operand) -> Operand {
        Operand::Register(self.fresh(opcode, Class::Flag, &[left, right]))
    }

    /// Starts the code of a kernel or a reduction. The subject is read first, before lanes can be packed.
    fn open_lanes(&mut self, body: &Node, level: Level) {
        let lanes = self.register(Class::Flag);
        self.masks.push((lanes, None));
        self.push(Opcode::Lanes, Some(lanes), &[], Span::default());
        if matches!(body.kind, Kind::Reduce { source, .. } if source.is_rows()) {
            return;
        }
        let mut wants_subject = false;
        body.walk(&mut |node| wants_subject |= node.subject_of() == Some(level));
        if wants_subject {
            let subject = self.fresh(Opcode::Row(RowRead::Subject), Class::Word, &[]);
            self.vars.insert(level.0, Operand::Register(subject));
        }
    }

    /// Emits a node. One that gives nothing gives 0.
    fn value(&mut self, node: &Node) -> Operand {
        deeper(|| match &node.kind {
            Kind::Constant(word) => Operand::Constant(*word),
            Kind::Var(var) => self.vars[&var.id],
            Kind::Row(level, RowRead::Subject) if self.vars.contains_key(&level.0) => self.vars[&level.0],
            Kind::Row(_, read) => self.act(&Opcode::Row(*read), node),
            Kind::Act(opcode) => self.act(opcode, node),
            Kind::Sequence if node.class != Class::Nothing => {
                node.args.iter().fold(Operand::Constant(0), |_, arg| self.value(arg))
            }
            Kind::If | Kind::Scope(_) | Kind::Exit(_) | Kind::Repeat if self.jumps => self.with_jumps(node),
            Kind::If if node.class != Class::Nothing => self.choice(node),
            Kind::Reduce { .. } => self.reduction(node),
            _ => {
                self.statement(node);
                Operand::Constant(0)
            }
        })
    }

    fn statement(&mut self, node: &Node) {
        match node.kind {
            Kind::Let(var) => {
                let mut value = self.value(&node.args[0]);
                if var.mutable || self.may_change(value) {
                    let copy = self.fresh(Opcode::Copy, var.class, &[value]);
                    self.changing.extend(var.mutable.then_some(copy));
                    value = Operand::Register(copy);
                }
                self.vars.insert(var.id, value);
            }
            Kind::Assign(var) => {
                let value = self.value(&node.args[0]);
                if let place @ Operand::Register(register) = self.vars[&var.id]
                    && place != value
                {
                    self.push(Opcode::Move, Some(register), &[value], node.span);
                    self.subexpressions.forget_uses_of(register);
                }
            }
            Kind::Sequence => self.block(&node.args),
            Kind::If => self.branch(&node.args[0], &node.args[1], &node.args[2]),
            Kind::Scope(label) if self.used_labels.contains(&label) => {
                let mask = self.fresh(Opcode::Copy, Class::Flag, &[Operand::Register(self.live())]);
                self.under(mask, Some(label), |emitter| emitter.value(&node.args[0]));
            }
            Kind::Scope(_) => _ = self.value(&node.args[0]),
            Kind::Exit(label) => self.exit(label, self.live()),
            _ => self.repeat(&node.args[0]),
        }
    }

    fn may_change(&self, operand: Operand) -> bool {
        matches!(operand, Operand::Register(register) if self.changing.contains(&register))
    }

    fn act(&mut self, opcode: &Opcode, node: &Node) -> Operand {
        let args: Vec<Operand> = node.args.iter().map(|arg| self.value(arg)).collect();
        if let Some(known) = self.subexpressions.find(opcode, &args) {
            return Operand::Register(known);
        }
        let gives = node.class != Class::Nothing && *opcode != Opcode::Yield;
        let result = gives.then(|| self.register(node.class));
        self.push(opcode.clone(), result, &args, node.span);
        // An own column is read in place, so its register follows later stores.
        if matches!(opcode, Opcode::Row(RowRead::Own(column)) if self.written.contains(column)) {
            self.changing.extend(result);
        }
        self.subexpressions.note(opcode, args, result);
        result.map_or(Operand::Constant(0), Operand::Register)
    }

    /// After a statement that lanes may leave by, the rest is guarded.
    fn block(&mut self, statements: &[Node]) {
        let (mut guards, mark) = (vec![], self.subexpressions.mark());
        for (position, statement) in statements.iter().enumerate() {
            let (start, live) = (self.code.len(), Some(self.live()));
            self.value(statement);
            let may_leave =
                !self.jumps && self.code[start..].iter().any(|instruction| instruction.result == live);
            if may_leave && is_costly(&statements[position + 1..]) {
                guards.push(self.open_guard());
            }
        }
        if !guards.is_empty() {
            self.subexpressions.forget_since(mark);
        }
        guards.into_iter().for_each(|guard| self.close(guard));
    }

    fn open_guard(&mut self) -> usize {
        self.push(Opcode::Guard(Box::default()), None, &[], Span::default());
        self.code.len() - 1
    }

    fn close(&mut self, opener: usize) {
        let here = self.code.len() as u32;
        self.code[opener].opcode.cover_up_to(here);
    }

    /// Emits code for some of the live lanes. What it works out is not known for the others.
    fn under<R>(&mut self, mask: Register, label: Option<Label>, emit: impl FnOnce(&mut Self) -> R) -> R {
        let mark = self.subexpressions.mark();
        self.masks.push((mask, label));
        let result = emit(self);
        self.masks.pop();
        self.subexpressions.forget_since(mark);
        result
    }

    /// Takes lanes out of every mask from the innermost to the label's.
    fn exit(&mut self, label: Label, leaving: Register) {
        let scope =
            self.masks.iter().rposition(|&(_, name)| name == Some(label)).expect("an exit has a scope");
        for position in scope..self.masks.len() {
            let mask = self.masks[position].0;
            self.push(Opcode::AndNot, Some(mask), &[mask, leaving].map(Operand::Register), Span::default());
        }
    }

    /// A condition's value, and whether it is that value's negation that is meant.
    fn condition(&mut self, condition: &Node) -> (Operand, bool) {
        let negated = condition.is_negation();
        (self.value(if negated { &condition.args[1] } else { condition }), negated)
    }

    /// The live lanes in which a flag is set, or is not.
    fn lanes_where(&mut self, flag: Operand, set: bool) -> Register {
        let opcode = if set { Opcode::And } else { Opcode::AndNot };
        self.fresh(opcode, Class::Flag, &[Operand::Register(self.live()), flag])
    }

    fn branch(&mut self, condition: &Node, yes: &Node, no: &Node) {
        let (flag, negated) = self.condition(condition);
        if let Some(label) = yes.lone_exit().filter(|_| no.is_empty_block()) {
            if let Some(&(mask, Some(innermost))) = self.masks.last()
                && innermost == label
            {
                let opcode = if negated { Opcode::And } else { Opcode::AndNot };
                self.push(opcode, Some(mask), &[Operand::Register(mask), flag], Span::default());
            } else {
                let leaving = self.lanes_where(flag, !negated);
                self.exit(label, leaving);
            }
            return;
        }
        // Both masks come first, since one side may change what the condition read.
        let sides = [(yes, !negated), (no, negated)].into_iter().filter(|(side, _)| !side.is_empty_block());
        let sides: Vec<_> = sides.map(|(side, set)| (side, self.lanes_where(flag, set))).collect();
        for (side, mask) in sides {
            self.under(mask, None, |emitter| {
                let guard = is_costly(std::slice::from_ref(side)).then(|| emitter.open_guard());
                emitter.value(side);
                guard.into_iter().for_each(|guard| emitter.close(guard));
            });
        }
    }

    fn choice(&mut self, node: &Node) -> Operand {
        let (flag, negated) = self.condition(&node.args[0]);
        let [mut yes, mut no] = [(&node.args[1], !negated), (&node.args[2], negated)].map(|(side, set)| {
            if matches!(side.kind, Kind::Constant(_) | Kind::Var(_) | Kind::Row(..)) {
                return self.value(side);
            }
            let mask = self.lanes_where(flag, set);
            self.under(mask, None, |emitter| emitter.guarded_values(std::slice::from_ref(side))[0])
        });
        if negated {
            std::mem::swap(&mut yes, &mut no);
        }
        match (node.class, yes, no) {
            (Class::Word | Class::Num, ..) => {
                Operand::Register(self.fresh(Opcode::Select, node.class, &[flag, yes, no]))
            }
            (_, _, Operand::Constant(0)) => self.logic(Opcode::And, flag, yes),
            (_, Operand::Constant(1), _) => self.logic(Opcode::Or, flag, no),
            (_, Operand::Constant(0), _) => self.logic(Opcode::AndNot, no, flag),
            _ => {
                let (yes, no) = (self.logic(Opcode::And, yes, flag), self.logic(Opcode::AndNot, no, flag));
                self.logic(Opcode::Or, yes, no)
            }
        }
    }

    /// Values for the live lanes, which are skipped if they cost much and no lane is live.
    fn guarded_values(&mut self, nodes: &[Node]) -> Vec<Operand> {
        if !is_costly(nodes) {
            return nodes.iter().map(|node| self.value(node)).collect();
        }
        let zero = [Operand::Constant(0)];
        let results: Vec<Register> =
            nodes.iter().map(|node| self.fresh(Opcode::Copy, node.class, &zero)).collect();
        let (guard, mark) = (self.open_guard(), self.subexpressions.mark());
        for (node, &result) in nodes.iter().zip(&results) {
            let value = self.value(node);
            self.push(Opcode::Copy, Some(result), &[value], Span::default());
        }
        self.subexpressions.forget_since(mark);
        self.close(guard);
        results.into_iter().map(Operand::Register).collect()
    }

    fn repeat(&mut self, body: &Node) {
        let outer = self.subexpressions.start_afresh();
        let guard = self.open_guard();
        self.loops += 1;
        self.value(body);
        self.loops -= 1;
        self.push(Opcode::Jump(Address::new(guard)), None, &[], Span::default());
        self.close(guard);
        self.subexpressions.resume(outer, false);
    }

    fn reduction(&mut self, node: &Node) -> Operand {
        let Kind::Reduce { source, ref fold, level, outer, found } = node.kind else {
            unreachable!("not a reduction")
        };
        let args: Vec<Operand> = node.args[..outer].iter().map(|arg| self.value(arg)).collect();
        let result = self.register(node.class);
        let reduction = Reduction { source, fold: fold.clone(), end: 0, inputs: vec![], nested: false };
        self.push(Opcode::Reduce(Box::new(reduction)), Some(result), &args, node.span);
        let (opener, subexpressions) = (self.code.len() - 1, self.subexpressions.start_afresh());

        let jumps = std::mem::take(&mut self.jumps);
        self.open_lanes(node, level);
        let (condition, yielded) = (&node.args[outer], &node.args[outer + 1..]);
        let (flag, live) = (self.value(condition), self.live());
        let values = if flag == Operand::Constant(1) {
            yielded.iter().map(|value| self.value(value)).collect()
        } else {
            self.push(Opcode::And, Some(live), &[Operand::Register(live), flag], Span::default());
            self.guarded_values(yielded)
        };
        self.push(Opcode::Yield, None, &values, Span::default());
        self.masks.pop();
        self.jumps = jumps;

        self.close(opener);
        self.subexpressions.resume(subexpressions, true);
        if let Some(found) = found {
            let flag = self.fresh(Opcode::Found, Class::Flag, &[]);
            self.vars.insert(found.id, Operand::Register(flag));
        }
        Operand::Register(result)
    }
}

fn is_costly(nodes: &[Node]) -> bool {
    let (mut cost, mut stack) = (0, vec![nodes.iter()]);
    while let Some(siblings) = stack.last_mut() {
        let Some(node) = siblings.next() else {
            stack.pop();
            continue;
        };
        cost += match &node.kind {
            Kind::Act(opcode) => opcode.cost(),
            Kind::Assign(_) | Kind::If => 1,
            Kind::Reduce { .. } | Kind::Repeat => WORTH_A_GUARD,
            _ => 0,
        };
        if cost >= WORTH_A_GUARD {
            return true;
        }
        stack.push(node.args.iter());
    }
    false
}

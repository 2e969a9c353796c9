//! Tests and lines of the REPL.

use fief_stdlib::compare::Comparison;
use fief_store::ValueType;

use super::Part;
use super::text::{as_text, quoted};
use super::{Body, Class, Lowering, Node, Var, class_of, yielding};
use crate::bytecode::{Command, Effect, Opcode, Query, Target, Uniform};
use crate::program::{Expr, ExprKind, LocalId, Occasion, Property, Script, StmtKind, TestAction};
use crate::source::Span;

/// A part of a condition whose value is worth showing, if the condition got as far as working it out.
struct Witness {
    value: Var,
    seen: Var,
    ty: ValueType,
    span: Span,
}

fn command(command: Command, args: Vec<Node>, span: Span) -> Node {
    Node::effect(Effect::Command(command), args).at(span)
}

impl<'a> Lowering<'_, 'a> {
    /// Takes the inherited `let`s from the routine's values, and puts the lasting ones after them.
    pub fn query(&mut self, script: &'a Script, value: &'a crate::program::Expr) -> Node {
        let (end, mut out) = self.enter_script(script);
        let result = self.names.mutable(crate::ir::Class::Word);
        out.push(result.define_as_zero());
        out.push(end.scope(vec![result.assign(self.word(value))]));
        super::yielding(vec![result.get()], out)
    }

    fn enter_script(&mut self, script: &'a Script) -> (crate::ir::Label, Vec<Node>) {
        self.start_dice(&["test"], Node::uniform(Uniform::Statements), None);
        let (end, mut out) = (self.label(), vec![]);
        self.body = Body { locals: &script.locals, end: Some(end), ..Body::default() };
        for (slot, local) in script.locals[..script.inherited].iter().enumerate() {
            let value = Node::uniform(Uniform::Input(slot as u32)).into_class(class_of(local.ty.value));
            self.define(LocalId::new(slot), value, &mut out);
        }
        (end, out)
    }

    pub fn script(&mut self, script: &'a Script, lasting: &[LocalId]) -> Node {
        let (end, mut out) = self.enter_script(script);
        for statement in &script.body {
            let mut nodes = vec![];
            self.statement(statement, &mut nodes);
            let has = |opcode: Opcode| nodes.iter().any(|node| node.has_opcode(&opcode));
            let only_advances = matches!(&statement.kind, StmtKind::Test(test) if matches!(**test, TestAction::Advance { until: None, .. }));
            let may_fail_after_days = !only_advances && has(Opcode::Do(Effect::Command(Command::Day)));
            let rolls = has(Opcode::Uniform(Uniform::Statements));
            out.push(command(Command::Start { may_fail_after_days }, vec![], statement.span));
            out.extend(nodes);
            out.push(command(Command::Settle { rolls }, vec![], statement.span));
        }
        for (slot, local) in (script.inherited as u32..).zip(lasting) {
            let value =
                self.body.bindings.get(local).map_or(Node::word(0), |value| value.clone().into_word());
            out.push(Node::statement(
                Opcode::Output(slot, script.locals[local.index()].ty.value),
                vec![value],
            ));
        }
        yielding(vec![], vec![end.scope(out)])
    }

    pub(super) fn test_statement(&mut self, test: &'a TestAction, span: Span) -> Node {
        match test {
            TestAction::Advance { to, until } => self.advance(to, until.as_ref(), span),
            TestAction::Expect { condition, message } => {
                let mut out = vec![];
                let (holds, mut failure) = self.witnessed(condition, &mut out);
                failure.push(command(Command::FailExpect, self.words(message), condition.span));
                out.push(Node::when(holds.not(), failure));
                Node::block(out)
            }
            TestAction::Show(values) => command(Command::Show, vec![self.shown(values, span)], span),
            TestAction::ShowTable(selection, columns, total) => {
                let rows = self.for_each(selection, |lowering| {
                    vec![command(
                        Command::ShowRow,
                        columns.iter().map(|(_, cell)| lowering.shown_value(cell)).collect(),
                        span,
                    )]
                });
                let headings = columns.iter().map(|(heading, _)| heading.clone()).collect();
                Node::block(vec![rows, command(Command::ShowTable(headings), self.words(total), span)])
            }
            TestAction::FireNow(occasion, option) => {
                command(Command::FireNow(occasion.event, *option), self.occasion(occasion), span)
            }
            TestAction::Control(entity) => entity.ty.table().map_or(Node::block(vec![]), |table| {
                let target = Target::Variable(self.planner.marks.controlled[table.index()]);
                Node::effect(Effect::Write { target, combine: None }, vec![self.value(entity), Node::word(1)])
            }),
            TestAction::Choose(event, option) => command(Command::Choose(*event, *option), vec![], span),
            TestAction::Why(occasion) => command(Command::Why(occasion.event), self.occasion(occasion), span),
            TestAction::WhyValue(value) => {
                Node::block(vec![self.why_value(value), command(Command::WhyValue, vec![], span)])
            }
            TestAction::Preview(occasion) => {
                command(Command::Preview(occasion.event), self.occasion(occasion), span)
            }
        }
    }

    fn advance(&mut self, to: &'a Expr, until: Option<&'a Expr>, span: Span) -> Node {
        let (met, ran_out, mut out) = (self.label(), self.label(), vec![]);
        let to = self.value(to);
        let is_ahead =
            Node::compare(Comparison::Less, Node::uniform(Uniform::Today), self.bind(to, &mut out));
        let mut day = vec![ran_out.exit_unless(is_ahead), command(Command::Day, vec![], span)];
        day.extend(until.map(|until| met.exit_unless(self.value(until).not())));
        out.push(ran_out.scope(vec![Node::repeat(day)]));
        if let Some(until) = until {
            let (holds, witnesses) = self.witnessed(until, &mut out);
            out.extend([
                Node::block(vec![holds]),
                Node::block(witnesses),
                command(Command::FailAdvance, vec![], until.span),
            ]);
        }
        met.scope(out)
    }

    /// A condition, and the statements that report the values that it met.
    fn witnessed(&mut self, condition: &'a Expr, out: &mut Vec<Node>) -> (Node, Vec<Node>) {
        let mut witnesses = vec![];
        let holds = self.watch(condition, true, &mut witnesses);
        out.extend(
            witnesses.iter().flat_map(|witness| [witness.value, witness.seen]).map(Var::define_as_zero),
        );
        let report = witnesses.iter().map(|&Witness { value, seen, ty, span }| {
            let text = match ty {
                ValueType::Text => quoted(value.get(), span),
                _ => as_text(value.get(), ty, span),
            };
            Node::when(seen.get(), vec![command(Command::Witness, vec![text], span)])
        });
        (holds, report.collect())
    }

    fn watch(&mut self, condition: &'a Expr, is_whole: bool, witnesses: &mut Vec<Witness>) -> Node {
        match &condition.kind {
            ExprKind::Not(inner) => self.watch(inner, is_whole, witnesses).not(),
            ExprKind::And(sides) => {
                self.watch(&sides[0], false, witnesses).and(self.watch(&sides[1], false, witnesses))
            }
            ExprKind::Or(sides) => {
                self.watch(&sides[0], false, witnesses).or(self.watch(&sides[1], false, witnesses))
            }
            ExprKind::Compare(relation, sides) => {
                let values = [self.witness(&sides[0], witnesses), self.witness(&sides[1], witnesses)];
                self.compare(*relation, sides[0].ty.value, values)
            }
            ExprKind::In(value, source) => {
                let value = self.witness(value, witnesses);
                self.membership(value, source)
            }
            ExprKind::Property(Property::Exists, entity) if let Some(table) = entity.ty.table() => {
                let entity = self.witness(entity, witnesses);
                self.exists(table, entity)
            }
            _ if is_whole => self.value(condition),
            _ => self.witness(condition, witnesses),
        }
    }

    fn witness(&mut self, expr: &'a Expr, witnesses: &mut Vec<Witness>) -> Node {
        let node = self.value(expr);
        let mut written = expr;
        while let ExprKind::Apply(_, args) = &written.kind
            && let [only] = &args[..]
            && only.span == written.span
        {
            written = only;
        }
        if matches!(written.kind, ExprKind::Constant(_) | ExprKind::Text(_) | ExprKind::Key(..)) {
            return node;
        }
        let (value, seen) = (self.names.mutable(node.class), self.names.mutable(Class::Flag));
        witnesses.push(Witness { value, seen, ty: expr.ty.value, span: expr.span });
        value.get().after(vec![value.assign(node), seen.assign(Node::flag(true))])
    }

    /// Lowers with an event as the body, as it would be on its next try. `lower` is given the entities
    /// that must be present for it to start, as flags.
    fn as_if_fired(
        &mut self,
        occasion: &'a Occasion,
        out: &mut Vec<Node>,
        lower: impl FnOnce(&mut Self, Node) -> Node,
    ) -> Node {
        let mut values: Vec<Node> =
            self.occasion(occasion).into_iter().map(|arg| self.bind(arg, out)).collect();
        // A name of its own, so that the event does not take a selection's row for its own.
        let this = self.names.var(Class::Word);
        out.push(this.define(values.remove(0)));
        let attempt = Node::query(Query::NextTry(occasion.event), vec![this.get()]);
        let dice = self.dice.clone();
        let lowered = self.within(Body::default(), |lowering| {
            let event = lowering.enter_event(occasion.event, None, this.get(), attempt, values.clone(), out);
            let params = event.locals.iter().zip(values).filter(|(param, _)| !param.ty.optional);
            let needed = params.filter_map(|(param, value)| Some((param.ty.table()?, value)));
            let needed = event.table.map(|table| (table, this.get())).into_iter().chain(needed);
            let may_start = needed
                .fold(Node::flag(!event.disabled), |all, (table, x)| all.and(lowering.present(table, x)));
            lower(lowering, may_start)
        });
        self.dice = dice;
        lowered
    }

    pub(super) fn can(&mut self, occasion: &'a Occasion) -> Node {
        let (stop, passes) = (self.label(), self.names.mutable(Class::Flag));
        let mut out = vec![passes.define_as_zero()];
        let head = self.as_if_fired(occasion, &mut out, |lowering, may_start| {
            let mut head = vec![stop.exit_unless(may_start)];
            head.extend(lowering.silent_head(occasion.event, Part::Whole, stop));
            head.push(passes.assign(Node::flag(true)));
            stop.scope(head)
        });
        out.push(head);
        passes.get().after(out)
    }
}

//! Statements.

use fief_stdlib::Op;
use fief_stdlib::compare::Comparison;
use fief_store::{ColumnId, OnRemoval};

use super::dice::NO_SCORE;
use super::{Class, Kind, Level, Lowering, Mode, Node};
use crate::bytecode::{Effect, Opcode, Target, Uniform};
use crate::plan::preview;
use crate::program::{Block, Expr, Occasion, Place, RollPlace, Spawn, Stmt, StmtKind};
use crate::source::Span;

impl<'a> Lowering<'_, 'a> {
    pub(super) fn block(&mut self, block: &'a Block) -> Vec<Node> {
        let mut out = vec![];
        for statement in block {
            self.statement(statement, &mut out);
        }
        out
    }

    pub(super) fn statement(&mut self, statement: &'a Stmt, out: &mut Vec<Node>) {
        self.counted(statement.span, |lowering| lowering.uncounted_statement(statement, out));
    }

    fn uncounted_statement(&mut self, statement: &'a Stmt, out: &mut Vec<Node>) {
        let span = statement.span;
        let node = match &statement.kind {
            StmtKind::Let(local, value) => {
                let value = self.named_value(*local, value, statement.span);
                return self.define(*local, value, out);
            }
            StmtKind::Assign { place, combine, value, until } => {
                self.assign(place, *combine, value, until.as_ref(), span)
            }
            StmtKind::Insert { list, owner, member, until } => {
                self.change(Effect::Insert(*list), owner.as_ref(), std::iter::once(member).chain(until))
            }
            StmtKind::Delete { variable, owner, member } => {
                self.change(Effect::Delete(*variable), owner.as_ref(), [member])
            }
            StmtKind::Clear { variable, owner } => self.change(Effect::Clear(*variable), owner.as_ref(), []),
            StmtKind::Unpair(table, ends) => self.request(Effect::Unpair(*table), &**ends),
            StmtKind::If(arms, otherwise) => self.branches(arms, otherwise),
            StmtKind::For(selection, body) => {
                self.unexplained(|lowering| lowering.for_each(selection, |lowering| lowering.block(body)))
            }
            StmtKind::Break => self.body.loops[self.body.loops.len() - 1].0.exit(),
            StmtKind::Continue => self.body.loops[self.body.loops.len() - 1].1.exit(),
            StmtKind::Return(value) => {
                if let Some((result, value)) = self.body.result.zip(value.as_ref()) {
                    out.push(result.assign(self.value(value)));
                }
                self.end_body()
            }
            StmtKind::Call(call) => Node::block(vec![self.call(call)]),
            StmtKind::Spawn(spawn) => self.spawn(spawn),
            StmtKind::Remove(entity) => match entity.ty.table() {
                Some(table) => self.request(Effect::Remove(table), [entity]),
                None => return,
            },
            StmtKind::Fire { occasion, due } => {
                let mut args = self.occasion(occasion);
                args.insert(1, due.as_ref().map_or(Node::uniform(Uniform::Today), |due| self.value(due)));
                self.effect(Effect::Fire(occasion.event), args, false)
            }
            StmtKind::OneOf(arms) => self.one_of(arms),
            StmtKind::Log(text) => self.request(Effect::Log, [text]),
            StmtKind::Tell(text, body) => {
                // Only a preview works the text out, but its symbols must be known by then.
                let (text, body) = (self.words(text), Node::block(self.block(body)));
                if self.previews { preview::hidden(body, text) } else { body }
            }
            StmtKind::Test(test) => self.test_statement(test, span),
        };
        out.push(node.at(span));
    }

    fn end_body(&self) -> Node {
        self.body.end.map_or(Node::block(vec![]), |end| end.exit())
    }

    /// The entity and then the parameters.
    pub(super) fn occasion(&mut self, occasion: &'a Occasion) -> Vec<Node> {
        let mut args = vec![self.owner(occasion.target.as_ref())];
        args.extend(self.words(&occasion.args));
        args
    }

    /// `is_the_worlds` is for a write to one of the world's variables.
    fn effect(&self, effect: Effect, args: Vec<Node>, is_the_worlds: bool) -> Node {
        let at_once = self.mode == Mode::Direct || self.mode == Mode::Once && is_the_worlds;
        Node::statement(if at_once { Opcode::Do(effect) } else { Opcode::Send(effect) }, args)
    }

    fn request(&mut self, effect: Effect, args: impl IntoIterator<Item = &'a Expr>) -> Node {
        let args = self.words(args);
        self.effect(effect, args, false)
    }

    /// A write to a variable.
    fn change(
        &mut self,
        effect: Effect,
        owner: Option<&'a Expr>,
        rest: impl IntoIterator<Item = &'a Expr>,
    ) -> Node {
        let mut args = vec![self.owner(owner)];
        args.extend(self.words(rest));
        self.effect(effect, args, owner.is_none())
    }

    fn assign(
        &mut self,
        place: &'a Place,
        combine: Option<Op>,
        value: &'a Expr,
        until: Option<&'a Expr>,
        span: Span,
    ) -> Node {
        let combined = |old: Node, value: Node| match combine {
            Some(op) => Node::apply(op, vec![old, value]).at(span),
            None => value,
        };
        match place {
            Place::Local(local) => {
                let old = self.body.bindings[local].clone();
                let Kind::Var(var) = old.kind else { unreachable!("only a `let` is assigned to") };
                var.assign(combined(old, self.value(value)))
            }
            Place::Column(column, owner) => {
                let (owner, new) = (self.value(owner), self.word(value));
                let is_grouping = self.schema()[self.schema()[*column].table].grouped_by == Some(*column);
                if owner.subject_of() == Some(Level::ROOT) && !is_grouping {
                    let new = combined(self.column(*column, owner), new);
                    Node::statement(Opcode::Store(*column), vec![self.storable(*column, new)])
                } else {
                    self.effect(
                        Effect::Write { target: Target::Column(*column), combine },
                        vec![owner, new],
                        false,
                    )
                }
            }
            Place::Variable(variable, owner) => {
                let write = Effect::Write { target: Target::Variable(*variable), combine };
                self.change(write, owner.as_ref(), std::iter::once(value).chain(until))
            }
            Place::Entry { map, owner, key } => self.change(
                Effect::WriteEntry { map: *map, combine },
                owner.as_ref(),
                [key, value].into_iter().chain(until),
            ),
        }
    }

    /// A removed entity empties a link that clears.
    fn storable(&mut self, column: ColumnId, value: Node) -> Node {
        let declared = &self.schema()[column];
        match declared.target().filter(|_| declared.on_removal() == Some(OnRemoval::Clear)) {
            Some(target) => self.or_empty(target, value),
            None => value,
        }
    }

    fn branches(&mut self, arms: &'a [(Expr, Block)], otherwise: &'a Block) -> Node {
        if let [(condition, body)] = arms {
            let (condition, body) = (self.value(condition), self.block(body));
            return Node::choose(condition, Node::block(body), Node::block(self.block(otherwise)));
        }
        // A flat list, so that a long chain of `else if` is not a deep tree.
        let (done, mut out) = (self.label(), vec![]);
        for (condition, body) in arms {
            let (condition, mut body) = (self.value(condition), self.block(body));
            body.push(done.exit());
            out.push(Node::when(condition, body));
        }
        out.extend(self.block(otherwise));
        done.scope(out)
    }

    fn one_of(&mut self, arms: &'a [(RollPlace, Expr, Block)]) -> Node {
        if self.previews {
            let weights = arms.iter().map(|(_, weight, _)| self.finite(weight)).collect();
            return preview::one_of(
                weights,
                arms.iter().map(|(.., body)| Node::block(self.block(body))).collect(),
            );
        }
        let (best, chosen) = (self.names.mutable(Class::Word), self.names.mutable(Class::Word));
        let mut out = vec![best.define(Node::word(NO_SCORE)), chosen.define_as_zero()];
        for (number, (place, weight, _)) in (1..).zip(arms) {
            let score = self.score(*place, weight);
            let score = self.bind(score, &mut out);
            let is_better = Node::compare(Comparison::Less, best.get(), score.clone());
            out.push(Node::when(is_better, vec![best.assign(score), chosen.assign(Node::word(number))]));
        }
        for (number, (.., body)) in (1..).zip(arms) {
            out.push(Node::when(
                Node::compare(Comparison::Equal, chosen.get(), Node::word(number)),
                self.block(body),
            ));
        }
        Node::block(out)
    }

    fn spawn(&mut self, spawn: &'a Spawn) -> Node {
        let columns = spawn.fields.iter().map(|(column, _)| *column).collect();
        let effect =
            Effect::Spawn { table: spawn.table, template: spawn.template, columns, key: spawn.key.clone() };
        self.request(effect, spawn.fields.iter().map(|(_, value)| value).chain(spawn.until.as_deref()))
    }

    /// A cancelled spawn ends the body.
    pub(super) fn spawn_with_handle(&mut self, spawn: &'a Spawn, whole: &Expr) -> Node {
        let mut out = vec![];
        let spawned = Node { class: Class::Word, ..self.spawn(spawn) }.at(whole.span);
        let handle = self.bind(spawned, &mut out);
        out.push(Node::when(handle.clone().into_class(Class::Flag).not(), vec![self.end_body()]));
        handle.after(out)
    }
}

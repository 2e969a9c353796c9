//! Expressions.

use fief_stdlib::FaultKind;
use fief_stdlib::Op;
use fief_stdlib::compare::Comparison;
use fief_store::{ColumnId, Entity, TableId, ValueType, VariableId};

use super::{Class, Level, Lowering, Node, class_of};
use crate::bytecode::{Opcode, Query, RowRead, Symbol, Uniform};
use crate::program::{Expr, ExprKind, Property, Relation};
use crate::source::Span;

impl<'a> Lowering<'_, 'a> {
    pub(super) fn value(&mut self, expr: &'a Expr) -> Node {
        let lowered = self.counted(expr.span, |lowering| {
            let value = match lowering.explains {
                Some(level) => lowering.explained(expr, level),
                None => lowering.uncounted_value(expr),
            };
            match expr.ty.table() {
                Some(table) if !lowering.has_guards && !expr.ty.optional => {
                    lowering.required(table, value, expr.span)
                }
                _ => value,
            }
        });
        lowered.unwrap_or_else(|| Node::zero(class_of(expr.ty.value)))
    }

    pub(super) fn word(&mut self, expr: &'a Expr) -> Node {
        self.value(expr).into_word()
    }

    pub(super) fn words(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<Node> {
        exprs.into_iter().map(|expr| self.word(expr)).collect()
    }

    /// A variable's owner, which without an expression is the world.
    pub(super) fn owner(&mut self, owner: Option<&'a Expr>) -> Node {
        owner.map_or(Node::word(Entity::WORLD.0), |owner| self.value(owner))
    }

    pub(super) fn uncounted_value(&mut self, expr: &'a Expr) -> Node {
        let class = class_of(expr.ty.value);
        match &expr.kind {
            ExprKind::Constant(word) if class == Class::Flag => Node::flag(*word != 0),
            ExprKind::Constant(word) => Node::word(*word).into_class(class),
            ExprKind::Text(text) => self.literal(text, expr.span),
            ExprKind::Format(parts) => self.format(parts, expr.span),
            ExprKind::Local(local) => self.body.bindings[local].clone(),
            ExprKind::This => {
                self.body.this.clone().expect("the checker allows `self` only where there is one")
            }
            ExprKind::Today => Node::uniform(Uniform::Today),
            ExprKind::StartDate => Node::uniform(Uniform::StartDate),
            ExprKind::Key(table, key) => {
                let first = self.symbol(Symbol::Key(*table, key.clone()));
                if self.schema()[*table].dynamic {
                    Node::query(Query::LastHolder(*table), vec![first])
                } else {
                    first
                }
            }
            ExprKind::DaysLeft { variable, owner, key } => {
                let args = [vec![self.owner(owner.as_deref())], self.words(key.as_deref())].concat();
                Node::query(Query::DaysLeft(*variable), args)
            }
            ExprKind::AtSeat(table, seat) => self.at_seat(*table, seat, expr.span),
            ExprKind::Column(column, owner) => {
                let owner = self.value(owner);
                self.column(*column, owner)
            }
            ExprKind::Variable(variable, owner) => {
                let owner = self.owner(owner.as_deref());
                self.variable(*variable, owner).into_class(class)
            }
            ExprKind::Entry { map, owner, key } => {
                let args = vec![self.owner(owner.as_deref()), self.word(key)];
                Node::query(Query::Entry(*map), args).into_class(class)
            }
            ExprKind::Pair(table, ends) => Node::query(Query::Pair(*table), self.words(&**ends)),
            ExprKind::Property(property, entity) => self.property(*property, entity, expr),
            ExprKind::Apply(op, args) if *op == Op::Whole => self.value(&args[0]),
            ExprKind::Apply(op, args) => Node::apply(*op, self.words(args)).at(expr.span).into_class(class),
            ExprKind::Roll(place) => self.roll(*place),
            ExprKind::Compare(relation, sides) => {
                let sides_ty = sides[0].ty.value;
                let sides = [self.value(&sides[0]), self.value(&sides[1])];
                self.compare(*relation, sides_ty, sides)
            }
            ExprKind::In(value, source) => {
                let value = self.value(value);
                self.membership(value, source)
            }
            ExprKind::Not(flag) => self.value(flag).not(),
            ExprKind::And(sides) => self.value(&sides[0]).and(self.value(&sides[1])),
            ExprKind::Or(sides) => self.value(&sides[0]).or(self.value(&sides[1])),
            ExprKind::Let(named, last) => {
                let mut out = vec![];
                for (local, value) in named {
                    // As variables they stay in place. Hoisting would follow each back through all before it.
                    let (value, var) = (self.value(value), self.names.mutable(class_of(value.ty.value)));
                    out.push(var.define(value));
                    self.body.bindings.insert(*local, var.get());
                }
                self.value(last).after(out)
            }
            ExprKind::If(parts) => {
                Node::choose(self.value(&parts[0]), self.value(&parts[1]), self.value(&parts[2]))
            }
            ExprKind::Fallback(sides) => {
                let [value, fallback] = &**sides;
                let present = |lowering: &mut Self| match value.ty.optional {
                    true => lowering.require(value),
                    false => lowering.value(value),
                };
                self.fallback(class, present, |lowering| lowering.value(fallback))
            }
            ExprKind::Require(entity) => self.require(entity),
            ExprKind::Call(call) => self.call(call),
            ExprKind::Aggregate(aggregate) => self.aggregate(aggregate, expr),
            ExprKind::Spawn(spawn) => self.spawn_with_handle(spawn, expr),
            ExprKind::Host(call, args) => {
                Node::act(Opcode::Host(call.clone()), self.words(args), Class::Word)
                    .at(expr.span)
                    .into_class(class)
            }
            ExprKind::HostOutput(position) => {
                Node::act(Opcode::HostOutput, vec![self.value(position)], Class::Word).into_class(class)
            }
            ExprKind::Can(occasion) => self.can(occasion),
            ExprKind::Fired(event, entity) => {
                Node::query(Query::Fired(*event, entity.is_some()), self.words(entity.as_deref()))
            }
        }
    }

    pub(super) fn text(&mut self, text: &str) -> Node {
        if text.is_empty() { Node::word(0) } else { self.symbol(Symbol::Text(text.into())) }
    }

    pub(super) fn column(&self, column: ColumnId, owner: Node) -> Node {
        let word = match owner.subject_of() {
            Some(Level::ROOT) => Node::row(Level::ROOT, RowRead::Own(column)),
            Some(level) => Node::row(level, RowRead::Column(column)),
            None => Node::query(Query::Column(column), vec![owner]),
        };
        word.into_class(class_of(self.schema()[column].ty))
    }

    /// As a word.
    pub(super) fn variable(&self, variable: VariableId, owner: Node) -> Node {
        match owner.subject_of() {
            Some(level) => Node::row(level, RowRead::Variable(variable)),
            None => Node::query(Query::Variable(variable), vec![owner]),
        }
    }

    pub(super) fn exists(&self, table: TableId, entity: Node) -> Node {
        let declared = &self.schema()[table];
        if declared.dynamic || declared.is_archive() {
            Node::query(Query::Exists(table), vec![entity])
        } else {
            entity.into_class(Class::Flag)
        }
    }

    /// Whether a source would give it.
    pub(super) fn present(&self, table: TableId, entity: Node) -> Node {
        match self.schema()[table].dynamic {
            true => Node::query(Query::Present(table), vec![entity]),
            false => self.exists(table, entity),
        }
    }

    /// The entity if it exists, and else the empty link.
    pub(super) fn or_empty(&mut self, table: TableId, entity: Node) -> Node {
        let mut out = vec![];
        let entity = self.bind(entity, &mut out);
        Node::choose(self.exists(table, entity.clone()), entity, Node::word(0)).after(out)
    }

    fn at_seat(&mut self, table: TableId, seat: &'a Expr, span: Span) -> Node {
        let seat = vec![self.value(seat)];
        if self.schema()[table].dynamic {
            Node::query(Query::Occupant(table), seat)
        } else if self.missing_fault == FaultKind::MissingRow {
            self.required(table, Node::query(Query::Occupant(table), seat), span)
        } else {
            Node::query(Query::NearestOccupant(table), seat).at(span)
        }
    }

    fn property(&mut self, property: Property, entity: &'a Expr, whole: &Expr) -> Node {
        let value = self.value(entity);
        // The word `nobody` alone has no table.
        let Some(table) = entity.ty.table() else { return Node::zero(class_of(whole.ty.value)) };
        match property {
            Property::Seat => Node::apply(Op::Seat, vec![value]),
            Property::Key => Node::query(Query::Key(table), vec![value]),
            Property::Exists => self.exists(table, value),
            Property::Leaving => Node::query(Query::Leaving(table), vec![value]),
            Property::Controlled => self.controlled(table, value),
            Property::DaysLeft => {
                let mark = self.planner.marks.timed[table.index()];
                mark.map_or(Node::word(0), |mark| Node::query(Query::DaysLeft(mark), vec![value]))
            }
            // The dice count a row that was brought back as a new one.
            Property::KeyHash if self.schema()[table].dynamic => {
                Node::query(Query::TextIdentity, vec![Node::query(Query::Key(table), vec![value])])
            }
            Property::KeyHash => Node::query(Query::Identity(table), vec![value]),
            Property::Archived => self.or_empty(whole.ty.table().unwrap_or(table), value),
        }
    }

    pub(super) fn controlled(&self, table: TableId, entity: Node) -> Node {
        self.variable(self.planner.marks.controlled[table.index()], entity).into_class(Class::Flag)
    }

    pub(super) fn compare(&mut self, relation: Relation, ty: ValueType, sides: [Node; 2]) -> Node {
        let [mut left, mut right] = sides.map(Node::into_word);
        let mut out = vec![];
        // There is no `>`, nor a `<=` of texts: the sides swap instead, after the left one is worked out.
        let swaps = match ty {
            ValueType::Text => matches!(relation, Relation::Greater | Relation::AtMost),
            _ => matches!(relation, Relation::Greater | Relation::AtLeast),
        };
        if swaps {
            if !left.args.is_empty() && !right.args.is_empty() {
                left = self.bind(left, &mut out);
            }
            std::mem::swap(&mut left, &mut right);
        }
        let is_equality = matches!(relation, Relation::Equal | Relation::NotEqual);
        let is_strict = matches!(relation, Relation::Less | Relation::Greater);
        let comparison = match ty {
            ValueType::Text if is_equality => Err(Query::SameText),
            ValueType::Text => Err(Query::TextBefore),
            ValueType::Num if relation == Relation::Near => Ok(Comparison::Near),
            ValueType::Num if is_equality => Ok(Comparison::EqualNum),
            ValueType::Num => Ok(if is_strict { Comparison::LessNum } else { Comparison::AtMostNum }),
            ValueType::Entity(_) if is_equality => Ok(Comparison::SameEntity),
            _ if is_equality => Ok(Comparison::Equal),
            _ => Ok(if is_strict { Comparison::Less } else { Comparison::AtMost }),
        };
        let test = match comparison {
            Ok(comparison) => Node::compare(comparison, left, right),
            Err(query) => Node::query(query, vec![left, right]),
        };
        let negates = relation == Relation::NotEqual || ty == ValueType::Text && !is_equality && !is_strict;
        if negates { test.not() } else { test }.after(out)
    }

    fn require(&mut self, entity: &'a Expr) -> Node {
        let value = self.value(entity);
        match entity.ty.table() {
            Some(table) => self.required(table, value, entity.span),
            None => value,
        }
    }

    fn required(&mut self, table: TableId, entity: Node, span: Span) -> Node {
        let mut out = vec![];
        let entity = self.bind(entity, &mut out);
        out.push(self.missing_unless(self.exists(table, entity.clone()), span));
        entity.after(out)
    }

    pub(super) fn missing_unless(&self, present: Node, span: Span) -> Node {
        match self.body.missing {
            Some(label) => label.exit_unless(present),
            None => Node::when(
                present.not(),
                vec![Node::statement(Opcode::Fault(self.missing_fault), vec![]).at(span)],
            ),
        }
    }

    /// The first value, or the second where that is missing.
    pub(super) fn fallback(
        &mut self,
        class: Class,
        first: impl FnOnce(&mut Self) -> Node,
        second: impl FnOnce(&mut Self) -> Node,
    ) -> Node {
        let (result, done, missing) = (self.names.mutable(class), self.label(), self.label());
        let outer = self.body.missing.replace(missing);
        let first = first(self);
        self.body.missing = outer;
        let second = second(self);
        if second.constant().is_some() {
            return result
                .get()
                .after(vec![result.define(second), missing.scope(vec![result.assign(first)])]);
        }
        let attempt = missing.scope(vec![result.assign(first), done.exit()]);
        result.get().after(vec![result.define_as_zero(), done.scope(vec![attempt, result.assign(second)])])
    }
}

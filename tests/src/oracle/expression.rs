//! Expressions.

use std::cmp::Ordering;

use fief_lang::program::{Call, Expr, ExprKind, LocalId, Printed, Property, Relation, SourceKind, TextPart};
use fief_lang::source::Span;
use fief_stdlib::FaultKind;
use fief_stdlib::calendar::{Date, Duration};
use fief_stdlib::compare::Comparison;
use fief_stdlib::print::Style;
use fief_store::{Entity, Shape, TableId, ValueType, Word};

use super::{Exit, Oracle, Outcome, Scope};

impl Oracle<'_> {
    pub(super) fn values<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        scope: &mut Scope,
    ) -> Outcome<Vec<Word>> {
        exprs.into_iter().map(|expr| self.value(expr, scope)).collect()
    }

    pub(super) fn holds(&mut self, condition: &Expr, scope: &mut Scope) -> Outcome<bool> {
        Ok(self.value(condition, scope)? != 0)
    }

    pub(super) fn owner(&mut self, owner: Option<&Expr>, scope: &mut Scope) -> Outcome {
        owner.map_or(Ok(Entity::WORLD.0), |owner| self.value(owner, scope))
    }

    /// A value, and whether it is the rule's own row.
    pub(super) fn subject(&mut self, expr: &Expr, scope: &mut Scope) -> Outcome<(Word, bool)> {
        Ok(match &expr.kind {
            ExprKind::This => scope.this,
            ExprKind::Local(local) => scope.locals[local],
            _ => (self.value(expr, scope)?, false),
        })
    }

    pub(super) fn value(&mut self, expr: &Expr, scope: &mut Scope) -> Outcome {
        Ok(match &expr.kind {
            ExprKind::Constant(word) => *word,
            ExprKind::Text(text) => self.intern(text),
            ExprKind::Format(parts) => self.format(parts, scope)?,
            ExprKind::Local(_) | ExprKind::This => self.subject(expr, scope)?.0,
            ExprKind::Today => self.today.word(),
            ExprKind::StartDate => self.start.word(),
            ExprKind::Key(table, key) => self.seen().keys[&(*table, key.to_string())],
            ExprKind::AtSeat(table, seat) => {
                let seat = self.value(seat, scope)? as i64;
                self.at_seat(*table, seat, expr.span, scope)?
            }
            ExprKind::Column(column, owner) => match self.subject(owner, scope)? {
                (owner, true) => self.world.get(*column, owner),
                (owner, false) => self.seen().get(*column, owner),
            },
            ExprKind::Variable(variable, owner) => {
                let entity = self.owner(owner.as_deref(), scope)?;
                self.holder(owner.is_none(), scope).held(*variable, entity).value
            }
            ExprKind::Entry { map, owner, key } => {
                let (entity, key) = (self.owner(owner.as_deref(), scope)?, self.value(key, scope)?);
                self.holder(owner.is_none(), scope).entry(*map, entity, key)
            }
            ExprKind::DaysLeft { variable, owner, key } => {
                let entity = self.owner(owner.as_deref(), scope)?;
                let key = key.as_deref().map(|key| self.value(key, scope)).transpose()?;
                let world = self.holder(owner.is_none(), scope);
                self.days_left(key.map_or(world.held(*variable, entity).until, |key| {
                    world.entry_timer(*variable, entity, key)
                }))
            }
            ExprKind::Pair(table, ends) => {
                let ends = self.values(&**ends, scope)?;
                self.seen().pair(*table, [ends[0], ends[1]])
            }
            ExprKind::Property(property, entity) => {
                let word = self.value(entity, scope)?;
                entity.ty.table().map_or(0, |table| self.property(*property, table, word))
            }
            ExprKind::Apply(op, args) => {
                let args = self.values(args, scope)?;
                self.apply(*op, &args, expr.span)
            }
            ExprKind::Roll(place) => self.roll(scope, (scope.first_roll + place.0).into()),
            ExprKind::Compare(relation, sides) => {
                let words = self.values(&**sides, scope)?;
                self.compare(*relation, sides[0].ty.value, words[0], words[1]).into()
            }
            ExprKind::In(value, source) => {
                let value = self.value(value, scope)?;
                self.is_member(value, source, scope)?.into()
            }
            ExprKind::Not(flag) => (!self.holds(flag, scope)?).into(),
            ExprKind::And(sides) => (self.holds(&sides[0], scope)? && self.holds(&sides[1], scope)?).into(),
            ExprKind::Or(sides) => (self.holds(&sides[0], scope)? || self.holds(&sides[1], scope)?).into(),
            ExprKind::Let(named, last) => {
                for (local, value) in named {
                    let value = self.value(value, scope)?;
                    scope.locals.insert(*local, (value, false));
                }
                self.value(last, scope)?
            }
            ExprKind::If(parts) => {
                let side = if self.holds(&parts[0], scope)? { 1 } else { 2 };
                self.value(&parts[side], scope)?
            }
            ExprKind::Fallback(sides) => {
                let outer = std::mem::replace(&mut scope.has_fallback, true);
                let first = if sides[0].ty.optional {
                    self.require(&sides[0], scope)
                } else {
                    self.value(&sides[0], scope)
                };
                scope.has_fallback = outer;
                first.or_else(|_| self.value(&sides[1], scope))?
            }
            ExprKind::Require(entity) => self.require(entity, scope)?,
            ExprKind::Call(call) => self.call(call, scope)?,
            ExprKind::Aggregate(aggregate) => self.aggregate(aggregate, expr, scope)?,
            ExprKind::Spawn(spawn) => {
                Some(self.spawn(spawn, expr.span, scope)?).filter(|&new| new != 0).ok_or(Exit::Return(0))?
            }
            ExprKind::Host(..) | ExprKind::HostOutput(_) => unreachable!("the oracle has no host"),
            ExprKind::Can(_) | ExprKind::Fired(..) => unreachable!("the oracle runs no tests"),
        })
    }

    /// The world in which a variable is read.
    pub(super) fn holder(&self, is_the_worlds: bool, scope: &Scope) -> &super::World<'_> {
        if is_the_worlds && scope.owns_world { &self.world } else { self.seen() }
    }

    fn at_seat(&mut self, table: TableId, seat: i64, span: Span, scope: &Scope) -> Outcome {
        let rows = &self.seen().tables[table.index()];
        let occupant =
            usize::try_from(seat).ok().and_then(|seat| rows.get(seat)).filter(|row| !row.is_removed);
        match occupant {
            Some(row) => Ok(row.entity),
            None if self.program.schema()[table].dynamic => Ok(0),
            None if scope.is_default => self.missing(span, scope),
            None => {
                let nearest = rows[if seat < 0 { 0 } else { rows.len() - 1 }].entity;
                self.fault(span, FaultKind::SeatOutsideTable);
                Ok(nearest)
            }
        }
    }

    fn require(&mut self, entity: &Expr, scope: &mut Scope) -> Outcome {
        let word = self.value(entity, scope)?;
        if entity.ty.table().is_none_or(|table| self.seen().exists(table, word)) {
            Ok(word)
        } else {
            self.missing(entity.span, scope)
        }
    }

    /// Without a fallback, only a default can miss a value.
    pub(super) fn missing(&mut self, span: Span, scope: &Scope) -> Outcome {
        if !scope.has_fallback {
            self.fault(span, FaultKind::MissingRow);
        }
        Err(Exit::Missing)
    }

    fn days_left(&self, until: Option<Word>) -> Word {
        until.map_or(0, |until| Date::from_word(until).days_since(self.today).max(0) as Word)
    }

    fn property(&mut self, property: Property, table: TableId, entity: Word) -> Word {
        let row = self.seen().row(table, entity);
        match property {
            Property::Seat => (Entity(entity).seat().0 as i32).cast_unsigned().into(),
            Property::Key => self.intern(&row.map(|row| row.key.clone()).unwrap_or_default()),
            Property::Exists => row.is_some().into(),
            Property::Leaving => row.is_some_and(|row| row.is_leaving).into(),
            Property::Controlled => 0,
            Property::DaysLeft => self.days_left(row.and_then(|row| row.until)),
            Property::KeyHash => fief_stdlib::dice::of_name(row.map_or("", |row| &row.key)),
            Property::Archived => {
                let copy =
                    self.program.schema()[table].archive.and_then(|archive| self.seen().row(archive, entity));
                copy.map_or(0, |copy| copy.entity)
            }
        }
    }

    pub(super) fn order(&self, ty: ValueType, a: Word, b: Word) -> Option<Ordering> {
        match ty {
            ValueType::Num => f64::from_bits(a).partial_cmp(&f64::from_bits(b)),
            ValueType::Text => Some(self.text(a).cmp(self.text(b))),
            ValueType::Entity(_) => (a == b && a != 0).then_some(Ordering::Equal),
            _ => Some((a as i64).cmp(&(b as i64))),
        }
    }

    pub(super) fn compare(&self, relation: Relation, ty: ValueType, a: Word, b: Word) -> bool {
        let order = self.order(ty, a, b);
        match relation {
            Relation::Equal => order.is_some_and(Ordering::is_eq),
            Relation::NotEqual => !order.is_some_and(Ordering::is_eq),
            Relation::Less => order.is_some_and(Ordering::is_lt),
            Relation::AtMost => order.is_some_and(Ordering::is_le),
            Relation::Greater => order.is_some_and(Ordering::is_gt),
            Relation::AtLeast => order.is_some_and(Ordering::is_ge),
            Relation::Near => Comparison::Near.holds(a, b),
        }
    }

    pub(super) fn call(&mut self, call: &Call, scope: &mut Scope) -> Outcome {
        let this =
            call.receiver.as_deref().map_or(Ok((0, false)), |receiver| self.subject(receiver, scope))?;
        let args =
            call.args.iter().enumerate().map(|(n, arg)| Ok((LocalId::new(n), self.subject(arg, scope)?)));
        let locals = args.collect::<Outcome<_>>()?;
        let mut inner = Scope {
            locals,
            this,
            has_fallback: false,
            first_roll: scope.first_roll + call.first_roll.0,
            ..*scope
        };
        match self.block(&self.program[call.function].body, &mut inner) {
            Err(Exit::Return(value)) => Ok(value),
            other => other.map(|()| 0),
        }
    }

    fn format(&mut self, parts: &[TextPart], scope: &mut Scope) -> Outcome {
        let mut text = String::new();
        for part in parts {
            match part {
                TextPart::Plain(plain) => text += plain,
                TextPart::Value { value: Printed::Value(value), style } => {
                    let word = self.value(value, scope)?;
                    text += &self.print(word, value.ty.value, *style);
                }
                TextPart::Value { value: Printed::Members(source), .. } => {
                    let (mut items, mut source, mut map) = (vec![], source.clone(), None);
                    if let SourceKind::Variable(variable, owner) = &mut source.kind
                        && let Shape::Map { value, .. } = self.program.schema()[*variable].shape
                    {
                        let entity = self.owner(owner.as_ref(), scope)?;
                        owner.iter_mut().for_each(|owner| owner.kind = ExprKind::Constant(entity));
                        map = Some((*variable, entity, owner.is_none(), value));
                    }
                    for (member, _) in self.members(&source, scope)? {
                        let entry = map.map(|(map, owner, is_the_worlds, ty)| {
                            format!(
                                ": {}",
                                self.print(
                                    self.holder(is_the_worlds, scope).entry(map, owner, member),
                                    ty,
                                    Style::default()
                                )
                            )
                        });
                        items.push(
                            self.print(member, source.member, Style::default()) + &entry.unwrap_or_default(),
                        );
                    }
                    text += &format!("[{}]", items.join(", "));
                }
            }
        }
        Ok(self.intern(&text))
    }

    fn print(&self, word: Word, ty: ValueType, style: Style) -> String {
        let (schema, mut text) = (self.program.schema(), String::new());
        match ty {
            ValueType::Int => {
                style.int(&mut text, word as i64);
                text
            }
            ValueType::Num => {
                style.num(&mut text, f64::from_bits(word));
                text
            }
            ValueType::Duration => Duration(word).to_string(),
            ValueType::Flag => (word != 0).to_string(),
            ValueType::Date => Date::from_word(word).printed(schema.calendar).to_string(),
            ValueType::Text => self.text(word).into(),
            ValueType::Enum(id) => schema[id].members[word as usize].to_string(),
            ValueType::Entity(table) => {
                match (self.seen().row(table, word), schema.column_named(table, "name")) {
                    (None, _) => "nobody".into(),
                    (_, Some(name)) => self.print(self.seen().get(name, word), schema[name].ty, style),
                    (Some(row), _) if row.key.is_empty() => {
                        format!("{}[{}]", schema[table].name, Entity(word).seat().0)
                    }
                    (Some(row), _) => format!("{}.{}", schema[table].name, row.key),
                }
            }
        }
    }
}

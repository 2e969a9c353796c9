//! Sources, selections and the forms that take one.

use fief_stdlib::Op;
use std::cmp::Ordering;

use fief_lang::program::{
    Aggregate, ChainLink, Expr, Form, Order, Relation, RollPlace, Selection, Source, SourceKind,
};
use fief_stdlib::arithmetic::fit;
use fief_stdlib::dice;
use fief_store::{Entity, Shape, ValueType, Word};

use super::{Oracle, Outcome, Scope};

/// A value, and what the dice count it as.
pub(super) type Member = (Word, u64);

impl Oracle<'_> {
    pub(super) fn members(&mut self, source: &Source, scope: &mut Scope) -> Outcome<Vec<Member>> {
        let schema = self.program.schema();
        let words: Vec<Word> = match (&source.kind, source.member) {
            (SourceKind::Table(table), _) => self.seen().rows(*table),
            (SourceKind::Linked(link, owner), _) => {
                let owner = self.value(owner, scope)?;
                self.seen().linked(*link, owner)
            }
            (SourceKind::Related(table, end, owner), ValueType::Entity(far)) => {
                let owner = self.value(owner, scope)?;
                self.seen().related(*table, *end, owner, far)
            }
            (SourceKind::Variable(variable, owner) | SourceKind::ArchivedMembers(variable, owner), _) => {
                let entity = self.owner(owner.as_ref(), scope)?;
                let entries = self.holder(owner.is_none(), scope).held(*variable, entity).entries;
                let mut keys: Vec<Word> = entries.into_iter().map(|entry| entry.0).collect();
                match schema[*variable].shape {
                    Shape::Map { key: ValueType::Entity(_), .. } => {
                        keys.sort_by_key(|&key| Entity(key).seat())
                    }
                    Shape::Map { key, .. } => keys.sort_by(|&a, &b| self.order(key, a, b).unwrap()),
                    _ => {}
                }
                keys
            }
            (SourceKind::Enum(id), _) => (0..schema[*id].members.len() as Word).collect(),
            (SourceKind::Range(low, high), _) => (self.value(low, scope)? as i64
                ..=self.value(high, scope)? as i64)
                .map(i64::cast_unsigned)
                .collect(),
            (SourceKind::Items(items), _) => self.values(items, scope)?,
            (SourceKind::Chain(start, step), ValueType::Entity(table)) => {
                let (mut entity, mut chain) = (self.value(start, scope)?, vec![]);
                loop {
                    entity = match *step {
                        ChainLink::Column(link) => self.seen().get(link, entity),
                        ChainLink::Variable(link) => self.seen().held(link, entity).value,
                    };
                    if !self.seen().exists(table, entity) || chain.contains(&entity) {
                        break chain;
                    }
                    chain.push(entity);
                }
            }
            _ => unreachable!("these sources are of entities"),
        };
        let member = |(position, word): (u64, Word)| {
            let counts_as = match source.member {
                ValueType::Entity(table) if !self.seen().is_present(table, word) => return None,
                _ if matches!(source.kind, SourceKind::Items(_)) => position,
                ValueType::Entity(table) => self.seen().identity(table, word),
                ValueType::Enum(id) => {
                    dice::of_name(fief_lang::qualified::bare(&schema[id].members[word as usize]))
                }
                ValueType::Text => dice::of_name(self.text(word)),
                _ => word,
            };
            Some((word, counts_as))
        };
        Ok((0..).zip(words).filter_map(member).collect())
    }

    pub(super) fn is_member(&mut self, value: Word, source: &Source, scope: &mut Scope) -> Outcome<bool> {
        if let SourceKind::Range(low, high) = &source.kind {
            let (low, high) = (self.value(low, scope)?, self.value(high, scope)?);
            let is_at_most = |a, b| self.compare(Relation::AtMost, source.member, a, b);
            return Ok(is_at_most(low, value) && is_at_most(value, high));
        }
        let members = self.members(source, scope)?;
        Ok(members.iter().any(|member| self.compare(Relation::Equal, source.member, member.0, value)))
    }

    /// Runs `turn` with the member's name bound, and the dice rolling for it.
    pub(super) fn with_member<R>(
        &mut self,
        selection: &Selection,
        (word, counts_as): Member,
        scope: &mut Scope,
        turn: impl FnOnce(&mut Self, &mut Scope) -> R,
    ) -> R {
        let outer = (scope.roller, scope.has_fallback);
        (scope.roller, scope.has_fallback) = (dice::fold(scope.roller, counts_as), false);
        scope.locals.insert(selection.member, (word, false));
        let result = turn(self, scope);
        (scope.roller, scope.has_fallback) = outer;
        result
    }

    fn passes(&mut self, selection: &Selection, scope: &mut Scope) -> Outcome<bool> {
        selection.filter.as_ref().map_or(Ok(true), |filter| self.holds(filter, scope))
    }

    /// A value that sorts as its type does.
    fn sort_key(&mut self, key: &Expr, scope: &mut Scope) -> Outcome<(ValueType, Word)> {
        let word = self.value(key, scope)?;
        Ok(match key.ty.value {
            ValueType::Num => (ValueType::Num, self.apply(Op::Finite, &[word], key.span)),
            ValueType::Entity(table) => (ValueType::Int, self.seen().seat_or_first(table, word) as Word),
            ty => (ty, word),
        })
    }

    /// A candidate's score in a draw, unless its weight rules it out.
    pub(super) fn draw(
        &mut self,
        place: RollPlace,
        weight: Option<&Expr>,
        scope: &mut Scope,
    ) -> Outcome<Option<i64>> {
        let weight =
            weight.map_or(Ok(1_f64.to_bits()), |weight| self.sort_key(weight, scope).map(|key| key.1))?;
        Ok(self.score(scope, (scope.first_roll + place.0).into(), weight))
    }

    pub(super) fn score(&self, scope: &Scope, place: u64, weight: Word) -> Option<i64> {
        Some(f64::from_bits(weight))
            .filter(|&weight| weight > 0.0)
            .map(|weight| dice::score(self.roll(scope, place), weight))
    }

    /// Gives `visit` the members in order, until it has had enough.
    pub(super) fn select(
        &mut self,
        selection: &Selection,
        scope: &mut Scope,
        mut visit: impl FnMut(&mut Self, Member, &mut Scope) -> Outcome<bool>,
    ) -> Outcome<()> {
        let mut members = self.members(&selection.source, scope)?;
        let mut room =
            selection.limit.as_ref().map_or(Ok(i64::MAX as Word), |limit| self.value(limit, scope))? as i64;
        let is_ordered = !matches!(selection.order, Order::Natural);
        if is_ordered {
            members = self.sorted(selection, members, scope)?;
        }
        for member in members {
            if room <= 0 {
                break;
            }
            if is_ordered
                || self
                    .with_member(selection, member, scope, |oracle, scope| oracle.passes(selection, scope))?
            {
                let goes_on =
                    self.with_member(selection, member, scope, |oracle, scope| visit(oracle, member, scope))?;
                room = if goes_on { room - 1 } else { 0 };
            }
        }
        Ok(())
    }

    fn sorted(
        &mut self,
        selection: &Selection,
        members: Vec<Member>,
        scope: &mut Scope,
    ) -> Outcome<Vec<Member>> {
        let mut keyed = vec![];
        for member in members {
            let keys =
                self.with_member(selection, member, scope, |oracle, scope| match &selection.order {
                    _ if !oracle.passes(selection, scope)? => Ok(None),
                    Order::By(keys) => keys
                        .iter()
                        .map(|key| Ok(Some((oracle.sort_key(&key.value, scope)?, key.descending))))
                        .collect(),
                    Order::Randomly(place, weight) => Ok(oracle
                        .draw(*place, weight.as_ref(), scope)?
                        .map(|score| vec![((ValueType::Int, score as Word), true)])),
                    Order::Natural => Ok(Some(vec![])),
                })?;
            keyed.extend(keys.map(|keys| (member, keys)));
        }
        keyed.sort_by(|(_, a), (_, b)| {
            a.iter().zip(b).fold(Ordering::Equal, |so_far, (&((ty, a), descending), &((_, b), _))| {
                so_far.then(if descending { self.order(ty, b, a) } else { self.order(ty, a, b) }.unwrap())
            })
        });
        Ok(keyed.into_iter().map(|(member, _)| member).collect())
    }

    pub(super) fn aggregate(
        &mut self,
        Aggregate { selection, form }: &Aggregate,
        whole: &Expr,
        scope: &mut Scope,
    ) -> Outcome {
        // Each member that counts, with its value or score.
        let mut taken: Vec<(Word, (ValueType, Word))> = vec![];
        self.select(selection, scope, |oracle, (member, _), scope| {
            let nothing = (ValueType::Int, 0);
            let value = match form {
                Form::Count | Form::First | Form::Any(None) => Some(nothing),
                Form::Any(Some(test)) => oracle.holds(test, scope)?.then_some(nothing),
                Form::All(test) => (!oracle.holds(test, scope)?).then_some(nothing),
                Form::Sum(value) | Form::Avg(value) | Form::Min(value) | Form::Max(value) => {
                    Some((value.ty.value, oracle.value(value, scope)?))
                }
                Form::Best(score) => Some(oracle.sort_key(score, scope)?),
                Form::Pick(place, weight) => {
                    oracle.draw(*place, weight.as_ref(), scope)?.map(|score| (ValueType::Int, score as Word))
                }
            };
            taken.extend(value.map(|value| (member, value)));
            Ok(taken.is_empty() || !matches!(form, Form::First | Form::Any(_) | Form::All(_)))
        })?;
        let ints: i128 = taken.iter().map(|&(_, (_, value))| i128::from(value as i64)).sum();
        let nums = taken.iter().fold(0.0, |sum, &(_, (_, value))| sum + f64::from_bits(value));
        let wanted = if matches!(form, Form::Min(_)) { Ordering::Less } else { Ordering::Greater };
        let best = taken.iter().copied().reduce(|best, next| {
            if self.order(next.1.0, next.1.1, best.1.1) == Some(wanted) { next } else { best }
        });
        Ok(match (form, best) {
            (Form::Count, _) => taken.len() as Word,
            (Form::Any(_), _) => best.is_some().into(),
            (Form::All(_), _) => best.is_none().into(),
            (Form::Sum(value), _) if value.ty.value == ValueType::Num => nums.to_bits(),
            (Form::Sum(_), _) => {
                let (sum, fault) = fit(ints);
                fault.into_iter().for_each(|kind| self.fault(whole.span, kind));
                sum as Word
            }
            (Form::Avg(value), Some(_)) => {
                (if value.ty.value == ValueType::Num { nums } else { ints as f64 } / taken.len() as f64)
                    .to_bits()
            }
            (Form::Min(_) | Form::Max(_), Some((_, (_, value)))) => value,
            (_, Some((member, _))) => member,
            (_, None) if whole.ty.table().is_some() => 0,
            (_, None) => self.missing(whole.span, scope)?,
        })
    }
}

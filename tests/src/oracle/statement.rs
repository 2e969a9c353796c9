//! Statements.

use fief_lang::program::{Block, Expr, Place, Selection, Spawn, Stmt, StmtKind};
use fief_lang::source::Span;
use fief_stdlib::Op;
use fief_store::Word;

use super::effect::{Change, Effect, Single};
use super::event::{Attempt, Cause};
use super::spawn::NewRow;
use super::{Exit, Oracle, Outcome, Scope};

impl Oracle<'_> {
    pub(super) fn block(&mut self, block: &Block, scope: &mut Scope) -> Outcome<()> {
        block.iter().try_for_each(|statement| self.statement(statement, scope))
    }

    fn statement(&mut self, statement: &Stmt, scope: &mut Scope) -> Outcome<()> {
        let span = statement.span;
        let is_own = |owner: &Option<Expr>, scope: &Scope| owner.is_none() && scope.owns_world;
        let (effect, is_own) = match &statement.kind {
            StmtKind::Let(local, value) => {
                let value = self.value(value, scope)?;
                scope.locals.insert(*local, (value, false));
                return Ok(());
            }
            StmtKind::Assign { place, combine, value, until } => {
                return self.assign(place, *combine, value, until.as_ref(), span, scope);
            }
            StmtKind::Insert { list, owner, member, until } => (
                Effect::Insert(
                    *list,
                    self.owner(owner.as_ref(), scope)?,
                    self.value(member, scope)?,
                    self.until(until.as_ref(), scope)?,
                ),
                is_own(owner, scope),
            ),
            StmtKind::Delete { variable, owner, member } => (
                Effect::Delete(*variable, self.owner(owner.as_ref(), scope)?, self.value(member, scope)?),
                is_own(owner, scope),
            ),
            StmtKind::Clear { variable, owner } => {
                (Effect::Clear(*variable, self.owner(owner.as_ref(), scope)?), is_own(owner, scope))
            }
            StmtKind::Unpair(table, ends) => {
                (Effect::Unpair(*table, [self.value(&ends[0], scope)?, self.value(&ends[1], scope)?]), false)
            }
            StmtKind::If(arms, otherwise) => {
                for (condition, body) in arms {
                    if self.holds(condition, scope)? {
                        return self.block(body, scope);
                    }
                }
                return self.block(otherwise, scope);
            }
            StmtKind::For(selection, body) => return self.for_each(selection, body, scope),
            StmtKind::Tell(_, body) => return self.block(body, scope),
            StmtKind::Break => return Err(Exit::Break),
            StmtKind::Continue => return Err(Exit::Continue),
            StmtKind::Return(value) => {
                return Err(Exit::Return(value.as_ref().map_or(Ok(0), |value| self.value(value, scope))?));
            }
            StmtKind::Call(call) => return self.call(call, scope).map(drop),
            StmtKind::Spawn(spawn) => return self.spawn(spawn, span, scope).map(drop),
            StmtKind::Remove(entity) => match (entity.ty.table(), self.value(entity, scope)?) {
                (Some(table), entity) => (Effect::Remove(table, entity), false),
                (None, _) => return Ok(()),
            },
            StmtKind::Fire { occasion, due } => {
                let (owner, args) =
                    (self.owner(occasion.target.as_ref(), scope)?, self.values(&occasion.args, scope)?);
                let due = self.until(due.as_ref(), scope)?.unwrap_or(self.today.word());
                (
                    Effect::Fire(due, Attempt { event: occasion.event, owner, args, cause: Cause::Fired }),
                    false,
                )
            }
            StmtKind::OneOf(arms) => {
                let mut best = None;
                for (place, weight, body) in arms {
                    let score = self.draw(*place, Some(weight), scope)?;
                    if score > best.and_then(|(score, _)| score) {
                        best = Some((score, body));
                    }
                }
                return best.map_or(Ok(()), |(_, body)| self.block(body, scope));
            }
            StmtKind::Log(text) => (Effect::Log(self.value(text, scope)?), false),
            StmtKind::Test(_) => unreachable!("the oracle runs no tests"),
        };
        self.cause(effect, is_own, span);
        Ok(())
    }

    fn assign(
        &mut self,
        place: &Place,
        combine: Option<Op>,
        value: &Expr,
        until: Option<&Expr>,
        span: Span,
        scope: &mut Scope,
    ) -> Outcome<()> {
        let (place, is_own) = match place {
            Place::Local(local) => {
                let (old, value) = (scope.locals[local].0, self.value(value, scope)?);
                let new = combine.map_or(value, |op| self.apply(op, &[old, value], span));
                scope.locals.insert(*local, (new, false));
                return Ok(());
            }
            Place::Column(column, owner) => {
                let (owner, is_own) = self.subject(owner, scope)?;
                (Single::Cell(*column, owner), is_own && !self.is_grouping(*column))
            }
            Place::Variable(variable, owner) => (
                Single::Variable(*variable, self.owner(owner.as_ref(), scope)?),
                owner.is_none() && scope.owns_world,
            ),
            Place::Entry { map, owner, key } => (
                Single::Entry(*map, self.owner(owner.as_ref(), scope)?, self.value(key, scope)?),
                owner.is_none() && scope.owns_world,
            ),
        };
        let (value, until) = (self.value(value, scope)?, self.until(until, scope)?);
        self.cause(Effect::Write(place, Change { combine, value, until }), is_own, span);
        Ok(())
    }

    fn until(&mut self, date: Option<&Expr>, scope: &mut Scope) -> Outcome<Option<Word>> {
        date.map(|date| self.value(date, scope)).transpose()
    }

    fn for_each(&mut self, selection: &Selection, body: &Block, scope: &mut Scope) -> Outcome<()> {
        let mut members = vec![];
        self.select(selection, scope, |_, member, _| {
            members.push(member);
            Ok(true)
        })?;
        for member in members {
            match self.with_member(selection, member, scope, |oracle, scope| oracle.block(body, scope)) {
                Err(Exit::Break) => break,
                Err(Exit::Continue) => {}
                other => other?,
            }
        }
        Ok(())
    }

    pub(super) fn spawn(&mut self, spawn: &Spawn, span: Span, scope: &mut Scope) -> Outcome<Word> {
        let fields = spawn
            .fields
            .iter()
            .map(|(column, value)| Ok((*column, self.value(value, scope)?)))
            .collect::<Outcome<_>>()?;
        let (key, until) =
            (spawn.key.as_deref().map(String::from), self.until(spawn.until.as_deref(), scope)?);
        Ok(self.cause(
            Effect::Spawn(NewRow { table: spawn.table, template: spawn.template, key, fields, until }),
            false,
            span,
        ))
    }
}

//! What is known at a point in a body: which paths are somebody, and which places have messages on the way.

use std::collections::HashMap;

use fief_store::TableId;
use indexmap::IndexSet;
use smol_str::SmolStr;

use super::body::Body;
use crate::program::{ChainLink, Expr, ExprKind, LocalId};
use crate::source::Span;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Root {
    World,
    This,
    Local(LocalId),
    Key(TableId, SmolStr),
    Seat(TableId, u64),
}

/// Names, columns and variables, one after another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Path {
    root: Root,
    steps: Vec<ChainLink>,
}

/// A write that takes effect at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Overwrite {
    Local(LocalId),
    /// On any entity, since two paths may lead to the same one.
    ChainLink(ChainLink),
    /// Days pass, or events run.
    Everything,
}

impl Path {
    pub fn of(value: &Expr) -> Option<Path> {
        let root = match &value.kind {
            ExprKind::This => Root::This,
            ExprKind::Local(local) => Root::Local(*local),
            ExprKind::Key(table, key) => Root::Key(*table, key.clone()),
            ExprKind::AtSeat(table, seat) => match seat.kind {
                ExprKind::Constant(seat) => Root::Seat(*table, seat),
                _ => return None,
            },
            ExprKind::Require(inner) => return Path::of(inner),
            ExprKind::Column(column, owner) => return Path::through(Some(owner), ChainLink::Column(*column)),
            ExprKind::Variable(variable, owner) => {
                return Path::through(owner.as_deref(), ChainLink::Variable(*variable));
            }
            _ => return None,
        };
        Some(Path { root, steps: vec![] })
    }

    /// The path to a part of `owner`, or of the world.
    pub fn through(owner: Option<&Expr>, step: ChainLink) -> Option<Path> {
        let mut path = owner.map_or(Some(Path { root: Root::World, steps: vec![] }), Path::of)?;
        path.steps.push(step);
        Some(path)
    }

    fn is_touched_by(&self, write: Overwrite) -> bool {
        match write {
            Overwrite::Local(local) => self.root == Root::Local(local),
            Overwrite::ChainLink(step) => self.steps.contains(&step),
            Overwrite::Everything => true,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Guard {
    Exists(Path),
    /// A condition with a mistake, which may have been meant to guard anything.
    Unsure,
}

/// What `exists(value)` proves: each step of the way to it. The way may hold more than paths.
pub fn proved_by(value: &Expr) -> Vec<Guard> {
    fn owner<'a>(value: &&'a Expr) -> Option<&'a Expr> {
        match &value.kind {
            ExprKind::Column(_, owner) | ExprKind::Variable(_, Some(owner)) | ExprKind::Require(owner) => {
                Some(owner)
            }
            _ => None,
        }
    }
    std::iter::successors(Some(value), owner).filter_map(Path::of).map(Guard::Exists).collect()
}

/// What differs from one branch to another.
#[derive(Clone, Default)]
pub struct Assumptions {
    guards: IndexSet<Guard>,
    /// Places that a rule has sent a message to, and where it did.
    sent: Vec<(Path, Span)>,
}

impl Assumptions {
    /// What is known where two branches meet.
    pub fn join(mut self, other: Assumptions) -> Assumptions {
        let unsure = [&self, &other].iter().any(|assumptions| assumptions.guards.contains(&Guard::Unsure));
        self.guards.retain(|guard| other.guards.contains(guard));
        self.guards.extend(unsure.then_some(Guard::Unsure));
        for message in other.sent {
            if !self.sent.contains(&message) {
                self.sent.push(message);
            }
        }
        self
    }
}

#[derive(Default)]
pub struct Flow {
    pub assumptions: Assumptions,
    /// Every write so far, so that a loop can tell what it writes.
    writes: Vec<Overwrite>,
    /// What each loop that has been checked writes.
    loops: HashMap<Span, IndexSet<Overwrite>>,
    /// Where a guard on a path last ended, and why.
    ended: HashMap<Path, (Span, &'static str)>,
}

impl Flow {
    pub fn assume(&mut self, guards: &[Guard]) {
        self.assumptions.guards.extend(guards.iter().cloned());
    }

    pub fn guard_local(&mut self, local: LocalId) {
        self.assumptions.guards.insert(Guard::Exists(Path { root: Root::Local(local), steps: vec![] }));
    }

    pub fn is_unsure(&self) -> bool {
        self.assumptions.guards.contains(&Guard::Unsure)
    }

    pub fn is_guarded(&self, value: &Expr) -> bool {
        !self.assumptions.guards.is_empty()
            && Path::of(value).is_some_and(|path| self.assumptions.guards.contains(&Guard::Exists(path)))
    }

    pub fn is_local_guarded(&self, local: LocalId) -> bool {
        self.assumptions.guards.contains(&Guard::Exists(Path { root: Root::Local(local), steps: vec![] }))
    }

    /// Where a guard on a path last ended, and why.
    pub fn end_of_guard(&self, path: &Path) -> Option<(Span, &'static str)> {
        self.ended.get(path).copied()
    }

    pub fn overwrite(&mut self, write: Overwrite, span: Span) {
        self.writes.push(write);
        self.end_guards(span, "this can change it, which ends the guard", |path| path.is_touched_by(write));
        if let Overwrite::Local(_) = write {
            self.assumptions.sent.retain(|(path, _)| !path.is_touched_by(write));
        }
    }

    /// The world may change before an option is taken, but an event is dropped with its `let`s.
    pub fn keep_only_locals(&mut self, span: Span) {
        let why = "after `do`, only guards on `let`s and parameters hold";
        self.end_guards(span, why, |path| !matches!(path.root, Root::Local(_)) || !path.steps.is_empty());
    }

    fn end_guards(&mut self, span: Span, why: &'static str, ends: impl Fn(&Path) -> bool) {
        self.assumptions.guards.retain(|guard| match guard {
            Guard::Exists(path) if ends(path) => {
                self.ended.insert(path.clone(), (span, why));
                false
            }
            _ => true,
        });
    }

    pub fn send(&mut self, place: Option<Path>, span: Span) {
        self.assumptions.sent.extend(place.map(|place| (place, span)));
    }

    /// Where a message was sent to a place, if one was. It is told only once.
    pub fn take_sent(&mut self, owner: Option<&Expr>, step: ChainLink) -> Option<Span> {
        self.assumptions.sent.first()?;
        let place = Path::through(owner, step)?;
        let &(_, span) = self.assumptions.sent.iter().find(|(path, _)| *path == place)?;
        self.assumptions.sent.retain(|(path, _)| *path != place);
        Some(span)
    }

    /// Whether the loop at `span` is known to end any guard that holds, which it then does.
    fn enter_loop(&mut self, span: Span) -> bool {
        let (writes, before) = (self.loops.remove(&span).unwrap_or_default(), self.assumptions.guards.len());
        let why = "this loop can change it, which ends the guard for every turn";
        self.end_guards(span, why, |path| writes.iter().any(|&write| path.is_touched_by(write)));
        self.loops.insert(span, writes);
        self.assumptions.guards.len() < before
    }
}

impl Body<'_> {
    /// Runs `check` with further guards, and forgets whatever it learns.
    pub fn assuming<T>(&mut self, guards: &[Guard], check: impl FnOnce(&mut Self) -> T) -> T {
        let known = self.flow.assumptions.guards.len();
        self.flow.assume(guards);
        let checked = check(self);
        self.flow.assumptions.guards.truncate(known);
        checked
    }

    /// Checks the turns of the loop whose selection is at `span`.
    ///
    /// What a loop writes is known only once it is checked. If that ends a guard that the loop began with,
    /// it is checked anew without. Its writes are remembered, so nesting does not multiply the work.
    pub fn turns<T>(&mut self, span: Span, mut check: impl FnMut(&mut Self) -> T) -> T {
        self.flow.enter_loop(span);
        loop {
            let (assumptions, rolls) = (self.flow.assumptions.clone(), self.rolls);
            let (locals, diagnostics, writes) =
                (self.locals.len(), self.diagnostics.len(), self.flow.writes.len());
            self.loops += 1;
            let checked = check(self);
            self.loops -= 1;
            let sent = std::mem::replace(&mut self.flow.assumptions, assumptions).sent;
            self.flow.loops.insert(span, self.flow.writes[writes..].iter().copied().collect());
            if !self.flow.enter_loop(span) {
                self.flow.assumptions.sent = sent;
                return checked;
            }
            self.rolls = rolls;
            self.locals.truncate(locals);
            self.diagnostics.truncate(diagnostics);
        }
    }
}

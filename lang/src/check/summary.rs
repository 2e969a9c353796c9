//! What a body reads and writes. One summary serves guards, stages, promises and purity.

use fief_store::{ColumnId, TableId};
use indexmap::{IndexMap, IndexSet};

use super::body::{Body, Setting};
use super::guard::{Overwrite, Path};
use super::term::Term;
use super::{Checker, codes};
use crate::diagnostic::Diagnostic;
use crate::program::{Call, ChainLink, Expr, ExprKind, Property, Source, SourceKind, State, Type};
use crate::source::Span;

/// How a body reaches the entity that it touches, which tells a caller whether that is its own row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Via {
    This,
    Parameter(usize),
    Elsewhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    Set,
    /// `+=` and the like.
    Update,
    /// What a rule can only ask for, whoever's row it is.
    Request,
}

/// Each span is the first place in the body itself, which for a function's doing is the call.
#[derive(Debug, Default)]
pub struct Summary {
    pub reads: IndexMap<(State, Via), Span>,
    pub writes: IndexMap<(State, Via, Change), Span>,
    /// The whole tables that it takes a `pick` or the `best` of, each with whether that is a `pick`.
    pub choices: IndexSet<(TableId, bool)>,
    /// Whether it writes, fires or logs.
    pub is_effect: bool,
    pub calls_host_effect: bool,
    /// A use of something that is no column or variable, yet needs a world: the date, or who exists.
    pub needs_world: Option<Span>,
    /// A `let` of a `spawn`, as the place in this body and the `spawn` itself.
    pub spawn_handle: Option<(Span, Span)>,
}

fn step(state: State) -> Option<ChainLink> {
    match state {
        State::Column(column) => Some(ChainLink::Column(column)),
        State::Variable(variable) => Some(ChainLink::Variable(variable)),
        State::Rows(_) => None,
    }
}

impl Body<'_> {
    fn via(&self, owner: Option<&Expr>) -> Via {
        match owner.map(|owner| &owner.kind) {
            Some(ExprKind::This) => Via::This,
            Some(ExprKind::Local(local)) if local.index() < self.params => Via::Parameter(local.index()),
            Some(ExprKind::Require(inner)) => self.via(Some(inner)),
            _ => Via::Elsewhere,
        }
    }

    /// Whether a rule's write takes effect at once.
    pub fn is_own(&self, state: State, via: Via, change: Change) -> bool {
        match state {
            _ if change == Change::Request => false,
            State::Column(column) => via == Via::This && !self.is_grouping(column),
            State::Variable(variable) => self.this.is_none() && self.schema[variable].owner.is_none(),
            State::Rows(_) => false,
        }
    }

    fn is_grouping(&self, column: ColumnId) -> bool {
        self.schema[self.schema[column].table].grouped_by == Some(column)
    }

    fn read(&mut self, state: State, owner: Option<&Expr>, span: Span) {
        self.summary.reads.entry((state, self.via(owner))).or_insert(span);
        if let (State::Variable(variable), false) = (state, self.is_trial()) {
            self.checker.sightings.borrow_mut().read.entry(variable).or_insert(span);
        }
        if let Some(sent) = step(state).and_then(|step| self.flow.take_sent(owner, step)) {
            let name = self.checker.state_name(state);
            self.report(
                Diagnostic::warning(
                    codes::READ_AFTER_MESSAGE,
                    format!("`{name}` still has its old value here"),
                )
                .label(span, "this reads it as it was when the stage began")
                .label(sent, "this write arrives only later")
                .help("keep the new value in a `let`, or read it in a later rule"),
            );
        }
    }

    pub fn write(&mut self, state: State, owner: Option<&Expr>, change: Change, span: Span) {
        let via = self.via(owner);
        self.summary.is_effect = true;
        if let State::Variable(variable) = state {
            self.checker.sightings.borrow_mut().set.insert(variable);
        }
        self.summary.writes.entry((state, via, change)).or_insert(span);
        let Some(step) = step(state) else { return };
        if self.setting != Setting::Rule || self.is_own(state, via, change) {
            self.flow.overwrite(Overwrite::ChainLink(step), span);
        } else {
            self.flow.send(Path::through(owner, step), span);
        }
    }

    /// Takes on what a function does, as done to the entities that the call gives it.
    pub fn absorb(&mut self, callee: &Summary, call: &Call, span: Span) {
        let owner = |via| match via {
            Via::This => call.receiver.as_deref(),
            Via::Parameter(position) => call.args.get(position),
            Via::Elsewhere => None,
        };
        for &(state, via) in callee.reads.keys() {
            match (owner(via), self.checker.table_of(state)) {
                (None, Some(_)) => _ = self.summary.reads.entry((state, Via::Elsewhere)).or_insert(span),
                (owner, _) => self.read(state, owner, span),
            }
        }
        for &(state, via, change) in callee.writes.keys() {
            self.write(state, owner(via), change, span);
        }
        callee.choices.iter().for_each(|&(table, rolls)| self.choose_from(table, rolls, span));
        self.summary.is_effect |= callee.is_effect;
        self.absorb_host_effect(callee, span);
        self.summary.needs_world = self.summary.needs_world.or(callee.needs_world.map(|_| span));
        self.summary.spawn_handle =
            self.summary.spawn_handle.or(callee.spawn_handle.map(|(_, spawn)| (span, spawn)));
    }

    /// Notes what the outermost node of a term reads, and narrows it if it is a guarded path.
    pub fn observe(&mut self, term: &mut Term) {
        match term {
            Term::Value(value) => {
                self.observe_value(value);
                value.ty.optional = value.ty.optional && !self.flow.is_guarded(value);
            }
            Term::Source(source) => self.observe_source(source),
            _ => {}
        }
    }

    fn observe_value(&mut self, value: &Expr) {
        let span = value.span;
        match &value.kind {
            ExprKind::Column(column, owner) => self.read(State::Column(*column), Some(owner), span),
            ExprKind::Variable(variable, owner) | ExprKind::Entry { map: variable, owner, .. } => {
                self.read(State::Variable(*variable), owner.as_deref(), span);
            }
            ExprKind::Pair(relation, _) => self.read_pairs(*relation, span),
            ExprKind::Property(Property::Archived, _) => self.read_rows(value.ty.table(), span),
            ExprKind::Today | ExprKind::StartDate | ExprKind::Property(..) => {
                self.summary.needs_world.get_or_insert(span);
            }
            _ => {}
        }
    }

    fn observe_source(&mut self, source: &Source) {
        let (span, members) = (source.span, Type::of(source.member).table());
        match &source.kind {
            SourceKind::Table(_) => self.read_rows(members, span),
            SourceKind::Linked(link, _) => {
                self.read(State::Column(*link), None, span);
                self.read_rows(members, span);
            }
            SourceKind::Related(relation, ..) => self.read_pairs(*relation, span),
            SourceKind::Variable(variable, owner) => {
                self.read(State::Variable(*variable), owner.as_ref(), span)
            }
            SourceKind::ArchivedMembers(list, owner) => {
                self.read(State::Variable(*list), owner.as_ref(), span);
                self.read_rows(members, span);
            }
            SourceKind::Chain(_, ChainLink::Column(link)) => self.read(State::Column(*link), None, span),
            SourceKind::Chain(_, ChainLink::Variable(link)) => self.read(State::Variable(*link), None, span),
            SourceKind::Enum(_) | SourceKind::Range(..) | SourceKind::Items(_) => {}
        }
    }

    fn read_rows(&mut self, table: Option<TableId>, span: Span) {
        if let Some(table) = table {
            self.read(State::Rows(table), None, span);
        }
    }

    fn read_pairs(&mut self, relation: TableId, span: Span) {
        for end in self.schema[relation].relation().iter().flat_map(|ends| [ends.from, ends.to]) {
            self.read(State::Column(end), None, span);
        }
        self.read_rows(Some(relation), span);
    }
}

impl Checker<'_> {
    /// `None` for a variable of the world.
    pub fn table_of(&self, state: State) -> Option<TableId> {
        match state {
            State::Column(column) => Some(self.schema[column].table),
            State::Variable(variable) => self.schema[variable].owner,
            State::Rows(table) => Some(table),
        }
    }

    pub fn state_name(&self, state: State) -> String {
        match state {
            State::Column(column) => self.schema.column_path(column),
            State::Variable(variable) => self.schema.variable_path(variable),
            State::Rows(table) => self.schema[table].name.to_string(),
        }
    }
}

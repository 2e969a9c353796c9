//! Finds the texts that are shown to a player, through `let`s, parameters and results too.

use std::collections::{HashMap, HashSet};

use fief_store::{TableId, ValueType};

use super::with_stack;
use crate::program::phrases::{Owner, Phrase, PhrasePart, Phrases, Role, Scope};
use crate::program::*;
use crate::source::Span;

/// How many values a phrase hands to its translation, its own placeholders included. A bit of one word marks each.
const MOST_VALUES: usize = 63;
/// How many of the innermost `let`s and parameters are among those.
const MOST_LOCALS: usize = 24;

/// Where a text can be on its way.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stop {
    Shown,
    Local(Owner, LocalId),
    Result(FunctionId),
}

struct Finder<'a> {
    owner: Owner,
    this: Option<TableId>,
    locals: &'a [Local],
    in_scope: Vec<LocalId>,
    /// For each stop, those whose texts go on to it.
    fed_by: HashMap<Stop, Vec<Stop>>,
    found: Vec<(Stop, Span, Phrase)>,
}

pub(super) fn find(program: &Program) -> Phrases {
    let (in_scope, fed_by, found) = Default::default();
    let mut finder =
        Finder { owner: Owner::Rule(RuleId(0)), this: None, locals: &[], in_scope, fed_by, found };
    for (id, event) in (0..).map(EventId).zip(&program.events).filter(|(_, event)| !event.disabled) {
        finder.enter(Owner::Event(id), event.table, &event.locals, event.params);
        finder.event(event);
    }
    for (id, rule) in (0..).map(RuleId).zip(&program.rules).filter(|(_, rule)| !rule.disabled) {
        finder.enter(Owner::Rule(id), rule.table, &rule.locals, 0);
        finder.block(&rule.body);
    }
    for (id, function) in (0..).map(FunctionId).zip(&program.functions) {
        finder.enter(Owner::Function(id), function.receiver, &function.locals, function.params);
        finder.block(&function.body);
    }
    let (mut shown, mut left) = (HashSet::from([Stop::Shown]), vec![Stop::Shown]);
    while let Some(stop) = left.pop() {
        left.extend(
            finder.fed_by.remove(&stop).into_iter().flatten().filter(|&earlier| shown.insert(earlier)),
        );
    }
    finder
        .found
        .into_iter()
        .filter(|(stop, ..)| shown.contains(stop))
        .map(|(_, span, phrase)| (span, phrase))
        .collect()
}

impl<'a> Finder<'a> {
    fn enter(&mut self, owner: Owner, this: Option<TableId>, locals: &'a [Local], params: usize) {
        (self.owner, self.this, self.locals) = (owner, this, locals);
        self.in_scope = (0..params).map(LocalId::new).collect();
    }

    fn event(&mut self, event: &Event) {
        event.otherwise.iter().for_each(|block| self.block(block));
        for clause in &event.head {
            match clause {
                HeadClause::When(condition) => self.show(&condition.reason, Role::Reason),
                HeadClause::Let(local, value) => self.define(*local, value),
            }
        }
        event.effects.iter().for_each(|statement| self.statement(&statement.kind));
        self.show(event.titles.iter().map(|title| &title.value), Role::Title);
        self.show(event.texts.iter().flatten().map(|text| &text.value), Role::Text);
        event.clauses.iter().for_each(|(id, value)| self.show([value], Role::Clause(None, *id)));
        for (position, option) in event.options.iter().enumerate().filter(|(_, option)| !option.disabled) {
            self.show([&option.label], Role::Label(position));
            self.show(option.conditions.iter().flat_map(|condition| &condition.reason), Role::Reason);
            option
                .clauses
                .iter()
                .for_each(|(id, value)| self.show([value], Role::Clause(Some(position), *id)));
            self.block(&option.body);
        }
        event.after.iter().for_each(|block| self.block(block));
    }

    fn block(&mut self, block: &Block) {
        let outer = self.in_scope.len();
        with_stack(|| block.iter().for_each(|statement| self.statement(&statement.kind)));
        self.in_scope.truncate(outer);
    }

    fn statement(&mut self, statement: &StmtKind) {
        match statement {
            StmtKind::Let(local, value) => self.define(*local, value),
            StmtKind::Assign { place: Place::Local(local), value, .. } => {
                self.flow(value, Stop::Local(self.owner, *local), Role::Passed)
            }
            StmtKind::Return(Some(value)) if let Owner::Function(id) = self.owner => {
                self.flow(value, Stop::Result(id), Role::Passed)
            }
            StmtKind::Call(call) => self.call(call),
            StmtKind::Log(text) => self.show([text], Role::Log),
            StmtKind::Tell(text, block) => {
                self.show(text, Role::Tell);
                self.block(block);
            }
            StmtKind::If(arms, otherwise) => {
                arms.iter().map(|(_, block)| block).chain([otherwise]).for_each(|block| self.block(block))
            }
            StmtKind::OneOf(arms) => arms.iter().for_each(|(.., block)| self.block(block)),
            StmtKind::For(selection, block) => {
                self.in_scope.push(selection.member);
                self.block(block);
                self.in_scope.pop();
            }
            _ => {}
        }
    }

    fn define(&mut self, local: LocalId, value: &Expr) {
        self.flow(value, Stop::Local(self.owner, local), Role::Passed);
        self.in_scope.push(local);
    }

    fn show<'e>(&mut self, texts: impl IntoIterator<Item = &'e Expr>, role: Role) {
        texts.into_iter().for_each(|text| self.flow(text, Stop::Shown, role));
    }

    fn call(&mut self, call: &Call) {
        for (position, arg) in call.args.iter().enumerate() {
            self.flow(arg, Stop::Local(Owner::Function(call.function), LocalId::new(position)), Role::Passed);
        }
    }

    fn flow(&mut self, value: &Expr, to: Stop, role: Role) {
        let mut feed =
            |from| self.fed_by.entry(to).or_default().extend((value.ty == Type::TEXT).then_some(from));
        match &value.kind {
            ExprKind::Text(text) => self.add(value.span, vec![PhrasePart::Plain(text.clone())], to, role),
            ExprKind::Format(parts) => {
                let parts = parts.iter().map(|part| match part {
                    TextPart::Plain(text) => PhrasePart::Plain(text.clone()),
                    &TextPart::Value { value: Printed::Members(Source { span, .. }), style } => {
                        PhrasePart::Placeholder { span, ty: ValueType::Text, style }
                    }
                    TextPart::Value { value: Printed::Value(inner), style } => {
                        self.flow(inner, to, Role::Passed);
                        PhrasePart::Placeholder { span: inner.span, ty: inner.ty.value, style: *style }
                    }
                });
                let parts = parts.collect();
                self.add(value.span, parts, to, role);
            }
            // What a clause gets from elsewhere is more often a file's name than words.
            ExprKind::Local(_) | ExprKind::Call(_) if matches!(role, Role::Clause(..)) => {}
            &ExprKind::Local(local) => feed(Stop::Local(self.owner, local)),
            ExprKind::Call(call) => {
                feed(Stop::Result(call.function));
                with_stack(|| self.call(call));
            }
            ExprKind::If(parts) => {
                with_stack(|| parts[1..].iter().for_each(|side| self.flow(side, to, role)))
            }
            ExprKind::Fallback(sides) => {
                with_stack(|| sides.iter().for_each(|side| self.flow(side, to, role)))
            }
            _ => {}
        }
    }

    fn add(&mut self, span: Span, parts: Vec<PhrasePart>, to: Stop, role: Role) {
        let placeholders = parts.iter().filter(|part| matches!(part, PhrasePart::Placeholder { .. })).count();
        let has_words = parts
            .iter()
            .any(|part| matches!(part, PhrasePart::Plain(text) if text.contains(char::is_alphabetic)));
        let Some(room) =
            (MOST_VALUES - 1).checked_sub(placeholders).filter(|_| has_words && span != Span::default())
        else {
            return;
        };
        let locals = self
            .in_scope
            .iter()
            .rev()
            .map(|&id| (id, &self.locals[id.index()]))
            .filter(|(_, local)| local.name != "_");
        let locals =
            locals.take(room.min(MOST_LOCALS)).map(|(id, local)| (id, local.name.clone(), local.ty.value));
        let scope = (role != Role::Passed || placeholders > 0)
            .then(|| Scope { this: self.this, locals: locals.collect() });
        self.found.push((to, span, Phrase { owner: self.owner, role, parts, scope }));
    }
}

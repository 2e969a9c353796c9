//! Rules, their promises, and the stages that they run in.

use std::collections::{HashMap, HashSet};

use fief_store::{TableId, TableKind};
use indexmap::IndexMap;

use super::body::{Body, Setting};
use super::summary::Change;
use super::{Checker, codes};
use crate::declare::{DeclaredStage, Definition, Written};
use crate::diagnostic::Diagnostic;
use crate::program::{Access, Cadence, Rule, RuleId, Stage, State};
use crate::source::Span;
use crate::syntax::{self, Name};

/// Where a rule first reads, and first changes, each part of the world.
#[derive(Default)]
struct Places {
    reads: IndexMap<State, Span>,
    changes: IndexMap<State, Span>,
}

impl Checker<'_> {
    pub(super) fn rules_and_stages(&self) -> (Vec<Rule>, Vec<Stage>) {
        let (rules, places): (Vec<_>, Vec<_>) =
            self.declared.rules.iter().map(|rule| self.rule(rule)).unzip();
        let mut stages = vec![];
        for stage in self.declared.stages.iter().filter(|stage| !stage.rules.is_empty()) {
            for at_start in [true, false] {
                let runs = |rule: &Rule| !rule.disabled && (rule.cadence == Cadence::OnStart) == at_start;
                let together: Vec<_> =
                    stage.rules.iter().copied().filter(|id| runs(&rules[id.index()])).collect();
                self.conflicts(stage, &together, &rules, &places);
            }
            stages.push(Stage {
                name: stage.name.clone(),
                priority: stage.priority,
                rules: stage.rules.clone(),
            });
        }
        stages.sort_by_key(|stage| stage.priority);
        (rules, stages)
    }

    fn rule(&self, definition: &Definition<syntax::Rule>) -> (Rule, Places) {
        let Written { pack, syntax } = definition.current();
        let mut body = Body::new(self, Setting::Rule, *pack, definition.table);
        let block = body.block(&syntax.body);
        body.what_rules_cannot_do(&syntax.name);
        body.promises(syntax);
        body.finish();

        let (mut access, mut places) = (Access::default(), Places::default());
        for (&(state, _), &span) in &body.summary.reads {
            places.reads.entry(state).or_insert(span);
        }
        for (&(state, via, change), &span) in &body.summary.writes {
            if body.is_own(state, via, change) {
                places.changes.entry(state).or_insert(span);
                access.reads.extend((change == Change::Update).then_some(state));
            } else {
                access.sends.insert(state);
            }
        }
        access.reads.extend(places.reads.keys());
        access.changes.extend(places.changes.keys());
        let rule = Rule {
            name: definition.name.clone(),
            origin: definition.origin.clone(),
            span: syntax.name.span,
            table: definition.table,
            cadence: self.rule_cadence(syntax, *pack).unwrap_or(Cadence::Days(1)),
            disabled: definition.is_disabled(),
            locals: body.locals,
            body: block,
            access,
        };
        (rule, places)
    }

    /// Each part of the world, and each pair of rules, is blamed at most once.
    fn conflicts(&self, stage: &DeclaredStage, together: &[RuleId], rules: &[Rule], places: &[Places]) {
        let mut changers = HashMap::new();
        for &id in together {
            for (&state, &span) in &places[id.index()].changes {
                changers.entry(state).or_insert((id, span));
            }
        }
        let (mut blamed_states, mut blamed_pairs) = (HashSet::new(), HashSet::new());
        for &id in together {
            let Places { reads, changes } = &places[id.index()];
            for (verb, (state, &span)) in
                changes.iter().map(|it| ("changes", it)).chain(reads.iter().map(|it| ("reads", it)))
            {
                let Some(&(changer, changed_at)) = changers.get(state).filter(|(changer, _)| *changer != id)
                else {
                    continue;
                };
                if !blamed_states.insert(state) || !blamed_pairs.insert((id.min(changer), id.max(changer))) {
                    continue;
                }
                let (first, second) = (&rules[changer.index()].name, &rules[id.index()].name);
                let message = format!(
                    "`{first}` changes `{}` while `{second}` {verb} it, and the stage `{}` runs them together",
                    self.state_name(*state),
                    stage.name.as_deref().unwrap_or_default(),
                );
                self.report(
                    Diagnostic::error(codes::STAGE_CONFLICT, message)
                        .label(span, format!("`{second}` {verb} it here"))
                        .label(changed_at, format!("`{first}` changes it here"))
                        .help("move one of the rules out of the stage, so that one runs after the other"),
                );
            }
        }
    }
}

impl Body<'_> {
    fn what_rules_cannot_do(&mut self, name: &Name) {
        if let Some((span, spawn)) = self.summary.spawn_handle {
            let message =
                format!("in the rule `{}`, `spawn` only asks for a row, and gives none to hold", name.text);
            let error = Diagnostic::error(codes::SPAWN_HANDLE, message)
                .label(span, "the row is made after the day's last rule");
            let error = if span == spawn { error } else { error.label(spawn, "a `let` holds it here") };
            self.report(error.help("give its columns in the `spawn`, or do this in an event"));
        }
        let mut blamed = HashSet::new();
        let stored: Vec<_> = self.text.stored_built().filter(|&(_, built)| blamed.insert(built)).collect();
        for (span, built) in stored {
            let message = format!("the rule `{}` cannot store or send a text with `{{…}}`", name.text);
            let error =
                Diagnostic::error(codes::BUILT_TEXT, message).label(span, "only an event can keep this");
            let error = if span == built { error } else { error.label(built, "the text is built here") };
            self.report(error.help("fire an event that builds the text, or store a plain one"));
        }
    }

    /// Each list binds only if it is written, and has no mistake.
    fn promises(&mut self, rule: &syntax::Rule) {
        let mut listed = |names: &Option<Vec<Name>>| {
            self.maybe(names.as_ref(), |body, names| {
                body.each(names, |body, name| body.accept(body.names.table(name, body.pack)))
            })
        };
        let (Some(reads), Some(writes)) = (listed(&rule.reads), listed(&rule.writes)) else { return };
        let mut blamed = HashSet::new();
        let written: Vec<_> = self.summary.writes.iter().map(|(&(state, ..), &span)| (state, span)).collect();
        if let Some(allowed) = &writes {
            self.keep_promise(&rule.name, "writes", written, allowed, &mut blamed);
        }
        if let Some(reads) = reads {
            let allowed = [reads, writes.unwrap_or_default(), self.this.into_iter().collect()].concat();
            let read = self.summary.reads.iter().map(|(&(state, _), &span)| (state, span)).collect();
            self.keep_promise(&rule.name, "reads", read, &allowed, &mut blamed);
        }
    }

    fn keep_promise(
        &mut self,
        rule: &Name,
        verb: &str,
        touched: Vec<(State, Span)>,
        allowed: &[TableId],
        blamed: &mut HashSet<TableId>,
    ) {
        for (state, span) in touched {
            let Some(mut table) = self.checker.table_of(state) else { continue };
            if let TableKind::Archive { of } = self.schema[table].kind {
                table = of;
            }
            if !allowed.contains(&table) && blamed.insert(table) {
                let name = &self.schema[table].name;
                let message = format!("`{}` {verb} `{name}`, which is not in its `{verb}` list", rule.text);
                self.report(
                    Diagnostic::error(codes::BROKEN_PROMISE, message)
                        .label(span, format!("this {verb} `{}`", self.checker.state_name(state)))
                        .help(format!("add `{name}` after `{verb}`, or leave that table alone")),
                );
            }
        }
    }
}

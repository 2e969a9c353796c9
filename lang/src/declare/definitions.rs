//! Constants, functions, templates, rules, events and tests, and how mods change them.

use std::collections::HashMap;

use fief_store::TableId;
use smol_str::SmolStr;

use super::{ConstantId, Declarations, Declarer, Found, Global, Member, Names, Written, declared_twice};
use crate::codes;
use crate::diagnostic::Diagnostic;
use crate::program::{EventId, FunctionId, PackId, RuleId, TemplateId, Type};
use crate::syntax::{self, Clause, ClauseKind, Decl, DeclKind, Name, Param, Spanned};

/// Something that a mod can override.
#[derive(Debug)]
pub struct Definition<T> {
    pub table: Option<TableId>,
    /// The parameters' types, each `None` where it has a mistake.
    pub params: Vec<Option<Type>>,
    /// The first declaration, which fixes the signature and the place in the order.
    pub original: Written<T>,
    /// The last override.
    pub replacement: Option<Written<T>>,
    pub disabled: bool,
}

impl<T> Definition<T> {
    pub fn current(&self) -> &Written<T> {
        self.replacement.as_ref().unwrap_or(&self.original)
    }
}

#[derive(Debug)]
pub struct DeclaredStage {
    pub name: Option<SmolStr>,
    pub priority: i64,
    pub rules: Vec<RuleId>,
}

/// The parts of a declaration that all kinds share.
struct Header<'a> {
    name: &'a Name,
    table: Option<&'a Name>,
    params: &'a [Param],
    priority: Option<Spanned<i64>>,
}

impl<'a> Header<'a> {
    fn of(name: &'a Name, table: Option<&'a Name>) -> Self {
        Header { name, table, params: &[], priority: None }
    }
}

trait Definable: Sized {
    const KIND: &str;
    /// Whether a caller names the arguments, so that an override must keep the names.
    const NAMED_ARGUMENTS: bool = false;

    fn header(&self) -> Header<'_>;
    fn all(declared: &mut Declarations) -> &mut Vec<Definition<Self>>;
    fn find(names: &Names, table: Option<TableId>, name: &str, pack: PackId) -> Option<usize>;
    fn insert(names: &mut Names, table: Option<TableId>, name: &Name, pack: PackId, at: usize) -> Found<()>;
}

impl Definable for syntax::Const {
    const KIND: &str = "constant";

    fn header(&self) -> Header<'_> {
        Header::of(&self.name, None)
    }

    fn all(declared: &mut Declarations) -> &mut Vec<Definition<Self>> {
        &mut declared.constants
    }

    fn find(names: &Names, _: Option<TableId>, name: &str, pack: PackId) -> Option<usize> {
        let Global::Constant(id) = names.world.get(name, pack)? else { return None };
        Some(id.index())
    }

    fn insert(names: &mut Names, _: Option<TableId>, name: &Name, pack: PackId, at: usize) -> Found<()> {
        names.world.insert(name, pack, Global::Constant(ConstantId::new(at)))
    }
}

impl Definable for syntax::Function {
    const KIND: &str = "function";

    fn header(&self) -> Header<'_> {
        Header { params: &self.params, ..Header::of(&self.name, self.owner.as_ref()) }
    }

    fn all(declared: &mut Declarations) -> &mut Vec<Definition<Self>> {
        &mut declared.functions
    }

    fn find(names: &Names, table: Option<TableId>, name: &str, pack: PackId) -> Option<usize> {
        names.function(table, name, pack).map(FunctionId::index)
    }

    fn insert(names: &mut Names, table: Option<TableId>, name: &Name, pack: PackId, at: usize) -> Found<()> {
        match table {
            Some(table) => {
                names.members[table.index()].insert(name, pack, Member::Function(FunctionId::new(at)))
            }
            None => names.world.insert(name, pack, Global::Function(FunctionId::new(at))),
        }
    }
}

/// For a kind whose namespace and list have the same name.
macro_rules! in_own_namespace {
    ($field:ident, $id:ident) => {
        fn all(declared: &mut Declarations) -> &mut Vec<Definition<Self>> {
            &mut declared.$field
        }

        fn find(names: &Names, _: Option<TableId>, name: &str, pack: PackId) -> Option<usize> {
            names.$field.get(name, pack).map($id::index)
        }

        fn insert(names: &mut Names, _: Option<TableId>, name: &Name, pack: PackId, at: usize) -> Found<()> {
            names.$field.insert(name, pack, $id::new(at))
        }
    };
}

impl Definable for syntax::Template {
    const KIND: &str = "template";
    in_own_namespace!(templates, TemplateId);

    fn header(&self) -> Header<'_> {
        Header::of(&self.name, Some(&self.table))
    }
}

impl Definable for syntax::Rule {
    const KIND: &str = "rule";
    in_own_namespace!(rules, RuleId);

    fn header(&self) -> Header<'_> {
        Header { priority: self.priority, ..Header::of(&self.name, self.table.as_ref()) }
    }
}

impl Definable for syntax::Event {
    const KIND: &str = "event";
    const NAMED_ARGUMENTS: bool = true;
    in_own_namespace!(events, EventId);

    fn header(&self) -> Header<'_> {
        Header { name: &self.name, table: self.table.as_ref(), params: &self.params, priority: self.priority }
    }
}

impl Declarer {
    /// Changes to declarations wait for the pack's new ones, since those may come in any order.
    pub(super) fn definitions(&mut self, decls: Vec<Decl>) {
        let (mut overrides, mut changes, mut tests) = (vec![], vec![], HashMap::new());
        for decl in decls {
            match decl.kind {
                kind if decl.overrides.is_some() => overrides.push(kind),
                DeclKind::Const(constant) => _ = self.define(constant),
                DeclKind::Fn(function) => _ = self.define(function),
                DeclKind::Template(template) => _ = self.define(template),
                DeclKind::Event(event) => _ = self.define(event),
                DeclKind::Rule(rule) => {
                    let priority = rule.priority.map_or(0, |priority| priority.value);
                    let rules = self.define(rule).map(RuleId::new).into_iter().collect();
                    self.declared.stages.push(DeclaredStage { name: None, priority, rules });
                }
                DeclKind::Stage(stage) => self.stage(stage, &mut overrides),
                DeclKind::Test(test) => {
                    if let Some(first) = tests.insert(test.name.text.clone(), test.name.span) {
                        self.report(declared_twice(&test.name.text, first, test.name.span));
                    }
                    self.declared.tests.push(self.written(test));
                }
                kind => changes.push(kind),
            }
        }
        for kind in overrides {
            match kind {
                DeclKind::Const(constant) => _ = self.replace(constant),
                DeclKind::Fn(function) => _ = self.replace(function),
                DeclKind::Template(template) => _ = self.replace(template),
                DeclKind::Rule(rule) => _ = self.replace(rule),
                DeclKind::Event(event) => {
                    if let Some(at) = self.replace(event) {
                        self.declared.added_options.remove(&EventId::new(at));
                    }
                }
                _ => {}
            }
        }
        for kind in changes {
            self.change(kind);
        }
    }

    fn stage(&mut self, stage: syntax::Stage, overrides: &mut Vec<DeclKind>) {
        let (position, pack) = (self.declared.stages.len(), self.pack());
        let named = self.declared.names.stages.insert(&stage.name, pack, position);
        self.accept(named);
        let mut rules = vec![];
        for decl in stage.rules {
            match decl.kind {
                DeclKind::Error(unfinished) => self.give_up_on(unfinished.iter().map(|rule| &rule.name)),
                DeclKind::Rule(rule) if decl.overrides.is_none() => {
                    let priority = rule.priority.map_or(0, |priority| priority.value);
                    rules.extend(self.define(rule).map(|at| (priority, RuleId::new(at))));
                }
                kind => overrides.push(kind),
            }
        }
        rules.sort();
        self.declared.stages.push(DeclaredStage {
            name: Some(stage.name.text),
            priority: stage.priority.map_or(0, |priority| priority.value),
            rules: rules.into_iter().map(|(_, rule)| rule).collect(),
        });
    }

    /// The table and the parameters' types, or `None` if the table is unknown.
    fn signature(&mut self, header: &Header) -> Option<(Option<TableId>, Vec<Option<Type>>)> {
        let table = header.table.map(|name| self.table_named(name));
        let types = header
            .params
            .iter()
            .map(|param| self.accept(self.declared.names.value_type(&param.ty, self.pack())));
        let types = types.collect();
        if table == Some(None) {
            self.give_up_on([header.name]);
            return None;
        }
        Some((table.flatten(), types))
    }

    fn define<T: Definable>(&mut self, syntax: T) -> Option<usize> {
        let (table, params) = self.signature(&syntax.header())?;
        let (at, pack) = (T::all(&mut self.declared).len(), self.pack());
        let seen_from = if self.declared.host == Some(pack) { PackId(0) } else { pack };
        let named = T::insert(&mut self.declared.names, table, syntax.header().name, seen_from, at);
        self.accept(named)?;
        let original = self.written(syntax);
        T::all(&mut self.declared).push(Definition {
            table,
            params,
            original,
            replacement: None,
            disabled: false,
        });
        Some(at)
    }

    fn replace<T: Definable>(&mut self, syntax: T) -> Option<usize> {
        let (header, pack, kind) = (syntax.header(), self.pack(), T::KIND);
        let (table, params) = self.signature(&header)?;
        let name = header.name;
        let Some(at) = T::find(&self.declared.names, table, &name.text, pack) else {
            if !self.declared.names.unreadable.contains(&name.text) {
                let known =
                    T::all(&mut self.declared).iter().map(|old| &*old.original.syntax.header().name.text);
                let message = format!("there is no {kind} `{}` to override", name.text);
                let error =
                    Diagnostic::error(codes::NOTHING_TO_OVERRIDE, message).did_you_mean(&name.text, known);
                self.report(
                    error
                        .label(name.span, "no pack so far declares this")
                        .mend(format!("to declare a new {kind}, take out `override`")),
                );
            }
            self.give_up_on([name]);
            return None;
        };
        let old = &mut T::all(&mut self.declared)[at];
        let first = old.original.syntax.header();
        let same_types = old.params.iter().zip(&params).all(|(a, b)| a == b || a.is_none() || b.is_none());
        let same_names = first.params.iter().zip(header.params).all(|(a, b)| a.name.text == b.name.text);
        if old.table != table
            || old.params.len() != params.len()
            || !same_types
            || T::NAMED_ARGUMENTS && !same_names
        {
            let message = format!("an override of `{}` must keep its table and its parameters", name.text);
            self.diagnostics.push(
                Diagnostic::error(codes::CHANGED_SIGNATURE, message)
                    .label(name.span, "these differ")
                    .label(first.name.span, "from those declared here")
                    .mend(format!("copy the original's first line, or declare a new {kind}")),
            );
            return None;
        }
        if let Some(priority) = header.priority
            && priority.value != first.priority.map_or(0, |priority| priority.value)
        {
            let message = format!("an override of `{}` keeps its place in the order", name.text);
            self.diagnostics.push(
                Diagnostic::warning(codes::IGNORED_WORD, message)
                    .label(priority.span, "this priority does nothing")
                    .mend(format!("to move it, `disable` the {kind} and declare a new one")),
            );
        }
        let (own_name, depends) = &self.packs[pack.index()];
        if let Some(rival) = &old.replacement
            && rival.pack != pack
            && !depends.contains(&rival.pack)
        {
            let rival_name = &self.packs[rival.pack.index()].0;
            let message = format!("the packs `{rival_name}` and `{own_name}` both override `{}`", name.text);
            self.diagnostics.push(
                Diagnostic::warning(codes::RIVAL_OVERRIDES, message)
                    .label(name.span, "this one wins, since it loads later")
                    .label(rival.syntax.header().name.span, "this one is lost")
                    .mend("if that is meant, let one pack depend on the other"),
            );
        }
        old.replacement = Some(Written { pack, syntax });
        old.disabled = false;
        Some(at)
    }

    fn change(&mut self, kind: DeclKind) -> Option<()> {
        let (names, pack) = (&self.declared.names, self.pack());
        match kind {
            DeclKind::DisableRule(name) => {
                let rule = self.accept(names.find(&names.rules, "rule", &name, pack))?;
                self.declared.rules[rule.index()].disabled = true;
            }
            DeclKind::DisableEvent(name) => {
                let event = self.accept(names.event(&name, pack))?;
                self.declared.events[event.index()].disabled = true;
            }
            DeclKind::ExtendEvent { name, clauses } => {
                let event = self.accept(names.event(&name, pack));
                for clause in clauses {
                    self.add_option(event, &name, clause);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn add_option(&mut self, event: Option<EventId>, name: &Name, clause: Clause) {
        match (clause.kind, event) {
            (ClauseKind::Option(option), Some(event)) => {
                let option = self.written(option);
                self.declared.added_options.entry(event).or_default().push(option);
            }
            (ClauseKind::Option(option), None) => self.give_up_on([&option.name]),
            (ClauseKind::Error, _) => {}
            _ => self.report(
                Diagnostic::error(
                    codes::BAD_CLAUSE,
                    format!("`extend event {}` can only add options", name.text),
                )
                .label(clause.span, "this is not an option")
                .mend(format!("write `override event {0}`, or a listener: `event NAME on {0}`", name.text)),
            ),
        }
    }
}

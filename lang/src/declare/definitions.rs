//! Constants, functions, templates, rules, events and tests.

use std::collections::HashMap;

use fief_store::TableId;
use smol_str::SmolStr;

use super::renames::Siblings;
use super::{
    ConstantId, Declarations, Declarer, Found, Global, Member, Names, Namespace, Written, declared_twice,
};
use crate::codes;
use crate::diagnostic::Diagnostic;
use crate::parse::words::is_taken;
use crate::program::{ClauseId, EventId, FunctionId, Origin, PackId, RuleId, TemplateId, Type};
use crate::syntax::{self, Decl, DeclKind, Name, Param, Spanned};

/// Something that a mod can override.
#[derive(Clone, Debug)]
pub struct Definition<T> {
    /// As the program calls it.
    pub name: SmolStr,
    pub origin: Origin,
    pub table: Option<TableId>,
    /// The parameters' types, each `None` where it has a mistake.
    pub params: Vec<Option<Type>>,
    /// The first declaration, which fixes the signature and the place in the order.
    pub original: Written<T>,
    /// The last override.
    pub replacement: Option<Written<T>>,
    /// Each `disable` of it since then.
    pub disablings: Vec<Written<Name>>,
}

impl<T> Definition<T> {
    pub fn current(&self) -> &Written<T> {
        self.replacement.as_ref().unwrap_or(&self.original)
    }

    pub fn is_disabled(&self) -> bool {
        !self.disablings.is_empty()
    }
}

#[derive(Debug)]
pub struct DeclaredStage {
    pub name: Option<SmolStr>,
    pub priority: i64,
    pub rules: Vec<RuleId>,
}

/// The table, and the parameters' types.
pub type Signature = (Option<TableId>, Vec<Option<Type>>);

/// The parts of a declaration that all kinds share.
pub struct Header<'a> {
    pub name: &'a Name,
    pub was: Option<&'a Name>,
    table: Option<&'a Name>,
    pub params: &'a [Param],
    pub priority: Option<Spanned<i64>>,
}

impl<'a> Header<'a> {
    fn of(name: &'a Name, table: Option<&'a Name>) -> Self {
        Header { name, was: None, table, params: &[], priority: None }
    }
}

pub trait Definable: Sized {
    const KIND: &str;
    /// Whether a caller names the arguments, so that an override must keep the names.
    const NAMED_ARGUMENTS: bool = false;
    /// For a kind that has `was`.
    const SIBLINGS: Option<Siblings> = None;

    fn header(&self) -> Header<'_>;
    fn all(declared: &mut Declarations) -> &mut Vec<Definition<Self>>;
    /// It fails with a diagnostic only where the name is ambiguous.
    fn find(names: &Names, table: Option<TableId>, name: &Name, pack: PackId) -> Found<usize>;
    fn insert(names: &mut Names, table: Option<TableId>, name: &Name, pack: PackId, at: usize) -> Found<()>;
}

fn find_in<T: Copy, U>(
    names: &Names,
    space: &Namespace<T>,
    name: &Name,
    pack: PackId,
    wanted: impl Fn(T) -> Option<U>,
) -> Found<U> {
    names.mention(space, name, pack);
    let ambiguous = || names.ambiguous_in(space, name, pack, |meaning| wanted(meaning).is_some());
    space.get_as(&name.text, pack, &wanted).ok_or_else(ambiguous)
}

impl Definable for syntax::Const {
    const KIND: &str = "constant";

    fn header(&self) -> Header<'_> {
        Header::of(&self.name, None)
    }

    fn all(declared: &mut Declarations) -> &mut Vec<Definition<Self>> {
        &mut declared.constants
    }

    fn find(names: &Names, _: Option<TableId>, name: &Name, pack: PackId) -> Found<usize> {
        let constant = |global| if let Global::Constant(id) = global { Some(id) } else { None };
        find_in(names, &names.world, name, pack, constant).map(ConstantId::index)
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

    fn find(names: &Names, table: Option<TableId>, name: &Name, pack: PackId) -> Found<usize> {
        match table {
            Some(table) => find_in(names, &names.members[table.index()], name, pack, Member::function),
            None => find_in(names, &names.world, name, pack, Global::function),
        }
        .map(FunctionId::index)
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

        fn find(names: &Names, _: Option<TableId>, name: &Name, pack: PackId) -> Found<usize> {
            find_in(names, &names.$field, name, pack, Some).map($id::index)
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
    const SIBLINGS: Option<Siblings> = Some(Siblings::Events);
    in_own_namespace!(events, EventId);

    fn header(&self) -> Header<'_> {
        Header {
            name: &self.name,
            was: self.was.as_ref(),
            table: self.table.as_ref(),
            params: &self.params,
            priority: self.priority,
        }
    }
}

impl Declarer {
    /// Changes to declarations wait for the pack's new ones, since those may come in any order.
    pub(super) fn definitions(&mut self, decls: Vec<Decl>) {
        let (mut of_rows, mut overrides, mut changes, mut tests) = (vec![], vec![], vec![], HashMap::new());
        for decl in decls {
            match decl.kind {
                kind if decl.overrides.is_some() => overrides.push(kind),
                DeclKind::Const(constant) => _ = self.define(constant),
                DeclKind::Fn(function) if function.row.is_some() => of_rows.push(function),
                DeclKind::Fn(function) => _ = self.define(function),
                DeclKind::Clause(clause) => self.clause(&clause),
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
        of_rows.into_iter().for_each(|function| _ = self.give_for_row(function, false));
        for kind in overrides {
            match kind {
                DeclKind::Const(constant) => _ = self.replace(constant),
                DeclKind::Fn(function) if function.row.is_some() => _ = self.give_for_row(function, true),
                DeclKind::Fn(function) => _ = self.override_function(function),
                DeclKind::Template(template) => _ = self.replace(template),
                DeclKind::Rule(rule) => _ = self.replace(rule),
                DeclKind::Event(event) => {
                    if let Some(at) = self.replace(event) {
                        self.drop_patches(EventId::new(at));
                    }
                }
                _ => {}
            }
        }
        for kind in changes {
            self.change(kind);
        }
    }

    fn clause(&mut self, Param { name, ty, .. }: &Param) {
        if is_taken(&name.text) {
            let error =
                Diagnostic::error(codes::BAD_CLAUSE, format!("`{}` is a word of Fief's own", name.text));
            return self.report(
                error.label(name.span, "it starts another kind of line").help("give the clause another name"),
            );
        }
        let (pack, id) = (self.pack(), ClauseId::new(self.declared.clauses.len()));
        let ty = self.accept(self.declared.names.stored_type(ty, pack));
        let named = self.declared.names.clauses.insert(name, pack, id);
        self.accept(named).into_iter().for_each(|()| self.declared.clauses.push((name.text.clone(), ty)));
    }

    fn stage(&mut self, stage: syntax::Stage, overrides: &mut Vec<DeclKind>) {
        let (position, pack) = (self.declared.stages.len(), self.pack());
        // A host's systems join a pack's stage by its name.
        let is_hosts = self.declared.host == Some(pack);
        let joined = self.declared.names.stages.get(&stage.name.text, pack).filter(|_| is_hosts);
        if joined.is_none() {
            let named = self.declared.names.stages.insert(&stage.name, pack, position);
            self.accept(named);
        }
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
        if let Some(joined) = joined {
            let Declarations { stages, rules: declared, .. } = &mut self.declared;
            stages[joined].rules.extend(rules.into_iter().map(|(_, rule)| rule));
            let priority =
                |rule: &RuleId| declared[rule.index()].original.syntax.priority.map_or(0, |it| it.value);
            return stages[joined].rules.sort_by_key(priority);
        }
        self.declared.stages.push(DeclaredStage {
            name: Some(stage.name.text),
            priority: stage.priority.map_or(0, |priority| priority.value),
            rules: rules.into_iter().map(|(_, rule)| rule).collect(),
        });
    }

    /// `None` if the table is unknown.
    pub(super) fn signature<T: Definable>(&mut self, syntax: &T) -> Option<Signature> {
        let header = syntax.header();
        let type_of = if T::NAMED_ARGUMENTS { Names::stored_type } else { Names::value_type };
        let table = header.table.map(|name| self.table_named(name));
        let types = header
            .params
            .iter()
            .map(|param| self.accept(type_of(&self.declared.names, &param.ty, self.pack())));
        let types = types.collect();
        if table == Some(None) {
            self.give_up_on([header.name]);
            return None;
        }
        Some((table.flatten(), types))
    }

    fn define<T: Definable>(&mut self, syntax: T) -> Option<usize> {
        let (table, params) = self.signature(&syntax)?;
        let (at, pack) = (T::all(&mut self.declared).len(), self.pack());
        let Header { name, was, .. } = syntax.header();
        let named = T::insert(&mut self.declared.names, table, name, pack, at);
        self.accept(named)?;
        let origin = T::SIBLINGS.map_or(Origin { pack, was: None }, |it| self.origin(pack, it, name, was));
        let (name, original) = (name.text.clone(), self.written(syntax));
        T::all(&mut self.declared).push(Definition {
            name,
            origin,
            table,
            params,
            original,
            replacement: None,
            disablings: vec![],
        });
        Some(at)
    }
}

//! The schema and the names, pack by pack.
//!
//! Bodies stay as syntax, for `check`. A declaration with a mistake is kept as far as it makes sense, and
//! otherwise its name is marked as unreadable, so that its uses draw no second error.

mod columns;
mod definitions;
mod names;
mod numbers;
mod tables;
mod types;

use std::collections::HashMap;

use fief_store::{TableId, VariableId};
use smol_str::SmolStr;

pub(crate) use columns::must_be_given;
pub(crate) use definitions::{DeclaredStage, Definition};
pub(crate) use names::{ConstantId, Found, Global, Member, Names, declared_twice, words};

use crate::diagnostic::Diagnostic;
use crate::program::{EventId, Outline, PackId};
use crate::source::{Sources, Span};
use crate::syntax::{self, Decl, DeclKind};

pub struct PackSyntax {
    pub name: SmolStr,
    /// In path order.
    pub files: Vec<syntax::File>,
    /// Directly or through other packs.
    pub depends: Vec<PackId>,
    /// The host's script sees every pack before it, and they all see its functions.
    pub is_host: bool,
}

/// A piece of syntax, with the pack whose names it sees.
#[derive(Clone, Debug)]
pub(crate) struct Written<T> {
    pub pack: PackId,
    pub syntax: T,
}

#[derive(Debug, Default)]
pub struct Declarations {
    pub(crate) outline: Outline,
    pub(crate) names: Names,
    /// By `ColumnId`.
    pub(crate) defaults: Vec<Option<Written<syntax::Expr>>>,
    pub(crate) starting_values: Vec<(VariableId, Written<syntax::Expr>)>,
    pub(crate) constants: Vec<Definition<syntax::Const>>,
    pub(crate) functions: Vec<Definition<syntax::Function>>,
    pub(crate) templates: Vec<Definition<syntax::Template>>,
    pub(crate) rules: Vec<Definition<syntax::Rule>>,
    /// In the order declared.
    pub(crate) stages: Vec<DeclaredStage>,
    pub(crate) events: Vec<Definition<syntax::Event>>,
    pub(crate) added_options: HashMap<EventId, Vec<Written<syntax::EventOption>>>,
    pub(crate) tests: Vec<Written<syntax::Test>>,
    /// Tables whose `rows N` has a mistake, so that nothing is known of their size.
    pub(crate) uncounted: Vec<TableId>,
    pub(crate) host: Option<PackId>,
}

impl Declarations {
    /// It holds together even where there were errors.
    pub fn outline(&self) -> &Outline {
        &self.outline
    }
}

#[derive(Default)]
struct Declarer {
    declared: Declarations,
    diagnostics: Vec<Diagnostic>,
    /// The name and dependencies of each pack so far. The last is the one being declared.
    packs: Vec<(SmolStr, Vec<PackId>)>,
    archived: Vec<TableId>,
    numbers: numbers::Pending,
}

/// Takes the packs in the order of loading. The diagnostics are in the order of their places.
pub fn declare(packs: Vec<PackSyntax>, sources: &Sources) -> (Declarations, Vec<Diagnostic>) {
    declare_by(Declarer::default(), packs, sources)
}

/// The same, but it and the checker record what each name refers to.
pub fn declare_for_editor(packs: Vec<PackSyntax>, sources: &Sources) -> (Declarations, Vec<Diagnostic>) {
    let mut declarer = Declarer::default();
    declarer.declared.names.mentions = crate::mentions::Recorder::switched_on();
    declare_by(declarer, packs, sources)
}

fn declare_by(
    mut declarer: Declarer,
    packs: Vec<PackSyntax>,
    sources: &Sources,
) -> (Declarations, Vec<Diagnostic>) {
    for pack in packs {
        declarer.packs.push((pack.name, pack.depends));
        declarer.declared.host = declarer.declared.host.or(pack.is_host.then(|| declarer.pack()));
        let decls: Vec<Decl> = pack.files.into_iter().flat_map(|file| file.decls).collect();
        decls.iter().for_each(|decl| declarer.note_skipped(decl, sources));
        declarer.schema(&decls);
        declarer.definitions(decls);
    }
    declarer.archives();
    declarer.work_out_numbers(sources);
    declarer.diagnostics.sort_by_key(Diagnostic::span);
    (declarer.declared, declarer.diagnostics)
}

impl Declarer {
    fn pack(&self) -> PackId {
        PackId::new(self.packs.len() - 1)
    }

    fn written<T>(&self, syntax: T) -> Written<T> {
        Written { pack: self.pack(), syntax }
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    fn accept<T>(&mut self, found: Found<T>) -> Option<T> {
        found.map_err(|diagnostic| self.diagnostics.extend(diagnostic)).ok()
    }

    fn give_up_on<'a>(&mut self, names: impl IntoIterator<Item = &'a syntax::Name>) {
        self.declared.names.unreadable.extend(names.into_iter().map(|name| name.text.clone()));
    }

    fn note_skipped(&mut self, decl: &Decl, sources: &Sources) {
        let broken = match &decl.kind {
            DeclKind::Error(_) => {
                return self.declared.names.skipped.extend(words(sources.text(decl.span)).map(Into::into));
            }
            DeclKind::Table(syntax::Table { broken, .. })
            | DeclKind::Relation(syntax::Relation { broken, .. })
            | DeclKind::ExtendTable { broken, .. } => broken,
            _ => return,
        };
        for column in broken {
            // A column that is cut short takes the next line with it.
            let lines = sources.text(Span { end: decl.span.end, ..column.span }).lines().take(2);
            self.declared.names.skipped.extend(lines.flat_map(words).map(Into::into));
        }
    }

    fn table_named(&mut self, name: &syntax::Name) -> Option<TableId> {
        self.accept(self.declared.names.table(name, self.pack()))
    }
}

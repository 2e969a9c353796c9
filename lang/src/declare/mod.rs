//! The schema and the names, pack by pack.
//!
//! Bodies stay as syntax, for `check`. A declaration with a mistake is kept as far as it makes sense, and
//! otherwise its name is marked as unreadable, so that its uses draw no second error.

mod columns;
mod definitions;
mod names;
mod namesakes;
mod namespace;
mod numbers;
mod overrides;
mod patches;
mod renames;
mod tables;
mod types;
mod versions;

use fief_store::{Calendar, TableId, VariableId};
use smol_str::SmolStr;

pub(crate) use columns::{must_be_given, way_to_be_dynamic};
pub(crate) use definitions::{DeclaredStage, Definition};
pub(crate) use names::{ConstantId, Found, Global, Member, Names, declared_twice, words};
pub(crate) use namespace::{Namespace, refuse_qualifier};
pub use numbers::Pending;
pub(crate) use numbers::{Numbers, Ranged};
pub(crate) use patches::{DeclaredOption, Patched};
pub(crate) use versions::{ByRow, Versions};

use crate::diagnostic::Diagnostic;
use crate::mentions::Recorder;
use crate::program::{Outline, PackId, Type};
use crate::source::{Sources, Span};
use crate::syntax::{self, Decl, DeclKind};

pub struct PackSyntax {
    pub name: SmolStr,
    /// What stands before the `::` of its names: letters, digits and underscores.
    pub qualifier: SmolStr,
    /// In path order.
    pub files: Vec<syntax::File>,
    /// Directly or through other packs.
    pub depends: Vec<PackId>,
    pub kind: PackKind,
    /// That of its `months`. The packs that have one agree.
    pub calendar: Option<Calendar>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PackKind {
    Plain,
    /// The host's script sees every pack before it, and they all see its functions.
    Host,
    /// What the lines of a REPL declare, which can change no pack.
    Typed,
    /// A save's schema, written out as a script. It may declare names that are qualified.
    SavedSchema,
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
    /// By `EventId`.
    pub(crate) patched: Vec<Patched>,
    pub(crate) versions: Versions,
    /// By `ClauseId`. A type with a mistake is `None`.
    pub(crate) clauses: Vec<(SmolStr, Option<Type>)>,
    pub(crate) tests: Vec<Written<syntax::Test>>,
    /// Tables whose `rows N` has a mistake, so that nothing is known of their size.
    pub(crate) uncounted: Vec<TableId>,
    pub(crate) host: Option<PackId>,
    has_namesakes: bool,
}

impl Declarations {
    /// It holds together even where there were errors.
    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// Whether two packs declare one name, so that their own names and `depends` decide what it means.
    pub fn has_namesakes(&self) -> bool {
        self.has_namesakes
    }
}

#[derive(Default)]
struct Declarer {
    declared: Declarations,
    diagnostics: Vec<Diagnostic>,
    /// The position of the pack that is being declared.
    pack: usize,
    patches: patches::Patches,
    renames: renames::Renames,
    archived: Vec<TableId>,
    numbers: Numbers,
}

/// Takes the packs in the order of loading.
pub fn declare(packs: Vec<PackSyntax>, sources: &Sources) -> Pending {
    declare_by(Recorder::default(), packs, sources)
}

/// The same, but it and the checker record what each name refers to.
pub fn declare_for_editor(packs: Vec<PackSyntax>, sources: &Sources) -> Pending {
    declare_by(Recorder::switched_on(), packs, sources)
}

fn declare_by(mentions: Recorder, packs: Vec<PackSyntax>, sources: &Sources) -> Pending {
    let mut declarer = Declarer::default();
    let Declarations { names, outline, host, .. } = &mut declarer.declared;
    *names = Names { mentions, ..Names::new(namespace::Packs::of(&packs)) };
    (outline.qualifiers, outline.depends) = (names.packs.qualifiers.clone(), names.packs.depends.clone());
    outline.schema.calendar = packs.iter().find_map(|pack| pack.calendar).unwrap_or_default();
    *host = packs.iter().position(|pack| pack.kind == PackKind::Host).map(PackId::new);
    for (position, pack) in packs.into_iter().enumerate() {
        declarer.pack = position;
        let decls: Vec<Decl> = pack.files.into_iter().flat_map(|file| file.decls).collect();
        decls.iter().for_each(|decl| declarer.note_skipped(decl, sources));
        declarer.schema(&decls);
        declarer.definitions(decls);
    }
    declarer.apply_patches();
    declarer.dispatch_by_row();
    declarer.check_renames();
    declarer.qualify_namesakes();
    declarer.archives();
    Pending { declared: declarer.declared, numbers: declarer.numbers, diagnostics: declarer.diagnostics }
}

impl Declarer {
    fn pack(&self) -> PackId {
        PackId::new(self.pack)
    }

    /// For the members of a table or enum that this pack declares.
    fn new_namespace<T: Copy>(&self) -> Namespace<T> {
        Namespace::new(&self.declared.names.packs, Some(self.pack()))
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
        self.declared
            .names
            .unreadable
            .extend(names.into_iter().map(|name| crate::qualified::bare(&name.text).into()));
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

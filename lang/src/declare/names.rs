//! What each name means, and to which packs.

use std::collections::HashSet;

use fief_store::{ColumnId, End, EnumId, TableId, VariableId, id};
use indexmap::IndexMap;
use smol_str::SmolStr;

use crate::codes;
use crate::diagnostic::Diagnostic;
use crate::program::{EventId, FunctionId, PackId, RuleId, TemplateId};
use crate::source::Span;
use crate::syntax::Name;

id!(ConstantId);

/// An error without a diagnostic follows from one that is already reported.
pub type Found<T> = Result<T, Option<Diagnostic>>;

#[derive(Clone, Copy, Debug)]
pub enum Global {
    Table(TableId),
    Enum(EnumId),
    Variable(VariableId),
    Constant(ConstantId),
    Function(FunctionId),
}

/// What can follow an entity and a dot.
#[derive(Clone, Copy, Debug)]
pub enum Member {
    Column(ColumnId),
    Variable(VariableId),
    Function(FunctionId),
    /// The rows whose link is the entity.
    Linked(ColumnId),
    /// The other ends of the pairs that have the entity at this end.
    Related(TableId, End),
}

#[derive(Debug)]
struct Entry<T> {
    meaning: T,
    pack: PackId,
    span: Span,
}

/// A pack sees its own names and those of the packs before it.
#[derive(Debug)]
pub struct Namespace<T>(IndexMap<SmolStr, Entry<T>>);

impl<T> Default for Namespace<T> {
    fn default() -> Self {
        Self(IndexMap::new())
    }
}

impl<T: Copy> Namespace<T> {
    pub fn get(&self, name: &str, pack: PackId) -> Option<T> {
        self.0.get(name).filter(|entry| entry.pack <= pack).map(|entry| entry.meaning)
    }

    /// Where a name is declared, whoever can see it.
    pub fn span(&self, name: &str) -> Option<Span> {
        self.0.get(name).map(|entry| entry.span)
    }

    pub fn visible(&self, pack: PackId) -> impl Iterator<Item = (&str, T)> {
        self.0
            .iter()
            .filter(move |(_, entry)| entry.pack <= pack)
            .map(|(name, entry)| (&**name, entry.meaning))
    }

    pub fn names(&self, pack: PackId) -> impl Iterator<Item = &str> {
        self.visible(pack).map(|(name, _)| name)
    }

    pub(super) fn insert(&mut self, name: &Name, pack: PackId, meaning: T) -> Found<()> {
        if let Some(earlier) = self.0.get(&name.text) {
            return Err(Some(if earlier.pack == pack {
                declared_twice(&name.text, earlier.span.min(name.span), earlier.span.max(name.span))
            } else {
                declared_twice(&name.text, earlier.span, name.span)
                    .mend("to change an earlier pack's declaration, write `override` or `extend` before it")
            }));
        }
        self.0.insert(name.text.clone(), Entry { meaning, pack, span: name.span });
        Ok(())
    }
}

/// The runs of letters, digits and underscores in a text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

pub fn declared_twice(name: &str, first: Span, second: Span) -> Diagnostic {
    Diagnostic::error(codes::DECLARED_TWICE, format!("`{name}` is declared twice"))
        .label(second, "declared again here")
        .label(first, "first declared here")
        .mend("rename one of them, or take one out")
}

#[derive(Debug, Default)]
pub struct Names {
    pub world: Namespace<Global>,
    /// By `TableId`. An archive has none of its own.
    pub members: Vec<Namespace<Member>>,
    /// By `EnumId`, each with its position.
    pub enum_members: Vec<Namespace<usize>>,
    pub templates: Namespace<TemplateId>,
    pub rules: Namespace<RuleId>,
    /// Each with its position among the declared stages.
    pub stages: Namespace<usize>,
    pub events: Namespace<EventId>,
    /// Names whose declarations have a mistake.
    pub unreadable: HashSet<SmolStr>,
    /// Every word of the text that could not be read, since any of them may have been declared there.
    pub skipped: HashSet<SmolStr>,
    pub mentions: crate::mentions::Recorder,
}

impl Names {
    /// The error for a name that means nothing, unless its declaration was at fault.
    pub fn unknown<'a>(
        &self,
        name: &Name,
        message: String,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> Option<Diagnostic> {
        (!self.unreadable.contains(&name.text) && !self.skipped.contains(&name.text)).then(|| {
            Diagnostic::error(codes::UNKNOWN_NAME, message)
                .did_you_mean(&name.text, candidates)
                .label(name.span, "unknown name")
        })
    }

    /// Like [`Names::unknown`], and points to a later pack's declaration in `space` if there is one.
    pub fn unknown_in<'a, T: Copy>(
        &self,
        space: &Namespace<T>,
        name: &Name,
        pack: PackId,
        message: String,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> Option<Diagnostic> {
        let error = self.unknown(name, message, candidates)?;
        Some(match space.span(&name.text) {
            Some(later) if space.get(&name.text, pack).is_none() => error
                .label(later, "a pack that loads later declares it")
                .mend("a pack sees only itself and the packs before it: move this, or add to its `depends`"),
            _ => error,
        })
    }

    /// Records, for an editor, that a name refers to this namespace's.
    pub fn mention<T: Copy>(&self, space: &Namespace<T>, name: &Name) {
        self.mentions.refer(name.span, || space.span(&name.text));
    }

    /// Finds a name in a namespace that holds one `kind` of thing.
    pub fn find<T: Copy>(&self, space: &Namespace<T>, kind: &str, name: &Name, pack: PackId) -> Found<T> {
        self.mention(space, name);
        space.get(&name.text, pack).ok_or_else(|| {
            let message = format!("there is no {kind} called `{}`", name.text);
            self.unknown_in(space, name, pack, message, space.names(pack))
        })
    }

    pub fn event(&self, name: &Name, pack: PackId) -> Found<EventId> {
        self.find(&self.events, "event", name, pack)
    }

    /// A table's function, or without a table one of the world's.
    pub fn function(&self, table: Option<TableId>, name: &str, pack: PackId) -> Option<FunctionId> {
        match table {
            Some(table) => match self.members[table.index()].get(name, pack)? {
                Member::Function(function) => Some(function),
                _ => None,
            },
            None => match self.world.get(name, pack)? {
                Global::Function(function) => Some(function),
                _ => None,
            },
        }
    }

    pub fn table(&self, name: &Name, pack: PackId) -> Found<TableId> {
        self.global("table", name, pack, &[], |global| match global {
            Global::Table(table) => Some(table),
            _ => None,
        })
    }

    /// Finds one of the world's names that `wanted` takes. `others` are further names to suggest.
    pub fn global<T>(
        &self,
        kind: &str,
        name: &Name,
        pack: PackId,
        others: &[&str],
        wanted: impl Fn(Global) -> Option<T>,
    ) -> Found<T> {
        self.mention(&self.world, name);
        self.world.get(&name.text, pack).and_then(&wanted).ok_or_else(|| {
            let fitting = self.world.visible(pack).filter(|&(_, global)| wanted(global).is_some());
            let candidates = fitting.map(|(name, _)| name).chain(others.iter().copied());
            let message = format!("there is no {kind} called `{}`", name.text);
            self.unknown_in(&self.world, name, pack, message, candidates)
        })
    }
}

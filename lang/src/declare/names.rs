//! What each name means, and to which packs.

use std::collections::HashSet;
use std::sync::Arc;

use fief_store::{ColumnId, End, EnumId, TableId, VariableId, id};
use smol_str::SmolStr;

use super::namespace::{Meaning, Namespace, Packs};
use crate::codes;
use crate::diagnostic::{CURSOR, Diagnostic};
use crate::program::{ClauseId, EventId, FunctionId, PackId, RuleId, TemplateId};
use crate::qualified;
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

/// The runs of letters, digits and underscores in a text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

pub fn declared_twice(name: &str, first: Span, second: Span) -> Diagnostic {
    Diagnostic::error(codes::DECLARED_TWICE, format!("`{name}` is declared twice"))
        .label(second, "declared again here")
        .label(first, "first declared here")
        .help("rename one of them, or take one out")
}

#[derive(Debug, Default)]
pub struct Names {
    pub packs: Arc<Packs>,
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
    pub clauses: Namespace<ClauseId>,
    /// By `EventId`, each with its position.
    pub options: Vec<Namespace<usize>>,
    /// Names whose declarations have a mistake.
    pub unreadable: HashSet<SmolStr>,
    /// Every word of the text that could not be read, since any of them may have been declared there.
    pub skipped: HashSet<SmolStr>,
    pub mentions: crate::mentions::Recorder,
}

impl Meaning for Global {
    fn way_to_change(self, earlier: Global) -> Option<&'static str> {
        match (self, earlier) {
            (Global::Table(_), Global::Table(_)) => Some("extend table NAME { … }"),
            (Global::Enum(_), Global::Enum(_)) => Some("extend enum NAME { … }"),
            (Global::Constant(_), Global::Constant(_)) => Some("override const"),
            (Global::Function(_), Global::Function(_)) => Some("override fn"),
            _ => None,
        }
    }
}

impl Meaning for Member {
    fn way_to_change(self, earlier: Member) -> Option<&'static str> {
        self.function().and(earlier.function()).map(|_| "override fn")
    }
}

impl Meaning for TemplateId {
    fn way_to_change(self, _: Self) -> Option<&'static str> {
        Some("override template")
    }
}

impl Meaning for RuleId {
    fn way_to_change(self, _: Self) -> Option<&'static str> {
        Some("override rule")
    }
}

impl Meaning for EventId {
    fn way_to_change(self, _: Self) -> Option<&'static str> {
        Some("override event")
    }
}

/// The position of a stage, a member or an option.
impl Meaning for usize {}

impl Meaning for ClauseId {}

impl Global {
    pub fn table(self) -> Option<TableId> {
        if let Global::Table(table) = self { Some(table) } else { None }
    }

    pub fn function(self) -> Option<FunctionId> {
        if let Global::Function(function) = self { Some(function) } else { None }
    }
}

impl Member {
    pub fn column(self) -> Option<ColumnId> {
        if let Member::Column(column) = self { Some(column) } else { None }
    }

    pub fn function(self) -> Option<FunctionId> {
        if let Member::Function(function) = self { Some(function) } else { None }
    }
}

impl Names {
    pub fn new(packs: Packs) -> Names {
        let packs = Arc::new(packs);
        Names {
            world: Namespace::new(&packs, None),
            templates: Namespace::new(&packs, None),
            rules: Namespace::new(&packs, None),
            stages: Namespace::new(&packs, None),
            events: Namespace::new(&packs, None),
            clauses: Namespace::new(&packs, None),
            packs,
            ..Names::default()
        }
    }

    /// Whether a name's declaration has a mistake, which is reported already.
    pub fn is_unreadable(&self, name: &str) -> bool {
        self.unreadable.contains(qualified::bare(name))
    }

    /// Whether `pack::name` is declared, as anything.
    fn is_declared(&self, name: &str) -> bool {
        fn has<'a, T: Copy + 'a>(spaces: impl IntoIterator<Item = &'a Namespace<T>>, name: &str) -> bool {
            spaces.into_iter().any(|space| space.declarations(name).next().is_some())
        }
        has([&self.world], name)
            || has(&self.members, name)
            || has(self.enum_members.iter().chain(&self.options).chain([&self.stages]), name)
            || has([&self.templates], name)
            || has([&self.rules], name)
            || has([&self.events], name)
            || has([&self.clauses], name)
    }

    /// The error for a name that means nothing, unless its declaration was at fault.
    pub fn unknown<'a>(
        &self,
        name: &Name,
        message: String,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> Option<Diagnostic> {
        let (qualifier, bare) = qualified::split(&name.text);
        if self.is_unreadable(bare) || self.skipped.contains(bare) {
            return None;
        }
        let error = Diagnostic::error(codes::UNKNOWN_NAME, message).label(name.span, "unknown name");
        let Some(qualifier) = qualifier else { return Some(error.did_you_mean(bare, candidates)) };
        if !self.packs.qualifiers.iter().any(|known| known == qualifier) {
            return Some(self.unknown_pack(name, qualifier));
        }
        let spelt = |candidate| format!("{qualifier}::{}", qualified::bare(candidate));
        let of_pack = candidates.into_iter().filter(|&candidate| {
            qualified::split(candidate).0.is_none_or(|own| own == qualifier)
                && self.is_declared(&spelt(candidate))
        });
        let of_pack = of_pack.map(qualified::bare);
        Some(match bare {
            CURSOR => error.did_you_mean(bare, of_pack),
            _ => error.suggest(crate::diagnostic::nearest(bare, of_pack).map(spelt)),
        })
    }

    fn unknown_pack(&self, name: &Name, qualifier: &str) -> Diagnostic {
        let (bare, known) = (qualified::bare(&name.text), &self.packs.qualifiers);
        let error =
            Diagnostic::error(codes::BAD_QUALIFIER, format!("no pack called `{qualifier}` is loaded"))
                .label(name.span, "before `::` stands the name of a pack");
        let is_type = |global| matches!(global, Global::Table(_) | Global::Enum(_));
        if self.world.declarations(qualifier).any(|entry| is_type(entry.meaning)) {
            return error.help(format!("for a member or a key, write `{qualifier}.{bare}`"));
        }
        let near = crate::diagnostic::nearest(qualifier, known.iter().map(SmolStr::as_str));
        let listed: Vec<_> = known.iter().map(|pack| format!("`{pack}`")).collect();
        error
            .suggest(near.map(|pack| format!("{pack}::{bare}")))
            .help(format!("the packs are {}", listed.join(", ")))
    }

    /// The error for a bare name that, to this pack, could be any of several packs'.
    pub fn ambiguous_in<T: Copy>(
        &self,
        space: &Namespace<T>,
        name: &Name,
        pack: PackId,
        wanted: impl Fn(T) -> bool,
    ) -> Option<Diagnostic> {
        let meanings = space.meanings(&name.text, pack, wanted);
        let (last, others) = meanings.split_last().filter(|(_, others)| !others.is_empty())?;
        let others: Vec<_> = others.iter().map(|entry| format!("`{}`", entry.qualified)).collect();
        let choices = format!("{} or `{}`", others.join(", "), last.qualified);
        let error = Diagnostic::error(codes::AMBIGUOUS_NAME, format!("`{}` could be {choices}", name.text))
            .label(name.span, "which is meant?")
            .help(format!("write {choices}"));
        Some(meanings.iter().fold(error, |error, entry| {
            error.label(entry.span, format!("`{}` declares it here", self.packs.names[entry.pack.index()]))
        }))
    }

    /// Like [`Names::unknown`], for a name that `space` may also have more than once, or from a later pack.
    pub fn unknown_in<'a, T: Copy>(
        &self,
        space: &Namespace<T>,
        name: &Name,
        pack: PackId,
        message: String,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> Option<Diagnostic> {
        if let Some(error) = self.ambiguous_in(space, name, pack, |_| true) {
            return Some(error);
        }
        let error = self.unknown(name, message, candidates)?;
        Some(match space.declarations(&name.text).next() {
            Some(later) if space.get(&name.text, pack).is_none() => error
                .label(later.span, "a pack that loads later declares it")
                .help(self.way_to_see(later.pack, pack)),
            _ => error,
        })
    }

    /// The help for a pack that names what a `later` one brings.
    pub fn way_to_see(&self, later: PackId, pack: PackId) -> String {
        let name = &self.packs.names[later.index()];
        let depend = if self.packs.builds_on(later, pack) { "" } else { ", or add that pack to `depends`" };
        format!("a pack sees only itself and the packs before it: move this into `{name}`{depend}")
    }

    /// Records, for an editor, that a name refers to this namespace's.
    pub fn mention<T: Copy>(&self, space: &Namespace<T>, name: &Name, pack: PackId) {
        self.mentions.refer(name.span, || {
            let meant = space.entry(&name.text, pack, |_| true);
            Some(meant.or_else(|| space.declarations(&name.text).next())?.span)
        });
    }

    /// Finds a name in a namespace that holds one `kind` of thing.
    pub fn find<T: Copy>(&self, space: &Namespace<T>, kind: &str, name: &Name, pack: PackId) -> Found<T> {
        self.mention(space, name, pack);
        space.get(&name.text, pack).ok_or_else(|| {
            let message = format!("there is no {kind} called `{}`", name.text);
            self.unknown_in(space, name, pack, message, space.names(pack))
        })
    }

    pub fn event(&self, name: &Name, pack: PackId) -> Found<EventId> {
        self.find(&self.events, "event", name, pack)
    }

    pub fn table(&self, name: &Name, pack: PackId) -> Found<TableId> {
        self.global("table", name, pack, &[], Global::table)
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
        let is_wanted = |global| wanted(global).is_some();
        if let Some(entry) = self.world.entry(&name.text, pack, is_wanted) {
            self.mentions.refer(name.span, || Some(entry.span));
            return wanted(entry.meaning).ok_or(None);
        }
        self.mention(&self.world, name, pack);
        Err(self.ambiguous_in(&self.world, name, pack, is_wanted).or_else(|| {
            let fitting = self.world.visible(pack).filter(|&(_, global)| is_wanted(global));
            let candidates = fitting.map(|(name, _)| name).chain(others.iter().copied());
            let message = format!("there is no {kind} called `{}`", name.text);
            match self.world.nearness(&name.text, pack, |_| true) {
                Some(_) => self.unknown(name, message, candidates),
                None => self.unknown_in(&self.world, name, pack, message, candidates),
            }
        }))
    }
}

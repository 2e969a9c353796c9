//! One set of names, each of which unrelated packs may declare side by side.

use std::sync::Arc;

use indexmap::IndexMap;
use smol_str::{SmolStr, format_smolstr};

use super::{Found, PackKind, PackSyntax, declared_twice};
use crate::codes;
use crate::diagnostic::Diagnostic;
use crate::program::PackId;
use crate::qualified::{self, Nearness};
use crate::source::Span;
use crate::syntax::Name;

/// What names must know of the packs. All are by `PackId`.
#[derive(Debug, Default)]
pub struct Packs {
    pub names: Vec<SmolStr>,
    pub qualifiers: Vec<SmolStr>,
    pub depends: Arc<[Vec<PackId>]>,
    kinds: Vec<PackKind>,
}

impl Packs {
    pub fn of(packs: &[PackSyntax]) -> Packs {
        Packs {
            names: packs.iter().map(|pack| pack.name.clone()).collect(),
            qualifiers: packs.iter().map(|pack| pack.qualifier.clone()).collect(),
            depends: packs.iter().map(|pack| pack.depends.clone()).collect(),
            kinds: packs.iter().map(|pack| pack.kind).collect(),
        }
    }

    /// Whether a pack is `earlier` itself, or depends on it.
    pub fn builds_on(&self, pack: PackId, earlier: PackId) -> bool {
        Nearness::of(earlier, pack, &self.depends) == Some(Nearness::Related)
    }
}

#[derive(Debug)]
pub struct Entry<T> {
    pub meaning: T,
    pub span: Span,
    /// `pack::name`
    pub qualified: SmolStr,
    pub pack: PackId,
}

/// A pack sees its own names and those of the packs before it, and every pack sees the host's.
#[derive(Debug)]
pub struct Namespace<T> {
    by_bare_name: IndexMap<SmolStr, Vec<Entry<T>>>,
    packs: Arc<Packs>,
    /// The pack of the table, enum or event that these are the members of. All that add to it build on that pack.
    owner: Option<PackId>,
}

impl<T> Default for Namespace<T> {
    fn default() -> Self {
        Namespace { by_bare_name: IndexMap::new(), packs: Arc::default(), owner: None }
    }
}

/// What a name stands for.
pub trait Meaning: Copy {
    /// What a mod that declares this writes, to change the `earlier` declaration of its name.
    fn way_to_change(self, _earlier: Self) -> Option<&'static str> {
        None
    }
}

/// The error for a new name that is written with a qualifier.
pub fn refuse_qualifier(name: &Name) -> Found<()> {
    let (Some(_), bare) = qualified::split(&name.text) else { return Ok(()) };
    Err(Some(
        Diagnostic::error(codes::BAD_QUALIFIER, format!("`{}` cannot have a pack's name here", name.text))
            .label(name.span, "`::` only picks among names that are declared elsewhere")
            .help(format!("write `{bare}`")),
    ))
}

impl<T: Copy> Namespace<T> {
    pub fn new(packs: &Arc<Packs>, owner: Option<PackId>) -> Self {
        Namespace { by_bare_name: IndexMap::new(), packs: packs.clone(), owner }
    }

    fn nearness_of(&self, entry: &Entry<T>, reader: PackId) -> Option<Nearness> {
        match self.packs.kinds[entry.pack.index()] {
            PackKind::Host => Some(Nearness::Related),
            _ => Nearness::of(entry.pack, reader, &self.packs.depends),
        }
    }

    /// The declarations that fit a bare or qualified name, whoever can see them.
    pub fn declarations(&self, name: &str) -> impl Iterator<Item = &Entry<T>> {
        // Only a saved schema has a key that is qualified.
        let as_written = self.by_bare_name.get(name).map(|entries| (entries, true));
        let entries = as_written.or_else(|| Some((self.by_bare_name.get(qualified::bare(name))?, false)));
        entries.into_iter().flat_map(move |(entries, all_fit)| {
            entries.iter().filter(move |entry| all_fit || entry.qualified == name)
        })
    }

    /// What a name means to a pack, of the things that are `wanted`. More than one make it ambiguous.
    pub fn meanings(&self, name: &str, pack: PackId, wanted: impl Fn(T) -> bool) -> Vec<&Entry<T>> {
        let fitting = self.declarations(name).filter(|entry| wanted(entry.meaning));
        qualified::nearest(fitting.map(|entry| (entry, self.nearness_of(entry, pack))))
    }

    /// `None` for a name that is unknown or ambiguous.
    pub fn entry(&self, name: &str, pack: PackId, wanted: impl Fn(T) -> bool) -> Option<&Entry<T>> {
        match self.meanings(name, pack, wanted)[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// `None` for a name that is unknown or ambiguous.
    pub fn get(&self, name: &str, pack: PackId) -> Option<T> {
        self.get_as(name, pack, Some)
    }

    /// Like [`Namespace::get`], and passes over the namesakes that `wanted` does not take.
    pub fn get_as<U>(&self, name: &str, pack: PackId, wanted: impl Fn(T) -> Option<U>) -> Option<U> {
        wanted(self.entry(name, pack, |meaning| wanted(meaning).is_some())?.meaning)
    }

    /// How near the nearest declaration of a name is, of those that are `wanted`.
    pub fn nearness(&self, name: &str, pack: PackId, wanted: impl Fn(T) -> bool) -> Option<Nearness> {
        self.meanings(name, pack, wanted).first().and_then(|entry| self.nearness_of(entry, pack))
    }

    /// All that a pack sees, each by the shortest name that means it there.
    pub fn visible(&self, pack: PackId) -> impl Iterator<Item = (&str, T)> {
        self.by_bare_name.iter().flat_map(move |(bare, entries)| {
            let meant = if entries.len() == 1 { entries.first() } else { self.entry(bare, pack, |_| true) };
            entries.iter().filter(move |entry| self.nearness_of(entry, pack).is_some()).map(move |entry| {
                let is_meant = meant.is_some_and(|meant| meant.pack == entry.pack);
                (if is_meant { &**bare } else { &*entry.qualified }, entry.meaning)
            })
        })
    }

    pub fn names(&self, pack: PackId) -> impl Iterator<Item = &str> {
        self.visible(pack).map(|(name, _)| name)
    }

    /// The declarations that share their bare name with another.
    pub fn namesakes(&self) -> impl Iterator<Item = &Entry<T>> {
        self.by_bare_name.values().filter(|entries| entries.len() > 1).flatten()
    }

    pub(super) fn insert(&mut self, name: &Name, pack: PackId, meaning: T) -> Found<()>
    where
        T: Meaning,
    {
        if self.packs.kinds[pack.index()] != PackKind::SavedSchema {
            refuse_qualifier(name)?;
        }
        let qualified = format_smolstr!("{}::{}", self.packs.qualifiers[pack.index()], name.text);
        let mut namesakes = self.by_bare_name.get(&name.text).into_iter().flatten();
        let entry = Entry { meaning, span: name.span, qualified, pack };
        if let Some(error) = namesakes.find_map(|earlier| self.clash(earlier, &entry, name)) {
            return Err(Some(error));
        }
        self.by_bare_name.entry(name.text.clone()).or_default().push(entry);
        Ok(())
    }

    fn clash(&self, earlier: &Entry<T>, new: &Entry<T>, name: &Name) -> Option<Diagnostic>
    where
        T: Meaning,
    {
        if earlier.pack == new.pack {
            return Some(declared_twice(
                &name.text,
                earlier.span.min(name.span),
                earlier.span.max(name.span),
            ));
        }
        let help = if self.packs.builds_on(new.pack, earlier.pack) || self.owner == Some(earlier.pack) {
            let is_pack = |entry: &Entry<T>| self.packs.kinds[entry.pack.index()] == PackKind::Plain;
            let way = new.meaning.way_to_change(earlier.meaning).filter(|_| is_pack(new));
            way.map(|way| {
                format!("to change the earlier pack's, write `{}`", way.replace("NAME", &name.text))
            })
        } else if earlier.qualified == new.qualified {
            Some(format!(
                "`{}` would mean both packs: give one another `name` in its `pack.toml`",
                new.qualified
            ))
        } else {
            return None;
        };
        Some(help.into_iter().fold(declared_twice(&name.text, earlier.span, name.span), Diagnostic::help))
    }
}

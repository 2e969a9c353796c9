//! What a name in one pack's data means, be it that of a table, a column or an enum's member.

use fief_lang::program::{Outline, PackId};
use fief_lang::qualified::{self, Nearness};
use fief_store::{EnumId, TableId};

use super::naming::folded;

/// The names that one kind of thing has, as one pack sees them.
pub(super) struct Lookup<'a, T> {
    outline: &'a Outline,
    reader: PackId,
    /// Takes out of a name what people vary.
    loosen: fn(&str) -> String,
    entries: Vec<Entry<'a, T>>,
}

struct Entry<'a, T> {
    meaning: T,
    /// As messages show it.
    name: &'a str,
    loose: String,
    /// `None` for a name that every data file has.
    pack: Option<PackId>,
    is_former: bool,
}

/// Of several things with one name, the first of these wins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Sight {
    Declared,
    BuiltIn,
    DeclaredLater,
}

impl<'a, T: Copy + PartialEq> Lookup<'a, T> {
    pub fn new(outline: &'a Outline, reader: PackId, loosen: fn(&str) -> String) -> Self {
        Lookup { outline, reader, loosen, entries: vec![] }
    }

    pub fn add(&mut self, meaning: T, name: &'a str, was: Option<&'a str>, pack: Option<PackId>) {
        for (name, is_former) in [(name, false)].into_iter().chain(was.map(|was| (was, true))) {
            self.entries.push(Entry {
                meaning,
                name,
                loose: (self.loosen)(qualified::bare(name)),
                pack,
                is_former,
            });
        }
    }

    /// What a bare or qualified name means, if anything, or two names that it is torn between. An exact name
    /// beats a loose one; then that of the pack or its dependencies beats another's; then a present one a former.
    pub fn find(&self, written: &str) -> Result<Option<T>, [&'a str; 2]> {
        let (qualifier, bare) = qualified::split(written);
        let loose = (self.loosen)(bare);
        let is_of_pack = |entry: &Entry<T>| {
            let own = entry.pack.and_then(|pack| self.outline.qualifiers.get(pack.index()));
            qualifier.is_none_or(|written| {
                entry.name.starts_with(&format!("{written}::")) || own.is_some_and(|own| own == written)
            })
        };
        let rank = |entry: &Entry<T>| {
            let nearness = entry.pack.map(|pack| Nearness::of(pack, self.reader, &self.outline.depends));
            let sight = match nearness {
                Some(Some(_)) => Sight::Declared,
                None => Sight::BuiltIn,
                Some(None) => Sight::DeclaredLater,
            };
            (
                sight,
                qualified::bare(entry.name) != bare,
                nearness != Some(Some(Nearness::Related)),
                entry.is_former,
            )
        };
        let alike = || self.entries.iter().filter(|entry| entry.loose == loose && is_of_pack(entry));
        let Some(best) = alike().min_by_key(|entry| rank(entry)) else { return Ok(None) };
        match alike().find(|other| other.meaning != best.meaning && rank(other) == rank(best)) {
            Some(other) => Err([best.name, other.name]),
            None => Ok(Some(best.meaning)),
        }
    }

    /// The present names of what the pack sees declared.
    pub fn present(&self) -> impl Iterator<Item = &'a str> {
        let is_seen =
            |entry: &&Entry<T>| !entry.is_former && entry.pack.is_some_and(|pack| pack <= self.reader);
        self.entries.iter().filter(is_seen).map(|entry| entry.name)
    }
}

/// The tables that take data.
pub(super) fn tables(outline: &Outline, reader: PackId, loosen: fn(&str) -> String) -> Lookup<'_, TableId> {
    let mut lookup = Lookup::new(outline, reader, loosen);
    for id in outline.schema.table_ids().filter(|&id| !outline.schema[id].is_archive()) {
        let was = outline.origins.tables.get(id.index()).and_then(|origin| origin.was.as_deref());
        lookup.add(id, &outline.schema[id].name, was, Some(outline.tables[id.index()].pack));
    }
    lookup
}

/// The table that a pack's register or manifest means by a name.
pub(crate) fn table_meant(outline: &Outline, reader: PackId, name: &str) -> Option<TableId> {
    tables(outline, reader, str::to_owned).find(name).ok().flatten()
}

/// An enum's members, each as its position.
pub(super) fn members(outline: &Outline, reader: PackId, id: EnumId) -> Lookup<'_, usize> {
    let mut lookup = Lookup::new(outline, reader, folded);
    for (position, name) in outline.schema[id].members.iter().enumerate() {
        let origin = outline.origins.members.get(id.index()).and_then(|members| members.get(position));
        let pack = origin.map_or(PackId(0), |origin| origin.pack);
        lookup.add(position, name, origin.and_then(|origin| origin.was.as_deref()), Some(pack));
    }
    lookup
}

/// How to tell two names apart that [`Lookup::find`] is torn between.
pub(super) fn mend_for([a, b]: [&str; 2]) -> &'static str {
    if qualified::bare(a) == qualified::bare(b) {
        "write one of those in full, with the name of its pack"
    } else {
        "write it in the same letter case as its declaration"
    }
}

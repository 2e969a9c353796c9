//! Which of the loaded packs each pack of a save has become.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use fief_lang::program::PackId;
use fief_lang::qualified::bare;
use fief_store::{Declaration, DeclarationKind, PackRecord, Records, Schema};
use smol_str::{SmolStr, format_smolstr};

use super::report::{PackChange, SavedPack};
use crate::content::pack::LoadedPack;

/// A save puts this before a name that is only a folder's. A manifest's name is trimmed, so none starts with it.
const UNSTATED: char = ' ';

#[derive(Default)]
pub struct Succession {
    /// For each pack of the save, its position among the loaded ones.
    pub successors: Vec<Option<usize>>,
    /// The packs that have yet to start in this world.
    pub joining: Vec<PackId>,
    pub changes: Vec<PackChange>,
}

/// What a pack brings to a game, as hashes.
struct Contribution {
    /// Its declarations or, if it has none, its rows.
    all: HashSet<u64>,
    former: HashSet<u64>,
    tables: HashSet<u64>,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Contribution {
    fn of(schema: &Schema, records: &Records, pack: usize) -> Contribution {
        let declarations = &records.packs[pack].declarations;
        let named =
            |declared: &Declaration, name: &str| hash((declared.kind, bare(&declared.scope), bare(name)));
        let present = |declared: &Declaration| named(declared, &declared.name);
        let former = |declared: &Declaration| Some(named(declared, declared.was.as_ref()?));
        let tables = declarations.iter().filter(|declared| declared.kind == DeclarationKind::Table);
        Contribution {
            all: match declarations.is_empty() {
                true => rows(schema, records, pack),
                false => declarations.iter().map(present).collect(),
            },
            former: declarations.iter().filter_map(former).collect(),
            tables: tables.flat_map(|table| [Some(present(table)), former(table)]).flatten().collect(),
        }
    }

    /// How much of an earlier pack's contribution this one makes.
    fn shared(&self, earlier: &Contribution) -> usize {
        earlier.all.iter().filter(|part| self.all.contains(part) || self.former.contains(part)).count()
    }

    /// Unrelated mods often share a name or two, so that alone does not make one the other.
    fn continues(&self, earlier: &Contribution) -> bool {
        2 * self.shared(earlier) > earlier.all.len() || !self.tables.is_disjoint(&earlier.tables)
    }
}

fn rows(schema: &Schema, records: &Records, pack: usize) -> HashSet<u64> {
    let tables = schema.tables.iter().zip(&records.baseline.tables);
    let rows = tables.flat_map(|(table, starting)| {
        let given =
            (starting.plain_rows..starting.rows()).filter(move |&row| starting.pack_of(row) == Some(pack));
        given.map(move |row| {
            let cells = table.columns.iter().filter_map(|&column| {
                Some(hash((bare(&schema[column].name), records.baseline.columns[column.index()].get(row)?)))
            });
            cells.fold(hash(bare(&table.name)), u64::wrapping_add)
        })
    });
    rows.collect()
}

impl Succession {
    pub fn new(old_schema: &Schema, old: &Records, new_schema: &Schema, new: &Records) -> Succession {
        if old.packs == new.packs {
            return Succession {
                successors: (0..old.packs.len()).map(Some).collect(),
                ..Succession::default()
            };
        }
        let [gave, give] = [(old_schema, old), (new_schema, new)].map(|(schema, records)| {
            (0..records.packs.len()).map(|pack| Contribution::of(schema, records, pack)).collect::<Vec<_>>()
        });
        let has_name = |from: usize, to: usize| name_of(&old.packs[from]) == name_of(&new.packs[to]);
        let has_checksum = |from: usize, to: usize| old.packs[from].checksum == new.packs[to].checksum;
        // Small mods often declare much the same, so the names that their authors chose count for more.
        let state_names =
            |from: usize, to: usize| states_name(&old.packs[from]) && states_name(&new.packs[to]);
        let surest_first: [&dyn Fn(usize, usize) -> bool; 4] = [
            &|from, to| has_name(from, to) && has_checksum(from, to),
            &has_name,
            &has_checksum,
            &|from, to| !state_names(from, to) && give[to].continues(&gave[from]),
        ];
        let (mut successors, mut left) = (vec![None; old.packs.len()], Vec::from_iter(0..new.packs.len()));
        for is_same in surest_first {
            for (from, successor) in successors.iter_mut().enumerate().filter(|(_, found)| found.is_none()) {
                let candidates = left.iter().copied().filter(|&to| is_same(from, to));
                *successor = candidates.rev().max_by_key(|&to| give[to].shared(&gave[from]));
                left.retain(|&to| Some(to) != *successor);
            }
        }

        // A pack that is made of what others have given up has started already, as part of them.
        let kept = gave.iter().zip(&successors).filter_map(|(gave, &to)| Some((gave, &give[to?])));
        let given_up: HashSet<_> = kept.flat_map(|(gave, give)| gave.all.difference(&give.all)).collect();
        let is_split_off = |pack: &Contribution| {
            2 * pack.all.iter().filter(|part| given_up.contains(part)).count() > pack.all.len()
        };
        let joining = left.iter().copied().filter(|&to| !is_split_off(&give[to])).map(PackId::new).collect();

        let mut changes: Vec<_> = left.iter().map(|&to| PackChange::New(listed(&new.packs[to]))).collect();
        for (from, to) in old.packs.iter().map(listed).zip(&successors) {
            match to.map(|to| listed(&new.packs[to])) {
                None => changes.push(PackChange::Gone(from)),
                Some(to) if to != from => changes.push(PackChange::Changed { from, to }),
                Some(_) => {}
            }
        }
        changes.extend((!successors.iter().flatten().is_sorted()).then_some(PackChange::Reordered));
        Succession { successors, joining, changes }
    }
}

pub fn recorded_name(pack: &LoadedPack) -> SmolStr {
    if pack.states_name { pack.name.clone() } else { format_smolstr!("{UNSTATED}{}", pack.name) }
}

pub fn name_of(pack: &PackRecord) -> &str {
    pack.name.strip_prefix(UNSTATED).unwrap_or(&pack.name)
}

fn states_name(pack: &PackRecord) -> bool {
    !pack.name.starts_with(UNSTATED)
}

pub fn listed(pack: &PackRecord) -> SavedPack {
    SavedPack {
        name: name_of(pack).into(),
        version: pack.version.as_deref().map(Into::into),
        checksum: pack.checksum,
    }
}

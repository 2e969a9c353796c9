//! Pairs the names in a save with those that the packs declare, through renames and qualifiers.

use std::collections::HashMap;

use fief_lang::qualified::bare;
use fief_store::{DeclarationKind, PackRecord};
use smol_str::SmolStr;

#[derive(Clone, Copy)]
pub struct Name<'a> {
    /// As the schema has it, so perhaps with a qualifier.
    pub text: &'a str,
    pub was: Option<&'a str>,
    /// The position among the loaded packs of the one that declares it, if that is known and still there.
    pub pack: Option<usize>,
}

/// What is known of each name on one side: the save's, or the packs'.
pub struct Names<'a>(HashMap<(DeclarationKind, &'a str, &'a str), Name<'a>>);

impl<'a> Names<'a> {
    pub fn new(packs: &'a [PackRecord], position: impl Fn(usize) -> Option<usize>) -> Names<'a> {
        let mut names = HashMap::new();
        for (pack, record) in packs.iter().enumerate() {
            names.extend(record.declarations.iter().map(|declared| {
                let name = Name { text: &declared.name, was: declared.was.as_deref(), pack: position(pack) };
                ((declared.kind, &*declared.scope, name.text), name)
            }));
        }
        Names(names)
    }

    pub fn get(&self, kind: DeclarationKind, scope: &'a str, text: &'a str) -> Name<'a> {
        self.0.get(&(kind, scope, text)).copied().unwrap_or(Name { text, was: None, pack: None })
    }
}

impl<'a> Name<'a> {
    /// A schema has the former names of its columns and variables, even where there are no records.
    pub fn formerly(self, was: &'a Option<SmolStr>) -> Name<'a> {
        Name { was: was.as_deref(), ..self }
    }

    fn has_same_pack(self, other: Name) -> bool {
        match self.pack.zip(other.pack) {
            Some((own, others)) => own == others,
            None => self.text == other.text && self.text != bare(self.text),
        }
    }
}

/// For each new name, the position of the old one.
///
/// A pack's own name comes before another's, which is taken only if there is no doubt which is meant. A former
/// name comes before the present one, unless the save has had that change already.
pub fn pair_up(old: &[Name], new: &[Name], fits: impl Fn(usize, usize) -> bool) -> Vec<Option<usize>> {
    let mut positions: HashMap<&str, Vec<usize>> = HashMap::new();
    for (position, name) in old.iter().enumerate() {
        positions.entry(bare(name.text)).or_default().push(position);
    }
    let called = |name: &str| positions.get(name).map_or(&[][..], Vec::as_slice);
    let (mut is_taken, mut pairs) = (vec![false; old.len()], vec![None; new.len()]);
    for (by_pack, by_former_name) in [(true, true), (true, false), (false, true), (false, false)] {
        let sought = |(name, found): (&Name<'_>, &Option<usize>)| {
            let is_renamed_already = || called(bare(name.text)).iter().any(|&same| old[same].was == name.was);
            let sought = match by_former_name {
                true => name.was.filter(|_| !is_renamed_already()),
                false => Some(bare(name.text)),
            };
            sought.filter(|_| found.is_none()).map(SmolStr::new)
        };
        let sought: Vec<Option<SmolStr>> = new.iter().zip(&pairs).map(sought).collect();
        let mut seekers: HashMap<&str, usize> = HashMap::new();
        sought.iter().flatten().for_each(|name| *seekers.entry(name).or_default() += 1);
        for (to, sought) in sought.iter().enumerate() {
            let Some(sought) = sought.as_deref() else { continue };
            let found = match called(sought) {
                all if by_pack => all.iter().copied().find(|&from| old[from].has_same_pack(new[to])),
                &[only] if seekers[sought] == 1 => Some(only),
                _ => None,
            };
            if let Some(from) = found.filter(|&from| !is_taken[from] && fits(from, to)) {
                (is_taken[from], pairs[to]) = (true, Some(from));
            }
        }
    }
    pairs
}

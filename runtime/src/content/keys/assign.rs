//! Gives one table's rows their keys.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use fief_lang::diagnostic::Diagnostic;
use smol_str::{SmolStr, format_smolstr};

use super::{NO_KEY, short_form};
use crate::content::data::{KeyRow, retired_key};
use crate::content::pack::register::{Record, State};

pub struct Assignment<'a> {
    pub table: &'a str,
    pub rows: &'a [KeyRow],
    pub records: &'a BTreeMap<SmolStr, Record>,
    /// The keys that earlier packs have given out, and whether each is retired.
    pub earlier: &'a HashMap<SmolStr, bool>,
    pub has_centre: bool,
}

/// A centre that can be compared and hashed.
fn bits(centre: &[f64]) -> Vec<u64> {
    centre.iter().map(|coordinate| coordinate.to_bits()).collect()
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    if a.len() == b.len() { a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum() } else { f64::INFINITY }
}

impl Assignment<'_> {
    /// A key for each row, unless there are errors.
    pub fn keys(&self, errors: &mut Vec<Diagnostic>) -> Vec<Option<SmolStr>> {
        let mut keys: Vec<Option<SmolStr>> = self.rows.iter().map(|row| row.key.clone()).collect();
        if self.has_centre {
            self.claim_by_centre(&mut keys);
            self.claim_by_stem(&mut keys);
        }
        let mut taken: HashSet<SmolStr> = keys
            .iter()
            .flatten()
            .chain(self.records.keys())
            .chain(self.earlier.keys())
            .chain(self.former_keys())
            .cloned()
            .collect();
        let mut next_numbers: HashMap<String, u32> = HashMap::new();
        for (key, row) in keys.iter_mut().zip(self.rows).filter(|(key, _)| key.is_none()) {
            let stem = short_form(&row.name);
            if stem.is_empty() || stem == "nobody" && !self.has_centre {
                let error =
                    Diagnostic::error(NO_KEY, "this row has no key, and no name that one can be made from");
                errors.push(
                    error
                        .label(row.span, "this row")
                        .help("give it a `name` with a letter or digit in it, or write its key yourself"),
                );
            } else if self.has_centre {
                let number = next_numbers.entry(stem.clone()).or_insert(u32::from(stem == "nobody"));
                let mut candidates = std::iter::repeat_with(|| {
                    *number += 1;
                    if *number == 1 { SmolStr::new(&stem) } else { format_smolstr!("{stem}_{number}") }
                });
                *key = candidates.find(|candidate| taken.insert(candidate.clone()));
            } else {
                *key = Some(stem.into());
            }
        }
        self.check(&keys, errors);
        keys
    }

    fn former_keys(&self) -> impl Iterator<Item = &SmolStr> {
        self.rows.iter().filter_map(|row| Some(&row.was.as_ref()?.text))
    }

    fn unclaimed(&self, keys: &[Option<SmolStr>]) -> impl Iterator<Item = (&SmolStr, &Record)> {
        let claimed: BTreeSet<SmolStr> = keys.iter().flatten().chain(self.former_keys()).cloned().collect();
        self.records
            .iter()
            .filter(move |(key, record)| record.state == State::Live && !claimed.contains(*key))
    }

    fn claim_by_centre(&self, keys: &mut [Option<SmolStr>]) {
        let mut places: HashMap<_, (Vec<_>, Vec<usize>)> = HashMap::new();
        for (key, record) in self.unclaimed(keys).filter(|(_, record)| !record.centre.is_empty()) {
            places.entry(bits(&record.centre)).or_default().0.push((key, record));
        }
        for row in (0..keys.len()).filter(|&row| keys[row].is_none()) {
            places.entry(bits(&self.rows[row].centre)).and_modify(|(_, rows)| rows.push(row));
        }
        for (mut offered, mut rows) in places.into_values() {
            rows.retain(|&row| {
                let namesake = offered.iter().position(|(_, record)| record.name == self.rows[row].name);
                keys[row] = namesake.map(|position| offered.remove(position).0.clone());
                keys[row].is_none()
            });
            if let (&[(key, _)], &[row]) = (&offered[..], &rows[..]) {
                keys[row] = Some(key.clone());
            }
        }
    }

    /// Of namesakes that have all moved, the nearest are matched first.
    fn claim_by_stem(&self, keys: &mut [Option<SmolStr>]) {
        let mut offered: HashMap<&str, Vec<(&SmolStr, &Record)>> = HashMap::new();
        self.unclaimed(keys)
            .for_each(|(key, record)| offered.entry(&record.stem).or_default().push((key, record)));
        let mut pairs = vec![];
        for (position, row) in self.rows.iter().enumerate().filter(|&(position, _)| keys[position].is_none())
        {
            let namesakes = offered.get(&*short_form(&row.name)).into_iter().flatten();
            pairs.extend(
                namesakes.map(|&(key, record)| (distance(&row.centre, &record.centre), position, key)),
            );
        }
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut claimed = HashSet::new();
        for (_, row, key) in pairs {
            if keys[row].is_none() && claimed.insert(key) {
                keys[row] = Some(key.clone());
            }
        }
    }

    fn check(&self, keys: &[Option<SmolStr>], errors: &mut Vec<Diagnostic>) {
        let mut holders: HashMap<&SmolStr, &KeyRow> = HashMap::new();
        for (key, row) in keys.iter().zip(self.rows).filter_map(|(key, row)| Some((key.as_ref()?, row))) {
            if self.records.get(key).is_some_and(|record| record.state == State::Retired)
                || self.earlier.get(key) == Some(&true)
            {
                errors.push(retired_key(self.table, key, row.span));
            } else if let Some(first) = holders.insert(key, row) {
                errors.push(
                    Diagnostic::error(
                        NO_KEY,
                        format!("two rows of `{}` would have the key `{key}`", self.table),
                    )
                    .label(row.span, "this row")
                    .label(first.span, "and this one")
                    .help("rename one, or write another key for it"),
                );
            }
        }
    }
}

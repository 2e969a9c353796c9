//! Pairs a file's rows as they were with its rows as they are, by their cells and their order.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use fief_store::Word;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Value {
    Default,
    Given(Word),
    /// It equals nothing.
    Unknown,
}

/// One column's cells on both sides.
pub struct Compared {
    pub is_text: bool,
    pub old: Vec<Value>,
    pub new: Vec<Value>,
}

pub struct Versions {
    pub old_rows: usize,
    pub new_rows: usize,
    pub columns: Vec<Compared>,
}

/// For each new row, the old one.
pub type Pairs = Vec<Option<usize>>;

/// The old rows that are paired with the rows above and below a run of unpaired ones.
type Neighbours = (Option<usize>, Option<usize>);

impl Versions {
    pub fn has_text(&self) -> bool {
        self.columns.iter().any(|column| column.is_text)
    }

    /// How many cells the two rows have in common.
    fn agreement(&self, old: usize, new: usize) -> usize {
        self.columns.iter().filter(|column| column.agrees(old, new)).count()
    }

    pub fn is_equal(&self, old: usize, new: usize) -> bool {
        !self.columns.is_empty() && self.agreement(old, new) == self.columns.len()
    }

    pub fn shares_text(&self, old: usize, new: usize) -> bool {
        self.columns.iter().any(|column| column.is_text && column.agrees(old, new))
    }

    /// Equal rows pair in order.
    pub fn pair_equal(&self) -> Pairs {
        let hash = |cell: &dyn Fn(&Compared) -> Value| {
            let mut hasher = DefaultHasher::new();
            self.columns.iter().for_each(|column| cell(column).hash(&mut hasher));
            hasher.finish()
        };
        let mut waiting: HashMap<u64, VecDeque<usize>> = HashMap::new();
        for old in 0..self.old_rows {
            waiting.entry(hash(&|column| column.old[old])).or_default().push_back(old);
        }
        let pair = |new: usize| {
            waiting
                .get_mut(&hash(&|column| column.new[new]))?
                .pop_front()
                .filter(|&old| self.is_equal(old, new))
        };
        (0..self.new_rows).map(pair).collect()
    }

    /// Besides, rows between the same paired neighbours, equal in number, are edits.
    pub fn pair_with_edits(&self) -> Pairs {
        let mut pairs = self.pair_equal();
        let mut paired = vec![None; self.old_rows];
        pairs.iter().flatten().for_each(|&old| paired[old] = Some(old));
        let old_runs: HashMap<Neighbours, Vec<usize>> = runs(&paired).collect();
        let texts = self.columns.iter().filter(|column| column.is_text);
        let texts: Vec<_> = texts
            .map(|column| (column, bearers(&column.old, &paired), bearers(&column.new, &pairs)))
            .collect();
        // Whether one of the two bears the text of another unpaired row, and is more like that one.
        let has_moved = |(&old, &new): (&usize, &usize)| {
            texts.iter().any(|(column, old_bearers, new_bearers)| {
                let earlier = old_bearers.get(&column.new[new]).copied().flatten().map(|other| (other, new));
                let later = new_bearers.get(&column.old[old]).copied().flatten().map(|other| (old, other));
                earlier.into_iter().chain(later).any(|(from, to)| {
                    !self.shares_text(old, new) || self.agreement(from, to) > self.agreement(old, new)
                })
            })
        };
        for (neighbours, new) in runs(&pairs).collect::<Vec<_>>() {
            let old = old_runs.get(&neighbours);
            let old = old.filter(|old| old.len() == new.len() && !old.iter().zip(&new).any(has_moved));
            for (&old, new) in old.into_iter().flatten().zip(new) {
                pairs[new] = Some(old);
            }
        }
        pairs
    }
}

impl Compared {
    fn agrees(&self, old: usize, new: usize) -> bool {
        self.old[old] == self.new[new] && self.old[old] != Value::Unknown
    }
}

/// For each value among the rows that have no pair, the row that has it, if only one does.
fn bearers(cells: &[Value], pairs: &[Option<usize>]) -> HashMap<Value, Option<usize>> {
    let mut bearers = HashMap::new();
    for row in (0..cells.len()).filter(|&row| pairs[row].is_none() && matches!(cells[row], Value::Given(_))) {
        bearers.entry(cells[row]).and_modify(|only| *only = None).or_insert(Some(row));
    }
    bearers
}

/// Each run of rows that have no pair.
fn runs(pairs: &[Option<usize>]) -> impl Iterator<Item = (Neighbours, Vec<usize>)> {
    let starts =
        (0..pairs.len()).filter(|&row| pairs[row].is_none() && (row == 0 || pairs[row - 1].is_some()));
    starts.map(|start| {
        let run: Vec<usize> = (start..pairs.len()).take_while(|&row| pairs[row].is_none()).collect();
        let above = start.checked_sub(1).and_then(|row| pairs[row]);
        ((above, pairs.get(start + run.len()).copied().flatten()), run)
    })
}

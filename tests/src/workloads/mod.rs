//! The benchmark's workloads, and the totals that they must reach.

mod catalogue;
mod worlds;

use fief::{Content, Pack, Settings, World};

pub use catalogue::WORKLOADS;
pub use worlds::{on_threads, packs_of, printed, world_of};

/// How long most workloads are played.
pub const DAYS: usize = 30;

pub struct Workload {
    /// As the yardsticks name it.
    pub name: &'static str,
    pub peer: Peer,
    pub days: usize,
    /// Some of its rules run monthly or yearly, which the median day would leave out.
    pub has_uneven_days: bool,
    scripts: &'static [&'static str],
    /// A text of the scripts, and what replaces it.
    edit: Option<(&'static str, &'static str)>,
    /// Loaded after the scripts.
    last_pack: Option<fn() -> Pack>,
    totals: &'static [Total],
    sizes: Option<Sizes>,
}

/// What a workload is timed beside.
#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    /// Hand-tuned native code and LuaJIT, in `bench/peers/scale.*`.
    Tuned,
    /// A plain native loop and LuaJIT, in the files of this name under `bench/peers/`.
    Plain(&'static str),
    /// The workload that this one is a small edit of.
    Unedited(&'static str),
    None,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    /// For the test suite.
    Tenth,
    Usual,
    Tenfold,
}

impl Size {
    fn of(self, rows: usize) -> usize {
        match self {
            Size::Tenth => rows / 10,
            Size::Usual => rows,
            Size::Tenfold => rows * 10,
        }
    }
}

/// How a workload is resized, and what its totals then are.
#[derive(Clone, Copy)]
struct Sizes {
    rows: Rows,
    tenth: &'static [f64],
    tenfold: &'static [f64],
}

#[derive(Clone, Copy)]
enum Rows {
    /// The script's `const ROWS`.
    Constant(usize),
    /// Numbers that the scripts write out.
    Written(&'static [&'static str]),
}

#[derive(Clone, Copy)]
pub struct Total {
    /// A Fief expression.
    pub code: &'static str,
    pub expected: f64,
    /// For a total that depends on dice, four standard deviations.
    pub spread: f64,
    /// Its place among the numbers that a yardstick prints, if that has it too.
    pub in_peers: Option<usize>,
}

impl Total {
    pub fn accepts(&self, value: f64) -> bool {
        (value - self.expected).abs() <= self.spread.max(1e-9 * self.expected.abs())
    }
}

impl Workload {
    /// # Panics
    /// If there is none of that name.
    pub fn named(name: &str) -> &'static Workload {
        WORKLOADS.iter().find(|workload| workload.name == name).expect("no such workload")
    }

    /// Whether it has sizes besides the usual one.
    pub fn is_resizable(&self) -> bool {
        self.sizes.is_some()
    }

    /// The usual value of its `const ROWS`, which its peers are given.
    pub fn rows(&self) -> Option<usize> {
        match self.sizes?.rows {
            Rows::Constant(rows) => Some(rows),
            Rows::Written(_) => None,
        }
    }

    fn resized(&self, size: Size) -> Option<Sizes> {
        (size != Size::Usual).then(|| self.sizes.expect("this workload has one size"))
    }

    pub fn totals(&self, size: Size) -> Vec<Total> {
        let Some(sizes) = self.resized(size) else { return self.totals.to_vec() };
        let expected = if size == Size::Tenth { sizes.tenth } else { sizes.tenfold };
        assert_eq!(expected.len(), self.totals.len());
        // The deviation of a count of rare events is the root of its mean.
        let resize = |(usual, &expected): (&Total, &f64)| Total {
            expected,
            spread: usual.spread * (expected / usual.expected).sqrt(),
            ..*usual
        };
        self.totals.iter().zip(expected).map(resize).collect()
    }

    pub fn content(&self, size: Size) -> Content {
        let mut scripts: Vec<String> =
            self.scripts.iter().map(|script| script.replace("\r\n", "\n")).collect();
        if let Some((old, new)) = self.edit {
            replace(&mut scripts, old, new);
        }
        match self.resized(size).map(|sizes| sizes.rows) {
            Some(Rows::Constant(rows)) => scripts.push(format!("override const ROWS = {}", size.of(rows))),
            Some(Rows::Written(numbers)) => {
                for number in numbers {
                    let rows = size.of(number.replace('_', "").parse().unwrap());
                    replace(&mut scripts, number, &rows.to_string());
                }
            }
            None => {}
        }
        let mut packs = packs_of(&scripts.iter().map(String::as_str).collect::<Vec<_>>());
        packs.extend(self.last_pack.map(|pack| pack()));
        Content::load(&packs).unwrap()
    }

    pub fn world(&self) -> World {
        World::new(&self.content(Size::Usual), &Settings::default()).unwrap()
    }
}

/// Insists on a match, or an edited workload could be timed against itself.
fn replace(scripts: &mut [String], old: &str, new: &str) {
    assert!(scripts.iter().any(|script| script.contains(old)), "no script has `{old}`");
    scripts.iter_mut().for_each(|script| *script = script.replace(old, new));
}

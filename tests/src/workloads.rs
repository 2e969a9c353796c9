//! The benchmark's workloads, and the totals that they must reach after 30 days.

use fief::{Content, Pack, Settings, World};

pub const DAYS: usize = 30;

pub struct Workload {
    /// As the yardsticks name it.
    pub name: &'static str,
    pub peer: Peer,
    scripts: &'static [&'static str],
    pub totals: &'static [Total],
}

/// The file under `bench/peers/` that does the same work.
#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    /// Hand-tuned native code, and LuaJIT.
    Scale,
    /// Plain native loops.
    Shapes,
    /// Lua 5.4.
    Effects,
}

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

const fn exact(code: &'static str, expected: f64, place: usize) -> Total {
    Total { code, expected, spread: 0.0, in_peers: Some(place) }
}

/// Each yardstick has dice of its own, so they agree only on about how many rows are left.
const fn survivors(expected: f64, spread: f64) -> [Total; 2] {
    let wrong = "count(a in Army where not (a.morale ~= min((a.seat mod 100) * 0.005 + 0.3 * a.supply, 1)))";
    [
        Total { code: "count(Army)", expected, spread, in_peers: Some(0) },
        Total { code: wrong, expected: 0.0, spread: 0.0, in_peers: None },
    ]
}

const WORLD: &str = include_str!("../bench/world.fief");
const UPDATE: &str = include_str!("../bench/update.fief");
const TAX: &str = include_str!("../bench/tax.fief");
const CENSUS: &str = include_str!("../bench/census.fief");
const HOLES: &str = include_str!("../bench/holes.fief");

const WEALTH: &str = "sum(p in Pop: p.wealth)";
const SATISFACTION: &str = "sum(p in Pop: p.satisfaction)";
const TREASURY: &str = "sum(c in Country: c.treasury)";
const UNREST: &str = "sum(l in Location: l.unrest)";

pub const WORKLOADS: &[Workload] = &[
    Workload {
        name: "sum",
        peer: Peer::Scale,
        scripts: &[WORLD, include_str!("../bench/sum.fief")],
        totals: &[exact("total", 10_100_003_954.0, 0)],
    },
    Workload {
        name: "update",
        peer: Peer::Scale,
        scripts: &[WORLD, UPDATE],
        totals: &[exact(WEALTH, 39_703_658.908, 0), exact(SATISFACTION, 1_264_165.7, 1)],
    },
    Workload {
        name: "tax",
        peer: Peer::Scale,
        scripts: &[WORLD, TAX],
        totals: &[exact(WEALTH, 372_676_027.684_2, 0), exact(TREASURY, 28_709_346.976_53, 1)],
    },
    Workload {
        name: "census",
        peer: Peer::Scale,
        scripts: &[WORLD, CENSUS],
        totals: &[
            exact("sum(l in Location: l.population)", 10_100_003_954.0, 0),
            exact(UNREST, 8_995.256_634, 1),
        ],
    },
    Workload {
        name: "day",
        peer: Peer::Scale,
        scripts: &[WORLD, UPDATE, TAX, CENSUS],
        totals: &[
            exact(WEALTH, 103_876_579.120_2, 0),
            exact(SATISFACTION, 1_473_604.53, 1),
            exact(TREASURY, 28_709_346.976_53, 2),
            exact(UNREST, 773.319_102, 3),
        ],
    },
    Workload {
        name: "triggers",
        peer: Peer::Scale,
        scripts: &[include_str!("../bench/triggers.fief")],
        totals: &[Total {
            code: "sum(c in Character: c.struck)",
            expected: 110_661.0,
            spread: 1332.0,
            in_peers: Some(1),
        }],
    },
    Workload {
        name: "holes0",
        peer: Peer::Scale,
        scripts: &[HOLES, "override const REMOVED = 0%"],
        totals: &survivors(1e6, 0.0),
    },
    Workload {
        name: "holes25",
        peer: Peer::Scale,
        scripts: &[HOLES, "override const REMOVED = 25%"],
        totals: &survivors(750_000.0, 1732.0),
    },
    Workload { name: "holes50", peer: Peer::Scale, scripts: &[HOLES], totals: &survivors(500_000.0, 2000.0) },
    Workload {
        name: "holes75",
        peer: Peer::Scale,
        scripts: &[HOLES, "override const REMOVED = 75%"],
        totals: &survivors(250_000.0, 1732.0),
    },
    Workload {
        name: "holes99",
        peer: Peer::Scale,
        scripts: &[HOLES, "override const REMOVED = 99%"],
        totals: &survivors(10_000.0, 398.0),
    },
    Workload {
        name: "scatter",
        peer: Peer::Shapes,
        scripts: &[include_str!("../bench/scatter.fief")],
        totals: &[
            exact("sum(t in Trader: t.goods)", 499_915_964.931_4, 0),
            exact("sum(g in Guild: g.purse)", 59_084_035.068_57, 1),
        ],
    },
    Workload {
        name: "branch",
        peer: Peer::Shapes,
        scripts: &[include_str!("../bench/branch.fief")],
        totals: &[exact("sum(w in Worker: w.output)", 3_064_479_201.0, 0)],
    },
    Workload {
        name: "diffuse",
        peer: Peer::Shapes,
        scripts: &[include_str!("../bench/diffuse.fief")],
        totals: &[exact("sum(c in Cell: c.heat)", 123_404_642.133_8, 0)],
    },
    Workload {
        name: "effects",
        peer: Peer::Effects,
        scripts: &[include_str!("../bench/effects.fief")],
        totals: &[
            exact("sum(r in Realm: r.gold)", 341_670.382_072, 0),
            exact("sum(r in Realm: r.wars)", 352_038.0, 1),
        ],
    },
];

impl Workload {
    pub fn packs(&self) -> Vec<Pack> {
        let mut packs = packs_of(self.scripts);
        if self.name == "diffuse" {
            packs.push(Pack::from_files(
                "roads",
                [("data/Road.csv".to_string(), grid_of_roads(500).into_bytes())],
            ));
        }
        packs
    }

    pub fn world(&self) -> World {
        World::new(&Content::load(&self.packs()).unwrap(), &Settings::default()).unwrap()
    }
}

fn grid_of_roads(side: usize) -> String {
    let east = (0..side * side).filter(|cell| (cell + 1) % side != 0).map(|cell| (cell, cell + 1));
    let south = (0..side * (side - 1)).map(|cell| (cell, cell + side));
    "from,to\n".to_string()
        + &east.chain(south).map(|(from, to)| format!("{from},{to}\n")).collect::<String>()
}

/// Each script as a pack of its own.
pub fn packs_of(scripts: &[&str]) -> Vec<Pack> {
    let pack = |(number, script): (usize, &&str)| {
        Pack::from_files(&format!("pack{number}"), [("main.fief".to_string(), script.as_bytes().to_vec())])
    };
    scripts.iter().enumerate().map(pack).collect()
}

pub fn world_of(scripts: &[&str]) -> World {
    World::new(&Content::load(&packs_of(scripts)).unwrap(), &Settings::default()).unwrap()
}

/// What some code prints, without what was logged before.
pub fn printed(world: &mut World, code: &str) -> String {
    world.take_output();
    world.eval(code).unwrap();
    world.take_output().iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

pub fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

//! Every workload, with its totals. Exact ones are the native peer's; those of dice are worked out from the odds.

use fief::Pack;

use super::{DAYS, Peer, Rows, Sizes, Total, Workload};

macro_rules! script {
    ($name:literal) => {
        include_str!(concat!("../../bench/", $name, ".fief"))
    };
}

const fn exact(code: &'static str, expected: f64, place: usize) -> Total {
    Total { code, expected, spread: 0.0, in_peers: Some(place) }
}

/// A total that no peer prints.
const fn own(code: &'static str, expected: f64, spread: f64) -> Total {
    Total { code, expected, spread, in_peers: None }
}

/// Each yardstick has dice of its own, so they agree only on about how many rows are left.
const fn survivors(expected: f64, spread: f64) -> [Total; 2] {
    let wrong = "count(a in Army where not (a.morale ~= min((a.seat mod 100) * 0.005 + 0.3 * a.supply, 1)))";
    [Total { code: "count(Army)", expected, spread, in_peers: Some(0) }, own(wrong, 0.0, 0.0)]
}

const WORLD: &str = script!("world");
const HOLES: &str = script!("holes");

const WEALTH: &str = "sum(p in Pop: p.wealth)";
const SATISFACTION: &str = "sum(p in Pop: p.satisfaction)";
const TREASURY: &str = "sum(c in Country: c.treasury)";
const UNREST: &str = "sum(l in Location: l.unrest)";

const USUAL: Workload = Workload {
    name: "",
    peer: Peer::None,
    days: DAYS,
    has_uneven_days: false,
    scripts: &[],
    edit: None,
    last_pack: None,
    totals: &[],
    sizes: None,
};

const SUM: Workload = Workload {
    name: "sum",
    peer: Peer::Tuned,
    scripts: &[WORLD, script!("sum")],
    totals: &[exact("total", 10_100_003_954.0, 0)],
    ..USUAL
};

const UPDATE: Workload = Workload {
    name: "update",
    peer: Peer::Tuned,
    scripts: &[WORLD, script!("update")],
    totals: &[exact(WEALTH, 39_703_658.908, 0), exact(SATISFACTION, 1_264_165.7, 1)],
    ..USUAL
};

const TAX: Workload = Workload {
    name: "tax",
    peer: Peer::Tuned,
    scripts: &[WORLD, script!("tax")],
    totals: &[exact(WEALTH, 372_676_027.684_2, 0), exact(TREASURY, 28_709_346.976_53, 1)],
    ..USUAL
};

const TRIGGERS: Workload = Workload {
    name: "triggers",
    peer: Peer::Tuned,
    scripts: &[script!("triggers")],
    totals: &[Total {
        code: "sum(c in Character: c.struck)",
        expected: 110_661.0,
        spread: 1332.0,
        in_peers: Some(1),
    }],
    ..USUAL
};

/// A change of text that leaves the totals as they were, and so should leave the time much as it was.
const fn edited(name: &'static str, original: Workload, old: &'static str, new: &'static str) -> Workload {
    Workload { name, peer: Peer::Unedited(original.name), edit: Some((old, new)), ..original }
}

pub const WORKLOADS: &[Workload] = &[
    SUM,
    UPDATE,
    TAX,
    Workload {
        name: "census",
        peer: Peer::Tuned,
        scripts: &[WORLD, script!("census")],
        totals: &[
            exact("sum(l in Location: l.population)", 10_100_003_954.0, 0),
            exact(UNREST, 8_995.256_634, 1),
        ],
        ..USUAL
    },
    Workload {
        name: "day",
        peer: Peer::Tuned,
        scripts: &[WORLD, script!("update"), script!("tax"), script!("census")],
        totals: &[
            exact(WEALTH, 103_876_579.120_2, 0),
            exact(SATISFACTION, 1_473_604.53, 1),
            exact(TREASURY, 28_709_346.976_53, 2),
            exact(UNREST, 773.319_102, 3),
        ],
        sizes: Some(Sizes {
            rows: Rows::Written(&["2_000_000", "30_000"]),
            tenth: &[10_396_288.191_66, 147_355.91, 2_872_198.769_442, 77.481_501_393],
            tenfold: &[1_039_189_443.029, 14_735_850.510_25, 287_092_795.061_5, 7_749.704_311],
        }),
        ..USUAL
    },
    TRIGGERS,
    Workload {
        name: "holes0",
        peer: Peer::Tuned,
        scripts: &[HOLES, "override const REMOVED = 0%"],
        totals: &survivors(1e6, 0.0),
        ..USUAL
    },
    Workload {
        name: "holes25",
        peer: Peer::Tuned,
        scripts: &[HOLES, "override const REMOVED = 25%"],
        totals: &survivors(750_000.0, 1732.0),
        ..USUAL
    },
    Workload {
        name: "holes50",
        peer: Peer::Tuned,
        scripts: &[HOLES],
        totals: &survivors(500_000.0, 2000.0),
        ..USUAL
    },
    Workload {
        name: "holes75",
        peer: Peer::Tuned,
        scripts: &[HOLES, "override const REMOVED = 75%"],
        totals: &survivors(250_000.0, 1732.0),
        ..USUAL
    },
    Workload {
        name: "holes99",
        peer: Peer::Tuned,
        scripts: &[HOLES, "override const REMOVED = 99%"],
        totals: &survivors(10_000.0, 398.0),
        ..USUAL
    },
    Workload {
        name: "scatter",
        peer: Peer::Plain("shapes"),
        scripts: &[script!("scatter")],
        totals: &[
            exact("sum(t in Trader: t.goods)", 499_915_964.931_4, 0),
            exact("sum(g in Guild: g.purse)", 59_084_035.068_57, 1),
        ],
        sizes: Some(Sizes {
            rows: Rows::Constant(2_000_000),
            tenth: &[49_991_294.893_49, 5_908_705.106_51],
            tenfold: &[4_999_196_154.851, 590_803_845.148_8],
        }),
        ..USUAL
    },
    Workload {
        name: "branch",
        peer: Peer::Plain("shapes"),
        scripts: &[script!("branch")],
        totals: &[exact("sum(w in Worker: w.output)", 3_064_479_201.0, 0)],
        ..USUAL
    },
    Workload {
        name: "diffuse",
        peer: Peer::Plain("shapes"),
        scripts: &[script!("diffuse")],
        last_pack: Some(grid_of_roads),
        totals: &[exact("sum(c in Cell: c.heat)", 123_404_642.133_8, 0)],
        ..USUAL
    },
    Workload {
        name: "effects",
        peer: Peer::Plain("shapes"),
        scripts: &[script!("effects")],
        totals: &[
            exact("sum(r in Realm: r.gold)", 341_670.382_072_1, 0),
            exact("sum(r in Realm: r.wars)", 352_038.0, 1),
        ],
        sizes: Some(Sizes {
            rows: Rows::Constant(20_000),
            tenth: &[34_128.343_933_11, 35_197.0],
            tenfold: &[3_416_227.974_906, 3_519_223.0],
        }),
        ..USUAL
    },
    Workload {
        name: "market",
        peer: Peer::Plain("systems"),
        scripts: &[script!("market")],
        days: 40,
        totals: &[
            exact("sum(p in Pop: p.money)", 147_789_179.622_6, 0),
            exact("sum(s in Stock: s.price)", 15_403.941_955_19, 1),
        ],
        sizes: Some(Sizes {
            rows: Rows::Constant(200_000),
            tenth: &[14_272_429.741_04, 1_527.647_446_609],
            tenfold: &[1_483_302_997.004, 154_132.242_704_3],
        }),
        ..USUAL
    },
    Workload {
        name: "flags",
        peer: Peer::Plain("systems"),
        scripts: &[script!("flags")],
        days: 40,
        totals: &[
            exact("sum(p in Person: p.health)", 36_611_134.050_07, 0),
            exact("sum(p in Person: p.bouts)", 377_358.0, 1),
        ],
        sizes: Some(Sizes {
            rows: Rows::Constant(500_000),
            tenth: &[3_661_117.199_998, 37_735.0],
            tenfold: &[366_111_326.219_1, 3_773_584.0],
        }),
        ..USUAL
    },
    Workload {
        name: "court",
        peer: Peer::Plain("systems"),
        scripts: &[script!("court")],
        days: 40,
        totals: &[
            exact("sum(n in Noble: n.gold * n.gold)", 536_686_580.0, 0),
            exact("sum(r in Realm: r.strife)", 65_323.0, 1),
        ],
        sizes: Some(Sizes {
            rows: Rows::Constant(20_000),
            tenth: &[50_835_390.0, 7054.0],
            tenfold: &[5_398_974_606.0, 706_540.0],
        }),
        ..USUAL
    },
    Workload {
        name: "churn",
        peer: Peer::Plain("systems"),
        scripts: &[script!("churn")],
        days: 40,
        totals: &[
            exact("sum(c in Camp: c.men * c.men)", 979_467_067_094.0, 0),
            exact("sum(b in Band: b.days_left)", 12_750_000.0, 1),
        ],
        sizes: Some(Sizes {
            rows: Rows::Constant(500_000),
            tenth: &[97_882_947_592.0, 1_275_000.0],
            tenfold: &[9_795_286_160_548.0, 127_500_000.0],
        }),
        ..USUAL
    },
    Workload {
        name: "opinions",
        peer: Peer::Plain("systems"),
        scripts: &[script!("opinions")],
        totals: &[
            exact("sum(c in Courtier: c.mood * c.mood)", 97_161_975_755.0, 0),
            exact("sum(c in Courtier: count(c.opinion))", 134_733.0, 1),
        ],
        sizes: Some(Sizes {
            rows: Rows::Constant(20_000),
            tenth: &[9_702_070_747.0, 13_474.0],
            tenfold: &[972_084_452_726.0, 1_347_409.0],
        }),
        ..USUAL
    },
    Workload {
        name: "trade",
        peer: Peer::Plain("selections"),
        scripts: &[script!("trade")],
        totals: &[
            exact("sum(m in Merchant: m.gold)", 437_861_295.378_4, 0),
            exact("sum(t in Town: t.price * t.price)", 39_482.253_278, 1),
        ],
        sizes: Some(Sizes {
            rows: Rows::Constant(100_000),
            tenth: &[43_675_923.907_02, 3_946.378_922],
            tenfold: &[4_370_040_249.824, 394_935.673_314],
        }),
        ..USUAL
    },
    Workload {
        name: "lieges",
        peer: Peer::Plain("selections"),
        scripts: &[script!("lieges")],
        totals: &[
            exact("sum(l in Lord: l.anger)", 4_809_863.0, 0),
            exact("sum(l in Lord: l.guards)", 354_633.0, 1),
        ],
        sizes: Some(Sizes {
            rows: Rows::Constant(100_000),
            tenth: &[480_849.0, 35_163.0],
            tenfold: &[48_107_903.0, 3_540_126.0],
        }),
        ..USUAL
    },
    Workload {
        name: "council",
        peer: Peer::Plain("selections"),
        scripts: &[script!("council")],
        totals: &[
            exact("sum(r in Realm: r.gold)", 35_568_808.0, 0),
            exact("sum(n in Noble: n.fatigue * n.fatigue)", 76_002_752.0, 1),
        ],
        sizes: Some(Sizes {
            rows: Rows::Constant(100_000),
            tenth: &[3_334_411.0, 6_974_752.0],
            tenfold: &[332_872_893.0, 692_766_880.0],
        }),
        ..USUAL
    },
    Workload {
        name: "grid",
        peer: Peer::Plain("shapes"),
        scripts: &[script!("grid")],
        totals: &[exact("sum(t in Tile: t.water * t.water)", 839_562_919.264_9, 0)],
        sizes: Some(Sizes {
            rows: Rows::Constant(500_000),
            tenth: &[83_953_917.194_22],
            tenfold: &[8_395_595_130.332],
        }),
        ..USUAL
    },
    Workload {
        name: "pacts",
        peer: Peer::Plain("systems"),
        scripts: &[script!("pacts")],
        totals: &[
            exact("sum(c in Clan: c.renown * c.renown)", 452_906_813_200.0, 0),
            exact("count(Pact)", 50_000.0, 1),
        ],
        sizes: Some(Sizes {
            rows: Rows::Constant(50_000),
            tenth: &[45_312_990_700.0, 5000.0],
            tenfold: &[4_538_375_573_000.0, 500_000.0],
        }),
        ..USUAL
    },
    Workload {
        name: "omens",
        peer: Peer::Plain("shapes"),
        scripts: &[script!("omens")],
        totals: &[Total {
            code: "sum(c in Character: c.struck)",
            expected: 25_845.0,
            spread: 642.0,
            in_peers: Some(0),
        }],
        sizes: Some(Sizes { rows: Rows::Constant(4000), tenth: &[2650.0], tenfold: &[259_027.0] }),
        ..USUAL
    },
    edited("sum-ranged", SUM, "people: int =", "people: int in 0..1_000_000 ="),
    edited(
        "update-swapped",
        UPDATE,
        "wealth -= need * 0.5\n    satisfaction = min(satisfaction + 0.01, 1)",
        "satisfaction = min(satisfaction + 0.01, 1)\n    wealth -= need * 0.5",
    ),
    edited("tax-if", TAX, "location.owner.treasury += tax", "if tax > 0 { location.owner.treasury += tax }"),
    edited("triggers-computed", TRIGGERS, "chance 0.1%", "chance 0.1% * (if gold < 1000 then 1 else 2)"),
    Workload {
        name: "empty",
        scripts: &[script!("empty")],
        totals: &[own("fired(idle)", 600_000.0, 0.0)],
        ..USUAL
    },
    Workload {
        name: "earth",
        days: 365,
        has_uneven_days: true,
        last_pack: Some(earth),
        // Dice steer its history, so the people are held only to a hundredth.
        totals: &[own("count(Location)", 34_006.0, 0.0), own("sum(p in Pop: p.people)", 3.94e9, 4e7)],
        ..USUAL
    },
];

fn grid_of_roads() -> Pack {
    const SIDE: usize = 500;
    let east = (0..SIDE * SIDE).filter(|cell| (cell + 1) % SIDE != 0).map(|cell| (cell, cell + 1));
    let south = (0..SIDE * (SIDE - 1)).map(|cell| (cell, cell + SIDE));
    let roads: String = east.chain(south).map(|(from, to)| format!("{from},{to}\n")).collect();
    Pack::from_files("roads", [("data/Road.csv".to_string(), format!("from,to\n{roads}").into_bytes())])
}

fn earth() -> Pack {
    Pack::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/earth")).unwrap()
}

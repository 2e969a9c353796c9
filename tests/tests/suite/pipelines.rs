//! Flows agree with the oracle, and give the bits that going tile by tile does.

use fief::{Pack, Settings, World, internals};
use fief_lang::optimisations::{Optimisations, Pass};
use fief_stdlib::Vectors;
use fief_tests::agreement::{Setup, compare};
use rayon::prelude::*;

/// Groups of 67, and then of under eight with some empty; groups of more than a tile; and groups of all sizes.
const HOMES: [&str; 3] = [
    "if seat < 8000 then seat div 67 else 130 + (seat - 8000) div 7 * 3 div 2",
    "if seat < 6000 then seat div 2900 else seat div 60",
    "seat div 300 * 13 + seat mod 300 div (seat div 300 * 9 + 24)",
];

fn worlds(grain: &str) -> Vec<Pack> {
    let fixed = [""; 4];
    let dynamic = ["dynamic", "cascade", "clear", "remove Town[today.day]\nremove Pop[today.day * 1100]"];
    let worlds = HOMES.into_iter().flat_map(|home| [(home, fixed), (home, dynamic)]);
    let script = |(home, [kind, policy, empties, removals]): (_, [&str; 4])| {
        let blanks = [
            ("HOME", home),
            ("GRAIN", grain),
            ("KIND", kind),
            ("EMPTIES", empties),
            ("POLICY", policy),
            ("REMOVALS", removals),
        ];
        let script = include_str!("../../oracle/flows.fief");
        blanks.into_iter().fold(script.to_string(), |script, (blank, text)| script.replace(blank, text))
    };
    worlds.map(|world| Pack::from_script("flows", &script(world))).collect()
}

#[test]
fn they_agree_with_the_oracle_where_sums_are_exact() {
    worlds("0.125")
        .into_par_iter()
        .for_each(|pack| assert_eq!(compare(&[pack], 3, &Setup::some(0)[..1]).unwrap(), None));
}

#[test]
fn they_round_as_tiles_do_and_mark_what_they_change() {
    worlds("0.1").into_par_iter().for_each(|pack| {
        let play = |pipelines, vectors| {
            let content = internals::load(
                std::slice::from_ref(&pack),
                if pipelines { Optimisations::ALL } else { Optimisations::ALL.without(Pass::MachineCode) },
                vectors,
            );
            let mut world = World::new(&content.unwrap(), &Settings::default()).unwrap();
            let fingerprints = [(); 3].map(|()| {
                world.step();
                world.fingerprint()
            });
            assert_eq!(internals::full_fingerprint(&mut world), fingerprints[2]);
            (fingerprints, world.faults().map(|fault| format!("{fault:?}")).collect::<Vec<_>>())
        };
        let by_tiles = play(false, Vectors::PLAIN);
        Vectors::all().into_iter().for_each(|vectors| assert_eq!(play(true, vectors), by_tiles));
    });
}

//! Generated code runs where it should, and gives the bits that the interpreter does.

use fief::internals::{self, Tiers};
use fief::{Pack, Settings, World};
use fief_lang::optimisations::{Optimisations, Pass};
use fief_stdlib::Vectors;
use fief_tests::agreement::{Setup, compare};
use fief_tests::workloads::{Size, Workload};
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
        let script = include_str!("../../oracle/groups.fief");
        blanks.into_iter().fold(script.to_string(), |script, (blank, text)| script.replace(blank, text))
    };
    worlds.map(|world| Pack::from_script("groups", &script(world))).collect()
}

#[test]
fn groups_of_every_size_agree_with_the_oracle_where_sums_are_exact() {
    worlds("0.125")
        .into_par_iter()
        .for_each(|pack| assert_eq!(compare(&[pack], 3, &Setup::some(0)[..1]).unwrap(), None));
}

#[test]
fn it_rounds_as_the_interpreter_does_and_marks_what_it_changes() {
    worlds("0.1").into_par_iter().for_each(|pack| {
        let play = |optimisations, vectors| {
            let content = internals::load(std::slice::from_ref(&pack), optimisations, vectors);
            let mut world = World::new(&content.unwrap(), &Settings::default()).unwrap();
            internals::compile_all(&mut world);
            let fingerprints = [(); 3].map(|()| {
                world.step();
                world.fingerprint()
            });
            assert_eq!(internals::full_fingerprint(&mut world), fingerprints[2]);
            (fingerprints, world.faults().map(|fault| format!("{fault:?}")).collect::<Vec<_>>())
        };
        let interpreted = play(Optimisations::ALL.without(Pass::MachineCode), Vectors::PLAIN);
        for optimisations in [Optimisations::ALL, Optimisations::ALL.without(Pass::VectorCode)] {
            assert_eq!(play(optimisations, Vectors::widest()), interpreted, "{optimisations:?}");
        }
    });
}

#[test]
fn members_that_die_and_dates_agree_with_the_oracle_and_under_limits() {
    let court =
        |kind, grain| include_str!("../../oracle/courts.fief").replace("KIND", kind).replace("GRAIN", grain);
    let dates = include_str!("../../oracle/dates.fief").to_string();
    [court("", "0.125"), court("grouped by port", "0.125"), dates].into_par_iter().for_each(|script| {
        assert_eq!(compare(&[Pack::from_script("court", &script)], 4, &Setup::some(0)).unwrap(), None);
    });
    // The odd ones have tight limits.
    [0, 1, 3, 7, 9, 11, 15].into_par_iter().for_each(|seed| {
        let pack = Pack::from_script("court", &court(["", "grouped by port"][seed as usize / 8], "0.1"));
        assert_eq!(fief_tests::tiers::compare(&[pack], 4, seed).unwrap(), None, "{seed}");
    });
}

fn tiers_after_a_week(workload: &str, name: &str, settings: &Settings) -> Tiers {
    let mut world = World::new(&Workload::named(workload).content(Size::Tenth), settings).unwrap();
    (0..7).for_each(|_| world.step());
    internals::tiers(&world, name).unwrap()
}

#[test]
#[cfg(feature = "native")]
fn hot_code_leaves_nothing_to_the_interpreter() {
    let has_vectors = internals::has_vector_code();
    let straight = [("day", "consume"), ("day", "earn"), ("scatter", "dues")];
    for (workload, name) in straight {
        let tiers = tiers_after_a_week(workload, name, &Settings::default());
        let expected = Tiers { has_vector_code: has_vectors, has_scalar_code: !has_vectors, interpreted: 0 };
        assert_eq!(tiers, expected, "{name}");
    }
    assert_eq!(tiers_after_a_week("day", "census", &Settings::default()).has_vector_code, has_vectors);
    let branching = [
        ("market", "buy"),
        ("flags", "ail"),
        ("opinions", "mellow"),
        ("effects", "feud"),
        ("court", "intrigue"),
    ];
    for (workload, name) in branching {
        let tiers = tiers_after_a_week(workload, name, &Settings::default());
        assert!(tiers.has_scalar_code && tiers.interpreted == 0, "{name}: {tiers:?}");
    }
}

#[test]
fn a_setting_turns_it_off_and_cold_code_gets_none() {
    let mut settings = Settings::default();
    assert!(!tiers_after_a_week("flags", "tick", &settings).has_scalar_code);
    settings.interpret = true;
    assert_eq!(tiers_after_a_week("day", "consume", &settings), Tiers::default());
}

#[test]
#[cfg(feature = "native")]
fn explain_says_what_is_never_compiled() {
    let stores: String = (0..800).map(|n| format!("gold = gold * 0.5 + {n}\n")).collect();
    let script = format!(
        "table Town rows 3 {{ gold: num }}\nrule long for Town {{\n{stores}}}\nrule short for Town {{ gold += 1 }}"
    );
    let content = fief::Content::load(&[Pack::from_script("towns", &script)]).unwrap();
    let note = "always interpreted, since it has more than 3000 instructions";
    assert!(content.explain(Some("long")).unwrap().contains(note));
    assert!(!content.explain(Some("short")).unwrap().contains("interpreted"));
}

#[test]
#[cfg(feature = "native")]
fn a_long_event_is_compiled_in_the_background_with_the_same_results() {
    let steps: String = (0..150).map(|n| format!("if gold mod {} == 1 {{ gold += {n} }}\n", n + 2)).collect();
    let script = format!(
        "table Town rows 2000 {{ gold: int = seat }}\nevent long for Town every day {{ do {{\n{steps}}} }}"
    );
    let content = fief::Content::load(&[Pack::from_script("towns", &script)]).unwrap();
    let [compiled, interpreted] = [false, true].map(|interpret| {
        let mut settings = Settings::default();
        settings.interpret = interpret;
        let mut world = World::new(&content, &settings).unwrap();
        world.step();
        internals::finish_compiling(&world);
        (0..2).for_each(|_| world.step());
        assert_eq!(internals::tiers(&world, "long").unwrap().has_scalar_code, !interpret);
        world.fingerprint()
    });
    assert_eq!(compiled, interpreted);
}

/// No page of this process may be both, whatever the other tests have compiled.
#[test]
#[cfg(all(feature = "native", target_os = "linux"))]
fn no_memory_is_writable_and_executable() {
    let mut world =
        World::new(&Workload::named("effects").content(Size::Tenth), &Settings::default()).unwrap();
    (0..3).for_each(|_| world.step());
    assert!(internals::tiers(&world, "feud").unwrap().has_scalar_code);
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(!maps.contains(" rwx"), "{maps}");
}

//! The packs that ship pass their tests, and print their goldens.

use std::fs;

use fief::{Content, Pack, Settings, short_form};
use rayon::prelude::*;

use crate::call::{Folder, project};

fn check(name: &str) {
    let content = Content::load(&[Pack::open(project("scripts").join(name)).unwrap()]).unwrap();
    assert!(content.warnings().is_empty(), "{}", content.warnings());
    let tests: Vec<_> = content.tests().collect();
    assert!(tests.iter().any(|test| test.is_golden()) && tests.iter().any(|test| !test.is_golden()));
    let outcomes: Vec<_> = tests
        .par_iter()
        .with_min_len(tests.len().div_ceil(2))
        .map(|test| test.run(&Settings::default()))
        .collect();
    for (test, outcome) in tests.iter().zip(outcomes) {
        assert!(outcome.failure.is_none(), "{}: {}", test.name(), outcome.failure.unwrap());
        if test.is_golden() {
            let (printed, file) = (
                outcome.output.iter().map(|line| format!("{line}\n")).collect::<String>(),
                short_form(test.name()),
            );
            insta::assert_snapshot!(format!("{name}-{file}"), printed);
            let golden =
                fs::read_to_string(test.folder().unwrap().join(format!("golden/{file}.txt"))).unwrap();
            assert_eq!(golden.replace("\r\n", "\n"), printed, "`fief test --bless` mends the file");
        }
    }
}

#[test]
fn earth() {
    check("earth");
}

#[test]
fn scholars() {
    check("scholars");
}

#[test]
#[cfg(feature = "wasm")]
fn market_days() {
    check("market_days");
}

#[test]
fn village() {
    check("village");
}

#[test]
fn the_built_in_earth_plays_anywhere_without_a_fault_and_alike_on_any_threads() {
    let folder = Folder::with(&[]);
    let counts = "show count(Location), count(Pop) in 1_900_000..2_100_000";
    let [one, three] = ["1", "3"].map(|threads| {
        folder.fief(&["run", "--strict", "--days", "70", "--threads", threads, "--eval", counts]).succeeds()
    });
    assert_eq!(one, three);
    assert!(one.lines().count() > 2 && one.ends_with("\n34006 true\n"), "{one}");
}

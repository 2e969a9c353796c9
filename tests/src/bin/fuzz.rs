//! Runs the target that `FIEF_FUZZ` names under libFuzzer, and puts its samples in the folder `FIEF_CORPUS`.

#![no_main]

use std::sync::LazyLock;
use std::{env, fs};

use fief_tests::fuzzing::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let (name, names) = (env::var("FIEF_FUZZ").unwrap_or_default(), TARGETS.map(|target| target.name));
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| panic!("name one of {names:?}"))
});

libfuzzer_sys::fuzz_target!(
    init: if let Ok(corpus) = env::var("FIEF_CORPUS") {
        for (number, sample) in (TARGET.samples)().into_iter().enumerate() {
            fs::write(format!("{corpus}/sample-{number}"), sample).unwrap();
        }
    },
    |bytes: &[u8]| {
        (TARGET.feed)(bytes);
    }
);

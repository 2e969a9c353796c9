//! The machine agrees with the oracle. `cargo run --release -p fief-tests --bin compare 0 10000` tries more.

use fief::Pack;
use fief_tests::agreement::{Setup, check_generated, compare};
use rayon::prelude::*;

use crate::call::project;

#[test]
fn on_generated_programs() {
    let failures: Vec<String> =
        (0..120).into_par_iter().filter_map(|seed| check_generated(seed).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn on_two_years_of_the_village() {
    let village = Pack::open(project("scripts/village")).unwrap();
    assert_eq!(compare(&[village], 730, &Setup::some(0)).unwrap(), None);
}

//! The machine agrees with the oracle. `cargo run --release -p fief-tests --bin compare 0 10000` tries more.

use fief::Pack;
use fief_tests::agreement::{Setup, check_generated, compare};
use fief_tests::generator::Generated;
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

/// Vector code rewrites what it can, and must round, and sign its zeros, as the operations would.
#[test]
fn on_every_three_operations_in_a_row() {
    let forms = [
        "-X * 1.0",
        "X * 0.3",
        "X * b",
        "X + 0.0",
        "0.1 - X",
        "X - b * 0.7",
        "b - X",
        "min(X, 0.0)",
        "max(X, -0.0)",
        "clamp(X, -1.0, 0.5)",
    ];
    let cell = |step: &str| {
        format!("(seat div {step} mod 5 - 2) * (if seat div {step} mod 7 == 0 then 8e307 else -0.1)")
    };
    let failures: Vec<_> = forms.par_iter().filter_map(|first| {
        let pairs = ["a", "n"].into_iter().flat_map(|start| forms.map(|second| (start, second)));
        let triples = pairs.flat_map(|(start, second)| forms.map(|third| [start, first, second, third]));
        let values: Vec<String> =
            triples.map(|[start, rest @ ..]| rest.iter().fold(start.into(), |inner, form| form.replace('X', &format!("({inner})")))).collect();
        let columns: String = (0..values.len()).map(|n| format!("c{n}: num\n")).collect();
        let stores: String = values.iter().enumerate().map(|(n, value)| format!("c{n} = {value}\n")).collect();
        let script = format!(
            "table T rows 1100 {{\na: num = {}\nb: num = {}\nn: int = seat mod 9 - 4\n{columns}}}\nrule r for T {{\n{stores}}}",
            cell("1"),
            cell("35")
        );
        compare(&[Pack::from_script("a", &script)], 1, &Setup::some(0)).unwrap()
    }).collect();
    assert!(failures.is_empty(), "{failures:?}");
}

#[test]
fn on_the_faults_of_a_head_whose_constant_mean_time_is_rolled_first() {
    for factor in ["", "factor 2 when true and true", "factor 2 when gold < 0", "factor 2 + ln(-1)"] {
        let script = format!(
            "table Realm rows 40 {{ gold: num }}
            event windfall for Realm every day {{
              mean_time 4 days
              {factor}
              when gold >= ln(gold)
              do {{ gold -= 1 }}
            }}"
        );
        assert_eq!(
            compare(&[Pack::from_script("a", &script)], 3, &Setup::some(0)).unwrap(),
            None,
            "{factor}"
        );
    }
}

fn assert_agrees(script: &str, roads: String) {
    let pack =
        Generated { script: format!("relation Road fixed between Town as roads\n{script}"), roads }.pack();
    assert_eq!(compare(&[pack], 4, &Setup::some(0)).unwrap(), None);
}

/// Vector code leaves out the tests that its operands' ranges make needless, and only those.
#[test]
fn on_numbers_at_the_edge_of_a_fault() {
    assert_agrees(include_str!("../../oracle/edges.fief"), "from,to\n".into());
}

#[test]
fn on_each_short_way_through_a_collection() {
    let pairs = (0..1100)
        .flat_map(|town| (0..town % 13).map(move |way| format!("{town},{}\n", (town + 1 + way * 7) % 1100)));
    assert_agrees(
        include_str!("../../oracle/collections.fief"),
        "from,to\n".to_string() + &pairs.collect::<String>(),
    );
}

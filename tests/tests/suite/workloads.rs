//! The benchmark's workloads reach their totals, with the same bits on any number of threads.

use fief::{Settings, World};
use fief_tests::workloads::{Peer, Size, Total, WORKLOADS, Workload, on_threads, printed};

fn check(size: Size, names: &[&str]) {
    for workload in names.iter().map(|name| Workload::named(name)) {
        let (content, totals) = (workload.content(size), workload.totals(size));
        let [one, two, five] = [1, 2, 5].map(|threads| {
            on_threads(threads, || {
                let mut world = World::new(&content, &Settings::default()).unwrap();
                (0..workload.days).for_each(|_| world.step());
                assert_eq!(world.faults().next(), None);
                // Scaled up, a total prints every bit that it has.
                let exact = |total: &Total| {
                    printed(&mut world, &format!("({}) * 1024.0 * 1099511627776", total.code))
                };
                totals.iter().map(exact).collect::<Vec<_>>()
            })
        });
        assert_eq!([&two, &five], [&one; 2], "{}", workload.name);
        for (total, value) in totals.iter().zip(one) {
            let value = value.parse::<f64>().unwrap() / 2_f64.powi(50);
            assert!(total.accepts(value), "{}: `{}` is {value}", workload.name, total.code);
        }
    }
}

#[test]
fn each_rule_of_the_scale_world() {
    check(Size::Usual, &["sum", "update", "tax", "census"]);
}

#[test]
fn a_day_of_the_scale_world() {
    check(Size::Usual, &["day"]);
}

#[test]
fn triggers_and_holes() {
    check(Size::Usual, &["triggers", "holes50", "holes99"]);
}

#[test]
fn other_shapes() {
    check(Size::Usual, &["scatter", "branch", "diffuse", "effects"]);
}

#[test]
fn systems() {
    check(Size::Tenth, &["market", "flags", "court", "churn", "opinions", "pacts"]);
}

#[test]
fn selections_look_ups_and_computed_chances() {
    check(Size::Tenth, &["trade", "lieges", "council", "grid", "omens"]);
}

#[test]
fn a_world_whose_rows_are_written_out_is_resized_too() {
    check(Size::Tenth, &["day"]);
}

#[test]
fn an_empty_event_still_runs() {
    check(Size::Usual, &["empty"]);
}

#[test]
fn each_small_edit_applies_and_compiles() {
    for workload in WORKLOADS.iter().filter(|workload| matches!(workload.peer, Peer::Unedited(_))) {
        workload.content(Size::Usual);
    }
}

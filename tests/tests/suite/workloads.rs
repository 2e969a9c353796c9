//! The benchmark's workloads reach their totals, with the same bits on any number of threads.

use fief_tests::workloads::{DAYS, WORKLOADS, on_threads, printed};

fn check(names: &[&str]) {
    for workload in names.iter().map(|&name| WORKLOADS.iter().find(|workload| workload.name == name).unwrap())
    {
        let [one, two, five] = [1, 2, 5].map(|threads| {
            on_threads(threads, || {
                let mut world = workload.world();
                (0..DAYS).for_each(|_| world.step());
                assert_eq!(world.faults().next(), None);
                // Scaled up, a total prints every bit that it has.
                let exact = |total: &fief_tests::workloads::Total| {
                    printed(&mut world, &format!("({}) * 1024.0 * 1099511627776", total.code))
                };
                workload.totals.iter().map(exact).collect::<Vec<_>>()
            })
        });
        assert_eq!([&two, &five], [&one; 2], "{}", workload.name);
        for (total, value) in workload.totals.iter().zip(one) {
            let value = value.parse::<f64>().unwrap() / 2_f64.powi(50);
            assert!(total.accepts(value), "{}: `{}` is {value}", workload.name, total.code);
        }
    }
}

#[test]
fn each_rule_of_the_scale_world() {
    check(&["sum", "update", "tax", "census"]);
}

#[test]
fn a_day_of_the_scale_world() {
    check(&["day"]);
}

#[test]
fn triggers_and_holes() {
    check(&["triggers", "holes50", "holes99"]);
}

#[test]
fn other_shapes() {
    check(&["scatter", "branch", "diffuse", "effects"]);
}

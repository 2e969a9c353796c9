//! A warm day allocates nothing. The count is the whole program's, so this test has one to itself,
//! without a harness that might allocate beside it.

use std::alloc::System;

use fief_tests::workloads::{WORKLOADS, on_threads};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn main() {
    on_threads(2, || {
        let mut world = WORKLOADS.iter().find(|workload| workload.name == "day").unwrap().world();
        (0..100).for_each(|_| world.step());
        let counted = Region::new(ALLOCATOR);
        (0..1000).for_each(|_| world.step());
        let change = counted.change();
        assert_eq!((change.allocations, change.reallocations), (0, 0));
    });
    println!("1,000 warm days of the scale world allocate nothing ... ok");
}

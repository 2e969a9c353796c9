//! A warm day allocates nothing, and nothing leaks. The count is the whole program's, so these tests have one to
//! themselves, without a harness that might allocate beside them.

use std::alloc::System;
use std::ops::ControlFlow;
use std::sync::{Arc, Barrier};

use fief::{Session, World};
use fief_tests::workloads::{WORKLOADS, on_threads, world_of};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// Does something on this thread of the pool alone, as happens by chance on a busy machine.
fn while_others_are_busy(work: impl FnOnce()) {
    let (others, own) = (Arc::new(Barrier::new(rayon::current_num_threads())), rayon::current_thread_index());
    let barrier = others.clone();
    rayon::spawn_broadcast(move |thread| {
        if Some(thread.index()) != own {
            barrier.wait();
            barrier.wait();
        }
    });
    others.wait();
    work();
    others.wait();
    // Each thread has now run, and what rayon held for the job above is freed.
    rayon::broadcast(|_| rayon::yield_now());
}

fn a_warm_day_allocates_nothing_even_in_a_thread_that_is_new_to_it() {
    for (name, days) in [("day", 500), ("holes50", 50)] {
        on_threads(3, || {
            let workload = WORKLOADS.iter().find(|workload| workload.name == name).unwrap();
            let mut warm = None;
            while_others_are_busy(|| {
                let world = warm.insert(workload.world());
                (0..5).for_each(|_| world.step());
            });
            let counted = Region::new(ALLOCATOR);
            warm.iter_mut().for_each(|world| (0..days).for_each(|_| world.step()));
            let change = counted.change();
            assert_eq!((change.allocations, change.reallocations), (0, 0), "{name}");
        });
    }
}

fn bytes_kept_by(work: impl FnOnce()) -> isize {
    let counted = Region::new(ALLOCATOR);
    work();
    counted.change().bytes_allocated as isize - counted.change().bytes_deallocated as isize
}

fn calls_that_a_game_makes_for_ever_keep_nothing() {
    let script = r#"table Town rows 3 { gold: int, name: text }
        event offer(word: text) for Town { when gold < 0 else "{word}?" }"#;
    type Call = fn(&mut World, usize);
    let calls: [Call; 7] = [
        |world, n| world.eval(&format!("Town[0].name = \"{n:>400}\"; let seen = {n}")).unwrap(),
        |world, n| drop(world.eval(&format!("Town[0].gold += no_such_name_{n:0>400}")).unwrap_err()),
        |world, n| drop(world.eval(&format!("expect Town[0].name == \"{n:<400}\"")).unwrap_err()),
        |world, n| world.eval(&format!("fn answer = {n} # {n:>400}")).unwrap(),
        |world, n| drop(world.value(&format!("{:n$}\"{n:^400} {{1 / Town[1].gold}}\"", "")).unwrap()),
        |world, n| {
            let (name, town) = (
                world.field("Town.name").unwrap(),
                world.rows(world.table("Town").unwrap()).unwrap().flatten().next(),
            );
            world.set(name, town, format!("{n:->400}")).unwrap();
        },
        |world, n| {
            let (offer, town) = (
                world.event("offer").unwrap(),
                world.rows(world.table("Town").unwrap()).unwrap().flatten().next(),
            );
            world.fire(offer, town, &[("word", format!("{n:+>400}").into())]).unwrap_err();
        },
    ];
    for (number, call) in calls.into_iter().enumerate() {
        let mut world = world_of(&[script]);
        // Texts are freed a megabyte at a time. Without that, these calls would keep 3 MB or more.
        let kept = bytes_kept_by(|| (0..8000).for_each(|n| call(&mut world, n)));
        assert!(kept < 1_500_000 && world.faults().len() <= 1, "call {number} keeps {kept} bytes");
    }
}

fn undo_is_bounded_in_bytes() {
    let mut session = Session::new(world_of(&["var sums: map<int, int>"]));
    let mut run = |line: &str| session.run(line, |_| ControlFlow::Continue(())).unwrap();
    run("for n in 1..700_000 { sums[n] = n }");
    let kept = bytes_kept_by(|| (0..24).for_each(|_| run("sums[0] += 1")));
    assert!(kept < 280 << 20, "undo keeps {kept} bytes");
    assert!((0..10).all(|_| session.undo().is_some()));
}

fn main() {
    a_warm_day_allocates_nothing_even_in_a_thread_that_is_new_to_it();
    on_threads(1, calls_that_a_game_makes_for_ever_keep_nothing);
    on_threads(1, undo_is_bounded_in_bytes);
    println!("3 passed, 0 failed");
}

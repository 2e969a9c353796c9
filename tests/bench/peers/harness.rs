//! What the plain native peers share. Each runs on one thread.
//! Build:  rustc --edition 2021 -O -C target-cpu=native PEER.rs
//! Usage:  PEER WORKLOAD DAYS [ROWS]   (ROWS is the script's constant of that name, where it has one)
//! Prints: WORKLOAD median_ms_per_day TOTAL...
use std::hint::black_box;
use std::time::Instant;

/// Takes days and rows, and gives the time of a day and then the totals.
pub type Workload = fn(usize, usize) -> Vec<f64>;

pub fn column<T>(rows: usize, value: impl FnMut(usize) -> T) -> Vec<T> {
    black_box((0..rows).map(value).collect())
}

/// Days are counted from 1.
pub fn median_day(days: usize, mut day: impl FnMut(usize)) -> f64 {
    let mut times = column(days, |past| {
        let start = Instant::now();
        day(past + 1);
        start.elapsed().as_secs_f64() * 1e3
    });
    times.sort_by(f64::total_cmp);
    times[days / 2]
}

pub fn run(workloads: &[(&str, Workload)]) {
    let args: Vec<String> = std::env::args().collect();
    let (name, workload) = workloads.iter().find(|(name, _)| *name == args[1]).expect("no such workload");
    let numbers = workload(args[2].parse().unwrap(), args.get(3).map_or(0, |rows| rows.parse().unwrap()));
    println!("{name} {}", numbers.iter().map(f64::to_string).collect::<Vec<_>>().join(" "));
}

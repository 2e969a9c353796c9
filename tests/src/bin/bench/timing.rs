//! Clocks and medians.

use std::time::Instant;

/// What some work gives, and the milliseconds that it took.
pub fn timed<R>(work: impl FnOnce() -> R) -> (R, f64) {
    let start = Instant::now();
    let result = work();
    (result, start.elapsed().as_secs_f64() * 1e3)
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median time of a step, in milliseconds.
pub fn time(steps: usize, mut step: impl FnMut()) -> f64 {
    median((0..steps).map(|_| timed(&mut step).1))
}

/// The medians of two times, and of their ratios.
pub fn medians(rounds: u16, mut both: impl FnMut() -> (f64, f64)) -> [f64; 3] {
    let times: Vec<(f64, f64)> = (0..rounds).map(|_| both()).collect();
    let of = |pick: fn(&(f64, f64)) -> f64| median(times.iter().map(pick));
    [of(|t| t.0), of(|t| t.1), of(|t| t.0 / t.1)]
}

/// The same, as the cells of a table.
pub fn turns(rounds: u16, both: impl FnMut() -> (f64, f64)) -> [String; 3] {
    medians(rounds, both).map(|figure| format!("{figure:.3}"))
}

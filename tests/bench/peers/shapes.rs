//! Plain native loops for the workloads of other shapes, on one thread.
//! Build:  rustc -O -C target-cpu=native shapes.rs
//! Usage:  shapes scatter|branch|diffuse|structs|heap DAYS
//! Prints: WORKLOAD median_ms_per_day CHECK...
use std::hint::black_box;
use std::time::Instant;

fn column<T>(rows: usize, value: impl FnMut(usize) -> T) -> Vec<T> {
    black_box((0..rows).map(value).collect())
}

fn median_day(days: usize, mut day: impl FnMut()) -> f64 {
    let mut times = column(days, |_| {
        let start = Instant::now();
        day();
        start.elapsed().as_secs_f64() * 1e3
    });
    times.sort_by(f64::total_cmp);
    times[days / 2]
}

fn scatter(days: usize) -> Vec<f64> {
    let (fee, mut purse) = (column(100_000, |i| 0.001 + (i % 7) as f64 * 0.001), column(100_000, |_| 0.0));
    let guild = column(2_000_000, |i| (i * 7919 % 100_000) as u32);
    let mut goods = column(2_000_000, |i| (i % 500) as f64);
    let time = median_day(days, || {
        for (goods, &guild) in goods.iter_mut().zip(&guild) {
            let due = *goods * fee[guild as usize];
            *goods += 1.0 - due;
            purse[guild as usize] += due;
        }
    });
    vec![time, goods.iter().sum(), purse.iter().sum()]
}

fn branch(days: usize) -> Vec<f64> {
    let trade = column(2_000_000, |i| (i * i / 7 % 5) as u8);
    let (skill, mut output) = (column(2_000_000, |i| (i * 31 % 1000) as i64), column(2_000_000, |_| 0_i64));
    let time = median_day(days, || {
        for ((output, &skill), &trade) in output.iter_mut().zip(&skill).zip(&trade) {
            match trade {
                0 => *output += skill.div_euclid(3),
                1 => *output += skill.rem_euclid(17) + 2,
                2 => *output += (skill + *output).rem_euclid(10),
                3 => *output -= skill.div_euclid(100),
                _ => *output = output.div_euclid(2) + skill,
            }
        }
    });
    vec![time, output.iter().sum::<i64>() as f64]
}

fn diffuse(days: usize) -> Vec<f64> {
    const SIDE: usize = 500;
    let (mut starts, mut neighbours) = (vec![0], vec![]);
    for cell in 0..SIDE * SIDE {
        let (x, y) = (cell % SIDE, cell / SIDE);
        let around = [(y > 0, -(SIDE as isize)), (x > 0, -1), (x + 1 < SIDE, 1), (y + 1 < SIDE, SIDE as isize)];
        neighbours.extend(around.iter().filter(|way| way.0).map(|way| cell.wrapping_add_signed(way.1) as u32));
        starts.push(neighbours.len() as u32);
    }
    let (mut heat, mut next) = (column(SIDE * SIDE, |i| (i * 37 % 1000) as f64), column(SIDE * SIDE, |_| 0.0));
    let time = median_day(days, || {
        for (cell, span) in starts.windows(2).enumerate() {
            let around = &neighbours[span[0] as usize..span[1] as usize];
            next[cell] = 0.6 * heat[cell] + 0.1 * around.iter().map(|&n| heat[n as usize]).sum::<f64>();
        }
        std::mem::swap(&mut heat, &mut next);
    });
    vec![time, heat.iter().sum()]
}

/// A pop as a game would write it, with ten fields.
struct Pop {
    people: i64,
    _others: [f64; 9],
}

fn pop(seat: usize) -> Pop {
    Pop { people: (100 + seat * 7919 % 9901) as i64, _others: [1.0; 9] }
}

fn total<P: std::borrow::Borrow<Pop>>(days: usize, pops: &[P]) -> Vec<f64> {
    let mut people = 0;
    let time = median_day(days, || people = black_box(pops).iter().map(|pop| pop.borrow().people).sum::<i64>());
    vec![time, people as f64]
}

/// The order in which pops are visited has nothing to do with the order in which they were allocated.
fn scattered_pops() -> Vec<Box<Pop>> {
    let (mut pops, mut noise) = (column(2_000_000, |seat| Box::new(pop(seat))), 1);
    for last in (1..pops.len()).rev() {
        noise = noise * 48_271 % 2_147_483_647;
        pops.swap(last, noise % (last + 1));
    }
    pops
}

fn main() {
    let args: Vec<String> = std::env::args().collect();
    let (workload, days) = (args[1].as_str(), args[2].parse().unwrap());
    let numbers = match workload {
        "scatter" => scatter(days),
        "branch" => branch(days),
        "diffuse" => diffuse(days),
        "structs" => total(days, &column(2_000_000, pop)),
        "heap" => total(days, &scattered_pops()),
        other => panic!("there is no workload {other}"),
    };
    println!("{workload} {}", numbers.iter().map(f64::to_string).collect::<Vec<_>>().join(" "));
}

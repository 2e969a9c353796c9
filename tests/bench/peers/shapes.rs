//! Plain native loops for the workloads that are arithmetic over columns and links.
mod harness;

use harness::{column, median_day};
use std::hint::black_box;

fn scatter(days: usize, rows: usize) -> Vec<f64> {
    let guilds = rows / 20;
    let (fee, mut purse) = (column(guilds, |i| 0.001 + (i % 7) as f64 * 0.001), column(guilds, |_| 0.0));
    let guild = column(rows, |i| (i * 7919 % guilds) as u32);
    let mut goods = column(rows, |i| (i % 500) as f64);
    let time = median_day(days, |_| {
        for (goods, &guild) in goods.iter_mut().zip(&guild) {
            let due = *goods * fee[guild as usize];
            *goods += 1.0 - due;
            purse[guild as usize] += due;
        }
    });
    vec![time, goods.iter().sum(), purse.iter().sum()]
}

fn branch(days: usize, _: usize) -> Vec<f64> {
    let trade = column(2_000_000, |i| (i * i / 7 % 5) as u8);
    let (skill, mut output) = (column(2_000_000, |i| (i * 31 % 1000) as i64), column(2_000_000, |_| 0_i64));
    let time = median_day(days, |_| {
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

fn diffuse(days: usize, _: usize) -> Vec<f64> {
    const SIDE: usize = 500;
    let (mut starts, mut neighbours) = (vec![0], vec![]);
    for cell in 0..SIDE * SIDE {
        let (x, y) = (cell % SIDE, cell / SIDE);
        let around =
            [(y > 0, -(SIDE as isize)), (x > 0, -1), (x + 1 < SIDE, 1), (y + 1 < SIDE, SIDE as isize)];
        neighbours
            .extend(around.iter().filter(|way| way.0).map(|way| cell.wrapping_add_signed(way.1) as u32));
        starts.push(neighbours.len() as u32);
    }
    let (mut heat, mut next) =
        (column(SIDE * SIDE, |i| (i * 37 % 1000) as f64), column(SIDE * SIDE, |_| 0.0));
    let time = median_day(days, |_| {
        for (cell, span) in starts.windows(2).enumerate() {
            let around = &neighbours[span[0] as usize..span[1] as usize];
            next[cell] = 0.6 * heat[cell] + 0.1 * around.iter().map(|&n| heat[n as usize]).sum::<f64>();
        }
        std::mem::swap(&mut heat, &mut next);
    });
    vec![time, heat.iter().sum()]
}

fn grid(days: usize, rows: usize) -> Vec<f64> {
    const WIDTH: usize = 500;
    let rain = column(rows, |i| (i * 7919 % 13) as f64 * 0.1);
    let (mut water, mut next) = (column(rows, |i| (i * 37 % 101) as f64), column(rows, |_| 0.0));
    let time = median_day(days, |_| {
        for tile in 0..rows {
            let (x, here) = (tile % WIDTH, water[tile]);
            let west = if x > 0 { water[tile - 1] } else { here };
            let east = if x < WIDTH - 1 { water[tile + 1] } else { here };
            let north = if tile >= WIDTH { water[tile - WIDTH] } else { here };
            let south = if tile < rows - WIDTH { water[tile + WIDTH] } else { here };
            next[tile] = 0.58 * here + 0.1 * (west + east + north + south) + rain[tile];
        }
        std::mem::swap(&mut water, &mut next);
    });
    vec![time, water.iter().map(|w| w * w).sum()]
}

fn effects(days: usize, rows: usize) -> Vec<f64> {
    let (mut treasury, mut wars) = (column(100, |_| 0.0), column(100, |_| 0_i64));
    let (realm, rival) = (column(rows, |i| (i % 100) as u32), column(rows, |i| (i * 7919 % rows) as u32));
    let (mut gold, mut pride) = (column(rows, |i| (i % 300) as f64), column(rows, |i| (i % 50) as i64));
    let time = median_day(days, |_| {
        for me in 0..rows {
            let (stake, rival) = (gold[me].min(20.0) * 0.5, rival[me] as usize);
            if pride[me] > pride[rival] {
                gold[rival] += stake;
                gold[me] -= stake;
                pride[me] -= 3;
            } else {
                treasury[realm[me] as usize] += stake * 0.1;
                wars[realm[me] as usize] += 1;
                pride[me] += 2;
            }
        }
    });
    vec![time, treasury.iter().sum(), wars.iter().sum::<i64>() as f64]
}

/// The dice are a xorshift stream, as a game's would be.
fn omens(days: usize, rows: usize) -> Vec<f64> {
    let (stability, country) = (column(250, |i| (i % 7) as i64 - 3), column(rows, |i| (i * 13 % 250) as u32));
    let (age, gold) = (column(rows, |i| (10 + i * 7 % 71) as i64), column(rows, |i| (i * 37 % 1000) as f64));
    let (stress, mut struck) = (column(rows, |i| (i * 53 % 101) as f64), column(rows, |_| 0_i64));
    let mut dice = 0x9e37_79b9_7f4a_7c15_u64;
    let mut random = || {
        dice ^= dice << 13;
        dice ^= dice >> 7;
        dice ^= dice << 17;
        (dice >> 11) as f64 / (1_u64 << 53) as f64
    };
    let time = median_day(days, |_| {
        for k in 0..240 {
            let (least_age, least_gold) = (16 + k % 40, (10 * (k % 50)) as f64);
            for c in (0..rows).filter(|&c| age[c] >= least_age && gold[c] > least_gold) {
                let chance = match k % 3 {
                    0 => 0.001 * if stability[country[c] as usize] < k % 5 - 2 { 3.0 } else { 1.0 },
                    1 => 0.002 * (stress[c] / (30 + k % 41) as f64).clamp(0.5, 2.0),
                    _ => 1.0 / (900 + k - 5 * age[c]) as f64,
                };
                if random() < chance {
                    struck[c] += 1;
                }
            }
        }
    });
    vec![time, struck.iter().sum::<i64>() as f64]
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
    let time =
        median_day(days, |_| people = black_box(pops).iter().map(|pop| pop.borrow().people).sum::<i64>());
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
    harness::run(&[
        ("scatter", scatter),
        ("branch", branch),
        ("diffuse", diffuse),
        ("grid", grid),
        ("effects", effects),
        ("omens", omens),
        ("structs", |days, _| total(days, &column(2_000_000, pop))),
        ("heap", |days, _| total(days, &scattered_pops())),
    ]);
}

//! Plain native loops for the workloads with messages, variables, and rows that come and go.
mod harness;

use harness::{column, median_day};
use std::collections::BTreeMap;

fn market(days: usize, rows: usize) -> Vec<f64> {
    let (markets, stocks) = (rows / 400, rows / 400 * 24);
    let (need, wage) =
        (column(24, |i| (1 + i % 5) as f64 * 0.01), column(markets, |i| 0.6 + (i % 9) as f64 * 0.05));
    let (good, supply) = (column(stocks, |i| i % 24), column(stocks, |i| (4000 + i * 37 % 3000) as f64));
    let (mut price, mut demand) = (vec![1.0f64; stocks], vec![0.0; stocks]);
    let (market, people) = (column(rows, |i| i / 400), column(rows, |i| (100 + i * 7919 % 901) as i64));
    let mut money = column(rows, |i| (i % 700) as f64);
    let time = median_day(days, |_| {
        for p in 0..money.len() {
            let (stocks, heads) = (market[p] * 24..market[p] * 24 + 24, people[p] as f64);
            let cost = stocks.clone().map(|s| price[s] * need[good[s]]).sum::<f64>() * heads;
            let share = (money[p] / cost).min(1.0);
            money[p] += heads * wage[market[p]] - cost * share;
            stocks.for_each(|s| demand[s] += heads * share * need[good[s]]);
        }
        for s in 0..price.len() {
            price[s] = (price[s] * (demand[s] / supply[s]).clamp(0.98, 1.02)).clamp(0.1, 50.0);
            demand[s] = 0.0;
        }
    });
    vec![time, money.iter().sum(), price.iter().sum()]
}

fn flags(days: usize, rows: usize) -> Vec<f64> {
    let mut health = column(rows, |i| (50 + i % 50) as f64);
    let (mut ill_until, mut immune_until, mut bouts) = (vec![0u32; rows], vec![0u32; rows], vec![0i64; rows]);
    let time = median_day(days, |day| {
        let day = day as u32;
        for (p, health) in health.iter_mut().enumerate() {
            if ill_until[p] > day {
                *health = (*health - 0.5).clamp(0.0, 100.0);
            } else {
                *health = (*health + 0.05).clamp(0.0, 100.0);
                if immune_until[p] <= day && (p as u32 * 31 + day * 7) % 53 == 0 {
                    (ill_until[p], immune_until[p]) = (day + 10, day + 30);
                    bouts[p] += 1;
                }
            }
        }
    });
    vec![time, health.iter().sum(), bouts.iter().sum::<i64>() as f64]
}

fn court(days: usize, rows: usize) -> Vec<f64> {
    let realms = rows / 20;
    let realm = column(rows, |i| i % realms);
    let nobles = column(realms, |r| (r..rows).step_by(realms).collect::<Vec<usize>>());
    let (skill, mut gold) = (column(rows, |i| (i * 7919 % 101) as i64), column(rows, |i| (i % 300) as f64));
    let mut opinion = vec![BTreeMap::<usize, i64>::new(); rows];
    let (mut rivals, mut strife) = (vec![Vec::<usize>::new(); rows], vec![0i64; realms]);
    let time = median_day(days, |_| {
        for me in 0..gold.len() {
            let mut best: Option<(usize, i64)> = None;
            for &n in nobles[realm[me]].iter().filter(|&&n| n != me && !rivals[me].contains(&n)) {
                let score = skill[n] + opinion[me].get(&n).unwrap_or(&0);
                if best.is_none_or(|(_, top)| score > top) {
                    best = Some((n, score))
                }
            }
            let Some((foe, _)) = best else {
                rivals[me].clear();
                opinion[me].clear();
                continue;
            };
            let felt = opinion[me].entry(foe).or_insert(0);
            *felt -= 7;
            if gold[foe] > gold[me] {
                gold[foe] -= 1.0;
                gold[me] += 1.0
            }
            if *felt < -40 {
                rivals[me].push(foe);
                strife[realm[me]] += 1
            }
        }
    });
    vec![time, gold.iter().map(|g| g * g).sum(), strife.iter().sum::<i64>() as f64]
}

/// Keeps each camp's bands in seat order, and takes the lowest free seat, as the language must.
fn churn(days: usize, rows: usize) -> Vec<f64> {
    let camps = rows / 100;
    let mut camp = column(rows, |i| (i * 2477 % camps) as u32);
    let (mut days_left, mut men) =
        (column(rows, |i| (1 + i * 13 % 50) as u8), column(rows, |i| (10 + i % 90) as i64));
    let (mut bands, mut mustered) = (vec![Vec::<u32>::new(); camps], vec![0i64; camps]);
    camp.iter().enumerate().for_each(|(b, &c)| bands[c as usize].push(b as u32));
    let (mut free, mut dead) = (Vec::<u32>::new(), Vec::<u32>::new());
    let time = median_day(days, |_| {
        for (b, left) in days_left.iter_mut().enumerate().filter(|(_, left)| **left > 0) {
            *left -= 1;
            if *left == 0 {
                dead.push(b as u32)
            }
        }
        for (total, list) in mustered.iter_mut().zip(&bands) {
            *total = list.iter().map(|&b| men[b as usize]).sum();
        }
        free.sort_unstable_by(|a, b| b.cmp(a));
        for &old in &dead {
            let (size, to) =
                (men[old as usize], (camp[old as usize] as i64 * 7 + men[old as usize]) % camps as i64);
            let seat = free.pop().unwrap_or_else(|| {
                camp.push(0);
                days_left.push(0);
                men.push(0);
                men.len() as u32 - 1
            });
            (camp[seat as usize], days_left[seat as usize], men[seat as usize]) = (to as u32, 50, size);
            let list = &mut bands[to as usize];
            list.insert(list.partition_point(|&b| b < seat), seat);
        }
        for old in dead.drain(..) {
            let list = &mut bands[camp[old as usize] as usize];
            list.remove(list.partition_point(|&b| b < old));
            free.push(old);
        }
    });
    vec![time, mustered.iter().map(|m| m * m).sum::<i64>() as f64, days_left.iter().map(|&d| d as f64).sum()]
}

/// An opinion that reaches zero is forgotten, as in the language.
fn opinions(days: usize, rows: usize) -> Vec<f64> {
    let (charm, mut mood) = (column(rows, |i| (i * 7919 % 41) as i64 - 20), column(rows, |_| 0_i64));
    let mut opinion: Vec<BTreeMap<usize, i64>> = column(rows, |i| {
        let first = |k: usize| ((i + k * k * 7) % rows, ((i * 13 + k * 29) % 201) as i64 - 100);
        (1..=8).map(first).filter(|&(_, felt)| felt != 0).collect()
    });
    let time = median_day(days, |_| {
        for (mood, opinion) in mood.iter_mut().zip(&mut opinion) {
            opinion.retain(|&other, felt| {
                *mood += *felt;
                *felt += (charm[other] - *felt).signum();
                *felt != 0
            });
        }
    });
    let held = opinion.iter().map(BTreeMap::len).sum::<usize>();
    vec![time, mood.iter().map(|m| m * m).sum::<i64>() as f64, held as f64]
}

/// Pacts are made and ended after the day's rules, as in the language.
fn pacts(days: usize, rows: usize) -> Vec<f64> {
    let (warriors, mut renown) = (column(rows, |i| (10 + i * 7919 % 90) as i64), column(rows, |_| 0_i64));
    let (mut allies, mut pacts) = (vec![Vec::<usize>::new(); rows], Vec::<(usize, usize, i64)>::new());
    let time = median_day(days, |day| {
        for (renown, allies) in renown.iter_mut().zip(&allies) {
            *renown += allies.iter().map(|&ally| warriors[ally]).sum::<i64>();
        }
        pacts.iter_mut().for_each(|(_, _, days_left)| *days_left -= 1);
        for clan in (0..rows).filter(|clan| (clan + day) % 10 == 0) {
            let other = (clan * 31 + day * 977) % rows;
            if other != clan && !allies[clan].contains(&other) {
                allies[clan].push(other);
                allies[other].push(clan);
                pacts.push((clan, other, 10));
            }
        }
        pacts.retain(|&(from, to, days_left)| {
            if days_left == 0 {
                allies[from].retain(|&ally| ally != to);
                allies[to].retain(|&ally| ally != from);
            }
            days_left > 0
        });
    });
    vec![time, renown.iter().map(|r| r * r).sum::<i64>() as f64, pacts.len() as f64]
}

fn main() {
    harness::run(&[
        ("market", market),
        ("flags", flags),
        ("court", court),
        ("churn", churn),
        ("opinions", opinions),
        ("pacts", pacts),
    ]);
}

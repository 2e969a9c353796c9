//! Plain native loops for the workloads that search and sort small collections.
mod harness;

use harness::{column, median_day};
use std::cmp::Reverse;

/// For each owner, the rows that link to it.
fn collections(owners: usize, links: impl Iterator<Item = Option<usize>>) -> Vec<Vec<usize>> {
    let mut members = vec![vec![]; owners];
    for (row, link) in links.enumerate() {
        if let Some(owner) = link {
            members[owner].push(row);
        }
    }
    members
}

fn trade(days: usize, rows: usize) -> Vec<f64> {
    let (towns, regions) = (rows / 20, rows / 200);
    let (tariff, region) = (column(regions, |i| (i % 5) as f64 * 0.02), column(towns, |i| i % regions));
    let towns_of = collections(regions, region.iter().copied().map(Some));
    let (toll, mut sellers) = (column(towns, |i| (i * 37 % 41) as f64), column(towns, |_| 0_i64));
    let mut price = column(towns, |i| 2.0 + (i * 13 % 17) as f64 * 0.1);
    let (home, cargo) = (column(rows, |i| i * 7919 % towns), column(rows, |i| (10 + i % 91) as f64));
    let mut gold = column(rows, |_| 0.0);
    let time = median_day(days, |_| {
        for m in 0..rows {
            let region = region[home[m]];
            let (mut best, mut top) = (None, f64::NEG_INFINITY);
            for &t in &towns_of[region] {
                let profit = price[t] * cargo[m] - toll[t];
                if profit > top {
                    (best, top) = (Some(t), profit);
                }
            }
            if let Some(t) = best {
                gold[m] += price[t] * cargo[m] * (1.0 - tariff[region]) - toll[t];
                sellers[t] += 1;
            }
        }
        for (price, sellers) in price.iter_mut().zip(&mut sellers) {
            *price = (*price + (0.02 - *sellers as f64 * 0.001)).clamp(0.5, 10.0);
            *sellers = 0;
        }
    });
    vec![time, gold.iter().sum(), price.iter().map(|p| p * p).sum()]
}

fn lieges(days: usize, rows: usize) -> Vec<f64> {
    let liege = column(rows, |i| i.checked_sub(rows / 200).map(|rank| rank / 4));
    let (vassals, harshness) =
        (collections(rows, liege.iter().copied()), column(rows, |i| (i * 7919 % 7) as i64));
    let (mut anger, mut guards) = (column(rows, |i| (i * 31 % 100) as i64), column(rows, |_| 0_i64));
    let time = median_day(days, |_| {
        for (guards, vassals) in guards.iter_mut().zip(&vassals) {
            if vassals.iter().any(|&v| anger[v] > 85) {
                *guards += 1;
            }
        }
        for (anger, &first) in anger.iter_mut().zip(&liege) {
            *anger += std::iter::successors(first, |&l| liege[l]).map(|l| harshness[l]).sum::<i64>();
            if *anger >= 100 {
                *anger = 0;
            }
        }
    });
    vec![time, anger.iter().sum::<i64>() as f64, guards.iter().sum::<i64>() as f64]
}

fn council(days: usize, rows: usize) -> Vec<f64> {
    let realms = rows / 20;
    let (nobles, mut gold) =
        (collections(realms, (0..rows).map(|i| Some(i % realms))), column(realms, |_| 0_i64));
    let (age, skill) =
        (column(rows, |i| (10 + i * 7 % 61) as i64), column(rows, |i| (i * 7919 % 101) as i64));
    let (mut fatigue, mut adults) = (column(rows, |_| 0_i64), Vec::<usize>::new());
    let time = median_day(days, |_| {
        for (gold, nobles) in gold.iter_mut().zip(&nobles) {
            adults.clear();
            adults.extend(nobles.iter().filter(|&&n| age[n] >= 16));
            adults.sort_by_key(|&n| Reverse(skill[n] - fatigue[n]));
            for &n in adults.iter().take(3) {
                *gold += skill[n];
                fatigue[n] += 4;
            }
        }
    });
    vec![time, gold.iter().sum::<i64>() as f64, fatigue.iter().map(|f| f * f).sum::<i64>() as f64]
}

fn main() {
    harness::run(&[("trade", trade), ("lieges", lieges), ("council", council)]);
}

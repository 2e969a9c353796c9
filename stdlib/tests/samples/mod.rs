//! Operands that lie near the edges at which quick forms give up.

use fief_stdlib::calendar::{Calendar, Duration};
use fief_stdlib::dice::fold;
use fief_stdlib::{Kind, Op};

pub const LANES: usize = 509;

pub fn all_operations() -> impl Iterator<Item = Op> {
    Op::ALL.iter().copied()
}

/// Half are near an edge at which a quick form gives up.
fn sample(kind: Kind, noise: u64) -> u64 {
    let (nudge, sign) = ((noise >> 8) as i64 % 3, if noise & 2 == 0 { 1 } else { -1 });
    let choice = (noise >> 32) as usize;
    let int = match noise & 1 {
        0 => [0, 1 << 30, 1 << 31, 1 << 32, 1 << 51, 1 << 52, 1 << 53, 1 << 61, i64::MAX][choice % 9]
            .wrapping_add(nudge)
            .wrapping_mul(sign),
        _ => noise as i64 >> (choice % 64),
    };
    let nums = [0.0, 0.5, 2.5, 0.499_999_999_999_999_94, 1e-310, 1e300, f64::INFINITY, f64::NAN];
    let days = Calendar::GREGORIAN.days();
    let calendar = Calendar::of_months(&[30, 5, 40]).filter(|_| noise & 4 == 0).unwrap_or_default();
    match kind {
        Kind::Int => int as u64,
        Kind::Num if noise & 4 == 0 => (nums[choice % nums.len()] * sign as f64).to_bits(),
        Kind::Num => (int as f64 / [1.0, 2.0, 7.0][choice % 3]).to_bits(),
        Kind::Date if noise & 1 == 0 => [*days.start(), *days.end()][choice % 2] as u64,
        Kind::Date => (days.start() + (noise >> 1) as i64 % (days.end() - days.start())) as u64,
        Kind::Calendar => calendar.word(),
        Kind::Duration => (int << 32) as u64 | Duration::tag(calendar) | nudge as u64,
        Kind::Flag | Kind::Bits => noise,
    }
}

pub fn column(kind: Kind, seed: u64) -> Vec<u64> {
    (0..LANES as u64).map(|lane| sample(kind, fold(fold(0, seed), lane))).collect()
}

/// A NaN is never stored, so its sign and payload are of no account.
pub fn canonical(kind: Kind, word: u64) -> u64 {
    if kind == Kind::Num && f64::from_bits(word).is_nan() { f64::NAN.to_bits() } else { word }
}

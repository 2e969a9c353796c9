//! The dice are pinned to the bit, and judged statistically. Every bound is five standard deviations wide.

use fief_stdlib::Vectors;
use fief_stdlib::dice::{self, fold};

const ROLLS: u64 = 200_000;

/// What goes into a roll of a rule, as the planner puts it together.
#[derive(Clone, Copy, Default)]
struct Roll {
    seed: u64,
    day: u64,
    place: u64,
    attempt: u64,
    seat: u64,
    generation: u64,
    member: Option<u64>,
}

impl Roll {
    fn key(self) -> u64 {
        fold(dice::of_day(self.seed, self.day), fold(dice::of_body(&["rule", "Pop", "growth"]), self.place))
    }

    fn roller(self) -> u64 {
        let roller = fold(fold(0, self.attempt), self.generation << 32 | (self.seat + 1));
        self.member.map_or(roller, |member| fold(roller, member))
    }

    fn bits(self) -> u64 {
        dice::roll(self.key(), self.roller())
    }
}

type Part = (&'static str, fn(Roll, u64) -> Roll);

/// Each sets one part of a roll to a number.
const PARTS: [Part; 7] = [
    ("seed", |roll, seed| Roll { seed, ..roll }),
    ("day", |roll, day| Roll { day, ..roll }),
    ("place", |roll, place| Roll { place, ..roll }),
    ("try", |roll, attempt| Roll { attempt, ..roll }),
    ("seat", |roll, seat| Roll { seat, ..roll }),
    ("generation", |roll, generation| Roll { generation, ..roll }),
    ("member", |roll, member| Roll { member: Some(member), ..roll }),
];

/// Pearson's test that values below `cells` are equally likely.
fn assert_even(what: &str, cells: usize, values: impl Iterator<Item = u64>) {
    let mut counts = vec![0.0; cells];
    values.for_each(|value| counts[value as usize] += 1.0);
    let expected = counts.iter().sum::<f64>() / cells as f64;
    let chi_squared: f64 = counts.iter().map(|count| (count - expected).powi(2) / expected).sum();
    let freedom = (cells - 1) as f64;
    assert!(
        (chi_squared - freedom).abs() < 5.0 * (2.0 * freedom).sqrt(),
        "{what}: chi-squared is {chi_squared}"
    );
}

#[test]
fn the_hash_never_changes() {
    let roll = Roll { seed: 7, day: 527_358, place: 2, seat: 1999, ..Roll::default() };
    let actual = [
        fold(0, 0),
        fold(1, 2),
        dice::of_name("cairo"),
        dice::of_body(&["event", "Location", "famine"]),
        dice::of_day(7, 527_358),
        dice::of_pair(9, 4, true),
        dice::of_pair(9, 4, false),
        dice::roll(0, 0),
        dice::roll(u64::MAX, 1),
        roll.bits(),
        Roll { member: Some(3), ..roll }.bits(),
        dice::unit(roll.bits()).to_bits(),
        dice::score(roll.bits(), 3.0) as u64,
        fief_stdlib::Op::RollBetween.apply([roll.bits(), 1, 1000, 0]).0,
        fief_stdlib::Op::Normal.apply([roll.bits(), 10_f64.to_bits(), 2_f64.to_bits(), 0]).0,
    ];
    let pinned: [u64; 15] = [
        0xe220_a839_7b1d_cdaf,
        0xb370_3ad8_9450_7022,
        0x1af1_6727_2749_58aa,
        0xaf2b_7f1f_609f_fea2,
        0x0f34_bcc7_2d32_7c61,
        0xd7b3_6b17_c156_5d34,
        0xe8c2_2702_2325_f951,
        0x0000_0000_0000_0000,
        0xa4d2_0000_06b3_8bad,
        0xb0d8_489c_b965_fd15,
        0xae62_f7da_3457_35a6,
        0x3fe6_1b09_1397_2cbe,
        0xc040_6f4f_83cb_7737,
        0x0000_0000_0000_02b3,
        0x4023_f571_7a7b_f724,
    ];
    assert_eq!(actual, pinned, "{actual:#x?}");
}

#[test]
fn every_byte_of_a_roll_is_even_along_every_part() {
    for (part, set) in PARTS {
        let rolls: Vec<u64> = (0..ROLLS).map(|n| set(Roll::default(), n).bits()).collect();
        for byte in 0..8 {
            assert_even(
                &format!("byte {byte} by {part}"),
                256,
                rolls.iter().map(|bits| bits >> (8 * byte) & 255),
            );
        }
    }
}

#[test]
fn neighbours_in_one_part_are_independent_along_every_part() {
    for (part, set) in PARTS {
        for (along, set_other) in PARTS {
            let pair = |n: u64| {
                let first = if part == along { 2 * n } else { 0 };
                let [a, b] = [first, first + 1].map(|value| set(set_other(Roll::default(), n), value).bits());
                a >> 60 << 4 | b >> 60
            };
            assert_even(&format!("neighbouring {part}s, along {along}"), 256, (0..ROLLS / 4).map(pair));
        }
    }
}

/// Joining two hashes cheaply is most likely to fail here, where a sum of the two would cancel.
#[test]
fn two_seats_on_two_days_are_independent() {
    let corners = |n: u64| {
        let corner = |(day, seat)| {
            Roll { day: n / 500 * 2 + day, seat: n % 500 * 2 + seat, ..Roll::default() }.bits() >> 62
        };
        [(0, 0), (0, 1), (1, 0), (1, 1)].map(corner).into_iter().fold(0, |cell, top| cell << 2 | top)
    };
    assert_even("rectangles", 256, (0..ROLLS).map(corners));
}

#[test]
fn rare_chances_strike_each_entity_as_often_as_they_should() {
    let (entities, days, chance) = (2000, 5000, 0.002);
    let keys: Vec<u64> = (0..days).map(|day| Roll { day, ..Roll::default() }.key()).collect();
    let hits = (0..entities).flat_map(|seat| {
        let roller = fold(fold(0, 0), dice::of_name(&format!("town_{seat}")));
        keys.iter().filter(move |&&key| dice::unit(dice::roll(key, roller)) < chance).map(move |_| seat)
    });
    let hits: Vec<u64> = hits.collect();
    let expected = (entities * days) as f64 * chance;
    assert!((hits.len() as f64 - expected).abs() < 5.0 * expected.sqrt(), "{} hits", hits.len());
    assert_even("hits by entity", entities as usize, hits.into_iter());
}

#[test]
fn the_sieve_finds_exactly_the_rolls_that_come_up() {
    let (identities, len) = (std::array::from_fn(|seat| seat as u64 + 1), dice::Rollers::MOST - 37);
    for vectors in Vectors::all() {
        let mut rollers = dice::Rollers::new(vectors, 5, &identities, len);
        for (key, chance) in [(11, 0.0), (12, 0.001), (13, 0.1), (14, -1.0), (15, 1.0)] {
            let (key, mut found) = (fold(0, key), vec![]);
            rollers.prefilter(vectors, key, chance, &mut |position| found.push(position));
            let comes_up =
                |&position: &usize| dice::unit(dice::roll(key, fold(5, identities[position]))) < chance;
            assert_eq!(found, (0..len).filter(comes_up).collect::<Vec<_>>());
        }
    }
}

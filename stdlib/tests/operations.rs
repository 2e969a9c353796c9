//! An operation gives the same bits for one lane, for a tile, and on any instructions.

use fief_stdlib::calendar::Date;
use fief_stdlib::compare::Comparison;
use fief_stdlib::dice::fold;
use fief_stdlib::fused::{self, Code, Place, Shape, Step, Tile};
use fief_stdlib::runs::Runs;
use fief_stdlib::tile::{Lanes, Mask, TILE};
use fief_stdlib::{FaultKind, Kind, Op, Vectors, arithmetic, calendar, dice, maths};

const LANES: usize = 509;

fn all_operations() -> impl Iterator<Item = Op> {
    [arithmetic::ALL, maths::ALL, calendar::ALL, dice::ALL].into_iter().flatten().copied()
}

/// Half are near an edge at which a quick form gives up.
fn sample(kind: Kind, noise: u64) -> u64 {
    let (nudge, sign) = ((noise >> 8) as i64 % 3, if noise & 2 == 0 { 1 } else { -1 });
    let choice = (noise >> 32) as usize;
    let int = match noise & 1 {
        0 => [0, 1 << 31, 1 << 32, 1 << 51, 1 << 52, 1 << 53, i64::MAX][choice % 7]
            .wrapping_add(nudge)
            .wrapping_mul(sign),
        _ => noise as i64 >> (choice % 64),
    };
    let nums = [0.0, 0.5, 2.5, 0.499_999_999_999_999_94, 1e-310, 1e300, f64::INFINITY, f64::NAN];
    match kind {
        Kind::Int => int as u64,
        Kind::Num if noise & 4 == 0 => (nums[choice % nums.len()] * sign as f64).to_bits(),
        Kind::Num => (int as f64 / [1.0, 2.0, 7.0][choice % 3]).to_bits(),
        Kind::Date if noise & 1 == 0 => [Date::FIRST, Date::LAST][choice % 2].word(),
        Kind::Date => noise % Date::LAST.word(),
        Kind::Flag | Kind::Bits => noise,
    }
}

fn column(kind: Kind, seed: u64) -> Vec<u64> {
    (0..LANES as u64).map(|lane| sample(kind, fold(fold(0, seed), lane))).collect()
}

/// A NaN is never stored, so its sign and payload are of no account.
fn canonical(kind: Kind, word: u64) -> u64 {
    if kind == Kind::Num && f64::from_bits(word).is_nan() { f64::NAN.to_bits() } else { word }
}

#[test]
fn a_tile_gives_what_each_of_its_lanes_would() {
    let live = Mask::from_fn(LANES, |lane| lane % 5 != 0);
    for op in all_operations() {
        for round in 0..64 {
            let columns: Vec<_> =
                (0..).zip(op.params).map(|(n, &kind)| column(kind, 8 * round + n)).collect();
            let lanes = (0..)
                .zip(&columns)
                .map(|(n, c)| if round >> n & 1 == 0 { Lanes::Many(c) } else { Lanes::One(c[0]) });
            let operands: Vec<Lanes> = lanes.collect();
            for vectors in Vectors::all() {
                let (mut out, mut faults) = (vec![0; LANES], vec![None; LANES]);
                op.apply_to_tile(vectors, &mut out, &operands, &live, |lane, kind| faults[lane] = Some(kind));
                for lane in 0..LANES {
                    let words = std::array::from_fn(|n| operands.get(n).map_or(0, |lanes| lanes.get(lane)));
                    let (word, fault) = op.apply(words);
                    assert!(op.can_fault || fault.is_none(), "{op:?} says that it cannot fault");
                    assert_eq!(faults[lane], fault.filter(|_| live.get(lane)), "{op:?} of {words:x?}");
                    if live.get(lane) {
                        assert_eq!(
                            canonical(op.result, out[lane]),
                            canonical(op.result, word),
                            "{op:?} of {words:x?}"
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn a_tile_compares_as_each_of_its_lanes_would() {
    for &comparison in Comparison::ALL {
        let kind = if comparison.takes_nums() { Kind::Num } else { Kind::Int };
        let (a, b) = (column(kind, 1), column(kind, 2));
        for (left, right) in [
            (Lanes::Many(&a), Lanes::Many(&b)),
            (Lanes::One(a[3]), Lanes::Many(&b)),
            (Lanes::Many(&a), Lanes::One(0)),
        ] {
            let expected = Mask::from_fn(LANES, |lane| comparison.holds(left.get(lane), right.get(lane)));
            for vectors in Vectors::all() {
                assert_eq!(comparison.apply_to_tile(vectors, LANES, left, right), expected, "{comparison:?}");
            }
        }
    }
}

#[test]
fn names_tell_operations_apart() {
    let names: std::collections::BTreeSet<_> = all_operations().map(|op| op.name).collect();
    assert_eq!(names.len(), all_operations().count());
}

/// Runs one step from `left` and `right`, and gives the value, the flag set and the faults.
fn fused_step(
    vectors: Vectors,
    step: Step,
    [left, right]: [&[u64]; 2],
    live: Mask,
) -> (Vec<u64>, Mask, Vec<Option<FaultKind>>) {
    let [left, right, mut out] = [left, right, &[]].map(|words| [words, &[0; TILE]].concat());
    let (mut places, mut flags, mut faults) = ([Place::UNUSED; _], [live, Mask::NONE], vec![None; LANES]);
    (places[0], places[1], places[2]) =
        (Place::read(&left).unwrap(), Place::read(&right).unwrap(), Place::write(&mut out).unwrap());
    let tile = Tile { len: LANES, places: &places, flags: &mut flags };
    let step = Step { to: 2, reads: [0; 2], sets: 1, ..step };
    fused::run(vectors, &[step], tile, &mut |_, lane, kind| faults[lane] = Some(kind));
    (out, flags[1], faults)
}

/// With the terms that make a shape the operation itself.
fn step_for(op: Op) -> Option<Step> {
    let terms: [f64; 2] = match op.name {
        "neg.num" => [-1.0, -0.0],
        "sub.num" => [1.0, -1.0],
        _ => [1.0, 1.0],
    };
    Some(Step { terms: terms.map(f64::to_bits), ..Step::new(Code::of_operation(op)?, [0, 1]) })
}

#[test]
fn a_fused_step_gives_what_its_operation_would() {
    let live = Mask::from_fn(LANES, |lane| lane % 5 != 0);
    for (op, step) in all_operations().filter_map(|op| Some((op, step_for(op)?))) {
        for (round, vectors) in
            (0..16).flat_map(|round| Vectors::all().into_iter().map(move |vectors| (round, vectors)))
        {
            let [mut a, mut b] = [0, 1].map(|side| column(op.params[0], 2 * round + side));
            if round % 2 == 1 {
                // With no lane in doubt, the vector form alone is at work.
                let tame = |word: &mut u64| {
                    *word = if op.params[0] == Kind::Num {
                        (1.5 + (*word % 99) as f64).to_bits()
                    } else {
                        (*word % 999).wrapping_sub(500)
                    }
                };
                a.iter_mut().chain(&mut b).for_each(tame);
            }
            let (out, _, faults) = fused_step(vectors, step, [&a, &b], live);
            for lane in 0..LANES {
                let (word, fault) = op.apply([a[lane], b[lane], 0, 0]);
                assert_eq!(faults[lane], fault.filter(|_| live.get(lane)), "{op:?}");
                let agrees = canonical(op.result, out[lane]) == canonical(op.result, word);
                assert!(!live.get(lane) || agrees, "{op:?} of {:x}, {:x}", a[lane], b[lane]);
            }
        }
    }
}

#[test]
fn a_fused_store_clamps_then_refuses_what_is_not_finite_then_keeps_to_the_range() {
    let (live, nums) = (Mask::from_fn(LANES, |lane| lane < 64 || lane % 5 != 0), column(Kind::Num, 7));
    let (clamp, bounds) = ([-0.0, f64::INFINITY].map(f64::to_bits), [0.0, 1e6].map(f64::to_bits));
    let step = Step {
        terms: [1.0, -0.0].map(f64::to_bits),
        clamp: Some(clamp),
        bounds: Some(bounds),
        ..Step::new(Code::StoreNum(Shape::Line), [0, 1])
    };
    let within = |word, [low, high]: [u64; 2]| maths::CLAMP_NUM.apply([word, low, high, 0]).0;
    for vectors in Vectors::all() {
        let (out, _, faults) = fused_step(vectors, step, [&nums, &[]], live);
        for lane in 0..LANES {
            let num = within(nums[lane], clamp);
            let is_finite = f64::from_bits(num).is_finite();
            assert_eq!(out[lane], if live.get(lane) && is_finite { within(num, bounds) } else { 0 });
            assert_eq!(faults[lane], (live.get(lane) && !is_finite).then_some(FaultKind::StoredNotFinite));
        }
        assert!(faults.iter().any(Option::is_some));
    }
}

#[test]
fn dividing_by_a_constant_is_exact_next_to_its_multiples() {
    let divisors = [1, 2, 3, 7, 49, 1000, 65_537, (1 << 32) - 1, 1 << 32, -5_i64];
    for (op, code) in [(&arithmetic::DIV_INT, Code::DivInt), (&arithmetic::MOD_INT, Code::ModInt)] {
        for (divisor, vectors) in
            divisors.into_iter().flat_map(|d| Vectors::all().into_iter().map(move |v| (d, v)))
        {
            let near_multiple = |lane: u64| {
                ((fold(1, lane) as i64 >> (15 + lane % 45)) / divisor * divisor + lane as i64 % 3 - 1) as u64
            };
            let ints: Vec<u64> = (0..LANES as u64).map(near_multiple).collect();
            let (code, terms) = code.by_constant(divisor as u64).unwrap_or((code, [0; 2]));
            let step = Step { terms, ..Step::new(code, [0, 1]) };
            let (out, ..) = fused_step(vectors, step, [&ints, &[divisor as u64; LANES]], Mask::first(LANES));
            let expected = ints.iter().map(|&int| op.apply([int, divisor as u64, 0, 0]).0);
            assert_eq!(out[..LANES], expected.collect::<Vec<_>>(), "{op:?} by {divisor}");
        }
    }
}

#[test]
fn a_fused_step_compares_as_its_comparison_would() {
    for &comparison in Comparison::ALL {
        let [a, b] =
            [1, 2].map(|seed| column(if comparison.takes_nums() { Kind::Num } else { Kind::Int }, seed));
        let expected = Mask::from_fn(LANES, |lane| comparison.holds(a[lane], b[lane]));
        let Some(code) = Code::of_comparison(comparison) else { continue };
        for vectors in Vectors::all() {
            let flag = fused_step(vectors, Step::new(code, [0, 1]), [&a, &b], Mask::NONE).1;
            assert_eq!(flag & Mask::first(LANES), expected, "{code:?}");
        }
    }
}

#[test]
fn runs_sum_to_the_same_on_any_instructions_and_wherever_they_lie() {
    let ends = [1, 8, 16, 25, 92, 92, LANES as u16];
    let ints: Vec<u64> = column(Kind::Int, 3).iter().map(|&word| (word as i64 >> 12) as u64).collect();
    let nums: Vec<u64> = (0..LANES).map(|lane| (0.1 * lane as f64).powi(3).to_bits()).collect();
    let some = Mask::from_fn(LANES, |lane| lane % 3 != 1);
    for (vectors, taken) in
        Vectors::all().into_iter().flat_map(|vectors| [(vectors, None), (vectors, Some(&some))])
    {
        let (mut int_sums, mut num_sums) = ([0; 7], [0; 7]);
        assert!(Runs { words: &ints, ends: &ends, taken, is_column: false }.sum_ints(vectors, &mut int_sums));
        Runs { words: &nums, ends: &ends, taken, is_column: true }.sum_nums(vectors, &mut num_sums);
        for (run, (start, end)) in [0].into_iter().chain(ends).zip(ends).enumerate() {
            let kept = |words: &[u64]| -> Vec<u64> {
                (start.into()..end.into())
                    .map(|lane| if taken.is_none_or(|taken| taken.get(lane)) { words[lane] } else { 0 })
                    .collect()
            };
            assert_eq!(int_sums[run] as i64, kept(&ints).iter().map(|&word| word as i64).sum());
            let mut alone = [0];
            Runs { words: &kept(&nums), ends: &[end - start], taken: None, is_column: false }
                .sum_nums(Vectors::PLAIN, &mut alone);
            assert_eq!(num_sums[run], alone[0]);
            let in_order: f64 = kept(&nums).into_iter().map(f64::from_bits).sum();
            assert!((f64::from_bits(alone[0]) - in_order).abs() <= 1e-12 * in_order);
        }
        let large = Runs { words: &[i64::MAX as u64; 9], ends: &[9], taken: None, is_column: false };
        assert!(!large.sum_ints(vectors, &mut int_sums));
        assert_eq!(large.sum_large_ints(0..9), 9 * i128::from(i64::MAX));
    }
}

#[test]
fn ints_at_the_edges_give_the_nearest_value_and_a_fault() {
    let apply = |op: Op, a: i64, b: i64| {
        let (word, fault) = op.apply([a as u64, b as u64, 0, 0]);
        (word as i64, fault)
    };
    assert_eq!(apply(&arithmetic::DIV_INT, i64::MIN, -1), (i64::MAX, Some(FaultKind::IntOverflow)));
    assert_eq!(apply(&arithmetic::MOD_INT, i64::MIN, -1), (0, None));
    assert_eq!(apply(&arithmetic::DIV_INT, i64::MIN + 1, 2), (i64::MIN / 2, None));
    assert_eq!(apply(&maths::ABS_INT, i64::MIN, 0), (i64::MAX, Some(FaultKind::IntOverflow)));
    assert_eq!(
        apply(&arithmetic::ROUND, (-1e19_f64).to_bits() as i64, 0),
        (i64::MIN, Some(FaultKind::IntOverflow))
    );
}

#[test]
fn the_maths_functions_are_pinned_to_the_bit() {
    let ops = [&maths::EXP, &maths::LN, &maths::SIN, &maths::COS, &maths::POW, &maths::ATAN2];
    let actual = ops.map(|op| op.apply([12.345_f64.to_bits(), 0.678_f64.to_bits(), 0, 0]).0);
    let pinned: [u64; 6] = [
        0x410c_0d80_ffb7_40c4,
        0x4004_1b23_6798_645f,
        0xbfcc_1ac5_7722_9b1e,
        0x3fef_3818_16d4_9a3a,
        0x4015_fbb3_2295_5f4f,
        0x3ff8_4140_4337_5818,
    ];
    assert_eq!(actual, pinned, "{actual:#x?}");
}

#[test]
fn every_day_follows_the_one_before() {
    let mut expected = (1, 1, 1);
    for word in 0..=Date::LAST.word() {
        let (year, month, day) = expected;
        assert_eq!(Date::from_word(word).parts(), expected);
        assert_eq!(Date::new(year, month, day), Some(Date::from_word(word)));
        let is_leap = year % 4 == 0 && year % 100 != 0 || year % 400 == 0;
        let days = [31, 28 + i64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month as usize - 1];
        expected = match (day == days, month == 12) {
            (false, _) => (year, month, day + 1),
            (true, false) => (year, month + 1, 1),
            (true, true) => (year + 1, 1, 1),
        };
    }
    assert_eq!(expected, (10_000, 1, 1));
}

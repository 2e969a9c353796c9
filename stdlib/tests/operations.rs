//! An operation gives the same bits for one lane, for a tile, and on any instructions.

mod samples;

use fief_stdlib::calendar::{Calendar, Date};
use fief_stdlib::compare::Comparison;
use fief_stdlib::runs::{Runs, Subtotals};
use fief_stdlib::tile::{Lanes, Mask};
use fief_stdlib::{FaultKind, Kind, Op, Vectors};
use samples::{LANES, all_operations, canonical, column};

#[test]
fn a_tile_gives_what_each_of_its_lanes_would() {
    let live = Mask::from_fn(LANES, |lane| lane % 5 != 0);
    for op in all_operations() {
        for round in 0..64 {
            let columns: Vec<_> =
                (0..).zip(op.params()).map(|(n, &kind)| column(kind, 8 * round + n)).collect();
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
                    assert!(op.can_fault() || fault.is_none(), "{op:?} says that it cannot fault");
                    assert_eq!(faults[lane], fault.filter(|_| live.get(lane)), "{op:?} of {words:x?}");
                    if live.get(lane) {
                        assert_eq!(
                            canonical(op.result(), out[lane]),
                            canonical(op.result(), word),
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
    let names: std::collections::BTreeSet<_> = all_operations().map(|op| op.name()).collect();
    assert_eq!(names.len(), all_operations().count());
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
        assert!(Runs { words: &ints, ends: &ends, taken, is_column: false }.sum_ints(
            vectors,
            &mut Subtotals::default(),
            &mut int_sums
        ));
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
        let whole = Runs { words: &ints, ends: &[LANES as u16], taken, is_column: true };
        assert!(whole.sum_ints(vectors, &mut Subtotals::default(), &mut int_sums));
        assert_eq!(i128::from(int_sums[0] as i64), whole.sum_large_ints(0..LANES));
        let large = Runs { words: &[i64::MAX as u64; 9], ends: &[9], taken: None, is_column: false };
        assert!(!large.sum_ints(vectors, &mut Subtotals::default(), &mut int_sums));
        assert_eq!(large.sum_large_ints(0..9), 9 * i128::from(i64::MAX));
    }
}

#[test]
fn ints_at_the_edges_give_the_nearest_value_and_a_fault() {
    let apply = |op: Op, a: i64, b: i64| {
        let (word, fault) = op.apply([a as u64, b as u64, 0, 0]);
        (word as i64, fault)
    };
    assert_eq!(apply(Op::DivInt, i64::MIN, -1), (i64::MAX, Some(FaultKind::IntOverflow)));
    assert_eq!(apply(Op::ModInt, i64::MIN, -1), (0, None));
    assert_eq!(apply(Op::DivInt, i64::MIN + 1, 2), (i64::MIN / 2, None));
    assert_eq!(apply(Op::AbsInt, i64::MIN, 0), (i64::MAX, Some(FaultKind::IntOverflow)));
    assert_eq!(apply(Op::Round, (-1e19_f64).to_bits() as i64, 0), (i64::MIN, Some(FaultKind::IntOverflow)));
}

#[test]
fn the_maths_functions_are_pinned_to_the_bit() {
    let ops = [Op::Exp, Op::Ln, Op::Sin, Op::Cos, Op::Pow, Op::Atan2];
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
    let is_leap = |year: i64| year % 4 == 0 && year % 100 != 0 || year % 400 == 0;
    go_through(Calendar::GREGORIAN, |year| {
        [31, 28 + i64::from(is_leap(year)), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
    });
    go_through(Calendar::of_months(&[7, 1, 40]).unwrap(), |_| [7, 1, 40]);
}

fn go_through<const N: usize>(calendar: Calendar, months_of: impl Fn(i64) -> [i64; N]) {
    let mut expected = (-9999, 1, 1);
    assert_eq!(Date::from_word(0).parts(calendar), (1, 1, 1));
    for date in calendar.days().map(|day| Date::from_word(day as u64)) {
        let (year, month, day) = expected;
        assert_eq!(date.parts(calendar), expected);
        assert_eq!(Date::new(year, month, day, calendar), Some(date));
        expected = match (day == months_of(year)[month as usize - 1], month == N as i64) {
            (false, _) => (year, month, day + 1),
            (true, false) => (year, month + 1, 1),
            (true, true) => (year + 1, 1, 1),
        };
    }
    assert_eq!(expected, (10_000, 1, 1));
}

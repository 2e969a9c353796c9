//! A fused step gives the bits and the faults of the operations that it stands for.

mod samples;

use fief_stdlib::compare::Comparison;
use fief_stdlib::dice::fold;
use fief_stdlib::fused::{self, Arm, Check, Code, FusedStep, LaneBuffer, Shape, Tile};
use fief_stdlib::tile::{Mask, TILE};
use fief_stdlib::{FaultKind, Kind, Op, Vectors, maths};
use samples::{LANES, all_operations, canonical, column};

fn takes_arm(lane: usize) -> bool {
    lane % 7 < 3
}

/// Runs one step from `left` and `right`, and gives the value, the flag set and the faults.
fn fused_step(
    vectors: Vectors,
    step: FusedStep,
    [left, right]: [&[u64]; 2],
    live: Mask,
) -> (Vec<u64>, Mask, Vec<Option<FaultKind>>) {
    let [left, right, mut out] = [left, right, &[]].map(|words| [words, &[0; TILE]].concat());
    let (mut flags, mut faults) = ([live, Mask::NONE, Mask::from_fn(LANES, takes_arm)], vec![None; LANES]);
    let places = [LaneBuffer::read(&left), LaneBuffer::read(&right), LaneBuffer::write(&mut out)];
    let tile =
        Tile { len: LANES, places: &places, flags: &mut flags, stored: &mut [0; TILE / 64], pipeline: None };
    let step = FusedStep { to: 2, reads: [0, 2], sets: 1, ..step };
    fused::run(vectors, &[step], tile, &mut |site, lane, kind| {
        assert_eq!(Some(site), step.arm.filter(|_| takes_arm(lane)).map_or(Some(step.site), |arm| arm.site));
        faults[lane] = Some(kind)
    });
    (out, flags[1], faults)
}

/// With the terms that make a shape the operation itself.
fn step_for(op: Op) -> Option<FusedStep> {
    let terms: [f64; 2] = match op.name() {
        "neg.num" => [-1.0, -0.0],
        "sub.num" => [1.0, -1.0],
        _ => [1.0, 1.0],
    };
    Some(FusedStep { terms: terms.map(f64::to_bits), ..FusedStep::new(Code::of_operation(op)?, [0, 1]) })
}

#[test]
fn a_fused_step_gives_what_its_operation_would() {
    let live = Mask::from_fn(LANES, |lane| lane % 5 != 0);
    for (op, step) in all_operations().filter_map(|op| Some((op, step_for(op)?))) {
        for (round, vectors) in
            (0..16).flat_map(|round| Vectors::all().into_iter().map(move |vectors| (round, vectors)))
        {
            let [mut a, mut b] = [0, 1].map(|side| column(op.params()[0], 2 * round + side));
            if round % 2 == 1 {
                // With no lane in slow-path flag, the vector form alone is at work.
                let tame = |word: &mut u64| {
                    *word = if op.params()[0] == Kind::Num {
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
                let agrees = canonical(op.result(), out[lane]) == canonical(op.result(), word);
                assert!(!live.get(lane) || agrees, "{op:?} of {:x}, {:x}", a[lane], b[lane]);
            }
        }
    }
}

#[test]
fn a_fused_store_clamps_then_refuses_what_is_not_finite_then_keeps_to_the_range() {
    let (live, nums) = (Mask::from_fn(LANES, |lane| lane < 64 || lane % 5 != 0), column(Kind::Num, 7));
    let (clamp, bounds) = ([-0.0, f64::INFINITY].map(f64::to_bits), [0.0, 1e6].map(f64::to_bits));
    let step = FusedStep {
        terms: [1.0, -0.0].map(f64::to_bits),
        clamp: clamp.map(Some),
        bounds: Some(bounds),
        ..FusedStep::new(Code::StoreNum(Shape::Line), [0, 1])
    };
    let within = |word, [low, high]: [u64; 2]| Op::ClampNum.apply([word, low, high, 0]).0;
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

/// With a place for the constant only if it needs one.
fn with_constant(code: Code, side: usize, constant: u64) -> FusedStep {
    let Some((code, terms)) = code.with_constant(side, constant) else { return FusedStep::new(code, [0, 1]) };
    let mut step = FusedStep { terms, ..FusedStep::new(code, [0, 1]) };
    step.from[side] = FusedStep::NONE;
    step
}

#[test]
fn each_lane_of_a_choice_takes_its_own_sides_num_and_fault() {
    let (live, [a, b]) =
        (Mask::from_fn(LANES, |lane| lane % 5 != 0), [1, 2].map(|seed| column(Kind::Num, seed)));
    let sides = [
        (FusedStep::NONE, 1.0, None),
        (FusedStep::NONE, 3.0, Some([-2.0, 1e9])),
        (1, 1.0, None),
        (1, 1.0, Some([0.0, 4.0])),
    ];
    let value = |(second, j, range): (u32, f64, Option<[f64; 2]>), lane: usize| {
        let [a, b] = [a[lane], b[lane]].map(f64::from_bits);
        let num = if second == FusedStep::NONE { a * j + 0.3 } else { a + b * 0.3 };
        range.map_or(num, |[low, high]| maths::lesser(maths::greater(num, low), high))
    };
    for (yes, no) in sides.into_iter().flat_map(|yes| sides.map(|no| (yes, no))) {
        let [yes_terms, terms] = [yes.1, no.1].map(|j| [j, 0.3].map(f64::to_bits));
        let [yes_range, range] = [yes.2, no.2].map(|range| range.map(|range| range.map(f64::to_bits)));
        let step = FusedStep {
            terms,
            clamp: [0, 1].map(|end| range.map(|range| range[end])),
            arm: Some(Arm { from: [0, yes.0], terms: yes_terms, clamp: yes_range, site: Some(9) }),
            ..FusedStep::new(Code::StoreNum(if no.0 == 1 { Shape::Sum } else { Shape::Line }), [0, no.0])
        };
        for vectors in Vectors::all() {
            let (out, _, faults) = fused_step(vectors, step, [&a, &b], live);
            for lane in 0..LANES {
                let num = value(if takes_arm(lane) { yes } else { no }, lane);
                assert_eq!(out[lane], if live.get(lane) && num.is_finite() { num.to_bits() } else { 0 });
                assert_eq!(faults[lane].is_some(), live.get(lane) && !num.is_finite());
            }
        }
    }
}

#[test]
fn a_stored_sum_of_ints_is_checked_as_far_as_its_operands_need() {
    let (live, bounds) = (Mask::from_fn(LANES, |lane| lane % 5 != 0), [i64::MIN + 9, i64::MAX - 9]);
    let largest = [0, 7, 1 << 61, 5 << 60, 6 << 60, i64::MAX];
    for (op, code) in [(Op::AddInt, Code::StoreAddInt), (Op::SubInt, Code::StoreSubInt)] {
        for most in largest.into_iter().flat_map(|a| largest.map(|b| [a, b])) {
            // The first turn has one pair to each hand, so that no lane's slow-path flag hides another's.
            let [a, b] = [0, 1].map(|side| -> Vec<u64> {
                let ints = column(Kind::Int, side as u64);
                let edge = |lane: usize| [1, -1][(lane / 32) >> side & 1] * (most[side] >> (lane / 128));
                let int = |lane: usize| {
                    if lane < 256 { edge(lane) } else { (ints[lane] as i64).clamp(-most[side], most[side]) }
                };
                (0..LANES).map(|lane| int(lane) as u64).collect()
            });
            let check = Check::of_sum(most.map(|most| most as f64));
            let step = FusedStep {
                check,
                bounds: Some(bounds.map(i64::cast_unsigned)),
                ..FusedStep::new(code, [0, 1])
            };
            for vectors in Vectors::all() {
                let (out, _, faults) = fused_step(vectors, step, [&a, &b], live);
                for lane in 0..LANES {
                    let (sum, fault) = op.apply([a[lane], b[lane], 0, 0]);
                    let stored = if live.get(lane) { (sum as i64).clamp(bounds[0], bounds[1]) } else { 0 };
                    assert_eq!(
                        (out[lane] as i64, faults[lane]),
                        (stored, fault.filter(|_| live.get(lane))),
                        "{most:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn dividing_by_a_constant_is_exact_next_to_its_multiples() {
    let divisors =
        [1, 2, 3, 7, 49, 1000, 65_537, (1 << 29) - 1, 1 << 29, (1 << 29) + 1, (1 << 32) - 1, 1 << 32, -5_i64];
    for (op, code) in [(Op::DivInt, Code::DivInt), (Op::ModInt, Code::ModInt)] {
        for (divisor, vectors) in
            divisors.into_iter().flat_map(|d| Vectors::all().into_iter().map(move |v| (d, v)))
        {
            // The first turn's are small enough for a divisor's inverse.
            let near_multiple = |lane: u64| {
                let int = fold(1, lane) as i64 >> if lane < 256 { 34 + lane % 4 * 9 } else { 15 + lane % 45 };
                (int / divisor * divisor + lane as i64 % 3 - 1) as u64
            };
            let ints: Vec<u64> = (0..LANES as u64).map(near_multiple).collect();
            let step = with_constant(code, 1, divisor as u64);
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
        let Some(code) = Code::of_comparison(comparison) else { continue };
        let (left, right) = (vec![b[3]; LANES], vec![a[3]; LANES]);
        for (step, [a, b]) in [
            (FusedStep::new(code, [0, 1]), [&a, &b]),
            (with_constant(code, 0, b[3]), [&left, &b]),
            (with_constant(code, 1, a[3]), [&a, &right]),
        ] {
            let expected = Mask::from_fn(LANES, |lane| comparison.holds(a[lane], b[lane]));
            for vectors in Vectors::all() {
                let flag = fused_step(vectors, step, [a, b], Mask::NONE).1;
                assert_eq!(flag & Mask::first(LANES), expected, "{step:?}");
            }
        }
    }
}

//! Operations and comparisons on four lanes. Each is exact for the operands that pass its tests.

use fief_stdlib::arithmetic::SHIFTER;
use fief_stdlib::calendar::Calendar;
use fief_stdlib::compare::Comparison;
use fief_stdlib::{Op, dice};

use super::graph::{Binary, FALSE, Id, Unary};
use super::lower::Lowering;

/// An int of so many bits passes through a num unharmed, and so does its product with an inverse.
pub const SMALL: u32 = 50;
/// Two ints of so many bits can be multiplied in one step.
const HALF: u32 = 31;
const SIGN: i64 = i64::MIN;

/// What sends four lanes the slow way.
#[derive(Clone, Copy)]
pub struct Tests {
    /// Any bit.
    any: Id,
    /// Any bit above a small int's.
    high: Id,
    /// A sum that is finite only if its parts are.
    nums: Id,
}

impl Tests {
    pub const NONE: Tests = Tests { any: FALSE, high: FALSE, nums: FALSE };
}

impl Lowering<'_> {
    /// A word that is not 0 where a test has failed.
    pub(super) fn failures(&mut self) -> Id {
        let (Tests { any, mut high, nums }, graph) = (self.tests, &mut self.graph);
        if nums != FALSE {
            let zero_or_nan = graph.binary(Binary::SubNum, nums, nums);
            high = graph.or(high, zero_or_nan);
        }
        let above_small = graph.int(!0 << (SMALL + 1));
        let high = graph.and(high, above_small);
        graph.or(any, high)
    }

    pub(super) fn refuse(&mut self, bits: Id, live: Id) {
        let bits = self.graph.and(live, bits);
        self.tests.any = self.graph.or(self.tests.any, bits);
    }

    fn require(&mut self, flag: Id, live: Id) {
        let fails = self.graph.not(flag);
        self.refuse(fails, live);
    }

    pub(super) fn require_finite(&mut self, num: Id) {
        let sum = self.tests.nums;
        self.tests.nums = if sum == FALSE { num } else { self.graph.binary(Binary::AddNum, sum, num) };
    }

    /// Tests, in every lane, that an int has at most so many bits beside its sign.
    pub(super) fn within(&mut self, int: Id, bits: u32) -> Id {
        let ([low, high], most) = (self.graph.range(int), 1 << bits);
        if low < -most || high >= most {
            let raised = self.graph.with(Binary::Add, int, most);
            if bits == SMALL {
                self.tests.high = self.graph.or(self.tests.high, raised);
            } else {
                let excess = self.graph.unary(Unary::Right(bits as u8 + 1), raised);
                self.tests.any = self.graph.or(self.tests.any, excess);
            }
        }
        self.graph.narrow(int, [-most, most - 1])
    }

    /// An int that can be added to its like.
    fn addable(&mut self, int: Id) -> Id {
        let has_room = self.graph.range(int).into_iter().all(|end| end.unsigned_abs() < 1 << 62);
        if has_room { int } else { self.within(int, SMALL) }
    }

    fn widen(&mut self, int: Id) -> Id {
        if let Some(constant) = self.graph.constant(int) {
            return self.graph.num(constant as f64);
        }
        let int = self.within(int, SMALL);
        let shifted = self.graph.with(Binary::Add, int, SHIFTER.to_bits() as i64);
        self.graph.with_num(Binary::SubNum, shifted, SHIFTER)
    }

    /// For a whole num that is at most `most` from 0 in the live lanes. The others get 0.
    fn int_of(&mut self, whole: Id, most: i64, live: Id) -> Id {
        let whole = self.graph.and(live, whole);
        let shifted = self.graph.with_num(Binary::AddNum, whole, SHIFTER);
        let int = self.graph.with(Binary::Sub, shifted, SHIFTER.to_bits() as i64);
        self.graph.narrow(int, [-most, most])
    }

    pub(super) fn least(&mut self, a: Id, b: Id) -> Id {
        let (is_b, [low_a, high_a], [low_b, high_b]) =
            (self.graph.less(b, a), self.graph.range(a), self.graph.range(b));
        let least = self.graph.blend(is_b, b, a);
        self.graph.narrow(least, [low_a.min(low_b), high_a.min(high_b)])
    }

    pub(super) fn most(&mut self, a: Id, b: Id) -> Id {
        let (is_b, [low_a, high_a], [low_b, high_b]) =
            (self.graph.less(a, b), self.graph.range(a), self.graph.range(b));
        let most = self.graph.blend(is_b, b, a);
        self.graph.narrow(most, [low_a.max(low_b), high_a.max(high_b)])
    }

    pub(super) fn clamp_num(&mut self, num: Id, low: Id, high: Id) -> Id {
        let raised = self.graph.binary(Binary::MaxNum, low, num);
        self.graph.binary(Binary::MinNum, high, raised)
    }

    fn size(&mut self, num: Id) -> Id {
        self.graph.with(Binary::And, num, !SIGN)
    }

    /// `None` if it has no form for four lanes.
    pub(super) fn apply(&mut self, op: Op, args: &[Id], live: Id) -> Option<Id> {
        let [a, b, c, d] = std::array::from_fn(|position| args[position.min(args.len() - 1)]);
        Some(match op {
            Op::AddInt | Op::SubInt => {
                let (a, b) = (self.addable(a), self.addable(b));
                self.graph.binary(if op == Op::AddInt { Binary::Add } else { Binary::Sub }, a, b)
            }
            Op::MulInt => {
                let (a, b) = (self.within(a, HALF), self.within(b, HALF));
                self.graph.binary(Binary::MulSigned, a, b)
            }
            Op::DivInt | Op::ModInt => self.divide(op, a, b, live),
            Op::NegInt | Op::AbsInt => {
                let a = self.addable(a);
                let negated = self.graph.binary(Binary::Sub, FALSE, a);
                if op == Op::NegInt { negated } else { self.most(a, negated) }
            }
            Op::Step => self.graph.binary(Binary::Add, a, b),
            Op::Seat => self.seat(a),
            Op::Whole => a,
            Op::AddNum => self.graph.binary(Binary::AddNum, a, b),
            Op::SubNum => self.graph.binary(Binary::SubNum, a, b),
            Op::MulNum => self.graph.binary(Binary::MulNum, a, b),
            Op::Quotient => self.quotient(a, b, live),
            Op::NegNum => self.graph.with(Binary::Xor, a, SIGN),
            Op::AbsNum => self.size(a),
            Op::Widen => self.widen(a),
            Op::Round | Op::Floor | Op::Ceil => self.whole(op, a, live),
            Op::Finite => {
                let counted = self.graph.and(live, a);
                self.require_finite(counted);
                a
            }
            Op::MinInt | Op::MinDate => self.least(a, b),
            Op::MaxInt | Op::MaxDate => self.most(a, b),
            Op::ClampInt | Op::ClampDate => {
                let raised = self.most(a, b);
                self.least(raised, c)
            }
            Op::MinNum => self.graph.binary(Binary::MinNum, b, a),
            Op::MaxNum => self.graph.binary(Binary::MaxNum, b, a),
            Op::ClampNum => self.clamp_num(a, b, c),
            Op::SignInt | Op::SignNum => {
                let less = if op == Op::SignInt { Comparison::Less } else { Comparison::LessNum };
                let (below, above) = (self.compare(less, a, FALSE), self.compare(less, FALSE, a));
                self.graph.binary(Binary::Sub, below, above)
            }
            Op::Lerp => self.lerp(a, b, c),
            Op::Sqrt => {
                let has_root = self.graph.binary(Binary::AtMostNum, FALSE, a);
                self.require(has_root, live);
                self.graph.unary(Unary::Sqrt, a)
            }
            Op::Distance => {
                let [across, down] = [(c, a), (d, b)].map(|(to, from)| {
                    let side = self.graph.binary(Binary::SubNum, to, from);
                    self.graph.binary(Binary::MulNum, side, side)
                });
                let square = self.graph.binary(Binary::AddNum, across, down);
                self.graph.unary(Unary::Sqrt, square)
            }
            Op::AddDays | Op::SubDays => {
                // No int is so far from the calendar that it wraps round into it.
                let date = self.graph.binary(if op == Op::AddDays { Binary::Add } else { Binary::Sub }, a, b);
                let (first, last) = Calendar::GREGORIAN.days().into_inner();
                let [first, days] = [first, last - first + 1].map(|days| self.graph.int(days));
                let since_first = self.graph.binary(Binary::Sub, date, first);
                let is_date = self.graph.is_within(since_first, days);
                self.require(is_date, live);
                date
            }
            Op::DaysSince => self.graph.binary(Binary::Sub, a, b),
            Op::MeanTime => {
                let (waits, one) = (self.graph.binary(Binary::LessNum, FALSE, b), self.graph.num(1.0));
                let chance = self.graph.binary(Binary::DivNum, a, b);
                self.graph.blend(waits, chance, one)
            }
            _ => return self.roll(op, [a, b, c], live),
        })
    }

    pub(super) fn seat(&mut self, entity: Id) -> Id {
        let is_low = self.graph.range(entity).into_iter().all(|end| u32::try_from(end).is_ok());
        let low = if is_low { entity } else { self.graph.with(Binary::And, entity, u32::MAX.into()) };
        self.graph.with(Binary::Add, low, -1)
    }

    fn quotient(&mut self, a: Id, b: Id, live: Id) -> Id {
        if self.graph.constant(b).is_none_or(|bits| bits & !SIGN == 0) {
            let is_zero = self.graph.binary(Binary::EqualNum, b, FALSE);
            self.refuse(is_zero, live);
        }
        self.graph.binary(Binary::DivNum, a, b)
    }

    fn divide(&mut self, op: Op, a: Id, b: Id, live: Id) -> Id {
        let [x, y] = [a, b].map(|int| {
            let small = self.within(int, SMALL);
            self.widen(small)
        });
        let quotient = match self.graph.constant(b) {
            // With a half added it is too far from any whole number for rounding to matter.
            Some(divisor @ 1..) => {
                let raised = self.graph.with_num(Binary::AddNum, x, 0.5);
                self.graph.with_num(Binary::MulNum, raised, 1.0 / divisor as f64)
            }
            _ => self.quotient(x, y, live),
        };
        let whole = self.graph.unary(Unary::Floor, quotient);
        let size =
            |id| self.graph.range(id).map(i64::saturating_abs).into_iter().max().unwrap_or(0).min(1 << 62);
        if op == Op::DivInt {
            return self.int_of(whole, size(a), live);
        }
        let (most, product) = (size(b), self.graph.binary(Binary::MulNum, whole, y));
        let rest = self.graph.binary(Binary::SubNum, x, product);
        self.int_of(rest, most, live)
    }

    fn whole(&mut self, op: Op, num: Id, live: Id) -> Id {
        let (size, most) = (self.size(num), (1 << SMALL) - 1);
        let is_small = self.graph.with_num(Binary::AtMostNum, size, most as f64);
        self.require(is_small, live);
        let whole = match op {
            Op::Floor => self.graph.unary(Unary::Floor, num),
            Op::Ceil => self.graph.unary(Unary::Ceil, num),
            _ => {
                let sign = self.graph.with(Binary::And, num, SIGN);
                let away = self.graph.with_num(Binary::Or, sign, 0.5_f64.next_down());
                let moved = self.graph.binary(Binary::AddNum, num, away);
                self.graph.unary(Unary::Truncate, moved)
            }
        };
        self.int_of(whole, most, live)
    }

    fn lerp(&mut self, from: Id, to: Id, share: Id) -> Id {
        let distance = self.graph.binary(Binary::SubNum, to, from);
        let part = self.graph.binary(Binary::MulNum, distance, share);
        self.graph.binary(Binary::AddNum, from, part)
    }

    fn xor_shifted(&mut self, word: Id, shift: Unary) -> Id {
        let shifted = self.graph.unary(shift, word);
        self.graph.binary(Binary::Xor, word, shifted)
    }

    fn wrapping_product(&mut self, word: Id, by: u64) -> Id {
        let (graph, [low, high]) = (&mut self.graph, [by as u32, (by >> 32) as u32].map(i64::from));
        let upper = graph.unary(Unary::Right(32), word);
        let crossed =
            [(upper, low), (word, high)].map(|(half, by)| graph.with(Binary::MulUnsigned, half, by));
        let middle = graph.binary(Binary::Add, crossed[0], crossed[1]);
        let (middle, bottom) =
            (graph.unary(Unary::Left(32), middle), graph.with(Binary::MulUnsigned, word, low));
        graph.binary(Binary::Add, middle, bottom)
    }

    fn unit(&mut self, roll: Id) -> Id {
        let fraction = self.graph.unary(Unary::Right(12), roll);
        let from_one = self.graph.with_num(Binary::Or, fraction, 1.0);
        self.graph.with_num(Binary::SubNum, from_one, 1.0)
    }

    fn roll(&mut self, op: Op, [a, b, c]: [Id; 3], live: Id) -> Option<Id> {
        Some(match op {
            Op::Fold => {
                let turned = self.graph.unary(Unary::SwapHalves, a);
                let joined = self.graph.binary(Binary::Xor, turned, b);
                let mut hash = self.graph.with(Binary::Add, joined, dice::INCREMENT as i64);
                for (shift, multiplier) in [30, 27].into_iter().zip(dice::MIXERS) {
                    let spread = self.xor_shifted(hash, Unary::Right(shift));
                    hash = self.wrapping_product(spread, multiplier);
                }
                self.xor_shifted(hash, Unary::Right(31))
            }
            // Each half of the roll is worked out in the other's place.
            Op::Roll => {
                let [first, second] = [0, 1].map(|n| {
                    i64::from(dice::LOW_MULTIPLIERS[n]) << 32 | i64::from(dice::HIGH_MULTIPLIERS[n])
                });
                let (sum, flipped) =
                    (self.graph.binary(Binary::AddHalves, a, b), self.graph.binary(Binary::Xor, a, b));
                let (spread, flipped) = (
                    self.xor_shifted(sum, Unary::HalvesRight(16)),
                    self.graph.unary(Unary::SwapHalves, flipped),
                );
                let product = self.graph.with(Binary::MulHalves, spread, first);
                let joined = self.graph.binary(Binary::Xor, product, flipped);
                let spread = self.xor_shifted(joined, Unary::HalvesRight(15));
                let product = self.graph.with(Binary::MulHalves, spread, second);
                self.graph.unary(Unary::SwapHalves, product)
            }
            Op::Random => self.unit(a),
            Op::RandomBetween => {
                let share = self.unit(a);
                self.lerp(b, c, share)
            }
            Op::RollBetween => {
                let (low, high) = (self.addable(b), self.addable(c));
                let span = self.graph.binary(Binary::Sub, high, low);
                let excess = self.graph.unary(Unary::Right(HALF as u8), span);
                self.refuse(excess, live);
                let (faces, graph) = (self.graph.with(Binary::Add, span, 1), &mut self.graph);
                let upper = graph.unary(Unary::Right(32), a);
                let [below, above] = [a, upper].map(|half| graph.binary(Binary::MulUnsigned, half, faces));
                let carried = graph.unary(Unary::Right(32), below);
                let product = graph.binary(Binary::Add, above, carried);
                let face = graph.unary(Unary::Right(32), product);
                graph.binary(Binary::Add, low, face)
            }
            Op::Chance => {
                let share = self.unit(a);
                let comes_up = self.graph.binary(Binary::LessNum, share, b);
                self.graph.with(Binary::And, comes_up, 1)
            }
            _ => return None,
        })
    }

    pub(super) fn compare(&mut self, comparison: Comparison, a: Id, b: Id) -> Id {
        match comparison {
            Comparison::Equal => self.graph.binary(Binary::Equal, a, b),
            Comparison::Less => self.graph.less(a, b),
            Comparison::AtMost => {
                let is_greater = self.graph.less(b, a);
                self.graph.not(is_greater)
            }
            Comparison::EqualNum => self.graph.binary(Binary::EqualNum, a, b),
            Comparison::LessNum => self.graph.binary(Binary::LessNum, a, b),
            Comparison::AtMostNum => self.graph.binary(Binary::AtMostNum, a, b),
            Comparison::Near => {
                let [gap, a, b] = [self.graph.binary(Binary::SubNum, a, b), a, b].map(|num| self.size(num));
                let larger = self.graph.binary(Binary::MaxNum, b, a);
                let scale = self.graph.with_num(Binary::MaxNum, larger, 1.0);
                let tolerance = self.graph.with_num(Binary::MulNum, scale, 1e-9);
                self.graph.binary(Binary::AtMostNum, gap, tolerance)
            }
            Comparison::SameEntity => {
                let [are_equal, is_nobody] =
                    [b, FALSE].map(|other| self.graph.binary(Binary::Equal, a, other));
                self.graph.and_not(are_equal, is_nobody)
            }
        }
    }
}

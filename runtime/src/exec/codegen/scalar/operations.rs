//! Operations and comparisons. Each is exact on its usual path, and leaves any other case to [`Op::apply`].

use cranelift_codegen::ir::types::{F64, I32, I64};
use cranelift_codegen::ir::{AbiParam, Block, InstBuilder, Signature, Value};
use fief_lang::bytecode::Operand;
use fief_stdlib::calendar::Calendar;
use fief_stdlib::compare::Comparison;
use fief_stdlib::{Kind, MOST_OPERANDS, Op, dice};
use fief_store::Word;

use super::Compiler;
use super::dates::is_gregorian;

/// What [`work_out`] gives in place of a fault. A true result of these bits only takes the slow way.
const FAULTED: Word = 0x7ff4_0000_0000_0001;

/// Generated code calls it directly, since an operation needs no world and cannot panic.
extern "C" fn work_out(op: usize, a: Word, b: Word, c: Word, d: Word) -> Word {
    match Op::ALL[op].apply([a, b, c, d]) {
        (word, None) => word,
        _ => FAULTED,
    }
}

/// Whether [`Compiler::operate`] has code for it.
pub fn is_inline(op: Op) -> bool {
    use Op::*;
    !matches!(
        op,
        DivNum
            | ModNum
            | Pow
            | Exp
            | Ln
            | Sin
            | Cos
            | Atan2
            | Normal
            | Score
            | AddMonths
            | SubMonths
            | AddYears
            | SubYears
            | Year
            | Month
            | Day
            | Date
            | YearsBetween
            | Duration
            | AddDuration
            | SubDuration
            | MeanDays
    )
}

impl Compiler<'_> {
    pub(super) fn apply(&mut self, op: Op, address: usize) {
        let instruction = &self.kernel.code[address];
        if !is_inline(op) && !is_gregorian(op, &instruction.args) {
            return self.when_live(instruction, |code| code.call_operation(op, address));
        }
        let (args, last) = (self.typed(op, &instruction.args), instruction.args.last().copied());
        if is_inline(op) && !op.can_fault() && op != Op::RollBetween {
            let value = self.operate(op, &args, last, self.stop);
            return self.set(instruction, value);
        }
        self.attempt(
            |code, slow| {
                let value = if is_inline(op) {
                    code.operate(op, &args, last, slow)
                } else {
                    code.on_dates(op, &args, slow)
                };
                code.set(instruction, value);
            },
            |code| code.ask(address, true),
        );
    }

    fn call_operation(&mut self, op: Op, address: usize) {
        let (instruction, word) = (&self.kernel.code[address], AbiParam::new(I64));
        let mut args = vec![self.int(op as i64)];
        for position in 0..MOST_OPERANDS {
            args.push(
                self.operand(instruction.args.get(position).copied().unwrap_or(Operand::Constant(0)), I64),
            );
        }
        let call_conv = self.builder.func.signature.call_conv;
        let signature = self.builder.import_signature(Signature {
            params: vec![word; args.len()],
            returns: vec![word],
            call_conv,
        });
        let function = self.int((work_out as *const ()).expose_provenance() as i64);
        let call = self.builder.ins().call_indirect(signature, function, &args);
        let result = self.builder.inst_results(call)[0];
        if !op.can_fault() {
            return self.set(instruction, result);
        }
        self.attempt(
            |code, slow| {
                let has_faulted = code.equal(result, FAULTED as i64);
                code.leave_if(has_faulted, slow);
                code.set(instruction, result);
            },
            |code| code.ask(address, true),
        );
    }

    fn typed(&mut self, op: Op, args: &[Operand]) -> Vec<Value> {
        args.iter()
            .zip(op.params())
            .map(|(&arg, &kind)| self.operand(arg, if kind == Kind::Num { F64 } else { I64 }))
            .collect()
    }

    /// `last` is the last argument as the bytecode has it, which may be a constant.
    pub(super) fn operate(&mut self, op: Op, args: &[Value], last: Option<Operand>, slow: Block) -> Value {
        let [a, b, c, d] = std::array::from_fn(|position| args[position.min(args.len() - 1)]);
        match op {
            // A comparison joins its branch, which the flag of an overflow does not.
            Op::AddInt | Op::SubInt
                if let Some(Operand::Constant(step @ 0..0x8000_0000_0000_0000)) = last =>
            {
                let fits = match op {
                    Op::AddInt => self.at_most(a, i64::MAX - step as i64),
                    _ => self.at_most(i64::MIN + step as i64, a),
                };
                self.require(fits, slow);
                if op == Op::AddInt { self.add(a, b) } else { self.sub(a, b) }
            }
            Op::AddInt | Op::SubInt | Op::MulInt => {
                let ins = self.builder.ins();
                let (result, overflows) = match op {
                    Op::AddInt => ins.sadd_overflow(a, b),
                    Op::SubInt => ins.ssub_overflow(a, b),
                    _ => ins.smul_overflow(a, b),
                };
                self.leave_if(overflows, slow);
                result
            }
            Op::DivInt | Op::ModInt => {
                let quotient = self.floor_division(a, b, last, slow);
                let product = self.mul(quotient, b);
                if op == Op::DivInt { quotient } else { self.sub(a, product) }
            }
            Op::NegInt | Op::AbsInt => {
                let overflows = self.equal(a, i64::MIN);
                self.leave_if(overflows, slow);
                let negated = self.sub(0, a);
                if op == Op::NegInt { negated } else { self.most(a, negated) }
            }
            Op::Step => self.add(a, b),
            Op::Reverse => self.xor(a, -1),
            Op::Seat => {
                let low = self.low_half(a);
                self.sub(low, 1)
            }
            Op::Whole => a,
            Op::AddNum => self.fadd(a, b),
            Op::SubNum => self.fsub(a, b),
            Op::MulNum => self.fmul(a, b),
            Op::Quotient => {
                let (size, zero) = (self.builder.ins().fabs(b), self.num(0.0));
                let is_divisor = self.fless(zero, size);
                self.require(is_divisor, slow);
                self.fdiv(a, b)
            }
            Op::NegNum => self.builder.ins().fneg(a),
            Op::AbsNum => self.builder.ins().fabs(a),
            Op::Widen => self.builder.ins().fcvt_from_sint(F64, a),
            Op::Round | Op::Floor | Op::Ceil => self.whole(op, a, slow),
            Op::Finite => {
                let is_finite = self.is_finite(a);
                self.require(is_finite, slow);
                a
            }
            Op::Rank => {
                let zero = self.num(0.0);
                let unsigned_zero = self.fadd(a, zero);
                let bits = self.cast(unsigned_zero, I64);
                let sign = self.sar(bits, 63);
                let flipped = self.shr(sign, 1);
                self.xor(bits, flipped)
            }
            Op::MinInt | Op::MinDate => self.least(a, b),
            Op::MaxInt | Op::MaxDate => self.most(a, b),
            Op::ClampInt | Op::ClampDate => {
                let raised = self.most(a, b);
                self.least(raised, c)
            }
            Op::MinNum => self.lesser(a, b),
            Op::MaxNum => self.greater(a, b),
            Op::ClampNum => {
                let raised = self.greater(a, b);
                self.lesser(raised, c)
            }
            Op::SignInt | Op::SignNum => {
                let zero = self.constant(0, if op == Op::SignInt { I64 } else { F64 });
                let less = if op == Op::SignInt { Self::less } else { Self::fless };
                let [above, below] =
                    [less(self, zero, a), less(self, a, zero)].map(|flag| self.cast(flag, I64));
                self.sub(above, below)
            }
            Op::Lerp => self.lerp(a, b, c),
            Op::Sqrt => {
                let zero = self.num(0.0);
                let has_root = self.fat_most(zero, a);
                self.require(has_root, slow);
                self.builder.ins().sqrt(a)
            }
            Op::Distance => {
                let [across, down] = [self.fsub(c, a), self.fsub(d, b)].map(|side| self.fmul(side, side));
                let square = self.fadd(across, down);
                self.builder.ins().sqrt(square)
            }
            Op::AddDays | Op::SubDays => {
                // No int is so far from the calendar that it wraps round into it.
                let date = if op == Op::AddDays { self.add(a, b) } else { self.sub(a, b) };
                let (first, last) = Calendar::GREGORIAN.days().into_inner();
                self.require_within(date, first, last, slow);
                date
            }
            Op::DaysSince => self.sub(a, b),
            Op::MeanTime => {
                let (zero, one, chance) = (self.num(0.0), self.num(1.0), self.fdiv(a, b));
                let waits = self.fless(zero, b);
                self.select(waits, chance, one)
            }
            _ => self.roll(op, [a, b, c], slow),
        }
    }

    fn lerp(&mut self, from: Value, to: Value, share: Value) -> Value {
        let distance = self.fsub(to, from);
        let part = self.fmul(distance, share);
        self.fadd(from, part)
    }

    /// For a divisor above 0. The complement of a negative int divides to the complement of its quotient.
    fn floor_division(&mut self, a: Value, b: Value, divisor: Option<Operand>, slow: Block) -> Value {
        let sign = self.sar(a, 63);
        let size = self.xor(a, sign);
        let quotient = match divisor {
            Some(Operand::Constant(divisor @ 1..0x8000_0000_0000_0000)) if divisor.is_power_of_two() => {
                return self.sar(a, i64::from(divisor.ilog2()));
            }
            // Granlund and Montgomery's multiplier, which fits a word since the dividend has 63 bits.
            Some(Operand::Constant(divisor @ 1..0x8000_0000_0000_0000)) => {
                let shift = divisor.ilog2();
                let high =
                    self.high_product(size, ((1_u128 << (64 + shift)) / u128::from(divisor) + 1) as i64);
                self.shr(high, i64::from(shift))
            }
            _ => {
                let is_positive = self.less(0, b);
                self.require(is_positive, slow);
                self.builder.ins().udiv(size, b)
            }
        };
        self.xor(quotient, sign)
    }

    fn whole(&mut self, op: Op, num: Value, slow: Block) -> Value {
        let (size, most) = (self.builder.ins().fabs(num), self.num((1_u64 << 51) as f64));
        let is_small = self.fless(size, most);
        self.require(is_small, slow);
        let whole = match op {
            Op::Floor => self.builder.ins().floor(num),
            Op::Ceil => self.builder.ins().ceil(num),
            _ => {
                let nearly_half = self.num(0.5_f64.next_down());
                let away = self.builder.ins().fcopysign(nearly_half, num);
                let moved = self.fadd(num, away);
                self.builder.ins().trunc(moved)
            }
        };
        let shifter = self.num(fief_stdlib::arithmetic::SHIFTER);
        let shifted = self.fadd(whole, shifter);
        let bits = self.cast(shifted, I64);
        self.sub(bits, fief_stdlib::arithmetic::SHIFTER.to_bits() as i64)
    }

    fn roll(&mut self, op: Op, [a, b, c]: [Value; 3], slow: Block) -> Value {
        match op {
            Op::Fold => {
                let turned = self.rotate(a, 32);
                let joined = self.xor(turned, b);
                let mut hash = self.add(joined, dice::INCREMENT as i64);
                for (shift, multiplier) in [30, 27].into_iter().zip(dice::MIXERS) {
                    let spread = self.xor_shift(hash, shift);
                    hash = self.mul(spread, multiplier as i64);
                }
                self.xor_shift(hash, 31)
            }
            Op::Roll => {
                let [key, roller] = [a, b]
                    .map(|word| [word, self.shr(word, 32)].map(|half| self.builder.ins().ireduce(I32, half)));
                let [high, low] =
                    [(0, dice::HIGH_MULTIPLIERS), (1, dice::LOW_MULTIPLIERS)].map(|(half, multipliers)| {
                        let [first, second] = multipliers
                            .map(|multiplier| self.builder.ins().iconst(I32, i64::from(multiplier)));
                        let (sum, flipped) =
                            (self.add(roller[half], key[half]), self.xor(roller[1 - half], key[1 - half]));
                        let spread = self.xor_shift(sum, 16);
                        let product = self.mul(spread, first);
                        let joined = self.xor(product, flipped);
                        let spread = self.xor_shift(joined, 15);
                        let product = self.mul(spread, second);
                        self.builder.ins().uextend(I64, product)
                    });
                let high = self.shl(high, 32);
                self.or(high, low)
            }
            Op::Random => self.unit(a),
            Op::RandomBetween => {
                let share = self.unit(a);
                self.lerp(b, c, share)
            }
            Op::RollBetween => {
                let (is_range, span) = (self.at_most(b, c), self.sub(c, b));
                let faces = self.add(span, 1);
                self.require(is_range, slow);
                self.require(faces, slow);
                let face = self.high_product(a, faces);
                self.add(b, face)
            }
            Op::Chance => {
                let share = self.unit(a);
                self.fless(share, b)
            }
            Op::EvenScore => self.shr(a, 12),
            _ => unreachable!("{op:?} is not inline"),
        }
    }

    fn xor_shift(&mut self, value: Value, by: i64) -> Value {
        let shifted = self.shr(value, by);
        self.xor(value, shifted)
    }

    fn unit(&mut self, roll: Value) -> Value {
        let fraction = self.shr(roll, 12);
        let bits = self.or(fraction, 1_f64.to_bits() as i64);
        let (from_one, one) = (self.cast(bits, F64), self.num(1.0));
        self.fsub(from_one, one)
    }

    pub(super) fn compare(&mut self, comparison: Comparison, args: &[Operand]) -> Value {
        let ty = if comparison.takes_nums() { F64 } else { I64 };
        let (a, b) = (self.operand(args[0], ty), self.operand(args[1], ty));
        match comparison {
            Comparison::Equal => self.equal(a, b),
            Comparison::Less => self.less(a, b),
            Comparison::AtMost => self.at_most(a, b),
            Comparison::EqualNum => self.fequal(a, b),
            Comparison::LessNum => self.fless(a, b),
            Comparison::AtMostNum => self.fat_most(a, b),
            Comparison::Near => {
                let [gap, a, b] = [self.fsub(a, b), a, b].map(|num| self.builder.ins().fabs(num));
                let (larger, one, share) = (self.greater(a, b), self.num(1.0), self.num(1e-9));
                let scale = self.greater(one, larger);
                let tolerance = self.fmul(share, scale);
                self.fat_most(gap, tolerance)
            }
            Comparison::SameEntity => {
                let (are_equal, is_somebody) = (self.equal(a, b), self.differs(a, 0));
                self.and(are_equal, is_somebody)
            }
        }
    }
}

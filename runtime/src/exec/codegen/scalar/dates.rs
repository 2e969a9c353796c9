//! Years, months and days of the Gregorian calendar. Its ends, and days that a month may lack, are left to Rust.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, Value};
use fief_lang::bytecode::Operand;
use fief_stdlib::Op;
use fief_stdlib::calendar::{Calendar, DAYS_FROM_MARCH, DAYS_IN_400_YEARS, FIRST_MARCH};

use super::Compiler;

const FEBRUARY: i64 = 11;
const YEARS: i64 = *Calendar::YEARS.end() - FIRST_MARCH;

/// Each counts from 0, and a year starts with March, so that its leap day comes last.
#[derive(Clone, Copy)]
struct Parts {
    year: Value,
    month: Value,
    day: Value,
}

/// Whether [`Compiler::on_dates`] has code for it.
pub fn is_gregorian(op: Op, args: &[Operand]) -> bool {
    match op {
        Op::AddMonths | Op::SubMonths | Op::AddYears | Op::SubYears => true,
        Op::Year | Op::Month | Op::Day | Op::YearsBetween => {
            args.last() == Some(&Operand::Constant(Calendar::GREGORIAN.word()))
        }
        _ => false,
    }
}

impl Compiler<'_> {
    pub(super) fn on_dates(&mut self, op: Op, args: &[Value], slow: Block) -> Value {
        match op {
            Op::Year | Op::Month | Op::Day => {
                let Parts { year, month, day } = self.parts(args[0], slow);
                let is_next_year = self.less(FEBRUARY - 2, month);
                let (part, [before, after]) = match op {
                    Op::Year => (year, [FIRST_MARCH, FIRST_MARCH + 1]),
                    Op::Month => (month, [3, -9]),
                    _ => (day, [1, 1]),
                };
                let first = self.select(is_next_year, after, before);
                self.add(part, first)
            }
            Op::YearsBetween => self.years_between(args[0], args[1], slow),
            _ => {
                self.require_within(args[1], -12 * YEARS, 12 * YEARS, slow);
                let sign = if matches!(op, Op::AddMonths | Op::AddYears) { 1 } else { -1 };
                let months = self
                    .mul(args[1], if matches!(op, Op::AddYears | Op::SubYears) { 12 * sign } else { sign });
                self.plus_months(args[0], months, slow)
            }
        }
    }

    /// The quotient and the remainder, of ints from 0 to 2 to the 32nd.
    fn divide(&mut self, int: Value, by: i64) -> [Value; 2] {
        let quotient = self.high_product(int, (u64::MAX / by as u64 + 1) as i64);
        let whole = self.mul(quotient, by);
        [quotient, self.sub(int, whole)]
    }

    fn mul_add(&mut self, int: Value, times: i64, more: impl super::asm::Int) -> Value {
        let product = self.mul(int, times);
        self.add(product, more)
    }

    fn days_before(&mut self, month: Value) -> Value {
        let fifths = self.mul_add(month, 153, 2);
        self.divide(fifths, 5)[0]
    }

    fn parts(&mut self, date: Value, slow: Block) -> Parts {
        let (first, last) = Calendar::GREGORIAN.days().into_inner();
        self.require_within(date, first, last, slow);
        // In quarters of a day, all centuries are equally long, and so are all years of one.
        let quarters = self.mul_add(date, 4, 4 * DAYS_FROM_MARCH + 3);
        let [century, quarters] = self.divide(quarters, DAYS_IN_400_YEARS.into());
        let quarters = self.or(quarters, 3);
        let [year, quarters] = self.divide(quarters, 4 * 365 + 1);
        let day = self.shr(quarters, 2);
        let fifths = self.mul_add(day, 5, 2);
        let [month, _] = self.divide(fifths, 153);
        let before = self.days_before(month);
        Parts { year: self.mul_add(century, 100, year), month, day: self.sub(day, before) }
    }

    fn plus_months(&mut self, date: Value, months: Value, slow: Block) -> Value {
        let from = self.parts(date, slow);
        let before = self.mul_add(from.year, 12, from.month);
        let after = self.add(before, months);
        self.require_within(after, 12, 12 * YEARS, slow);
        let [year, month] = self.divide(after, 12);
        let (is_february, is_same) = (self.equal(month, FEBRUARY), self.equal(month, from.month));
        let sure_days = self.select(is_same, 31, 30);
        let sure_days = self.select(is_february, 28, sure_days);
        let has_day = self.less(from.day, sure_days);
        self.require(has_day, slow);

        let [centuries, _] = self.divide(year, 100);
        let (fourths, kept, mut days) = (self.shr(year, 2), self.shr(centuries, 2), self.days_before(month));
        for more in [self.mul_add(year, 365, -DAYS_FROM_MARCH), self.sub(fourths, centuries), kept, from.day]
        {
            days = self.add(days, more);
        }
        days
    }

    fn years_between(&mut self, from: Value, to: Value, slow: Block) -> Value {
        let [earlier, later] = [self.least(from, to), self.most(from, to)].map(|date| self.parts(date, slow));
        let [birthday, day] = [earlier, later].map(|parts| self.mul_add(parts.month, 32, parts.day));
        let is_leap_day = self.equal(birthday, 32 * FEBRUARY + 28);
        self.leave_if(is_leap_day, slow);
        let (years, is_early) = (self.sub(later.year, earlier.year), self.less(day, birthday));
        let missing = self.cast(is_early, I64);
        let years = self.sub(years, missing);
        let (is_backwards, negated) = (self.less(to, from), self.sub(0, years));
        self.select(is_backwards, negated, years)
    }
}

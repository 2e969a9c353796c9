//! Lets arithmetic on nums wait as a formula, so that its one reader can do it on its way.

use fief_stdlib::Op;
use fief_stdlib::fused::Code;

use super::Writer;
use super::formula::Formula;
use crate::bytecode::{Operand, Register};

impl Writer<'_> {
    /// What `extend` makes of the operand's formula, or else of its place.
    pub(super) fn formula(
        &mut self,
        operand: Operand,
        extend: impl Fn(Formula) -> Option<Formula>,
    ) -> Formula {
        let longer = operand.register().and_then(|register| {
            let longer = extend(*self.waiting.get(&register)?)?;
            self.waiting.shift_remove(&register).and(Some(longer))
        });
        longer.or_else(|| extend(Formula::of(self.place(operand)))).expect("a plain place can be extended")
    }

    /// Before a branch starts or ends, and before a place that a formula may read is written.
    pub(super) fn finish_waiting(&mut self) {
        for (register, formula) in std::mem::take(&mut self.waiting) {
            self.finish(formula.step(Code::Num), register);
        }
    }

    pub(super) fn keep(&mut self, formula: Formula, result: Register) {
        match self.read_once.contains(&result) {
            true => _ = self.waiting.insert(result, formula),
            false => self.finish(formula.step(Code::Num), result),
        }
    }

    pub(super) fn formula_for(&mut self, op: Op, args: &[Operand]) -> Option<Formula> {
        use Operand::Constant;
        let (num, sign) = (f64::from_bits, if op == Op::SubNum { -1.0 } else { 1.0 });
        let adds = op == Op::AddNum || op == Op::SubNum;
        Some(match *args {
            [x] if op == Op::Widen => Formula::widened(self.place(x)),
            [x] if op == Op::NegNum => self.formula(x, |x| x.times(-1.0)),
            [x, Constant(k)] | [Constant(k), x] if op == Op::MulNum => self.formula(x, |x| x.times(num(k))),
            [x, y] if op == Op::MulNum => {
                let (x, y) = if self.waiting(y).is_some_and(Formula::is_widened) { (y, x) } else { (x, y) };
                let y = self.place(y);
                self.formula(x, |x| x.times_place(y))
            }
            [x, Constant(k)] if adds => self.formula(x, |x| x.signed(1.0)).plus(sign * num(k)),
            [Constant(k), x] if adds => self.formula(x, |x| x.signed(sign)).plus(num(k)),
            [base, x] | [x, base]
                if adds
                    && self.waiting(x).is_some_and(|x| x.takes_base(sign))
                    && (op == Op::AddNum || x == args[1])
                    && self.waiting(base).is_none() =>
            {
                self.formula(x, Some).with_base(self.place(base), sign)
            }
            [x, y] if adds => {
                Formula::sum([(x, 1.0), (y, sign)].map(|(x, sign)| self.formula(x, |x| x.signed(sign))))
            }
            [x, Constant(low)] if op == Op::MaxNum => self.formula(x, |x| x.at_least(num(low))),
            [x, Constant(high)] if op == Op::MinNum => self.formula(x, |x| x.at_most(num(high))),
            [x, Constant(low), Constant(high)] if op == Op::ClampNum => {
                self.formula(x, |x| x.at_least(num(low))?.at_most(num(high)))
            }
            [from, to, share] if op == Op::Lerp => self.lerp(from, to, share),
            _ => return None,
        })
    }

    pub(super) fn waiting(&self, operand: Operand) -> Option<&Formula> {
        self.waiting.get(&operand.register()?)
    }

    /// `from + (to - from) * share`.
    fn lerp(&mut self, from: Operand, to: Operand, share: Operand) -> Formula {
        let from = Formula::of(self.place(from));
        let back = from.signed(-1.0).expect("a plain place can be extended");
        let to = self.formula(to, |to| to.signed(1.0));
        let gap = self.settled(Formula::sum([to, back]));
        let part = match share {
            Operand::Constant(share) => gap.times(f64::from_bits(share)),
            _ => gap.times_place(self.place(share)).map(|part| self.settled(part)),
        };
        Formula::sum([from, part.expect("a plain place can be extended")])
    }

    /// Works a formula out into a temporary.
    fn settled(&mut self, formula: Formula) -> Formula {
        let temp = self.temp();
        self.push(formula.step(Code::Num)).to = temp;
        Formula::of(temp)
    }
}

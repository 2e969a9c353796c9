//! The steps that write own columns.

use fief_stdlib::Kind;
use fief_stdlib::fused::{Check, Code, FusedStep};
use fief_store::{Bounds, ColumnId, ValueType};

use super::Writer;
use super::formula::Formula;
use super::if_conversion::Arms;
use crate::bytecode::{Binding, Opcode, Operand, Register};

impl Writer<'_> {
    pub(super) fn twin_stores(&mut self, Arms { live, condition, sides: [yes, no], .. }: Arms) {
        for parts in yes.into_iter().zip(no) {
            let [(yes, site), (no, other_site)] = <[_; 2]>::from(parts).map(|part| {
                let (store, before) = part.split_last().expect("a part ends in a store");
                self.items(before);
                self.spans.push(store.instruction.span);
                (&store.instruction, self.spans.len() as u32 - 1)
            });
            let Opcode::Store(column) = no.opcode else { unreachable!("a part ends in a store") };
            let values = [yes.args[0], no.args[0]];
            let [yes, no] = values.map(|value| self.formula(value, Formula::as_side));
            let step = Formula::choice(condition.index() as u32, (yes, Some(site)), no).step(Code::StoreNum);
            self.store(
                FusedStep { check: self.finite_check(&values), site: other_site, ..step },
                column,
                live,
            );
        }
    }

    fn finite_check(&self, nums: &[Operand]) -> Check {
        let is_finite = |&num: &Operand| self.registers.ranges.of(num, Kind::Num).is_finite();
        if nums.iter().all(is_finite) { Check::None } else { Check::Full }
    }

    /// A step that stores the value, and works it out on its way if it can.
    pub(super) fn storing(&mut self, value: Operand, ty: ValueType, live: Register) -> FusedStep {
        let site = self.spans.len() as u32 - 1;
        if ty == ValueType::Num {
            return FusedStep {
                check: self.finite_check(&[value]),
                site,
                ..self.formula(value, Some).step(Code::StoreNum)
            };
        }
        let only_for_this = value.register().filter(|value| self.read_once.contains(value));
        if let Some((last, value)) = self.steps[self.first_unskipped..].last().copied().zip(only_for_this)
            && let Some(code) = last.code.storing()
            && (last.to, last.reads[0]) == (self.places[&value], live.index() as u32)
        {
            self.steps.pop();
            return FusedStep { code, ..last };
        }
        FusedStep { code: Code::StoreInt, ..self.copy(value) }
    }

    pub(super) fn store(&mut self, mut step: FusedStep, column: ColumnId, live: Register) {
        step.bounds = match self.registers.schema[column].bounds {
            Bounds::None => None,
            Bounds::Int(low, high) => Some([low, high].map(i64::cast_unsigned)),
            Bounds::Num(low, high) => Some([low, high].map(f64::to_bits)),
        };
        (step.reads[0], step.to) = (live.index() as u32, self.bind(Binding::Own(column)));
        self.finish_waiting();
        self.steps.push(step);
    }
}

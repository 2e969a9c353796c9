//! How far from 0 a number can be. A step whose numbers cannot grow too large needs no test for that.

use fief_stdlib::Kind;
use fief_stdlib::Op;
use fief_store::{Bounds, ColumnId, Schema, ValueType};
use foldhash::HashMap;

use crate::bytecode::{Instruction, Opcode, Operand, Query, Register, RowRead};

const ANY_INT: f64 = -(i64::MIN as f64);

/// For registers that are set once. Rounding never makes a smaller num the larger, so a bound on nums is
/// worked out with the operations themselves, and is infinite wherever they may be.
#[derive(Default)]
pub struct Ranges(HashMap<Register, f64>);

impl Ranges {
    pub fn of(&self, operand: Operand, kind: Kind) -> f64 {
        let known = match (operand, kind) {
            (Operand::Constant(word), Kind::Num) => Some(f64::from_bits(word).abs()),
            (Operand::Constant(word), _) => Some((word as i64 as f64).abs()),
            (Operand::Register(register), _) => self.0.get(&register).copied(),
        };
        let any = if kind == Kind::Num { f64::INFINITY } else { ANY_INT };
        known.filter(|&known| known < any).unwrap_or(any)
    }

    pub fn note(&mut self, instruction: &Instruction, schema: &Schema) {
        if let Some((result, magnitude)) = instruction.result.zip(self.work_out(instruction, schema)) {
            self.0.insert(result, magnitude);
        }
    }

    fn work_out(&self, Instruction { opcode, args, .. }: &Instruction, schema: &Schema) -> Option<f64> {
        let op = match *opcode {
            Opcode::Row(RowRead::Own(column) | RowRead::Column(column))
            | Opcode::Query(Query::Column(column)) => {
                return of_column(column, schema);
            }
            Opcode::Apply(op) => op,
            _ => return None,
        };
        let arg = |position: usize| self.of(args[position], op.params()[position]);
        let is = |ops: &[_]| ops.contains(&op);
        let magnitude = if is(&[Op::AddNum, Op::SubNum, Op::AddInt, Op::SubInt]) {
            arg(0) + arg(1)
        } else if is(&[Op::MulNum, Op::MulInt]) {
            arg(0) * arg(1)
        } else if is(&[
            Op::Widen,
            Op::AbsInt,
            Op::NegNum,
            Op::AbsNum,
            Op::MinNum,
            Op::MaxNum,
            Op::ClampNum,
            Op::MinInt,
            Op::MaxInt,
        ]) {
            (0..args.len()).map(arg).fold(0.0, f64::max)
        } else if is(&[Op::ModInt]) {
            arg(1)
        } else if is(&[Op::DivInt]) && args[1].register().is_none() {
            arg(0) / arg(1) + 1.0
        } else {
            return None;
        };
        // Ints are not rounded, though their bounds are.
        Some(if op.result() == Kind::Int { magnitude * (1.0 + 4.0 * f64::EPSILON) } else { magnitude })
    }
}

/// A stored num is always finite.
fn of_column(column: ColumnId, schema: &Schema) -> Option<f64> {
    match (schema[column].ty, schema[column].bounds) {
        (ValueType::Int, Bounds::Int(low, high)) => Some((low as f64).abs().max((high as f64).abs())),
        (ValueType::Num, Bounds::Num(low, high)) => Some(low.abs().max(high.abs()).min(f64::MAX)),
        (ValueType::Num, _) => Some(f64::MAX),
        _ => None,
    }
}

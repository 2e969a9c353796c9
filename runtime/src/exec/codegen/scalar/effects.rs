//! Writes: a rule's to its own row and its amounts, and an event's to any cell.

use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use fief_lang::bytecode::{Addition, Address, Effect, Instruction, Number, Operand, Query, Target};
use fief_stdlib::Op;
use fief_store::{Bounds, CHUNK_ROWS, ColumnId, Shape, ValueType, VariableId, Width};

use super::Compiler;
use super::operations::is_inline;
use super::rows::Subject;
use crate::exec::codegen::layout::{Binding, Buffer, Helper, amounts, loop_amounts, marks, slot, variable};

impl Compiler<'_> {
    /// A value as a column takes it. It leaves for a num that is not finite.
    fn storable(&mut self, column: ColumnId, value: Value, refused: Block) -> Value {
        self.bounded(self.schema[column].ty, self.schema[column].bounds, value, refused)
    }

    fn bounded(&mut self, ty: ValueType, bounds: Bounds, value: Value, refused: Block) -> Value {
        if ty == ValueType::Num {
            let is_finite = self.is_finite(value);
            self.require(is_finite, refused);
        }
        match bounds {
            Bounds::None => value,
            Bounds::Int(low, high) => {
                let raised = self.most(value, low);
                self.least(raised, high)
            }
            Bounds::Num(low, high) => {
                let (low, high) = (self.num(low), self.num(high));
                let raised = self.greater(value, low);
                self.lesser(raised, high)
            }
        }
    }

    fn type_of_column(&self, column: ColumnId) -> cranelift_codegen::ir::Type {
        if self.schema[column].ty == ValueType::Num { F64 } else { I64 }
    }

    pub(super) fn store_own(&mut self, column: ColumnId, address: usize) {
        let (Subject::Row { row, .. }, Some(lane)) = (self.subject, self.lane) else {
            unreachable!("only a sweep stores")
        };
        let (value, marks) = (
            self.operand(self.kernel.code[address].args[0], self.type_of_column(column)),
            self.slot(slot::MARKS),
        );
        self.write(Width::U8, marks, lane, 1);
        if !self.plan.stored.contains(&column) {
            self.plan.stored.push(column);
        }
        self.attempt(
            |code, refused| {
                let (value, (cells, width)) =
                    (code.storable(column, value, refused), code.cells(column, true));
                code.write(width, cells, row, value);
            },
            |code| code.fault(address),
        );
    }

    pub(super) fn add_amount(&mut self, addition: &Addition, instruction: &Instruction) {
        let (sent, args, Some(lane)) = (&self.kernel[instruction.sent], &instruction.args, self.lane) else {
            return;
        };
        let amount =
            self.operand(args[args.len() - 1], if addition.number == Number::Num { F64 } else { I64 });
        if sent.is_in_loop {
            let owner = match addition.by_group {
                Some(group) => self.by_group(group, I64),
                None => self.operand(args[0], I64),
            };
            return self.add_in_loop(addition.number, instruction, owner, amount);
        }
        let site = Binding::Amounts(instruction.sent);
        let amounts = self.field(site, amounts::AMOUNTS);
        self.write(Width::Word, amounts, lane, amount);
        if addition.by_group.is_none() {
            let (owners, owner) = (self.field(site, amounts::OWNERS), self.operand(args[0], I64));
            let position = if sent.has_one_owner { self.int(0) } else { lane };
            self.write(Width::Word, owners, position, owner);
        }
    }

    fn count_message(&mut self) {
        let left = self.slot(slot::MESSAGES);
        self.require(left, self.give_up);
        let rest = self.sub(left, 1);
        self.set_slot(slot::MESSAGES, rest);
    }

    pub(super) fn send(&mut self, instruction: &Instruction) {
        self.count_message();
        let (lane, len) = (self.lane.expect("only a tile sends"), self.slot(slot::LETTERS));
        let words =
            [vec![self.or(lane, i64::from(instruction.sent.0) << 32)], self.words_of(&instruction.args)]
                .concat();
        self.append(Buffer::Letters, len, &words);
        let len = self.add(len, words.len() as i64);
        self.set_slot(slot::LETTERS, len);
    }

    /// As `Site::sum_queued` does it. A sum that does not fit is left to that.
    fn add_in_loop(&mut self, number: Number, instruction: &Instruction, owner: Value, amount: Value) {
        let site = Binding::LoopAmounts(instruction.sent);
        self.count_message();
        let note = |code: &mut Self, apart: Value| {
            let slot = code.plan.bind(site) + loop_amounts::TOUCHED_LEN;
            let len = code.slot(slot);
            code.append(Buffer::Touched(instruction.sent), len, &[owner, apart]);
            let len = code.add(len, 2);
            code.set_slot(slot, len);
        };
        let sum_of = |code: &mut Self, before: Value| {
            if number == Number::Int {
                let (sum, overflows) = code.builder.ins().sadd_overflow(before, amount);
                code.leave_if(overflows, code.give_up);
                return sum;
            }
            let sum = code.fadd(before, amount);
            let is_finite = code.is_finite(sum);
            code.require(is_finite, code.give_up);
            sum
        };
        let ty = if number == Number::Num { F64 } else { I64 };
        self.attempt(
            |code, has_no_sum| {
                let low = code.low_half(owner);
                let (seat, count) = (code.sub(low, 1), code.field(site, loop_amounts::SUM_COUNT));
                let has_sum = code.below(seat, count);
                code.require(has_sum, has_no_sum);
                let sums = code.field(site, loop_amounts::SUMS);
                let before = code.read(Width::Word, sums, seat, ty);
                let (sum, bits) = (sum_of(code, before), code.cast(before, I64));
                let is_first = code.equal(bits, 0);
                code.seldom(is_first, |code| note(code, bits));
                code.write(Width::Word, sums, seat, sum);
            },
            |code| {
                let zero = code.constant(0, ty);
                sum_of(code, zero);
                note(code, amount);
            },
        );
    }

    /// The variable, if this write changes no more than a number once that is held.
    fn held_number(&self, effect: &Effect, args: &[Operand]) -> Option<(VariableId, Option<Op>)> {
        // One more argument would set a timer.
        let (id, op, query) = match (effect, args.len()) {
            (&Effect::WriteEntry { map, combine }, 3) => (map, combine, Query::Entry(map)),
            (&Effect::Write { target: Target::Variable(id), combine }, 2) => {
                (id, combine, Query::Variable(id))
            }
            _ => return None,
        };
        let is_number = matches!(self.schema[id].shape.value(), ValueType::Int | ValueType::Num);
        (is_number && self.is_inline(query) && op.is_none_or(is_inline)).then_some((id, op))
    }

    /// It leaves where the number is not held, or would no longer be, and where `=` may have a timer to end.
    fn update_held(&mut self, id: VariableId, op: Option<Op>, args: &[Operand], slow: Block) {
        if !self.plan.updated.contains(&id) {
            self.plan.updated.push(id);
        }
        if op.is_none() {
            let has_timers = self.field(Binding::Variable(id), variable::HAS_TIMERS);
            self.leave_if(has_timers, slow);
        }
        let (declared, operand) = (&self.schema[id], args[args.len() - 1]);
        let ty = if declared.shape.value() == ValueType::Num { F64 } else { I64 };
        let (words, position) = if let Shape::Map { .. } = declared.shape {
            let key = self.operand(args[1], I64);
            (self.entry(id, args[0], key, slow, slow), self.int(1))
        } else {
            let (owner, map) = (self.operand(args[0], I64), Binding::Variable(id));
            let seat = self.owner_seat(id, owner, slow);
            let position = self.position_in(map, seat, slow, slow);
            (self.field(map, variable::VALUES), position)
        };
        let (by, old) = (self.operand(operand, ty), self.read(Width::Word, words, position, ty));
        let value = op.map_or(by, |op| self.operate(op, &[old, by], Some(operand), slow));
        let (value, zero) =
            (self.bounded(declared.shape.value(), declared.bounds, value, slow), self.constant(0, ty));
        let is_zero = if ty == F64 { self.fequal(value, zero) } else { self.equal(value, zero) };
        self.leave_if(is_zero, slow);
        self.write(Width::Word, words, position, value);
    }

    pub(super) fn perform(&mut self, effect: &Effect, address: usize) {
        let instruction = &self.kernel.code[address];
        if let Effect::Begin(event) = *effect {
            assert!(self.plan.event.replace(event).is_none(), "a routine begins one event");
            let owner = self.operand(instruction.args[0], I64);
            return self.set_slot(slot::BEGUN, owner);
        }
        let in_rust = |code: &mut Self, is_seldom: bool| {
            let (args, helper) = (code.words_of(&instruction.args), Helper::Effect(Address::new(address)));
            if is_seldom {
                code.call_seldom(helper, &args)
            } else {
                code.call(helper, &args)
            }
            code.give_up_if_stopped();
            code.set_from_slot(instruction, slot::RESULTS);
        };
        // A link has indexes to keep, and a text must be interned.
        let is_plain = |column: ColumnId| {
            let declared = &self.schema[column];
            declared.link.is_none()
                && declared.ty != ValueType::Text
                && !self.schema[declared.table].is_archive()
        };
        let &Effect::Write { target: Target::Column(column), combine } = effect else {
            return match self.held_number(effect, &instruction.args) {
                Some((id, op)) => self.attempt(
                    |code, slow| code.update_held(id, op, &instruction.args, slow),
                    |code| in_rust(code, true),
                ),
                None => in_rust(self, false),
            };
        };
        if !is_plain(column) || !combine.is_none_or(is_inline) {
            return in_rust(self, false);
        }
        let (args, ty) = (&instruction.args, self.type_of_column(column));
        let write = |code: &mut Self, slow| {
            let (owner, mut value) = (code.operand(args[0], I64), code.operand(args[1], ty));
            let ([_, row], (cells, width)) =
                (code.resolve(code.schema[column].table, owner, slow), code.cells(column, false));
            if let Some(op) = combine {
                let old = code.read(width, cells, row, ty);
                value = code.operate(op, &[old, value], Some(args[1]), slow);
            }
            let value = code.storable(column, value, slow);
            code.write(width, cells, row, value);
            for (field, shift) in [(marks::ROWS, 0), (marks::CHUNKS, CHUNK_ROWS.ilog2())] {
                let (marks, bit) =
                    (code.field(Binding::Marks(column), field), code.shr(row, i64::from(shift)));
                code.set_bit(marks, bit);
            }
        };
        self.attempt(write, |code| in_rust(code, true));
    }
}

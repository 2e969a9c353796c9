//! Reads and sets registers, and folds the flags that the branches taken have decided.

use cranelift_codegen::ir::types::{F64, I8, I64};
use cranelift_codegen::ir::{Type, Value};
use cranelift_frontend::Variable;
use fief_lang::bytecode::{Instruction, Opcode, Operand, Register, RegisterType};
use fief_store::Width;

use super::{Compiler, type_of};

impl Compiler<'_> {
    pub(super) fn variable_of(&self, register: Register) -> Variable {
        match register {
            Register::Word(index) => self.words[index as usize],
            Register::Flag(index) => self.flags[index as usize],
        }
    }

    pub(super) fn result_type(&self, instruction: &Instruction) -> Type {
        instruction.result.map_or(I64, |result| type_of(self.kernel.type_of(result)))
    }

    pub(super) fn operand(&mut self, operand: Operand, ty: Type) -> Value {
        match operand {
            Operand::Constant(word) => self.constant(word, ty),
            Operand::Register(Register::Flag(flag)) if let Some(known) = self.known[flag as usize] => {
                self.constant(known.into(), ty)
            }
            Operand::Register(register) => {
                let held = if let Register::Word(word) = register { self.held[word as usize] } else { None };
                let value = held.unwrap_or_else(|| self.builder.use_var(self.variable_of(register)));
                self.cast(value, ty)
            }
        }
    }

    /// In its own type, for a store that takes any.
    pub(super) fn bits(&mut self, operand: Operand) -> Value {
        let is_num =
            operand.register().is_some_and(|register| self.kernel.type_of(register) == RegisterType::Num);
        self.operand(operand, if is_num { F64 } else { I64 })
    }

    pub(super) fn words_of(&mut self, operands: &[Operand]) -> Vec<Value> {
        operands.iter().map(|&operand| self.bits(operand)).collect()
    }

    /// `Err` if it is known.
    pub(super) fn flag(&mut self, operand: Operand) -> Result<Value, bool> {
        match operand {
            Operand::Constant(word) => Err(word != 0),
            Operand::Register(Register::Flag(flag)) if let Some(known) = self.known[flag as usize] => {
                Err(known)
            }
            _ => Ok(self.operand(operand, I8)),
        }
    }

    pub(super) fn live(&mut self, instruction: &Instruction) -> Result<Value, bool> {
        if self.jumps { Err(true) } else { self.flag(Operand::Register(instruction.live)) }
    }

    pub(super) fn set(&mut self, instruction: &Instruction, value: Value) {
        let Some(result) = instruction.result else { return };
        let value = self.cast(value, self.result_type(instruction));
        self.builder.def_var(self.variable_of(result), value);
        if let Register::Flag(flag) = result {
            self.known[flag as usize] = None;
        }
    }

    pub(super) fn set_from_slot(&mut self, instruction: &Instruction, slot: usize) {
        let value = self.read(Width::Word, self.slots, slot as i64, self.result_type(instruction));
        self.set(instruction, value);
    }

    pub(super) fn set_flag(&mut self, instruction: &Instruction, flag: Result<Value, bool>) {
        let value = flag.unwrap_or_else(|known| self.truth(known));
        self.set(instruction, value);
        if let (Some(Register::Flag(result)), false) = (instruction.result, self.jumps) {
            self.known[result as usize] = flag.err();
        }
    }

    pub(super) fn copy(&mut self, instruction: &Instruction) {
        match self.result_type(instruction) {
            I8 => {
                let flag = self.flag(instruction.args[0]);
                self.set_flag(instruction, flag);
            }
            ty => {
                let value = self.operand(instruction.args[0], ty);
                self.set(instruction, value);
            }
        }
    }

    pub(super) fn logic(&mut self, instruction: &Instruction) {
        let (a, mut b) = (self.flag(instruction.args[0]), self.flag(instruction.args[1]));
        if instruction.opcode == Opcode::AndNot {
            b = if instruction.args[0] == instruction.args[1] {
                Err(false)
            } else {
                b.map(|b| self.not(b)).map_err(|known| !known)
            };
        }
        // The value that decides it.
        let decider = instruction.opcode == Opcode::Or;
        let flag = match (a, b) {
            (Err(known), other) | (other, Err(known)) => {
                if known == decider {
                    Err(decider)
                } else {
                    other
                }
            }
            (Ok(a), Ok(b)) if decider => Ok(self.or(a, b)),
            (Ok(a), Ok(b)) => Ok(self.and(a, b)),
        };
        self.set_flag(instruction, flag);
    }
}

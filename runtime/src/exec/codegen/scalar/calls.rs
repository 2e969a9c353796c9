//! Calls of helpers, for what generated code leaves to Rust.

use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{InstBuilder, Value};
use fief_lang::bytecode::{Address, Opcode, Operand};

use super::Compiler;
use crate::exec::codegen::layout::{Helper, MOST_ARGS, slot};

impl Compiler<'_> {
    fn prepare_call(&mut self, helper: Helper, args: &[Value]) -> [Value; 2] {
        assert!(args.len() <= MOST_ARGS, "that is an obstacle");
        (slot::ARGS..).zip(args).for_each(|(slot, &arg)| self.set_slot(slot, arg));
        self.lane.into_iter().for_each(|lane| self.set_slot(slot::LANE, lane));
        self.plan.helpers.push(helper);
        [self.slots, self.builder.ins().iconst(I32, self.plan.helpers.len() as i64 - 1)]
    }

    pub(super) fn call(&mut self, helper: Helper, args: &[Value]) {
        let (args, function) = (self.prepare_call(helper, args), self.slot(slot::HELPER));
        self.builder.ins().call_indirect(self.helper, function, &args);
    }

    /// It takes longer, but moves nothing out of its register.
    pub(super) fn call_seldom(&mut self, helper: Helper, args: &[Value]) {
        let args = self.prepare_call(helper, args);
        self.builder.ins().call(self.trampoline, &args);
    }

    pub(super) fn give_up_if_stopped(&mut self) {
        let is_stopped = self.slot(slot::STOP);
        self.leave_if(is_stopped, self.give_up);
    }

    /// Raises the one fault that an instruction has.
    pub(super) fn fault(&mut self, address: usize) {
        self.call_seldom(Helper::Lane(Address::new(address), self.sink()), &[]);
    }

    /// Has Rust work out an `Apply` or a `Query`.
    pub(super) fn ask(&mut self, address: usize, is_seldom: bool) {
        let instruction = &self.kernel.code[address];
        self.when_live(instruction, |code| {
            let (args, helper) =
                (code.words_of(&instruction.args), Helper::Lane(Address::new(address), code.sink()));
            if is_seldom {
                code.call_seldom(helper, &args)
            } else {
                code.call(helper, &args)
            }
            code.set_from_slot(instruction, slot::RESULTS);
        });
    }

    /// Only in a routine's own code.
    pub(super) fn interpret(&mut self, address: usize) {
        let instruction = &self.kernel.code[address];
        let mut args = self.words_of(&instruction.args);
        if let Opcode::Reduce(reduction) = &instruction.opcode {
            args.extend(
                reduction.inputs.iter().map(|&input| self.bits(Operand::Register(input))).collect::<Vec<_>>(),
            );
        }
        self.call_seldom(Helper::Interpret(Address::new(address), self.sink()), &args);
        let is_stopped = self.slot(slot::STOP);
        self.leave_if(is_stopped, self.stop);
        self.set_from_slot(instruction, slot::RESULTS);
    }
}

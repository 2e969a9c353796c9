//! Guards, scopes and loops, as branches.

use std::collections::{HashMap, HashSet};

use cranelift_codegen::ir::Value;
use fief_lang::bytecode::{Address, Instruction, Opcode, Register};

use super::Compiler;

impl Compiler<'_> {
    /// Whether the range that this instruction opens goes back to it.
    fn repeats(&self, address: usize, end: usize) -> bool {
        self.kernel.code[end - 1].opcode == Opcode::Jump(Address::new(address))
    }

    pub(super) fn forget_flags_set_in(&mut self, addresses: std::ops::Range<usize>) {
        for instruction in &self.kernel.code[addresses] {
            if let Some(Register::Flag(flag)) = instruction.result {
                self.known[flag as usize] = None;
            }
        }
    }

    /// For a loop over these instructions that starts here. Gives what was pinned before.
    pub(super) fn pin_words(&mut self, addresses: std::ops::Range<usize>) -> HashMap<Register, Value> {
        let (code, before) = (&self.kernel.code[addresses], self.pinned.clone());
        let written: HashSet<Register> = code.iter().filter_map(|instruction| instruction.result).collect();
        for register in code.iter().flat_map(Instruction::reads) {
            if matches!(register, Register::Word(_))
                && !written.contains(&register)
                && !before.contains_key(&register)
            {
                let value = self.builder.use_var(self.variable_of(register));
                self.pinned.insert(register, value);
            }
        }
        before
    }

    pub(super) fn guard(&mut self, address: usize, end: usize) {
        let (instruction, repeats) = (&self.kernel.code[address], self.repeats(address, end));
        let live = match self.live(instruction) {
            Err(false) => return,
            Err(true) if !repeats => return self.range(address + 1, end),
            live => live.unwrap_or_else(|known| self.truth(known)),
        };
        if repeats {
            self.forget_flags_set_in(address..end);
        }
        let (mut skipped, done) = (self.known.clone(), self.block());
        self.require(live, done);
        (skipped[instruction.live.index()], self.known[instruction.live.index()]) = (Some(false), Some(true));
        let head = repeats.then(|| (self.pin_words(address..end), self.start_loop()));
        self.range(address + 1, end);
        match head {
            Some((pinned, head)) => {
                self.pinned = pinned;
                let live = self.live(instruction).unwrap_or_else(|known| self.truth(known));
                self.repeat_while(live, head, done);
            }
            None => {
                skipped
                    .iter_mut()
                    .zip(&self.known)
                    .for_each(|(one, other)| *one = one.filter(|_| one == other));
                self.jump(done);
            }
        }
        self.known = skipped;
        self.resume(done);
    }

    pub(super) fn scope(&mut self, address: usize, end: usize) {
        let (head, done) = (self.repeats(address, end).then(|| self.start_loop()), self.block());
        self.scopes.push(done);
        self.range(address + 1, end);
        self.scopes.pop();
        match head {
            Some(head) => self.end_loop(head),
            None => self.jump(done),
        }
        self.resume(done);
    }
}

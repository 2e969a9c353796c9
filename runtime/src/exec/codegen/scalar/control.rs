//! Guards, scopes and loops, as branches.

use fief_lang::bytecode::{Address, Opcode, Register};

use super::Compiler;

impl Compiler<'_> {
    /// Whether the range that this instruction opens goes back to it.
    pub(super) fn repeats(&self, address: usize, end: usize) -> bool {
        self.kernel.code[end - 1].opcode == Opcode::Jump(Address::new(address))
    }

    pub(super) fn forget_flags_set_in(&mut self, addresses: std::ops::Range<usize>) {
        for instruction in &self.kernel.code[addresses] {
            if let Some(Register::Flag(flag)) = instruction.result {
                self.known[flag as usize] = None;
            }
        }
    }

    pub(super) fn forget_words_set_in(&mut self, addresses: std::ops::Range<usize>) {
        for instruction in &self.kernel.code[addresses] {
            if let Some(Register::Word(word)) = instruction.result {
                self.held[word as usize] = None;
            }
        }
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
        let head = repeats.then(|| self.start_loop());
        self.range(address + 1, end);
        match head {
            Some(head) => {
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

//! The values of a tile that are the same in every lane. Rust works them out before the code runs.

use fief_lang::bytecode::{Address, Kernel, Opcode, Operand, Register};
use fief_store::Word;

#[derive(Clone, Copy)]
pub enum Input {
    Constant(Word),
    /// An earlier uniform.
    Computed(usize),
}

/// In the order of the code.
#[derive(Default)]
pub struct Uniforms(pub Vec<(Address, Vec<Input>)>);

impl Uniforms {
    /// Those of some instructions. One that reads a register from before them is left out.
    pub fn of(kernel: &Kernel, addresses: impl Iterator<Item = usize>) -> Uniforms {
        let (mut uniforms, mut held) = (vec![], std::collections::HashMap::<Register, usize>::new());
        for (address, instruction) in addresses.map(|address| (address, &kernel.code[address])) {
            let input = |arg: &Operand| match *arg {
                Operand::Constant(word) => Some(Input::Constant(word)),
                Operand::Register(register) => held.get(&register).copied().map(Input::Computed),
            };
            let is_uniform = instruction.is_uniform
                && !matches!(instruction.opcode, Opcode::Uniform(fief_lang::bytecode::Uniform::Input(_)));
            let inputs: Option<Vec<Input>> =
                is_uniform.then(|| instruction.args.iter().map(input).collect()).flatten();
            let Some(result) = instruction.result else { continue };
            held.remove(&result);
            if let Some(inputs) = inputs {
                held.insert(result, uniforms.len());
                uniforms.push((Address::new(address), inputs));
            }
        }
        Uniforms(uniforms)
    }

    pub fn position(&self, address: usize) -> Option<usize> {
        self.0.binary_search_by_key(&address, |uniform| uniform.0.index()).ok()
    }
}

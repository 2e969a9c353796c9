//! Turns validated bytecode into machine code. Nothing here runs any.
//!
//! Generated code does what is common inline, and leaves all else to helpers or to the interpreter, so that it gives
//! the interpreter's results by construction. It is made for one world's layout: the widths of its columns, and the
//! sizes of its fixed tables.

pub mod layout;
pub mod scalar;
pub mod uniforms;
pub mod vector;

use fief_lang::bytecode::{Instruction, Kernel, Opcode};

/// A longer kernel would take more than a day's share of time to be handed to Cranelift.
pub const MOST_INSTRUCTIONS: usize = 3000;

/// Why a kernel is always interpreted, if it is.
pub fn obstacle(kernel: &Kernel) -> Option<String> {
    if kernel.code.len() > MOST_INSTRUCTIONS {
        return Some(format!("it has more than {MOST_INSTRUCTIONS} instructions"));
    }
    let is_long = |instruction: &Instruction| {
        let inputs =
            if let Opcode::Reduce(reduction) = &instruction.opcode { reduction.inputs.len() } else { 0 };
        instruction.args.len() + inputs > layout::MOST_ARGS
    };
    if kernel.code.iter().any(is_long) {
        return Some(format!(
            "it has a list, a text, a spawn or a selection of more than {} values",
            layout::MOST_ARGS
        ));
    }
    // A routine hands such a selection to the interpreter, and goes on.
    (!kernel.is_routine).then(|| obstacle_in(&kernel.code, false)).flatten().map(String::from)
}

/// The same for some of a tile's code, or the body of a reduction.
fn obstacle_in(code: &[Instruction], is_body: bool) -> Option<&'static str> {
    let mut end = 0;
    (0..).zip(code).find_map(|(address, instruction)| {
        let is_in_reduction = is_body || address < end;
        match &instruction.opcode {
            Opcode::Host(_) => return Some("it calls the host or a module, which takes rows in batches"),
            Opcode::Format(_) if is_in_reduction => return Some("it builds a text inside a selection"),
            Opcode::Reduce(reduction) => end = end.max(reduction.end),
            _ => {}
        }
        None
    })
}

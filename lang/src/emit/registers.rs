//! Packs the emitter's registers into few, so that a tile's values stay in cache, and tells each guard and
//! reduction which of them cross its border.

use foldhash::HashMap;
use indexmap::IndexSet;

use crate::bytecode::{Instruction, Kernel, Opcode, Operand, Register, RegisterType};

/// A guard over more code than this never packs its lanes, which keeps this pass linear.
const LONGEST_NARROWED: usize = 2000;
/// Moving one lane's value by itself, in the units of [`Opcode::cost`].
const SCATTERED_COST: u32 = 6;
/// A guess at how often a loop goes round.
const TURNS: u32 = 4;

/// The first and last instruction that need a register.
type Lifetimes = HashMap<Register, (usize, usize)>;

/// `types` are those of the emitter's registers.
pub fn allocate(mut code: Vec<Instruction>, types: &[RegisterType], narrows: bool) -> Kernel {
    let lifetimes = lifetimes(&code);
    describe_ranges(&mut code, &lifetimes, narrows);

    let mut ending: Vec<Vec<Register>> = vec![vec![]; code.len()];
    // By type: the registers that are free again.
    let mut free: [Vec<Register>; 3] = Default::default();
    let (mut words, mut flags) = (vec![], 0);
    let mut placed: HashMap<Register, Register> = HashMap::default();
    for (address, instruction) in code.iter().enumerate() {
        if let Some(result) = instruction.result {
            placed.entry(result).or_insert_with(|| {
                ending[lifetimes[&result].1].push(result);
                let ty = types[result.index()];
                free[ty as usize].pop().unwrap_or_else(|| {
                    if ty == RegisterType::Flag {
                        flags += 1;
                        Register::Flag(flags - 1)
                    } else {
                        words.push(ty);
                        Register::Word(words.len() as u32 - 1)
                    }
                })
            });
        }
        for register in ending[address].drain(..) {
            free[types[register.index()] as usize].push(placed[&register]);
        }
    }
    code.iter_mut().for_each(|instruction| rename(instruction, |register| *register = placed[register]));
    code.shrink_to_fit();
    let loops = code.iter().any(loops);
    Kernel { code, words, flags: flags as usize, loops, ..Kernel::default() }
}

fn loops(instruction: &Instruction) -> bool {
    match &instruction.opcode {
        Opcode::Host(call) => matches!(call.routine, crate::program::Routine::Formula(..)),
        opcode => matches!(opcode, Opcode::Reduce(_) | Opcode::Jump(_)),
    }
}

fn rename(instruction: &mut Instruction, mut rename: impl FnMut(&mut Register)) {
    for arg in &mut instruction.args {
        if let Operand::Register(register) = arg {
            rename(register);
        }
    }
    instruction.result.iter_mut().for_each(&mut rename);
    match instruction.opcode.minds_live() {
        true => rename(&mut instruction.live),
        false => instruction.live = Register::Flag(0),
    }
    match &mut instruction.opcode {
        Opcode::Guard(guard) => guard.inputs.iter_mut().chain(&mut guard.outputs).for_each(rename),
        Opcode::Reduce(reduction) => reduction.inputs.iter_mut().for_each(rename),
        _ => {}
    }
}

fn lifetimes(code: &[Instruction]) -> Lifetimes {
    let mut lifetimes = Lifetimes::default();
    for (address, instruction) in code.iter().enumerate() {
        for register in instruction.mentions() {
            lifetimes.entry(register).or_insert((address, address)).1 = address;
        }
        // What a loop takes from before it is needed again on the next turn.
        if let Opcode::Jump(top) = instruction.opcode {
            for register in code[top.index()..address].iter().flat_map(Instruction::mentions) {
                lifetimes.entry(register).and_modify(|life| {
                    if life.0 < top.index() {
                        life.1 = address;
                    }
                });
            }
        }
    }
    // So is what a reduction takes, where generated code runs it as a loop.
    for (address, instruction) in code.iter().enumerate() {
        let Opcode::Reduce(reduction) = &instruction.opcode else { continue };
        for register in code[address..reduction.end as usize].iter().flat_map(Instruction::reads) {
            lifetimes.entry(register).and_modify(|life| {
                if life.0 < address {
                    life.1 = life.1.max(reduction.end as usize - 1);
                }
            });
        }
    }
    lifetimes
}

fn describe_ranges(code: &mut [Instruction], lifetimes: &Lifetimes, narrows: bool) {
    for address in 0..code.len() {
        let (before, after) = code.split_at_mut(address + 1);
        let opener = &mut before[address];
        let range = |end: u32| &after[..end as usize - address - 1];
        let inputs = |range: &[Instruction]| -> IndexSet<Register> {
            range
                .iter()
                .flat_map(Instruction::mentions)
                .filter(|register| lifetimes[register].0 < address)
                .collect()
        };
        match &mut opener.opcode {
            Opcode::Reduce(reduction) => {
                let range = range(reduction.end);
                reduction.inputs = inputs(range).into_iter().collect();
                reduction.nested = range.iter().any(loops);
            }
            Opcode::Guard(guard) if narrows && range(guard.end).len() <= LONGEST_NARROWED => {
                let range = range(guard.end);
                let mut inputs = inputs(range);
                inputs.insert(opener.live);
                let changed = range.iter().filter_map(|instruction| instruction.result);
                let outlives = |register: &Register| lifetimes[register].1 >= guard.end as usize;
                let outputs: IndexSet<Register> =
                    changed.filter(|r| inputs.contains(r) && outlives(r)).collect();
                guard.narrow_below = narrow_below(range, inputs.len() + outputs.len());
                (guard.inputs, guard.outputs) = (inputs.into_iter().collect(), outputs.into_iter().collect());
            }
            _ => {}
        }
    }
}

/// The share of live lanes, in 256, at which packing them costs as much as it saves. At most a half, so
/// that packing within packing soon ends.
fn narrow_below(range: &[Instruction], crossing: usize) -> u32 {
    let turns =
        if range.iter().any(|instruction| matches!(instruction.opcode, Opcode::Jump(_))) { TURNS } else { 1 };
    let work = turns * range.iter().map(|instruction| instruction.opcode.cost()).sum::<u32>();
    let in_place =
        range.iter().filter(|instruction| matches!(instruction.opcode, Opcode::Row(_) | Opcode::Store(_)));
    let packing = SCATTERED_COST * (crossing as u32 + turns * in_place.count() as u32);
    (256 * work / (work + packing)).min(128)
}

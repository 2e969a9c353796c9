//! Remembers what is already in a register, so that it is worked out once.

use indexmap::IndexMap;

use crate::bytecode::{Opcode, Operand, Register, RowRead};

/// Finding what a write has made stale takes a scan, so the memory is kept short.
const MOST_REMEMBERED: usize = 64;

/// Each entry has its place in the order of noting.
pub type Known = IndexMap<(Opcode, Vec<Operand>), (usize, Register), foldhash::fast::RandomState>;

pub struct Subexpressions {
    enabled: bool,
    known: Known,
    noted: usize,
}

impl Subexpressions {
    pub fn new(enabled: bool) -> Subexpressions {
        Subexpressions { enabled, known: Known::default(), noted: 0 }
    }

    pub fn find(&self, opcode: &Opcode, args: &[Operand]) -> Option<Register> {
        if !is_shareable(opcode) {
            return None;
        }
        self.known.get(&(opcode.clone(), args.to_vec())).map(|&(_, register)| register)
    }

    /// Takes note of an instruction that was just emitted.
    pub fn note(&mut self, opcode: &Opcode, args: Vec<Operand>, result: Option<Register>) {
        match (opcode, result) {
            (Opcode::Store(column), _) => {
                self.known.retain(|(known, _), _| *known != Opcode::Row(RowRead::Own(*column)))
            }
            (Opcode::Do(_), _) => {
                self.known.retain(|(known, _), _| matches!(known, Opcode::Apply(_) | Opcode::Compare(_)))
            }
            (_, Some(result)) if self.enabled && is_shareable(opcode) => {
                if self.known.len() == MOST_REMEMBERED {
                    self.known.shift_remove_index(0);
                }
                self.known.insert((opcode.clone(), args), (self.noted, result));
                self.noted += 1;
            }
            _ => {}
        }
    }

    pub fn forget_uses_of(&mut self, register: Register) {
        self.known.retain(|(_, args), _| !args.contains(&Operand::Register(register)));
    }

    pub fn mark(&self) -> usize {
        self.noted
    }

    pub fn forget_since(&mut self, mark: usize) {
        self.known.retain(|_, &mut (place, _)| place < mark);
    }

    /// For a loop, whose later turns see its writes, or a reduction, whose lanes are others.
    pub fn start_afresh(&mut self) -> Known {
        std::mem::take(&mut self.known)
    }

    pub fn resume(&mut self, before: Known, still_holds: bool) {
        self.known = if still_holds { before } else { Known::default() };
    }
}

/// An instruction that can fault is never shared, since each place that meets a fault reports it.
fn is_shareable(opcode: &Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, Uniform(_) | Row(_) | Query(_) | Apply(_) | Compare(_) | Nth) && !opcode.can_fault()
}

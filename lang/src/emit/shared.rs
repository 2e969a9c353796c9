//! Remembers what is already in a register, so that it is worked out once.

use indexmap::IndexMap;

use crate::bytecode::{Action, Operand, Register, RowRead};

/// Finding what a write has made stale takes a scan, so the memory is kept short.
const MOST_REMEMBERED: usize = 64;

/// Each entry has its place in the order of noting.
pub type Known = IndexMap<(Action, Vec<Operand>), (usize, Register), foldhash::fast::RandomState>;

pub struct Shared {
    enabled: bool,
    known: Known,
    noted: usize,
}

impl Shared {
    pub fn new(enabled: bool) -> Shared {
        Shared { enabled, known: Known::default(), noted: 0 }
    }

    pub fn find(&self, action: &Action, args: &[Operand]) -> Option<Register> {
        if !is_shareable(action) {
            return None;
        }
        self.known.get(&(action.clone(), args.to_vec())).map(|&(_, register)| register)
    }

    /// Takes note of an instruction that was just emitted.
    pub fn note(&mut self, action: &Action, args: Vec<Operand>, result: Option<Register>) {
        match (action, result) {
            (Action::Store(column), _) => {
                self.known.retain(|(known, _), _| *known != Action::Row(RowRead::Own(*column)))
            }
            (Action::Do(_), _) => {
                self.known.retain(|(known, _), _| matches!(known, Action::Apply(_) | Action::Compare(_)))
            }
            (_, Some(result)) if self.enabled && is_shareable(action) => {
                if self.known.len() == MOST_REMEMBERED {
                    self.known.shift_remove_index(0);
                }
                self.known.insert((action.clone(), args), (self.noted, result));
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
fn is_shareable(action: &Action) -> bool {
    use Action::*;
    matches!(action, Given(_) | Row(_) | Query(_) | Apply(_) | Compare(_) | Nth) && !action.can_fault()
}

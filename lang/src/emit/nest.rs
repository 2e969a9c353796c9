//! Flat code as a tree of ranges, in which passes can add, drop and move instructions without minding addresses.

use crate::bytecode::{Address, Instruction, Opcode, Register};
use crate::ir::deeper;
use foldhash::HashSet;

/// An instruction, with the range that it covers.
pub struct Item {
    pub instruction: Instruction,
    pub covered: Vec<Item>,
}

impl Item {
    /// Visits its instructions in order.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Instruction)) {
        visit(&self.instruction);
        self.covered.iter().for_each(|item| deeper(|| item.walk(visit)));
    }
}

pub fn nest(code: Vec<Instruction>) -> Vec<Item> {
    fn up_to(end: usize, code: &mut std::vec::IntoIter<Instruction>, total: usize) -> Vec<Item> {
        let mut items = vec![];
        while total - code.len() < end
            && let Some(instruction) = code.next()
        {
            let covered = instruction.opcode.end().map(|end| deeper(|| up_to(end as usize, code, total)));
            items.push(Item { instruction, covered: covered.unwrap_or_default() });
        }
        items
    }
    let total = code.len();
    up_to(total, &mut code.into_iter(), total)
}

pub fn flatten(items: Vec<Item>, code: &mut Vec<Instruction>) {
    let opener = code.len().saturating_sub(1);
    for Item { mut instruction, covered } in items {
        // A loop is a range that ends by going back to its start.
        if let Opcode::Jump(top) = &mut instruction.opcode {
            *top = Address::new(opener);
        }
        let address = code.len();
        code.push(instruction);
        deeper(|| flatten(covered, code));
        let end = code.len() as u32;
        code[address].opcode.cover_up_to(end);
    }
}

/// Drops what only sets a register that nothing reads afterwards. `needed` are those read after these items.
pub fn prune(items: &mut Vec<Item>, needed: &mut HashSet<Register>) {
    if items.last().is_some_and(|item| matches!(item.instruction.opcode, Opcode::Jump(_))) {
        items.iter().for_each(|item| item.walk(&mut |instruction| needed.extend(instruction.reads())));
    }
    items.reverse();
    items.retain_mut(|Item { instruction, covered }| {
        deeper(|| prune(covered, needed));
        let is_idle = match instruction.opcode {
            Opcode::Guard(_) | Opcode::Scope(_) => covered.is_empty(),
            Opcode::Lanes | Opcode::Deferred => false,
            ref opcode => !opcode.can_fault() && instruction.result.is_some_and(|set| !needed.contains(&set)),
        };
        if !is_idle {
            needed.extend(instruction.reads());
        }
        !is_idle
    });
    items.reverse();
}

//! Finds branches whose two sides store to the same columns. No lane takes both, so their code can be dealt
//! together, and each pair of stores made one.

use fief_store::{Schema, ValueType};

use crate::bytecode::{Opcode, Operand, Register};
use crate::emit::nest::Item;

/// A longer side is worth skipping where no lane takes it.
const LONGEST_SIDE: usize = 16;

pub struct Arms<'a> {
    /// The lanes of both sides.
    pub live: Register,
    pub condition: Register,
    /// The side that the condition picks comes first. Each is a run of parts that end in a store.
    pub sides: [Vec<&'a [Item]>; 2],
    /// How many items the branch takes, with the two that make its masks.
    pub length: usize,
}

/// The branch that these items start with.
pub fn arms<'a>(items: &'a [Item], schema: &Schema) -> Option<Arms<'a>> {
    let ([first, second], mut rest) = items.split_first_chunk()?;
    let masks = [&first.instruction, &second.instruction];
    let is_negated = match masks.map(|mask| &mask.opcode) {
        [Opcode::And, Opcode::AndNot] => false,
        [Opcode::AndNot, Opcode::And] => true,
        _ => return None,
    };
    let [Operand::Register(live), Operand::Register(condition)] = *masks[0].args else { return None };
    let is_fresh = |result| result != Some(live) && result != Some(condition);
    if masks[0].args != masks[1].args || !masks.iter().all(|mask| is_fresh(mask.result)) {
        return None;
    }
    let mut sides = [side(&mut rest, masks[0].result?)?, side(&mut rest, masks[1].result?)?];
    sides.rotate_left(is_negated.into());
    let stored = |part: &&[Item]| match part[part.len() - 1].instruction.opcode {
        Opcode::Store(column) if schema[column].ty == ValueType::Num => Some(column),
        _ => None,
    };
    let [yes, no] = sides.each_ref().map(|side| side.iter().map(stored).collect::<Option<Vec<_>>>());
    (yes? == no?).then_some(Arms { live, condition, sides, length: items.len() - rest.len() })
}

/// Takes the code for these lanes from the front of the items, if it is short and has no branch.
fn side<'a>(items: &mut &'a [Item], lanes: Register) -> Option<Vec<&'a [Item]>> {
    let count = items.iter().take_while(|item| item.instruction.live == lanes).count();
    let side = match items.split_off(..count)? {
        [guard] if matches!(guard.instruction.opcode, Opcode::Guard(_)) => &guard.covered,
        side => side,
    };
    let is_plain =
        |item: &Item| matches!(item.instruction.opcode, Opcode::Row(_) | Opcode::Apply(_) | Opcode::Store(_));
    ((1..=LONGEST_SIDE).contains(&side.len()) && side.iter().all(is_plain))
        .then(|| side.split_inclusive(|item| matches!(item.instruction.opcode, Opcode::Store(_))).collect())
}

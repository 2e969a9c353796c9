//! Finds the stretches of code that can run as one pass, and covers each with an [`Opcode::Fuse`].

use fief_stdlib::Op;
use fief_stdlib::fused::Code;
use fief_store::{ColumnId, Schema, ValueType};
use foldhash::{HashMap, HashSet};

use super::nest::Item;
use super::ranges::Ranges;
use super::steps::fusion;
use crate::bytecode::{Instruction, Opcode, Pipeline, Register, RowRead};
use crate::ir::deeper;

/// A longer branch is left to its guard, which can pack its lanes.
const LONGEST_BRANCH: usize = 64;
const LONGEST_STRETCH: usize = 256;

/// What is known of a whole kernel's registers.
pub struct Registers<'a> {
    pub schema: &'a Schema,
    /// How many instructions name each.
    pub mentions: HashMap<Register, usize>,
    /// Those that an own column is read through, in place. A reduction's lanes have none.
    pub own: HashMap<Register, ColumnId>,
    pub ranges: Ranges,
}

/// With `one_lane`, only the reductions have tiles to work on.
pub fn fuse(items: Vec<Item>, schema: &Schema, one_lane: bool) -> Vec<Item> {
    let mut registers =
        Registers { schema, mentions: mentions(&items), own: HashMap::default(), ranges: Ranges::default() };
    items.iter().for_each(|item| item.walk(&mut |instruction| registers.note(instruction)));
    registers.fuse(items, one_lane)
}

pub fn mentions(items: &[Item]) -> HashMap<Register, usize> {
    let mut mentions = HashMap::default();
    for item in items {
        item.walk(&mut |instruction| {
            instruction.mentions().for_each(|register| *mentions.entry(register).or_default() += 1)
        });
    }
    mentions
}

/// A stretch that is being gathered.
#[derive(Default)]
struct Stretch {
    items: Vec<Item>,
    written: HashSet<Register>,
    /// Sums of messages, which wait until it ends so as not to cut it short.
    additions: Vec<Item>,
}

impl Stretch {
    fn changes_world(&self) -> bool {
        let mut changes = !self.additions.is_empty();
        for item in &self.items {
            item.walk(&mut |instruction| changes |= instruction.opcode.changes_world());
        }
        changes
    }
}

impl Registers<'_> {
    fn note(&mut self, instruction: &Instruction) {
        let Some(result) = instruction.result else { return };
        self.ranges.note(instruction, self.schema);
        if let Opcode::Row(RowRead::Own(column)) = instruction.opcode
            && self.schema.holds_words(column)
        {
            self.own.insert(result, column);
        }
    }

    fn fuse(&mut self, items: Vec<Item>, one_lane: bool) -> Vec<Item> {
        let (mut out, mut stretch) = (vec![], Stretch::default());
        let may_pipeline = !one_lane && items.iter().all(|item| self.may_pipeline(item));
        for mut item in items {
            if !one_lane && self.can_go_before(&item.instruction, Some(&stretch)) {
                out.push(item);
            } else if !one_lane && matches!(item.instruction.opcode, Opcode::Add(_)) {
                stretch.additions.push(item);
                if stretch.additions.len() == Pipeline::MOST_SUMS {
                    self.end(&mut stretch, may_pipeline, &mut out);
                }
            } else if !one_lane && self.is_fusable(&item, &mut { LONGEST_BRANCH }) {
                if stretch.additions.iter().any(|addition| self.changes(&item, &addition.instruction)) {
                    self.end(&mut stretch, may_pipeline, &mut out);
                }
                self.move_out(&mut item.covered, &mut out);
                item.walk(&mut |instruction| stretch.written.extend(instruction.result));
                stretch.items.push(item);
                if stretch.items.len() == LONGEST_STRETCH {
                    self.end(&mut stretch, may_pipeline, &mut out);
                }
            } else {
                self.end(&mut stretch, may_pipeline, &mut out);
                let is_reduction = matches!(item.instruction.opcode, Opcode::Reduce(_));
                let own = is_reduction.then(|| std::mem::take(&mut self.own));
                item.covered = deeper(|| self.fuse(item.covered, one_lane && !is_reduction));
                if let Some(own) = own {
                    self.own = own;
                }
                out.push(item);
            }
        }
        self.end(&mut stretch, may_pipeline, &mut out);
        out
    }

    fn end(&self, stretch: &mut Stretch, may_pipeline: bool, out: &mut Vec<Item>) {
        let Stretch { items, additions, .. } = std::mem::take(stretch);
        self.cover(items, may_pipeline, out);
        out.extend(additions);
    }

    /// Whether it could stand in a pipeline, where even one plain operation must be a step.
    fn may_pipeline(&self, Item { instruction, .. }: &Item) -> bool {
        use Opcode::*;
        matches!(instruction.opcode, Lanes | Yield | Uniform(_) | Add(_) | Raise { .. })
            || matches!(instruction.opcode, Row(read) if !matches!(read, RowRead::Subject | RowRead::Variable(_)))
            || instruction.is_uniform
            || self.is_step(instruction)
    }

    /// Whether it changes what an instruction reads.
    fn changes(&self, item: &Item, reader: &Instruction) -> bool {
        let mut changes = false;
        item.walk(&mut |Instruction { opcode, result, .. }| {
            let is_stored =
                |read| matches!(opcode, Opcode::Store(column) if self.own.get(&read) == Some(column));
            changes |= reader.reads().any(|read| Some(read) == *result || is_stored(read));
        });
        changes
    }

    /// Whether it needs nothing from the stretch that it stands in. Without one, whether it never could.
    fn can_go_before(&self, instruction: &Instruction, stretch: Option<&Stretch>) -> bool {
        match instruction.opcode {
            Opcode::Row(RowRead::Own(column)) => !self.schema.holds_words(column),
            Opcode::Uniform(_) | Opcode::Row(RowRead::Subject | RowRead::Column(_) | RowRead::Group(_)) => {
                true
            }
            Opcode::Apply(_) | Opcode::Compare(_) if !instruction.is_uniform && self.is_step(instruction) => {
                false
            }
            // What a lane does before it ends must stand.
            Opcode::Raise { may_end: true } if stretch.is_some_and(Stretch::changes_world) => false,
            Opcode::Apply(_)
            | Opcode::Compare(_)
            | Opcode::Query(_)
            | Opcode::Row(_)
            | Opcode::Raise { .. } => {
                (!instruction.opcode.can_fault()
                    || matches!(instruction.opcode, Opcode::Raise { .. })
                    || instruction.is_uniform)
                    && stretch.is_some_and(|stretch| {
                        instruction.reads().all(|read| !stretch.written.contains(&read))
                    })
            }
            _ => false,
        }
    }

    fn is_step(&self, instruction: &Instruction) -> bool {
        match instruction.opcode {
            Opcode::Row(RowRead::Own(column)) => self.schema.holds_words(column),
            Opcode::Apply(op) => {
                Code::of_operation(op).is_some() || Code::of_clamp(op).is_some() || op == Op::Lerp
            }
            Opcode::Compare(comparison) => Code::of_comparison(comparison).is_some(),
            Opcode::And | Opcode::Or | Opcode::AndNot | Opcode::Select | Opcode::Copy => true,
            Opcode::Move => matches!(instruction.result, Some(Register::Word(_))),
            Opcode::Store(column) => {
                self.schema.holds_words(column)
                    && matches!(self.schema[column].ty, ValueType::Int | ValueType::Num)
            }
            _ => false,
        }
    }

    fn is_fusable(&self, item: &Item, room: &mut usize) -> bool {
        if !matches!(item.instruction.opcode, Opcode::Guard(_)) {
            return self.is_step(&item.instruction);
        }
        item.covered.iter().all(|item| {
            let has_room = room.checked_sub(1).map(|less| *room = less).is_some();
            has_room && (self.can_go_before(&item.instruction, None) || self.is_fusable(item, room))
        })
    }

    /// Takes out of a branch what is not a step.
    fn move_out(&self, items: &mut Vec<Item>, out: &mut Vec<Item>) {
        out.extend(items.extract_if(.., |item| self.can_go_before(&item.instruction, None)));
        items.iter_mut().for_each(|item| self.move_out(&mut item.covered, out));
    }

    fn cover(&self, mut items: Vec<Item>, may_pipeline: bool, out: &mut Vec<Item>) {
        if gain(&items) < if may_pipeline { 1 } else { 2 } {
            return out.extend(items);
        }
        match fusion(&items, self) {
            Some(fusion) => {
                let opcode = Opcode::Fuse(Box::new(fusion));
                let instruction = Instruction {
                    opcode,
                    result: None,
                    args: [].into(),
                    is_uniform: false,
                    ..items[0].instruction
                };
                out.push(Item { instruction, covered: items });
            }
            None if items.len() == 1 => out.extend(items),
            None => {
                let second_half = items.split_off(items.len() / 2);
                self.cover(items, may_pipeline, out);
                self.cover(second_half, may_pipeline, out);
            }
        }
    }
}

/// Tile by tile, one plain operation has nothing to gain. What works with masks has.
fn gain(items: &[Item]) -> u32 {
    let mut gain = 0;
    for item in items {
        item.walk(&mut |instruction| match instruction.opcode {
            Opcode::Apply(_) | Opcode::Select | Opcode::Move => gain += 1,
            Opcode::Compare(_) | Opcode::Store(_) => gain += 2,
            _ => {}
        });
    }
    gain
}

//! Finds the stretches of code that can run as one pass, and covers each with an [`Action::Fuse`].

use fief_stdlib::fused::Code;
use fief_stdlib::maths::LERP;
use fief_store::{ColumnId, Schema, ValueType};
use foldhash::{HashMap, HashSet};

use super::magnitude::Magnitudes;
use super::nest::Item;
use super::steps::fusion;
use crate::bytecode::{Action, Flow, Instruction, Register, RowRead};
use crate::tree::deeper;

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
    pub magnitudes: Magnitudes,
}

/// With `one_lane`, only the reductions have tiles to work on.
pub fn fuse(items: Vec<Item>, schema: &Schema, one_lane: bool) -> Vec<Item> {
    let mut registers = Registers {
        schema,
        mentions: mentions(&items),
        own: HashMap::default(),
        magnitudes: Magnitudes::default(),
    };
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
            item.walk(&mut |instruction| changes |= instruction.action.changes_world());
        }
        changes
    }
}

impl Registers<'_> {
    fn note(&mut self, instruction: &Instruction) {
        let Some(result) = instruction.result else { return };
        self.magnitudes.note(instruction, self.schema);
        if let Action::Row(RowRead::Own(column)) = instruction.action
            && self.schema.holds_words(column)
        {
            self.own.insert(result, column);
        }
    }

    fn fuse(&mut self, items: Vec<Item>, one_lane: bool) -> Vec<Item> {
        let (mut out, mut stretch) = (vec![], Stretch::default());
        let may_flow = !one_lane && items.iter().all(|item| self.may_flow(item));
        for mut item in items {
            if !one_lane && self.can_go_before(&item.instruction, Some(&stretch)) {
                out.push(item);
            } else if !one_lane && matches!(item.instruction.action, Action::Add(_)) {
                stretch.additions.push(item);
                if stretch.additions.len() == Flow::MOST_SUMS {
                    self.end(&mut stretch, may_flow, &mut out);
                }
            } else if !one_lane && self.is_fusable(&item, &mut { LONGEST_BRANCH }) {
                if stretch.additions.iter().any(|addition| self.changes(&item, &addition.instruction)) {
                    self.end(&mut stretch, may_flow, &mut out);
                }
                self.move_out(&mut item.covered, &mut out);
                item.walk(&mut |instruction| stretch.written.extend(instruction.result));
                stretch.items.push(item);
                if stretch.items.len() == LONGEST_STRETCH {
                    self.end(&mut stretch, may_flow, &mut out);
                }
            } else {
                self.end(&mut stretch, may_flow, &mut out);
                let is_reduction = matches!(item.instruction.action, Action::Reduce(_));
                let own = is_reduction.then(|| std::mem::take(&mut self.own));
                item.covered = deeper(|| self.fuse(item.covered, one_lane && !is_reduction));
                if let Some(own) = own {
                    self.own = own;
                }
                out.push(item);
            }
        }
        self.end(&mut stretch, may_flow, &mut out);
        out
    }

    fn end(&self, stretch: &mut Stretch, may_flow: bool, out: &mut Vec<Item>) {
        let Stretch { items, additions, .. } = std::mem::take(stretch);
        self.cover(items, may_flow, out);
        out.extend(additions);
    }

    /// Whether it could stand in a flow, where even one plain operation must be a step.
    fn may_flow(&self, Item { instruction, .. }: &Item) -> bool {
        use Action::*;
        matches!(instruction.action, Lanes | Yield | Given(_) | Add(_) | Blame { .. })
            || matches!(instruction.action, Row(read) if !matches!(read, RowRead::Subject | RowRead::Variable(_)))
            || instruction.is_uniform
            || self.is_step(instruction)
    }

    /// Whether it changes what an instruction reads.
    fn changes(&self, item: &Item, reader: &Instruction) -> bool {
        let mut changes = false;
        item.walk(&mut |Instruction { action, result, .. }| {
            let is_stored =
                |read| matches!(action, Action::Store(column) if self.own.get(&read) == Some(column));
            changes |= reader.reads().any(|read| Some(read) == *result || is_stored(read));
        });
        changes
    }

    /// Whether it needs nothing from the stretch that it stands in. Without one, whether it never could.
    fn can_go_before(&self, instruction: &Instruction, stretch: Option<&Stretch>) -> bool {
        match instruction.action {
            Action::Row(RowRead::Own(column)) => !self.schema.holds_words(column),
            Action::Given(_) | Action::Row(RowRead::Subject | RowRead::Column(_) | RowRead::Group(_)) => true,
            Action::Apply(_) | Action::Compare(_) if !instruction.is_uniform && self.is_step(instruction) => {
                false
            }
            // What a lane does before it ends must stand.
            Action::Blame { may_end: true } if stretch.is_some_and(Stretch::changes_world) => false,
            Action::Apply(_)
            | Action::Compare(_)
            | Action::Query(_)
            | Action::Row(_)
            | Action::Blame { .. } => {
                (!instruction.action.can_fault()
                    || matches!(instruction.action, Action::Blame { .. })
                    || instruction.is_uniform)
                    && stretch.is_some_and(|stretch| {
                        instruction.reads().all(|read| !stretch.written.contains(&read))
                    })
            }
            _ => false,
        }
    }

    fn is_step(&self, instruction: &Instruction) -> bool {
        match instruction.action {
            Action::Row(RowRead::Own(column)) => self.schema.holds_words(column),
            Action::Apply(op) => {
                Code::of_operation(op).is_some() || Code::of_clamp(op).is_some() || op == &LERP
            }
            Action::Compare(comparison) => Code::of_comparison(comparison).is_some(),
            Action::And | Action::Or | Action::Without | Action::Select | Action::Copy => true,
            Action::Move => matches!(instruction.result, Some(Register::Word(_))),
            Action::Store(column) => {
                self.schema.holds_words(column)
                    && matches!(self.schema[column].ty, ValueType::Int | ValueType::Num)
            }
            _ => false,
        }
    }

    fn is_fusable(&self, item: &Item, room: &mut usize) -> bool {
        if !matches!(item.instruction.action, Action::Guard(_)) {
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

    fn cover(&self, mut items: Vec<Item>, may_flow: bool, out: &mut Vec<Item>) {
        if gain(&items) < if may_flow { 1 } else { 2 } {
            return out.extend(items);
        }
        match fusion(&items, self) {
            Some(fusion) => {
                let action = Action::Fuse(Box::new(fusion));
                let instruction = Instruction {
                    action,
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
                self.cover(items, may_flow, out);
                self.cover(second_half, may_flow, out);
            }
        }
    }
}

/// Tile by tile, one plain operation has nothing to gain. What works with masks has.
fn gain(items: &[Item]) -> u32 {
    let mut gain = 0;
    for item in items {
        item.walk(&mut |instruction| match instruction.action {
            Action::Apply(_) | Action::Select | Action::Move => gain += 1,
            Action::Compare(_) | Action::Store(_) => gain += 2,
            _ => {}
        });
    }
    gain
}

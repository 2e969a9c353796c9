//! Writes a stretch of instructions as fused steps, which work on one running value.

use std::collections::{HashMap, HashSet};

use fief_stdlib::fused::{Code, MOST_PLACES, Source, Step};
use fief_store::{Bounds, ColumnId, ValueType};
use indexmap::IndexSet;

use super::fuse::{Registers, mentions};
use super::nest::Item;
use crate::bytecode::{Action, Binding, Fusion, Instruction, Operand, Register, RowRead};
use crate::source::Span;

/// Truth tables of a step's two flags.
const FIRST: u8 = 0b1100;
const SECOND: u8 = 0b1010;

/// Until they are packed, temporaries are numbered apart from the other places.
const FIRST_TEMP: u32 = 1 << 16;

/// `None` if it needs too many places.
pub fn fusion(items: &[Item], registers: &Registers) -> Option<Fusion> {
    let inside = mentions(items);
    let is_known_outside = |register: Register| inside[&register] < registers.mentions[&register];
    let mut writer = Writer {
        registers,
        bindings: IndexSet::new(),
        sources: HashMap::new(),
        in_hand: vec![],
        steps: vec![],
        spans: vec![],
    };
    let (mut own, mut read, mut reloads) = (vec![], HashSet::new(), vec![]);
    let mut written: Vec<(Register, bool)> = vec![];
    for item in items {
        item.walk(&mut |instruction| {
            own.extend(instruction.mentions().filter_map(|register| registers.own.get(&register).copied()));
            read.extend(instruction.reads());
            match (&instruction.action, instruction.result) {
                (Action::Store(column), _) => own.push(*column),
                (Action::Row(RowRead::Own(column)), Some(result)) => {
                    reloads.extend(is_known_outside(result).then_some((result, *column)));
                }
                (_, Some(result @ Register::Word(_))) if !written.iter().any(|known| known.0 == result) => {
                    // A copy within a branch leaves the lanes that skip it as they were.
                    let is_copy = instruction.action == Action::Copy && !item.covered.is_empty();
                    written.push((result, read.contains(&result) || is_copy && is_known_outside(result)));
                }
                _ => {}
            }
        });
    }
    own.sort_unstable();
    writer.bindings.extend(own.into_iter().map(Binding::Own));
    for (temp, (register, has_earlier_value)) in (0..).zip(written) {
        let source = if is_known_outside(register) {
            writer.bind(Binding::Output(register))
        } else {
            Source::Place(FIRST_TEMP + temp)
        };
        if has_earlier_value {
            let earlier = writer.bind(Binding::Input(register));
            writer.load(earlier);
            writer.save(source);
        }
        writer.sources.insert(register, source);
    }
    items.iter().for_each(|item| writer.item(item));

    let Writer { bindings, mut steps, spans, .. } = writer;
    drop_unread_saves(&mut steps);
    let mut bindings: Vec<Binding> = bindings.into_iter().collect();
    pack_temps(&mut steps, &mut bindings);
    let mut stores = IndexSet::new();
    let mut flags = IndexSet::new();
    for item in items {
        item.walk(&mut |instruction| match (&instruction.action, instruction.result) {
            (Action::Store(column), _) => _ = stores.insert(*column),
            (_, Some(flag @ Register::Flag(_))) => _ = flags.insert(flag),
            _ => {}
        });
    }
    let (stores, flags) = (stores.into_iter().collect(), flags.into_iter().collect());
    (bindings.len() <= MOST_PLACES).then_some(Fusion {
        end: 0,
        steps,
        bindings,
        spans,
        reloads,
        stores,
        flags,
    })
}

struct Writer<'a> {
    registers: &'a Registers<'a>,
    bindings: IndexSet<Binding>,
    /// Where the registers that the stretch sets are kept.
    sources: HashMap<Register, Source>,
    /// All that the running value equals.
    in_hand: Vec<Source>,
    steps: Vec<Step>,
    spans: Vec<Span>,
}

impl Writer<'_> {
    fn bind(&mut self, binding: Binding) -> Source {
        Source::Place(self.bindings.insert_full(binding).0 as u32)
    }

    fn source(&mut self, operand: Operand) -> Source {
        match operand {
            Operand::Constant(word) => Source::Constant(word),
            Operand::Register(register) => {
                match (self.sources.get(&register), self.registers.own.get(&register)) {
                    (Some(&source), _) => source,
                    (None, Some(&column)) => self.bind(Binding::Own(column)),
                    (None, None) => self.bind(Binding::Input(register)),
                }
            }
        }
    }

    fn push(&mut self, code: Code, operand: Source) -> &mut Step {
        let site = self.spans.len().saturating_sub(1) as u32;
        let is_first_use = self.steps.iter().all(|step| step.operand != operand);
        let (reads, sets) = ([Step::NO_FLAG; 2], Step::NO_FLAG);
        self.steps.push_mut(Step { code, operand, reads, sets, is_first_use, site })
    }

    fn load(&mut self, source: Source) {
        if !self.in_hand.contains(&source) {
            self.push(Code::Load, source);
            self.in_hand = vec![source];
        }
    }

    fn save(&mut self, source: Source) {
        self.push(Code::Save, source);
        self.in_hand.push(source);
    }

    /// A step that changes the running value.
    fn work(&mut self, code: Code, operand: Source) -> &mut Step {
        self.in_hand.clear();
        self.push(code, operand)
    }

    /// Brings one of two values into hand. Gives the code for that side, and the other value.
    fn with_either(&mut self, [left, right]: [Operand; 2], [straight, swapped]: [Code; 2]) -> (Code, Source) {
        let (left, right) = (self.source(left), self.source(right));
        let prefers_right = self.in_hand.contains(&right) || matches!(left, Source::Constant(_));
        let swaps = prefers_right && !self.in_hand.contains(&left);
        self.load(if swaps { right } else { left });
        if swaps { (swapped, left) } else { (straight, right) }
    }

    fn item(&mut self, Item { instruction, covered }: &Item) {
        let (args, live) = (&*instruction.args, instruction.live.index() as u32);
        let none = Source::Constant(0);
        self.spans.push(instruction.span);
        match (&instruction.action, instruction.result) {
            (Action::Row(_), _) => return,
            (Action::Guard(_), _) => return self.branch(live, covered),
            (Action::Store(column), _) => return self.store(*column, args[0], live),
            (Action::Compare(comparison), Some(flag)) => {
                let codes = Code::of_comparison(*comparison).expect("only steps are fused");
                let (code, other) = self.with_either([args[0], args[1]], codes);
                return self.push(code, other).sets = flag.index() as u32;
            }
            (_, Some(flag @ Register::Flag(_))) => return self.logic(instruction, flag),
            (Action::Apply(op), _) => match (Code::of_operation(op), args) {
                (Some(codes), &[left, right]) => {
                    let (code, other) = self.with_either([left, right], codes);
                    self.work(code, other).reads[0] = live;
                }
                (codes, _) => {
                    let value = self.source(args[0]);
                    self.load(value);
                    codes.into_iter().for_each(|[code, _]| self.work(code, none).reads[0] = live);
                    for (code, &bound) in Code::of_clamp(op).into_iter().flatten().zip(&args[1..]) {
                        let bound = self.source(bound);
                        self.work(code, bound);
                    }
                }
            },
            (Action::Select, _) => self.choose(args[0], [args[1], args[2]]),
            (Action::Move, Some(register)) => {
                self.choose(Operand::Register(instruction.live), [args[0], Operand::Register(register)])
            }
            _ => {
                let value = self.source(args[0]);
                self.load(value);
            }
        }
        if let Some(result) = instruction.result {
            self.save(self.sources[&result]);
        }
    }

    fn branch(&mut self, live: u32, covered: &[Item]) {
        let (skip, before) = (self.steps.len(), self.in_hand.clone());
        self.push(Code::Skip(0), Source::Constant(0)).reads[0] = live;
        covered.iter().for_each(|item| self.item(item));
        self.steps[skip].code = Code::Skip((self.steps.len() - skip - 1) as u16);
        self.in_hand.retain(|source| before.contains(source));
    }

    fn choose(&mut self, flag: Operand, [yes, no]: [Operand; 2]) {
        match flag {
            Operand::Constant(flag) => {
                let chosen = self.source(if flag == 0 { no } else { yes });
                self.load(chosen);
            }
            Operand::Register(flag) => {
                let (code, other) = self.with_either([yes, no], [Code::Choose, Code::ChooseSwapped]);
                self.work(code, other).reads[0] = flag.index() as u32;
            }
        }
    }

    fn logic(&mut self, instruction: &Instruction, result: Register) {
        let side = |position: usize, table: u8| match instruction.args.get(position) {
            Some(Operand::Register(flag)) => (flag.index() as u32, table),
            Some(Operand::Constant(1)) => (result.index() as u32, !0),
            _ => (result.index() as u32, 0),
        };
        let ((first, a), (second, b)) = (side(0, FIRST), side(1, SECOND));
        let table = match instruction.action {
            Action::And => a & b,
            Action::Or => a | b,
            Action::Without => a & !b,
            _ => a,
        };
        let step = self.push(Code::logic(table), Source::Constant(0));
        (step.reads, step.sets) = ([first, second], result.index() as u32);
    }

    fn store(&mut self, column: ColumnId, value: Operand, mut live: u32) {
        let (value, place) = (self.source(value), self.bind(Binding::Own(column)));
        let declared = &self.registers.schema[column];
        self.load(value);
        match declared.bounds {
            Bounds::None => {}
            Bounds::Int(low, high) => {
                self.work(Code::MaxInt, Source::Constant(low.cast_unsigned()));
                self.work(Code::MinInt, Source::Constant(high.cast_unsigned()));
            }
            Bounds::Num(low, high) => {
                let step = self.push(Code::Storable, Source::Constant(0));
                (step.reads[0], step.sets) = (live, Step::SPARE_FLAG);
                live = Step::SPARE_FLAG;
                for (code, bound) in [(Code::MaxNum, low), (Code::MinNum, high)] {
                    if bound.is_finite() {
                        self.work(code, Source::Constant(bound.to_bits()));
                    }
                }
            }
        }
        let is_unchecked = declared.ty == ValueType::Num && declared.bounds == Bounds::None;
        self.push(if is_unchecked { Code::StoreNum } else { Code::Store }, place).reads[0] = live;
        self.in_hand.retain(|&source| source != place);
    }
}

/// Most values are used only by the next step, straight from the hand.
fn drop_unread_saves(steps: &mut Vec<Step>) {
    let read: HashSet<Source> =
        steps.iter().filter(|step| step.code != Code::Save).map(|step| step.operand).collect();
    let is_kept =
        |step: &Step| !matches!(step.operand, Source::Place(FIRST_TEMP..)) || read.contains(&step.operand);
    for position in 0..steps.len() {
        if let Code::Skip(count) = steps[position].code {
            let kept = steps[position + 1..][..count.into()].iter().filter(|step| is_kept(step));
            steps[position].code = Code::Skip(kept.count() as u16);
        }
    }
    steps.retain(is_kept);
}

/// Lets temporaries that are not needed at once share a place.
fn pack_temps(steps: &mut [Step], bindings: &mut Vec<Binding>) {
    let last_use: HashMap<Source, usize> = steps.iter().map(|step| step.operand).zip(0..).collect();
    let (mut placed, mut spare) = (HashMap::new(), vec![]);
    for (position, step) in steps.iter_mut().enumerate() {
        let Source::Place(temp @ FIRST_TEMP..) = step.operand else { continue };
        let place = *placed.entry(temp).or_insert_with(|| {
            spare.pop().unwrap_or_else(|| {
                bindings.push(Binding::Temporary);
                bindings.len() as u32 - 1
            })
        });
        spare.extend((last_use[&step.operand] == position).then_some(place));
        step.operand = Source::Place(place);
    }
}

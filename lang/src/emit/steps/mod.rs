//! Writes a stretch of instructions as fused steps.

mod formula;
mod if_conversion;
mod nums;
mod stores;
mod tidy;

use fief_stdlib::fused::{Check, Code, FusedStep, MOST_PLACES};
use fief_stdlib::{Kind, Op};
use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::fuse::{Registers, mentions};
use super::nest::Item;
use crate::bytecode::{Binding, Fusion, Instruction, Opcode, Operand, Register, RowRead};
use crate::source::Span;
use formula::Formula;
use if_conversion::arms;
use tidy::{FIRST_TEMP, drop_idle_logic, pack_temps};

/// Truth tables of a step's two flags.
const FIRST: u8 = 0b1100;
const SECOND: u8 = 0b1010;

/// `None` if it needs too many places.
pub fn fusion(items: &[Item], registers: &Registers) -> Option<Fusion> {
    let inside = mentions(items);
    let is_known_outside = |register: Register| inside[&register] < registers.mentions[&register];
    let mut writer = Writer {
        registers,
        bindings: IndexSet::new(),
        places: HashMap::default(),
        waiting: IndexMap::new(),
        read_once: HashSet::default(),
        temps: 0,
        steps: vec![],
        first_unskipped: 0,
        spans: vec![],
    };
    let (mut own, mut read, mut reloads) = (vec![], HashSet::default(), vec![]);
    let mut written: Vec<(Register, bool)> = vec![];
    for item in items {
        item.walk(&mut |instruction| {
            own.extend(instruction.mentions().filter_map(|register| registers.own.get(&register).copied()));
            read.extend(instruction.reads());
            match (&instruction.opcode, instruction.result) {
                (Opcode::Store(column), _) => own.push(*column),
                (Opcode::Row(RowRead::Own(column)), Some(result)) => {
                    reloads.extend(is_known_outside(result).then_some((result, *column)));
                }
                (_, Some(result @ Register::Word(_))) if !written.iter().any(|known| known.0 == result) => {
                    // A copy within a branch leaves the lanes that skip it as they were.
                    let is_copy = instruction.opcode == Opcode::Copy && !item.covered.is_empty();
                    written.push((result, read.contains(&result) || is_copy && is_known_outside(result)));
                }
                _ => {}
            }
        });
    }
    own.sort_unstable();
    writer.bindings.extend(own.into_iter().map(Binding::Own));
    for (register, has_earlier_value) in written {
        let is_output = is_known_outside(register);
        let place = if is_output { writer.bind(Binding::Output(register)) } else { writer.temp() };
        if has_earlier_value {
            let earlier = writer.bind(Binding::Input(register));
            writer.push(FusedStep::new(Code::Copy, [earlier, FusedStep::NONE])).to = place;
        } else if !is_output && inside[&register] == 2 {
            writer.read_once.insert(register);
        }
        writer.places.insert(register, place);
    }
    writer.items(items);

    let Writer { bindings, mut steps, spans, .. } = writer;
    let mut bindings: Vec<Binding> = bindings.into_iter().collect();
    drop_idle_logic(&mut steps, |flag| is_known_outside(Register::Flag(flag)));
    pack_temps(&mut steps, &mut bindings);
    let mut stores = IndexSet::new();
    let mut flags = IndexSet::new();
    for item in items {
        item.walk(&mut |instruction| match (&instruction.opcode, instruction.result) {
            (Opcode::Store(column), _) => _ = stores.insert(*column),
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
    places: HashMap<Register, u32>,
    read_once: HashSet<Register>,
    /// Nums that are not worked out yet, since their one reader may do so on its way.
    waiting: IndexMap<Register, Formula>,
    temps: u32,
    steps: Vec<FusedStep>,
    /// The steps before this one may be counted by a `Skip`.
    first_unskipped: usize,
    spans: Vec<Span>,
}

impl Writer<'_> {
    fn bind(&mut self, binding: Binding) -> u32 {
        self.bindings.insert_full(binding).0 as u32
    }

    fn temp(&mut self) -> u32 {
        self.temps += 1;
        FIRST_TEMP + self.temps
    }

    fn place(&mut self, operand: Operand) -> u32 {
        let register = match operand {
            Operand::Constant(word) => return self.bind(Binding::Constant(word)),
            Operand::Register(register) => register,
        };
        if let Some(formula) = self.waiting.shift_remove(&register) {
            self.finish(formula.step(Code::Num), register);
        }
        match (self.places.get(&register), self.registers.own.get(&register)) {
            (Some(&place), _) => place,
            (None, Some(&column)) => self.bind(Binding::Own(column)),
            (None, None) => self.bind(Binding::Input(register)),
        }
    }

    fn push(&mut self, step: FusedStep) -> &mut FusedStep {
        self.steps.push_mut(FusedStep { site: self.spans.len().saturating_sub(1) as u32, ..step })
    }

    fn finish(&mut self, step: FusedStep, result: Register) {
        self.push(FusedStep { to: self.places[&result], ..step });
    }

    fn step(&mut self, code: Code, args: &[Operand], flag: Register) -> FusedStep {
        let from = [0, 1].map(|position| args.get(position).map_or(FusedStep::NONE, |&arg| self.place(arg)));
        FusedStep { reads: [flag.index() as u32, FusedStep::NONE], ..FusedStep::new(code, from) }
    }

    /// The same, but a constant gets no place if the step can do without.
    fn arithmetic(&mut self, code: Code, args: &[Operand], flag: Register) -> FusedStep {
        use Operand::Constant;
        let (side, constant, other) = match *args {
            [Constant(k), x] if code == Code::AddInt => (1, k, x),
            [x, Constant(k)] => (1, k, x),
            [Constant(k), x] => (0, k, x),
            _ => return self.step(code, args, flag),
        };
        let Some((code, terms)) = code.with_constant(side, constant) else {
            return self.step(code, args, flag);
        };
        let mut step = FusedStep { terms, ..self.step(code, &[other], flag) };
        step.from.rotate_left(1 - side);
        step
    }

    fn items(&mut self, mut items: &[Item]) {
        while let Some(item) = items.first() {
            let Some(arms) = arms(items, self.registers.schema) else {
                self.item(item);
                items = &items[1..];
                continue;
            };
            items[..2].iter().for_each(|mask| self.item(mask));
            items = &items[arms.length..];
            self.twin_stores(arms);
        }
    }

    fn item(&mut self, Item { instruction, covered }: &Item) {
        let (args, live) = (&*instruction.args, instruction.live);
        self.spans.push(instruction.span);
        // A choice reads a flag, whose register the next flag may take.
        if matches!(instruction.result, Some(Register::Flag(_)))
            && self.waiting.values().any(Formula::is_choice)
        {
            self.finish_waiting();
        }
        match (&instruction.opcode, instruction.result) {
            (Opcode::Row(_), _) => {}
            (Opcode::Store(column), _) => {
                let step = self.storing(args[0], self.registers.schema[*column].ty, live);
                self.store(step, *column, live);
            }
            (_, None) => self.branch(live, covered),
            (Opcode::Compare(comparison), Some(flag)) => {
                let code = Code::of_comparison(*comparison).expect("only steps are fused");
                let step = self.arithmetic(code, args, flag);
                self.push(FusedStep { reads: [FusedStep::NONE; 2], sets: flag.index() as u32, ..step });
            }
            (_, Some(flag @ Register::Flag(_))) => self.logic(instruction, flag),
            (Opcode::Apply(op), Some(result)) => self.apply(*op, args, live, result),
            (Opcode::Select, Some(result))
                if let [Operand::Register(flag), yes, no] = *args
                    && self.waiting(yes).or(self.waiting(no)).is_some() =>
            {
                let [yes, no] = [yes, no].map(|side| self.formula(side, Formula::as_side));
                self.keep(Formula::choice(flag.index() as u32, (yes, None), no), result);
            }
            (opcode, Some(result)) => {
                let step = match (opcode, args) {
                    (Opcode::Select, &[Operand::Register(flag), ..]) => {
                        self.step(Code::Choose, &args[1..], flag)
                    }
                    (Opcode::Select, &[Operand::Constant(0), _, chosen] | &[_, chosen, _]) => {
                        self.copy(chosen)
                    }
                    (Opcode::Move, _) => self.step(Code::Choose, &[args[0], Operand::Register(result)], live),
                    _ => self.copy(args[0]),
                };
                if *opcode != Opcode::Select {
                    self.finish_waiting();
                }
                self.finish(step, result);
            }
        }
    }

    fn copy(&mut self, from: Operand) -> FusedStep {
        FusedStep::new(Code::Copy, [self.place(from), FusedStep::NONE])
    }

    fn apply(&mut self, op: Op, args: &[Operand], live: Register, result: Register) {
        if let Some(formula) = self.formula_for(op, args) {
            self.keep(formula, result);
        } else if let Some([raise, lower]) = Code::of_clamp(op) {
            let (step, raised) = (self.step(raise, &args[..2], live), self.temp());
            self.push(step).to = raised;
            let step = FusedStep::new(lower, [raised, self.place(args[2])]);
            self.finish(step, result);
        } else {
            let mut step = self.arithmetic(Code::of_operation(op).expect("only steps are fused"), args, live);
            if let (Code::AddInt | Code::SubInt, &[a, b]) = (step.code, args) {
                step.check = Check::of_sum([a, b].map(|arg| self.registers.ranges.of(arg, Kind::Int)));
            }
            self.finish(step, result);
        }
    }

    fn branch(&mut self, live: Register, covered: &[Item]) {
        self.finish_waiting();
        let (skip, step) = (self.steps.len(), self.step(Code::Skip(0), &[], live));
        self.push(step);
        self.items(covered);
        self.finish_waiting();
        self.steps[skip].code = Code::Skip((self.steps.len() - skip - 1) as u16);
        self.first_unskipped = self.steps.len();
    }

    fn logic(&mut self, instruction: &Instruction, result: Register) {
        let side = |position: usize, table: u8| match instruction.args.get(position) {
            Some(Operand::Register(flag)) => (flag.index() as u32, table),
            Some(Operand::Constant(1)) => (result.index() as u32, !0),
            _ => (result.index() as u32, 0),
        };
        let ((first, a), (second, b)) = (side(0, FIRST), side(1, SECOND));
        let table = match instruction.opcode {
            Opcode::And => a & b,
            Opcode::Or => a | b,
            Opcode::AndNot => a & !b,
            _ => a,
        };
        let step = self.push(FusedStep::new(Code::Logic(table & 0b1111), [FusedStep::NONE; 2]));
        (step.reads, step.sets) = ([first, second], result.index() as u32);
    }
}

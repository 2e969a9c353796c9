//! Writes a stretch of instructions as fused steps.

use fief_stdlib::arithmetic::{ADD_NUM, MUL_NUM, NEG_NUM, SUB_NUM, WIDEN};
use fief_stdlib::fused::{Check, Code, MOST_PLACES, Step};
use fief_stdlib::maths::{CLAMP_NUM, LERP, MAX_NUM, MIN_NUM};
use fief_stdlib::{Kind, Op};
use fief_store::{Bounds, ColumnId, ValueType};
use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::formula::Formula;
use super::fuse::{Registers, mentions};
use super::nest::Item;
use super::tidy::{FIRST_TEMP, drop_idle_logic, pack_temps};
use super::twins::{Twins, twins};
use crate::bytecode::{Action, Binding, Fusion, Instruction, Operand, Register, RowRead};
use crate::source::Span;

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
    for (register, has_earlier_value) in written {
        let is_output = is_known_outside(register);
        let place = if is_output { writer.bind(Binding::Output(register)) } else { writer.temp() };
        if has_earlier_value {
            let earlier = writer.bind(Binding::Input(register));
            writer.push(Step::new(Code::Copy, [earlier, Step::NONE])).to = place;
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
    places: HashMap<Register, u32>,
    read_once: HashSet<Register>,
    /// Nums that are not worked out yet, since their one reader may do so on its way.
    waiting: IndexMap<Register, Formula>,
    temps: u32,
    steps: Vec<Step>,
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

    /// What `extend` makes of the operand's formula, or else of its place.
    fn formula(&mut self, operand: Operand, extend: impl Fn(Formula) -> Option<Formula>) -> Formula {
        let longer = operand.register().and_then(|register| {
            let longer = extend(*self.waiting.get(&register)?)?;
            self.waiting.shift_remove(&register).and(Some(longer))
        });
        longer.or_else(|| extend(Formula::of(self.place(operand)))).expect("a plain place can be extended")
    }

    /// Before a branch starts or ends, and before a place that a formula may read is written.
    fn finish_waiting(&mut self) {
        for (register, formula) in std::mem::take(&mut self.waiting) {
            self.finish(formula.step(Code::Num), register);
        }
    }

    fn push(&mut self, step: Step) -> &mut Step {
        self.steps.push_mut(Step { site: self.spans.len().saturating_sub(1) as u32, ..step })
    }

    fn finish(&mut self, step: Step, result: Register) {
        self.push(Step { to: self.places[&result], ..step });
    }

    fn step(&mut self, code: Code, args: &[Operand], flag: Register) -> Step {
        let from = [0, 1].map(|position| args.get(position).map_or(Step::NONE, |&arg| self.place(arg)));
        Step { reads: [flag.index() as u32, Step::NONE], ..Step::new(code, from) }
    }

    /// The same, but a constant gets no place if the step can do without.
    fn arithmetic(&mut self, code: Code, args: &[Operand], flag: Register) -> Step {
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
        let mut step = Step { terms, ..self.step(code, &[other], flag) };
        step.from.rotate_left(1 - side);
        step
    }

    fn items(&mut self, mut items: &[Item]) {
        while let Some(item) = items.first() {
            let Some(twins) = twins(items, self.registers.schema) else {
                self.item(item);
                items = &items[1..];
                continue;
            };
            items[..2].iter().for_each(|mask| self.item(mask));
            items = &items[twins.length..];
            self.twin_stores(twins);
        }
    }

    fn twin_stores(&mut self, Twins { live, condition, sides: [yes, no], .. }: Twins) {
        for parts in yes.into_iter().zip(no) {
            let [(yes, site), (no, other_site)] = <[_; 2]>::from(parts).map(|part| {
                let (store, before) = part.split_last().expect("a part ends in a store");
                self.items(before);
                self.spans.push(store.instruction.span);
                (&store.instruction, self.spans.len() as u32 - 1)
            });
            let Action::Store(column) = no.action else { unreachable!("a part ends in a store") };
            let values = [yes.args[0], no.args[0]];
            let [yes, no] = values.map(|value| self.formula(value, Formula::as_side));
            let step = Formula::choice(condition.index() as u32, (yes, Some(site)), no).step(Code::StoreNum);
            self.store(Step { check: self.finite_check(&values), site: other_site, ..step }, column, live);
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
        match (&instruction.action, instruction.result) {
            (Action::Row(_), _) => {}
            (Action::Store(column), _) => {
                let step = self.storing(args[0], self.registers.schema[*column].ty, live);
                self.store(step, *column, live);
            }
            (_, None) => self.branch(live, covered),
            (Action::Compare(comparison), Some(flag)) => {
                let code = Code::of_comparison(*comparison).expect("only steps are fused");
                let step = self.arithmetic(code, args, flag);
                self.push(Step { reads: [Step::NONE; 2], sets: flag.index() as u32, ..step });
            }
            (_, Some(flag @ Register::Flag(_))) => self.logic(instruction, flag),
            (Action::Apply(op), Some(result)) => self.apply(op, args, live, result),
            (Action::Select, Some(result))
                if let [Operand::Register(flag), yes, no] = *args
                    && (self.is_waiting(yes) || self.is_waiting(no)) =>
            {
                let [yes, no] = [yes, no].map(|side| self.formula(side, Formula::as_side));
                self.keep(Formula::choice(flag.index() as u32, (yes, None), no), result);
            }
            (action, Some(result)) => {
                let step = match (action, args) {
                    (Action::Select, &[Operand::Register(flag), ..]) => {
                        self.step(Code::Choose, &args[1..], flag)
                    }
                    (Action::Select, &[Operand::Constant(0), _, chosen] | &[_, chosen, _]) => {
                        self.copy(chosen)
                    }
                    (Action::Move, _) => self.step(Code::Choose, &[args[0], Operand::Register(result)], live),
                    _ => self.copy(args[0]),
                };
                if *action != Action::Select {
                    self.finish_waiting();
                }
                self.finish(step, result);
            }
        }
    }

    fn keep(&mut self, formula: Formula, result: Register) {
        match self.read_once.contains(&result) {
            true => _ = self.waiting.insert(result, formula),
            false => self.finish(formula.step(Code::Num), result),
        }
    }

    fn copy(&mut self, from: Operand) -> Step {
        Step::new(Code::Copy, [self.place(from), Step::NONE])
    }

    fn apply(&mut self, op: Op, args: &[Operand], live: Register, result: Register) {
        if let Some(formula) = self.formula_for(op, args) {
            self.keep(formula, result);
        } else if let Some([raise, lower]) = Code::of_clamp(op) {
            let (step, raised) = (self.step(raise, &args[..2], live), self.temp());
            self.push(step).to = raised;
            let step = Step::new(lower, [raised, self.place(args[2])]);
            self.finish(step, result);
        } else {
            let mut step = self.arithmetic(Code::of_operation(op).expect("only steps are fused"), args, live);
            if let (Code::AddInt | Code::SubInt, &[a, b]) = (step.code, args) {
                step.check = Check::of_sum([a, b].map(|arg| self.registers.magnitudes.of(arg, Kind::Int)));
            }
            self.finish(step, result);
        }
    }

    fn formula_for(&mut self, op: Op, args: &[Operand]) -> Option<Formula> {
        use Operand::Constant;
        let (num, sign) = (f64::from_bits, if op == &SUB_NUM { -1.0 } else { 1.0 });
        let adds = op == &ADD_NUM || op == &SUB_NUM;
        Some(match *args {
            [x] if op == &WIDEN => Formula::widened(self.place(x)),
            [x] if op == &NEG_NUM => self.formula(x, |x| x.times(-1.0)),
            [x, Constant(k)] | [Constant(k), x] if op == &MUL_NUM => self.formula(x, |x| x.times(num(k))),
            [x, y] if op == &MUL_NUM => {
                let waits = y.register().and_then(|y| self.waiting.get(&y));
                let (x, y) = if waits.is_some_and(Formula::is_widened) { (y, x) } else { (x, y) };
                let y = self.place(y);
                self.formula(x, |x| x.times_place(y))
            }
            [x, Constant(k)] if adds => self.formula(x, |x| x.signed(1.0)).plus(sign * num(k)),
            [Constant(k), x] if adds => self.formula(x, |x| x.signed(sign)).plus(num(k)),
            [base, x] | [x, base]
                if adds
                    && self.takes_base(x)
                    && (op == &ADD_NUM || x == args[1])
                    && !self.is_waiting(base) =>
            {
                self.formula(x, Some).with_base(self.place(base), op == &SUB_NUM)
            }
            [x, y] if adds => {
                Formula::sum([(x, 1.0), (y, sign)].map(|(x, sign)| self.formula(x, |x| x.signed(sign))))
            }
            [x, Constant(low)] if op == &MAX_NUM => self.formula(x, |x| x.at_least(num(low))),
            [x, Constant(high)] if op == &MIN_NUM => self.formula(x, |x| x.at_most(num(high))),
            [x, Constant(low), Constant(high)] if op == &CLAMP_NUM => {
                self.formula(x, |x| x.at_least(num(low))?.at_most(num(high)))
            }
            [from, to, share] if op == &LERP => self.lerp(from, to, share),
            _ => return None,
        })
    }

    fn is_waiting(&self, operand: Operand) -> bool {
        operand.register().is_some_and(|register| self.waiting.contains_key(&register))
    }

    fn takes_base(&self, operand: Operand) -> bool {
        operand.register().and_then(|register| self.waiting.get(&register)).is_some_and(Formula::takes_base)
    }

    /// `from + (to - from) * share`.
    fn lerp(&mut self, from: Operand, to: Operand, share: Operand) -> Formula {
        let from = Formula::of(self.place(from));
        let back = from.signed(-1.0).expect("a plain place can be extended");
        let to = self.formula(to, |to| to.signed(1.0));
        let gap = self.settled(Formula::sum([to, back]));
        let part = match share {
            Operand::Constant(share) => gap.times(f64::from_bits(share)),
            _ => gap.times_place(self.place(share)).map(|part| self.settled(part)),
        };
        Formula::sum([from, part.expect("a plain place can be extended")])
    }

    /// Works a formula out into a temporary.
    fn settled(&mut self, formula: Formula) -> Formula {
        let temp = self.temp();
        self.push(formula.step(Code::Num)).to = temp;
        Formula::of(temp)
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
        let table = match instruction.action {
            Action::And => a & b,
            Action::Or => a | b,
            Action::Without => a & !b,
            _ => a,
        };
        let step = self.push(Step::new(Code::Logic(table & 0b1111), [Step::NONE; 2]));
        (step.reads, step.sets) = ([first, second], result.index() as u32);
    }

    fn finite_check(&self, nums: &[Operand]) -> Check {
        let is_finite = |&num: &Operand| self.registers.magnitudes.of(num, Kind::Num).is_finite();
        if nums.iter().all(is_finite) { Check::None } else { Check::Full }
    }

    /// A step that stores the value, and works it out on its way if it can.
    fn storing(&mut self, value: Operand, ty: ValueType, live: Register) -> Step {
        let site = self.spans.len() as u32 - 1;
        if ty == ValueType::Num {
            return Step {
                check: self.finite_check(&[value]),
                site,
                ..self.formula(value, Some).step(Code::StoreNum)
            };
        }
        let only_for_this = value.register().filter(|value| self.read_once.contains(value));
        if let Some((last, value)) = self.steps[self.first_unskipped..].last().copied().zip(only_for_this)
            && let Some(code) = last.code.storing()
            && (last.to, last.reads[0]) == (self.places[&value], live.index() as u32)
        {
            self.steps.pop();
            return Step { code, ..last };
        }
        Step { code: Code::StoreInt, ..self.copy(value) }
    }

    fn store(&mut self, mut step: Step, column: ColumnId, live: Register) {
        step.bounds = match self.registers.schema[column].bounds {
            Bounds::None => None,
            Bounds::Int(low, high) => Some([low, high].map(i64::cast_unsigned)),
            Bounds::Num(low, high) => Some([low, high].map(f64::to_bits)),
        };
        (step.reads[0], step.to) = (live.index() as u32, self.bind(Binding::Own(column)));
        self.finish_waiting();
        self.steps.push(step);
    }
}

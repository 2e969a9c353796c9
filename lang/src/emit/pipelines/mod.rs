//! Finds the kernels and the bodies of reductions that can run as a [`Pipeline`].

mod aggregate_fusion;

use fief_stdlib::fused::{MOST_PLACES, Summand};
use foldhash::HashMap;

use crate::bytecode::{
    Address, Binding, ByGroup, DeferredId, Fold, Fusion, Instruction, Kernel, Number, Opcode, Operand,
    Pipeline, Reduction, Register, RowRead, Sum, Supply, Uniform,
};

pub use aggregate_fusion::fuse_aggregates;

/// With `has_tiles`, the kernel itself may be one.
pub fn plan_pipelines(kernel: &mut Kernel, has_tiles: bool) {
    let flags = kernel.flags;
    for address in 0..kernel.code.len() {
        let Opcode::Reduce(reduction) = &kernel.code[address].opcode else { continue };
        let pipeline = of_reduction(&kernel.code, address + 1, reduction);
        if let Opcode::Reduce(reduction) = &mut kernel.code[address].opcode {
            reduction.pipeline = pipeline.map(|pipeline| Pipeline { flags, ..pipeline });
        }
    }
    if has_tiles {
        kernel.pipeline = of_kernel(&kernel.code).map(|pipeline| Box::new(Pipeline { flags, ..pipeline }));
    }
}

fn of_kernel(code: &[Instruction]) -> Option<Pipeline> {
    let mut planner = Planner::default();
    let (first, (yielding, before)) = (planner.take_up_to_sums(code, 0)?, code.split_last()?);
    let mut targets = vec![];
    let mut guarded = 0..0;
    for (address, instruction) in before.iter().enumerate().skip(first) {
        let (addition, owner, amount) = match (&instruction.opcode, &*instruction.args) {
            (Opcode::Add(addition), [owner @ .., amount]) => (addition, owner, amount),
            (Opcode::Guard(guard), _) if !guarded.contains(&address) => {
                guarded = address..guard.end as usize;
                continue;
            }
            _ => return None,
        };
        // Tiles would add nums in another order: lane by lane if a guard packs them, and turn about to one place.
        let is_ordered = addition.number == Number::Num
            && (guarded.contains(&address) || targets.contains(&addition.target));
        if is_ordered || !owner.iter().all(|owner| planner.is_worked_out(owner)) {
            return None;
        }
        targets.push(addition.target);
        let summand = planner.summand(addition.number, *amount)?;
        planner.sum(code, address, summand);
    }
    let does_something = !planner.pipeline.stores.is_empty() || !targets.is_empty();
    Some(planner.pipeline).filter(|pipeline| fits(pipeline) && does_something && yielding.args.is_empty())
}

fn of_reduction(code: &[Instruction], start: usize, reduction: &Reduction) -> Option<Pipeline> {
    if !reduction.source.is_rows() || reduction.inputs.iter().any(|input| matches!(input, Register::Flag(_)))
    {
        return None;
    }
    let mut planner = Planner::default();
    planner
        .values
        .extend(reduction.inputs.iter().map(|&input| (input, Value::Supplied(Supply::Outer(input)))));
    let address = planner.take_up_to_sums(code, start).filter(|&next| next + 1 == reduction.end as usize)?;
    match reduction.fold {
        Fold::Count => {}
        Fold::Sum(number) | Fold::Avg(number) => {
            let summand = planner.summand(number, code[address].args[0])?;
            planner.sum(code, address, summand);
        }
        _ => return None,
    }
    if !matches!(reduction.fold, Fold::Sum(_)) {
        planner.sum(code, address, Summand::Lanes);
    }
    Some(planner.pipeline).filter(fits)
}

#[derive(Default)]
struct Planner {
    pipeline: Pipeline,
    /// What each register holds at the instruction in hand.
    values: HashMap<Register, Value>,
}

#[derive(Clone, Copy, PartialEq)]
enum Value {
    Supplied(Supply),
    /// The fusion leaves it in this place.
    Placed(usize),
}

impl Planner {
    /// Takes the reads and the fusion that follow the lanes at `start`. Gives the address after them.
    fn take_up_to_sums(&mut self, code: &[Instruction], start: usize) -> Option<usize> {
        self.pipeline.entries.push(code[start].result?.index() as u32);
        for (address, Instruction { opcode, result, args, is_uniform, .. }) in
            code.iter().enumerate().skip(start + 1)
        {
            let supply = match *opcode {
                Opcode::Row(RowRead::Own(column)) => Supply::Own(column),
                Opcode::Row(RowRead::Column(column)) => Supply::Column(column),
                Opcode::Row(RowRead::Group(group)) => Supply::Group(group),
                _ if *is_uniform && !opcode.can_fault() && args.iter().all(|arg| self.is_worked_out(arg)) => {
                    self.pipeline.uniform.push(Address::new(address));
                    Supply::Uniform((*result)?)
                }
                Opcode::Raise { .. } => {
                    let fault_id = self.fault_id(code, args[0])?;
                    self.pipeline.deferred.push(fault_id);
                    continue;
                }
                Opcode::Fuse(ref fusion) => return self.take_fusion(fusion).map(|()| fusion.end as usize),
                _ => return Some(address),
            };
            self.values.insert((*result)?, Value::Supplied(supply));
        }
        None
    }

    fn take_fusion(&mut self, fusion: &Fusion) -> Option<()> {
        let Fusion { steps, spans, stores, .. } = fusion.clone();
        (self.pipeline.steps, self.pipeline.spans, self.pipeline.stores) = (steps, spans, stores);
        for binding in &fusion.bindings {
            self.pipeline.supplies.push(match *binding {
                Binding::Own(column) => Supply::Bound(column),
                Binding::Input(register) => match self.values.get(&register)? {
                    Value::Supplied(supply) => *supply,
                    Value::Placed(_) => return None,
                },
                Binding::Constant(word) => Supply::Constant(word),
                Binding::Output(_) | Binding::Temporary => Supply::Temporary,
            });
        }
        for (place, binding) in fusion.bindings.iter().enumerate() {
            if let Binding::Output(register) = *binding {
                self.values.insert(register, Value::Placed(place));
            }
        }
        let reloads = fusion.reloads.iter();
        self.values
            .extend(reloads.map(|&(register, column)| (register, Value::Supplied(Supply::Own(column)))));
        Some(())
    }

    fn value(&self, operand: Operand) -> Option<Value> {
        match operand {
            Operand::Constant(word) => Some(Value::Supplied(Supply::Constant(word))),
            Operand::Register(register) => self.values.get(&register).copied(),
        }
    }

    fn fault_id(&self, code: &[Instruction], operand: Operand) -> Option<DeferredId> {
        match self.value(operand)? {
            Value::Supplied(Supply::Group(ByGroup::Hoisted(id))) => Some(DeferredId::Hoisted(id)),
            Value::Supplied(Supply::Outer(register)) => Some(DeferredId::Outer(register)),
            Value::Supplied(Supply::Uniform(register)) => {
                let mut uniform = self.pipeline.uniform.iter().map(|address| &code[address.index()]);
                match uniform.rfind(|setter| setter.result == Some(register))?.opcode {
                    Opcode::Uniform(Uniform::Hoisted(id)) => Some(DeferredId::Hoisted(id)),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Whether it is a constant, or the result of one of this pipeline's uniform instructions.
    fn is_worked_out(&self, operand: &Operand) -> bool {
        let is_own =
            |register| self.values.get(&register) == Some(&Value::Supplied(Supply::Uniform(register)));
        operand.register().is_none_or(is_own)
    }

    fn sum(&mut self, code: &[Instruction], address: usize, summand: Summand) {
        self.pipeline.sums.push(Sum {
            address: Address::new(address),
            summand,
            flag: code[address].live.index() as u32,
        });
    }

    fn summand(&mut self, number: Number, operand: Operand) -> Option<Summand> {
        let place = match self.value(operand)? {
            Value::Placed(place) => place,
            Value::Supplied(supply) => place_of(&mut self.pipeline.supplies, supply),
        } as u32;
        Some(if number == Number::Int { Summand::Ints(place) } else { Summand::Nums(place) })
    }
}

/// Adds a place, unless one has this supply already.
fn place_of(supplies: &mut Vec<Supply>, supply: Supply) -> usize {
    let is_same = |&known: &Supply| match (known, supply) {
        (Supply::Bound(bound), Supply::Own(own)) => bound == own,
        _ => known == supply && supply != Supply::Temporary,
    };
    supplies.iter().position(is_same).unwrap_or_else(|| {
        supplies.push(supply);
        supplies.len() - 1
    })
}

fn fits(pipeline: &Pipeline) -> bool {
    pipeline.supplies.len().max(pipeline.uniform.len()) <= MOST_PLACES
        && pipeline.sums.len() <= Pipeline::MOST_SUMS
}

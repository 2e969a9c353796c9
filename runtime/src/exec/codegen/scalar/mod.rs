//! Compiles a kernel with Cranelift, as a loop over its lanes, and a routine as it stands.
//!
//! For one lane a mask is a flag and a guard a branch. A selection is a plain inner loop that stops early. Near a
//! limit the code gives up: the interpreter then runs the tile again, or a routine's reduction, and makes the cut.

mod asm;
mod calls;
mod control;
mod dates;
mod effects;
mod found;
mod operations;
mod queries;
mod reductions;
mod registers;
mod rows;
mod sources;

use std::collections::HashMap;

use cranelift_codegen::ir::types::{F64, I8, I32, I64};
use cranelift_codegen::ir::{AbiParam, Block, FuncRef, InstBuilder, SigRef, Signature, Type, Value};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::{FunctionBuilder, Variable};
use fief_lang::bytecode::{
    self, Address, Effect, Instruction, Kernel, ListId, Opcode, Operand, Register, RegisterType, Uniform,
    Verdict,
};
use fief_store::{Schema, Store, VariableId, Width};

use super::layout::{Binding, Buffer, Helper, Plan, Sink, slice, slot};
use super::uniforms::Uniforms;
use crate::exec::budget::LONGEST_QUICK_LOOP;
use asm::TRUSTED;
use rows::Subject;

/// What a function returns.
pub const FINISHED: u64 = 0;
pub const STOPPED: u64 = 1;

/// `(slots) -> status`.
pub fn signature(convention: CallConv) -> Signature {
    Signature { params: vec![AbiParam::new(I64)], returns: vec![AbiParam::new(I64)], call_conv: convention }
}

/// `(slots, position among the plan's helpers)`.
pub fn helper_signature(convention: CallConv) -> Signature {
    Signature { params: vec![AbiParam::new(I64), AbiParam::new(I32)], returns: vec![], call_conv: convention }
}

/// Calls a helper and keeps every register, so that rare calls cost the code around them nothing.
pub fn build_trampoline(builder: &mut FunctionBuilder, convention: CallConv) {
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let (args, signature) =
        (builder.block_params(entry).to_vec(), builder.import_signature(helper_signature(convention)));
    let helper = builder.ins().load(I64, TRUSTED, args[0], 8 * slot::HELPER as i32);
    builder.ins().call_indirect(signature, helper, &args);
    builder.ins().return_(&[]);
    builder.seal_all_blocks();
}

pub struct Compiler<'a> {
    builder: FunctionBuilder<'a>,
    kernel: &'a Kernel,
    store: &'a Store,
    schema: &'a Schema,
    plan: Plan,
    /// The addresses of the reductions that have vector code.
    in_vectors: &'a [usize],
    slots: Value,
    helper: SigRef,
    trampoline: FuncRef,
    words: Vec<Variable>,
    flags: Vec<Variable>,
    /// By flag: its value, where the branches taken tell it.
    known: Vec<Option<bool>>,
    /// Whether the code at hand is a routine's own, with jumps, and not a tile's or a reduction's, with masks.
    jumps: bool,
    /// The ends of a routine's open scopes, innermost last.
    scopes: Vec<Block>,
    /// In a tile.
    lane: Option<Value>,
    subject: Subject,
    /// Whether the last reduction had a member.
    found: Variable,
    /// Innermost last.
    sinks: Vec<Sink>,
    stop: Block,
    /// Where the code goes to leave the work to the interpreter.
    give_up: Block,
    /// The lists and maps that the open reductions have looked up ahead, by their owners' registers.
    pieces: HashMap<(VariableId, Operand), queries::Entries>,
    /// The loops of a tile that go through their members where those lie.
    in_place: HashMap<ListId, sources::Members>,
    found_before: found::Found,
    /// By word: its value, where only one instruction can have set it. Cranelift finds that out too late for `found`.
    held: Vec<Option<Value>>,
}

/// Fills an empty function that has [`signature`].
pub fn build<'a>(
    mut builder: FunctionBuilder<'a>,
    trampoline: FuncRef,
    kernel: &'a Kernel,
    store: &'a Store,
    in_vectors: &'a [usize],
) -> (FunctionBuilder<'a>, Plan) {
    let (entry, stop) = (builder.create_block(), builder.create_block());
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.seal_block(entry);
    builder.set_cold_block(stop);
    let mut compiler = Compiler {
        slots: builder.block_params(entry)[0],
        helper: builder.import_signature(helper_signature(builder.func.signature.call_conv)),
        words: kernel.words.iter().map(|&ty| builder.declare_var(type_of(ty))).collect(),
        flags: (0..kernel.flags).map(|_| builder.declare_var(I8)).collect(),
        found: builder.declare_var(I8),
        builder,
        kernel,
        store,
        schema: store.schema(),
        plan: Plan::new(if kernel.is_routine {
            Uniforms::default()
        } else {
            Uniforms::of(kernel, 0..kernel.code.len())
        }),
        in_vectors,
        trampoline,
        known: vec![None; kernel.flags],
        jumps: kernel.is_routine,
        scopes: vec![],
        lane: None,
        subject: Subject::Nothing,
        sinks: vec![Sink::Frame],
        stop,
        give_up: stop,
        pieces: HashMap::new(),
        in_place: HashMap::new(),
        found_before: Default::default(),
        held: vec![None; kernel.words.len()],
    };
    if kernel.is_routine {
        compiler.each_owner();
    } else {
        compiler.each_lane();
    }
    for (block, status) in [(None, FINISHED), (Some(stop), STOPPED)] {
        block.into_iter().for_each(|block| compiler.resume(block));
        let status = compiler.int(status as i64);
        compiler.builder.ins().return_(&[status]);
    }
    let gives_up = |instruction: &Instruction| {
        matches!(instruction.opcode, Opcode::Send(_) | Opcode::Format(_) | Opcode::Raise { .. })
    };
    compiler.plan.may_give_up = kernel.loops || kernel.code.iter().any(gives_up);
    compiler.plan.has_effects =
        kernel.code.iter().any(|instruction| matches!(instruction.opcode, Opcode::Do(_)));
    compiler.builder.seal_all_blocks();
    (compiler.builder, compiler.plan)
}

fn type_of(ty: RegisterType) -> Type {
    match ty {
        RegisterType::Int => I64,
        RegisterType::Num => F64,
        RegisterType::Flag => I8,
    }
}

impl<'a> Compiler<'a> {
    /// An event's routine goes on to its next owner by itself, for as many as Rust allows.
    fn each_owner(&mut self) {
        let begins = |instruction: &Instruction| matches!(instruction.opcode, Opcode::Do(Effect::Begin(_)));
        if !self.kernel.code.iter().any(begins) {
            return self.range(0, self.kernel.code.len());
        }
        let (head, done) = (self.start_loop(), self.block());
        self.range(0, self.kernel.code.len());
        let (position, count) = (self.slot(slot::OWNER), self.slot(slot::LANE_COUNT));
        let (next, values) = (self.add(position, 1), self.values(bytecode::slot::VERDICT));
        let verdict = self.read(Width::Word, values, i64::from(bytecode::slot::VERDICT), I64);
        for goes_on in [self.below(next, count), self.equal(verdict, Verdict::Finished as i64)] {
            self.require(goes_on, done);
        }
        let owners = self.slot(slot::SUBJECTS);
        let owner = self.read(Width::Word, owners, next, I64);
        self.write(Width::Word, values, i64::from(bytecode::slot::SUBJECT), owner);
        self.set_slot(slot::OWNER, next);
        self.set_slot(slot::BEGUN, 0);
        if self.kernel.loops {
            let (left, slow) = (self.slot(slot::TURNS), self.slot(slot::SLOW_TURNS));
            let turns = self.add(left, slow);
            self.set_slot(slot::OWNERS_TURNS, turns);
        }
        self.end_loop(head);
        self.resume(done);
    }

    fn each_lane(&mut self) {
        let (position, count, done) = (self.variable(0), self.slot(slot::LANE_COUNT), self.block());
        self.require(count, done);
        let head = self.start_loop();
        let (lanes, subjects) = (self.slot(slot::LANES), self.slot(slot::SUBJECTS));
        let lane = self.read(Width::U16, lanes, position, I64);
        self.lane = Some(lane);
        self.subject = match self.kernel.table {
            Some(table) => {
                let (offset, first) =
                    (self.read(Width::U32, subjects, lane, I64), self.slot(slot::FIRST_ROW));
                Subject::Row { table, row: self.add(offset, first), seat: None }
            }
            None => Subject::Member(self.read(Width::Word, subjects, lane, I64)),
        };
        self.range(0, self.kernel.code.len());
        self.increase(position, 1);
        let count = self.slot(slot::LANE_COUNT);
        let has_more = self.below(position, count);
        self.repeat_while(has_more, head, done);
        self.resume(done);
    }

    fn range(&mut self, mut address: usize, end: usize) {
        while address < end {
            let instruction = &self.kernel.code[address];
            let next = instruction.opcode.end().map_or(address + 1, |end| end as usize);
            // A guard or a scope that is no loop starts with the values from before it.
            if instruction.result.is_some() || self.repeats(address, next) {
                self.forget_words_set_in(address..next);
            }
            self.instruction(address);
            self.forget_words_set_in(address + 1..next);
            if let Some(result @ Register::Word(word)) = instruction.result {
                self.held[word as usize] = Some(self.builder.use_var(self.variable_of(result)));
            }
            address = next;
        }
    }

    fn instruction(&mut self, address: usize) {
        let instruction = &self.kernel.code[address];
        let args = &*instruction.args;
        if let Some(position) = self.plan.uniforms.position(address) {
            let slot = self.plan.bind(Binding::Computed(position));
            return self.set_from_slot(instruction, slot);
        }
        match &instruction.opcode {
            Opcode::Lanes => self.set_flag(instruction, Err(true)),
            Opcode::Yield if self.jumps && args.is_empty() => {}
            Opcode::Yield if !self.jumps => self.yield_from_tile(args),
            &Opcode::Uniform(Uniform::Input(position)) => {
                let values = self.values(position);
                let value =
                    self.read(Width::Word, values, i64::from(position), self.result_type(instruction));
                self.set(instruction, value);
            }
            &Opcode::Uniform(uniform) => {
                let slot = self.plan.bind(Binding::Uniform(uniform));
                self.set_from_slot(instruction, slot);
            }
            &Opcode::Row(read) => self.read_row(read, address),
            &Opcode::Query(query) => self.query(query, address),
            &Opcode::Apply(op) => self.apply(op, address),
            &Opcode::Compare(comparison) => {
                let flag = self.compare(comparison, args);
                self.set(instruction, flag);
            }
            Opcode::And | Opcode::Or | Opcode::AndNot => self.logic(instruction),
            Opcode::Select => {
                let ty = self.result_type(instruction);
                let (flag, yes, no) =
                    (self.operand(args[0], I8), self.operand(args[1], ty), self.operand(args[2], ty));
                let chosen = self.select(flag, yes, no);
                self.set(instruction, chosen);
            }
            Opcode::Nth => {
                let (position, mut chosen) = (self.operand(args[0], I64), self.int(0));
                for (number, &item) in (0..).zip(&args[1..]) {
                    let (is_it, item) = (self.equal(position, number), self.operand(item, I64));
                    chosen = self.select(is_it, item, chosen);
                }
                self.set(instruction, chosen);
            }
            Opcode::Copy => self.copy(instruction),
            Opcode::Move => match (self.live(instruction), instruction.result) {
                (Err(true), _) => self.copy(instruction),
                (Ok(live), Some(to)) => {
                    let ty = self.result_type(instruction);
                    let (new, old) = (self.operand(args[0], ty), self.operand(Operand::Register(to), ty));
                    let moved = self.select(live, new, old);
                    self.set(instruction, moved);
                }
                _ => {}
            },
            Opcode::Guard(guard) => self.guard(address, guard.end as usize),
            &Opcode::Scope(end) => self.scope(address, end as usize),
            Opcode::Leave(leave) => {
                let end = self.scopes[self.scopes.len() - 1 - leave.inner_scopes as usize];
                match leave.when.map(|(comparison, gives)| (self.compare(comparison, args), gives)) {
                    Some((holds, true)) => self.leave_if(holds, end),
                    Some((holds, false)) => self.require(holds, end),
                    None => {
                        let unreachable = self.block();
                        self.jump(end);
                        self.resume(unreachable);
                    }
                }
            }
            // The guard or scope that it ends has made the loop.
            Opcode::Jump(_) => {}
            Opcode::Reduce(reduction) => self.reduce(reduction, address),
            Opcode::Found => {
                let found = self.builder.use_var(self.found);
                self.set(instruction, found);
            }
            Opcode::Turns if !self.jumps => self.when_live(instruction, |code| {
                let count = code.range_length(args);
                code.take_turns(count);
                code.set(instruction, count);
            }),
            // A long loop takes slow turns.
            Opcode::Turns => self.attempt(
                |code, slow| {
                    let (count, give_up) =
                        (code.range_length(args), std::mem::replace(&mut code.give_up, slow));
                    let is_quick = code.not_above(count, LONGEST_QUICK_LOOP as i64);
                    code.require(is_quick, slow);
                    code.take_turns(count);
                    code.set(instruction, count);
                    code.give_up = give_up;
                },
                |code| code.interpret(address),
            ),
            Opcode::Length => {
                let list = self.operand(args[0], I64);
                let length = self.low_half(list);
                self.set(instruction, length);
            }
            Opcode::Item(list) if let Some(&members) = self.in_place.get(list) => {
                let position = self.operand(args[1], I64);
                let item = self.item_in_place(&members, position);
                self.set(instruction, item);
            }
            &Opcode::Item(list) => {
                let (word, position) = (self.operand(args[0], I64), self.operand(args[1], I64));
                let first = self.shr(word, 32);
                let (index, binding) = (self.add(first, position), Binding::Buffer(Buffer::List(list)));
                let item = self.or_zero(I64, |code, missing| code.checked_read(binding, index, I64, missing));
                self.set(instruction, item);
            }
            Opcode::Defer => self.sinks.push(self.sink_of_defer(address)),
            Opcode::Deferred => {
                let (id, waiting) = (self.variable(0), self.slot(slot::DEFERRED));
                if let Some(Sink::Deferred(defer)) = self.sinks.pop() {
                    self.seldom(waiting, |code| {
                        code.call_seldom(Helper::Deferred(defer), &[]);
                        let found = code.slot(slot::RESULTS);
                        code.assign(id, found);
                    });
                }
                let id = self.int(id);
                self.set(instruction, id);
            }
            Opcode::Fault(_) => self.when_live(instruction, |code| code.fault(address)),
            Opcode::Raise { .. } => {
                let id = self.operand(args[0], I64);
                self.seldom(id, |code| match code.jumps {
                    true => code.interpret(address),
                    false => code.when_live(instruction, |code| {
                        code.call_seldom(Helper::Lane(Address::new(address), code.sink()), &[id]);
                        code.give_up_if_stopped();
                    }),
                });
            }
            Opcode::Format(_) if !self.jumps => self.when_live(instruction, |code| {
                let args = code.words_of(args);
                code.call(Helper::Lane(Address::new(address), code.sink()), &args);
                code.give_up_if_stopped();
                code.set_from_slot(instruction, slot::RESULTS);
            }),
            &Opcode::Store(column) => self.when_live(instruction, |code| code.store_own(column, address)),
            Opcode::Add(addition) if !self.jumps => {
                self.when_live(instruction, |code| code.add_amount(addition, instruction))
            }
            Opcode::Send(_) if !self.jumps => self.when_live(instruction, |code| code.send(instruction)),
            Opcode::Do(effect) => self.perform(effect, address),
            &Opcode::Output(position, ty) if ty != fief_store::ValueType::Text => {
                let (values, value) = (self.values(position), self.operand(args[0], I64));
                self.write(Width::Word, values, i64::from(position), value);
            }
            _ => self.interpret(address),
        }
    }

    fn values(&mut self, position: u32) -> Value {
        self.plan.values = self.plan.values.max(position as usize + 1);
        self.slot(slot::VALUES)
    }

    fn yield_from_tile(&mut self, args: &[Operand]) {
        let Some(lane) = self.lane else { return };
        for (position, &arg) in args.iter().enumerate() {
            let (start, width) = match arg {
                Operand::Register(Register::Flag(_)) => (self.slot(slot::MARKS), Width::U8),
                Operand::Register(_) => {
                    (self.field(Binding::Buffer(Buffer::Yielded(position)), slice::START), Width::Word)
                }
                Operand::Constant(_) => continue,
            };
            let value = self.operand(arg, I64);
            self.write(width, start, lane, value);
        }
    }

    fn sink(&self) -> Sink {
        self.sinks.last().copied().unwrap_or(Sink::Frame)
    }

    fn sink_of_defer(&self, address: usize) -> Sink {
        let mut open = 0;
        let is_ended = self.kernel.code[address..].iter().any(|instruction| {
            open += i32::from(instruction.opcode == Opcode::Defer)
                - i32::from(instruction.opcode == Opcode::Deferred);
            open == 0
        });
        if is_ended { Sink::Deferred(Address::new(address)) } else { Sink::Nowhere }
    }

    /// Its result, if it has one, is 0 where it is not live.
    fn when_live(&mut self, instruction: &Instruction, emit: impl FnOnce(&mut Self)) {
        let live = self.live(instruction);
        if live == Err(true) {
            return emit(self);
        }
        // A flag may be both a result and an argument, so the zero comes afterwards.
        let Ok(live) = live else {
            let zero = self.constant(0, self.result_type(instruction));
            return self.set(instruction, zero);
        };
        let (dead, done) = (self.block(), self.block());
        self.require(live, dead);
        emit(self);
        self.jump(done);
        self.resume(dead);
        let zero = self.constant(0, self.result_type(instruction));
        self.set(instruction, zero);
        self.jump(done);
        self.resume(done);
    }

    /// A value, or 0 if `find` leaves for the block that it is given.
    fn or_zero(&mut self, ty: Type, find: impl FnOnce(&mut Self, Block) -> Value) -> Value {
        let result = self.builder.declare_var(ty);
        self.attempt(
            |code, missing| {
                let value = find(code, missing);
                code.assign(result, value);
            },
            |code| {
                let zero = code.constant(0, ty);
                code.assign(result, zero);
            },
        );
        self.int(result)
    }

    fn field(&mut self, binding: Binding, field: usize) -> Value {
        let slot = self.plan.bind(binding) + field;
        self.slot(slot)
    }

    /// A word of a binding that is a slice.
    fn checked_read(&mut self, binding: Binding, index: Value, ty: Type, missing: Block) -> Value {
        let len = self.field(binding, slice::LEN);
        let is_within = self.below(index, len);
        self.require(is_within, missing);
        let start = self.field(binding, slice::START);
        self.read(Width::Word, start, index, ty)
    }
}

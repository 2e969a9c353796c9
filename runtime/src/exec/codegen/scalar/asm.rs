//! Short forms of Cranelift's instructions. An int is an `I64`, a num an `F64` and a flag an `I8` of 0 or 1.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I8, I64};
use cranelift_codegen::ir::{Block, InstBuilder, InstructionData, MemFlagsData, Type, Value};
use cranelift_frontend::Variable;
use fief_store::{Width, Word};

use super::Compiler;

/// Every address comes from a binding, and every index has been checked.
pub const TRUSTED: MemFlagsData = MemFlagsData::trusted();

/// A value, or a constant.
pub trait Int: Copy {
    fn value(self, compiler: &mut Compiler) -> Value;
}

impl Int for Value {
    fn value(self, _: &mut Compiler) -> Value {
        self
    }
}

impl Int for i64 {
    fn value(self, compiler: &mut Compiler) -> Value {
        compiler.builder.ins().iconst(I64, self)
    }
}

impl Int for Variable {
    fn value(self, compiler: &mut Compiler) -> Value {
        compiler.builder.use_var(self)
    }
}

macro_rules! binary {
    ($($name:ident $instruction:ident)*) => {$(
        pub fn $name(&mut self, a: impl Int, b: impl Int) -> Value {
            let (a, b) = (a.value(self), b.value(self));
            self.builder.ins().$instruction(a, b)
        }
    )*};
}

macro_rules! comparisons {
    ($($name:ident $instruction:ident $code:path;)*) => {$(
        pub fn $name(&mut self, a: impl Int, b: impl Int) -> Value {
            let (a, b) = (a.value(self), b.value(self));
            self.builder.ins().$instruction($code, a, b)
        }
    )*};
}

impl Compiler<'_> {
    binary!(add iadd sub isub mul imul and band or bor xor bxor shl ishl shr ushr sar sshr rotate rotl);
    binary!(high_product umulhi least smin most smax fadd fadd fsub fsub fmul fmul fdiv fdiv);
    comparisons! {
        equal icmp IntCC::Equal;
        differs icmp IntCC::NotEqual;
        less icmp IntCC::SignedLessThan;
        at_most icmp IntCC::SignedLessThanOrEqual;
        below icmp IntCC::UnsignedLessThan;
        not_above icmp IntCC::UnsignedLessThanOrEqual;
        fequal fcmp FloatCC::Equal;
        fless fcmp FloatCC::LessThan;
        fat_most fcmp FloatCC::LessThanOrEqual;
    }

    pub fn int(&mut self, value: impl Int) -> Value {
        value.value(self)
    }

    pub fn num(&mut self, value: f64) -> Value {
        self.builder.ins().f64const(value)
    }

    pub fn truth(&mut self, value: bool) -> Value {
        self.builder.ins().iconst(I8, i64::from(value))
    }

    pub fn constant(&mut self, word: Word, ty: Type) -> Value {
        match ty {
            F64 => self.num(f64::from_bits(word)),
            I8 => self.truth(word != 0),
            _ => self.int(word as i64),
        }
    }

    /// The same bits as another type. A flag is a word that is not 0.
    pub fn cast(&mut self, value: Value, to: Type) -> Value {
        match (self.builder.func.dfg.value_type(value), to) {
            (from, _) if from == to => value,
            (F64, I64) | (I64, F64) => self.builder.ins().bitcast(to, MemFlagsData::new(), value),
            (I64, I8) => self.differs(value, 0),
            (I8, I64) => self.builder.ins().uextend(I64, value),
            _ => {
                let word = self.cast(value, I64);
                self.cast(word, to)
            }
        }
    }

    /// A comparison is turned round, so that a branch on it needs no register.
    pub fn not(&mut self, flag: Value) -> Value {
        let dfg = &self.builder.func.dfg;
        match dfg.value_def(dfg.resolve_aliases(flag)).inst().map(|inst| dfg.insts[inst]) {
            Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => {
                self.builder.ins().icmp(cond.complement(), a, b)
            }
            _ => self.builder.ins().icmp_imm_u(IntCC::Equal, flag, 0),
        }
    }

    pub fn select(&mut self, flag: Value, yes: impl Int, no: impl Int) -> Value {
        let (yes, no) = (yes.value(self), no.value(self));
        self.builder.ins().select(flag, yes, no)
    }

    /// As [`fief_stdlib::maths::lesser`] has it.
    pub fn lesser(&mut self, a: Value, b: Value) -> Value {
        let is_b = self.fless(b, a);
        self.select(is_b, b, a)
    }

    pub fn greater(&mut self, a: Value, b: Value) -> Value {
        let is_b = self.fless(a, b);
        self.select(is_b, b, a)
    }

    pub fn is_finite(&mut self, num: Value) -> Value {
        let (size, most) = (self.builder.ins().fabs(num), self.num(f64::MAX));
        self.fat_most(size, most)
    }

    pub fn low_half(&mut self, word: Value) -> Value {
        let half = self.builder.ins().ireduce(cranelift_codegen::ir::types::I32, word);
        self.builder.ins().uextend(I64, half)
    }

    pub fn variable(&mut self, value: impl Int) -> Variable {
        let value = value.value(self);
        let variable = self.builder.declare_var(self.builder.func.dfg.value_type(value));
        self.builder.def_var(variable, value);
        variable
    }

    pub fn assign(&mut self, variable: Variable, value: impl Int) {
        let value = value.value(self);
        self.builder.def_var(variable, value);
    }

    pub fn increase(&mut self, variable: Variable, by: impl Int) {
        let sum = self.add(variable, by);
        self.assign(variable, sum);
    }

    pub fn slot(&mut self, slot: usize) -> Value {
        self.builder.ins().load(I64, TRUSTED, self.slots, 8 * slot as i32)
    }

    pub fn set_slot(&mut self, slot: usize, value: impl Int) {
        let value = value.value(self);
        let word = if self.builder.func.dfg.value_type(value) == I8 { self.cast(value, I64) } else { value };
        self.builder.ins().store(TRUSTED, word, self.slots, 8 * slot as i32);
    }

    /// The address of an item of so many bytes.
    pub fn item(&mut self, start: impl Int, index: impl Int, bytes: usize) -> Value {
        let offset = self.shl(index, i64::from(bytes.ilog2()));
        self.add(start, offset)
    }

    pub fn load(&mut self, width: Width, address: Value, offset: usize) -> Value {
        let (ins, offset) = (self.builder.ins(), offset as i32);
        match width {
            Width::U8 => ins.uload8(I64, TRUSTED, address, offset),
            Width::I8 => ins.sload8(I64, TRUSTED, address, offset),
            Width::U16 => ins.uload16(I64, TRUSTED, address, offset),
            Width::I16 => ins.sload16(I64, TRUSTED, address, offset),
            Width::U32 => ins.uload32(TRUSTED, address, offset),
            Width::I32 => ins.sload32(TRUSTED, address, offset),
            Width::Word => ins.load(I64, TRUSTED, address, offset),
        }
    }

    /// An item of an array, as this type.
    pub fn read(&mut self, width: Width, start: impl Int, index: impl Int, ty: Type) -> Value {
        let address = self.item(start, index, width.bytes());
        if (width, ty) == (Width::Word, F64) {
            return self.builder.ins().load(F64, TRUSTED, address, 0);
        }
        let word = self.load(width, address, 0);
        self.cast(word, ty)
    }

    pub fn write(&mut self, width: Width, start: impl Int, index: impl Int, value: impl Int) {
        let (address, mut value) = (self.item(start, index, width.bytes()), value.value(self));
        if width != Width::Word || self.builder.func.dfg.value_type(value) == I8 {
            value = self.cast(value, I64);
        }
        let ins = self.builder.ins();
        match width.bytes() {
            1 => ins.istore8(TRUSTED, value, address, 0),
            2 => ins.istore16(TRUSTED, value, address, 0),
            4 => ins.istore32(TRUSTED, value, address, 0),
            _ => ins.store(TRUSTED, value, address, 0),
        };
    }

    /// Whether a word has the bit that the low six bits of `bit` name.
    pub fn has_bit(&mut self, word: Value, bit: Value) -> Value {
        let shifted = self.shr(word, bit);
        let lowest = self.and(shifted, 1);
        self.differs(lowest, 0)
    }

    pub fn bit_of(&mut self, words: Value, bit: Value) -> Value {
        let index = self.shr(bit, 6);
        let word = self.read(Width::Word, words, index, I64);
        self.has_bit(word, bit)
    }

    /// For one that is mostly set already, so that the next write to its word need not wait.
    pub fn set_bit(&mut self, words: Value, bit: Value) {
        let index = self.shr(bit, 6);
        let word = self.read(Width::Word, words, index, I64);
        let is_set = self.has_bit(word, bit);
        self.attempt(
            |code, unset| code.require(is_set, unset),
            |code| {
                let mask = code.shl(1, bit);
                let word = code.or(word, mask);
                code.write(Width::Word, words, index, word);
            },
        );
    }

    pub fn block(&mut self) -> Block {
        self.builder.create_block()
    }

    pub fn cold_block(&mut self) -> Block {
        let block = self.block();
        self.builder.set_cold_block(block);
        block
    }

    pub fn jump(&mut self, to: Block) {
        self.builder.ins().jump(to, &[]);
    }

    /// Goes on in a block to which all jumps have been made.
    pub fn resume(&mut self, block: Block) {
        self.builder.seal_block(block);
        self.builder.switch_to_block(block);
    }

    /// Goes on in the head of a loop.
    pub fn start_loop(&mut self) -> Block {
        let head = self.block();
        self.jump(head);
        self.builder.switch_to_block(head);
        head
    }

    pub fn end_loop(&mut self, head: Block) {
        self.jump(head);
        self.builder.seal_block(head);
    }

    /// Ends a loop that has its test at the bottom.
    pub fn repeat_while(&mut self, flag: Value, head: Block, done: Block) {
        self.builder.ins().brif(flag, head, &[], done, &[]);
        self.builder.seal_block(head);
    }

    /// Runs `body` for each position below a count. It may leave for the block that it is given, to go on to the next.
    pub fn each_position(&mut self, count: Value, body: impl FnOnce(&mut Self, Value, Block)) {
        let (position, next, done) = (self.variable(0), self.block(), self.block());
        self.require(count, done);
        let head = self.start_loop();
        let current = self.int(position);
        body(self, current, next);
        self.jump(next);
        self.resume(next);
        self.increase(position, 1);
        let has_more = self.below(position, count);
        self.repeat_while(has_more, head, done);
        self.resume(done);
    }

    /// Goes on only if this holds.
    pub fn require(&mut self, flag: Value, otherwise: Block) {
        let next = self.next_block();
        self.builder.ins().brif(flag, next, &[], otherwise, &[]);
        self.resume(next);
    }

    pub fn require_within(&mut self, int: Value, low: i64, high: i64, slow: Block) {
        let above_low = self.sub(int, low);
        let is_within = self.not_above(above_low, high - low);
        self.require(is_within, slow);
    }

    pub fn leave_if(&mut self, flag: Value, to: Block) {
        let next = self.next_block();
        self.builder.ins().brif(flag, to, &[], next, &[]);
        self.resume(next);
    }

    /// One that is as cold as the current one.
    fn next_block(&mut self) -> Block {
        let is_cold =
            self.builder.current_block().is_some_and(|block| self.builder.func.layout.is_cold(block));
        if is_cold { self.cold_block() } else { self.block() }
    }

    pub fn when(&mut self, flag: Value, then: impl FnOnce(&mut Self)) {
        let done = self.next_block();
        self.require(flag, done);
        then(self);
        self.jump(done);
        self.resume(done);
    }

    /// Tries `usual`, which may leave for the block that it is given, where `rare` then goes on.
    pub fn attempt(&mut self, usual: impl FnOnce(&mut Self, Block), rare: impl FnOnce(&mut Self)) {
        let (done, missed) = (self.next_block(), self.cold_block());
        usual(self, missed);
        self.jump(done);
        self.resume(missed);
        rare(self);
        self.jump(done);
        self.resume(done);
    }

    pub fn seldom(&mut self, flag: Value, then: impl FnOnce(&mut Self)) {
        self.attempt(|code, rare| code.leave_if(flag, rare), then);
    }
}

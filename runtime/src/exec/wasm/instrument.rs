//! Rewrites a valid module, so that it runs alike everywhere and is cheap to put back as it was.
//!
//! - Each store marks its page in a second memory, which the module's own code cannot name.
//! - Calls count their depth in a global. The machine's stack would run out at another depth on each processor.
//! - A NaN is made canonical where its bits could be seen. Doing so after every operation, as Cranelift can, would
//!   lengthen every chain of arithmetic.

use wasm_encoder::reencode::{Error, Reencode, utils};
use wasm_encoder::{
    BlockType, CodeSection, ConstExpr, ExportKind, ExportSection, Function, GlobalSection, GlobalType,
    InstructionSink, MemArg, MemorySection, MemoryType, Module, SectionId, ValType,
};
use wasmparser::Operator;

use super::outline::Frame;
use super::{MOST_CALLS, Outline};

/// A byte of the marks stands for so many of the memory, as a power of two.
pub const PAGE_SHIFT: u32 = 12;
/// A store marks the page that it starts in, and may reach so far into the next.
pub const WIDEST_STORE: usize = 16;
/// The names of the new exports. The module's own get a prefix, so that none can clash.
pub const MARKS: &str = "marks";
pub const DEPTH: &str = "depth";

pub fn own_export(name: &str) -> String {
    format!("own {name}")
}

pub fn global_export(index: u32) -> String {
    format!("global {index}")
}

/// The locals that each function gains, after its own.
#[derive(Clone, Copy)]
enum Spare {
    Address,
    Source,
    I32,
    I64,
    F32,
    F64,
    V128,
}

const SPARES: [ValType; 7] =
    [ValType::I32, ValType::I32, ValType::I32, ValType::I64, ValType::F32, ValType::F64, ValType::V128];

pub fn instrumented(outline: &Outline, most_memory: usize) -> Result<Vec<u8>, Error> {
    let (mut module, marks) = (Module::new(), (most_memory >> PAGE_SHIFT) + 2);
    let mut rewriter = Rewriter { outline, marks_pages: marks.div_ceil(1 << 16) as u64, functions: 0 };
    rewriter.parse_core_module(&mut module, wasmparser::Parser::new(0), &outline.binary)?;
    Ok(module.finish())
}

struct Rewriter<'a> {
    outline: &'a Outline,
    marks_pages: u64,
    functions: usize,
}

fn add_depth(globals: &mut GlobalSection) {
    globals.global(
        GlobalType { val_type: ValType::I32, mutable: true, shared: false },
        &ConstExpr::i32_const(0),
    );
}

impl Reencode for Rewriter<'_> {
    type Error = std::convert::Infallible;

    fn parse_custom_section(
        &mut self,
        _: &mut Module,
        _: wasmparser::CustomSectionReader,
    ) -> Result<(), Error> {
        Ok(())
    }

    fn parse_memory_section(
        &mut self,
        all: &mut MemorySection,
        own: wasmparser::MemorySectionReader,
    ) -> Result<(), Error> {
        utils::parse_memory_section(self, all, own)?;
        let pages = self.marks_pages;
        all.memory(MemoryType {
            minimum: pages,
            maximum: Some(pages),
            memory64: false,
            shared: false,
            page_size_log2: None,
        });
        Ok(())
    }

    fn parse_global_section(
        &mut self,
        all: &mut GlobalSection,
        own: wasmparser::GlobalSectionReader,
    ) -> Result<(), Error> {
        utils::parse_global_section(self, all, own).map(|()| add_depth(all))
    }

    fn intersperse_section_hook(
        &mut self,
        module: &mut Module,
        after: Option<SectionId>,
        before: Option<SectionId>,
    ) -> Result<(), Error> {
        if before == Some(SectionId::Export) && after != Some(SectionId::Global) {
            let mut globals = GlobalSection::new();
            add_depth(&mut globals);
            module.section(&globals);
        }
        Ok(())
    }

    fn parse_export_section(
        &mut self,
        all: &mut ExportSection,
        own: wasmparser::ExportSectionReader,
    ) -> Result<(), Error> {
        for export in own {
            let export = export?;
            all.export(&own_export(export.name), self.export_kind(export.kind)?, export.index);
        }
        all.export(MARKS, ExportKind::Memory, 1).export(DEPTH, ExportKind::Global, self.outline.globals);
        for &index in &self.outline.mutable_globals {
            all.export(&global_export(index), ExportKind::Global, index);
        }
        Ok(())
    }

    fn parse_function_body(
        &mut self,
        code: &mut CodeSection,
        own: wasmparser::FunctionBody,
    ) -> Result<(), Error> {
        let mut locals = vec![];
        for declared in own.get_locals_reader()? {
            let (count, ty) = declared?;
            locals.push((count, self.val_type(ty)?));
        }
        locals.extend(SPARES.map(|ty| (1, ty)));
        let function = Function::new(locals);
        let mut body =
            Body { function, frame: self.outline.frames[self.functions], depth: self.outline.globals };
        let mut is_exact = false;
        for operator in own.get_operators_reader()? {
            let operator = operator?;
            body.before(&operator, is_exact);
            body.function.instruction(&self.instruction(operator.clone())?);
            body.after(&operator);
            is_exact = gives_exact_bits(&operator);
        }
        code.function(&body.function);
        self.functions += 1;
        Ok(())
    }
}

/// A store's offset, and a local for its value.
fn store(operator: &Operator) -> Option<(u64, Spare)> {
    use Operator::*;
    let (memarg, value) = match operator {
        I32Store { memarg } | I32Store8 { memarg } | I32Store16 { memarg } => (memarg, Spare::I32),
        I64Store { memarg } | I64Store8 { memarg } | I64Store16 { memarg } | I64Store32 { memarg } => {
            (memarg, Spare::I64)
        }
        F32Store { memarg } => (memarg, Spare::F32),
        F64Store { memarg } => (memarg, Spare::F64),
        V128Store { memarg }
        | V128Store8Lane { memarg, .. }
        | V128Store16Lane { memarg, .. }
        | V128Store32Lane { memarg, .. }
        | V128Store64Lane { memarg, .. } => (memarg, Spare::V128),
        _ => return None,
    };
    Some((memarg.offset, value))
}

/// Whether it gives a float that is only a copy of bits.
fn gives_exact_bits(operator: &Operator) -> bool {
    use Operator::*;
    matches!(
        operator,
        F32Load { .. }
            | F64Load { .. }
            | F32Const { .. }
            | F64Const { .. }
            | F32ReinterpretI32
            | F64ReinterpretI64
            | F32x4ExtractLane { .. }
            | F64x2ExtractLane { .. }
    )
}

/// The type of the float on top of the stack, if the operator shows its bits.
fn shows_bits(operator: &Operator) -> Option<Spare> {
    use Operator::*;
    match operator {
        F32Store { .. } | I32ReinterpretF32 | F32Copysign | F32x4Splat | F32x4ReplaceLane { .. } => {
            Some(Spare::F32)
        }
        F64Store { .. } | I64ReinterpretF64 | F64Copysign | F64x2Splat | F64x2ReplaceLane { .. } => {
            Some(Spare::F64)
        }
        _ => None,
    }
}

/// The type of the lanes, if it gives a vector in which a NaN's bits may vary. Any operator can see those.
fn gives_float_lanes(operator: &Operator) -> Option<Spare> {
    use Operator::*;
    match operator {
        F32x4Add | F32x4Sub | F32x4Mul | F32x4Div | F32x4Sqrt | F32x4Min | F32x4Max | F32x4Ceil
        | F32x4Floor | F32x4Trunc | F32x4Nearest | F32x4DemoteF64x2Zero => Some(Spare::F32),
        F64x2Add | F64x2Sub | F64x2Mul | F64x2Div | F64x2Sqrt | F64x2Min | F64x2Max | F64x2Ceil
        | F64x2Floor | F64x2Trunc | F64x2Nearest | F64x2PromoteLowF32x4 => Some(Spare::F64),
        _ => None,
    }
}

const NAN_32: u32 = 0x7fc0_0000;
const NAN_64: u64 = 0x7ff8_0000_0000_0000;

struct Body {
    function: Function,
    frame: Frame,
    /// The index of that global.
    depth: u32,
}

fn is_call(operator: &Operator) -> bool {
    matches!(operator, Operator::Call { .. } | Operator::CallIndirect { .. })
}

fn writes_range(operator: &Operator) -> bool {
    matches!(
        operator,
        Operator::MemoryFill { .. } | Operator::MemoryCopy { .. } | Operator::MemoryInit { .. }
    )
}

impl Body {
    fn local(&self, spare: Spare) -> u32 {
        self.frame.locals + spare as u32
    }

    fn code(&mut self) -> InstructionSink<'_> {
        self.function.instructions()
    }

    fn before(&mut self, operator: &Operator, is_exact: bool) {
        let [address, source, count] =
            [Spare::Address, Spare::Source, Spare::I32].map(|spare| self.local(spare));
        if let Some(ty) = shows_bits(operator).filter(|_| !is_exact) {
            let value = self.local(ty);
            let mut code = self.code();
            code.local_tee(value).local_get(value);
            match ty {
                Spare::F32 => code.f32_ne().if_(BlockType::Empty).f32_const(f32::from_bits(NAN_32).into()),
                _ => code.f64_ne().if_(BlockType::Empty).f64_const(f64::from_bits(NAN_64).into()),
            };
            code.local_set(value).end().local_get(value);
        }
        if let Some((_, ty)) = store(operator) {
            let value = self.local(ty);
            self.code().local_set(value).local_tee(address).local_get(value);
        } else if writes_range(operator) {
            self.code()
                .local_set(count)
                .local_set(source)
                .local_tee(address)
                .local_get(source)
                .local_get(count);
        } else if is_call(operator) {
            let (depth, calls) = (self.depth, self.frame.calls as i32);
            let mut code = self.code();
            code.global_get(depth).i32_const(calls).i32_add().global_set(depth);
            code.global_get(depth)
                .i32_const(MOST_CALLS as i32)
                .i32_gt_u()
                .if_(BlockType::Empty)
                .unreachable()
                .end();
        }
    }

    fn after(&mut self, operator: &Operator) {
        let [address, count, vector] =
            [Spare::Address, Spare::I32, Spare::V128].map(|spare| self.local(spare));
        let (depth, calls, shift) = (self.depth, self.frame.calls as i32, PAGE_SHIFT as i32);
        let mut code = self.code();
        // What has been written was within the memory, so its marks are within theirs.
        if let Some((offset, _)) = store(operator) {
            code.local_get(address).i32_const(offset as i32).i32_add().i32_const(shift).i32_shr_u();
            code.i32_const(1).i32_store8(MemArg { offset: 0, align: 0, memory_index: 1 });
        } else if writes_range(operator) {
            code.local_get(address).i32_const(shift).i32_shr_u().i32_const(1);
            code.local_get(count).i32_const(shift).i32_shr_u().i32_const(2).i32_add().memory_fill(1);
        } else if is_call(operator) {
            code.global_get(depth).i32_const(calls).i32_sub().global_set(depth);
        } else if let Some(ty) = gives_float_lanes(operator) {
            let nan = if let Spare::F32 = ty { u64::from(NAN_32) * 0x1_0000_0001 } else { NAN_64 };
            code.local_tee(vector)
                .v128_const(i128::from(nan) << 64 | i128::from(nan))
                .local_get(vector)
                .local_get(vector);
            match ty {
                Spare::F32 => code.f32x4_eq(),
                _ => code.f64x2_eq(),
            };
            code.v128_bitselect();
        }
    }
}

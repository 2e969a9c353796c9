//! The AVX2 instructions that nodes become.

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, VecAssembler};
use fief_store::Width;

use super::graph::{Binary, Unary};

pub type Assembler = VecAssembler<X64Relocation>;

/// One of the sixteen vector registers.
pub type Ymm = u8;
/// A general register, by its number in the encoding.
pub type Gpr = u8;

pub const RAX: Gpr = 0;

/// These hold no value between one node and the next.
pub const SPARE: [Ymm; 2] = [14, 15];

macro_rules! x64 {
    ($assembler:expr; $($code:tt)*) => {
        dynasmrt::dynasm!($assembler; .arch x64; $($code)*)
    };
}
pub(super) use x64;

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Register(Ymm),
    /// At an offset from a register.
    Memory(Gpr, i32),
}

pub fn has_avx2() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Pads to the start of a hot loop with few instructions, since they are run too.
pub fn align_loop(code: &mut Assembler) {
    const NOPS: [&[u8]; 4] =
        [&[0x90], &[0x66, 0x90], &[0x0f, 0x1f, 0x40, 0], &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0]];
    while let gap @ 1.. = code.offset().0.wrapping_neg() % 32 {
        code.extend(NOPS[gap.ilog2().min(3) as usize]);
    }
}

pub fn copy(code: &mut Assembler, to: Place, from: Place) {
    match (to, from) {
        _ if to == from => {}
        (Place::Register(to), Place::Register(from)) => x64!(code; vmovdqa Ry(to), Ry(from)),
        (Place::Register(to), Place::Memory(base, offset)) => x64!(code; vmovdqu Ry(to), [Rq(base) + offset]),
        (Place::Memory(base, offset), Place::Register(from)) => {
            x64!(code; vmovdqu [Rq(base) + offset], Ry(from))
        }
        _ => unreachable!("one side is a register"),
    }
}

pub fn unary(code: &mut Assembler, unary: Unary, to: Ymm, a: Ymm) {
    // Rounding raises no exception with bit 3 set.
    match unary {
        Unary::Sqrt => x64!(code; vsqrtpd Ry(to), Ry(a)),
        Unary::Floor => x64!(code; vroundpd Ry(to), Ry(a), 9),
        Unary::Ceil => x64!(code; vroundpd Ry(to), Ry(a), 10),
        Unary::Truncate => x64!(code; vroundpd Ry(to), Ry(a), 11),
        Unary::Left(by) => x64!(code; vpsllq Ry(to), Ry(a), by as i8),
        // `vpsrlq`, which the assembler encodes for two lanes only.
        Unary::Right(by) => code.extend([
            0xc4,
            if a < 8 { 0xe1 } else { 0xc1 },
            (!to & 15) << 3 | 0b101,
            0x73,
            0xd0 | a & 7,
            by,
        ]),
        Unary::HalvesRight(by) => x64!(code; vpsrld Ry(to), Ry(a), by as i8),
        Unary::SwapHalves => x64!(code; vpshufd Ry(to), Ry(a), 0b1011_0001_u8 as i8),
    }
}

pub fn binary(code: &mut Assembler, binary: Binary, to: Ymm, a: Ymm, b: Place) {
    macro_rules! each {
        ($($name:ident $mnemonic:ident)*) => {
            match (binary, b) {$(
                (Binary::$name, Place::Register(b)) => x64!(code; $mnemonic Ry(to), Ry(a), Ry(b)),
                (Binary::$name, Place::Memory(base, offset)) => x64!(code; $mnemonic Ry(to), Ry(a), YWORD [Rq(base) + offset]),
            )*}
        };
    }
    each! {
        Add vpaddq Sub vpsubq AddHalves vpaddd MulHalves vpmulld MulSigned vpmuldq MulUnsigned vpmuludq Right vpsrlvq
        And vpand NotAnd vpandn Or vpor Xor vpxor Equal vpcmpeqq Greater vpcmpgtq
        AddNum vaddpd SubNum vsubpd MulNum vmulpd DivNum vdivpd MinNum vminpd MaxNum vmaxpd
        EqualNum vcmpeqpd LessNum vcmpltpd AtMostNum vcmplepd
    }
}

/// `vmovmskpd`, which the assembler has only for two lanes.
pub fn signs_to_ecx(code: &mut Assembler, from: Ymm) {
    code.extend([0xc4, if from < 8 { 0xe1 } else { 0xc1 }, 0x7d, 0x50, 0xc8 | from & 7]);
}

pub fn blend(code: &mut Assembler, to: Ymm, flag: Ymm, yes: Place, no: Ymm) {
    match yes {
        Place::Register(yes) => x64!(code; vblendvpd Ry(to), Ry(no), Ry(yes), Ry(flag)),
        Place::Memory(base, offset) => x64!(code; vblendvpd Ry(to), Ry(no), [Rq(base) + offset], Ry(flag)),
    }
}

/// Four cells from `base[index]`, and so many bytes on.
#[derive(Clone, Copy)]
pub struct Cells {
    pub width: Width,
    pub base: Gpr,
    pub index: Gpr,
    pub offset: i32,
}

pub fn load(code: &mut Assembler, to: Ymm, Cells { width, base, index, offset }: Cells) {
    match width {
        // The assembler calls these four bytes a `WORD`.
        Width::U8 => x64!(code; vpmovzxbq Ry(to), WORD [Rq(base) + Rq(index) + offset]),
        Width::I8 => x64!(code; vpmovsxbq Ry(to), WORD [Rq(base) + Rq(index) + offset]),
        Width::U16 | Width::I16 => {
            x64!(code; vmovq Rx(to), QWORD [Rq(base) + Rq(index) * 2 + offset]);
            match width {
                Width::U16 => x64!(code; vpmovzxwq Ry(to), Rx(to)),
                _ => x64!(code; vpmovsxwq Ry(to), Rx(to)),
            }
        }
        Width::U32 => x64!(code; vpmovzxdq Ry(to), OWORD [Rq(base) + Rq(index) * 4 + offset]),
        Width::I32 => x64!(code; vpmovsxdq Ry(to), OWORD [Rq(base) + Rq(index) * 4 + offset]),
        Width::Word => x64!(code; vmovdqu Ry(to), [Rq(base) + Rq(index) * 8 + offset]),
    }
}

/// `low_bytes` is what `vpshufb` needs to pack the low bytes of four `u32`s, and then what it needs for two of each.
pub fn store(
    code: &mut Assembler,
    Cells { width, base, index, offset }: Cells,
    from: Ymm,
    (table, low_bytes): (Gpr, i32),
) {
    let packed = SPARE[1];
    if width == Width::Word {
        return x64!(code; vmovdqu [Rq(base) + Rq(index) * 8 + offset], Ry(from));
    }
    x64!(code; vpshufd Ry(packed), Ry(from), 0b1000; vpermq Ry(packed), Ry(packed), 0b1000);
    match width.bytes() {
        1 => {
            x64!(code; vpshufb Rx(packed), Rx(packed), [Rq(table) + low_bytes]; vmovd DWORD [Rq(base) + Rq(index) + offset], Rx(packed))
        }
        2 => {
            x64!(code; vpshufb Rx(packed), Rx(packed), [Rq(table) + low_bytes + 16]; vmovq QWORD [Rq(base) + Rq(index) * 2 + offset], Rx(packed))
        }
        _ => x64!(code; vmovdqu [Rq(base) + Rq(index) * 4 + offset], Rx(packed)),
    }
}

/// Four loads are quicker than the gather instruction on most processors, and can be narrow. It uses `rcx`.
pub fn gather(code: &mut Assembler, to: Ymm, width: Width, base: Gpr, (indexes, offset): (Gpr, i32)) {
    for (lane, half) in (0..).zip([to, to, SPARE[1], SPARE[1]]) {
        x64!(code; mov rcx, [Rq(indexes) + offset + 8 * lane]);
        match (width, lane % 2) {
            (Width::Word, 0) => x64!(code; vmovq Rx(half), QWORD [Rq(base) + rcx * 8]),
            (Width::Word, _) => x64!(code; vmovhps Rx(half), Rx(half), QWORD [Rq(base) + rcx * 8]),
            (Width::U8, _) => x64!(code; movzx ecx, BYTE [Rq(base) + rcx]),
            (Width::I8, _) => x64!(code; movsx rcx, BYTE [Rq(base) + rcx]),
            (Width::U16, _) => x64!(code; movzx ecx, WORD [Rq(base) + rcx * 2]),
            (Width::I16, _) => x64!(code; movsx rcx, WORD [Rq(base) + rcx * 2]),
            (Width::U32, _) => x64!(code; mov ecx, [Rq(base) + rcx * 4]),
            (Width::I32, _) => x64!(code; movsxd rcx, DWORD [Rq(base) + rcx * 4]),
        }
        match (width, lane % 2) {
            (Width::Word, _) => {}
            (_, 0) => x64!(code; vmovq Rx(half), rcx),
            _ => x64!(code; vpinsrq Rx(half), Rx(half), rcx, 1),
        }
    }
    x64!(code; vinserti128 Ry(to), Ry(to), Rx(SPARE[1]), 1);
}

//! The loops of a vector function, which takes its slots in the System V way.
//!
//! `rdi` holds the slots, `rbp` the constants, `r8` the run, `rdx` the lane and `rsi` its row. `r9` is where the
//! run's whole fours end, `r10` which of the four at hand count, and `r11` the mask of all that count, or 0.

use std::cmp::Reverse;
use std::collections::HashMap;

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use fief_lang::bytecode::Number;
use fief_stdlib::runs::FEWEST_IN_VECTORS;
use fief_store::{Width, Word};
use indexmap::{IndexMap, IndexSet};

use super::graph::{Binary, Graph, Id, Node, Stream};
use super::registers::Registers;
use super::x86::{self, Assembler, Cells, Gpr, Place, RAX, SPARE, Ymm, x64};
use crate::exec::codegen::layout::{Plan, slot};

const SLOTS: Gpr = 7;
const TABLE: Gpr = 5;
const ROW: Gpr = 6;
const LANE: Gpr = 2;
/// They hold the addresses that are used most.
const BASES: [Gpr; 5] = [3, 12, 13, 14, 15];

/// The table has the flags for each four bits, and then these.
const STEPS: i32 = 16 * 32;
const LOW_BYTES: i32 = STEPS + 32;
const CONSTANTS: i32 = LOW_BYTES + 32;

/// How many rows ahead a column is asked for. The processor's own prefetcher stops at each page.
const AHEAD: i32 = 384;

#[derive(Clone, Copy)]
pub enum Output {
    Store(Stream, Id),
    /// Sets bits of the mask from this slot on.
    Bits(usize, Id),
    /// To the total at this position.
    Add(usize, Id),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Total {
    Ints,
    /// In the order of [`fief_stdlib::runs::Runs::sum_nums`].
    Nums,
    /// Any that is set in any lane.
    Bits,
}

impl Total {
    pub fn of(number: Number) -> Total {
        if number == Number::Int { Total::Ints } else { Total::Nums }
    }

    pub fn registers(self) -> usize {
        1 + usize::from(self == Total::Nums)
    }
}

/// What is done for four lanes.
pub struct Body {
    /// Where this value is not 0, all four are noted in the mask from this slot on, and have no output.
    pub failures: Option<(Id, usize)>,
    pub outputs: Vec<Output>,
}

impl Body {
    /// The lanes that count and those of the run, unless that is all: inside a run without holes, inside one with
    /// holes, and at its edge.
    pub const KINDS: [[Option<Node>; 2]; 3] =
        [[None; 2], [Some(Node::Entry), None], [Some(Node::Entry), Some(Node::InRun)]];

    pub fn roots(&self) -> impl Iterator<Item = Id> {
        let outputs =
            self.outputs.iter().map(|&(Output::Store(_, id) | Output::Bits(_, id) | Output::Add(_, id))| id);
        outputs.chain(self.failures.map(|failures| failures.0))
    }
}

struct Accumulator {
    total: Total,
    /// Nums take the next one too.
    register: Ymm,
    sums: i32,
    /// The last sixteen nums at a run's edges, by lane.
    recent: i32,
}

struct Emitter<'a> {
    code: Assembler,
    graph: &'a Graph,
    plan: &'a mut Plan,
    runs: [i32; 2],
    /// Where the bits of the run's four lanes are kept, and the indexes of a gather.
    in_run: i32,
    indexes: i32,
    accumulators: Vec<Accumulator>,
    constants: IndexSet<Word>,
    /// The slots whose addresses are in [`BASES`].
    bases: Vec<usize>,
    pinned: HashMap<Id, Ymm>,
    homes: HashMap<Id, i32>,
    /// How many registers are left for other values.
    free: usize,
    /// Each with where to go on, the mask to note the lanes in, and whether they are at an edge.
    failures: Vec<([DynamicLabel; 2], usize, bool)>,
}

fn bytes(slot: usize) -> i32 {
    8 * slot as i32
}

/// From the most frequent.
fn by_frequency<T: std::hash::Hash + Eq>(items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    let mut counts = IndexMap::<T, usize>::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts.sort_by_key(|_, &count| Reverse(count));
    counts.into_keys()
}

/// `totals` come with the first slot of their sums by run.
pub fn function(
    graph: &Graph,
    plan: &mut Plan,
    runs: [usize; 2],
    bodies: &[Body; 3],
    totals: &[(Total, usize)],
) -> Vec<u8> {
    let mut free = usize::from(SPARE[0]);
    let accumulators = totals.iter().map(|&(total, sums)| {
        free -= total.registers();
        Accumulator { total, register: free as Ymm, sums: bytes(sums), recent: bytes(plan.room(16)) }
    });
    let accumulators = accumulators.collect();
    let needed = bodies.each_ref().map(|body| graph.needed(body.roots(), |id| graph.is_invariant(id)));
    let invariants: IndexSet<Id> =
        needed.iter().flatten().copied().filter(|&id| graph.is_invariant(id)).collect();
    let varying = needed.map(|nodes| Vec::from_iter(nodes.into_iter().filter(|&id| !graph.is_invariant(id))));
    let most_needed = (0..2)
        .map(|kind| Registers::most_needed(graph, &varying[kind], &Vec::from_iter(bodies[kind].roots())));
    let kept_free = most_needed.fold(3, usize::max).min(free);
    let read = by_frequency(
        varying[0].iter().flat_map(|&id| graph[id].operands()).filter(|&id| graph.is_invariant(id)),
    );
    let pinned: Vec<(Id, Ymm)> = read.zip((kept_free as Ymm..free as Ymm).rev()).collect();
    let stored = bodies[0].outputs.iter().filter_map(|&output| {
        if let Output::Store(stream, _) = output { Some(Node::Load(stream)) } else { None }
    });
    let addresses = varying[0].iter().map(|&id| graph[id]).chain(stored).filter_map(|node| match node {
        Node::Load(Stream::Cells(slot, _) | Stream::Buffer(slot)) | Node::Gather(slot, ..) => Some(slot),
        _ => None,
    });
    let mut emitter = Emitter {
        code: Assembler::new(0),
        graph,
        runs: runs.map(bytes),
        in_run: bytes(plan.room(1)),
        indexes: bytes(plan.room(4)),
        plan,
        accumulators,
        constants: IndexSet::new(),
        bases: by_frequency(addresses).take(BASES.len()).collect(),
        pinned: HashMap::new(),
        homes: HashMap::new(),
        free: free - pinned.len(),
        failures: vec![],
    };
    emitter.enter(&pinned);
    emitter.each_run(&Vec::from_iter(invariants), &pinned, bodies, &varying);
    emitter.leave()
}

impl Emitter<'_> {
    fn enter(&mut self, pinned: &[(Id, Ymm)]) {
        x64!(self.code; push rbp; lea rbp, [->table]; mov r11, [rdi + bytes(slot::ENTRY)]; xor r8d, r8d);
        BASES.into_iter().for_each(|base| x64!(self.code; push Rq(base)));
        for (&slot, base) in self.bases.iter().zip(BASES) {
            x64!(self.code; mov Rq(base), [rdi + bytes(slot)]);
        }
        for &(id, register) in pinned.iter().filter(|(id, _)| self.graph.constant(*id).is_some()) {
            let home = self.home(id);
            x86::copy(&mut self.code, Place::Register(register), home);
            self.pinned.insert(id, register);
        }
    }

    fn leave(mut self) -> Vec<u8> {
        BASES.into_iter().rev().for_each(|base| x64!(self.code; pop Rq(base)));
        x64!(self.code; pop rbp; vzeroupper; ret);
        for ([failed, next], mask, is_edge) in std::mem::take(&mut self.failures) {
            x64!(self.code; =>failed; mov ecx, 15);
            if is_edge {
                x64!(self.code; mov ecx, [rdi + self.in_run]);
            }
            self.set_bits(mask);
            x64!(self.code; jmp =>next);
        }
        x64!(self.code; .align 32; ->table:);
        let flags = (0..16).flat_map(|bits: Word| (0..4).map(move |lane| (bits >> lane & 1).wrapping_neg()));
        let (low_bytes, constants) =
            ([0x0c08_0400, 0, 0x0d0c_0908_0504_0100, 0], self.constants.iter().flat_map(|&word| [word; 4]));
        flags.chain(0..4).chain(low_bytes).chain(constants).for_each(|word| self.code.push_u64(word));
        self.code.finalize().expect("every label is placed")
    }

    fn each_run(
        &mut self,
        invariants: &[Id],
        pinned: &[(Id, Ymm)],
        bodies: &[Body; 3],
        nodes: &[Vec<Id>; 3],
    ) {
        let [starts, ends] = self.runs;
        x64!(self.code; jmp ->next_run; ->run:);
        self.start_run(invariants, pinned);
        // A short run is all edge, where its nums are kept to be summed one by one.
        x64!(self.code
            ; mov rdx, [rdi + r8 * 8 + starts]
            ; mov r9, [rdi + r8 * 8 + ends]
            ; lea rax, [rdx + FEWEST_IN_VECTORS as i32]
            ; mov rcx, rdx
            ; and rdx, -4
            ; cmp r9, rax
            ; cmovb r9, rdx
            ; and r9, -4
            ; mov rsi, [rdi + bytes(slot::FIRST_ROW)]
            ; add rsi, rdx
            ; cmp rcx, rdx
            ; jne ->edge
            ; ->inside:
            ; cmp rdx, r9
            ; jae ->after
            ; test r11, r11
            ; jnz ->holes
        );
        x86::align_loop(&mut self.code);
        x64!(self.code; ->whole:);
        self.body(&bodies[0], &nodes[0], false);
        x64!(self.code
            ; cmp rdx, r9
            ; jb ->whole
            ; ->after:
            ; cmp rdx, [rdi + r8 * 8 + ends]
            ; jae ->done
            ; ->edge:
        );
        self.find_edge();
        self.body(&bodies[2], &nodes[2], true);
        x64!(self.code
            ; jmp ->inside
            ; .align 32
            ; ->holes:
            ; mov r10d, edx
            ; shr r10d, 5
            ; mov r10d, [r11 + r10 * 4]
            ; shrx r10d, r10d, edx
            ; and r10d, 15
        );
        self.body(&bodies[1], &nodes[1], false);
        x64!(self.code; cmp rdx, r9; jb ->holes; jmp ->after; ->done:);
        self.end_run();
        x64!(self.code; inc r8; ->next_run:; cmp r8, [rdi + bytes(slot::RUN_COUNT)]; jb ->run);
    }

    fn find_edge(&mut self) {
        let [starts, ends] = self.runs;
        x64!(self.code
            ; xor eax, eax
            ; mov rcx, [rdi + r8 * 8 + starts]
            ; sub rcx, rdx
            ; cmovb ecx, eax
            ; mov r10d, 15
            ; shlx r10d, r10d, ecx
            ; mov eax, 4
            ; mov rcx, [rdi + r8 * 8 + ends]
            ; sub rcx, rdx
            ; cmp rcx, rax
            ; cmova ecx, eax
            ; bzhi r10d, r10d, ecx
            ; mov [rdi + self.in_run], r10d
            ; test r11, r11
            ; jz >whole
            ; mov eax, edx
            ; shr eax, 5
            ; mov eax, [r11 + rax * 4]
            ; shrx eax, eax, edx
            ; and r10d, eax
            ; whole:
        );
    }

    fn start_run(&mut self, invariants: &[Id], pinned: &[(Id, Ymm)]) {
        let is_computed = |id: &Id| self.graph.constant(*id).is_none();
        let roots: Vec<Id> = invariants.iter().copied().filter(is_computed).collect();
        let nodes: Vec<Id> =
            self.graph.needed(roots.iter().copied(), |_| false).into_iter().filter(is_computed).collect();
        let mut registers = Registers::new(self.graph, &nodes, &[], self.free);
        for &id in &nodes {
            let register = Place::Register(self.node(id, &mut registers));
            match pinned.iter().find(|pinned| pinned.0 == id) {
                Some(&(_, kept)) => {
                    x86::copy(&mut self.code, Place::Register(kept), register);
                    self.pinned.insert(id, kept);
                }
                None if roots.contains(&id) => {
                    let home = self.home(id);
                    x86::copy(&mut self.code, home, register);
                }
                None => {}
            }
        }
        for Accumulator { total, register, .. } in &self.accumulators {
            (*register..)
                .take(total.registers())
                .for_each(|register| x64!(self.code; vpxor Rx(register), Rx(register), Rx(register)));
        }
    }

    fn end_run(&mut self) {
        let ([sum, other], [starts, ends]) = (SPARE, self.runs);
        for &Accumulator { total, register, sums, recent } in &self.accumulators {
            let join = match total {
                Total::Ints => Binary::Add,
                Total::Nums => Binary::AddNum,
                Total::Bits => Binary::Or,
            };
            if total == Total::Nums {
                x64!(self.code; vaddpd Ry(register), Ry(register), Ry(register + 1));
            }
            x64!(self.code; vextracti128 Rx(other), Ry(register), 1);
            x86::binary(&mut self.code, join, sum, register, Place::Register(other));
            x64!(self.code; vpunpckhqdq Rx(other), Rx(sum), Rx(sum));
            x86::binary(&mut self.code, join, sum, sum, Place::Register(other));
            if total == Total::Nums {
                x64!(self.code
                    ; mov rcx, [rdi + r8 * 8 + starts]
                    ; lea rax, [rcx + FEWEST_IN_VECTORS as i32]
                    ; cmp rax, [rdi + r8 * 8 + ends]
                    ; jbe >summed
                    ; vpxor Rx(sum), Rx(sum), Rx(sum)
                    ; next:
                    ; cmp rcx, [rdi + r8 * 8 + ends]
                    ; jae >summed
                    ; mov eax, ecx
                    ; and eax, 15
                    ; vaddsd Rx(sum), Rx(sum), [rdi + rax * 8 + recent]
                    ; inc rcx
                    ; jmp <next
                    ; summed:
                );
            }
            x64!(self.code; vmovq QWORD [rdi + r8 * 8 + sums], Rx(sum));
        }
    }

    fn body(&mut self, body: &Body, nodes: &[Id], is_edge: bool) {
        let mut registers = Registers::new(self.graph, nodes, &Vec::from_iter(body.roots()), self.free);
        nodes.iter().for_each(|&id| _ = self.node(id, &mut registers));
        let next = self.code.new_dynamic_label();
        if let Some((failures, mask)) = body.failures {
            let (failures, failed) =
                (self.in_register(failures, &registers, SPARE[0]), self.code.new_dynamic_label());
            x64!(self.code; vptest Ry(failures), Ry(failures); jnz =>failed);
            self.failures.push(([failed, next], mask, is_edge));
        }
        body.outputs.iter().for_each(|&output| self.output(output, &registers, is_edge));
        x64!(self.code; =>next; add rdx, 4; add rsi, 4);
    }

    fn output(&mut self, output: Output, registers: &Registers, is_edge: bool) {
        let (Output::Store(_, id) | Output::Bits(_, id) | Output::Add(_, id)) = output;
        let value = self.in_register(id, registers, SPARE[0]);
        match output {
            Output::Store(stream, _) => {
                let cells = self.cells(stream);
                x86::store(&mut self.code, cells, value, (TABLE, LOW_BYTES));
            }
            Output::Bits(mask, _) => {
                x86::signs_to_ecx(&mut self.code, value);
                self.set_bits(mask);
            }
            Output::Add(position, _) => match self.accumulators[position] {
                Accumulator { total: Total::Ints, register, .. } => {
                    x64!(self.code; vpaddq Ry(register), Ry(register), Ry(value))
                }
                Accumulator { total: Total::Bits, register, .. } => {
                    x64!(self.code; vpor Ry(register), Ry(register), Ry(value))
                }
                // The two registers take turns, so that every eighth num goes to one partial sum.
                Accumulator { total: Total::Nums, register, recent, .. } => {
                    x64!(self.code
                        ; vaddpd Ry(SPARE[1]), Ry(register), Ry(value)
                        ; vmovapd Ry(register), Ry(register + 1)
                        ; vmovapd Ry(register + 1), Ry(SPARE[1])
                    );
                    if is_edge {
                        x64!(self.code; mov eax, edx; and eax, 15; vmovdqu [rdi + rax * 8 + recent], Ry(value));
                    }
                }
            },
        }
    }

    /// Those in `ecx`, for the four lanes at hand.
    fn set_bits(&mut self, mask: usize) {
        x64!(self.code; shlx ecx, ecx, edx; mov eax, edx; shr eax, 5; or [rdi + rax * 4 + bytes(mask)], ecx);
    }

    fn home(&mut self, id: Id) -> Place {
        match self.graph[id] {
            Node::Constant(word) => {
                Place::Memory(TABLE, CONSTANTS + 32 * self.constants.insert_full(word).0 as i32)
            }
            _ => Place::Memory(SLOTS, *self.homes.entry(id).or_insert_with(|| bytes(self.plan.room(4)))),
        }
    }

    fn place(&mut self, id: Id, registers: &Registers) -> Place {
        let register = self.pinned.get(&id).copied().or_else(|| registers.of(id));
        register.map_or_else(|| self.home(id), Place::Register)
    }

    fn in_register(&mut self, id: Id, registers: &Registers, spare: Ymm) -> Ymm {
        let place = self.place(id, registers);
        self.loaded(place, spare)
    }

    fn loaded(&mut self, place: Place, spare: Ymm) -> Ymm {
        let register = if let Place::Register(register) = place { register } else { spare };
        x86::copy(&mut self.code, Place::Register(register), place);
        register
    }

    /// The register with the address that a slot holds.
    fn base(&mut self, slot: usize) -> Gpr {
        self.bases.iter().position(|&held| held == slot).map(|position| BASES[position]).unwrap_or_else(
            || {
                x64!(self.code; mov rax, [rdi + bytes(slot)]);
                RAX
            },
        )
    }

    fn cells(&mut self, stream: Stream) -> Cells {
        match stream {
            Stream::Cells(slot, width) => Cells { width, base: self.base(slot), index: ROW, offset: 0 },
            Stream::Buffer(slot) => {
                Cells { width: Width::Word, base: self.base(slot), index: LANE, offset: 0 }
            }
            Stream::Slots(slot) => {
                Cells { width: Width::Word, base: SLOTS, index: LANE, offset: bytes(slot) }
            }
        }
    }

    /// Works out a node, and gives its register.
    fn node(&mut self, id: Id, registers: &mut Registers) -> Ymm {
        let operands: Vec<Place> =
            self.graph[id].operands().map(|operand| self.place(operand, registers)).collect();
        let (to, displaced) = registers.assign(self.graph, id);
        if let Some(home) = displaced.map(|displaced| self.home(displaced)) {
            x86::copy(&mut self.code, home, Place::Register(to));
        }
        match self.graph[id] {
            Node::Constant(_) => unreachable!("a constant is read from the table"),
            Node::Slot(slot) => x64!(self.code; vpbroadcastq Ry(to), QWORD [rdi + bytes(slot)]),
            Node::ByRun(slot) => x64!(self.code; vpbroadcastq Ry(to), QWORD [rdi + r8 * 8 + bytes(slot)]),
            Node::Row => {
                x64!(self.code; vmovq Rx(to), rsi; vpbroadcastq Ry(to), Rx(to); vpaddq Ry(to), Ry(to), [rbp + STEPS])
            }
            node @ (Node::Bits(_) | Node::InRun | Node::Entry) => {
                match node {
                    Node::Bits(mask) => {
                        x64!(self.code; mov eax, edx; shr eax, 5; mov eax, [rdi + rax * 4 + bytes(mask)]);
                        x64!(self.code; shrx eax, eax, edx; and eax, 15)
                    }
                    Node::InRun => x64!(self.code; mov eax, [rdi + self.in_run]),
                    _ => x64!(self.code; mov eax, r10d),
                }
                x64!(self.code; shl eax, 5; vmovdqu Ry(to), [rbp + rax]);
            }
            Node::Load(stream) => {
                let cells = self.cells(stream);
                x86::load(&mut self.code, to, cells);
                if let Stream::Cells(_, Width::Word) = stream {
                    x64!(self.code; prefetcht0 BYTE [Rq(cells.base) + rsi * 8 + 8 * AHEAD]);
                }
            }
            Node::Gather(slot, width, _) => {
                let indexes = self.loaded(operands[0], SPARE[0]);
                x86::copy(&mut self.code, Place::Memory(SLOTS, self.indexes), Place::Register(indexes));
                let base = self.base(slot);
                x86::gather(&mut self.code, to, width, base, (SLOTS, self.indexes));
            }
            Node::Unary(unary, _) => {
                let a = self.loaded(operands[0], SPARE[0]);
                x86::unary(&mut self.code, unary, to, a);
            }
            Node::Binary(binary, ..) => {
                let first = usize::from(binary.commutes() && matches!(operands[0], Place::Memory(..)));
                let a = self.loaded(operands[first], SPARE[0]);
                x86::binary(&mut self.code, binary, to, a, operands[1 - first]);
            }
            Node::Blend(..) => {
                let (flag, no) = (self.loaded(operands[0], SPARE[0]), self.loaded(operands[2], SPARE[1]));
                x86::blend(&mut self.code, to, flag, operands[1], no);
            }
        }
        to
    }
}

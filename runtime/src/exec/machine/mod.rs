//! The kernel machine: runs bytecode over a tile of rows, one instruction at a time.
//!
//! A register holds one value for all lanes, a buffer, or a column read in place. An instruction whose
//! operands are all single values works on those alone.

mod amounts;
mod buffers;
mod compaction;
#[cfg(feature = "wasm")]
mod formulas;
mod frame;
mod groups;
mod host;
#[cfg_attr(not(feature = "native"), path = "interpreted.rs")]
mod native;
mod outbox;
mod post;
mod query;
mod reduce;
mod routine;
mod rows;
mod texts;
mod turns;

use fief_lang::bytecode::{Instruction, Kernel, ListId, Opcode, Operand, Register, Uniform};
use fief_stdlib::runs::Subtotals;
use fief_stdlib::tile::{self, Lanes, Mask, TILE};
use fief_stdlib::{MOST_OPERANDS, Op};
use fief_store::{Entity, Word};

pub use buffers::Buffers;
use buffers::buffers;
pub use frame::{FaultRecord, Frame, Subjects};
pub use native::CodeCache;
pub use outbox::{Letter, Outbox};
pub use query::{identity, map_key};
pub use reduce::BlockTally;
pub use routine::{Ending, Invocation, Routine};
pub use texts::Texts;

use crate::exec::budget::Allowances;
use crate::exec::{Access, Context, Executor, HoistedColumn, View};

/// A machine's buffers, which outlive it so that a warm day allocates nothing.
#[derive(Default)]
pub struct Scratch {
    pub frame: Box<Frame>,
    #[expect(clippy::vec_box, reason = "frames are swapped in and out, and are large")]
    spare_frames: Vec<Box<Frame>>,
    spare_work: Vec<reduce::Work>,
    spare_spans: Vec<reduce::Spans>,
    /// By `ListId`.
    lists: Vec<Vec<Word>>,
    /// The turns that each of the tile's lanes has used.
    turns: Vec<u64>,
    /// What all tiles of this block may use.
    pub allowed: Allowances,
    /// Those built in this tile or routine.
    pub texts: Texts,
    pub outbox: Outbox,
    /// By `SentId`.
    sites: Vec<amounts::Site>,
    /// The amounts that loops have sent in this tile.
    loop_amounts: u64,
    args: Vec<Word>,
    /// A routine's registers.
    cells: Vec<Word>,

    subtotals: Box<Subtotals>,
    /// What the last call of the host's has written, row by row.
    host_outputs: Vec<Word>,
    native: native::Native,
}

buffers!(Scratch: frame, spare_frames, spare_work, spare_spans, lists, turns, texts, sites, args, cells, host_outputs, native; loop_amounts, allowed, outbox, subtotals);

pub struct Machine<'a> {
    pub access: Access<'a>,
    pub scratch: &'a mut Scratch,
    pub kernel: &'a Kernel,
    /// A routine's inputs.
    pub values: &'a [Word],
    /// Where this kernel's hoisted columns start among the world's.
    pub first_hoisted: usize,
    /// Set in a routine, which has the threads to itself.
    pub executor: Option<&'a mut Executor>,
    #[cfg_attr(not(feature = "native"), expect(dead_code))]
    bound: native::Bound,
}

impl<'a> Machine<'a> {
    #[inline]
    pub fn new(access: Access<'a>, scratch: &'a mut Scratch, kernel: &'a Kernel) -> Self {
        scratch.frame.fit(kernel);
        Machine {
            access,
            scratch,
            kernel,
            values: &[],
            first_hoisted: 0,
            executor: None,
            bound: Default::default(),
        }
    }

    fn is_in_routine(&self) -> bool {
        self.executor.is_some()
    }

    /// Runs the kernel over the lanes that the frame has been given. Its faults are left in the frame.
    pub fn run_tile(&mut self, len: usize, entry: Mask) {
        if !self.run_compiled(len, entry) {
            self.interpret_tile(len, entry);
        }
    }

    fn interpret_tile(&mut self, len: usize, entry: Mask) {
        self.scratch.frame.start(len, entry);
        self.scratch.start_turns(self.kernel, len);
        self.run(0, self.kernel.code.len());
    }

    /// What the kernel yields, after a tile.
    pub fn yielded(&self, position: usize) -> Lanes<'_> {
        self.scratch.frame.lanes(self.yields()[position], self.access.view())
    }

    pub fn yielded_flag(&self) -> Mask {
        self.scratch.frame.flag(self.yields()[0])
    }

    fn yields(&self) -> &[Operand] {
        &self.kernel.code[self.kernel.code.len() - 1].args
    }

    fn run(&mut self, mut address: usize, end: usize) {
        let code = &self.kernel.code[..end];
        while let Some(instruction) = code.get(address) {
            address = self.step(instruction, address + 1);
        }
    }

    /// Takes the address after the instruction's, and gives the one to go on from.
    #[inline(always)]
    fn step(&mut self, instruction: &'a Instruction, mut address: usize) -> usize {
        let frame = &mut *self.scratch.frame;
        let args = &*instruction.args;
        match &instruction.opcode {
            Opcode::Lanes => frame.set_flag(instruction, frame.entry),
            Opcode::Yield => {}
            Opcode::Uniform(uniform) => {
                let word = uniform_value(*uniform, self.access.context, self.values, self.first_hoisted);
                self.scratch.frame.set_single(instruction, word);
            }
            Opcode::Row(read) => self.read_rows(*read, instruction),
            Opcode::Query(query) => self.query(*query, instruction),
            Opcode::Apply(op) => self.apply(*op, instruction),
            Opcode::Compare(comparison) => {
                let mask = match (frame.single(args[0]), frame.single(args[1])) {
                    (Some(left), Some(right)) => Mask::splat(comparison.holds(left, right)),
                    _ => {
                        let view = self.access.view();
                        let (left, right) = (frame.lanes(args[0], view), frame.lanes(args[1], view));
                        comparison.apply_to_tile(view.context.vectors, frame.len, left, right)
                    }
                };
                frame.set_flag(instruction, mask);
            }
            Opcode::And => frame.set_flag(instruction, frame.flag(args[0]) & frame.flag(args[1])),
            Opcode::Or => frame.set_flag(instruction, frame.flag(args[0]) | frame.flag(args[1])),
            Opcode::AndNot => frame.set_flag(instruction, frame.flag(args[0]).without(frame.flag(args[1]))),
            Opcode::Select => self.select(instruction),
            Opcode::Nth => self.each_lane(instruction, |frame, view, lane| {
                let position = frame.lanes(args[0], view).get(lane) as usize;
                args[1..].get(position).map_or(0, |&item| frame.lanes(item, view).get(lane))
            }),
            Opcode::Copy => self.copy(instruction, args[0]),
            Opcode::Move => self.move_live(instruction),
            Opcode::Format(pieces) => self.format(pieces, instruction),
            Opcode::Host(call) => self.call_host(call, instruction),
            Opcode::HostOutput => self.host_output(instruction),
            Opcode::Guard(guard) => {
                if self.is_done_by_guard(guard, instruction, address) {
                    address = guard.end as usize;
                }
            }
            Opcode::Scope(_) | Opcode::Leave(_) => unreachable!("only a routine jumps out of scopes"),
            Opcode::Jump(top) => address = top.index(),
            Opcode::Reduce(reduction) => {
                self.reduce(reduction, instruction, address);
                self.scratch.frame.end_unanswered_lanes();
                address = reduction.end as usize;
            }
            Opcode::Found => frame.set_flag(instruction, frame.found),
            Opcode::Turns => self.allow_turns(instruction),
            Opcode::Length => self.each_lane(instruction, |frame, view, lane| {
                list_range(frame.lanes(args[0], view).get(lane)).len() as Word
            }),
            Opcode::Item(list) => self.item(*list, instruction),
            Opcode::Fault(kind) => frame.raise_in_all(instruction, *kind),
            Opcode::Defer => frame.start_deferring(),
            Opcode::Deferred => self.end_deferring(instruction),
            Opcode::Raise { .. } => self.raise_deferred(instruction),
            Opcode::Store(column) => self.store(*column, instruction),
            Opcode::Add(addition) => self.add(addition, instruction),
            Opcode::Send(effect) => self.send(effect, instruction),
            Opcode::Do(_) | Opcode::Output(..) => unreachable!("only a routine has effects"),
        }
        address
    }

    #[inline]
    fn apply(&mut self, op: Op, instruction: &Instruction) {
        let frame = &mut *self.scratch.frame;
        let mut singles = [0; MOST_OPERANDS];
        for (single, &arg) in singles.iter_mut().zip(&instruction.args) {
            match frame.single(arg) {
                Some(word) => *single = word,
                None => return self.apply_to_tile(op, instruction),
            }
        }
        let (word, fault) = op.apply(singles);
        frame.set_single(instruction, word);
        if let Some(kind) = fault {
            frame.raise_in_all(instruction, kind);
        }
    }

    fn apply_to_tile(&mut self, op: Op, instruction: &Instruction) {
        let view = self.access.view();
        self.scratch.frame.fill(instruction, |frame, out, faults| {
            let mut operands = [Lanes::One(0); MOST_OPERANDS];
            for (operand, &arg) in operands.iter_mut().zip(&instruction.args) {
                *operand = frame.lanes(arg, view);
            }
            let raise = |lane, kind| faults.push(FaultRecord::once(lane, instruction.span, kind));
            op.apply_to_tile(
                view.context.vectors,
                out,
                &operands[..instruction.args.len()],
                frame.live(instruction),
                raise,
            );
        });
    }

    /// For what has no vector form. Lanes that are not live get 0.
    fn each_lane(&mut self, instruction: &Instruction, mut value: impl FnMut(&Frame, View, usize) -> Word) {
        let view = self.access.view();
        self.scratch.frame.fill_live(instruction, |frame, lane| (value(frame, view, lane), None));
    }

    fn select(&mut self, instruction: &Instruction) {
        let frame = &mut *self.scratch.frame;
        let &[flag, yes, no] = &*instruction.args else { unreachable!("select has three arguments") };
        let (chosen, live) = (frame.flag(flag), *frame.live(instruction));
        if (live & chosen).is_empty() {
            return self.copy(instruction, no);
        }
        if live.without(chosen).is_empty() {
            return self.copy(instruction, yes);
        }
        let view = self.access.view();
        frame.fill(instruction, |frame, out, _| {
            let (yes, no) = (frame.lanes(yes, view), frame.lanes(no, view));
            tile::select(view.context.vectors, out, &chosen, yes, no);
        });
    }

    #[inline]
    fn copy(&mut self, instruction: &Instruction, from: Operand) {
        let frame = &mut *self.scratch.frame;
        if let Some(Register::Flag(_)) = instruction.result {
            frame.set_flag(instruction, frame.flag(from));
        } else if let Some(word) = frame.single(from) {
            frame.set_single(instruction, word);
        } else {
            let view = self.access.view();
            frame.fill(instruction, |frame, out, _| {
                if let Lanes::Many(words) = frame.lanes(from, view) {
                    out.copy_from_slice(words);
                }
            });
        }
    }

    #[inline]
    fn move_live(&mut self, instruction: &Instruction) {
        let frame = &mut *self.scratch.frame;
        let (from, live) = (instruction.args[0], *frame.live(instruction));
        let Some(to) = instruction.result else { return };
        if let Register::Flag(_) = to {
            let old = frame.flag(Operand::Register(to));
            frame.set_flag(instruction, old.without(live) | frame.flag(from) & live);
        } else if live == frame.entry {
            self.copy(instruction, from);
        } else if !live.is_empty() {
            let view = self.access.view();
            frame.own_lanes(to, view);
            frame.fill(instruction, |frame, out, _| {
                tile::overwrite(view.context.vectors, out, &live, frame.lanes(from, view));
            });
        }
    }

    fn item(&mut self, list: ListId, instruction: &Instruction) {
        let (view, members) = (self.access.view(), &self.scratch.lists[list.index()]);
        self.scratch.frame.fill_live(instruction, |frame, lane| {
            let [list, position] = [0, 1].map(|arg| frame.lanes(instruction.args[arg], view).get(lane));
            (members[list_range(list).start + position as usize], None)
        });
    }

    fn spare_frame(&mut self) -> Box<Frame> {
        let mut frame = self.scratch.spare_frames.pop().unwrap_or_default();
        frame.fit(self.kernel);
        frame
    }

    /// Runs a range of code in another frame.
    fn run_in(&mut self, frame: &mut Box<Frame>, from: usize, to: usize) {
        std::mem::swap(&mut self.scratch.frame, frame);
        self.run(from, to);
        std::mem::swap(&mut self.scratch.frame, frame);
    }
}

#[inline]
fn uniform_value(uniform: Uniform, context: &Context, values: &[Word], first_hoisted: usize) -> Word {
    match uniform {
        Uniform::Symbol(symbol) => context.symbols[symbol.index()],
        Uniform::Today => context.today.word(),
        Uniform::StartDate => context.start.word(),
        Uniform::DiceOfDay => context.dice_of_day(),
        Uniform::Statements => context.statements,
        Uniform::Input(slot) => values[slot as usize],
        Uniform::Hoisted(id) => context.hoisted[first_hoisted + id.index()].get(Entity::EMPTY),
    }
}

/// A list is the place of its members in their buffer.
fn list_word(range: std::ops::Range<usize>) -> Word {
    (range.start as Word) << 32 | range.len() as Word
}

fn list_range(list: Word) -> std::ops::Range<usize> {
    let start = (list >> 32) as usize;
    start..start + list as u32 as usize
}

const _: () = assert!(TILE <= 1 << 16, "lanes are numbered in 16 bits");

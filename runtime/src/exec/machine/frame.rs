//! The registers of one tile, what its lanes stand for, and the faults that they have met.

use fief_lang::bytecode::{Instruction, Kernel, Operand, Register};
use fief_lang::source::Span;
use fief_stdlib::tile::{Lanes, Mask, TILE};
use fief_stdlib::{FaultKind, Outcome, Vectors, runs};
use fief_store::{Cells, ColumnId, Lease, Row, Store, TableId, Word};

use super::buffers::buffers;
use super::groups::Groups;
use super::{Machine, View};

/// Longer than a tile, so that neighbouring buffers do not fall on the same cache sets.
#[repr(align(64))]
pub struct Buffer(pub [Word; TILE + 72]);

impl Default for Buffer {
    fn default() -> Self {
        Buffer([0; _])
    }
}

#[derive(Clone, Copy)]
pub enum Slot {
    Single(Word),
    Buffered,
    /// Eight-byte cells, read in place from this row on.
    Column(ColumnId, u32),
    /// The same within a leased block, counted from its start.
    Leased(ColumnId, u32),
}

/// What the lanes stand for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Subjects {
    /// The frame's `members`, or nothing.
    #[default]
    Members,
    /// Consecutive rows from this one.
    Run(TableId, u32),
    /// The frame's `picked` rows.
    Picked(TableId),
}

#[derive(Clone, Copy)]
pub struct FaultRecord {
    pub lane: usize,
    pub span: Span,
    pub kind: FaultKind,
    pub count: u64,
}

impl FaultRecord {
    pub fn once(lane: usize, span: Span, kind: FaultKind) -> FaultRecord {
        FaultRecord { lane, span, kind, count: 1 }
    }
}

#[derive(Default)]
pub struct Frame {
    pub len: usize,
    pub entry: Mask,
    pub found: Mask,
    pub subjects: Subjects,
    pub picked: Vec<Row>,
    pub members: Vec<Word>,
    pub groups: Groups,
    /// For each lane, the lane of the kernel's own tile that it works for. Empty in that tile.
    pub origins: Vec<u16>,
    pub faults: Vec<FaultRecord>,
    /// Where the faults of each open `Defer` start.
    deferrals: Vec<usize>,
    merge_faults_at: usize,
    pub slots: Vec<Slot>,
    buffers: Vec<Option<Box<Buffer>>>,
    pub flags: Vec<Mask>,
    /// The lanes that have met a selection without an answer, and have yet to be ended.
    unanswered: Option<Mask>,
}

buffers!(Frame: picked, members, groups, origins, faults, deferrals, slots, buffers, flags; len, entry, found, subjects, merge_faults_at, unanswered);

/// The register that an instruction with a result writes.
#[inline(always)]
fn result(instruction: &Instruction) -> usize {
    instruction.result.map_or(0, Register::index)
}

impl Frame {
    #[inline]
    pub fn fit(&mut self, kernel: &Kernel) {
        if self.slots.len() < kernel.words.len() {
            self.slots.resize(kernel.words.len(), Slot::Single(0));
            self.buffers.resize_with(self.buffers.len().max(kernel.words.len()), || None);
        }
        if self.flags.len() < kernel.flags {
            self.flags.resize(kernel.flags, Mask::NONE);
        }
    }

    pub fn start(&mut self, len: usize, entry: Mask) {
        (self.len, self.entry) = (len, entry);
        self.forget_faults();
        self.groups.forget();
    }

    #[inline]
    pub fn forget_faults(&mut self) {
        self.faults.clear();
        self.deferrals.clear();
        self.unanswered = None;
    }

    #[inline]
    pub fn origin(&self, lane: usize) -> usize {
        self.origins.get(lane).map_or(lane, |&origin| origin.into())
    }

    /// The row of a lane, where the subjects are rows.
    #[inline]
    pub fn row(&self, lane: usize) -> Row {
        match self.subjects {
            Subjects::Run(_, first) => Row(first + lane as u32),
            _ => self.picked[lane],
        }
    }

    pub fn table(&self) -> Option<TableId> {
        match self.subjects {
            Subjects::Run(table, _) | Subjects::Picked(table) => Some(table),
            Subjects::Members => None,
        }
    }

    #[inline(always)]
    pub fn live(&self, instruction: &Instruction) -> &Mask {
        &self.flags[instruction.live.index()]
    }

    #[inline(always)]
    pub fn flag(&self, operand: Operand) -> Mask {
        match operand {
            Operand::Register(register) => self.flags[register.index()],
            Operand::Constant(word) => Mask::splat(word != 0),
        }
    }

    #[inline(always)]
    pub fn set_flag(&mut self, instruction: &Instruction, mask: Mask) {
        self.flags[result(instruction)] = mask;
    }

    /// The operand's value, if it is known to be the same in every lane. With one lane it always is.
    #[inline(always)]
    pub fn single(&self, operand: Operand) -> Option<Word> {
        match operand {
            Operand::Constant(word) => Some(word),
            Operand::Register(register) => match self.slots[register.index()] {
                Slot::Single(word) => Some(word),
                _ => None,
            },
        }
    }

    #[inline(always)]
    pub fn set_single(&mut self, instruction: &Instruction, word: Word) {
        self.slots[result(instruction)] = Slot::Single(word);
    }

    pub fn set_slot(&mut self, instruction: &Instruction, slot: Slot) {
        self.slots[result(instruction)] = slot;
    }

    #[inline(always)]
    pub fn lanes<'a>(&'a self, operand: Operand, view: View<'a>) -> Lanes<'a> {
        match (self.single(operand), operand) {
            (None, Operand::Register(register)) => {
                Lanes::Many(&self.words(register.index(), view.store, view.lease)[..self.len])
            }
            (word, _) => Lanes::One(word.unwrap_or(0)),
        }
    }

    /// A register's lanes and whatever lies after them, unless it holds a single value.
    #[inline]
    pub fn words<'a>(&'a self, register: usize, store: &'a Store, lease: Option<&'a Lease>) -> &'a [Word] {
        match self.slots[register] {
            Slot::Single(_) => &[],
            Slot::Buffered => self.buffers[register].as_ref().map_or(&[], |buffer| &buffer.0),
            Slot::Column(column, first) => &store.words(column)[first as usize..],
            Slot::Leased(column, first) => match lease.and_then(|lease| lease.cells(column)) {
                Some(Cells::Word(words)) => &words[first as usize..],
                _ => &[],
            },
        }
    }

    /// Writes a register's lanes. `write` sees what its buffer last held.
    #[inline]
    pub fn fill_register(
        &mut self,
        register: usize,
        write: impl FnOnce(&Frame, &mut [Word], &mut Vec<FaultRecord>),
    ) {
        let mut buffer = self.buffers[register].take().unwrap_or_default();
        let mut faults = std::mem::take(&mut self.faults);
        write(self, &mut buffer.0[..self.len], &mut faults);
        self.slots[register] = if self.len == 1 { Slot::Single(buffer.0[0]) } else { Slot::Buffered };
        self.buffers[register] = Some(buffer);
        self.faults = faults;
        self.merge_faults_if_many();
    }

    /// Gives each run of a register's lanes one value.
    #[inline]
    pub fn spread(&mut self, register: usize, vectors: Vectors, ends: &[u16], values: &[Word]) {
        self.slots[register] = spread(&mut self.buffers[register], vectors, ends, values);
    }

    /// The same with the groups, and the values last looked up for them.
    #[inline]
    pub fn spread_groups(&mut self, register: usize, vectors: Vectors) {
        self.slots[register] =
            spread(&mut self.buffers[register], vectors, &self.groups.ends, &self.groups.values);
    }

    #[inline]
    pub fn fill(
        &mut self,
        instruction: &Instruction,
        write: impl FnOnce(&Frame, &mut [Word], &mut Vec<FaultRecord>),
    ) {
        self.fill_register(result(instruction), write);
    }

    /// Writes the result lane by lane. Lanes that are not live get 0.
    #[inline]
    pub fn fill_live(&mut self, instruction: &Instruction, mut value: impl FnMut(&Frame, usize) -> Outcome) {
        if self.len == 1 {
            let (word, fault) = if self.live(instruction).get(0) { value(self, 0) } else { (0, None) };
            self.set_single(instruction, word);
            fault.into_iter().for_each(|kind| self.raise(FaultRecord::once(0, instruction.span, kind)));
            return;
        }
        self.fill(instruction, |frame, out, faults| {
            out.fill(0);
            for lane in frame.live(instruction).lanes() {
                let (word, fault) = value(frame, lane);
                out[lane] = word;
                faults.extend(fault.map(|kind| FaultRecord::once(lane, instruction.span, kind)));
            }
        });
    }

    /// Brings a register's value into its own buffer, so that some of its lanes can be changed.
    pub fn own_lanes(&mut self, register: Register, view: View) {
        if !matches!(self.slots[register.index()], Slot::Buffered) {
            self.fill_register(register.index(), |frame, out, _| {
                match frame.lanes(Operand::Register(register), view) {
                    Lanes::One(word) => out.fill(word),
                    Lanes::Many(words) => out.copy_from_slice(words),
                }
            });
        }
    }

    pub fn raise(&mut self, fault: FaultRecord) {
        if fault.kind == FaultKind::NoAnswer && self.deferrals.is_empty() {
            self.unanswered.get_or_insert(Mask::NONE).set(fault.lane, true);
        }
        self.faults.push(fault);
        self.merge_faults_if_many();
    }

    /// Takes the lanes that need an answer and have none out of every mask, so that they do nothing more.
    #[inline]
    pub fn end_unanswered_lanes(&mut self) {
        if self.unanswered.is_some() {
            std::hint::cold_path();
            let ended = self.unanswered.take().unwrap_or(Mask::NONE);
            self.flags.iter_mut().chain([&mut self.entry]).for_each(|mask| *mask = mask.without(ended));
        }
    }

    #[cold]
    pub fn raise_in(&mut self, lanes: Mask, span: Span, kind: FaultKind) {
        lanes.lanes().for_each(|lane| self.raise(FaultRecord::once(lane, span, kind)));
    }

    pub fn raise_in_all(&mut self, instruction: &Instruction, kind: FaultKind) {
        self.raise_in(*self.live(instruction), instruction.span, kind);
    }

    /// In the order of their places, which does not depend on how the code was run.
    #[inline]
    pub fn sort_faults(&mut self) {
        if self.faults.len() > 1 {
            self.faults = merged(std::mem::take(&mut self.faults));
        }
    }

    pub fn start_deferring(&mut self) {
        self.deferrals.push(self.faults.len());
    }

    /// Ends the innermost deferral.
    pub fn take_deferred(&mut self) -> Vec<FaultRecord> {
        let start = self.deferrals.pop().unwrap_or(0);
        if start == self.faults.len() { vec![] } else { merged(self.faults.split_off(start)) }
    }

    /// A loop can meet one fault on every turn.
    #[inline(always)]
    fn merge_faults_if_many(&mut self) {
        if self.faults.len() > self.merge_faults_at + 4 * TILE {
            let start = self.deferrals.last().copied().unwrap_or(0);
            let merged = merged(self.faults.split_off(start));
            self.faults.extend(merged);
            self.merge_faults_at = self.faults.len();
        }
    }
}

#[inline]
fn spread(buffer: &mut Option<Box<Buffer>>, vectors: Vectors, ends: &[u16], values: &[Word]) -> Slot {
    if let [value] = *values {
        return Slot::Single(value);
    }
    let lanes = buffer.get_or_insert_default().0.first_chunk_mut();
    runs::spread(vectors, lanes.expect("a buffer has room past its tile"), ends, values);
    Slot::Buffered
}

/// In order of lane and place, with repeats counted together.
#[cold]
pub fn merged(mut faults: Vec<FaultRecord>) -> Vec<FaultRecord> {
    let key = |fault: &FaultRecord| (fault.lane, fault.span, fault.kind);
    faults.sort_unstable_by_key(key);
    faults.dedup_by(|later, first| {
        let is_repeat = key(later) == key(first);
        first.count += if is_repeat { later.count } else { 0 };
        is_repeat
    });
    faults
}

impl Machine<'_> {
    pub(super) fn end_deferring(&mut self, instruction: &Instruction) {
        let (frame, context) = (&mut *self.scratch.frame, self.access.view().context);
        let faults = frame.take_deferred();
        if faults.is_empty() {
            return frame.set_single(instruction, 0);
        }
        frame.fill(instruction, |_, out, _| {
            out.fill(0);
            for of_lane in faults.chunk_by(|a, b| a.lane == b.lane) {
                out[of_lane[0].lane] = context
                    .deferred
                    .id(of_lane.iter().map(|fault| (fault.span, fault.kind, fault.count)).collect());
            }
        });
    }

    pub(super) fn raise_deferred(&mut self, instruction: &Instruction) {
        let (frame, view) = (&mut *self.scratch.frame, self.access.view());
        if frame.single(instruction.args[0]) == Some(0) {
            return;
        }
        let live = *frame.live(instruction);
        for lane in live.lanes() {
            let id = frame.lanes(instruction.args[0], view).get(lane);
            if id != 0 {
                for (span, kind, count) in view.context.deferred.get(id) {
                    frame.raise(FaultRecord { lane, span, kind, count });
                }
            }
        }
        frame.end_unanswered_lanes();
    }
}

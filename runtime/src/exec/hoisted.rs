//! Works out, before a sweep, the values that were hoisted out of its kernel.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use fief_lang::bytecode::{Hoisted, Kernel, Operand, Sweep};
use fief_stdlib::prefetch;
use fief_stdlib::tile::{Lanes, Mask, TILE};
use fief_store::{Entity, TableId, Word};

use super::blocks::block_rows;
use super::budget::{Account, Allowances};
use super::effects::with_scratch;
use super::machine::{Routine, Subjects};
use super::pool::Batch;
use super::{Access, Engine, Machine};

/// A value for nobody, and then one for each seat. Its cells are atomic so that threads can fill it.
#[derive(Default)]
pub struct HoistedColumn {
    cells: Vec<AtomicU64>,
    has_values: AtomicBool,
}

impl HoistedColumn {
    pub fn reset(&mut self, len: usize) {
        self.cells.resize_with(len, AtomicU64::default);
        *self.has_values.get_mut() = false;
    }

    pub fn write(&self, first: usize, words: impl Iterator<Item = Word>) {
        let mut any = 0;
        for (cell, word) in self.cells.iter().skip(first).zip(words) {
            cell.store(word, Relaxed);
            any |= word;
        }
        if any != 0 {
            self.has_values.store(true, Relaxed);
        }
    }

    #[inline]
    pub fn get(&self, entity: Entity) -> Word {
        self.cells.get(entity.0 as u32 as usize).map_or(0, |cell| cell.load(Relaxed))
    }

    /// Leaves out those past the end. The caller goes through the cells in order, so later ones are asked for.
    #[inline]
    pub fn append(&self, cells: Range<usize>, out: &mut Vec<Word>) {
        [24, 32].into_iter().for_each(|ahead| prefetch::expect(&self.cells, cells.end + ahead));
        let cells = self.cells.get(cells.start..cells.end.min(self.cells.len())).unwrap_or(&[]);
        out.extend(cells.iter().map(|cell| cell.load(Relaxed)));
    }

    #[cfg(feature = "native")]
    pub fn cells(&self) -> &[AtomicU64] {
        &self.cells
    }

    /// A column of deferred faults nearly always is.
    pub fn is_all_zero(&self) -> bool {
        !self.has_values.load(Relaxed)
    }
}

/// Copies what a hoisted kernel has yielded to some cells of its columns, which start at `first`.
fn keep_yields(machine: &Machine, first: usize, cells: Range<usize>) {
    for (position, column) in machine.access.context.hoisted[first..][..Hoisted::COLUMNS].iter().enumerate() {
        match machine.yielded(position) {
            Lanes::One(word) => column.write(cells.start, std::iter::repeat_n(word, cells.len())),
            Lanes::Many(words) => column.write(cells.start, words.iter().copied()),
        }
    }
}

impl Engine<'_> {
    /// Fills a sweep's hoisted columns, from this one of the world's on. Gives the next free one.
    pub fn hoist(&mut self, sweep: &Sweep, first_hoisted: usize) -> usize {
        let (columns, end) =
            (&mut self.context.hoisted, first_hoisted + Hoisted::COLUMNS * sweep.hoisted.len());
        columns.resize_with(columns.len().max(end), HoistedColumn::default);
        for (hoisted, first) in sweep.hoisted.iter().zip((first_hoisted..).step_by(Hoisted::COLUMNS)) {
            let kernel = &hoisted.kernel;
            let len = 1 + hoisted.over.map_or(0, |table| self.store.seats(table).seat_count() as usize);
            let yields = &kernel.code[kernel.code.len() - 1].args;
            for (column, &yielded) in self.context.hoisted[first..].iter_mut().zip(yields) {
                column.reset(if yielded == Operand::Constant(0) { 0 } else { len });
            }
            self.context.compile(self.store, [kernel].into_iter(), len as u64);
            match hoisted.over {
                Some(table) => self.hoist_by_seat(table, kernel, first_hoisted, first),
                None => with_scratch(self, |engine, scratch| {
                    scratch.frame.subjects = Subjects::Members;
                    Routine { first_hoisted, ..Routine::new(engine, scratch, kernel) }.run();
                    let access = Access::read_only(engine.store, engine.context);
                    keep_yields(&Machine::new(access, scratch, kernel), first, 0..1);
                }),
            }
        }
        end
    }

    fn hoist_by_seat(&mut self, table: TableId, kernel: &Kernel, first_hoisted: usize, first: usize) {
        let (store, context, seats) = (&*self.store, &*self.context, self.store.seats(table));
        let len = 1 + seats.seat_count() as usize;
        let block_rows = block_rows(len, kernel.loops);
        let (blocks, is_worth_threads) =
            (len.div_ceil(block_rows), self.is_worth_threads(len / 2, kernel.loops));
        let batch = Batch { blocks, is_worth_threads, may_pass_share: kernel.loops, ledger: &context.ledger };
        self.executor.pool.share(batch, |scratch, block| {
            let account = Account { kernel: 0, block };
            scratch.allowed = Allowances::share(&context.limits, account, blocks);
            let mut machine = Machine::new(Access::read_only(store, context), scratch, kernel);
            machine.first_hoisted = first_hoisted;
            let end = len.min((block + 1) * block_rows);
            for start in (block * block_rows..end).step_by(TILE) {
                let (cells, frame) = (start..end.min(start + TILE), &mut machine.scratch.frame);
                frame.subjects = Subjects::Members;
                frame.members.clear();
                if seats.is_plain() {
                    frame.members.extend(cells.start as Word..cells.end as Word);
                } else {
                    frame
                        .members
                        .extend(cells.clone().map(|cell| seats.occupant(Entity(cell as Word).seat()).0));
                }
                machine.run_tile(cells.len(), Mask::first(cells.len()));
                keep_yields(&machine, first, cells);
            }
            machine.scratch.allowed.report(account, &context.ledger);
        });
    }
}

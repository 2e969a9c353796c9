//! Runs a kernel over a table's rows, block by block and tile by tile.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use arrayvec::ArrayVec;
use fief_lang::bytecode::{Effect, Kernel, SentKind, Sweep};
use fief_stdlib::tile::{Mask, TILE};
use fief_store::{Entity, Row, TableId};

use super::blocks::{WORTH_THREADS, block_rows, lock};
use super::budget::{Account, Allowances};
use super::effects::with_scratch;
use super::machine::{Routine, Subjects};
use super::pool::Batch;
use super::{Access, Effects, Engine, Machine, Outbox, Scratch, Stopwatch};

/// More rules in one scan would push each other's registers out of the cache.
pub const LONGEST_SCAN: usize = 8;
/// A tile with fewer rows than this is merged with its neighbours.
const SPARSE_TILE: usize = TILE / 24;

/// An outbox for each block of a sweep. Those past `used` are kept for their buffers.
#[derive(Default)]
pub struct Mail {
    pub outboxes: Vec<Mutex<Outbox>>,
    pub used: usize,
}

impl Mail {
    pub fn open(&mut self, blocks: usize) -> &[Mutex<Outbox>] {
        self.outboxes.resize_with(self.outboxes.len().max(blocks), Mutex::default);
        self.used = blocks;
        &self.outboxes
    }

    pub fn iter(&self) -> impl Iterator<Item = MutexGuard<'_, Outbox>> {
        self.outboxes[..self.used].iter().map(lock)
    }
}

/// Puts a block's outbox in the worker's hands.
fn open_block(scratch: &mut Scratch, outbox: &Mutex<Outbox>) {
    std::mem::swap(&mut scratch.outbox, &mut lock(outbox));
    scratch.outbox.clear();
    scratch.texts.clear();
}

fn close_block(scratch: &mut Scratch, outbox: &Mutex<Outbox>) {
    scratch.post_sums();
    scratch.allowed.messages.spend(scratch.outbox.count());
    std::mem::swap(&mut scratch.outbox, &mut lock(outbox));
}

pub fn with_outbox(scratch: &mut Scratch, outbox: &Mutex<Outbox>, run: impl FnOnce(&mut Scratch)) {
    open_block(scratch, outbox);
    run(scratch);
    close_block(scratch, outbox);
}

/// Whether a block of so many rows could need more than its share of a limit.
fn may_pass_share(kernel: &Kernel, block_rows: usize, message_share: u64) -> bool {
    kernel.loops
        || (kernel.sent.len() * block_rows) as u64 > message_share
        || kernel.sent.iter().any(|sent| matches!(sent.kind, SentKind::Request(Effect::Log)))
}

/// A kernel's part in a pass over a table.
pub struct Job<'a> {
    pub sweep: &'a Sweep,
    /// Takes what the rows send, and their faults.
    pub mail: Mail,
    pub stopwatch: Stopwatch,
    first_hoisted: usize,
}

impl Job<'_> {
    pub fn new(sweep: &Sweep, mail: Mail) -> Job<'_> {
        Job { sweep, mail, stopwatch: Stopwatch::default(), first_hoisted: 0 }
    }
}

impl Machine<'_> {
    /// Runs the kernel over the `wanted` of some rows, or over all. `after` sees each tile when it is done.
    pub fn sweep_rows(
        &mut self,
        table: TableId,
        rows: Range<u32>,
        wanted: Option<&[u64]>,
        mut after: impl FnMut(&mut Self),
    ) {
        let entry_at = |first: u32| {
            let entry = wanted.map_or(Mask::ALL, |bits| Mask::window(bits, first as usize));
            entry & Mask::first((rows.end - first) as usize)
        };
        let is_sparse = |entry: Mask| wanted.is_some() && !entry.has_at_least(SPARSE_TILE);
        self.scratch.frame.picked.clear();
        let mut first = rows.start;
        while first < rows.end {
            let (entry, end) = (entry_at(first), rows.end.min(first + TILE as u32));
            let (len, is_picked) = ((end - first) as usize, is_sparse(entry));
            if !is_picked || self.scratch.frame.picked.len() + SPARSE_TILE > TILE {
                self.sweep_picked(table, &mut after);
            }
            if is_picked {
                self.scratch.frame.picked.extend(entry.lanes().map(|lane| Row(first + lane as u32)));
            } else {
                self.sweep_tile(Subjects::Run(table, first), len, entry, &mut after);
            }
            first = end;
        }
        self.sweep_picked(table, &mut after);
    }

    /// Runs the kernel over the rows that the frame has picked, at most a tile of them.
    pub fn sweep_picked(&mut self, table: TableId, after: &mut impl FnMut(&mut Self)) {
        let len = self.scratch.frame.picked.len();
        if len > 0 {
            self.sweep_tile(Subjects::Picked(table), len, Mask::first(len), after);
            self.scratch.frame.picked.clear();
        }
    }

    fn sweep_tile(&mut self, subjects: Subjects, len: usize, entry: Mask, after: &mut impl FnMut(&mut Self)) {
        let mark = self.scratch.tile_mark();
        self.scratch.frame.subjects = subjects;
        self.run_tile(len, entry);
        after(self);
        self.post_amounts();
        let store = self.access.view().store;
        self.scratch.close_tile(mark, |frame, lane| {
            frame.table().map_or(Entity::WORLD, |table| store.seats(table).entity_at(frame.row(lane)))
        });
    }
}

impl Engine<'_> {
    /// Runs kernels that can share a pass. While loading, `wanted` are the rows that take a default.
    pub fn sweep(&mut self, jobs: &mut [Job], wanted: Option<&[u64]>) {
        let (table, loops) = (jobs[0].sweep.table, jobs[0].sweep.kernel.loops);
        let rows = self.store.seats(table).rows() as usize;
        let block_rows = block_rows(rows, loops);
        let blocks = if self.store.seats(table).count() == 0 { 0 } else { rows.div_ceil(block_rows) };
        jobs.iter_mut().for_each(|job| _ = job.mail.open(blocks));
        if blocks == 0 {
            return;
        }
        jobs.iter_mut().fold(0, |first, job| {
            job.first_hoisted = first;
            job.stopwatch.time(|| self.hoist(job.sweep, first))
        });
        self.context.compile(
            self.store,
            jobs.iter().map(|job| &job.sweep.kernel),
            self.store.seats(table).count().into(),
        );
        self.executor.claims.clear();
        self.executor.claims.extend(jobs.iter().flat_map(|job| &job.sweep.claims));
        let is_worth_threads = self.is_worth_threads(rows, loops);
        let pass = self.store.pass(table, &self.executor.claims, block_rows as u32);
        let (store, context, jobs) = (pass.store(), &*self.context, &*jobs);
        let wanted = wanted.or(store.seats(table).present());
        // Sparse tiles are merged across a whole block, whichever kernels share it.
        let stretch = if jobs.len() == 1 || wanted.is_some() { block_rows } else { TILE };
        let message_share = context.limits.messages / blocks as u64;
        let may_pass_share =
            jobs.iter().any(|job| may_pass_share(&job.sweep.kernel, block_rows, message_share));
        let batch = Batch { blocks, is_worth_threads, may_pass_share, ledger: &context.ledger };
        self.executor.pool.share_among(jobs.len(), batch, |scratches, block| {
            let Some(lease) = pass.lease(block) else { return };
            for (kernel, (job, scratch)) in jobs.iter().zip(&mut *scratches).enumerate() {
                open_block(scratch, &job.mail.outboxes[block]);
                scratch.allowed = Allowances::share(&context.limits, Account { kernel, block }, blocks);
            }
            let machines = jobs.iter().zip(&mut *scratches).map(|(job, scratch)| {
                let mut machine = Machine::new(Access::read_only(store, context), scratch, &job.sweep.kernel);
                machine.first_hoisted = job.first_hoisted;
                machine
            });
            let (mut machines, rows, mut lease) =
                (ArrayVec::<_, LONGEST_SCAN>::from_iter(machines), lease.rows(), Some(lease));
            for first in rows.clone().step_by(stretch) {
                for (machine, job) in machines.iter_mut().zip(jobs) {
                    machine.access.lease = lease;
                    let rows = first..rows.end.min(first + stretch as u32);
                    job.stopwatch.time(|| machine.sweep_rows(table, rows, wanted, |_| {}));
                    lease = machine.access.lease.take();
                }
            }
            drop(machines);
            for (kernel, (job, scratch)) in jobs.iter().zip(scratches).enumerate() {
                close_block(scratch, &job.mail.outboxes[block]);
                if may_pass_share {
                    scratch.allowed.report(Account { kernel, block }, &context.ledger);
                }
            }
        });
    }

    /// A loop may run over the largest table.
    pub fn is_worth_threads(&self, rows: usize, loops: bool) -> bool {
        let is_large = |table| self.store.seats(table).rows() as usize >= WORTH_THREADS;
        rows >= WORTH_THREADS || loops && self.store.schema().table_ids().any(is_large)
    }
}

/// Runs a rule that has no table. It writes the world's own variables at once, and sends all else.
pub fn run_once(world: &mut impl Effects, kernel: &Kernel, mail: &mut Mail) {
    let (outbox, limits) = (&mail.open(1)[0], world.engine().context.limits);
    with_scratch(world, |world, scratch| {
        with_outbox(scratch, outbox, |scratch| {
            scratch.allowed = Allowances::share(&limits, Account::default(), 1);
            let mark = scratch.tile_mark();
            Routine::new(world, scratch, kernel).run();
            let engine = world.engine();
            scratch.frame.subjects = Subjects::Members;
            Machine::new(Access::read_only(engine.store, engine.context), scratch, kernel).post_amounts();
            scratch.close_tile(mark, |_, _| Entity::WORLD);
        });
    });
}

//! Rolls small constant chances before the heads that they belong to, which then look at few rows.

use std::ops::Range;
use std::sync::Mutex;

use fief_stdlib::dice;
use fief_store::{Row, TableId, Word};

use crate::exec::blocks::{WORTH_THREADS, lock};
use crate::exec::pool::Batch;
use crate::exec::{Engine, identity};

/// The rollers of this many rows stay in the first-level cache while all chances are rolled for them.
pub const BLOCK_ROWS: usize = dice::Rollers::MOST;

/// The rows of one table for which each of some chances may have come up.
#[derive(Default)]
pub struct Candidates {
    /// Each one's dice key, and the chance.
    pub chances: Vec<(u64, f64)>,
    blocks: Vec<Block>,
    /// Where they are filled. Every thread reads them afterwards, and would fight over a lock.
    filling: Vec<Mutex<Block>>,
}

#[derive(Default)]
struct Block {
    rows: Vec<Row>,
    /// Where each chance's rows start, and the last one's end.
    starts: Vec<u32>,
}

impl Candidates {
    fn trade_blocks(&mut self) {
        self.blocks
            .iter_mut()
            .zip(&self.filling)
            .for_each(|(block, other)| std::mem::swap(block, &mut lock(other)));
    }

    /// Gives the rows of these blocks for the chance at this position, in order.
    pub fn each_row(&self, position: usize, blocks: Range<usize>, mut visit: impl FnMut(Row)) {
        for Block { rows, starts } in &self.blocks[blocks] {
            rows[starts[position] as usize..starts[position + 1] as usize]
                .iter()
                .copied()
                .for_each(&mut visit);
        }
    }

    /// Rolls the chances for all of a table's rows.
    pub fn find(&mut self, engine: &mut Engine, table: TableId) {
        let (store, vectors, seats) = (&*engine.store, engine.context.vectors, engine.store.seats(table));
        let (rows, first_try) = (seats.rows() as usize, dice::fold(0, 0));
        let blocks = rows.div_ceil(BLOCK_ROWS);
        self.blocks.resize_with(self.blocks.len().max(blocks), Block::default);
        self.filling.resize_with(self.blocks.len(), Mutex::default);
        self.trade_blocks();
        let counts_by_seat =
            seats.is_plain() && !store.schema()[table].keyed && store.schema()[table].relation().is_none();
        let is_worth_threads = rows * self.chances.len() >= 16 * WORTH_THREADS;
        let batch = Batch { blocks, is_worth_threads, may_pass_share: false, ledger: &engine.context.ledger };
        engine.executor.pool.share(batch, |_, block| {
            let (first, len) = (block * BLOCK_ROWS, BLOCK_ROWS.min(rows - block * BLOCK_ROWS));
            let mut identities = [0; BLOCK_ROWS];
            for (row, out) in (first as u32..).zip(&mut identities[..len]) {
                *out = if counts_by_seat {
                    Word::from(row) + 1
                } else {
                    identity(store, table, seats.entity_at(Row(row)))
                };
            }
            let mut rollers = dice::Rollers::new(vectors, first_try, &identities, len);
            let Block { rows, starts } = &mut *lock(&self.filling[block]);
            rows.clear();
            starts.clear();
            starts.push(0);
            for &(key, chance) in &self.chances {
                rollers.prefilter(vectors, key, chance, &mut |offset| {
                    let row = first + offset;
                    if seats.present().is_none_or(|bits| bits[row / 64] >> (row % 64) & 1 != 0) {
                        rows.push(Row(row as u32));
                    }
                });
                starts.push(rows.len() as u32);
            }
        });
        self.trade_blocks();
    }
}

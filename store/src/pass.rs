//! Writes to one table's columns from many threads, a block of rows each.

use std::ops::Range;

use crate::changes::Marks;
use crate::region::Block;
use crate::{CHUNK_ROWS, Cells, CellsMut, ColumnId, Row, Store, TableId};

/// A column that a pass writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    pub column: ColumnId,
    /// Whether readers see a copy taken at the start. Otherwise they see no cells.
    pub shadow: bool,
}

/// The store, with some columns set aside for leases until this is dropped.
pub struct Pass<'a> {
    store: &'a mut Store,
    table: TableId,
    block_rows: u32,
}

/// The sole right to write one block's rows of the claimed columns.
pub struct Lease<'a> {
    store: &'a Store,
    block: Block<'a>,
    rows: Range<u32>,
    changed_rows: &'a Marks,
}

impl Store {
    /// Opens a pass over the table's rows, in blocks of `block_rows`. [`Store::relink`] follows it for
    /// each link that it writes.
    ///
    /// # Panics
    ///
    /// If `block_rows` is not a positive multiple of 64, or a claim is on another table.
    pub fn pass(&mut self, table: TableId, claims: &[Claim], block_rows: u32) -> Pass<'_> {
        assert!(block_rows > 0 && block_rows.is_multiple_of(64), "blocks must not share a word of marks");
        for claim in claims {
            assert_eq!(self.schema[claim.column].table, table, "a pass writes only its own table");
            self.note_raw_writes(claim.column);
        }
        let blocks = self.seats(table).rows().div_ceil(block_rows);
        self.region.lend(claims, block_rows, blocks as usize);
        Pass { store: self, table, block_rows }
    }
}

impl Pass<'_> {
    #[inline]
    pub fn store(&self) -> &Store {
        self.store
    }

    /// `None` for a block that is past the end or was leased before.
    #[inline]
    pub fn lease(&self, block: usize) -> Option<Lease<'_>> {
        let taken = self.store.region.take_block(block)?;
        let table = &self.store.tables[self.table.index()];
        let first = block as u32 * self.block_rows;
        let rows = first..first.saturating_add(self.block_rows).min(table.seats.rows());
        Some(Lease { store: self.store, block: taken, rows, changed_rows: &table.changed })
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        self.store.region.end_loan();
    }
}

impl Lease<'_> {
    #[inline]
    pub fn rows(&self) -> Range<u32> {
        self.rows.clone()
    }

    /// The block's cells of a claimed column, indexed from the start of [`Lease::rows`].
    #[inline]
    pub fn cells(&self, column: ColumnId) -> Option<Cells<'_>> {
        self.block.cells(column)
    }

    #[inline]
    pub fn cells_mut(&mut self, column: ColumnId) -> Option<CellsMut<'_>> {
        self.block.cells_mut(column)
    }

    /// Marks rows as changed, a bit each from `first`, which is a multiple of 64. Rows outside the block
    /// are passed over.
    #[inline]
    pub fn mark(&mut self, columns: &[ColumnId], first: Row, rows: &[u64]) {
        let (word, ours) = (first.0 / 64, self.rows.start / 64..self.rows.end.div_ceil(64));
        let words = word.max(ours.start)..ours.end.min(word + rows.len() as u32);
        let rows = rows.get((words.start - word) as usize..).unwrap_or(&[]);
        let rows = &rows[..words.len()];
        if self.changed_rows.set_in_own_words(words.start, rows) {
            for chunk in words.start / (CHUNK_ROWS / 64)..words.end.div_ceil(CHUNK_ROWS / 64) {
                columns
                    .iter()
                    .for_each(|column| self.store.columns[column.index()].changed.set_shared(chunk));
            }
        }
    }

    #[inline]
    pub fn mark_row(&mut self, column: ColumnId, row: Row) {
        if self.rows.contains(&row.0) {
            self.changed_rows.set_in_own_words(row.0 / 64, &[1 << (row.0 % 64)]);
            self.store.columns[column.index()].changed.set_shared(row.0 / CHUNK_ROWS);
        }
    }
}

//! Brings a kept copy up to date, and finds where it differs, at a cost that follows what has changed.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::changes::Marks;
use crate::stamped::fresh_stamp;
use crate::store::ColumnState;
use crate::{CHUNK_ROWS, ColumnId, Store, TableId, VariableId};

impl ColumnState {
    /// Chunks with equal stamps hold equal bytes.
    fn stamp(&self, chunk: u32) -> u64 {
        let stamp = &self.stamps[chunk as usize];
        self.changed.take_shared(chunk, || {
            stamp.store(fresh_stamp(), Relaxed);
            self.unhashed.set_shared(chunk);
        });
        stamp.load(Relaxed)
    }

    /// Turns the marks of its chunks into stamps.
    pub(crate) fn stamp_all(&self) {
        (0..self.stamps.len() as u32).for_each(|chunk| _ = self.stamp(chunk));
    }

    pub(crate) fn grow(&mut self, chunks: u32) -> Option<()> {
        self.stamps.resize_with(self.stamps.len().max(chunks as usize), || fresh_stamp().into());
        self.changed.grow(chunks).and(self.unhashed.grow(chunks))
    }
}

impl Clone for ColumnState {
    fn clone(&self) -> ColumnState {
        let stamps = (0..self.stamps.len() as u32).map(|chunk| self.stamp(chunk).into()).collect();
        ColumnState {
            stamps,
            changed: self.changed.clone(),
            unhashed: self.unhashed.clone(),
            index: self.index.clone(),
        }
    }
}

impl Store {
    /// Makes this equal to `source`. Neither may have a savepoint open.
    pub fn refresh_from(&mut self, source: &Store) {
        let has_same_room = Arc::ptr_eq(&self.schema, &source.schema)
            && self.tables.iter().zip(&source.tables).all(|(own, its)| own.capacity == its.capacity)
            && (0..self.columns.len()).map(ColumnId::new).all(|it| self.width(it) == source.width(it));
        if !has_same_room {
            return *self = source.clone();
        }
        let Store {
            schema: _,
            region,
            tables,
            columns,
            texts,
            side,
            absentees,
            agendas,
            unlinked,
            hashes,
            blobs,
            scratch: _,
            journal: _,
        } = source;
        for (column, (own, its)) in (0..).map(ColumnId).zip(self.columns.iter_mut().zip(columns)) {
            let (rows, known) = (region.cells(column).len() as u32, self.region.cells(column).len() as u32);
            self.region.set_rows(column, rows);
            for chunk in 0..its.stamps.len() as u32 {
                let (stamp, first) = (its.stamp(chunk), chunk * CHUNK_ROWS);
                let span = first.min(rows)..rows.min(first + CHUNK_ROWS);
                if own.stamp(chunk) != stamp || span.end > known {
                    self.region.copy_rows(region, column, span);
                    own.stamps[chunk as usize] = stamp.into();
                }
            }
            own.unhashed.clone_from(&its.unhashed);
            own.index.clone_from(&its.index);
        }
        for (own, its) in self.tables.iter_mut().zip(tables) {
            own.seats.clone_from(&its.seats);
            own.keys.clone_from(&its.keys);
            own.pairs.clone_from(&its.pairs);
            Marks::clone_from(&mut own.changed, &its.changed);
            own.last_spawn = its.last_spawn;
        }
        self.texts.clone_from(texts);
        self.side.refresh_from(side);
        self.absentees.clone_from(absentees);
        self.agendas.iter_mut().zip(agendas).for_each(|(own, its)| own.clone_from(its));
        self.unlinked.clone_from(unlinked);
        self.hashes.clone_from(hashes);
        self.blobs.clone_from(blobs);
    }

    /// The runs of this store's rows outside which a column holds the same bytes as in a copy.
    pub fn rows_unlike(&self, copy: &Store, column: ColumnId) -> impl Iterator<Item = Range<u32>> {
        let (own, its) = (&self.columns[column.index()], &copy.columns[column.index()]);
        let rows = self.cells(column).len() as u32;
        (0..rows.div_ceil(CHUNK_ROWS))
            .filter(move |&chunk| chunk as usize >= its.stamps.len() || own.stamp(chunk) != its.stamp(chunk))
            .map(move |chunk| chunk * CHUNK_ROWS..rows.min((chunk + 1) * CHUNK_ROWS))
    }

    /// If so, no row of the table has come, gone or moved since the copy was made.
    pub fn has_seats_of(&self, copy: &Store, table: TableId) -> bool {
        self.tables[table.index()].seats.is_same(&copy.tables[table.index()].seats)
    }

    /// If so, the variable holds what it does in the copy.
    pub fn has_holdings_of(&self, copy: &Store, variable: VariableId) -> bool {
        self.side.is_same(&copy.side, variable)
    }
}

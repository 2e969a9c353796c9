//! How much memory a store takes.

use crate::{Cells, ColumnId, Store, with_slice};

impl Store {
    /// Roughly the memory that a copy takes. Room for rows to come is left out, since it is never touched.
    pub fn heap_bytes(&self) -> usize {
        let columns = (0..).map(ColumnId).zip(&self.columns).map(|(column, state)| {
            let cells = with_slice!(Cells, self.cells(column), cells => size_of_val(cells));
            cells + state.index.as_ref().map_or(0, |index| index.heap_bytes())
        });
        let tables = self.tables.iter().map(|table| {
            let pairs = table.pairs.as_ref().map_or(0, |pairs| pairs.heap_bytes());
            table.seats.heap_bytes() + table.keys.heap_bytes() + pairs + table.capacity as usize / 8
        });
        let agendas = self
            .agendas
            .iter()
            .map(|agenda| agenda.heap_bytes())
            .chain(self.blobs.values().map(|blob| blob.len()));
        columns.chain(tables).chain(agendas).sum::<usize>() + self.side.heap_bytes() + self.texts.heap_bytes()
    }
}

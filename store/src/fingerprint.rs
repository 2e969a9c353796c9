//! A hash of all that a world holds. It goes by names and texts, never by ids.

use std::hash::Hasher;

use bytemuck::{bytes_of, cast_slice};
use twox_hash::XxHash3_64;

use crate::with_slice;
use crate::{CHUNK_ROWS, Cells, ColumnId, Lane, Moment, Store, TableId, ValueType, VariableId};

/// The hashes from the last time, which hold wherever no chunk has been marked since.
#[derive(Clone, Default)]
pub(crate) struct Hashes {
    /// By column, and then by chunk.
    cells: Vec<Vec<u64>>,
    /// By table, and then by chunk.
    seats: Vec<Vec<u64>>,
    /// By table. Keys never change.
    keys: Vec<u64>,
}

fn hash(bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot(bytes)
}

fn named(name: &str, hashes: &[u64]) -> u64 {
    XxHash3_64::oneshot_with_seed(hash(name.as_bytes()), cast_slice(hashes))
}

/// Brings the hashes of a column's or a table's chunks up to date.
fn refresh(
    hashes: &mut Vec<u64>,
    rows: u32,
    changed: impl Iterator<Item = usize>,
    of_rows: impl Fn(std::ops::Range<u32>) -> u64,
) {
    let (known, chunks) = (hashes.len(), rows.div_ceil(CHUNK_ROWS) as usize);
    hashes.resize(chunks, 0);
    for chunk in changed.filter(|&chunk| chunk < known).chain(known..chunks) {
        let first = chunk as u32 * CHUNK_ROWS;
        hashes[chunk] = of_rows(first..rows.min(first + CHUNK_ROWS));
    }
}

impl Store {
    /// Rehashes the chunks that have changed, the variables and the agendas. The world must have settled.
    pub fn fingerprint(&mut self, moment: &Moment) -> u64 {
        let (schema, mut hashes) = (self.schema.clone(), std::mem::take(&mut self.hashes));
        hashes.cells.resize(schema.columns.len(), vec![]);
        hashes.seats.resize(schema.tables.len(), vec![]);
        let mut parts = vec![named("", &[moment.start, moment.today, moment.seed, moment.statements])];
        parts.extend(
            moment.tries.iter().map(|&(topic, entity, tries)| named(&schema[topic].name, &[entity.0, tries])),
        );
        for table in schema.table_ids() {
            if hashes.keys.len() == table.index() {
                hashes.keys.push(named(
                    "",
                    &self.keys_by_seat(table).map(|key| hash(key.as_bytes())).collect::<Vec<_>>(),
                ));
            }
            let (seats, chunks) = (self.seats(table), &mut hashes.seats[table.index()]);
            refresh(chunks, seats.rows(), self.reseated_chunks(table).into_iter(), |rows| {
                seats.hash_of(rows)
            });
            let whole = [
                hashes.keys[table.index()],
                seats.rows().into(),
                seats.hash_of_free(schema[table].grouped_by.is_some()),
                named("", chunks),
            ];
            parts.push(named(&schema[table].name, &whole));
        }
        for (column, chunks) in (0..).map(ColumnId).zip(&mut hashes.cells) {
            refresh(chunks, self.cells(column).len() as u32, self.changed_chunks(column), |rows| {
                self.hash_of_cells(column, rows)
            });
            parts.push(named(&schema.column_path(column), chunks));
        }
        parts.extend(
            (0..schema.variables.len())
                .filter_map(|variable| self.hash_of_variable(VariableId::new(variable))),
        );
        parts.extend([Lane::Scheduled, Lane::Waiting].map(|lane| self.hash_of_agenda(lane)));
        self.hashes = hashes;
        self.clear_changed_chunks();
        parts.sort_unstable();
        hash(cast_slice(&parts))
    }

    /// Makes the next fingerprint start from nothing.
    pub fn forget_hashes(&mut self) {
        self.hashes = Hashes::default();
    }

    /// A row that comes, goes or moves marks its chunk in every column.
    fn reseated_chunks(&self, table: TableId) -> Vec<usize> {
        let mut chunks: Vec<usize> = (0..self.seats(table).rows().div_ceil(CHUNK_ROWS) as usize).collect();
        for &column in &self.schema[table].columns {
            let mut changed = self.changed_chunks(column).peekable();
            chunks.retain(|&chunk| {
                while changed.next_if(|&other| other < chunk).is_some() {}
                changed.peek() == Some(&chunk)
            });
        }
        chunks
    }

    fn hash_of_cells(&self, column: ColumnId, rows: std::ops::Range<u32>) -> u64 {
        let rows = rows.start as usize..rows.end as usize;
        match self.cells(column) {
            Cells::U32(ids) if self.schema[column].ty == ValueType::Text => named(
                "",
                &ids[rows].iter().map(|&id| self.comparable(ValueType::Text, id.into())).collect::<Vec<_>>(),
            ),
            links if self.is_narrowed(column) => {
                hash(cast_slice(links.widened(rows, &mut [0; CHUNK_ROWS as usize])))
            }
            cells => with_slice!(Cells, cells, cells => hash(cast_slice(&cells[rows]))),
        }
    }

    /// `None` if nobody holds it, so that declaring a variable or an event changes nothing.
    fn hash_of_variable(&self, variable: VariableId) -> Option<u64> {
        let (shape, mut holdings) = (self.schema[variable].shape, self.holdings(variable).peekable());
        holdings.peek()?;
        let mut hasher = XxHash3_64::new();
        for held in holdings {
            let (key, value) =
                (self.comparable(shape.key(), held.key), self.comparable(shape.value(), held.value));
            hasher.write(bytes_of(&[held.owner.0, key, value, held.timer_word()]));
        }
        Some(named(&self.schema.variable_path(variable), &[hasher.finish()]))
    }

    fn hash_of_agenda(&self, lane: Lane) -> u64 {
        let mut words = vec![];
        for (_, entry) in self.agenda(lane).iter() {
            let topic = &self.schema[entry.topic];
            words.push(named(&topic.name, &[entry.owner.0, entry.due]));
            words.extend(
                topic.fields.iter().zip(&entry.values).map(|((_, ty), &value)| self.comparable(*ty, value)),
            );
        }
        named(lane.name(), &words)
    }
}

//! The store itself: how it is made and grows, and its single cells.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use smol_str::SmolStr;

use crate::absentees::Absentees;
use crate::cells::Width;
use crate::changes::Marks;
use crate::fingerprint::Hashes;
use crate::index::Index;
use crate::journal::Journal;
use crate::region::Region;
use crate::relations::Pairs;
use crate::returns::Returns;
use crate::shuffle::Shuffle;
use crate::side::SideStore;
use crate::text::{Keys, Texts};
use crate::{
    Agenda, CHUNK_ROWS, Cells, CellsMut, ColumnId, Entity, MAX_ROWS, OnRemoval, Row, Schema, Seat, Seats,
    Stamped, StoreError, TableId, TableKind, Word,
};

/// The least room that a table which can grow starts with.
const LEAST_CAPACITY: u32 = 64;

/// A table's starting rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Seating {
    pub rows: u32,
    /// By seat, with `""` for a row without one. It may stop short.
    pub keys: Vec<SmolStr>,
}

/// A host's own data, by name.
pub type Blobs = BTreeMap<String, Arc<[u8]>>;

/// Everything that a world holds.
#[derive(Clone)]
pub struct Store {
    pub(crate) schema: Arc<Schema>,
    pub(crate) region: Region,
    pub(crate) tables: Vec<TableState>,
    pub(crate) columns: Vec<ColumnState>,
    pub(crate) texts: Stamped<Texts>,
    pub(crate) side: SideStore,
    pub(crate) absentees: Absentees,
    pub(crate) agendas: [Stamped<Agenda>; 2],
    /// They are saved, but are outside the fingerprint.
    pub blobs: Blobs,
    /// Indexed links that were open to raw writes and have not been relinked.
    pub(crate) unlinked: Vec<ColumnId>,
    pub(crate) hashes: Hashes,
    pub(crate) scratch: Scratch,
    pub(crate) journal: Journal,
}

#[derive(Clone, Default)]
pub(crate) struct TableState {
    pub seats: Stamped<Seats>,
    pub capacity: u32,
    pub keys: Stamped<Keys>,
    pub changed: Marks,
    /// Its links that have an index.
    pub outgoing: Vec<ColumnId>,
    /// The links to it that have an index, by id.
    pub incoming: Vec<ColumnId>,
    pub pairs: Stamped<Option<Box<Pairs>>>,
    pub last_spawn: Entity,
}

#[derive(Default)]
pub(crate) struct ColumnState {
    /// The chunks that were written since they were stamped.
    pub changed: Marks,
    /// Those that were stamped since they were hashed.
    pub unhashed: Marks,
    /// By chunk.
    pub stamps: Vec<AtomicU64>,
    pub index: Stamped<Option<Box<Index>>>,
}

/// Buffers that are kept for their capacity alone.
#[derive(Default)]
pub(crate) struct Scratch {
    pub rows: Vec<Row>,
    pub seats: Vec<Seat>,
    pub words: Vec<Word>,
    pub shuffle: Shuffle,
}

impl Clone for Scratch {
    fn clone(&self) -> Scratch {
        Scratch::default()
    }
}

impl Store {
    /// A store to load: every cell is 0, each row is its seat, and no index is kept until
    /// [`Store::finish_loading`]. `seating` goes by table. Tables past its end, and archives, start empty.
    pub fn new(schema: Arc<Schema>, seating: &[Seating]) -> Result<Store, StoreError> {
        let seated = |table: TableId| {
            let is_archive = schema[table].is_archive();
            let Seating { rows, mut keys } =
                seating.get(table.index()).filter(|_| !is_archive).cloned().unwrap_or_default();
            keys.truncate(rows as usize);
            let seats = (rows <= MAX_ROWS).then(|| Seats::new(&schema[table], rows)).flatten();
            Ok((seats.ok_or_else(|| too_large(&schema, table, rows.into()))?, keys))
        };
        Store::with_seats(schema.clone(), schema.table_ids().map(seated).collect::<Result<_, _>>()?)
    }

    /// The same for a world with a past. Each table comes with the keys of its seats.
    pub fn with_seats(schema: Arc<Schema>, seated: Vec<(Seats, Vec<SmolStr>)>) -> Result<Store, StoreError> {
        let rows: Vec<u32> = seated.iter().map(|(seats, _)| seats.rows()).collect();
        let starting_rows = |table: TableId| rows[table.index()];
        let room_to_grow = |table| starting_rows(table).saturating_mul(2).clamp(LEAST_CAPACITY, MAX_ROWS);
        let no_room = |table| too_large(&schema, table, starting_rows(table).into());

        let mut texts = Texts::new();
        let mut tables = Vec::new();
        for (table, (seats, keys)) in schema.table_ids().zip(seated) {
            let capacity = match schema[table].kind {
                TableKind::Archive { of } => seats.rows() + room_to_grow(of),
                _ if schema[table].dynamic => room_to_grow(table),
                _ => seats.rows(),
            };
            tables.push(TableState {
                seats: seats.into(),
                capacity,
                keys: Keys::new(&keys, Returns::of(&schema, table), &mut texts).into(),
                ..TableState::default()
            });
        }

        let capacity = |table: TableId| tables[table.index()].capacity;
        let width = |column| Width::fitted(column, &schema, |table| tables[table.index()].seats.seat_count());
        let strips = schema.columns.iter().map(|column| (width(column), capacity(column.table)));
        let region = Region::new(strips).ok_or_else(|| {
            let cell_count =
                |&table: &TableId| u64::from(starting_rows(table)) * schema[table].columns.len() as u64;
            no_room(schema.table_ids().max_by_key(cell_count).unwrap_or(TableId(0)))
        })?;

        let mut store = Store {
            schema: Arc::clone(&schema),
            region,
            tables,
            columns: vec![ColumnState::default(); schema.columns.len()],
            texts: texts.into(),
            side: SideStore::new(&schema),
            absentees: Absentees::default(),
            agendas: Default::default(),
            blobs: Blobs::new(),
            unlinked: Vec::new(),
            hashes: Hashes::default(),
            scratch: Scratch::default(),
            journal: Default::default(),
        };
        for table in schema.table_ids() {
            store.grow_marks(table, store.tables[table.index()].capacity).ok_or_else(|| no_room(table))?;
            store.fit_columns(table);
        }
        Ok(store)
    }

    /// Groups and indexes the rows that were loaded. None of them counts as changed.
    pub fn finish_loading(&mut self) {
        self.build_indexes();
        self.scratch = Scratch::default();
        self.clear_changed_rows();
        self.clear_changed_chunks();
        self.forget_hashes();
    }

    #[inline]
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    #[inline]
    pub fn seats(&self, table: TableId) -> &Seats {
        &self.tables[table.index()].seats
    }

    /// By row.
    #[inline]
    pub fn cells(&self, column: ColumnId) -> Cells<'_> {
        self.region.cells(column)
    }

    /// It never changes in one store.
    pub fn width(&self, column: ColumnId) -> Width {
        self.region.width(column)
    }

    /// By row. None unless its cells take eight bytes.
    #[inline]
    pub fn words(&self, column: ColumnId) -> &[Word] {
        self.region.words(column)
    }

    /// Whether it is a link that takes fewer bytes here than in a save.
    pub(crate) fn is_narrowed(&self, column: ColumnId) -> bool {
        self.schema[column].link.is_some() && matches!(self.cells(column), Cells::U8(_) | Cells::U16(_))
    }

    /// Marks the whole column as changed. [`Store::relink`] follows writes to a link.
    pub fn cells_mut(&mut self, column: ColumnId) -> CellsMut<'_> {
        let table = &mut self.tables[self.schema[column].table.index()];
        let rows = 0..table.seats.rows();
        table.changed.write(rows.clone(), |_| u64::MAX);
        self.columns[column.index()].changed.set_chunks(rows);
        self.note_raw_writes(column);
        self.region.cells_mut(column)
    }

    /// 0 for nobody. A leaving row can be read.
    #[inline(always)]
    pub fn get(&self, column: ColumnId, entity: Entity) -> Word {
        let Some(row) = self.seats(self.schema[column].table).row_of(entity) else { return 0 };
        self.region.get(column, row)
    }

    /// Clamps the value, marks the row and keeps indexes current. Does nothing for nobody, nor to the ends
    /// of a loaded relation.
    #[inline]
    pub fn set(&mut self, column: ColumnId, entity: Entity, value: Word) {
        let value = self.admit(column, value);
        if self.columns[column.index()].index.is_some() {
            self.set_indexed(column, entity, Entity(value));
        } else if let Some(row) = self.seats(self.schema[column].table).row_of(entity) {
            if self.journal.is_open() {
                self.save_cell(column, row);
            }
            self.write(column, row, value);
        }
    }

    /// Replaces a number with what `change` makes of it, clamped and marked, with one look-up. `false` if
    /// nothing is written, since the entity is nobody or `change` gives nothing.
    #[inline]
    pub fn update_number(
        &mut self,
        column: ColumnId,
        entity: Entity,
        change: impl FnOnce(Word) -> Option<Word>,
    ) -> bool {
        let (table, bounds) = (self.schema[column].table.index(), self.schema[column].bounds);
        let Some(row) = self.tables[table].seats.row_of(entity) else { return false };
        let Some(new) = change(self.region.get(column, row)) else { return false };
        if self.journal.is_open() {
            self.save_cell(column, row);
        }
        self.region.set(column, row, bounds.clamp(new));
        self.columns[column.index()].changed.set(row.0 / CHUNK_ROWS);
        self.tables[table].changed.set(row.0);
        true
    }

    /// What a column holds once `value` is written to it.
    #[inline]
    pub(crate) fn admit(&self, column: ColumnId, value: Word) -> Word {
        let column = &self.schema[column];
        let Some(target) = column.target() else { return column.bounds.clamp(value) };
        let admitted = match column.on_removal() {
            Some(OnRemoval::Clear) => self.seats(target).row_of(Entity(value)).is_some(),
            _ => self.seats(target).has_held(Entity(value)),
        };
        if admitted { value } else { 0 }
    }

    /// Stores and marks a cell, whatever its index says.
    #[inline(always)]
    pub(crate) fn write(&mut self, column: ColumnId, row: Row, value: Word) {
        self.region.set(column, row, value);
        self.columns[column.index()].changed.set(row.0 / CHUNK_ROWS);
        self.tables[self.schema[column].table.index()].changed.set(row.0);
    }

    /// Makes the table's columns as long as its seats say.
    pub(crate) fn fit_columns(&mut self, table: TableId) {
        let rows = self.seats(table).rows();
        for &column in &self.schema[table].columns {
            self.region.set_rows(column, rows);
        }
    }

    /// Doubles the table if it has no room for this many rows.
    pub(crate) fn reserve(&mut self, table: TableId, rows: u32) -> Result<(), StoreError> {
        let capacity = self.tables[table.index()].capacity;
        if rows > capacity {
            let capacity = (capacity * 2).max(rows).min(MAX_ROWS);
            let grown = rows <= capacity
                && self.region.grow(&self.schema[table].columns, capacity).is_some()
                && self.grow_marks(table, capacity).is_some();
            if !grown {
                return Err(too_large(&self.schema, table, rows.into()));
            }
            self.tables[table.index()].capacity = capacity;
        }
        Ok(())
    }

    fn grow_marks(&mut self, table: TableId, capacity: u32) -> Option<()> {
        for column in &self.schema[table].columns {
            self.columns[column.index()].grow(capacity.div_ceil(CHUNK_ROWS))?;
        }
        self.tables[table.index()].changed.grow(capacity)
    }
}

pub(crate) fn too_large(schema: &Schema, table: TableId, rows: u64) -> StoreError {
    let name = schema.tables.get(table.index()).map(|table| table.name.clone());
    StoreError::TooLarge { table: name.unwrap_or_default(), rows }
}

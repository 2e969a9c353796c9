//! Seats, rows and entities, as [`fief_store::Seats`] has them, and the reads of a lane's own row.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, Type, Value};
use fief_lang::bytecode::{ByGroup, HoistedId, Query, RowRead};
use fief_store::{ColumnId, TableId, Width};

use super::Compiler;
use crate::exec::codegen::layout::{Binding, Helper, table};

/// What a lane, or a reduction's member, stands for.
#[derive(Clone, Copy)]
pub enum Subject {
    Nothing,
    /// A row that is there.
    Row {
        table: TableId,
        row: Value,
        seat: Option<Value>,
    },
    Member(Value),
}

impl Compiler<'_> {
    fn fixed_rows(&self, table: TableId) -> Option<u32> {
        (!self.schema[table].dynamic && !self.schema[table].is_archive())
            .then(|| self.store.seats(table).rows())
    }

    pub(super) fn of_table(&mut self, id: TableId, field: usize) -> Value {
        let (rows, binding) = (self.fixed_rows(id), Binding::Table(id, self.fixed_rows(id)));
        self.plan.bind(binding);
        match rows.filter(|_| matches!(field, table::ROWS | table::SEATS | table::COUNT)) {
            Some(rows) => self.int(i64::from(rows)),
            None => self.field(binding, field),
        }
    }

    /// Through one of a grouped table's maps, if that is in use.
    pub(super) fn mapped(&mut self, table: TableId, map: usize, from: Value) -> Value {
        if self.schema[table].grouped_by.is_none() {
            return from;
        }
        let (map, to) = (self.of_table(table, map), self.variable(from));
        self.when(map, |code| {
            let found = code.read(Width::U32, map, from, I64);
            code.assign(to, found);
        });
        self.int(to)
    }

    /// For a seat that the table has.
    pub(super) fn row_at(&mut self, table: TableId, seat: Value, missing: Block) -> Value {
        let row = self.mapped(table, table::ROWS_BY_SEAT, seat);
        if self.schema[table].grouped_by.is_some() {
            self.require_row(table, row, missing);
        }
        row
    }

    pub(super) fn require_row(&mut self, table: TableId, row: Value, missing: Block) {
        let rows = self.of_table(table, table::ROWS);
        let is_row = self.below(row, rows);
        self.require(is_row, missing);
    }

    pub(super) fn require_seat(&mut self, table: TableId, seat: Value, missing: Block) {
        let seats = self.of_table(table, table::SEATS);
        let is_seat = self.below(seat, seats);
        self.require(is_seat, missing);
    }

    /// Of an entity that is its seat's last occupant, though it may have been removed. Not for an archive.
    fn last_seat(&mut self, table: TableId, entity: Value, missing: Block) -> Value {
        let is_dynamic = self.schema[table].dynamic;
        let low = if is_dynamic { self.low_half(entity) } else { entity };
        let seat = self.sub(low, 1);
        self.require_seat(table, seat, missing);
        if is_dynamic {
            let generations = self.of_table(table, table::GENERATIONS);
            let (last, own) = (self.read(Width::U32, generations, seat, I64), self.shr(entity, 32));
            let is_last = self.equal(last, own);
            self.require(is_last, missing);
        }
        seat
    }

    /// The seat and the row of an entity that exists.
    pub(super) fn resolve(&mut self, table: TableId, entity: Value, missing: Block) -> [Value; 2] {
        self.known_row(table, entity).unwrap_or_else(|| {
            let seat = self.last_seat(table, entity, missing);
            [seat, self.live_row(table, seat, missing)]
        })
    }

    /// The same where only the seat is wanted.
    pub(super) fn seat_of(&mut self, table: TableId, entity: Value, missing: Block) -> Value {
        if self.schema[table].dynamic || self.known_row(table, entity).is_some() {
            self.resolve(table, entity, missing)[0]
        } else {
            self.last_seat(table, entity, missing)
        }
    }

    pub(super) fn live_row(&mut self, table: TableId, seat: Value, missing: Block) -> Value {
        let row = self.row_at(table, seat, missing);
        if self.schema[table].dynamic {
            let live = self.of_table(table, table::LIVE);
            let is_live = self.bit_of(live, row);
            self.require(is_live, missing);
        }
        row
    }

    /// Leaves unless a row is live and not leaving.
    pub(super) fn require_present(&mut self, table: TableId, row: Value, absent: Block) {
        if self.schema[table].dynamic {
            let present = self.of_table(table, table::PRESENT);
            self.when(present, |code| {
                let is_present = code.bit_of(present, row);
                code.require(is_present, absent);
            });
        }
    }

    /// The same for an entity, which may have been removed. Not for an archive.
    pub(super) fn require_present_entity(&mut self, table: TableId, entity: Value, absent: Block) {
        let seat = self.last_seat(table, entity, absent);
        let row = self.row_at(table, seat, absent);
        self.require_present(table, row, absent);
    }

    pub(super) fn occupant(&mut self, table: TableId, seat: Value) -> Value {
        let low = self.add(seat, 1);
        if !self.schema[table].dynamic {
            return low;
        }
        let generations = self.of_table(table, table::GENERATIONS);
        let generation = self.read(Width::U32, generations, seat, I64);
        let high = self.shl(generation, 32);
        self.or(high, low)
    }

    /// Of a row that is there, given with its seat.
    pub(super) fn entity_of(&mut self, table: TableId, place: [Value; 2]) -> Value {
        let entity = self.occupant(table, place[0]);
        self.note_row(table, entity, place);
        entity
    }

    pub(super) fn cells(&mut self, column: ColumnId, is_own: bool) -> (Value, Width) {
        let width = self.store.width(column);
        (
            self.field(
                if is_own { Binding::OwnCells(column, width) } else { Binding::Cells(column, width) },
                0,
            ),
            width,
        )
    }

    /// A hole's cells are 0, so it needs no test. Not for an archive.
    pub(super) fn cell_of(&mut self, column: ColumnId, entity: Value, ty: Type, missing: Block) -> Value {
        let table = self.schema[column].table;
        let row = self.known_row(table, entity).map(|[_, row]| row).unwrap_or_else(|| {
            let seat = self.last_seat(table, entity, missing);
            self.row_at(table, seat, missing)
        });
        let (cells, width) = self.cells(column, false);
        self.read(width, cells, row, ty)
    }

    pub(super) fn hoisted(&mut self, id: HoistedId, entity: Value, ty: Type, missing: Block) -> Value {
        let index = self.low_half(entity);
        self.checked_read(Binding::Hoisted(id), index, ty, missing)
    }

    /// What the rows of the lane's group share.
    pub(super) fn by_group(&mut self, group: ByGroup, ty: Type) -> Value {
        let Subject::Row { table, row, .. } = self.subject else { unreachable!("only a row has a group") };
        let (cells, width) = self.cells(self.schema[table].grouped_by.expect("the table is grouped"), false);
        let link = self.read(width, cells, row, I64);
        match group {
            ByGroup::Link => self.cast(link, ty),
            ByGroup::Column(column) => {
                self.or_zero(ty, |code, missing| code.cell_of(column, link, ty, missing))
            }
            ByGroup::Hoisted(id) => self.or_zero(ty, |code, missing| code.hoisted(id, link, ty, missing)),
        }
    }

    pub(super) fn read_row(&mut self, read: RowRead, address: usize) {
        let (instruction, ty) = (&self.kernel.code[address], self.result_type(&self.kernel.code[address]));
        let (table, row, seat) = match self.subject {
            Subject::Row { table, row, seat } => (table, row, seat),
            Subject::Member(member) => return self.set(instruction, member),
            Subject::Nothing => unreachable!("a routine has no row"),
        };
        let seat = |code: &mut Self| seat.unwrap_or_else(|| code.mapped(table, table::SEATS_BY_ROW, row));
        let value = match read {
            RowRead::Own(column) | RowRead::Column(column) => {
                let (cells, width) = self.cells(column, matches!(read, RowRead::Own(_)));
                self.read(width, cells, row, ty)
            }
            RowRead::Group(group) => self.by_group(group, ty),
            RowRead::Subject if !self.schema[table].is_archive() => {
                let seat = seat(self);
                self.entity_of(table, [seat, row])
            }
            RowRead::Variable(variable) if !self.schema[table].is_archive() => {
                let seat = seat(self);
                return self.look_up(
                    address,
                    |code, missing, slow| Some(code.single(variable, seat, ty, missing, slow)),
                    |code| {
                        code.call_seldom(Helper::OfRow(table, Some(Query::Variable(variable))), &[row]);
                        code.set_from_slot(instruction, super::slot::RESULTS);
                    },
                );
            }
            _ => {
                let query = if let RowRead::Variable(variable) = read {
                    Some(Query::Variable(variable))
                } else {
                    None
                };
                self.call(Helper::OfRow(table, query), &[row]);
                self.slot(super::slot::RESULTS)
            }
        };
        self.set(instruction, value);
    }
}

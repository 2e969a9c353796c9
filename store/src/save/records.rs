//! What a save remembers of the packs that it was played under, so that it can be fitted to later ones.

use std::collections::{BTreeMap, HashSet};

use smol_str::SmolStr;
use twox_hash::XxHash3_64;

use super::blocks::{Reader, Writer};
use super::{Outcome, Unreadable, require};
use crate::{ColumnId, Entity, Schema, Seat, Store, TableId, ValueType, VariableId, Word};

const UNSOUND: &str = "its record of the packs does not hold together";
const NO_SEAT: u32 = u32::MAX;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Records {
    /// In the order of loading.
    pub packs: Vec<PackRecord>,
    pub baseline: Baseline,
    pub exceptions: Exceptions,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PackRecord {
    pub name: SmolStr,
    pub version: Option<SmolStr>,
    pub checksum: u64,
    pub declarations: Vec<Declaration>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub kind: DeclarationKind,
    /// The name of the table or enum that it is part of, or empty.
    pub scope: SmolStr,
    pub name: SmolStr,
    pub was: Option<SmolStr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeclarationKind {
    Table,
    Column,
    Variable,
    Enum,
    Member,
    Event,
    Rule,
}

/// What the packs give a new world. A text is its [`hash_of_text`], and a link is a starting row plus 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Baseline {
    /// By `TableId`.
    pub tables: Vec<StartingTable>,
    /// By `ColumnId`.
    pub columns: Vec<StartingColumn>,
    /// By `VariableId`: the starting value of one of the world's own, if that is constant.
    pub variables: Vec<Option<Word>>,
}

/// Starting rows are numbered as a new world seats them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StartingTable {
    /// Those of `rows N`, which come first.
    pub plain_rows: u32,
    /// For each row from data, the position of the pack that gave it.
    pub given_by: Vec<u32>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StartingColumn {
    /// `None` if it is computed.
    pub default: Option<Word>,
    /// By starting row. Empty if no data file has a cell for the column.
    pub cells: Vec<Word>,
    /// A bit for each of `cells` that a data file gives.
    pub given: Vec<u64>,
}

/// What the baseline does not tell of one world.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exceptions {
    /// The seat of each starting row, for the tables in which that is not the row's number.
    pub seats: BTreeMap<TableId, Vec<Option<Seat>>>,
    /// Starting values, as [`Store::comparable`] gives them, by column and entity. `None` is for a cell that
    /// was changed in play, and equals the baseline only by chance.
    pub cells: BTreeMap<(ColumnId, Word), Option<Word>>,
    /// The same for the world's variables.
    pub variables: BTreeMap<VariableId, Option<Word>>,
}

pub fn hash_of_text(text: &str) -> Word {
    XxHash3_64::oneshot(text.as_bytes())
}

impl Store {
    /// A value that does not depend on how texts are numbered.
    pub fn comparable(&self, ty: ValueType, value: Word) -> Word {
        if ty == ValueType::Text { hash_of_text(self.text(value)) } else { value }
    }
}

impl DeclarationKind {
    const ALL: [Self; 7] =
        [Self::Table, Self::Column, Self::Variable, Self::Enum, Self::Member, Self::Event, Self::Rule];
}

impl StartingTable {
    pub fn rows(&self) -> u32 {
        self.plain_rows + self.given_by.len() as u32
    }

    /// `None` for a row of `rows N`.
    pub fn pack_of(&self, row: u32) -> Option<usize> {
        self.given_by.get(row.checked_sub(self.plain_rows)? as usize).map(|&pack| pack as usize)
    }
}

impl StartingColumn {
    /// The cell of a starting row, if a data file gives one.
    pub fn get(&self, row: u32) -> Option<Word> {
        let bits = self.given.get(row as usize / 64)?;
        self.cells.get(row as usize).copied().filter(|_| bits >> (row % 64) & 1 == 1)
    }
}

impl Records {
    /// The entity that a starting row became, which may since have been removed. Not for a relation's.
    pub fn entity_of(&self, table: TableId, row: u32) -> Option<Entity> {
        let seat = match self.exceptions.seats.get(&table) {
            Some(seats) => *seats.get(row as usize)?,
            None => (row < self.baseline.tables[table.index()].rows()).then_some(Seat(row)),
        };
        seat.map(|seat| Entity::new(seat, 0))
    }
}

pub(super) fn write_packs(out: &mut Writer, packs: &[PackRecord]) {
    out.list(packs, |out, pack| {
        out.text(&pack.name);
        out.text(pack.version.as_deref().unwrap_or_default());
        out.one(pack.checksum);
        out.list(&pack.declarations, |out, declared| {
            out.one(declared.kind as u8);
            out.text(&declared.scope);
            out.text(&declared.name);
            out.text(declared.was.as_deref().unwrap_or_default());
        });
    });
}

pub(super) fn read_packs(input: &mut Reader) -> Outcome<Vec<PackRecord>> {
    let declaration = |input: &mut Reader| {
        let kind = DeclarationKind::ALL.get(usize::from(input.one::<u8>()?));
        let kind = *kind.ok_or(Unreadable::Damaged(UNSOUND))?;
        Ok(Declaration { kind, scope: input.text()?, name: input.text()?, was: input.optional_text()? })
    };
    input.list(|input| {
        Ok(PackRecord {
            name: input.text()?,
            version: input.optional_text()?,
            checksum: input.one()?,
            declarations: input.list(declaration)?,
        })
    })
}

fn write_optional(out: &mut Writer, value: Option<Word>) {
    out.one(u8::from(value.is_some()));
    out.one(value.unwrap_or(0));
}

fn read_optional(input: &mut Reader) -> Outcome<Option<Word>> {
    let (is_there, value) = (input.one::<u8>()? != 0, input.one()?);
    Ok(is_there.then_some(value))
}

pub(super) fn write_starts(out: &mut Writer, Records { baseline, exceptions, .. }: &Records) {
    for table in &baseline.tables {
        out.one(table.plain_rows);
        out.counted(&table.given_by);
    }
    for column in &baseline.columns {
        write_optional(out, column.default);
        out.counted(&column.cells);
        out.all(&column.given);
    }
    baseline.variables.iter().for_each(|&value| write_optional(out, value));
    out.list(&Vec::from_iter(&exceptions.seats), |out, (table, seats)| {
        out.one(table.0);
        out.list(seats, |out, seat| out.one(seat.map_or(NO_SEAT, |seat| seat.0)));
    });
    out.list(&Vec::from_iter(&exceptions.cells), |out, &(&(column, entity), &value)| {
        out.one(column.0);
        out.one(entity);
        write_optional(out, value);
    });
    out.list(&Vec::from_iter(&exceptions.variables), |out, &(variable, &value)| {
        out.one(variable.0);
        write_optional(out, value);
    });
}

/// Values are not checked against their types, since they are only ever compared.
pub(super) fn read_starts(input: &mut Reader, packs: Vec<PackRecord>, store: &Store) -> Outcome<Records> {
    let schema: &Schema = store.schema();
    let table =
        |input: &mut Reader| Ok(StartingTable { plain_rows: input.one()?, given_by: input.counted()? });
    let column = |input: &mut Reader| {
        let (default, cells) = (read_optional(input)?, input.counted::<Word>()?);
        Ok(StartingColumn { default, given: input.many(cells.len().div_ceil(64) as u32)?, cells })
    };
    let baseline = Baseline {
        tables: schema.tables.iter().map(|_| table(input)).collect::<Outcome<_>>()?,
        columns: schema.columns.iter().map(|_| column(input)).collect::<Outcome<_>>()?,
        variables: schema.variables.iter().map(|_| read_optional(input)).collect::<Outcome<_>>()?,
    };
    let seats = input.list(|input| {
        let (table, seats) = (TableId(input.one()?), input.counted::<u32>()?);
        Ok((table, seats.into_iter().map(|seat| (seat != NO_SEAT).then_some(Seat(seat))).collect()))
    })?;
    let cells = input.list(|input| Ok(((ColumnId(input.one()?), input.one()?), read_optional(input)?)))?;
    let variables = input.list(|input| Ok((VariableId(input.one()?), read_optional(input)?)))?;
    let exceptions = Exceptions {
        seats: seats.into_iter().collect(),
        cells: cells.into_iter().collect(),
        variables: variables.into_iter().collect(),
    };
    let records = Records { packs, baseline, exceptions };
    require(schema.table_ids().all(|table| is_sound(&records, store, table)), UNSOUND).map(|()| records)
}

fn is_sound(records: &Records, store: &Store, table: TableId) -> bool {
    let (starting, seat_count) = (&records.baseline.tables[table.index()], store.seats(table).seat_count());
    let rows = u64::from(starting.plain_rows) + starting.given_by.len() as u64;
    let has_sound_seats = match records.exceptions.seats.get(&table) {
        _ if store.schema()[table].relation().is_some() => starting.plain_rows == 0,
        Some(seats) => {
            let mut seen = HashSet::new();
            seats.len() as u64 == rows
                && seats.iter().flatten().all(|seat| seat.0 < seat_count && seen.insert(seat))
        }
        None => rows <= seat_count.into(),
    };
    has_sound_seats && starting.given_by.iter().all(|&pack| (pack as usize) < records.packs.len())
}

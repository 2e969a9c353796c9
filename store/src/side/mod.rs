//! The side store: what variables hold, by their owners' seats.
//!
//! It takes owners and values as they come. Who resolves and what counts as zero is settled before.

mod timed;

use std::ops::Range;

use crate::pool::{Item, Piece, Pool};
use crate::seat_map::SeatMap;
use crate::timers::{Day, Timers};
use crate::{Schema, Seat, Shape, Stamped, TableId, ValueType, VariableId, Word};

/// One owner's variable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Slot {
    pub variable: VariableId,
    pub seat: u32,
}

impl Default for Slot {
    fn default() -> Slot {
        Slot { variable: VariableId(0), seat: 0 }
    }
}

/// How a map's keys are kept, so that they sort as scripts see them. Texts do not, and are sorted when read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum KeyOrder {
    /// With the sign bit flipped.
    #[default]
    Signed,
    /// With its halves swapped.
    BySeat,
}

impl KeyOrder {
    pub fn of(shape: Shape) -> KeyOrder {
        if matches!(shape.key(), ValueType::Entity(_)) { KeyOrder::BySeat } else { KeyOrder::Signed }
    }

    /// A key as it is kept, or the reverse.
    #[inline]
    pub fn flip(self, key: Word) -> Word {
        match self {
            KeyOrder::Signed => key ^ 1 << 63,
            KeyOrder::BySeat => key.rotate_left(32),
        }
    }
}

/// A sorted map for each owner that has one.
#[derive(Clone, Default)]
pub struct Maps {
    owners: SeatMap<Piece>,
    pool: Pool<Word, Word>,
}

impl Maps {
    pub fn owners(&self) -> &SeatMap<Piece> {
        &self.owners
    }

    /// What their pieces are parts of.
    pub fn items(&self) -> &[Item<Word, Word>] {
        self.pool.items()
    }

    #[inline(always)]
    pub(crate) fn of(&self, seat: u32) -> Piece {
        self.owners.get(seat).unwrap_or_default()
    }

    /// `key` is as it is kept.
    #[inline(always)]
    pub(crate) fn value_mut(&mut self, map: Piece, key: Word, expected: &mut u32) -> Option<&mut Word> {
        self.pool.get_mut(map, key, expected)
    }

    #[inline]
    fn change<R>(&mut self, seat: u32, change: impl FnOnce(&mut Pool<Word, Word>, &mut Piece) -> R) -> R {
        let mut fresh = Piece::default();
        let piece = self.owners.get_mut(seat).unwrap_or(&mut fresh);
        let result = change(&mut self.pool, piece);
        if piece.is_empty() {
            self.owners.remove(seat);
        } else if !fresh.is_empty() {
            self.owners.insert(seat, fresh);
        }
        result
    }

    fn heap_bytes(&self) -> usize {
        self.owners.heap_bytes() + self.pool.heap_bytes()
    }
}

/// What one variable holds.
#[derive(Clone)]
#[expect(
    clippy::large_enum_variant,
    reason = "there is one for each variable, and generated code reads into it"
)]
pub enum Holdings {
    Flags(SeatMap<()>),
    Values(SeatMap<Word>),
    /// Each member has a number, which orders the list and is never shown.
    List {
        numbers: Maps,
        members: Maps,
        next_number: u64,
    },
    Map(Maps),
}

impl Holdings {
    /// A list's or map's entries by their keys.
    #[inline]
    pub fn entries(&self) -> Option<&Maps> {
        match self {
            Holdings::List { numbers: entries, .. } | Holdings::Map(entries) => Some(entries),
            _ => None,
        }
    }

    /// `key` is as it is kept.
    fn delete(&mut self, seat: u32, key: Word) {
        let remove = |maps: &mut Maps, key| maps.change(seat, |pool, map| pool.remove(map, key));
        match self {
            Holdings::List { numbers, members, .. } => {
                remove(numbers, key).and_then(|number| remove(members, number))
            }
            Holdings::Map(entries) => remove(entries, key),
            _ => None,
        };
    }

    /// Says whether a single value was there.
    #[inline]
    fn clear(&mut self, seat: u32) -> bool {
        match self {
            Holdings::Flags(flags) => return flags.remove(seat).is_some(),
            Holdings::Values(values) => return values.remove(seat).is_some(),
            Holdings::List { numbers, members, .. } => {
                [numbers, members].into_iter().for_each(|maps| maps.change(seat, Pool::clear))
            }
            Holdings::Map(entries) => entries.change(seat, Pool::clear),
        }
        false
    }
}

#[derive(Clone)]
struct Variable {
    holdings: Holdings,
    order: KeyOrder,
    /// The dates on which single values run out.
    dates: SeatMap<Day>,
    /// Those on which members and entries do, by their keys as they are kept.
    entry_dates: Maps,
    /// The owner's table, if its rows can be removed.
    mortal_owner: Option<TableId>,
}

/// Tells a removal which variables to visit. They are dealt out among 32 bits by their ids.
#[derive(Clone, Default)]
struct Used {
    variables: Vec<VariableId>,
    /// A bit stays set until the seat's occupant is removed.
    by_seat: SeatMap<u32>,
}

#[derive(Clone)]
pub(crate) struct SideStore {
    variables: Vec<Stamped<Variable>>,
    /// By table.
    used: Vec<Stamped<Used>>,
    timers: Stamped<Timers<Slot>>,
    /// With the keys as they are kept.
    entry_timers: Stamped<Timers<(Slot, Word)>>,
}

impl SideStore {
    pub fn refresh_from(&mut self, SideStore { variables, used, timers, entry_timers }: &SideStore) {
        self.variables.clone_from(variables);
        self.used.clone_from(used);
        self.timers.clone_from(timers);
        self.entry_timers.clone_from(entry_timers);
    }

    pub fn is_same(&self, other: &SideStore, variable: VariableId) -> bool {
        self.variables[variable.index()].is_same(&other.variables[variable.index()])
    }

    pub fn note_written(&mut self, variable: VariableId) {
        _ = &mut *self.variables[variable.index()];
    }

    pub fn new(schema: &Schema) -> SideStore {
        let mut used = vec![Stamped::<Used>::default(); schema.tables.len()];
        let variables = (0..).map(VariableId).zip(&schema.variables).map(|(id, variable)| {
            let holdings = match variable.shape {
                Shape::Single(ValueType::Flag) => Holdings::Flags(SeatMap::default()),
                Shape::Single(_) => Holdings::Values(SeatMap::default()),
                Shape::List(_) => {
                    Holdings::List { numbers: Maps::default(), members: Maps::default(), next_number: 0 }
                }
                Shape::Map { .. } => Holdings::Map(Maps::default()),
            };
            let mortal_owner = variable.owner.filter(|&table| schema[table].dynamic);
            mortal_owner.into_iter().for_each(|table| used[table.index()].variables.push(id));
            Variable {
                holdings,
                order: KeyOrder::of(variable.shape),
                dates: SeatMap::default(),
                entry_dates: Maps::default(),
                mortal_owner,
            }
        });
        SideStore {
            variables: variables.map(Stamped::from).collect(),
            used,
            timers: Stamped::default(),
            entry_timers: Stamped::default(),
        }
    }

    #[inline]
    pub fn holdings(&self, variable: VariableId) -> &Holdings {
        &self.variables[variable.index()].holdings
    }

    #[inline]
    pub fn maps_mut(&mut self, variable: VariableId) -> Option<&mut Maps> {
        if let Holdings::Map(maps) = &mut self.variables[variable.index()].holdings {
            Some(maps)
        } else {
            None
        }
    }

    #[inline]
    pub fn single(&self, slot: Slot) -> Option<Word> {
        match self.holdings(slot.variable) {
            Holdings::Flags(flags) => {
                (flags.bits_from(slot.seat / 64 * 64) >> (slot.seat % 64) & 1 != 0).then_some(1)
            }
            Holdings::Values(values) => values.get(slot.seat),
            _ => None,
        }
    }

    /// The seats in this range that hold anything, in order, each with its value if that is a single one.
    pub fn holders(&self, variable: VariableId, seats: Range<u32>) -> impl Iterator<Item = (u32, Word)> {
        let (flags, values, maps) = match self.holdings(variable) {
            Holdings::Flags(flags) => (Some(flags.range(seats)), None, None),
            Holdings::Values(values) => (None, Some(values.range(seats)), None),
            many => (None, None, many.entries().map(|maps| maps.owners.range(seats))),
        };
        let (flags, maps) = (flags.into_iter().flatten(), maps.into_iter().flatten());
        flags
            .map(|(seat, ())| (seat, 1))
            .chain(values.into_iter().flatten())
            .chain(maps.map(|(seat, _)| (seat, 0)))
    }

    pub fn holder_count(&self, variable: VariableId) -> usize {
        match self.holdings(variable) {
            Holdings::Flags(flags) => flags.len(),
            Holdings::Values(values) => values.len(),
            many => many.entries().map_or(0, |maps| maps.owners.len()),
        }
    }

    /// A map's value, or the number of a list's member.
    #[inline]
    pub fn entry(&self, slot: Slot, key: Word) -> Option<Word> {
        let Variable { holdings, order, .. } = &*self.variables[slot.variable.index()];
        let entries = holdings.entries()?;
        entries.pool.get(entries.of(slot.seat), order.flip(key))
    }

    #[inline]
    pub fn member_count(&self, slot: Slot) -> usize {
        self.holdings(slot.variable).entries().map_or(0, |entries| entries.pool.len(entries.of(slot.seat)))
    }

    /// A list's members in the order added, or a map's keys in their [`KeyOrder`].
    #[inline]
    pub fn members(&self, slot: Slot) -> impl Iterator<Item = Word> {
        let Variable { holdings, order, .. } = &*self.variables[slot.variable.index()];
        let (maps, is_list) = match holdings {
            Holdings::List { members, .. } => (Some(members), true),
            other => (other.entries(), false),
        };
        let items = maps.into_iter().flat_map(move |maps| maps.pool.iter(maps.of(slot.seat)));
        items.map(move |(key, value)| if is_list { value } else { order.flip(key) })
    }

    /// Those that are entities, from a position on, each with its own. Positions rise, and last as long as their members.
    pub fn members_from(&self, slot: Slot, first: Word) -> impl Iterator<Item = (Word, Word)> {
        let (maps, is_list) = match self.holdings(slot.variable) {
            Holdings::List { members, .. } => (Some(members), true),
            other => (other.entries(), false),
        };
        let items =
            maps.into_iter().flat_map(move |maps| maps.pool.iter_from(maps.of(slot.seat), first, Word::MAX));
        items.map(move |(key, value)| (key, if is_list { value } else { KeyOrder::BySeat.flip(key) }))
    }

    #[inline]
    pub fn set(&mut self, slot: Slot, value: Word) {
        let is_new = match &mut self.variables[slot.variable.index()].holdings {
            Holdings::Flags(flags) => flags.insert(slot.seat, ()).is_none(),
            Holdings::Values(values) => values.insert(slot.seat, value).is_none(),
            _ => false,
        };
        if is_new {
            self.note_use(slot);
        }
    }

    /// Sets what [`SideStore::entry`] gives. A list must not have the member.
    pub fn set_entry(&mut self, slot: Slot, key: Word, value: Word) {
        let Variable { holdings, order, .. } = &mut *self.variables[slot.variable.index()];
        let entries = match holdings {
            Holdings::List { numbers, members, .. } => {
                members.change(slot.seat, |pool, map| pool.insert(map, value, key));
                numbers
            }
            Holdings::Map(entries) => entries,
            _ => return,
        };
        if entries.change(slot.seat, |pool, map| pool.insert(map, order.flip(key), value)).is_none() {
            self.note_use(slot);
        }
    }

    pub fn append(&mut self, slot: Slot, member: Word) {
        if self.entry(slot, member).is_none()
            && let Holdings::List { next_number, .. } = &mut self.variables[slot.variable.index()].holdings
        {
            let number = std::mem::replace(next_number, *next_number + 1);
            self.set_entry(slot, member, number);
        }
    }

    pub fn delete(&mut self, slot: Slot, key: Word) {
        let Variable { holdings, order, .. } = &mut *self.variables[slot.variable.index()];
        holdings.delete(slot.seat, order.flip(key));
        self.set_entry_timer(slot, key, None);
    }

    #[inline]
    pub fn clear(&mut self, slot: Slot) {
        if self.variables[slot.variable.index()].holdings.clear(slot.seat) {
            self.set_timer(slot, None);
        } else {
            self.end_entry_timers(slot);
        }
    }

    /// Says whether it has had any variable.
    #[inline]
    pub fn drop_owner(&mut self, table: TableId, seat: Seat) -> bool {
        let Some(bits) = self.used[table.index()].by_seat.remove(seat.0) else { return false };
        for position in 0..self.used[table.index()].variables.len() {
            let variable = self.used[table.index()].variables[position];
            if bits >> (variable.0 % 32) & 1 != 0 {
                self.clear(Slot { variable, seat: seat.0 });
            }
        }
        true
    }

    pub fn heap_bytes(&self) -> usize {
        let held =
            self.variables.iter().map(|it| &**it).map(|Variable { holdings, dates, entry_dates, .. }| {
                dates.heap_bytes()
                    + entry_dates.heap_bytes()
                    + match holdings {
                        Holdings::Flags(flags) => flags.heap_bytes(),
                        Holdings::Values(values) => values.heap_bytes(),
                        Holdings::List { numbers, members, .. } => {
                            numbers.heap_bytes() + members.heap_bytes()
                        }
                        Holdings::Map(entries) => entries.heap_bytes(),
                    }
            });
        held.chain(self.used.iter().map(|used| used.by_seat.heap_bytes())).sum::<usize>()
            + self.timers.heap_bytes()
            + self.entry_timers.heap_bytes()
    }

    #[inline]
    fn note_use(&mut self, slot: Slot) {
        if let Some(table) = self.variables[slot.variable.index()].mortal_owner {
            let by_seat = &mut self.used[table.index()].by_seat;
            by_seat.insert(slot.seat, by_seat.get(slot.seat).unwrap_or(0) | 1 << (slot.variable.0 % 32));
        }
    }
}

//! The values of one column or variable, with the messages that they have had in this stage.

use std::collections::BTreeMap;

use fief_lang::bytecode::{Number, Target};
use fief_lang::source::Span;
use fief_stdlib::arithmetic::fit;
use fief_stdlib::prefetch;
use fief_store::{Cells, ColumnId, Entity, Seat, Seats, Store, Timer, Word};
use foldhash::HashMap;

/// A place's cells are its owners' seats if it is a column, and otherwise numbered as they are opened.
#[derive(Default)]
pub struct Pending {
    /// The cells that are open, each with its owner.
    pub open: Vec<(u32, Entity)>,
    /// By cell. A column's is 0 while it is not open.
    pub values: Vec<Word>,
    /// For a column: a bit for each cell that is open.
    pub is_open: Vec<u64>,
    /// For a variable, which few of many owners may hold. It leaves out the first cells for as long as their seats
    /// rise, as they do when rows write their own.
    pub by_holder: HashMap<Seat, u32>,
    /// By cell: how often an int has wrapped round upwards, and the last message that made it.
    wraps: BTreeMap<u32, (i64, Span)>,
    /// By a variable's cell.
    pub timers: Vec<Timer>,
}

/// How amounts are taken.
#[derive(Clone, Copy)]
pub struct Sign {
    pub number: Number,
    pub subtracts: bool,
}

/// A column as it was before the stage's messages.
#[derive(Clone, Copy)]
struct Stored<'a> {
    seats: &'a Seats,
    cells: Cells<'a>,
}

#[inline(always)]
pub fn owner_at(store: &Store, target: Target, seat: Seat) -> Entity {
    target.owner(store.schema()).map_or(Entity::WORLD, |table| store.seats(table).occupant(seat))
}

impl Pending {
    /// An owner's cell. It starts with the stored value if that `is_needed`, and is otherwise to be overwritten.
    #[inline(always)]
    pub fn cell(&mut self, target: Target, seat: Seat, store: &Store, is_needed: bool) -> Option<u32> {
        match self.is_open.get(seat.index() / 64) {
            Some(bits) if bits >> (seat.0 % 64) & 1 != 0 => Some(seat.0),
            _ => self.find_cell(target, seat, store, is_needed),
        }
    }

    /// An owner's value with the messages so far, if it has had any.
    pub fn so_far(&self, target: Target, owner: Entity) -> Option<Word> {
        let seat = owner.seat();
        let cell = match target {
            Target::Column(_) => {
                (self.is_open.get(seat.index() / 64)? >> (seat.0 % 64) & 1 != 0).then_some(seat.0)?
            }
            Target::Variable(_) => self.holders_cell(seat)?,
        };
        Some(self.values[cell as usize])
    }

    #[inline]
    fn holders_cell(&self, seat: Seat) -> Option<u32> {
        let rising = &self.open[..self.open.len() - self.by_holder.len()];
        let found = match self.open.last() {
            Some(&(cell, owner)) if owner.seat() == seat => Some(cell),
            _ => rising.binary_search_by_key(&seat, |open| open.1.seat()).ok().map(|cell| cell as u32),
        };
        found.or_else(|| self.by_holder.get(&seat).copied())
    }

    #[inline(always)]
    fn find_cell(&mut self, target: Target, seat: Seat, store: &Store, is_needed: bool) -> Option<u32> {
        let cell = match target {
            Target::Column(_) => {
                *self.is_open.get_mut(seat.index() / 64)? |= 1 << (seat.0 % 64);
                seat.0
            }
            Target::Variable(_) => {
                let cell = self.open.len() as u32;
                if !(self.by_holder.is_empty() && self.open.last().is_none_or(|last| last.1.seat() < seat)) {
                    if let Some(cell) = self.holders_cell(seat) {
                        return Some(cell);
                    }
                    self.by_holder.insert(seat, cell);
                }
                self.values.push(0);
                self.timers.push(Timer::Keep);
                cell
            }
        };
        let owner = owner_at(store, target, seat);
        if is_needed {
            self.values[cell as usize] = crate::exec::read(store, target, owner);
        }
        self.open.push((cell, owner));
        Some(cell)
    }

    /// Adds to a column's cells for as long as the owners are there and the sums fit. Gives how many amounts
    /// that was.
    #[inline]
    pub fn add_while_plain(
        &mut self,
        column: ColumnId,
        store: &Store,
        owners: &[Seat],
        amounts: &[Word],
        sign: Sign,
    ) -> usize {
        let stored = Stored { seats: store.seats(store.schema()[column].table), cells: store.cells(column) };
        let (int, num) = (u64::cast_signed, f64::from_bits);
        let finite = |sum: f64| (sum.abs() <= f64::MAX).then(|| sum.to_bits());
        match (sign.number, sign.subtracts) {
            (Number::Int, false) => {
                self.add_each(stored, owners, amounts, |a, b| Some(int(a).checked_add(int(b))? as Word))
            }
            (Number::Int, true) => {
                self.add_each(stored, owners, amounts, |a, b| Some(int(a).checked_sub(int(b))? as Word))
            }
            (Number::Num, false) => self.add_each(stored, owners, amounts, |a, b| finite(num(a) + num(b))),
            (Number::Num, true) => self.add_each(stored, owners, amounts, |a, b| finite(num(a) - num(b))),
        }
    }

    #[inline(never)]
    fn add_each(
        &mut self,
        Stored { seats, cells }: Stored,
        owners: &[Seat],
        amounts: &[Word],
        add: impl Fn(Word, Word) -> Option<Word>,
    ) -> usize {
        let values = &mut self.values[..];
        for (done, (&seat, &amount)) in owners.iter().zip(amounts).enumerate() {
            prefetch::expect(values, owners.get(done + 24).map_or(0, |later| later.index()));
            prefetch::expect(amounts, done + 256);
            let Some(value) = values.get_mut(seat.index()) else { return done };
            if *value == 0 {
                std::hint::cold_path();
                let (bits, bit) = (&mut self.is_open[seat.index() / 64], 1 << (seat.0 % 64));
                if *bits & bit == 0 {
                    let owner = seats.occupant(seat);
                    let Some(row) = seats.row_of(owner) else { return done };
                    (*bits, *value) = (*bits | bit, cells.get(row));
                    self.open.push((seat.0, owner));
                }
            }
            let Some(sum) = add(*value, amount) else { return done };
            *value = sum;
        }
        owners.len()
    }

    /// `false` if a num's sum is not finite, and so is lost.
    #[inline(always)]
    pub fn add(&mut self, cell: u32, amount: Word, Sign { number, subtracts }: Sign, span: Span) -> bool {
        let value = &mut self.values[cell as usize];
        if number == Number::Num {
            let (old, amount) = (f64::from_bits(*value), f64::from_bits(amount));
            let sum = if subtracts { old - amount } else { old + amount };
            *value = if sum.is_finite() { sum.to_bits() } else { *value };
            return sum.is_finite();
        }
        let (old, amount) = (*value as i64, amount as i64);
        let (sum, wrapped) =
            if subtracts { old.overflowing_sub(amount) } else { old.overflowing_add(amount) };
        *value = sum as Word;
        if wrapped {
            let wraps = self.wraps.entry(cell).or_default();
            *wraps = (wraps.0 + if sum < 0 { 1 } else { -1 }, span);
        }
        true
    }

    pub fn has_wrapped(&self) -> bool {
        !self.wraps.is_empty()
    }

    /// Ends an int's exact sum. Gives the place of the overflow, if it does not fit.
    #[inline]
    pub fn close_sum(&mut self, cell: u32) -> Option<Span> {
        if self.wraps.is_empty() {
            return None;
        }
        let (wraps, span) = self.wraps.remove(&cell)?;
        let value = &mut self.values[cell as usize];
        let (nearest, fault) = fit(i128::from(*value as i64) + (i128::from(wraps) << 64));
        *value = nearest as Word;
        fault.map(|_| span)
    }
}

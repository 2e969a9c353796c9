//! What a block of rows has sent, until it is delivered.

use super::buffers::buffers;
use super::{Frame, Scratch, Texts, View};
use fief_lang::bytecode::{Addition, Number, SentId};
use fief_lang::source::Span;
use fief_stdlib::tile::TILE;
use fief_stdlib::{FaultKind, prefetch};
use fief_store::{Entity, Seat, Word};

/// All that one block of a sweep, or one routine, has to tell the world.
#[derive(Default)]
pub struct Outbox {
    /// By sender's row order, and then in the order sent.
    pub letters: Vec<Letter>,
    pub args: Vec<Word>,
    pub amounts: Amounts,
    /// What the letters' built texts are ranges of.
    pub texts: Texts,
    /// Each with the first entity that met it, and a count.
    pub faults: Vec<(Span, FaultKind, Entity, u64)>,
    /// Rows that passed a polled head, with the event's place among those polled.
    pub passed: Vec<(u32, Entity)>,
}

#[derive(Clone, Copy)]
pub struct Letter {
    pub sender: Entity,
    pub sent: SentId,
    pub first_arg: u32,
}

/// Additive messages, each of which may stand for many to one owner.
#[derive(Default)]
pub struct Amounts {
    owners: Vec<Seat>,
    values: Vec<Word>,
    /// What each stretch of them is, and where it starts.
    batches: Vec<(SentId, usize)>,
}

impl Amounts {
    /// Those that are pushed from now on are of this kind.
    pub(super) fn start_batch(&mut self, sent: SentId) {
        if self.batches.last().is_none_or(|last| last.0 != sent) {
            self.batches.pop_if(|last| last.1 == self.owners.len());
            self.batches.push((sent, self.owners.len()));
        }
    }

    #[inline]
    fn push(&mut self, owner: Seat, value: Word) {
        self.owners.push(owner);
        self.values.push(value);
    }

    /// A large table's amounts do not stay in cache, so the room for the next tile's is asked for meanwhile.
    pub(super) fn push_all(&mut self, owners: &[Word], values: &[Word]) {
        let ((owners, last_owners), (values, last_values)) =
            (owners.as_chunks::<16>(), values.as_chunks::<16>());
        for (owners, values) in owners.iter().zip(values) {
            let later = self.values.len() + TILE;
            prefetch::expect(&self.owners, later);
            prefetch::expect(&self.values, later);
            prefetch::expect(&self.values, later + 8);
            self.owners.extend(owners.map(|owner| Entity(owner).seat()));
            self.values.extend_from_slice(values);
        }
        last_owners
            .iter()
            .zip(last_values)
            .for_each(|(&owner, &value)| self.push(Entity(owner).seat(), value));
    }

    pub fn batches(&self) -> impl Iterator<Item = (SentId, &[Seat], &[Word])> {
        let ends = self.batches.iter().skip(1).map(|next| next.1).chain([self.owners.len()]);
        self.batches
            .iter()
            .zip(ends)
            .map(|(&(sent, start), end)| (sent, &self.owners[start..end], &self.values[start..end]))
    }
}

/// A block's running sums for one instruction, by the owner's seat.
#[derive(Default)]
pub struct DenseSums {
    sent: Option<SentId>,
    sums: Vec<Word>,
}

buffers!(DenseSums: sums; sent);

impl Outbox {
    pub fn clear(&mut self) {
        self.letters.clear();
        self.args.clear();
        self.amounts.owners.clear();
        self.amounts.values.clear();
        self.amounts.batches.clear();
        self.texts.clear();
        self.faults.clear();
        self.passed.clear();
    }

    /// How many letters and amounts it holds.
    #[inline]
    pub fn count(&self) -> u64 {
        (self.letters.len() + self.amounts.owners.len()) as u64
    }

    /// Keeps only so many. `dropped` is given what each of the others is, and its sender if it has one.
    pub fn truncate(&mut self, count: usize, mut dropped: impl FnMut(SentId, Option<Entity>)) {
        let kept_amounts = count.saturating_sub(self.letters.len());
        let letters = self.letters.drain(count.min(self.letters.len())..);
        letters.for_each(|letter| dropped(letter.sent, Some(letter.sender)));
        let kinds =
            self.amounts.batches().flat_map(|(sent, owners, _)| std::iter::repeat_n(sent, owners.len()));
        kinds.skip(kept_amounts).for_each(|sent| dropped(sent, None));
        self.amounts.owners.truncate(kept_amounts);
        self.amounts.values.truncate(kept_amounts);
        self.amounts.batches.retain(|batch| batch.1 < kept_amounts);
    }
}

impl Scratch {
    /// Puts a tile's letters in sender order, names their senders, and files its faults.
    pub fn close_tile(&mut self, first_letter: usize, subject: impl Fn(&Frame, usize) -> Entity) {
        let (frame, outbox) = (&mut self.frame, &mut self.outbox);
        let letters = &mut outbox.letters[first_letter..];
        // Until now a letter's sender is its lane, and its arguments lie in the order sent.
        letters.sort_unstable_by_key(|letter| (letter.sender.0, letter.first_arg));
        letters.iter_mut().for_each(|letter| letter.sender = subject(frame, letter.sender.0 as usize));
        self.texts.clear();
        frame.faults.sort_by_key(|fault| (fault.lane, fault.span));
        for fault in &frame.faults {
            match outbox.faults.iter_mut().find(|known| (known.0, known.1) == (fault.span, fault.kind)) {
                Some(known) => known.3 += fault.count,
                None => outbox.faults.push((fault.span, fault.kind, subject(frame, fault.lane), fault.count)),
            }
        }
    }

    pub fn tile_mark(&self) -> usize {
        self.outbox.letters.len()
    }

    /// Posts the running sums, when a block is done.
    pub fn post_sums(&mut self) {
        for dense in &mut self.sums {
            let Some(sent) = dense.sent.take() else { break };
            self.outbox.amounts.start_batch(sent);
            for (seat, &sum) in (0..).zip(&dense.sums).filter(|(_, sum)| **sum != 0) {
                self.outbox.amounts.push(Seat(seat), sum);
            }
        }
    }
}

/// Adds an amount to its owner's running sum, or posts it by itself if that has none or would not hold it.
#[inline(always)]
pub(super) fn post(outbox: &mut Outbox, sums: &mut [Word], number: Number, owner: Seat, amount: Word) {
    let summed = sums.get_mut(owner.index()).and_then(|sum| {
        *sum = match number {
            Number::Int => (*sum as i64).checked_add(amount as i64)? as Word,
            Number::Num => {
                Some(f64::from_bits(*sum) + f64::from_bits(amount)).filter(|sum| sum.is_finite())?.to_bits()
            }
        };
        Some(())
    });
    if summed.is_none() {
        outbox.amounts.push(owner, amount);
    }
}

/// Posts amounts, each after its owner.
#[inline(never)]
pub(super) fn post_all(
    outbox: &mut Outbox,
    sums: &mut [Word],
    number: Number,
    amounts: impl Iterator<Item = (Word, Word)>,
) {
    match number {
        Number::Int => {
            amounts.for_each(|(to, amount)| post(outbox, sums, Number::Int, Entity(to).seat(), amount))
        }
        Number::Num => {
            amounts.for_each(|(to, amount)| post(outbox, sums, Number::Num, Entity(to).seat(), amount))
        }
    }
}

/// None if the owners have more than `most` seats.
pub(super) fn dense_sums<'a>(
    all: &'a mut Vec<DenseSums>,
    addition: &Addition,
    sent: SentId,
    most: u32,
    view: View,
) -> &'a mut [Word] {
    let seats =
        addition.target.owner(view.store.schema()).map_or(1, |table| view.store.seats(table).seat_count());
    if seats > most {
        return &mut [];
    }
    let position = all.iter().position(|dense| dense.sent.is_none_or(|taken| taken == sent));
    let position = position.unwrap_or_else(|| {
        all.push(DenseSums::default());
        all.len() - 1
    });
    let dense = &mut all[position];
    if dense.sent.replace(sent).is_none() {
        dense.sums.clear();
        dense.sums.resize(seats as usize, 0);
    }
    &mut dense.sums
}

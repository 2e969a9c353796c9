//! What a block of rows has sent, until it is delivered.

use super::{Frame, Scratch, Texts};
use fief_lang::bytecode::SentId;
use fief_lang::source::Span;
use fief_stdlib::FaultKind;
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
    /// The rows that passed polled heads.
    pub passed: Vec<Entity>,
    /// For each stretch of those: the event's place among all that are polled, and where the stretch ends.
    pub heads: Vec<(u32, usize)>,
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
    pub(super) fn push(&mut self, owner: Seat, value: Word) {
        self.owners.push(owner);
        self.values.push(value);
    }

    /// Leaves out the zeros.
    pub(super) fn push_all(&mut self, owners: &[Word], values: &[Word]) {
        // Most stretches are all zeros, or have none.
        for (owners, values) in owners.chunks(32).zip(values.chunks(32)) {
            if values.iter().fold(0, |any, value| any | value) == 0 {
                continue;
            }
            let (first, mut kept) = (self.values.len(), 0);
            self.owners.extend(owners.iter().map(|&owner| Entity(owner).seat()));
            self.values.extend_from_slice(values);
            if values.contains(&0) {
                let (owners, values) = (&mut self.owners[first..], &mut self.values[first..]);
                for position in 0..values.len() {
                    (owners[kept], values[kept]) = (owners[position], values[position]);
                    kept += usize::from(values[kept] != 0);
                }
                self.owners.truncate(first + kept);
                self.values.truncate(first + kept);
            }
        }
    }

    pub fn batches(&self) -> impl Iterator<Item = (SentId, &[Seat], &[Word])> {
        let ends = self.batches.iter().skip(1).map(|next| next.1).chain([self.owners.len()]);
        self.batches
            .iter()
            .zip(ends)
            .map(|(&(sent, start), end)| (sent, &self.owners[start..end], &self.values[start..end]))
    }
}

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
        self.heads.clear();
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
        letters.sort_unstable_by_key(|letter| letter.sender.0 << 32 | Word::from(letter.first_arg));
        for letters in letters.chunk_by_mut(|a, b| a.sender == b.sender) {
            let sender = subject(frame, letters[0].sender.0 as usize);
            letters.iter_mut().for_each(|letter| letter.sender = sender);
        }
        self.texts.clear();
        frame.faults.sort_by_key(|fault| (fault.lane, fault.span, fault.kind));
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
}

//! Instructions that reach beyond a tile's own rows: what a rule sends, and what an effect does at once.

use fief_lang::bytecode::{Addition, Effect, Instruction, Number};
use fief_lang::source::Span;
use fief_stdlib::arithmetic::not_finite;
use fief_stdlib::tile::{self, Lanes, Mask, TILE};
use fief_stdlib::{FaultKind, sums};
use fief_store::{Entity, Seat, ValueType, Word};

use super::rows::{each_group, group_of, group_values};
use super::{Access, Frame, Machine, Scratch, Subjects, Texts};
use crate::effects::Origin;

/// Amounts for a table with up to this many seats are summed before they are posted.
const MOST_DENSE_SEATS: u32 = 8192;

/// All that one block of a sweep, or one routine, has to tell the world.
#[derive(Default)]
pub struct Outbox {
    /// By sender's row order, and then in the order sent.
    pub letters: Vec<Letter>,
    pub args: Vec<Word>,
    pub amounts: Vec<Amount>,
    /// What the letters' built texts are ranges of.
    pub texts: Texts,
    /// Each with the first entity that met it, and a count.
    pub faults: Vec<(Span, FaultKind, Entity, u64)>,
    /// Rows that passed a polled head, with the event's place among those polled.
    pub passed: Vec<(u32, Entity)>,
    /// The most letters and amounts that it takes.
    pub room: usize,
}

#[derive(Clone, Copy)]
pub struct Letter {
    pub sender: Entity,
    /// The instruction that sent it.
    pub address: u32,
    pub first_arg: u32,
}

/// One or more additive messages to one owner.
#[derive(Clone, Copy)]
pub struct Amount {
    pub address: u32,
    pub owner: Seat,
    pub amount: Word,
}

/// A block's running sums for one instruction, by the owner's seat.
#[derive(Default)]
pub struct DenseSums {
    address: Option<u32>,
    sums: Vec<Word>,
}

impl Outbox {
    pub fn clear(&mut self, room: usize) {
        self.letters.clear();
        self.args.clear();
        self.amounts.clear();
        self.texts.truncate(0);
        self.faults.clear();
        self.passed.clear();
        self.room = room;
    }

    fn is_full(&self) -> bool {
        self.letters.len() + self.amounts.len() >= self.room
    }

    /// Not 0 if a sum of nums is not finite. An exact sum takes as many ints as it needs.
    #[inline(always)]
    fn post_sum(&mut self, number: Number, address: u32, owner: Word, amounts: &[Word]) -> u64 {
        let owner = Entity(owner).seat();
        if number == Number::Num {
            let amount = sums::of_nums(amounts).to_bits();
            if amount != 0 {
                self.amounts.push(Amount { address, owner, amount });
            }
            return not_finite(amount);
        }
        let mut sum = sums::of_ints(amounts);
        while sum != 0 {
            let part = sum.clamp(i64::MIN.into(), i64::MAX.into());
            self.amounts.push(Amount { address, owner, amount: part as Word });
            sum -= part;
        }
        0
    }
}

impl Scratch {
    /// Puts a tile's letters in sender order, names their senders, and files its faults.
    pub fn close_tile(
        &mut self,
        (first_letter, text_bytes): (usize, usize),
        subject: impl Fn(&Frame, usize) -> Entity,
    ) {
        let (frame, outbox) = (&mut self.frame, &mut self.outbox);
        let letters = &mut outbox.letters[first_letter..];
        // Until now a letter's sender is its lane, and its arguments lie in the order sent.
        letters.sort_unstable_by_key(|letter| (letter.sender.0, letter.first_arg));
        letters.iter_mut().for_each(|letter| letter.sender = subject(frame, letter.sender.0 as usize));
        if letters.is_empty() {
            outbox.texts.truncate(text_bytes);
        }
        frame.faults.sort_by_key(|met| (met.lane, met.span));
        for met in &frame.faults {
            match outbox.faults.iter_mut().find(|known| (known.0, known.1) == (met.span, met.kind)) {
                Some(known) => known.3 += met.count,
                None => outbox.faults.push((met.span, met.kind, subject(frame, met.lane), met.count)),
            }
        }
    }

    pub fn tile_mark(&self) -> (usize, usize) {
        (self.outbox.letters.len(), self.outbox.texts.len())
    }

    /// Posts the running sums.
    pub fn close_block(&mut self) {
        for dense in &mut self.sums {
            let Some(address) = dense.address.take() else { break };
            let sums = (0..).zip(&dense.sums).filter(|(_, sum)| **sum != 0);
            self.outbox.amounts.extend(sums.map(|(seat, &amount)| Amount {
                address,
                owner: Seat(seat),
                amount,
            }));
        }
    }
}

fn dense_sums(all: &mut Vec<DenseSums>, address: u32, seats: u32) -> &mut [Word] {
    let position = all.iter().position(|dense| dense.address.is_none_or(|taken| taken == address));
    let position = position.unwrap_or_else(|| {
        all.push(DenseSums::default());
        all.len() - 1
    });
    let dense = &mut all[position];
    if dense.address.replace(address).is_none() {
        dense.sums.clear();
        dense.sums.resize(seats as usize, 0);
    }
    &mut dense.sums
}

impl Machine<'_> {
    pub(super) fn send(&mut self, instruction: &Instruction, address: usize) {
        let (frame, outbox, view) = (&mut *self.scratch.frame, &mut self.scratch.outbox, self.access.view());
        let live = *frame.live(instruction);
        for lane in live.lanes() {
            if outbox.is_full() {
                frame.meet(super::Met::once(lane, instruction.span, FaultKind::TooManyMessages));
                continue;
            }
            let sender = Entity(frame.origin(lane) as Word);
            outbox.letters.push(Letter {
                sender,
                address: address as u32,
                first_arg: outbox.args.len() as u32,
            });
            outbox.args.extend(instruction.args.iter().map(|&arg| frame.lanes(arg, view).get(lane)));
        }
    }

    pub(super) fn add(&mut self, addition: &Addition, instruction: &Instruction, address: usize) {
        let mut live = *self.scratch.frame.live(instruction);
        if self.scratch.outbox.is_full() {
            return self.scratch.frame.meet_in(live, instruction.span, FaultKind::TooManyMessages);
        }
        if live.is_empty() || self.add_in_runs(addition, instruction, address as u32) {
            return;
        }
        let Scratch { frame, outbox, sums, .. } = &mut *self.scratch;
        let (view, address) = (self.access.view(), address as u32);
        if addition.number == Number::Num {
            let amounts = frame.lanes(instruction.args[instruction.args.len() - 1], view);
            let lost = live & Mask::from_fn(frame.len, |lane| not_finite(amounts.get(lane)) != 0);
            frame.meet_in(lost, instruction.span, FaultKind::StoredNotFinite);
            live = live.without(lost);
        }
        let [owners, amounts] =
            [0, instruction.args.len() - 1].map(|arg| frame.lanes(instruction.args[arg], view));
        let by_group = addition.by_group.zip(frame.table());
        let by_group =
            by_group.map(|(group, table)| (table, group_values(group, table, self.first_hoisted, view)));
        let seats = addition
            .target
            .owner(view.store.schema())
            .map_or(1, |table| view.store.seats(table).seat_count());
        let dense = if seats <= MOST_DENSE_SEATS && frame.table().is_some() {
            dense_sums(sums, address, seats)
        } else {
            &mut []
        };
        for lane in live.lanes() {
            let owner = match &by_group {
                Some((table, of_group)) => of_group(group_of(view, *table, frame.row(lane))),
                None => owners.get(lane),
            };
            let (owner, amount) = (Entity(owner).seat(), amounts.get(lane));
            let summed = dense.get_mut(owner.index()).and_then(|sum| {
                *sum = match addition.number {
                    Number::Int => (*sum as i64).checked_add(amount as i64)? as Word,
                    Number::Num => Some(f64::from_bits(*sum) + f64::from_bits(amount))
                        .filter(|sum| sum.is_finite())?
                        .to_bits(),
                };
                Some(())
            });
            if summed.is_none() {
                outbox.amounts.push(Amount { address, owner, amount });
            }
        }
    }

    /// Posts one sum for each run of lanes with one owner. It does nothing, and says so, where there are no
    /// such runs or a sum is not finite.
    fn add_in_runs(&mut self, addition: &Addition, instruction: &Instruction, address: u32) -> bool {
        let (frame, outbox, view) = (&*self.scratch.frame, &mut self.scratch.outbox, self.access.view());
        let (len, live) = (frame.len, frame.live(instruction));
        let runs = match (addition.by_group, frame.subjects, frame.single(instruction.args[0])) {
            (Some(group), Subjects::Run(table, first), _) => Ok((group, table, first)),
            (None, _, Some(owner)) => Err(owner),
            _ => return false,
        };
        let (before, first_hoisted) = (outbox.amounts.len(), self.first_hoisted);
        let amounts = frame.lanes(instruction.args[instruction.args.len() - 1], view);
        let masked = &mut self.scratch.args;
        let mut bad = 0;
        view.facts.vectors.run(
            #[inline(always)]
            || {
                let amounts = match amounts {
                    Lanes::Many(words) if *live == Mask::first(len) => words,
                    _ => {
                        masked.resize(TILE, 0);
                        tile::select(&mut masked[..len], live, amounts, Lanes::One(0));
                        &masked[..len]
                    }
                };
                match runs {
                    Ok((group, table, first)) => {
                        let of_group = group_values(group, table, first_hoisted, view);
                        each_group(
                            view,
                            (table, first),
                            len,
                            #[inline(always)]
                            |link, lanes| {
                                bad |=
                                    outbox.post_sum(addition.number, address, of_group(link), &amounts[lanes])
                            },
                        );
                    }
                    Err(owner) => bad = outbox.post_sum(addition.number, address, owner, amounts),
                }
            },
        );
        if bad != 0 {
            outbox.amounts.truncate(before);
        }
        bad == 0
    }

    pub(super) fn perform(&mut self, effect: &Effect, instruction: &Instruction) {
        let Access::Exclusive(game) = &mut self.access else { unreachable!("only a routine has effects") };
        let Scratch { frame, outbox, args, turns, turns_left, .. } = &mut *self.scratch;
        let mut result = 0;
        if frame.live(instruction).get(0) {
            args.clear();
            args.extend(instruction.args.iter().filter_map(|&arg| frame.single(arg)));
            let origin = Origin { span: instruction.span, culprit: self.culprit, texts: &outbox.texts };
            if let Effect::Command(command) = effect {
                game.file_faults(frame, self.culprit);
                self.halted = !game.command(command, args, origin);
                // Each statement of a test starts afresh.
                if matches!(command, fief_lang::bytecode::Command::Settle | fief_lang::bytecode::Command::Day)
                {
                    turns.fill(0);
                    *turns_left = game.facts.limits.turns_for_day;
                }
            } else {
                result = game.apply(effect, args, origin);
            }
        }
        if instruction.result.is_some() {
            frame.set_single(instruction, result);
        }
    }

    pub(super) fn output(&mut self, slot: u32, ty: ValueType, instruction: &Instruction) {
        let frame = &self.scratch.frame;
        if let (Access::Exclusive(game), true) = (&mut self.access, frame.live(instruction).get(0)) {
            let value = frame.single(instruction.args[0]).unwrap_or(0);
            self.values[slot as usize] = self.scratch.outbox.texts.keep(&mut game.store, value, ty);
        }
    }
}

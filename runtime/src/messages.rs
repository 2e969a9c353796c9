//! Delivers what rules have sent: messages when their stage ends, and requests when the day's rules have run.
//!
//! Messages to a single value gather in a pending copy of it, so that ints add exactly and the place's range
//! is applied once.

use std::collections::{BTreeMap, HashMap};

use fief_lang::bytecode::{Action, Effect, Instruction, Number, Target};
use fief_lang::plan::as_addition;
use fief_lang::program::RuleId;
use fief_lang::source::Span;
use fief_stdlib::arithmetic::{fit, not_finite};
use fief_stdlib::{FaultKind, Op};
use fief_store::{Entity, Seat, Store, Timer, ValueType, Word};
use indexmap::IndexMap;

use crate::effects::{Origin, combined, timer_of};
use crate::game::Game;
use crate::machine::{Letter, Outbox};

#[derive(Default)]
pub struct Deliveries {
    pending: IndexMap<Target, Pending>,
    /// Which of them have messages in this stage.
    open: Vec<usize>,
}

#[derive(Default)]
struct Pending {
    cells: Vec<(Entity, Word)>,
    /// For a column: by seat, the position of its cell plus one, or 0.
    by_seat: Vec<u32>,
    /// For a variable, which few of many owners may hold.
    by_holder: HashMap<Seat, u32>,
    /// By cell: how often an int has wrapped round upwards, and the last message that made it.
    wraps: BTreeMap<u32, (i64, Span)>,
    /// By cell.
    timers: BTreeMap<u32, Timer>,
}

impl Pending {
    /// The position of an owner's cell, which starts with the stored value.
    #[inline]
    fn cell(&mut self, target: Target, seat: Seat, store: &Store) -> Option<u32> {
        let position = match target {
            Target::Column(_) => self.by_seat.get_mut(seat.index())?,
            Target::Variable(_) => self.by_holder.entry(seat).or_default(),
        };
        if *position == 0 {
            let owner =
                target.owner(store.schema()).map_or(Entity::WORLD, |table| store.seats(table).occupant(seat));
            self.cells.push((owner, crate::effects::read(store, target, owner)));
            *position = self.cells.len() as u32;
        }
        Some(*position - 1)
    }

    /// `false` if a num's sum is not finite, and so is lost.
    #[inline]
    fn add(&mut self, cell: u32, amount: Word, (number, subtracts): (Number, bool), span: Span) -> bool {
        let value = &mut self.cells[cell as usize].1;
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

    /// Ends an int's exact sum. Gives the place of the overflow, if it does not fit.
    fn close_sum(&mut self, cell: u32) -> Option<Span> {
        let (wraps, span) = self.wraps.remove(&cell)?;
        let value = &mut self.cells[cell as usize].1;
        let (nearest, fault) = fit(i128::from(*value as i64) + (i128::from(wraps) << 64));
        *value = nearest as Word;
        fault.map(|_| span)
    }
}

impl Deliveries {
    fn open(&mut self, target: Target, store: &Store) -> &mut Pending {
        let entry = self.pending.entry(target);
        let index = entry.index();
        let pending = entry.or_default();
        if pending.cells.is_empty() {
            self.open.push(index);
            if let Target::Column(column) = target {
                pending.by_seat.resize(store.seats(store.schema()[column].table).seat_count() as usize, 0);
            }
        }
        pending
    }
}

impl Game {
    /// Delivers the messages of a stage's rules.
    pub fn deliver(&mut self, rules: &[RuleId]) {
        let mut deliveries = std::mem::take(&mut self.deliveries);
        self.each_outbox(rules, |game, rule, code, outbox| {
            for amounts in outbox.amounts.chunk_by(|a, b| a.address == b.address) {
                let Instruction { action: Action::Add(addition), span, .. } =
                    code[amounts[0].address as usize]
                else {
                    continue;
                };
                let (target, how) = (addition.target, (addition.number, addition.subtracts));
                let pending = deliveries.open(target, &game.store);
                for amount in amounts {
                    let Some(cell) = pending.cell(target, amount.owner, &game.store) else { continue };
                    if !pending.add(cell, amount.amount, how, span) {
                        game.owners_fault(
                            span,
                            FaultKind::StoredNotFinite,
                            target,
                            pending.cells[cell as usize].0,
                        );
                    }
                }
            }
            game.each_letter((rule, code, outbox), false, |game, effect, args, origin| match *effect {
                Effect::Write { target, combine } => {
                    game.write_pending(deliveries.open(target, &game.store), (target, combine), args, origin);
                }
                _ => _ = game.apply(effect, args, origin),
            });
        });
        for index in deliveries.open.drain(..) {
            let Some((&target, pending)) = deliveries.pending.get_index_mut(index) else { continue };
            self.commit(target, pending);
        }
        self.deliveries = deliveries;
    }

    pub fn carry_out_requests(&mut self, rule: RuleId) {
        self.each_outbox(&[rule], |game, rule, code, outbox| {
            game.each_letter((rule, code, outbox), true, |game, effect, args, origin| {
                _ = game.apply(effect, args, origin)
            });
        });
        self.mail[rule.index()].used = 0;
    }

    fn each_outbox(
        &mut self,
        rules: &[RuleId],
        mut visit: impl FnMut(&mut Game, RuleId, &[Instruction], &Outbox),
    ) {
        let content = self.content.clone();
        for &rule in rules {
            let mail = std::mem::take(&mut self.mail[rule.index()]);
            mail.iter().for_each(|outbox| visit(self, rule, &content.compiled[rule].kernel().code, &outbox));
            self.mail[rule.index()] = mail;
        }
    }

    /// Gives an outbox's requests, or else its messages.
    fn each_letter(
        &mut self,
        (rule, code, outbox): (RuleId, &[Instruction], &Outbox),
        requests: bool,
        mut visit: impl FnMut(&mut Game, &Effect, &[Word], Origin),
    ) {
        let table = self.content.program()[rule].table;
        for &Letter { sender, address, first_arg } in &outbox.letters {
            let instruction = &code[address as usize];
            if let Action::Send(effect) = &instruction.action
                && effect.is_request(self.store.schema()) == requests
            {
                let origin = Origin {
                    span: instruction.span,
                    culprit: table.map(|table| (table, sender)),
                    texts: &outbox.texts,
                };
                visit(self, effect, &outbox.args[first_arg as usize..][..instruction.args.len()], origin);
            }
        }
    }

    fn write_pending(
        &mut self,
        pending: &mut Pending,
        (target, combine): (Target, Option<Op>),
        args: &[Word],
        origin: Origin,
    ) {
        let (ty, span) = (target.ty(self.store.schema()), origin.span);
        let value = origin.texts.keep(&mut self.store, args[1], ty);
        if ty == ValueType::Num && not_finite(value) != 0 {
            self.fault(span, FaultKind::StoredNotFinite, origin.culprit, 1);
            return;
        }
        let Some(cell) = pending.cell(target, Entity(args[0]).seat(), &self.store) else { return };
        let owner = pending.cells[cell as usize].0;
        if let Some(how) = combine.and_then(as_addition) {
            if !pending.add(cell, value, how, span) {
                self.owners_fault(span, FaultKind::StoredNotFinite, target, owner);
            }
            return;
        }
        if let Some(overflow) = pending.close_sum(cell).filter(|_| combine.is_some()) {
            self.owners_fault(overflow, FaultKind::IntOverflow, target, owner);
        }
        let held = &mut pending.cells[cell as usize].1;
        let (new, fault) = combined(*held, combine, value, ty);
        *held = new.unwrap_or(*held);
        if let Some(kind) = fault {
            self.fault(span, kind, origin.culprit, 1);
        }
        if matches!(target, Target::Variable(_)) && (combine.is_none() || new == Some(0)) {
            pending.timers.insert(cell, timer_of(None, args));
        }
    }

    fn commit(&mut self, target: Target, pending: &mut Pending) {
        while let Some((&cell, _)) = pending.wraps.first_key_value() {
            if let Some(span) = pending.close_sum(cell) {
                self.owners_fault(span, FaultKind::IntOverflow, target, pending.cells[cell as usize].0);
            }
        }
        for (cell, (owner, value)) in (0..).zip(pending.cells.drain(..)) {
            match target {
                Target::Column(column) => {
                    self.store.set(column, owner, value);
                    pending
                        .by_seat
                        .get_mut(owner.seat().index())
                        .into_iter()
                        .for_each(|position| *position = 0);
                }
                Target::Variable(variable) => {
                    self.store.set_variable(
                        variable,
                        owner,
                        value,
                        pending.timers.remove(&cell).unwrap_or(Timer::Keep),
                    );
                }
            }
        }
        pending.by_holder.clear();
    }

    /// A sum has no one sender, so its faults are the owner's.
    fn owners_fault(&mut self, span: Span, kind: FaultKind, target: Target, owner: Entity) {
        self.fault(span, kind, target.owner(self.store.schema()).map(|table| (table, owner)), 1);
    }
}

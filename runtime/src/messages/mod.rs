//! Delivers what rules have sent: messages when their stage ends, and requests when the day's rules have run.
//!
//! Messages to a single value gather in a pending copy of it, so that ints add exactly and the place's range
//! is applied once.

mod pending;

use fief_lang::bytecode::{Effect, Kernel, Sent, SentKind, Target, as_addition};
use fief_lang::program::RuleId;
use fief_lang::source::Span;
use fief_stdlib::arithmetic::not_finite;
use fief_stdlib::{FaultKind, Op};
use fief_store::{Entity, Store, Timer, ValueType, Word};
use indexmap::IndexMap;

use crate::effects::{Origin, combined, timer_of};
use crate::game::Game;
use crate::machine::{Letter, Outbox};
use crate::watch::Doer;
use pending::{Pending, owner_at};

#[derive(Default)]
pub struct Deliveries {
    pending: IndexMap<Target, Pending>,
    /// Which of them have messages in this stage.
    open: Vec<usize>,
}

impl Deliveries {
    fn open(&mut self, target: Target, store: &Store) -> &mut Pending {
        let entry = self.pending.entry(target);
        let index = entry.index();
        let pending = entry.or_default();
        if pending.open.is_empty() {
            self.open.push(index);
            if let Target::Column(column) = target {
                let words = store.seats(store.schema()[column].table).seat_count().div_ceil(64) as usize;
                if pending.is_open.len() < words {
                    // Fresh zeros take no memory until they are written.
                    (pending.is_open, pending.values) =
                        (vec![0; words + words / 4], vec![0; 64 * (words + words / 4)]);
                }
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
            for (sent, owners, amounts) in outbox.amounts.batches().filter(|batch| !batch.1.is_empty()) {
                let Sent { kind: SentKind::Amount(addition), span, .. } = code[sent] else {
                    continue;
                };
                let (target, how) = (addition.target, (addition.number, addition.subtracts));
                let pending = deliveries.open(target, &game.store);
                let mut done = 0;
                while done < owners.len() {
                    if let Target::Column(column) = target {
                        done += pending.add_while_plain(
                            (column, &game.store),
                            (&owners[done..], &amounts[done..]),
                            how,
                        );
                    }
                    let Some((&seat, &amount)) = owners.get(done).zip(amounts.get(done)) else { break };
                    done += 1;
                    if pending
                        .cell(target, seat, &game.store)
                        .is_some_and(|cell| !pending.add(cell, amount, how, span))
                    {
                        game.owners_fault(
                            span,
                            FaultKind::StoredNotFinite,
                            target,
                            owner_at(&game.store, target, seat),
                        );
                    }
                }
                if !game.watches.is_empty() {
                    game.note_messages(target, span, |owner| pending.so_far(target, owner));
                }
            }
            game.each_letter((rule, code, outbox), false, |game, effect, args, origin| match *effect {
                Effect::Write { target, combine } => {
                    let pending = deliveries.open(target, &game.store);
                    game.write_pending(pending, (target, combine), args, origin);
                    if !game.watches.is_empty() {
                        game.note_messages(target, origin.span, |owner| pending.so_far(target, owner));
                    }
                }
                Effect::WriteEntry { map, .. } if game.is_lost(Target::Variable(map), args[2], origin) => {}
                _ => _ = game.apply(effect, args, origin),
            });
        });
        for index in deliveries.open.drain(..) {
            let Some((&target, pending)) = deliveries.pending.get_index_mut(index) else { continue };
            self.store_pending(target, pending);
        }
        self.deliveries = deliveries;
        if !self.watches.is_empty() {
            self.notice_messages();
        }
    }

    pub fn carry_out_requests(&mut self, rule: RuleId) {
        self.each_outbox(&[rule], |game, rule, code, outbox| {
            game.each_letter((rule, code, outbox), true, |game, effect, args, origin| {
                _ = game.apply(effect, args, origin)
            });
        });
        self.mail[rule.index()].used = 0;
    }

    fn each_outbox(&mut self, rules: &[RuleId], mut visit: impl FnMut(&mut Game, RuleId, &Kernel, &Outbox)) {
        let content = self.content.clone();
        for &rule in rules {
            let mail = std::mem::take(&mut self.mail[rule.index()]);
            self.doer = Doer::Rule(rule);
            mail.iter().for_each(|outbox| visit(self, rule, content.compiled[rule].kernel(), &outbox));
            self.mail[rule.index()] = mail;
        }
        self.doer = Doer::Outside;
    }

    /// Gives an outbox's requests, or else its messages.
    fn each_letter(
        &mut self,
        (rule, code, outbox): (RuleId, &Kernel, &Outbox),
        requests: bool,
        mut visit: impl FnMut(&mut Game, &Effect, &[Word], Origin),
    ) {
        let table = self.content.program()[rule].table;
        for &Letter { sender, sent, first_arg } in &outbox.letters {
            let instruction = &code[sent];
            if let (SentKind::Message(effect), false) | (SentKind::Request(effect), true) =
                (&instruction.kind, requests)
            {
                let origin = Origin {
                    span: instruction.span,
                    culprit: table.map(|table| (table, sender)),
                    texts: &outbox.texts,
                };
                visit(self, effect, &outbox.args[first_arg as usize..][..instruction.args], origin);
            }
        }
    }

    /// Meets a fault if a message holds a num that is not finite.
    fn is_lost(&mut self, target: Target, value: Word, origin: Origin) -> bool {
        let is_lost = target.ty(self.store.schema()) == ValueType::Num && not_finite(value) != 0;
        if is_lost {
            self.fault(origin.span, FaultKind::StoredNotFinite, origin.culprit, 1);
        }
        is_lost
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
        if self.is_lost(target, value, origin) {
            return;
        }
        let Some(cell) = pending.cell(target, Entity(args[0]).seat(), &self.store) else { return };
        let owner = owner_at(&self.store, target, Entity(args[0]).seat());
        if let Some(how) = combine.and_then(as_addition) {
            if !pending.add(cell, value, how, span) {
                self.owners_fault(span, FaultKind::StoredNotFinite, target, owner);
            }
            return;
        }
        if let Some(overflow) = pending.close_sum(cell).filter(|_| combine.is_some()) {
            self.owners_fault(overflow, FaultKind::IntOverflow, target, owner);
        }
        let held = &mut pending.values[cell as usize];
        let (new, fault) = combined(*held, combine, value, ty);
        *held = new.unwrap_or(*held);
        if let Some(kind) = fault {
            self.fault(span, kind, origin.culprit, 1);
        }
        if matches!(target, Target::Variable(_)) && (combine.is_none() || new == Some(0)) {
            pending.timers.insert(cell, timer_of(None, args));
        }
    }

    fn store_pending(&mut self, target: Target, pending: &mut Pending) {
        if pending.has_wrapped() {
            for position in 0..pending.open.len() {
                let (cell, owner) = pending.open[position];
                if let Some(span) = pending.close_sum(cell) {
                    self.owners_fault(span, FaultKind::IntOverflow, target, owner);
                }
            }
        }
        let Pending { open, values, is_open, timers, by_holder, .. } = pending;
        match target {
            Target::Column(column) => {
                let closed = open.drain(..).map(|(cell, owner)| {
                    is_open[cell as usize / 64] = 0;
                    (owner, std::mem::take(&mut values[cell as usize]))
                });
                match self.store.schema()[column].ty {
                    ValueType::Int | ValueType::Num => self.store.set_numbers(column, closed),
                    _ => closed.for_each(|(owner, value)| self.store.set(column, owner, value)),
                }
            }
            Target::Variable(variable) => {
                for (cell, owner) in open.drain(..) {
                    let timer = timers.remove(&cell).unwrap_or(Timer::Keep);
                    self.store.set_variable(variable, owner, values[cell as usize], timer);
                }
                by_holder.clear();
            }
        }
    }

    /// A sum has no one sender, so its faults are the owner's.
    fn owners_fault(&mut self, span: Span, kind: FaultKind, target: Target, owner: Entity) {
        self.fault(span, kind, target.owner(self.store.schema()).map(|table| (table, owner)), 1);
    }
}

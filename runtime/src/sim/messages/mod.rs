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
use fief_store::{Entity, Store, ValueType, Word};
use indexmap::IndexMap;

use super::effects::{combined, timer_of};
use super::watch::Writer;
use super::{Play, State};
use crate::content::Loaded;
use crate::exec::{Effects, Letter, Mail, Origin, Outbox};
use pending::{Pending, Sign, owner_at};

#[derive(Default)]
pub struct Deliveries {
    pending: IndexMap<Target, Pending, foldhash::fast::FixedState>,
    /// Which of them have messages in this stage.
    open: Vec<usize>,
    /// By `SentId`: which of them the letters of the outbox at hand go to.
    by_sent: Vec<Option<usize>>,
}

impl Deliveries {
    /// Gives its position.
    fn open(&mut self, target: Target, store: &Store) -> usize {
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
        index
    }

    /// Delivers the messages of a stage's rules. `mail` is by `RuleId`.
    pub fn deliver(&mut self, play: &mut Play, rules: &[RuleId], mail: &[Mail]) {
        for &rule in rules {
            play.state.writer = Writer::Rule(rule);
            for outbox in mail[rule.index()].iter() {
                self.take_amounts(play, play.content.compiled[rule].kernel(), &outbox);
                self.take_letters(play, rule, &outbox);
            }
        }
        play.state.writer = Writer::Outside;
        for index in self.open.drain(..) {
            let Some((&target, pending)) = self.pending.get_index_mut(index) else { continue };
            store_pending(play.state, target, pending);
        }
        play.tell_watches(|watches, world| watches.notice_messages(world));
    }

    fn take_amounts(&mut self, play: &mut Play, code: &Kernel, outbox: &Outbox) {
        for (sent, owners, amounts) in outbox.amounts.batches().filter(|batch| !batch.1.is_empty()) {
            let Sent { kind: SentKind::Amount(addition), span, .. } = code[sent] else { continue };
            let (target, sign) =
                (addition.target, Sign { number: addition.number, subtracts: addition.subtracts });
            let index = self.open(target, &play.state.store);
            let (pending, state) = (&mut self.pending[index], &mut *play.state);
            let mut done = 0;
            while done < owners.len() {
                if let Target::Column(column) = target {
                    done += pending.add_while_plain(
                        column,
                        &state.store,
                        &owners[done..],
                        &amounts[done..],
                        sign,
                    );
                }
                let Some((&seat, &amount)) = owners.get(done).zip(amounts.get(done)) else { break };
                done += 1;
                if pending
                    .cell(target, seat, &state.store, true)
                    .is_some_and(|cell| !pending.add(cell, amount, sign, span))
                {
                    let owner = owner_at(&state.store, target, seat);
                    raise_for_owner(state, span, FaultKind::StoredNotFinite, target, owner);
                }
            }
            tell_watches(play, pending, target, span);
        }
    }

    fn take_letters(&mut self, play: &mut Play, rule: RuleId, outbox: &Outbox) {
        self.by_sent.clear();
        self.by_sent.resize(play.content.compiled[rule].kernel().sent.len(), None);
        let mut next = 0;
        while let Some(letter) = outbox.letters.get(next) {
            let (kind, args, origin) = opened(play.content, rule, outbox, letter);
            next += 1;
            match *kind {
                SentKind::Message(Effect::Write { target, combine }) => {
                    let index = self.by_sent[letter.sent.index()]
                        .unwrap_or_else(|| self.open(target, &play.state.store));
                    self.by_sent[letter.sent.index()] = Some(index);
                    let pending = &mut self.pending[index];
                    write_pending(play.state, pending, target, combine, args, origin);
                    tell_watches(play, pending, target, origin.span);
                }
                SentKind::Message(ref effect @ Effect::WriteEntry { map, combine }) => {
                    let alike =
                        outbox.letters[next - 1..].iter().take_while(|later| later.sent == letter.sent);
                    let entries =
                        alike.filter_map(|later| outbox.args[later.first_arg as usize..].first_chunk());
                    let is_timed = args.len() > 3;
                    let done =
                        if is_timed { 0 } else { play.state.update_entries(map, combine, entries.copied()) };
                    next += done.saturating_sub(1);
                    if done == 0 && !is_lost(play.state, Target::Variable(map), args[2], origin) {
                        play.apply(effect, args, origin);
                    }
                }
                SentKind::Message(ref effect) => _ = play.apply(effect, args, origin),
                _ => {}
            }
        }
    }
}

pub fn carry_out_requests(play: &mut Play, rule: RuleId, mail: &Mail) {
    let sent = &play.content.compiled[rule].kernel().sent;
    if !sent.iter().any(|sent| matches!(sent.kind, SentKind::Request(_))) {
        return;
    }
    play.state.writer = Writer::Rule(rule);
    for outbox in mail.iter() {
        for letter in &outbox.letters {
            let (kind, args, origin) = opened(play.content, rule, &outbox, letter);
            if let SentKind::Request(effect) = kind {
                play.apply(effect, args, origin);
            }
        }
    }
    play.state.writer = Writer::Outside;
}

/// What a letter is, with its arguments.
#[inline(always)]
fn opened<'a>(
    content: &'a Loaded,
    rule: RuleId,
    outbox: &'a Outbox,
    &Letter { sender, sent, first_arg }: &Letter,
) -> (&'a SentKind, &'a [Word], Origin<'a>) {
    let Sent { ref kind, args, span, .. } = content.compiled[rule].kernel()[sent];
    let subject = content.program()[rule].table.map(|table| (table, sender));
    (kind, &outbox.args[first_arg as usize..][..args], Origin { span, subject, texts: &outbox.texts })
}

#[inline]
fn tell_watches(play: &mut Play, pending: &Pending, target: Target, span: Span) {
    let write = play.state.writer.at(span);
    play.tell_watches(|watches, world| {
        watches.note_messages(world, target, write, |owner| pending.so_far(target, owner))
    });
}

/// Raises a fault if a message holds a num that is not finite.
fn is_lost(state: &mut State, target: Target, value: Word, origin: Origin) -> bool {
    let is_lost = target.ty(state.store.schema()) == ValueType::Num && not_finite(value) != 0;
    if is_lost {
        state.raise(origin.span, FaultKind::StoredNotFinite, origin.subject, 1);
    }
    is_lost
}

fn write_pending(
    state: &mut State,
    pending: &mut Pending,
    target: Target,
    combine: Option<Op>,
    args: &[Word],
    origin: Origin,
) {
    let (ty, span) = (target.ty(state.store.schema()), origin.span);
    let value = origin.texts.keep(&mut state.store, args[1], ty);
    if is_lost(state, target, value, origin) {
        return;
    }
    let seat = Entity(args[0]).seat();
    let Some(cell) = pending.cell(target, seat, &state.store, combine.is_some()) else { return };
    let raise = |state: &mut State, span, kind| {
        raise_for_owner(state, span, kind, target, owner_at(&state.store, target, seat))
    };
    if let Some((number, subtracts)) = combine.and_then(as_addition) {
        if !pending.add(cell, value, Sign { number, subtracts }, span) {
            raise(state, span, FaultKind::StoredNotFinite);
        }
        return;
    }
    if let Some(overflow) = pending.close_sum(cell).filter(|_| combine.is_some()) {
        raise(state, overflow, FaultKind::IntOverflow);
    }
    let held = &mut pending.values[cell as usize];
    let (new, fault) = combined(*held, combine, value, ty);
    *held = new.unwrap_or(*held);
    if let Some(kind) = fault {
        state.raise(span, kind, origin.subject, 1);
    }
    if matches!(target, Target::Variable(_)) && (combine.is_none() || new == Some(0)) {
        pending.timers[cell as usize] = timer_of(None, args.get(2));
    }
}

fn store_pending(state: &mut State, target: Target, pending: &mut Pending) {
    if pending.has_wrapped() {
        for position in 0..pending.open.len() {
            let (cell, owner) = pending.open[position];
            if let Some(span) = pending.close_sum(cell) {
                raise_for_owner(state, span, FaultKind::IntOverflow, target, owner);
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
            match state.store.schema()[column].ty {
                ValueType::Int | ValueType::Num => state.store.set_numbers(column, closed),
                _ => closed.for_each(|(owner, value)| state.store.set(column, owner, value)),
            }
        }
        Target::Variable(variable) => {
            for ((_, owner), (value, timer)) in open.drain(..).zip(values.drain(..).zip(timers.drain(..))) {
                state.store.set_variable(variable, owner, value, timer);
            }
            by_holder.clear();
        }
    }
}

/// A sum has no one sender, so its faults are the owner's.
fn raise_for_owner(state: &mut State, span: Span, kind: FaultKind, target: Target, owner: Entity) {
    state.raise(span, kind, target.owner(state.store.schema()).map(|table| (table, owner)), 1);
}

//! Changes to the world, one at a time.

use fief_lang::bytecode::{Effect, Kernel, Target};
use fief_lang::program::EventId;
use fief_lang::source::Span;
use fief_stdlib::arithmetic::not_finite;
use fief_stdlib::{FaultKind, Op, Outcome};
use fief_store::{Entity, Shape, Timer, ValueType, VariableId, Word};

use super::{Handed, State};
use crate::content::Loaded;
use crate::exec::{Effects, Engine, Invocation, Origin, Subject, former_name, map_key, read};

/// A world beside its content.
pub struct Play<'a> {
    pub content: &'a Loaded,
    pub state: &'a mut State,
}

/// What a write makes of a place's value. `None` if it must keep the old one.
#[inline]
pub fn combined(old: Word, combine: Option<Op>, value: Word, ty: ValueType) -> Outcome<Option<Word>> {
    let (new, fault) = combine.map_or((value, None), |op| op.apply([old, value, 0, 0]));
    if ty == ValueType::Num && not_finite(new) != 0 {
        return (None, Some(FaultKind::StoredNotFinite));
    }
    (Some(new), fault)
}

/// What a write does to the timer of a variable or an entry, given the date that it may have.
pub fn timer_of(combine: Option<Op>, until: Option<&Word>) -> Timer {
    match (until, combine) {
        (Some(&date), _) => Timer::Until(date),
        (None, Some(_)) => Timer::Keep,
        (None, None) => Timer::End,
    }
}

impl Effects for Play<'_> {
    #[inline(always)]
    fn engine(&mut self) -> Engine<'_> {
        self.state.engine()
    }

    #[inline(always)]
    fn sees_every_write(&self) -> bool {
        !self.state.watches.is_empty()
    }

    fn apply(&mut self, effect: &Effect, args: &[Word], origin: Origin) -> Word {
        let (owner, writer) = (Entity(args.first().copied().unwrap_or(0)), self.state.writer);
        let result = self.apply_unwatched(effect, owner, args, origin);
        self.tell_watches(|watches, world| {
            watches.notice_effect(world, effect, owner, writer.at(origin.span))
        });
        result
    }

    #[inline]
    fn begin(&mut self, event: EventId, owners: &[Entity]) {
        let context = &mut self.state.context;
        context.history.count_runs(event, owners, context.limits.fired_bytes);
        if self.state.narrates {
            self.narrate_beginnings(event, owners);
        }
    }

    #[inline(always)]
    fn has_queued_events(&self) -> bool {
        !self.state.queue.is_empty()
    }

    fn raise(&mut self, span: Span, kind: FaultKind, subject: Subject, count: u64) {
        self.state.raise(span, kind, subject, count);
    }
}

impl Play<'_> {
    /// Runs a routine that is no event's, and so has all of a day's turns.
    pub(super) fn call(&mut self, kernel: &Kernel, values: &mut [Word], subject: Subject) {
        let turns_left = &mut { self.state.context.limits.turns_for_day };
        Invocation { kernel, values, subject, turns_left }.run(self);
    }

    #[cold]
    fn narrate_beginnings(&mut self, event: EventId, owners: &[Entity]) {
        owners
            .iter()
            .for_each(|&owner| self.state.report(format!("event {}", self.name_event(event, owner))));
    }

    /// `famine on Location.cairo`.
    pub fn name_event(&self, event: EventId, owner: Entity) -> String {
        let event = &self.content.program()[event];
        match event.table {
            Some(table) => {
                format!("{} on {}", event.name, former_name(&self.state.store, table, owner))
            }
            None => event.name.to_string(),
        }
    }

    #[inline(always)]
    fn apply_unwatched(&mut self, effect: &Effect, owner: Entity, args: &[Word], origin: Origin) -> Word {
        let state = &mut *self.state;
        match *effect {
            Effect::Write { target, combine } => {
                let old = combine.map_or(0, |_| read(&state.store, target, owner));
                match (target, state.new_value(target, old, combine, args[1], origin)) {
                    (Target::Column(column), Some(new)) => state.store.set(column, owner, new),
                    (Target::Variable(variable), Some(new)) => {
                        state.store.set_variable(variable, owner, new, timer_of(combine, args.get(2)))
                    }
                    (_, None) => {}
                }
            }
            Effect::WriteEntry { map, combine } => state.write_entry(map, combine, args, origin),
            Effect::Insert(list) => state.store.insert(list, owner, Entity(args[1]), args.get(2).copied()),
            Effect::Delete(variable) => {
                if let Some(member) = map_key(&state.store, origin.texts, variable, args[1]) {
                    state.store.delete(variable, owner, member);
                }
            }
            Effect::Clear(variable) => state.store.clear(variable, owner),
            Effect::Spawn { .. } => return self.spawn(effect, args, origin).0,
            Effect::Remove(table) => state.start_leaving(table, owner),
            Effect::Unpair(table) => {
                state.start_leaving(table, state.store.pair(table, owner, Entity(args[1])))
            }
            Effect::Fire(event) => self.fire(event, owner, args[1], &args[2..], origin),
            Effect::Log => state.log(args[0], origin),
            Effect::Begin(event) => self.begin(event, &[owner]),
            Effect::Say => state.said.push(state.read(args[0], origin)),
            Effect::Hand(number, ty) => {
                let text = match ty {
                    ValueType::Text
                        if state.context.languages.own().is_some_and(|it| it.has_clause(number)) =>
                    {
                        state.read(args[0], origin)
                    }
                    ValueType::Text => origin.texts.get(&state.store, args[0]).into(),
                    _ => String::new(),
                };
                state.handed.push(Handed { number, ty, word: args[0], text });
            }
            Effect::Command(_) | Effect::Probe(_) | Effect::Note(_) => {
                unreachable!("it is not an effect on the world")
            }
        }
        0
    }
}

impl State {
    #[inline]
    pub(super) fn new_value(
        &mut self,
        target: Target,
        old: Word,
        combine: Option<Op>,
        value: Word,
        origin: Origin,
    ) -> Option<Word> {
        let ty = target.ty(self.store.schema());
        let (new, fault) = combined(old, combine, origin.texts.keep(&mut self.store, value, ty), ty);
        if let Some(kind) = fault {
            self.raise(origin.span, kind, origin.subject, 1);
        }
        new
    }

    fn write_entry(&mut self, map: VariableId, combine: Option<Op>, args: &[Word], origin: Origin) {
        let Shape::Map { key, .. } = self.store.schema()[map].shape else { return };
        let (owner, key) = (Entity(args[0]), origin.texts.keep(&mut self.store, args[1], key));
        let old = self.store.entry(map, owner, key);
        if let Some(new) = self.new_value(Target::Variable(map), old, combine, args[2], origin) {
            self.store.set_entry(map, owner, key, new, timer_of(combine, args.get(3)));
        }
    }

    /// Writes entries that a map has already, for as long as that has no fault and drops none. Gives how many it did.
    #[inline]
    pub(super) fn update_entries(
        &mut self,
        map: VariableId,
        combine: Option<Op>,
        entries: impl Iterator<Item = [Word; 3]>,
    ) -> usize {
        let (shape, store) = (self.store.schema()[map].shape, &mut self.store);
        let is_number = matches!(shape.value(), ValueType::Int | ValueType::Num);
        let may_end_timer = combine.is_none() && store.has_timed_entries(map);
        if !is_number || may_end_timer || !self.watches.is_empty() {
            return 0;
        }
        let is_num = shape.value() == ValueType::Num;
        let sound = |(new, fault): Outcome, operand: Word| {
            (fault.is_none() && !(is_num && not_finite(new) | not_finite(operand) != 0)).then_some(new)
        };
        match combine {
            Some(Op::AddInt) => store.update_entries(map, entries, |old, more| {
                Some((old as i64).checked_add(more as i64)? as Word)
            }),
            Some(op) => store.update_entries(map, entries, |old, by| sound(op.apply([old, by, 0, 0]), by)),
            None => store.update_entries(map, entries, |_, new| sound((new, None), new)),
        }
    }
}

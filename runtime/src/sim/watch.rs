//! Watched places, and who changes them.

use std::sync::Mutex;

use fief_lang::bytecode::{Effect, Number, Target};
use fief_lang::program::{EventId, Program, RuleId};
use fief_lang::source::{Sources, Span};
use fief_store::{Entity, Shape, Store, TableId, ValueType, Word};

use super::{Play, State};
use crate::exec::blocks::lock;
use crate::exec::{Trap, printed, printed_variable, read};

/// Whose code is running.
#[derive(Clone, Copy, PartialEq)]
pub enum Writer {
    Outside,
    Rule(RuleId),
    Event(EventId),
    /// That of a row which has run out.
    Timer,
}

/// A statement that writes.
#[derive(Clone, Copy, PartialEq)]
pub struct Write {
    writer: Writer,
    span: Span,
}

impl Writer {
    pub fn at(self, span: Span) -> Write {
        Write { writer: self, span }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct WatchedPlace {
    pub target: Target,
    pub owner: Entity,
    /// For one entry of a map.
    pub key: Option<Word>,
}

/// What a message made of a watched value.
#[derive(Clone, Copy)]
struct Message {
    write: Write,
    before: Word,
    after: Word,
}

#[derive(Clone)]
struct Watch {
    /// As it was typed.
    name: String,
    place: WatchedPlace,
    /// The value that was last reported.
    seen: String,
    /// Those of this stage.
    messages: Vec<Message>,
    /// What has removed its owner, or the entity that it holds.
    removal: Option<Write>,
    /// Changes that have yet to be printed.
    reports: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Watches(Vec<Watch>);

/// What watches read of a world.
#[derive(Clone, Copy)]
pub struct Watched<'a> {
    store: &'a Store,
    traps: &'a [Trap],
    program: &'a Program,
    sources: &'a Sources,
}

/// A value, moved by as much as a message moved its own.
fn moved(value: Word, message: Message, number: Number) -> Word {
    let Message { before, after, .. } = message;
    match number {
        Number::Int => value.wrapping_add(after.wrapping_sub(before)),
        Number::Num => (f64::from_bits(value) + (f64::from_bits(after) - f64::from_bits(before))).to_bits(),
    }
}

fn number_of(ty: ValueType) -> Option<Number> {
    match ty {
        ValueType::Int => Some(Number::Int),
        ValueType::Num => Some(Number::Num),
        _ => None,
    }
}

/// A `num` has all its digits, since any change counts.
fn spelt(store: &Store, word: Word, ty: ValueType) -> String {
    match ty {
        ValueType::Num => f64::from_bits(word).to_string(),
        ValueType::Text => format!("\"{}\"", store.text(word)),
        _ => printed(store, word, ty),
    }
}

impl WatchedPlace {
    fn reading(self, store: &Store) -> String {
        let (WatchedPlace { target, owner, key }, schema) = (self, store.schema());
        if target.owner(schema).is_some_and(|table| store.seats(table).row_of(owner).is_none()) {
            return "removed".into();
        }
        match (target, key) {
            (Target::Variable(map), Some(key)) => {
                spelt(store, store.entry(map, owner, key), target.ty(schema))
            }
            (Target::Variable(many), None) if !matches!(schema[many].shape, Shape::Single(_)) => {
                printed_variable(store, many, owner)
            }
            _ => spelt(store, read(store, target, owner), target.ty(schema)),
        }
    }

    /// Whether it is this entity's, or holds it.
    fn concerns(self, store: &Store, table: TableId, entity: Entity) -> bool {
        let (WatchedPlace { target, owner, .. }, schema) = (self, store.schema());
        (target.owner(schema), owner) == (Some(table), entity)
            || target.ty(schema) == ValueType::Entity(table) && read(store, target, owner) == entity.0
    }
}

impl Watched<'_> {
    fn cause(self, write: Write) -> String {
        let place = self.sources.place(write.span);
        match write.writer {
            Writer::Rule(rule) => format!("by rule {} at {place}", self.program[rule].name),
            Writer::Event(event) => format!("by event {} at {place}", self.program[event].name),
            Writer::Outside => format!("at {place}"),
            Writer::Timer => "as its timer ran out".into(),
        }
    }
}

impl Watch {
    fn report(&mut self, store: &Store, now: String, cause: impl FnOnce() -> String) {
        if self.seen != now {
            let before = std::mem::replace(&mut self.seen, now);
            let (before, now) = shortened(&before, &self.seen, self.place.target.ty(store.schema()));
            self.reports.push(format!("{}: {before} -> {now}, {}", self.name, cause()));
        }
    }

    /// The messages of one line are added up.
    fn report_messages(&mut self, world: Watched) {
        let (store, target) = (world.store, self.place.target);
        let (ty, bounds) = match target {
            Target::Column(column) => (target.ty(store.schema()), store.schema()[column].bounds),
            Target::Variable(variable) => (target.ty(store.schema()), store.schema()[variable].bounds),
        };
        let mut value = self.messages.first().map_or(0, |first| first.before);
        let mut lines: Vec<Message> = vec![];
        for message in self.messages.drain(..) {
            match (lines.iter_mut().find(|line| line.write == message.write), number_of(ty)) {
                (Some(line), Some(number)) => line.after = moved(line.after, message, number),
                _ => lines.push(message),
            }
        }
        for (position, &line) in lines.iter().enumerate() {
            value = number_of(ty).map_or(line.after, |number| moved(value, line, number));
            let is_last = position + 1 == lines.len() && bounds.clamp(value) == value;
            let now = if is_last { self.place.reading(store) } else { spelt(store, value, ty) };
            self.report(store, now, || world.cause(line.write));
        }
        self.report(store, self.place.reading(store), || "as its range clamped it".into());
    }
}

impl Watches {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.iter().map(|watch| &*watch.name)
    }

    /// Those of the entries that are watched, which may be texts.
    pub(super) fn keys(&self) -> impl Iterator<Item = Word> {
        self.0.iter().filter_map(|watch| watch.place.key)
    }

    pub(super) fn traps(&self) -> Vec<Trap> {
        let trap = |watch: &Watch| match watch.place.target {
            Target::Column(column) => {
                Some(Trap { column, owner: watch.place.owner, caught: Mutex::default() })
            }
            Target::Variable(_) => None,
        };
        self.0.iter().filter_map(trap).collect()
    }

    /// After changes were rolled back.
    pub(super) fn reread(&mut self, store: &Store) {
        self.0.iter_mut().for_each(|watch| (watch.seen, watch.removal) = (watch.place.reading(store), None));
    }

    /// Reports what has changed with no statement behind it, or through a removal.
    pub(super) fn notice_all(&mut self, world: Watched, cause: &str) {
        for watch in &mut self.0 {
            let now = watch.place.reading(world.store);
            // A row that starts to leave is there until the world settles.
            let removal = watch.removal.take_if(|write| write.writer != Writer::Timer || now != watch.seen);
            watch.report(world.store, now, || removal.map_or(cause.into(), |write| world.cause(write)));
        }
    }

    pub(super) fn notice_effect(&mut self, world: Watched, effect: &Effect, owner: Entity, write: Write) {
        for watch in &mut self.0 {
            match *effect {
                Effect::Remove(table) if watch.place.concerns(world.store, table, owner) => {
                    watch.removal.get_or_insert(write);
                }
                // A spawn may set the columns of a pair that is there.
                _ if matches!(effect, Effect::Spawn { .. })
                    || effect.target() == Some(watch.place.target) =>
                {
                    watch.report(world.store, watch.place.reading(world.store), || world.cause(write));
                }
                _ => {}
            }
        }
    }

    /// Reports the own writes of the rule that has just run.
    pub(super) fn notice_stores(&mut self, world: Watched, writer: Writer) {
        for watch in &mut self.0 {
            let WatchedPlace { target, owner, .. } = watch.place;
            let trap =
                world.traps.iter().find(|trap| (Target::Column(trap.column), trap.owner) == (target, owner));
            for (span, word) in trap.map(|trap| std::mem::take(&mut *lock(&trap.caught))).unwrap_or_default()
            {
                let now = spelt(world.store, word, target.ty(world.store.schema()));
                watch.report(world.store, now, || world.cause(writer.at(span)));
            }
        }
    }

    /// Notes messages to a place. `pending` gives what an owner's value will be so far, if it has had any.
    pub(super) fn note_messages(
        &mut self,
        world: Watched,
        target: Target,
        write: Write,
        pending: impl Fn(Entity) -> Option<Word>,
    ) {
        for watch in self.0.iter_mut().filter(|watch| watch.place.target == target) {
            let stored = read(world.store, target, watch.place.owner);
            let before = watch.messages.last().map_or(stored, |last| last.after);
            let after = pending(watch.place.owner).filter(|&after| after != before);
            watch.messages.extend(after.map(|after| Message { write, before, after }));
        }
    }

    /// Reports a stage's messages, once they are delivered.
    pub(super) fn notice_messages(&mut self, world: Watched) {
        self.0.iter_mut().for_each(|watch| watch.report_messages(world));
    }
}

impl State {
    pub fn watch(&mut self, name: String, place: WatchedPlace) {
        let seen = place.reading(&self.store);
        self.watches.0.retain(|other| other.place != place);
        self.watches.0.push(Watch { name, place, seen, messages: vec![], removal: None, reports: vec![] });
        self.context.traps = self.watches.traps();
    }

    /// Gives how many watches there were.
    pub fn unwatch(&mut self) -> usize {
        self.context.traps.clear();
        self.watches.0.drain(..).len()
    }
}

impl Play<'_> {
    /// Lets the watches, if there are any, look at the world, and prints what they report.
    #[inline(always)]
    pub(super) fn tell_watches(&mut self, tell: impl FnOnce(&mut Watches, Watched)) {
        if !self.state.watches.is_empty() {
            std::hint::cold_path();
            let State { store, context, sources, watches, .. } = &mut *self.state;
            tell(watches, Watched { store, traps: &context.traps, program: self.content.program(), sources });
            let reports: Vec<String> =
                watches.0.iter_mut().flat_map(|watch| watch.reports.drain(..)).collect();
            reports.into_iter().for_each(|text| self.state.report(text));
        }
    }
}

/// Two nums with two decimals, or as many more as tell them apart.
fn shortened(before: &str, now: &str, ty: ValueType) -> (String, String) {
    let nums = before.parse::<f64>().ok().zip(now.parse::<f64>().ok()).filter(|_| ty == ValueType::Num);
    let short = |num: f64, decimals: usize| {
        format!("{num:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_string()
    };
    let mut pairs = nums.into_iter().flat_map(|(before, now)| {
        (2..16).map(move |decimals| (short(before, decimals), short(now, decimals)))
    });
    pairs.find(|(before, now)| before != now).unwrap_or((before.into(), now.into()))
}

//! Watched places, and who changes them. Each hook first asks whether anything is watched.

use std::sync::Mutex;

use fief_lang::bytecode::{Effect, Number, Target};
use fief_lang::program::{EventId, RuleId};
use fief_lang::source::Span;
use fief_store::{ColumnId, Entity, TableId, ValueType, Word};

use crate::blocks::lock;
use crate::game::Game;

/// Whose code is running.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Doer {
    #[default]
    Outside,
    Rule(RuleId),
    Event(EventId),
}

#[derive(Clone)]
pub struct Watch {
    /// As it was typed.
    pub name: String,
    pub target: Target,
    pub owner: Entity,
    /// For one entry of a map.
    pub key: Option<Word>,
    seen: String,
    /// The messages of this stage: who sent them, and the value before and after. Those of one line are added up.
    messages: Vec<(Doer, Span, Word, Word)>,
    /// Who has removed its owner, or the entity that it holds.
    remover: Option<(Doer, Span)>,
}

/// A watched cell, and what a rule's threads have stored in it.
pub struct Trap {
    pub column: ColumnId,
    pub owner: Entity,
    pub caught: Mutex<Vec<(Span, Word)>>,
}

/// `value + (to - from)`.
fn moved(value: Word, (from, to): (Word, Word), number: Number) -> Word {
    match number {
        Number::Int => value.wrapping_add(to.wrapping_sub(from)),
        Number::Num => (f64::from_bits(value) + (f64::from_bits(to) - f64::from_bits(from))).to_bits(),
    }
}

fn number_of(ty: ValueType) -> Option<Number> {
    match ty {
        ValueType::Int => Some(Number::Int),
        ValueType::Num => Some(Number::Num),
        _ => None,
    }
}

impl Game {
    pub fn watch(&mut self, name: String, (target, owner, key): (Target, Entity, Option<Word>)) {
        let mut watch =
            Watch { name, target, owner, key, seen: String::new(), messages: vec![], remover: None };
        watch.seen = self.reading(&watch);
        self.watches.retain(|other| (other.target, other.owner, other.key) != (target, owner, key));
        self.watches.push(watch);
        self.set_traps();
    }

    /// After changes were rolled back.
    pub fn reread_watches(&mut self) {
        for index in 0..self.watches.len() {
            (self.watches[index].seen, self.watches[index].remover) =
                (self.reading(&self.watches[index]), None);
        }
    }

    pub fn set_traps(&mut self) {
        let trap = |watch: &Watch| match watch.target {
            Target::Column(column) => Some(Trap { column, owner: watch.owner, caught: Mutex::default() }),
            Target::Variable(_) => None,
        };
        self.facts.traps = self.watches.iter().filter_map(trap).collect();
    }

    /// A `num` has all its digits, since any change counts.
    fn spelt(&self, word: Word, ty: ValueType) -> String {
        match ty {
            ValueType::Num => f64::from_bits(word).to_string(),
            ValueType::Text => format!("\"{}\"", self.store.text(word)),
            _ => self.print(word, ty),
        }
    }

    fn reading(&self, watch: &Watch) -> String {
        let (store, ty) = (&self.store, watch.target.ty(self.store.schema()));
        if watch
            .target
            .owner(store.schema())
            .is_some_and(|table| store.seats(table).row_of(watch.owner).is_none())
        {
            return "removed".into();
        }
        match (watch.target, watch.key) {
            (Target::Variable(map), Some(key)) => self.spelt(store.entry(map, watch.owner, key), ty),
            (Target::Variable(many), None)
                if !matches!(store.schema()[many].shape, fief_store::Shape::Single(_)) =>
            {
                self.print_variable(many, watch.owner)
            }
            (target, _) => self.spelt(crate::effects::read(store, target, watch.owner), ty),
        }
    }

    fn blame(&self, doer: Doer, span: Span) -> String {
        let (program, place) = (self.content.program(), self.sources.place(span));
        match doer {
            Doer::Rule(rule) => format!("by rule {} at {place}", program[rule].name),
            Doer::Event(event) => format!("by event {} at {place}", program[event].name),
            Doer::Outside => format!("at {place}"),
        }
    }

    fn tell(&mut self, index: usize, now: String, cause: impl FnOnce(&Game) -> String) {
        if self.watches[index].seen != now {
            let before = std::mem::replace(&mut self.watches[index].seen, now);
            let Watch { name, seen, .. } = &self.watches[index];
            let (before, now) = shortened(&before, seen, self.watches[index].target.ty(self.store.schema()));
            let text = format!("{name}: {before} -> {now}, {}", cause(self));
            self.report(text);
        }
    }

    /// Reports what has changed with no statement behind it, or through a removal.
    #[cold]
    pub fn notice_all(&mut self, cause: &str) {
        for index in 0..self.watches.len() {
            let (now, remover) = (self.reading(&self.watches[index]), self.watches[index].remover.take());
            self.tell(index, now, |game| remover.map_or(cause.into(), |(doer, span)| game.blame(doer, span)));
        }
    }

    #[cold]
    pub fn notice_effect(&mut self, effect: &Effect, owner: Entity, span: Span) {
        for index in 0..self.watches.len() {
            let (watch, doer) = (&self.watches[index], self.doer);
            let target = match *effect {
                Effect::Write { target, .. } => target,
                Effect::WriteEntry { map: id, .. }
                | Effect::Insert(id)
                | Effect::Delete(id)
                | Effect::Clear(id) => Target::Variable(id),
                // It may set the columns of a pair that is there.
                Effect::Spawn { .. } => watch.target,
                Effect::Remove(table) if self.concerns(watch, table, owner) => {
                    self.watches[index].remover.get_or_insert((doer, span));
                    continue;
                }
                _ => continue,
            };
            if target == watch.target {
                self.tell(index, self.reading(watch), |game| game.blame(doer, span));
            }
        }
    }

    fn concerns(&self, watch: &Watch, table: TableId, entity: Entity) -> bool {
        let (schema, target) = (self.store.schema(), watch.target);
        (target.owner(schema), watch.owner) == (Some(table), entity)
            || target.ty(schema) == ValueType::Entity(table)
                && crate::effects::read(&self.store, target, watch.owner) == entity.0
    }

    /// Reports the own writes of the rule that has just run.
    #[cold]
    pub fn notice_stores(&mut self, rule: RuleId) {
        for index in 0..self.watches.len() {
            let Watch { target, owner, .. } = self.watches[index];
            let trap = self
                .facts
                .traps
                .iter()
                .find(|trap| (Target::Column(trap.column), trap.owner) == (target, owner));
            for (span, word) in trap.map(|trap| std::mem::take(&mut *lock(&trap.caught))).unwrap_or_default()
            {
                let now = self.spelt(word, target.ty(self.store.schema()));
                self.tell(index, now, |game| game.blame(Doer::Rule(rule), span));
            }
        }
    }

    /// Notes messages to a place. `pending` gives what an owner's value will be so far, if it has had any.
    #[cold]
    pub fn note_messages(&mut self, target: Target, span: Span, pending: impl Fn(Entity) -> Option<Word>) {
        for watch in self.watches.iter_mut().filter(|watch| watch.target == target) {
            let stored = crate::effects::read(&self.store, target, watch.owner);
            let before = watch.messages.last().map_or(stored, |last| last.3);
            let after = pending(watch.owner).filter(|&after| after != before);
            watch.messages.extend(after.map(|after| (self.doer, span, before, after)));
        }
    }

    /// Reports a stage's messages, once they are delivered.
    #[cold]
    pub fn notice_messages(&mut self) {
        for index in 0..self.watches.len() {
            let (ty, messages) = (
                self.watches[index].target.ty(self.store.schema()),
                std::mem::take(&mut self.watches[index].messages),
            );
            let bounds = match self.watches[index].target {
                Target::Column(column) => self.store.schema()[column].bounds,
                Target::Variable(variable) => self.store.schema()[variable].bounds,
            };
            let mut value = messages.first().map_or(0, |first| first.2);
            let mut lines: Vec<(Doer, Span, Word, Word)> = vec![];
            for (doer, span, before, after) in messages {
                match (lines.iter_mut().find(|line| (line.0, line.1) == (doer, span)), number_of(ty)) {
                    (Some(line), Some(number)) => line.3 = moved(line.3, (before, after), number),
                    _ => lines.push((doer, span, before, after)),
                }
            }
            for (position, &(doer, span, before, after)) in lines.iter().enumerate() {
                value = number_of(ty).map_or(after, |number| moved(value, (before, after), number));
                let now = if position + 1 == lines.len() && bounds.clamp(value) == value {
                    self.reading(&self.watches[index])
                } else {
                    self.spelt(value, ty)
                };
                self.tell(index, now, |game| game.blame(doer, span));
            }
            self.tell(index, self.reading(&self.watches[index]), |_| "as its range clamped it".into());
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

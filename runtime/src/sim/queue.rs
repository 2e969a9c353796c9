//! Fired events: those that wait in the day's queue, and those scheduled for a later day.

use std::collections::{HashMap, VecDeque};

use fief_lang::program::{EventId, LocalId};
use fief_lang::source::Span;
use fief_stdlib::FaultKind;
use fief_stdlib::arithmetic::not_finite;
use fief_store::{Entity, Entry, Lane, TableId, ValueType, Word};

use super::Play;
use super::watch::Writer;
use crate::content::Loaded;
use crate::exec::Origin;
use crate::types::Limits;

/// How far back a cut chain is remembered and named.
const LONGEST_NAMED: usize = 8;

/// Why an event is tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Fired,
    /// Its head has passed once, and its chance is rolled.
    Polled,
    Started,
    Spawned,
    Removed,
    Listening,
    /// A listener that won the draw on this try.
    Drawn(u64),
}

#[derive(Default)]
pub struct Queue {
    waiting: VecDeque<Queued>,
    /// The parameters of those, one after another. A drawn listener's try comes before its own.
    words: VecDeque<Word>,
    /// That of the queued event that is running.
    current: Option<Link>,
    running: Option<EventId>,
    /// How many events each chain has queued.
    chains: Vec<u64>,
    /// What last queued each event, deep in a chain.
    queued_by: HashMap<EventId, EventId>,
    queued_today: u64,
}

/// It is small, since a day may queue millions.
struct Queued {
    owner: Entity,
    event: EventId,
    link: Link,
    cause: QueuedCause,
}

/// A [`Cause`] without the try of a listener that was drawn.
#[derive(Clone, Copy)]
enum QueuedCause {
    Fired,
    Spawned,
    Listening,
    Drawn,
}

/// What [`Queue::roll_back`] goes back to.
pub struct Mark {
    lengths: [usize; 3],
    queued_today: u64,
    running: Option<EventId>,
}

/// An event's place in a chain. Each event that is queued from outside the queue starts one.
#[derive(Clone, Copy)]
struct Link {
    chain: u32,
    depth: u32,
}

impl Queue {
    /// Of an empty one.
    pub fn copy(&self) -> Queue {
        Queue { queued_today: self.queued_today, ..Queue::default() }
    }

    pub fn mark(&self) -> Mark {
        let lengths = [self.waiting.len(), self.words.len(), self.chains.len()];
        Mark { lengths, queued_today: self.queued_today, running: self.running }
    }

    pub fn roll_back(&mut self, mark: Mark) {
        let Mark { lengths: [waiting, words, chains], queued_today, running } = mark;
        self.waiting.truncate(waiting);
        self.words.truncate(words);
        self.chains.truncate(chains);
        (self.queued_today, self.running) = (queued_today, running);
    }

    pub fn start_day(&mut self) {
        self.queued_today = 0;
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn enter(&mut self, event: EventId) {
        self.running = Some(event);
    }

    /// The events that wait, from this position on.
    pub fn waiting(&self, first: usize) -> impl ExactSizeIterator<Item = (EventId, Entity)> {
        self.waiting.range(first..).map(|queued| (queued.event, queued.owner))
    }

    /// `false` if its chain is past a limit. Otherwise its parameters must be added to `words` next.
    fn push(&mut self, event: EventId, owner: Entity, cause: Cause, limits: &Limits) -> bool {
        let link = match self.current {
            Some(Link { chain, depth }) => Link { chain, depth: depth + 1 },
            None => {
                self.chains.push(0);
                Link { chain: self.chains.len() as u32 - 1, depth: 1 }
            }
        };
        if link.depth > limits.chain_length
            || self.chains[link.chain as usize] >= limits.events_in_chain
            || self.queued_today >= limits.events_in_day
        {
            return false;
        }
        self.chains[link.chain as usize] += 1;
        self.queued_today += 1;
        if let Some(running) = self.running.filter(|_| link.depth > 1) {
            self.queued_by.insert(event, running);
        }
        let cause = match cause {
            Cause::Spawned => QueuedCause::Spawned,
            Cause::Listening => QueuedCause::Listening,
            Cause::Drawn(attempt) => {
                self.words.push_back(attempt);
                QueuedCause::Drawn
            }
            _ => QueuedCause::Fired,
        };
        self.waiting.push_back(Queued { owner, event, link, cause });
        true
    }

    /// The next event to run. Its parameters must then be taken, with [`Queue::next_word`].
    #[inline]
    pub(super) fn pop(&mut self) -> Option<(EventId, Entity, Cause)> {
        let Some(Queued { owner, event, link, cause }) = self.waiting.pop_front() else {
            (self.current, self.running) = (None, None);
            self.chains.clear();
            return None;
        };
        self.current = Some(link);
        let cause = match cause {
            QueuedCause::Fired => Cause::Fired,
            QueuedCause::Spawned => Cause::Spawned,
            QueuedCause::Listening => Cause::Listening,
            QueuedCause::Drawn => Cause::Drawn(self.next_word()),
        };
        Some((event, owner, cause))
    }

    pub(super) fn next_word(&mut self) -> Word {
        self.words.pop_front().unwrap_or(0)
    }

    /// The events that led to this one, oldest first, as far back as a repeat.
    fn lineage(&self, event: EventId) -> Vec<EventId> {
        let mut events = vec![event];
        let mut earlier = self.running;
        while let Some(event) = earlier.filter(|_| events.len() < LONGEST_NAMED) {
            let is_repeat = events.contains(&event);
            events.push(event);
            earlier = self.queued_by.get(&event).copied().filter(|_| !is_repeat);
        }
        events.reverse();
        events
    }
}

/// The position of the first of an event's kept locals that is a num and not finite. None may be kept, since a
/// NaN's bits differ between processors.
pub fn first_not_finite(content: &Loaded, event: EventId, kept: &[Word]) -> Option<usize> {
    let locals = &content.program()[event].locals;
    let is_bad = |(local, &value): (&LocalId, &Word)| {
        locals[local.index()].ty.value == ValueType::Num && not_finite(value) != 0
    };
    content.compiled[event].kept.iter().zip(kept).position(is_bad)
}

impl Play<'_> {
    /// Whether firing an event does anything: it is not disabled, and its entity has not been removed.
    pub fn can_fire(&self, event: EventId, owner: Entity) -> bool {
        let declared = &self.content.program()[event];
        !declared.disabled
            && declared.table.is_none_or(|table| self.state.store.seats(table).row_of(owner).is_some())
    }

    pub(super) fn fire(&mut self, event: EventId, owner: Entity, due: Word, args: &[Word], origin: Origin) {
        if !self.can_fire(event, owner) {
            return;
        }
        if first_not_finite(self.content, event, args).is_some() {
            self.state.raise(origin.span, FaultKind::KeptNotFinite, origin.subject, 1);
            return;
        }
        // Built texts are interned, since they outlive the routine that fires it.
        let params = args.iter().zip(&self.content.program()[event].locals);
        let is_queued = due.cast_signed() <= self.state.context.today.word().cast_signed();
        if is_queued && !self.enqueue(event, owner, Cause::Fired, &[], origin.span) {
            return;
        }
        let state = &mut *self.state;
        let values = params.map(|(&arg, param)| origin.texts.keep(&mut state.store, arg, param.ty.value));
        if is_queued {
            return state.queue.words.extend(values);
        }
        let entry =
            Entry { topic: self.content.compiled[event].scheduled, owner, due, values: values.collect() };
        let (agenda, limits) = (state.store.agenda(Lane::Scheduled), &state.context.limits);
        let is_runaway = state.writer == Writer::Event(event) && agenda.holds_repeats(&entry, limits.repeats);
        if (agenda.len() as u64) < limits.scheduled && !is_runaway {
            state.store.add_to_agenda(Lane::Scheduled, entry);
        } else {
            state.raise(origin.span, FaultKind::TooManyScheduled, origin.subject, 1);
        }
    }

    pub(super) fn queue_spawn_hooks(&mut self, table: TableId, entity: Entity, span: Span) {
        for &hook in &self.content.event_index.on_spawn[table.index()] {
            self.enqueue(hook, entity, Cause::Spawned, &[], span);
        }
    }

    /// `false` if its chain is cut.
    pub(super) fn enqueue(
        &mut self,
        event: EventId,
        owner: Entity,
        cause: Cause,
        params: &[Word],
        span: Span,
    ) -> bool {
        let is_queued = self.state.queue.push(event, owner, cause, &self.state.context.limits);
        if is_queued {
            self.state.queue.words.extend(params);
        } else {
            self.cut_chain(event, owner, span);
        }
        is_queued
    }

    #[cold]
    fn cut_chain(&mut self, event: EventId, owner: Entity, span: Span) {
        let (program, state) = (self.content.program(), &mut *self.state);
        let subject = program[event].table.map(|table| (table, owner));
        if state.raise(span, FaultKind::TooManyEvents, subject, 1).count == 1 {
            let names: Vec<&str> =
                state.queue.lineage(event).iter().map(|&event| &*program[event].name).collect();
            state.raise(span, FaultKind::TooManyEvents, subject, 0).message +=
                &format!(": {}", names.join(" -> "));
        }
    }
}

//! Fired events: those that wait in the day's queue, and those scheduled for a later day.

use std::collections::{HashMap, VecDeque};

use fief_lang::bytecode::slot;
use fief_lang::program::EventId;
use fief_lang::source::Span;
use fief_stdlib::FaultKind;
use fief_store::{Entity, Entry, Lane, TableId, Word};

use super::{Cause, Occasion};
use crate::effects::Origin;
use crate::game::Game;
use crate::watch::Doer;

/// How far back a cut chain is remembered and named.
const LONGEST_NAMED: usize = 8;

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

    pub fn roll_back(&mut self, Mark { lengths: [waiting, words, chains], queued_today, running }: Mark) {
        self.waiting.truncate(waiting);
        self.words.truncate(words);
        self.chains.truncate(chains);
        (self.queued_today, self.running) = (queued_today, running);
    }

    pub fn start_day(&mut self) {
        self.queued_today = 0;
    }

    pub fn enter(&mut self, event: EventId) {
        self.running = Some(event);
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

impl Game {
    pub fn fire(&mut self, event: EventId, (owner, due): (Entity, Word), args: &[Word], origin: Origin) {
        let content = self.content.clone();
        let declared = &content.program()[event];
        if declared.disabled
            || declared.table.is_some_and(|table| self.store.seats(table).row_of(owner).is_none())
        {
            return;
        }
        if self.check_finite(event, args).is_err() {
            self.fault(origin.span, FaultKind::KeptNotFinite, origin.culprit, 1);
            return;
        }
        let occasion = self.occasion_with_texts(event, owner, args, origin);
        if due <= self.facts.today.word() {
            return self.enqueue(occasion, Cause::Fired, origin.span);
        }
        let (agenda, limits) = (self.store.agenda(Lane::Scheduled), &self.facts.limits);
        let values = occasion.kept()[..args.len()].to_vec();
        let entry = Entry { topic: content.compiled[event].scheduled, owner, due, values };
        let is_runaway = self.doer == Doer::Event(event) && agenda.holds_repeats(&entry, limits.repeats);
        if (agenda.len() as u64) < limits.scheduled && !is_runaway {
            self.store.add_to_agenda(Lane::Scheduled, entry);
        } else {
            self.fault(origin.span, FaultKind::TooManyScheduled, origin.culprit, 1);
        }
        self.recycle(occasion.values);
    }

    /// Interns the built texts among its parameters, since they outlive the routine that fires it.
    pub fn occasion_with_texts(
        &mut self,
        event: EventId,
        owner: Entity,
        args: &[Word],
        origin: Origin,
    ) -> Occasion {
        let mut occasion = self.occasion(event, owner, &[]);
        for (slot, (&arg, param)) in
            (slot::KEPT..).zip(args.iter().zip(&self.content.program()[event].locals))
        {
            occasion.set(slot, origin.texts.keep(&mut self.store, arg, param.ty.value));
        }
        occasion
    }

    pub fn queue_spawn_hooks(&mut self, table: TableId, entity: Entity, span: Span) {
        for position in 0..self.content.roster.on_spawn[table.index()].len() {
            let occasion = self.occasion(self.content.roster.on_spawn[table.index()][position], entity, &[]);
            self.enqueue(occasion, Cause::Spawned, span);
        }
    }

    pub(super) fn enqueue(&mut self, occasion: Occasion, cause: Cause, span: Span) {
        let (queue, limits) = (&mut self.events.queue, &self.facts.limits);
        let link = match queue.current {
            Some(Link { chain, depth }) => Link { chain, depth: depth + 1 },
            None => {
                queue.chains.push(0);
                Link { chain: queue.chains.len() as u32 - 1, depth: 1 }
            }
        };
        let is_allowed = link.depth <= limits.chain_length
            && queue.chains[link.chain as usize] < limits.events_in_chain
            && queue.queued_today < limits.events_in_day;
        if !is_allowed {
            return self.cut_chain(occasion, span);
        }
        queue.chains[link.chain as usize] += 1;
        queue.queued_today += 1;
        if let Some(running) = queue.running.filter(|_| link.depth > 1) {
            queue.queued_by.insert(occasion.event, running);
        }
        let cause = match cause {
            Cause::Spawned => QueuedCause::Spawned,
            Cause::Listening => QueuedCause::Listening,
            Cause::Drawn(attempt) => {
                queue.words.push_back(attempt);
                QueuedCause::Drawn
            }
            _ => QueuedCause::Fired,
        };
        queue.words.extend(&occasion.kept()[..self.content.program()[occasion.event].params]);
        queue.waiting.push_back(Queued { owner: occasion.owner(), event: occasion.event, link, cause });
        self.recycle(occasion.values);
    }

    #[cold]
    fn cut_chain(&mut self, occasion: Occasion, span: Span) {
        let content = self.content.clone();
        let culprit = content.program()[occasion.event].table.map(|table| (table, occasion.owner()));
        if self.fault(span, FaultKind::TooManyEvents, culprit, 1).count == 1 {
            let lineage = self.events.queue.lineage(occasion.event);
            let names: Vec<&str> = lineage.iter().map(|&event| &*content.program()[event].name).collect();
            self.fault(span, FaultKind::TooManyEvents, culprit, 0).message +=
                &format!(": {}", names.join(" -> "));
        }
        self.recycle(occasion.values);
    }

    pub fn empty_queue(&mut self) {
        while let Some(Queued { owner, event, link, cause }) = self.events.queue.waiting.pop_front() {
            let (mut occasion, queue) = (self.occasion(event, owner, &[]), &mut self.events.queue);
            let mut next_word = || queue.words.pop_front().unwrap_or(0);
            let cause = match cause {
                QueuedCause::Fired => Cause::Fired,
                QueuedCause::Spawned => Cause::Spawned,
                QueuedCause::Listening => Cause::Listening,
                QueuedCause::Drawn => Cause::Drawn(next_word()),
            };
            (slot::KEPT..)
                .take(self.content.program()[event].params)
                .for_each(|slot| occasion.set(slot, next_word()));
            queue.current = Some(link);
            self.run_or_drop(occasion, cause);
        }
        let queue = &mut self.events.queue;
        (queue.current, queue.running) = (None, None);
        queue.chains.clear();
    }

    /// The events that are queued, from this position on.
    pub fn queued(&self, first: usize) -> impl ExactSizeIterator<Item = (EventId, Entity)> {
        self.events.queue.waiting.range(first..).map(|queued| (queued.event, queued.owner))
    }

    pub fn run_scheduled(&mut self) {
        self.take_due(Lane::Scheduled, |game, event, entry| {
            let occasion = game.occasion(event, entry.owner, &entry.values);
            game.run_or_drop(occasion, Cause::Fired);
        });
    }

    /// Runs each entry that is due, in the order added, and the queue after each.
    pub(super) fn take_due(&mut self, lane: Lane, run: impl Fn(&mut Game, EventId, Entry)) {
        let mut tickets = std::mem::take(&mut self.events.tickets);
        self.store.agenda(lane).due(self.facts.today.word(), &mut tickets);
        for ticket in tickets.drain(..) {
            let event = self
                .store
                .agenda(lane)
                .get(ticket)
                .and_then(|entry| self.content.roster.by_topic.get(&entry.topic));
            if let Some((event, entry)) =
                event.and_then(|&event| Some((event, self.store.agenda_mut(lane).take(ticket)?)))
            {
                run(self, event, entry);
                self.empty_queue();
            }
        }
        self.events.tickets = tickets;
    }
}

//! Events that come round by themselves. All heads are checked before any of them runs.

use std::ops::Range;

use fief_lang::bytecode::{Poll, slot};
use fief_lang::program::{EventId, Timing};
use fief_stdlib::dice;
use fief_stdlib::tile::TILE;
use fief_store::{Entity, Lane, Members, Row, Store, TableId};

use super::Cause;
use crate::crew::block_rows;
use crate::game::Game;
use crate::machine::{Access, Facts, Machine, Scratch, identity};
use crate::sweep::with_outbox;

#[derive(Default)]
pub struct Polling {
    /// Today's events, each with its place among all that are polled.
    due: Vec<Head>,
    /// Who passed: the event's place, the order of finding, and the entity.
    passed: Vec<(u32, u32, Entity)>,
}

#[derive(Clone, Copy)]
struct Head {
    table: Option<TableId>,
    place: u32,
    event: EventId,
    first_hoisted: usize,
}

impl Game {
    pub fn run_start_events(&mut self) {
        let content = self.content.clone();
        for &event in &content.roster.on_start {
            let owners = content.program()[event].table.map_or(vec![Entity::WORLD], |table| {
                let mut rows = vec![];
                if let Members::Run(run) = self.store.table_rows(table, &mut rows) {
                    rows.extend(run.map(Row));
                }
                rows.iter().map(|&row| self.store.seats(table).entity_at(row)).collect()
            });
            owners.into_iter().for_each(|owner| self.run_and_follow(event, owner, Cause::Started));
        }
    }

    pub fn poll(&mut self) {
        let (content, mut polling) = (self.content.clone(), std::mem::take(&mut self.events.polling));
        let Polling { due, passed } = &mut polling;
        let (today, start) = (self.facts.today, self.facts.start);
        due.clear();
        for (place, &event) in (0..).zip(&content.roster.polled) {
            let declared = &content.program()[event];
            if matches!(declared.timing, Timing::Every(cadence) if cadence.is_due(today, start))
                && self.only.as_ref().is_none_or(|only| only.events.contains(&event))
            {
                due.push(Head { table: declared.table, place, event, first_hoisted: 0 });
            }
        }
        if !due.is_empty() {
            self.store.tidy();
        }
        due.sort_unstable_by_key(|head| (head.table, head.place));
        // To be timed, each head has a pass of its own.
        let shares_passes = !self.profiles;
        for heads in due.chunk_by_mut(|a, b| a.table == b.table && a.table.is_some() && shares_passes) {
            let start = self.clock();
            match heads[0].table {
                Some(table) => self.check_heads(table, heads, passed),
                None => passed.extend(self.world_passes(heads[0].event).then_some((
                    heads[0].place,
                    0,
                    Entity::WORLD,
                ))),
            }
            let rows = heads[0].table.map_or(1, |table| self.store.seats(table).count());
            self.events.tallies[heads[0].event.index()].spent.add(start, 0, rows);
        }
        passed.sort_unstable_by_key(|&(place, order, _)| (place, order));
        for (place, _, owner) in passed.drain(..) {
            let event = content.roster.polled[place as usize];
            if !content.compiled[event]
                .waiting
                .is_some_and(|topic| self.store.agenda(Lane::Waiting).holds(topic, owner))
            {
                self.run_and_follow(event, owner, Cause::Polled);
            }
        }
        self.events.polling = polling;
    }

    fn world_passes(&mut self, event: EventId) -> bool {
        let (content, mut occasion) = (self.content.clone(), self.occasion(event, Entity::WORLD, &[]));
        occasion.set(slot::ROLLS_CHANCE, 1);
        occasion.set(slot::EXPLAINS, 0);
        let check = content.compiled[event].check.as_ref();
        let passes = check.is_some_and(|check| self.call_routine(check, &mut occasion, None).is_ok());
        self.recycle(occasion.values);
        passes
    }

    fn check_heads(&mut self, table: TableId, heads: &mut [Head], passed: &mut Vec<(u32, u32, Entity)>) {
        let content = self.content.clone();
        let poll_of =
            |head: &Head| content.compiled[head.event].poll.as_ref().expect("a polled event has a sweep");
        if self.store.seats(table).count() == 0 {
            return;
        }
        heads.iter_mut().fold(0, |first, head| {
            head.first_hoisted = first;
            self.hoist(&poll_of(head).sweep, first)
        });
        let rows = self.store.seats(table).rows() as usize;
        let loops = heads.iter().any(|head| poll_of(head).sweep.kernel.loops);
        // The blocks do not depend on the other events, since each head's share of turns does on the blocks.
        let block_rows = block_rows(rows, rows < crate::crew::WORTH_THREADS);
        let (blocks, is_worth_threads) =
            (rows.div_ceil(block_rows), self.is_worth_threads(rows * heads.len() / 4, loops));
        let mut mail = std::mem::take(&mut self.events.mail);
        let (outboxes, store, facts, heads) = (mail.open(blocks), &self.store, &self.facts, &*heads);
        self.crew.share(blocks, is_worth_threads, |scratch, block| {
            let rows = (block * block_rows) as u32..rows.min((block + 1) * block_rows) as u32;
            with_outbox(scratch, &outboxes[block], (&facts.limits, blocks), |scratch| {
                let heads = heads.iter().map(|head| (head, poll_of(head)));
                check_block(scratch, (store, facts), (table, rows), heads);
            });
        });
        for outbox in mail.iter() {
            self.file_block_faults(&outbox, Some(table));
            let found = outbox.passed.iter().zip(passed.len() as u32..);
            passed.extend(found.map(|(&(place, entity), order)| (place, order, entity)));
        }
        self.events.mail = mail;
    }
}

/// Checks every head for one block of rows, which stays in cache for them all.
fn check_block<'a>(
    scratch: &mut Scratch,
    (store, facts): (&'a Store, &'a Facts),
    (table, rows): (TableId, Range<u32>),
    heads: impl Iterator<Item = (&'a Head, &'a Poll)>,
) {
    let (seats, turns, day) = (store.seats(table), scratch.turns_left, facts.dice_of_day());
    let mut rollers = std::mem::take(&mut scratch.rollers);
    rollers.iter_mut().for_each(Vec::clear);
    for (head, poll) in heads {
        scratch.turns_left = turns;
        let mut machine =
            Machine::new(Access::Shared { store, facts, lease: None }, scratch, &poll.sweep.kernel);
        machine.first_hoisted = head.first_hoisted;
        let mut note_passes = |machine: &mut Machine| {
            let passes = machine.yielded_flag() & machine.scratch.frame.entry;
            let Scratch { frame, outbox, .. } = &mut *machine.scratch;
            outbox.passed.extend(passes.lanes().map(|lane| (head.place, seats.entity_at(frame.row(lane)))));
        };
        let Some((site, chance)) = poll.sieve else {
            machine.sweep_rows(table, rows.clone(), seats.present(), note_passes);
            continue;
        };
        if rollers[0].is_empty() {
            let first_try = dice::fold(0, 0);
            for row in rows.clone() {
                let [low, high] =
                    dice::halves(dice::fold(first_try, identity(store, table, seats.entity_at(Row(row)))));
                rollers[0].push(low);
                rollers[1].push(high);
            }
        }
        machine.scratch.frame.picked.clear();
        dice::sieve(facts.vectors, dice::fold(day, site), chance, [&rollers[0], &rollers[1]], |offset| {
            let row = Row(rows.start + offset as u32);
            if seats.present().is_none_or(|bits| bits[row.index() / 64] >> (row.0 % 64) & 1 != 0) {
                machine.scratch.frame.picked.push(row);
            }
            if machine.scratch.frame.picked.len() == TILE {
                machine.sweep_picked(table, &mut note_passes);
            }
        });
        machine.sweep_picked(table, &mut note_passes);
    }
    scratch.rollers = rollers;
}

//! Events that come round by themselves. All heads are checked before any of them runs.

use std::ops::Range;

use fief_lang::bytecode::{Poll, Sweep, Work, slot};
use fief_lang::program::{EventId, PackId, Timing};
use fief_stdlib::tile::TILE;
use fief_stdlib::{dice, prefetch};
use fief_store::{Cells, Entity, Lane, Members, Row, TableId, with_slice};

use super::Cause;
use super::sieve::{self, Lucky};
use crate::blocks::{WORTH_THREADS, block_rows};
use crate::budget::{Account, Allowances};
use crate::content::Loaded;
use crate::crew::Batch;
use crate::game::{Game, Mail};
use crate::machine::{Access, Machine, Scratch};
use crate::sweep::with_outbox;

#[derive(Default)]
pub struct Polling {
    /// Today's events, each with its place among all that are polled.
    due: Vec<Head>,
    found: Found,
}

#[derive(Default)]
struct Found {
    /// Who passed: the event's place, the order of finding, and the entity.
    passed: Vec<(u32, u32, Entity)>,
    mail: Mail,
    lucky: Lucky,
    /// A sieved head's position, how many parts it has, and this one's blocks.
    parts: Vec<(usize, usize, Range<usize>)>,
}

#[derive(Clone, Copy)]
struct Head {
    table: Option<TableId>,
    place: u32,
    event: EventId,
    first_hoisted: usize,
}

impl Game {
    pub fn run_start_events(&mut self, is_starting: impl Fn(PackId) -> bool) {
        let content = self.content.clone();
        for &event in
            content.roster.on_start.iter().filter(|&&event| is_starting(content.program()[event].origin.pack))
        {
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
        let Polling { due, found } = &mut polling;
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
                Some(table) => self.check_heads(table, heads, found),
                None => found.passed.extend(self.world_passes(heads[0].event).then_some((
                    heads[0].place,
                    0,
                    Entity::WORLD,
                ))),
            }
            let rows = heads[0].table.map_or(1, |table| self.store.seats(table).count());
            self.events.tallies[heads[0].event.index()].spent.add(start, 0, rows);
        }
        found.passed.sort_unstable_by_key(|&(place, order, _)| (place, order));
        let mut by_event = found.passed.chunk_by(|a, b| a.0 == b.0).peekable();
        by_event.peek().inspect(|first| self.expect_rows(first));
        while let Some(passed) = by_event.next() {
            by_event.peek().inspect(|later| self.expect_rows(later));
            let (event, owners) =
                (content.roster.polled[passed[0].0 as usize], passed.iter().map(|passed| passed.2));
            let code = &content.compiled[event];
            for owner in owners {
                if !code.waiting.is_some_and(|topic| self.store.agenda(Lane::Waiting).holds(topic, owner)) {
                    self.run_and_follow(event, owner, Cause::Polled);
                }
            }
        }
        found.passed.clear();
        self.events.polling = polling;
    }

    /// Asks for the cells that an event will use of the few scattered rows that passed its head.
    fn expect_rows(&self, passed: &[(u32, u32, Entity)]) {
        const MOST_ROWS: usize = 128;
        const MOST_COLUMNS: usize = 8;
        let code = &self.content.compiled[self.content.roster.polled[passed[0].0 as usize]];
        let Some(Poll { sieve: Some(_), sweep: Sweep { table, .. } }) = code.poll else { return };
        let columns = code.run.singles.iter().filter_map(|single| match single.work {
            Work::Column(column) | Work::Update(column, _) => Some(column),
            _ => None,
        });
        let rows =
            passed.iter().take(MOST_ROWS).filter_map(|passed| self.store.seats(table).row_of(passed.2));
        for column in columns.filter(|&column| self.store.schema()[column].table == table).take(MOST_COLUMNS)
        {
            with_slice!(Cells, self.store.cells(column), cells => {
                rows.clone().for_each(|row| prefetch::expect(cells, row.index()))
            });
        }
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

    fn check_heads(&mut self, table: TableId, heads: &mut [Head], found: &mut Found) {
        let content = self.content.clone();
        if self.store.seats(table).count() == 0 {
            return;
        }
        heads.iter_mut().fold(0, |first, head| {
            head.first_hoisted = first;
            self.hoist(&head.poll(&content).sweep, first)
        });
        heads.sort_unstable_by_key(|head| (head.poll(&content).sieve.is_some(), head.place));
        let (plain, sieved) =
            heads.split_at(heads.partition_point(|head| head.poll(&content).sieve.is_none()));
        if !plain.is_empty() {
            self.check_all_rows(table, plain, &mut found.mail);
            self.note_passes(table, found);
        }
        if !sieved.is_empty() {
            self.check_lucky_rows(table, sieved, found);
            self.note_passes(table, found);
        }
    }

    fn note_passes(&mut self, table: TableId, Found { mail, passed, .. }: &mut Found) {
        self.file_mailed_faults(mail, Some(table));
        for outbox in mail.iter() {
            let in_order = outbox.passed.iter().zip(passed.len() as u32..);
            passed.extend(in_order.map(|(&(place, entity), order)| (place, order, entity)));
        }
    }

    /// Every head takes its turn at a block of rows, which stays in cache for them all.
    fn check_all_rows(&mut self, table: TableId, heads: &[Head], mail: &mut Mail) {
        let (content, rows) = (&*self.content, self.store.seats(table).rows() as usize);
        let loops = heads.iter().any(|head| head.poll(content).sweep.kernel.loops);
        // The blocks do not depend on the other events, since the place at which a limit cuts a head does on them.
        let block_rows = block_rows(rows, rows < WORTH_THREADS);
        let (blocks, is_worth_threads) =
            (rows.div_ceil(block_rows), self.is_worth_threads(rows * heads.len() / 4, loops));
        let (outboxes, store, facts) = (mail.open(blocks), &self.store, &self.facts);
        let batch = Batch { blocks, is_worth_threads, may_pass_share: loops, ledger: &facts.ledger };
        self.crew.share(batch, |scratch, block| {
            let rows = (block * block_rows) as u32..rows.min((block + 1) * block_rows) as u32;
            with_outbox(scratch, &outboxes[block], |scratch| {
                for (kernel, head) in heads.iter().enumerate() {
                    let account = Account { kernel, block };
                    scratch.allowed = Allowances::share(&facts.limits, account, blocks);
                    let mut machine =
                        head.machine(content, Access::Shared { store, facts, lease: None }, scratch);
                    machine.sweep_rows(table, rows.clone(), store.seats(table).present(), |done| {
                        head.note_passes(done)
                    });
                    scratch.allowed.report(account, &facts.ledger);
                }
            });
        });
    }

    /// The dice go first. Each head then runs over its lucky rows, in parts of about equal size.
    fn check_lucky_rows(
        &mut self,
        table: TableId,
        heads: &[Head],
        Found { mail, lucky, parts, .. }: &mut Found,
    ) {
        let (content, rows, day) =
            (self.content.clone(), self.store.seats(table).rows() as usize, self.facts.dice_of_day());
        let sieves = heads.iter().filter_map(|head| head.poll(&content).sieve);
        lucky.chances.clear();
        lucky.chances.extend(sieves.map(|(site, chance)| (dice::fold(day, site), chance)));
        self.sieve(table, lucky);

        let (blocks, mut work, mut loops) = (rows.div_ceil(sieve::BLOCK_ROWS), 0, false);
        parts.clear();
        for (position, (head, &(_, chance))) in heads.iter().zip(&lucky.chances).enumerate() {
            let (expected, has_loops) =
                ((rows as f64 * chance) as usize, head.poll(&content).sweep.kernel.loops);
            let count = (expected / if has_loops { TILE / 16 } else { 2 * TILE }).clamp(1, blocks);
            parts.extend(
                (0..count).map(|part| (position, count, blocks * part / count..blocks * (part + 1) / count)),
            );
            (work, loops) = (work + TILE / 8 + 4 * expected, loops || has_loops);
        }
        let is_worth_threads = self.is_worth_threads(work, loops);
        let (outboxes, store, facts) = (mail.open(parts.len()), &self.store, &self.facts);
        let batch =
            Batch { blocks: parts.len(), is_worth_threads, may_pass_share: loops, ledger: &facts.ledger };
        self.crew.share(batch, |scratch, part| {
            let (position, count, blocks) = parts[part].clone();
            let account = Account { kernel: position, block: part };
            with_outbox(scratch, &outboxes[part], |scratch| {
                scratch.allowed = Allowances::share(&facts.limits, account, count);
                let head = &heads[position];
                let mut machine =
                    head.machine(&content, Access::Shared { store, facts, lease: None }, scratch);
                machine.scratch.frame.picked.clear();
                lucky.each_row(position, blocks, |row| {
                    machine.scratch.frame.picked.push(row);
                    if machine.scratch.frame.picked.len() == TILE {
                        machine.sweep_picked(table, &mut |done| head.note_passes(done));
                    }
                });
                machine.sweep_picked(table, &mut |done| head.note_passes(done));
                scratch.allowed.report(account, &facts.ledger);
            });
        });
    }
}

impl Head {
    fn poll<'a>(&self, content: &'a Loaded) -> &'a Poll {
        content.compiled[self.event].poll.as_ref().expect("a polled event has a sweep")
    }

    fn machine<'a>(&self, content: &'a Loaded, access: Access<'a>, scratch: &'a mut Scratch) -> Machine<'a> {
        let mut machine = Machine::new(access, scratch, &self.poll(content).sweep.kernel);
        machine.first_hoisted = self.first_hoisted;
        machine
    }

    fn note_passes(&self, machine: &mut Machine) {
        let passes = machine.yielded_flag() & machine.scratch.frame.entry;
        let (Scratch { frame, outbox, .. }, Some(table)) = (&mut *machine.scratch, self.table) else {
            return;
        };
        let seats = machine.access.view().store.seats(table);
        for lane in passes.lanes() {
            outbox.passed.push((self.place, seats.entity_at(frame.row(lane))));
        }
    }
}

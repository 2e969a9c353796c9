//! Events that come round by themselves. All heads are checked before any of them runs.

use std::ops::Range;

use fief_lang::bytecode::{Poll, Sweep, Work, slot};
use fief_lang::program::{EventId, Only, PackId, Timing};
use fief_stdlib::tile::TILE;
use fief_stdlib::{dice, prefetch};
use fief_store::{Cells, Entity, Lane, Members, Row, Seat, TableId, with_slice};

use super::prefilter::{self, Candidates};
use super::{Cause, Events, admit, outcome};
use crate::content::Loaded;
use crate::exec::blocks::{WORTH_THREADS, block_rows};
use crate::exec::budget::{Account, Allowances};
use crate::exec::pool::Batch;
use crate::exec::{Access, Engine, Machine, Mail, Scratch, Stopwatch, Subjects, with_outbox};
use crate::sim::Play;

#[derive(Default)]
pub struct Polling {
    /// Today's events, each with its place among all that are polled.
    due: Vec<Head>,
    found: Found,
}

#[derive(Default)]
struct Found {
    /// By an event's place: those that passed its head, in row order.
    passed: Vec<Vec<Entity>>,
    mail: Mail,
    candidates: Candidates,
    /// A prefiltered head's position, how many parts it has, and this one's blocks.
    parts: Vec<(usize, usize, Range<usize>)>,
}

struct Head {
    table: Option<TableId>,
    place: u32,
    event: EventId,
    first_hoisted: usize,
    stopwatch: Stopwatch,
}

impl Events {
    pub fn run_start_events(&mut self, play: &mut Play, is_starting: impl Fn(PackId) -> bool) {
        let content = play.content;
        for &event in content
            .event_index
            .on_start
            .iter()
            .filter(|&&event| is_starting(content.program()[event].origin.pack))
        {
            let owners = swept_table(play, event).map_or(Vec::from_iter(sole_owner(play, event)), |table| {
                let mut rows = vec![];
                if let Members::Run(run) = play.state.store.table_rows(table, &mut rows) {
                    rows.extend(run.map(Row));
                }
                rows.iter().map(|&row| play.state.store.seats(table).entity_at(row)).collect()
            });
            let Engine { store, context, .. } = play.state.engine();
            context.expect_runs(store, &content.compiled[event].run, owners.len());
            owners.into_iter().for_each(|owner| self.run_and_follow(play, event, owner, Cause::Started));
        }
    }

    pub fn poll(&mut self, play: &mut Play, only: Option<&Only>) {
        let (content, mut polling) = (play.content, std::mem::take(&mut self.polling));
        let Polling { due, found } = &mut polling;
        let (today, start) = (play.state.context.today, play.state.context.start);
        due.clear();
        found.passed.resize_with(content.event_index.polled.len(), Vec::new);
        for (place, &event) in (0..).zip(&content.event_index.polled) {
            let declared = &content.program()[event];
            if matches!(declared.timing, Timing::Every(cadence) if cadence.is_due(today, start, content.compiled.schema.calendar))
                && only.is_none_or(|only| only.events.contains(&event))
            {
                let stopwatch = Stopwatch::new(play.state.profiles);
                due.push(Head { table: swept_table(play, event), place, event, first_hoisted: 0, stopwatch });
            }
        }
        if !due.is_empty() {
            play.state.store.tidy();
        }
        due.sort_unstable_by_key(|head| (head.table, head.place));
        for heads in due.chunk_by_mut(|a, b| a.table == b.table && a.table.is_some()) {
            let start = play.state.clock();
            match heads[0].table {
                Some(table) => check_heads(play, table, heads, found),
                None => {
                    let event = heads[0].event;
                    let owner = sole_owner(play, event).filter(|&owner| self.passes(play, event, owner));
                    found.passed[heads[0].place as usize].extend(owner)
                }
            }
            let rows = heads[0].table.map_or(1, |table| play.state.store.seats(table).count());
            let time = start.map(|start| start.elapsed());
            let whole = heads.iter().map(|head| head.stopwatch.nanoseconds()).sum();
            for Head { event, stopwatch, .. } in &*heads {
                self.tallies.all[event.index()].spent.add_part(
                    time,
                    [stopwatch.nanoseconds(), whole],
                    0,
                    rows,
                );
            }
        }
        due.retain(|head| !found.passed[head.place as usize].is_empty());
        due.sort_unstable_by_key(|head| head.place);
        let expect =
            |play: &Play, head: &Head| expect_rows(play, head.event, &found.passed[head.place as usize]);
        due.first().inspect(|first| expect(play, first));
        for (position, head) in due.iter().enumerate() {
            due.get(position + 1).inspect(|later| expect(play, later));
            self.run_polled(play, head.event, &found.passed[head.place as usize]);
        }
        due.iter().for_each(|head| found.passed[head.place as usize].clear());
        self.polling = polling;
    }

    /// Runs an event for each of those that passed its head, and after each all that follows from it.
    fn run_polled(&mut self, play: &mut Play, event: EventId, mut owners: &[Entity]) {
        let content = play.content;
        let (code, declared) = (&content.compiled[event], &content.program()[event]);
        let is_only_do = !declared.goes_on() && content.event_index.listeners[event.index()].is_empty();
        let Engine { store, context, .. } = play.state.engine();
        context.expect_runs(store, &code.run, owners.len());
        while let Some(&owner) = owners.first() {
            match declared.table {
                _ if declared.is_decision => self.take_decision(play, event, owner),
                Some(_) if is_only_do => self.run_batch(play, event, &mut owners),
                _ if code
                    .waiting
                    .is_some_and(|topic| play.state.store.agenda(Lane::Waiting).holds(topic, owner)) => {}
                _ => self.run_and_follow(play, event, owner, Cause::Polled),
            }
            owners = &owners[1..];
        }
    }

    /// The same for an event that is only its head and `do`. One call of its routine goes on to the later owners for
    /// as long as nothing else has to happen between them, and leaves them starting with the last that it ran for.
    fn run_batch(&mut self, play: &mut Play, event: EventId, owners: &mut &[Entity]) {
        let (start, mut occasion) = (play.state.clock(), self.occasion(play, event, owners[0], &[]));
        let (kernel, runs) = (&play.content.compiled[event].run, play.state.context.history.all_runs(event));
        let count = owners.len();
        let ending = admit(play, &mut occasion, Cause::Polled).map(|()| {
            self.invoke(play, kernel, &mut occasion, |play, invocation| invocation.run_each(play, owners))
        });
        let finished = (count - owners.len()) as u64;
        let outcome = ending.and_then(|ending| outcome(play, &occasion, None, ending, runs + finished));
        if let Err(refusal) = outcome {
            self.drop_event(play, &mut occasion, refusal, false);
        }
        self.tallies.all[event.index()].spent.add(start, 1 + finished, 0);
        self.recycle(occasion.values);
        self.empty_queue(play);
    }

    fn passes(&mut self, play: &mut Play, event: EventId, owner: Entity) -> bool {
        let (content, mut occasion) = (play.content, self.occasion(play, event, owner, &[]));
        occasion.set(slot::ROLLS_CHANCE, 1);
        occasion.set(slot::EXPLAINS, 0);
        let code = &content.compiled[event];
        let check = code.targets.as_ref().map(|targets| &targets.check).or(code.check.as_ref());
        let passes = check.is_some_and(|check| self.call_routine(play, check, &mut occasion, None).is_ok());
        self.recycle(occasion.values);
        passes
    }
}

/// The table of an event that is for each of its rows.
fn swept_table(play: &Play, event: EventId) -> Option<TableId> {
    let event = &play.content.program()[event];
    event.table.filter(|_| event.row.is_none())
}

/// The world, or the one row that an event is for while that is there.
fn sole_owner(play: &Play, event: EventId) -> Option<Entity> {
    let (event, store) = (&play.content.program()[event], &play.state.store);
    let Some((table, key)) = event.table.zip(event.row.as_ref()) else { return Some(Entity::WORLD) };
    store.keyed(table, key).filter(|&row| store.seats(table).is_present(row))
}

/// Asks for the cells that an event will use of the few scattered rows that passed its head.
fn expect_rows(play: &Play, event: EventId, passed: &[Entity]) {
    const MOST_ROWS: usize = 128;
    const MOST_COLUMNS: usize = 8;
    let code = &play.content.compiled[event];
    let Some(Poll { prefilter: Some(_), sweep: Sweep { table, .. } }) = code.poll else { return };
    let columns = code.run.singles.iter().filter_map(|single| match single.work {
        Work::Column(column) | Work::Update(column, _) => Some(column),
        _ => None,
    });
    let rows = passed.iter().take(MOST_ROWS).filter_map(|&owner| play.state.store.seats(table).row_of(owner));
    for column in
        columns.filter(|&column| play.state.store.schema()[column].table == table).take(MOST_COLUMNS)
    {
        with_slice!(Cells, play.state.store.cells(column), cells => {
            rows.clone().for_each(|row| prefetch::expect(cells, row.index()))
        });
    }
}

fn check_heads(play: &mut Play, table: TableId, heads: &mut [Head], found: &mut Found) {
    let content = play.content;
    if play.state.store.seats(table).count() == 0 {
        return;
    }
    heads.iter_mut().fold(0, |first, head| {
        head.first_hoisted = first;
        head.stopwatch.time(|| play.state.engine().hoist(&head.poll(content).sweep, first))
    });
    let Engine { store, context, .. } = play.state.engine();
    // A head that is rolled first sees few rows, so only the work that it has done makes it hot.
    for has_prefilter in [false, true] {
        let polls = heads
            .iter()
            .map(|head| head.poll(content))
            .filter(|poll| poll.prefilter.is_some() == has_prefilter);
        let coming = if has_prefilter { 0 } else { store.seats(table).count().into() };
        context.compile(store, polls.map(|poll| &poll.sweep.kernel), coming);
    }
    heads.sort_unstable_by_key(|head| (head.poll(content).prefilter.is_some(), head.place));
    let (plain, prefiltered) =
        heads.split_at(heads.partition_point(|head| head.poll(content).prefilter.is_none()));
    if !plain.is_empty() {
        check_all_rows(play, table, plain, &mut found.mail);
        note_passes(play, table, found);
    }
    if !prefiltered.is_empty() {
        check_candidates(play, table, prefiltered, found);
        note_passes(play, table, found);
    }
}

fn note_passes(play: &mut Play, table: TableId, Found { mail, passed, .. }: &mut Found) {
    play.state.raise_mailed(mail, Some(table));
    for outbox in mail.iter() {
        let mut start = 0;
        for &(place, end) in &outbox.heads {
            passed[place as usize].extend_from_slice(&outbox.passed[std::mem::replace(&mut start, end)..end]);
        }
    }
}

/// All heads go over one block of rows before the next, so that it stays in cache for them.
fn check_all_rows(play: &mut Play, table: TableId, heads: &[Head], mail: &mut Mail) {
    let (content, rows) = (play.content, play.state.store.seats(table).rows() as usize);
    let loops = heads.iter().any(|head| head.poll(content).sweep.kernel.loops);
    // The blocks do not depend on the other events, since the place at which a limit cuts a head does on them.
    let block_rows = block_rows(rows, rows < WORTH_THREADS);
    let (blocks, is_worth_threads) =
        (rows.div_ceil(block_rows), play.state.engine().is_worth_threads(rows * heads.len() / 4, loops));
    let Engine { store, context, executor } = play.state.engine();
    let (outboxes, store, context) = (mail.open(blocks), &*store, &*context);
    let batch = Batch { blocks, is_worth_threads, may_pass_share: loops, ledger: &context.ledger };
    executor.pool.share(batch, |scratch, block| {
        let rows = (block * block_rows) as u32..rows.min((block + 1) * block_rows) as u32;
        with_outbox(scratch, &outboxes[block], |scratch| {
            for (kernel, head) in heads.iter().enumerate() {
                let account = Account { kernel, block };
                scratch.allowed = Allowances::share(&context.limits, account, blocks);
                let mut machine = head.machine(content, Access::read_only(store, context), scratch);
                let present = store.seats(table).present();
                head.stopwatch
                    .time(|| machine.sweep_rows(table, rows.clone(), present, |done| head.note_passes(done)));
                scratch.allowed.report(account, &context.ledger);
            }
        });
    });
}

/// The dice go first. Each head then runs over its candidates, in parts of about equal size.
fn check_candidates(
    play: &mut Play,
    table: TableId,
    heads: &[Head],
    Found { mail, candidates, parts, .. }: &mut Found,
) {
    let (content, rows, day) =
        (play.content, play.state.store.seats(table).rows() as usize, play.state.context.dice_of_day());
    let prefilters = heads.iter().filter_map(|head| head.poll(content).prefilter);
    candidates.chances.clear();
    candidates.chances.extend(prefilters.map(|(site, chance)| (dice::fold(day, site), chance)));
    let rolling = Stopwatch::new(play.state.profiles);
    rolling.time(|| candidates.find(&mut play.state.engine(), table));
    heads.iter().for_each(|head| head.stopwatch.add(rolling.nanoseconds() / heads.len() as u64));

    let (blocks, mut work, mut loops) = (rows.div_ceil(prefilter::BLOCK_ROWS), 0, false);
    parts.clear();
    for (position, (head, &(_, chance))) in heads.iter().zip(&candidates.chances).enumerate() {
        let (expected, has_loops) = ((rows as f64 * chance) as usize, head.poll(content).sweep.kernel.loops);
        let count = (expected / if has_loops { TILE / 16 } else { 2 * TILE }).clamp(1, blocks);
        parts.extend(
            (0..count).map(|part| (position, count, blocks * part / count..blocks * (part + 1) / count)),
        );
        (work, loops) = (work + TILE / 8 + 4 * expected, loops || has_loops);
    }
    let is_worth_threads = play.state.engine().is_worth_threads(work, loops);
    let Engine { store, context, executor } = play.state.engine();
    let (outboxes, store, context) = (mail.open(parts.len()), &*store, &*context);
    let batch =
        Batch { blocks: parts.len(), is_worth_threads, may_pass_share: loops, ledger: &context.ledger };
    executor.pool.share(batch, |scratch, part| {
        let (position, count, blocks) = parts[part].clone();
        let account = Account { kernel: position, block: part };
        with_outbox(scratch, &outboxes[part], |scratch| {
            scratch.allowed = Allowances::share(&context.limits, account, count);
            let head = &heads[position];
            let mut machine = head.machine(content, Access::read_only(store, context), scratch);
            machine.scratch.frame.picked.clear();
            head.stopwatch.time(|| {
                candidates.each_row(position, blocks, |row| {
                    machine.scratch.frame.picked.push(row);
                    if machine.scratch.frame.picked.len() == TILE {
                        machine.sweep_picked(table, &mut |done| head.note_passes(done));
                    }
                });
                machine.sweep_picked(table, &mut |done| head.note_passes(done));
            });
            scratch.allowed.report(account, &context.ledger);
        });
    });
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
        match frame.subjects {
            _ if passes.is_empty() => return,
            Subjects::Run(_, first) if seats.is_plain() => {
                outbox.passed.extend(passes.lanes().map(|lane| Entity::new(Seat(first + lane as u32), 0)))
            }
            _ => outbox.passed.extend(passes.lanes().map(|lane| seats.entity_at(frame.row(lane)))),
        }
        outbox.heads.push((self.place, outbox.passed.len()));
    }
}

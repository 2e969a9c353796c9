//! Holds the machine against the oracle.

use std::collections::BTreeMap;

use fief::{Content, Pack, Settings, World, internals};
use fief_lang::optimisations::{Optimisations, Pass};
use fief_stdlib::Vectors;
use fief_stdlib::calendar::Date;
use fief_stdlib::dice::fold;
use fief_store::{Entity, Members, Row, Schema, Shape, Store, TableId, ValueType, VariableId, Word};

use crate::generator::Generated;
use crate::oracle::{self, Oracle};
use crate::tiers;
use crate::workloads::on_threads;

pub const DAYS: usize = 4;

/// One way of running the machine.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub threads: usize,
    pub optimisations: Optimisations,
    pub vectors: Vectors,
    /// The day from which all code is compiled, and not only what is hot.
    pub compiles_from: usize,
}

impl Setup {
    /// Compiled from the start; with no optimisation; with all but one, compiled from some day on; and with a random
    /// half of them.
    pub fn some(seed: u64) -> [Setup; 4] {
        let (all_but_one, vectors) = (!(1 << (seed % Pass::ALL.len() as u64)), Vectors::all());
        [
            (2, !0, vectors.len() - 1, 0),
            (1, 0, 0, 0),
            (5, all_but_one, seed as usize % vectors.len(), fold(1, seed) as usize % (DAYS + 1)),
            (1, fold(0, seed) as u32, 1 % vectors.len(), 0),
        ]
        .map(|(threads, bits, width, compiles_from)| Setup {
            threads,
            optimisations: Optimisations::from_bits(bits),
            vectors: vectors[width],
            compiles_from,
        })
    }
}

/// Every fact about a world.
pub type Account = Vec<Fact>;

#[derive(PartialEq)]
pub enum Fact {
    /// Rows are many, so they are put into words only where they differ. A text is its hash.
    Row(TableId, Word, Vec<Word>),
    Line(String),
}

/// The first facts that differ, in words.
pub fn difference(schema: &Schema, accounts: [&Account; 2]) -> Option<[Option<String>; 2]> {
    let [one, other] = accounts;
    let position =
        (0..one.len().max(other.len())).find(|&position| one.get(position) != other.get(position))?;
    let spelt = |fact: &Fact| match *fact {
        Fact::Line(ref line) => line.clone(),
        Fact::Row(table, entity, ref cells) => {
            let cell = |(&column, &word): (&fief_store::ColumnId, _)| {
                format!(
                    " {}={}",
                    schema[column].name,
                    spell(schema[column].ty, word, &|hash| format!("{hash:x}"))
                )
            };
            format!("{} #{entity:x}", schema[table].name)
                + &schema[table].columns.iter().zip(cells).map(cell).collect::<String>()
        }
    };
    Some(accounts.map(|account| account.get(position).map(spelt)))
}

/// The first fact on which the oracle and the machine differ, within this many days.
pub fn compare(packs: &[Pack], days: usize, setups: &[Setup]) -> Result<Option<String>, fief::Diagnostics> {
    let content = Content::load(packs)?;
    let unstarted = internals::unstarted(&content, &Settings::default())?;
    let (year, month, day) = unstarted.today().parts();
    let start =
        Date::new(year.into(), month.into(), day.into(), internals::program(&content).schema().calendar)
            .unwrap();
    let is_given = |column, seat| internals::is_given(&content, column, seat);
    let mut oracle = Oracle::new(
        internals::program(&content),
        internals::store(&unstarted),
        &is_given,
        start,
        unstarted.seed(),
    );
    for table in internals::program(&content).schema().table_ids() {
        let rows = oracle.world.rows(table).into_iter().filter(|&row| is_a_players(Entity(row)));
        oracle.controlled.extend(rows.map(|row| (table, row)));
    }
    let mut expected = vec![oracles_account(&mut oracle, &content, &unstarted)];
    for _ in 0..days {
        oracle.play_day();
        expected.push(oracles_account(&mut oracle, &content, &unstarted));
    }
    for setup in setups {
        let content = internals::load(packs, setup.optimisations, setup.vectors)?;
        let found = on_threads(setup.threads, || {
            let mut world = World::new(&content, &Settings::default()).unwrap();
            seat_players(&mut world, internals::program(&content).schema());
            expected.iter().enumerate().find_map(|(day, expected)| {
                let actual = machines_account(&mut world, internals::program(&content).schema());
                if day == setup.compiles_from {
                    internals::compile_all(&mut world);
                }
                world.step();
                let [expected, actual] =
                    difference(internals::program(&content).schema(), [expected, &actual])?;
                Some(format!("after {day} days, with {setup:?}\n oracle: {expected:?}\nmachine: {actual:?}"))
            })
        });
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

fn is_a_players(entity: Entity) -> bool {
    entity.seat().0 % 3 == 1
}

/// Hands some of a new world's entities to players, who never answer.
pub fn seat_players(world: &mut World, schema: &Schema) {
    for table in schema.table_ids().filter(|&table| !schema[table].is_archive()) {
        let chosen =
            entities(internals::store(world), table).into_iter().filter(|&entity| is_a_players(entity));
        chosen.for_each(|entity| internals::control(world, table, entity));
    }
}

/// What went wrong with a generated program, and as few of its lines as still show it.
pub fn check_generated(seed: u64) -> Result<(), String> {
    let (mut program, setups) = (Generated::new(seed), Setup::some(seed));
    let differs = |program: &Generated| {
        let attempt = std::panic::AssertUnwindSafe(|| match compare(&[program.pack()], DAYS, &setups)? {
            None => tiers::compare(&[program.pack()], DAYS, seed),
            difference => Ok(difference),
        });
        std::panic::catch_unwind(attempt).unwrap_or(Ok(Some("a panic".into())))
    };
    let mut difference = match differs(&program) {
        Ok(None) => return Ok(()),
        Ok(Some(difference)) => difference,
        Err(errors) => return Err(format!("program {seed} does not load:\n{errors}")),
    };
    let first_own = program.script.lines().position(|line| line.starts_with("var era")).unwrap_or(0) + 1;
    let mut line = first_own;
    while line < program.script.lines().count() {
        let smaller = Generated { script: without_block(&program.script, line), ..program.clone() };
        match differs(&smaller) {
            Ok(Some(still)) => (program, difference) = (smaller, still),
            _ => line += 1,
        }
    }
    Err(format!("program {seed} differs {difference}\n{}", program.script))
}

/// Drops a line, and the block that it opens.
fn without_block(script: &str, first: usize) -> String {
    let mut open = 0;
    let is_kept = |&(number, line): &(usize, &str)| {
        let is_dropped = number == first || open > 0;
        open +=
            if is_dropped { line.matches('{').count() as i32 - line.matches('}').count() as i32 } else { 0 };
        !is_dropped
    };
    script.lines().enumerate().filter(is_kept).map(|(_, line)| format!("{line}\n")).collect()
}

/// Minus zero is zero, since a message of nothing may be left out.
fn spell(ty: ValueType, word: Word, text: &dyn Fn(Word) -> String) -> String {
    match ty {
        ValueType::Num => format!("{:?}", f64::from_bits(word) + 0.0),
        ValueType::Text => format!("{:?}", text(word)),
        ValueType::Entity(_) => format!("#{word:x}"),
        _ => (word as i64).to_string(),
    }
}

fn row_fact(
    schema: &Schema,
    table: TableId,
    entity: Word,
    cells: impl Iterator<Item = Word>,
    text: &dyn Fn(Word) -> String,
) -> Fact {
    let cell = |(&column, word): (&fief_store::ColumnId, _)| match schema[column].ty {
        ValueType::Num => (f64::from_bits(word) + 0.0).to_bits(),
        ValueType::Text => fief_stdlib::dice::of_name(&text(word)),
        _ => word,
    };
    Fact::Row(table, entity, schema[table].columns.iter().zip(cells).map(cell).collect())
}

fn variable_line(
    schema: &Schema,
    variable: VariableId,
    owner: Word,
    held: &oracle::Held,
    text: &dyn Fn(Word) -> String,
) -> String {
    let mut entries: Vec<String> = vec![];
    match schema[variable].shape {
        Shape::Single(ty) => entries.push(format!("{} until {:?}", spell(ty, held.value, text), held.until)),
        Shape::List(_) => entries.extend(held.entries.iter().map(|entry| format!("#{:x}", entry.0))),
        Shape::Map { key, value } => {
            entries.extend(
                held.entries
                    .iter()
                    .map(|&(k, v)| format!("{}: {}", spell(key, k, text), spell(value, v, text))),
            );
            entries.sort();
        }
    }
    format!("{} of #{owner:x} = {entries:?} until {:?}", schema.variable_path(variable), held.timers)
}

/// Faults are told apart by their line and kind.
fn fault_lines(faults: impl Iterator<Item = (String, String, u64)>) -> impl Iterator<Item = String> {
    let mut counts: BTreeMap<_, u64> = BTreeMap::new();
    faults.for_each(|(place, kind, count)| *counts.entry((place, kind)).or_default() += count);
    counts.into_iter().map(|((place, kind), count)| format!("{place}: {kind}, {count} times"))
}

fn oracles_account(oracle: &mut Oracle, content: &Content, unstarted: &World) -> Account {
    let (program, mut lines) = (internals::program(content), std::mem::take(&mut oracle.log));
    let mut rows = vec![];
    let (schema, world, text) =
        (program.schema(), &oracle.world, |word: Word| oracle.texts[word as usize].clone());
    for table in schema.table_ids() {
        rows.extend(world.rows(table).into_iter().map(|row| {
            row_fact(schema, table, row, world.row(table, row).unwrap().cells.iter().copied(), &text)
        }));
    }
    for (&(variable, owner), held) in &world.variables {
        let entries = held.entries.iter().map(|&(key, _)| (key, world.entry(variable, owner, key))).collect();
        let timers = held
            .timers
            .keys()
            .filter_map(|&key| Some((key, world.entry_timer(variable, owner, key)?)))
            .collect();
        lines.push(variable_line(schema, variable, owner, &oracle::Held { entries, timers, ..*held }, &text));
    }
    lines.extend(
        program
            .event_order
            .iter()
            .map(|&id| format!("{} ran {} times", program[id].name, oracle.runs[id.index()])),
    );
    let met = oracle
        .faults
        .iter()
        .map(|(&(span, kind), &count)| (internals::sources(content).place(span), kind.to_string(), count));
    lines.extend(fault_lines(
        met.chain(unstarted.faults().map(|fault| (fault.place.clone(), fault.message.clone(), fault.count))),
    ));
    rows.into_iter().chain(lines.into_iter().map(Fact::Line)).collect()
}

pub fn machines_account(world: &mut World, schema: &Schema) -> Account {
    let mut rows = vec![];
    let mut lines: Vec<String> = world.take_output().iter().map(ToString::to_string).collect();
    let store = internals::store(world);
    let text = |word| store.text(word).to_string();
    for table in schema.table_ids() {
        for entity in entities(store, table) {
            let cells = schema[table].columns.iter().map(|&column| store.get(column, entity));
            rows.push(row_fact(schema, table, entity.0, cells, &text));
        }
    }
    for variable in (0..schema.variables.len()).map(VariableId::new) {
        let mut owners: Vec<Entity> = store.holdings(variable).map(|holding| holding.owner).collect();
        owners.dedup();
        owners.sort_by_key(|owner| owner.0);
        for owner in owners {
            let mut members = vec![];
            store.members(variable, owner, &mut members);
            let timers = members
                .iter()
                .filter_map(|&key| Some((key, store.entry_timer(variable, owner, key)?)))
                .collect();
            let entries = members.into_iter().map(|key| (key, store.entry(variable, owner, key))).collect();
            let held = oracle::Held {
                value: store.variable(variable, owner),
                until: store.timer(variable, owner),
                entries,
                timers,
            };
            lines.extend(
                (held != oracle::Held::default())
                    .then(|| variable_line(schema, variable, owner.0, &held, &text)),
            );
        }
    }
    lines.extend(world.events().iter().map(|event| format!("{} ran {} times", event.name, event.runs)));
    lines.extend(fault_lines(
        world.faults().map(|fault| (fault.place.clone(), fault.message.clone(), fault.count)),
    ));
    rows.into_iter().chain(lines.into_iter().map(Fact::Line)).collect()
}

/// In row order.
fn entities(store: &Store, table: TableId) -> Vec<Entity> {
    let mut rows = vec![];
    if let Members::Run(run) = store.table_rows(table, &mut rows) {
        rows.extend(run.map(Row));
    }
    rows.into_iter()
        .map(|row| store.seats(table).entity_at(row))
        .filter(|entity| !entity.is_empty())
        .collect()
}

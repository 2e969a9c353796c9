//! The store against the plain model, through random spawns, removals, moves, writes and growth.

use fief_store::*;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::model::Model;
use crate::sketch::Sketch;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1444), failure_persistence: None, ..Config::default() }
}

/// A table of each kind, with a link of each kind.
fn realm(when_homeless: OnRemoval, armies: u32) -> Sketch {
    let mut sketch = Sketch::default();
    let (country, town) = (sketch.dynamic(6), sketch.fixed(5));
    let (army, pop) = (sketch.dynamic(armies), sketch.fixed(70));
    sketch.column(country, ValueType::Int, Bounds::Int(3, 200));
    sketch.link(country, country, OnRemoval::Clear);
    sketch.link(town, country, OnRemoval::Keep);
    sketch.group(army, country, when_homeless);
    sketch.link(army, town, OnRemoval::Keep);
    sketch.link(army, army, OnRemoval::Cascade);
    sketch.link(army, country, OnRemoval::Clear);
    sketch.column(army, ValueType::Int, Bounds::Int(-500, 500));
    sketch.group(pop, town, OnRemoval::Keep);
    sketch.link(pop, army, OnRemoval::Keep);
    let scanned = sketch.link(pop, country, OnRemoval::Keep);
    sketch.schema[scanned].link.as_mut().unwrap().indexed = false;
    for (ends, symmetric) in [([country, army], false), ([country, country], true)] {
        let relation = sketch.dynamic(0);
        sketch.relate(relation, ends, symmetric);
    }
    sketch.archive(country);
    sketch.archive(army);
    sketch.variable(Some(army), Shape::Single(ValueType::Int));
    sketch.variable(Some(country), Shape::List(army));
    sketch.variable(Some(country), Shape::Map { key: ValueType::Entity(country), value: ValueType::Int });
    sketch
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Spawn,
    CancelledSpawn,
    Set,
    RawWrites,
    Hold,
    Clear,
    StartLeaving,
    EndDay,
    Tidy,
    Check,
    RolledBack,
}

fn steps() -> impl Strategy<Value = Vec<(Action, [Index; 6])>> {
    let action = prop_oneof![
            24 => Just(Action::Spawn),
            3 => Just(Action::CancelledSpawn),
            36 => Just(Action::Set),
            1 => Just(Action::RawWrites),
            14 => Just(Action::Hold),
            1 => Just(Action::Clear),
            10 => Just(Action::StartLeaving),
            3 => Just(Action::EndDay),
            2 => Just(Action::Tidy),
            3 => Just(Action::Check),
    3 => Just(Action::RolledBack),
        ];
    prop::collection::vec((action, any::<[Index; 6]>()), 0..900)
}

struct Play {
    store: Store,
    model: Model,
    leaving: Vec<(TableId, Entity)>,
    today: Word,
    savepoints: usize,
}

impl Play {
    /// Mostly one that lives; else one that may be stale, or garbage.
    fn entity(&self, table: TableId, pick: Index) -> Entity {
        let live = self.model.rows(table, |_| true);
        let mut handles = [&live[..], &live, &self.model.known[table.index()]].concat();
        handles.extend([Entity::EMPTY, Entity(77 << 32 | 1)]);
        *pick.get(&handles)
    }

    fn value(&self, column: ColumnId, pick: Index) -> Word {
        match self.model.schema[column].target() {
            Some(target) => self.entity(target, pick).0,
            None => (pick.index(1200) as i64 - 600) as Word,
        }
    }

    fn dynamic_table(&self, pick: Index) -> TableId {
        let schema = &self.model.schema;
        *pick.get(&Vec::from_iter(schema.table_ids().filter(|&table| schema[table].dynamic)))
    }

    fn plain_column(&self, pick: Index) -> (TableId, ColumnId) {
        let tables = self.model.schema.tables.iter().filter(|table| table.kind == TableKind::Plain);
        let column = *pick.get(&Vec::from_iter(tables.flat_map(|table| table.columns.clone())));
        (self.model.schema[column].table, column)
    }

    fn act(&mut self, action: Action, [what, who, picks @ ..]: [Index; 6]) {
        match action {
            Action::Spawn => self.spawn(self.dynamic_table(what), picks),
            Action::CancelledSpawn => {
                let (table, column) = self.plain_column(what);
                if let Ok(entity) = self.store.spawn(table, &[]) {
                    assert_eq!(entity, self.model.next_spawn(table));
                    self.store.set(column, entity, self.value(column, who));
                    if picks[0].index(4) == 0 && self.savepoints == 0 {
                        self.store.tidy();
                    }
                    self.store.cancel_spawn(table, entity);
                }
            }
            Action::Set => {
                let (table, column) = self.plain_column(what);
                let (entity, value) = (self.entity(table, who), self.value(column, picks[0]));
                self.store.set(column, entity, value);
                self.model.set(column, entity, value);
            }
            Action::RawWrites => {
                let (table, column) = self.plain_column(what);
                self.write_raw(table, column, picks)
            }
            Action::Hold | Action::Clear => {
                let variable = VariableId::new(what.index(self.model.schema.variables.len()));
                let owner = self.entity(self.model.schema[variable].owner.unwrap(), who);
                if let Action::Hold = action {
                    return self.hold(variable, owner, picks);
                }
                self.store.clear(variable, owner);
                self.model.clear(variable, owner);
            }
            Action::StartLeaving => {
                let table = self.dynamic_table(what);
                self.start_leaving(table, self.entity(table, who));
            }
            Action::EndDay => self.end_day(),
            Action::Tidy => self.tidy(),
            Action::Check => {
                self.model.assert_matches(&self.store);
                self.store.clear_changed_rows();
                self.model.forget_changes();
            }
            Action::RolledBack => self.try_and_roll_back([what, who, picks[0], picks[1], picks[2], picks[3]]),
        }
    }

    /// The model is put back by copy, so the next check holds the store to it.
    fn try_and_roll_back(&mut self, mut picks: [Index; 6]) {
        use Action::*;
        let (model, leaving, before) = (self.model.clone(), self.leaving.clone(), self.store.clone());
        self.store.savepoint();
        self.savepoints += 1;
        for step in 0..picks[0].index(30) {
            picks.rotate_left(1 + step % 2);
            picks.swap(0, step % 5);
            let actions = [Spawn, Set, Set, Set, Hold, Hold, Clear, StartLeaving, CancelledSpawn, RolledBack];
            self.act(actions[(picks[1].index(97) + step) % (actions.len() + 1 - self.savepoints)], picks);
        }
        self.model.assert_matches(&self.store);
        self.store.roll_back();
        self.savepoints -= 1;
        (self.model, self.leaving) = (model, leaving);
        self.model.assert_matches(&self.store);
        for (column, declared) in (0..).map(ColumnId).zip(&self.model.schema.columns) {
            assert_eq!(self.store.cells(column), before.cells(column));
            assert_eq!(self.store.groups(column).is_some(), before.groups(column).is_some());
            assert!(self.store.changed_rows(declared.table).eq(before.changed_rows(declared.table)));
        }
    }

    fn spawn(&mut self, table: TableId, picks: [Index; 4]) {
        let columns = self.model.schema[table].columns.iter().zip(picks);
        let given: Vec<_> = columns.map(|(&column, pick)| (column, self.value(column, pick))).collect();
        let mut oriented = given.clone();
        if let Some(relation) = self.model.schema[table].relation() {
            let [from, to] = [given[0].1, given[1].1].map(Entity);
            let existing = self.model.pair(table, [from, to]);
            assert_eq!(self.store.pair(table, from, to), existing);
            let resolves = |&(end, link): &(ColumnId, Word)| {
                self.model.exists(self.model.schema[end].target().unwrap(), Entity(link))
            };
            if !existing.is_empty() || !given.iter().all(resolves) {
                return;
            }
            if relation.symmetric && from.seat() > to.seat() {
                oriented = vec![(relation.from, to.0), (relation.to, from.0)];
            }
        }
        assert_eq!(self.store.spawn(table, &given), Ok(self.model.spawn(table, &oriented)));
    }

    fn write_raw(&mut self, table: TableId, column: ColumnId, picks: [Index; 4]) {
        let Some(target) = self.model.schema[column].target() else { return };
        let known = self.model.known[target.index()].clone();
        for (entity, pick) in self.model.rows(table, |_| true).into_iter().zip(picks.iter().cycle()) {
            let row = self.store.seats(table).row_of(entity).unwrap();
            let link = if known.is_empty() { 0 } else { pick.get(&known).0 };
            self.store.cells_mut(column).set(row.index(), link);
            self.model.set(column, entity, link);
        }
        self.store.relink(column);
    }

    fn hold(&mut self, variable: VariableId, owner: Entity, [key, value, timer, _]: [Index; 4]) {
        let value = value.index(4) as Word;
        let held = (value != 0).then_some(value);
        match self.model.schema[variable].shape {
            Shape::Single(_) => {
                let timer = *timer.get(&[Timer::Keep, Timer::End, Timer::Until(self.today + value)]);
                self.store.set_variable(variable, owner, value, timer);
                self.model.hold(variable, owner, 0, held, timer);
            }
            Shape::List(table) | Shape::Map { key: ValueType::Entity(table), .. } => {
                let member = self.entity(table, key);
                let is_list = self.model.schema[variable].shape == Shape::List(table);
                match held {
                    None if is_list || self.model.is_nobody(variable, member.0) => {
                        self.store.delete(variable, owner, member.0)
                    }
                    _ if is_list => self.store.insert(variable, owner, member, None),
                    _ => self.store.set_entry(variable, owner, member.0, value, Timer::Keep),
                }
                let held = held.map(|value| if is_list { 0 } else { value });
                self.model.hold(variable, owner, member.0, held, Timer::Keep);
            }
            Shape::Map { .. } => unreachable!("the realm's maps have entities as keys"),
        }
    }

    fn start_leaving(&mut self, table: TableId, entity: Entity) {
        let started = self.store.start_leaving(table, entity);
        assert_eq!(started, self.model.start_leaving(table, entity));
        self.leaving.extend(started.then_some((table, entity)));
    }

    fn end_day(&mut self) {
        let mut taken = 0;
        while let Some(&(table, entity)) = self.leaving.get(taken) {
            let mut cascading = Vec::new();
            self.store.cascading(table, entity, &mut cascading);
            assert_eq!(cascading, self.model.cascading(table, entity));
            cascading.into_iter().for_each(|(table, entity)| self.start_leaving(table, entity));
            taken += 1;
        }
        self.store.remove(&self.leaving, self.today);
        self.model.remove(&std::mem::take(&mut self.leaving), self.today);
        self.today += 1;
        self.store.expire(self.today, |_, _| {});
        self.model.expire(self.today);
    }

    /// A copy is sorted afresh, and must come to the same bytes.
    fn tidy(&mut self) {
        let mut sorted = self.store.clone();
        self.store.tidy();
        for table in self.model.schema.table_ids() {
            let Some(link) = self.model.schema[table].grouped_by else { continue };
            sorted.cells_mut(link);
            sorted.relink(link);
            for &column in &self.model.schema[table].columns {
                assert_eq!(self.store.cells(column), sorted.cells(column));
            }
            let (seats, starts) = (self.store.seats(table), self.store.group_starts(table));
            let rows = self.model.rows(table, |_| true);
            assert_eq!(Vec::from_iter((0..seats.rows()).map(|row| seats.entity_at(Row(row)))), rows);
            assert_eq!(
                seats.rows_are_seats(),
                rows.iter().zip(0..).all(|(entity, row)| entity.seat().0 == row)
            );
            for (row, &entity) in (0..).zip(&rows) {
                let group = self.model.group(table, entity) as usize;
                assert!((starts[group]..starts[group + 1]).contains(&row));
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn the_store_agrees_with_a_plain_model(
        when_homeless in prop::sample::select(vec![OnRemoval::Cascade, OnRemoval::Clear, OnRemoval::Keep]),
        armies in 0..40u32,
        steps in steps(),
    ) {
        let sketch = realm(when_homeless, armies);
        let model = Model::new(&sketch.schema, &sketch.seating);
        let mut play = Play { store: sketch.load(&[]), model, leaving: Vec::new(), today: 1, savepoints: 0 };
        for (action, picks) in steps {
            play.act(action, picks);
            prop_assert_eq!(play.store.verify(), Ok(()));
        }
        play.model.assert_matches(&play.store.clone());
    }

    #[test]
    fn patching_and_sorting_afresh_give_the_same_bytes(moves in prop::collection::vec((0..9000u32, 0..41u64), 1..600)) {
        let mut sketch = Sketch::default();
        let (town, pop) = (sketch.fixed(40), sketch.fixed(9000));
        let (home, size) = (sketch.group(pop, town, OnRemoval::Keep), sketch.int(pop));
        let before = sketch.load(&[(home, &|seat| Word::from(seat / 225 + 1)), (size, &Word::from)]);
        let (mut patched, mut sorted) = (before.clone(), before.clone());
        for &(seat, town) in &moves {
            patched.set(home, Entity::new(Seat(seat), 0), town);
            sorted.cells_mut(home).set(seat as usize, town);
        }
        patched.tidy();
        sorted.relink(home);

        prop_assert_eq!([patched.cells(home), patched.cells(size)], [sorted.cells(home), sorted.cells(size)]);
        prop_assert_eq!(patched.group_starts(pop), sorted.group_starts(pop));
        let mut changed: Vec<u32> = patched.changed_rows(pop).map(|entity| entity.seat().0).collect();
        changed.sort_unstable();
        let moved = std::collections::BTreeSet::from_iter(moves.iter().map(|step| step.0));
        prop_assert_eq!(changed, Vec::from_iter(moved));
        let chunks = Vec::from_iter(patched.changed_chunks(size));
        for row in (0..9000).map(Row).filter(|&row| patched.cells(size).get(row) != before.cells(size).get(row)) {
            prop_assert!(chunks.contains(&((row.0 / CHUNK_ROWS) as usize)));
        }
    }
}

//! Carries a world over to packs that have changed.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use fief_store::{
    ColumnId, Entity, Entry, Holding, Lane, Moment, OnRemoval, Seats, Store, TableId, ValueType, VariableId,
    Word,
};

use super::matching::Matching;
use super::seating::{Place, Seating, Usher};
use super::{SaveError, SaveErrorKind, counted};
use crate::content::Loaded;
use crate::data::ColumnData;
use crate::game::Game;
use crate::machine::printed;
use crate::settings::Settings;

struct Migration<'a> {
    content: &'a Loaded,
    old: &'a Store,
    matching: &'a Matching<'a>,
    seatings: Vec<Seating>,
    unknown: Vec<String>,
}

/// What a cell of the new world starts as.
enum Cell {
    /// A text is one of the save's.
    Saved(Word),
    /// A text is one of the data's.
    Starting(Word),
    /// A link to a row that is not there.
    Gone,
    Default,
}

/// Gives the new world, and what was dropped.
pub fn migrate(
    content: &Arc<Loaded>,
    (old, moment): (&Store, &Moment),
    settings: &Settings,
) -> Result<(Game, Vec<String>), SaveError> {
    let matching = &Matching::new(old.schema(), &content.compiled.schema);
    let mut unknown = matching.unknown(old);
    let seatings = Usher { content, store: old, matching, unknown: &mut unknown }.seat_all()?;
    let mut migration = Migration { content, old, matching, seatings, unknown };
    let links = migration.drop_dependants();
    let agendas = [Lane::Scheduled, Lane::Waiting].map(|lane| (lane, migration.entries(lane)));
    if !migration.unknown.is_empty() && !settings.drop_unknown {
        let message =
            format!("it holds what the packs no longer declare:\n  - {}", migration.unknown.join("\n  - "));
        return Err(SaveError::new(SaveErrorKind::Unknown, message));
    }
    links?;

    let (store, given) = migration.store()?;
    let mut game = Game::resume(content, store, &migration.moment(moment), settings);
    game.finish_loading(|column| Some(&given[column.index()]));
    if let Some((place, needer)) =
        game.missing_rows().next().map(|(span, needer)| (game.sources.place(span), needer))
    {
        return Err(SaveError::unfit(format!(
            "the default at {place} names a row that is not there, for {needer}"
        )));
    }
    migration.carry_variables(&mut game.store);
    for (lane, entries) in agendas {
        for mut entry in entries {
            for (value, (_, ty)) in entry.values.iter_mut().zip(&matching.new[entry.topic].fields) {
                *value = migration.interned(&mut game.store, *ty, *value);
            }
            game.store.agenda_mut(lane).add(entry);
        }
    }
    Ok((game, migration.unknown))
}

impl Migration<'_> {
    /// `None` for an enum member or a row that has been dropped. A text stays one of the save's.
    fn convert(&self, value: Word, from: ValueType, to: ValueType) -> Option<Word> {
        match (from, to) {
            (ValueType::Int, ValueType::Num) => Some((value as i64 as f64).to_bits()),
            (ValueType::Enum(id), _) => self.matching.members[id.index()][value as usize],
            (ValueType::Entity(old), ValueType::Entity(new)) if value != 0 => {
                match self.old.seats(old).row_of(Entity(value)) {
                    Some(_) => self.seatings[new.index()].saved(Entity(value).seat()).map(|entity| entity.0),
                    None => (self.matching.new[new].dynamic && self.old.seats(old).has_held(Entity(value)))
                        .then_some(value),
                }
            }
            _ => Some(value),
        }
    }

    fn owner(&self, owner: Entity, old: Option<TableId>, new: Option<TableId>) -> Option<Entity> {
        old.zip(new).map_or(Some(owner), |(old, new)| {
            self.convert(owner.0, ValueType::Entity(old), ValueType::Entity(new)).map(Entity)
        })
    }

    fn interned(&self, store: &mut Store, ty: ValueType, value: Word) -> Word {
        if ty == ValueType::Text { store.intern(self.old.text(value)) } else { value }
    }

    fn is_required(&self, column: ColumnId) -> bool {
        let (schema, column) = (self.matching.new, &self.matching.new[column]);
        column.link.as_ref().is_some_and(|link| !link.optional) && !schema[column.table].is_archive()
    }

    /// Gives the column's cell for each place. The save comes first, then the data, then the default.
    fn cells(&self, column: ColumnId) -> impl Fn(&Place) -> Cell {
        let (declared, old) = (&self.matching.new[column], self.matching.columns[column.index()]);
        let saved = old.map(|old| (self.old.cells(old), self.matching.old[old].ty));
        let data = self.content.data.tables[declared.table.index()]
            .columns
            .iter()
            .find(|data| data.column == column);
        let is_there = move |table: TableId, link: Word| {
            let place = self.seatings[table.index()].places.get(Entity(link).seat().index());
            declared.on_removal() == Some(OnRemoval::Keep)
                || place.is_some_and(|place| place.is_live && place.entity.0 == link)
        };
        move |place| {
            let saved = saved
                .zip(place.saved)
                .map(|((cells, ty), row)| self.convert(cells.get(row), ty, declared.ty));
            match (saved, declared.target()) {
                (Some(Some(0)), Some(_)) if self.is_required(column) => {}
                (Some(Some(link @ 1..)), Some(target)) if !is_there(target, link) => return Cell::Gone,
                (Some(Some(value)), _) => return Cell::Saved(declared.bounds.clamp(value)),
                (Some(None), Some(_)) => return Cell::Gone,
                _ => {}
            }
            match (
                data.zip(place.starting).and_then(|(data, seat)| data.get(seat as usize)),
                declared.target(),
            ) {
                (Some(link @ 1..), Some(target)) => self.seatings[target.index()]
                    .starting(Entity(link).seat())
                    .map_or(Cell::Gone, |entity| Cell::Starting(entity.0)),
                (value, _) => value.map_or(Cell::Default, Cell::Starting),
            }
        }
    }

    /// Drops the rows that require one that is not there, and those that require them.
    fn drop_dependants(&mut self) -> Result<(), SaveError> {
        let schema = self.matching.new;
        let (mut doomed, mut dependants) = (vec![], HashMap::<_, Vec<_>>::new());
        for link in (0..schema.columns.len()).map(ColumnId::new).filter(|&link| self.is_required(link)) {
            let (table, cell, path) = (schema[link].table, self.cells(link), schema.column_path(link));
            let has_default = self.content.program().defaults[link.index()].is_some();
            for place in self.seatings[table.index()].places.iter().filter(|place| place.is_live) {
                let row = (table, place.entity.seat());
                match (cell(place), schema[link].target()) {
                    (Cell::Gone, _) if schema[table].dynamic => doomed.push(row),
                    (Cell::Gone, _) => {
                        return Err(SaveError::unfit(format!(
                            "the link `{path}` of {} leads to a row that is gone, and a fixed table cannot lose the row that needs it; make the link optional, or put the row back",
                            self.name(table, place)
                        )));
                    }
                    (Cell::Default, _) if !has_default => {
                        let row = self.name(table, place);
                        return Err(SaveError::unfit(format!(
                            "{row} has no value for the required link `{path}`; give the link a default, or make it optional"
                        )));
                    }
                    (Cell::Saved(to) | Cell::Starting(to), Some(target)) if schema[target].dynamic => {
                        dependants.entry((target, Entity(to).seat())).or_default().push(row)
                    }
                    _ => {}
                }
            }
        }
        let mut lost: BTreeMap<TableId, usize> = BTreeMap::new();
        while let Some((table, seat)) = doomed.pop() {
            let place = self.seatings[table.index()].places[seat.index()];
            if place.is_live {
                self.seatings[table.index()].drop_row(seat);
                *lost.entry(table).or_default() += usize::from(place.saved.is_some());
                doomed.extend(dependants.remove(&(table, seat)).unwrap_or_default());
            }
        }
        let lost = lost.into_iter().filter(|&(_, rows)| rows > 0);
        self.unknown.extend(lost.map(|(table, rows)| {
            format!(
                "{} of `{}`, with a required link to a row that is gone",
                counted(rows, "row"),
                schema[table].name
            )
        }));
        Ok(())
    }

    fn name(&self, table: TableId, place: &Place) -> String {
        match self.matching.tables[table.index()].zip(place.saved) {
            Some((old, row)) => format!(
                "`{}`",
                printed(self.old, self.old.seats(old).entity_at(row).0, ValueType::Entity(old))
            ),
            None => format!("a new row of `{}`", self.matching.new[table].name),
        }
    }

    /// The new store, still loading, and for each column the cells that need no default.
    fn store(&self) -> Result<(Store, Vec<ColumnData>), SaveError> {
        let schema = &self.content.compiled.schema;
        let seated = schema.tables.iter().zip(&self.seatings).map(|(table, seating)| {
            let seats = Seats::restore(table, seating.occupancy(table.kind, table.dynamic));
            Ok((
                seats.ok_or_else(|| SaveError::unfit(format!("`{}` has too many rows", table.name)))?,
                seating.keys.clone(),
            ))
        });
        let seated = seated.collect::<Result<_, SaveError>>()?;
        let mut store =
            Store::with_seats(schema.clone(), seated).map_err(|error| SaveError::unfit(error.to_string()))?;
        let mut given = vec![];
        for (column, declared) in (0..).map(ColumnId).zip(&schema.columns) {
            let (places, cell) = (&self.seatings[declared.table.index()].places, self.cells(column));
            let mut data = ColumnData::empty(column, places.len());
            for (row, place) in places.iter().enumerate() {
                match if place.is_live { cell(place) } else { Cell::Gone } {
                    Cell::Saved(value) => data.set(row, self.interned(&mut store, declared.ty, value)),
                    Cell::Starting(text) if declared.ty == ValueType::Text => {
                        data.set(row, store.intern(&self.content.data.texts[text as usize]))
                    }
                    Cell::Starting(value) => data.set(row, value),
                    Cell::Gone => data.set(row, 0),
                    Cell::Default => {}
                }
            }
            let mut cells = store.cells_mut(column);
            std::mem::take(&mut data.cells)
                .into_iter()
                .enumerate()
                .for_each(|(row, value)| cells.set(row, value));
            given.push(data);
        }
        schema.table_ids().for_each(|table| store.orient_pairs(table));
        Ok((store, given))
    }

    /// A variable that the save has keeps its value, even if that is unset and the packs give it a starting one.
    fn carry_variables(&self, store: &mut Store) {
        let (old_schema, new_schema) = (self.matching.old, self.matching.new);
        for (new, old) in
            (0..).map(VariableId).zip(&self.matching.variables).filter_map(|(new, old)| Some((new, (*old)?)))
        {
            let (from, to) = (&old_schema[old], &new_schema[new]);
            if to.owner.is_none() {
                store.clear(new, Entity::WORLD);
            }
            for held in self.old.holdings(old) {
                let key = self.convert(held.key, from.shape.key(), to.shape.key());
                let value = self.convert(held.value, from.shape.value(), to.shape.value());
                if let (Some(owner), Some(key), Some(value)) =
                    (self.owner(held.owner, from.owner, to.owner), key, value)
                {
                    let (key, value) = (
                        self.interned(store, to.shape.key(), key),
                        self.interned(store, to.shape.value(), value),
                    );
                    store.hold(new, Holding { owner, key, value, ..held });
                }
            }
        }
    }

    /// Those that no longer fit are listed. A dropped row is nobody to the rest, as a removed one would be.
    fn entries(&mut self, lane: Lane) -> Vec<Entry> {
        let (mut entries, mut misfits) = (vec![], BTreeMap::<_, usize>::new());
        for (_, entry) in self.old.agenda(lane).iter() {
            let old = &self.matching.old[entry.topic];
            let carried =
                self.matching.topics[entry.topic.index()].as_ref().and_then(|&(topic, ref positions)| {
                    let new = &self.matching.new[topic];
                    let values = positions.iter().zip(&new.fields).map(|(&position, &(_, ty))| {
                        self.convert(entry.values[position], old.fields[position].1, ty).or(matches!(
                            ty,
                            ValueType::Entity(_)
                        )
                        .then_some(0))
                    });
                    let owner = self.owner(entry.owner, old.owner, new.owner).unwrap_or_default();
                    Some(Entry { topic, owner, due: entry.due, values: values.collect::<Option<_>>()? })
                });
            match carried {
                Some(entry) => entries.push(entry),
                None => {
                    *misfits.entry(old.name.split_once(' ').map_or("", |(_, event)| event)).or_default() += 1
                }
            }
        }
        let noun = if lane == Lane::Scheduled { "scheduled run" } else { "waiting choice" };
        self.unknown.extend(misfits.into_iter().map(|(event, count)| {
            format!("{} of the event `{event}`, which is gone or has changed", counted(count, noun))
        }));
        entries
    }

    fn moment(&self, old: &Moment) -> Moment {
        let tries = old.tries.iter().filter_map(|&(topic, entity, tries)| {
            let &(new, _) = self.matching.topics[topic.index()].as_ref()?;
            Some((
                new,
                self.owner(entity, self.matching.old[topic].owner, self.matching.new[new].owner)?,
                tries,
            ))
        });
        Moment { tries: tries.collect(), ..*old }
    }
}

//! Carries a world over to packs that have changed.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use fief_store::{ColumnId, Entity, Lane, Moment, Records, Seat, Seats, Store, TableId, ValueType, Word};

use super::cells::{Cell, Sources};
use super::matching::Matching;
use super::names::Names;
use super::packs::Succession;
use super::ranges::Misfits;
use super::records::Provenance;
use super::report::{LoadReport, PackChange};
use super::rows::Comparison;
use super::seating::{Placement, Seating};
use super::writes::Writes;
use super::{Resumed, SaveError, SaveErrorKind, counted};
use crate::content::Loaded;
use crate::content::data::ColumnData;
use crate::exec::printed;
use crate::sim::Game;
use crate::types::Settings;

/// A world as it was saved.
#[derive(Clone, Copy)]
pub struct Past<'a> {
    pub store: &'a Store,
    pub moment: &'a Moment,
    pub records: Option<&'a Records>,
}

pub struct Migration<'a> {
    pub of: &'a Comparison<'a>,
    /// By new table.
    pub seatings: Vec<Seating>,
}

#[derive(Default)]
pub struct Outcome {
    /// What the world loses.
    pub unknown: Vec<String>,
    pub followed_cells: usize,
}

/// `present` is the record of the content.
pub fn migrate(
    content: &Arc<Loaded>,
    present: &Records,
    past: Past,
    settings: &Settings,
) -> Result<Resumed, SaveError> {
    let (old, new) = (&**past.store.schema(), &*content.compiled.schema);
    if old.calendar != new.calendar {
        let (then, now) = (old.calendar, new.calendar);
        return Err(SaveError::unfit(format!(
            "it was played with {then:?}, and these packs have {now:?}; give them its calendar in `pack.toml`"
        )));
    }
    let Succession { successors, joining, changes } =
        past.records.map(|saved| Succession::new(old, saved, new, present)).unwrap_or_default();
    let saved_names = Names::new(past.records.map_or(&[], |saved| &saved.packs), |pack| successors[pack]);
    let matching = &Matching::new(old, new, [&saved_names, &Names::new(&present.packs, Some)]);
    let (writes, successors) = (&Writes::of(content), &successors[..]);
    let of =
        Comparison { content, store: past.store, saved: past.records, present, matching, successors, writes };

    let mut outcome = Outcome { unknown: matching.unknown(past.store), followed_cells: 0 };
    let migrated = Migration::new(&of, &mut outcome.unknown)
        .and_then(|migration| migration.world(content, past.moment, settings, &mut outcome));
    if !outcome.unknown.is_empty() && !settings.drop_unknown {
        let gone = changes.iter().filter(|change| matches!(change, PackChange::Gone(_)));
        let gone: String = gone.map(|change| format!("\n{change}")).collect();
        let message = format!(
            "it holds what has no sure place in these packs:\n  - {}{gone}",
            outcome.unknown.join("\n  - ")
        );
        return Err(SaveError::new(SaveErrorKind::Unknown, message));
    }
    let (mut game, records) = migrated?;
    game.state.exceptions = Arc::new(records.exceptions);
    game.state.store.blobs.clone_from(&past.store.blobs);
    let provenance = Provenance::UnderPacks(game.state.exceptions.clone());
    if !joining.is_empty() {
        game.start(content, |pack| joining.contains(&pack));
    }
    let report = LoadReport {
        dropped: outcome.unknown,
        followed_cells: outcome.followed_cells,
        pack_changes: changes,
    };
    Ok(Resumed { content: content.clone(), game, provenance, report })
}

impl<'a> Migration<'a> {
    fn new(of: &'a Comparison<'a>, unknown: &mut Vec<String>) -> Result<Migration<'a>, SaveError> {
        let tables = of.matching.new.table_ids().zip(of.find_rows(unknown));
        let seatings =
            tables.map(|(table, rows)| Seating::new(of, table, &rows)).collect::<Result<_, _>>()?;
        let mut migration = Migration { of, seatings };
        migration.drop_dependants(unknown).map(|()| migration)
    }

    fn world(
        &self,
        content: &Arc<Loaded>,
        moment: &Moment,
        settings: &Settings,
        outcome: &mut Outcome,
    ) -> Result<(Game, Records), SaveError> {
        let (store, given) = self.store(outcome)?;
        let mut game = super::resume(content, store, &self.moment(moment), settings);
        game.play(content).finish_loading(|column| Some(&given[column.index()]));
        self.forget_faults_of_saved_variables(&mut game);
        if let Some((span, needer)) = game.state.missing_rows().next() {
            let place = game.state.sources.place(span);
            return Err(SaveError::unfit(format!(
                "the default at {place} names a row that is not there, for {needer}"
            )));
        }
        let mut records = self.records(&game.state.store);
        self.carry_variables(&mut game.state.store, &mut records, outcome);
        for lane in [Lane::Scheduled, Lane::Waiting] {
            self.carry_agenda(lane, &mut game, &mut outcome.unknown);
        }
        Ok((game, records))
    }

    /// Every starting value has been worked out, but the save's own value replaces it.
    fn forget_faults_of_saved_variables(&self, game: &mut Game) {
        for (variable, formula) in &self.of.content.program().starting_values {
            if self.of.matching.variables[variable.index()].is_some() {
                let whole = formula.value.span;
                game.state
                    .faults
                    .records
                    .retain(|(span, _), _| span.file != whole.file || whole.to(*span) != whole);
            }
        }
    }

    /// `None` for an enum member or a row that has been dropped. A text stays one of the save's.
    pub fn convert(&self, value: Word, from: ValueType, to: ValueType) -> Option<Word> {
        match (from, to) {
            (ValueType::Entity(old), ValueType::Entity(new)) if value != 0 => {
                let (seats, entity) = (self.of.store.seats(old), Entity(value));
                match seats.row_of(entity) {
                    Some(_) if self.of.matching.new[new].is_archive() => Some(value),
                    Some(_) => self.seatings[new.index()].saved(entity.seat()).map(|entity| entity.0),
                    None => (self.of.matching.new[new].dynamic && seats.has_held(entity)).then_some(value),
                }
            }
            _ => self.of.matching.convert(value, from, to),
        }
    }

    pub fn owner(&self, owner: Entity, old: Option<TableId>, new: Option<TableId>) -> Option<Entity> {
        old.zip(new).map_or(Some(owner), |(old, new)| {
            self.convert(owner.0, ValueType::Entity(old), ValueType::Entity(new)).map(Entity)
        })
    }

    pub fn interned(&self, store: &mut Store, ty: ValueType, value: Word) -> Word {
        if ty == ValueType::Text { store.intern(self.of.store.text(value)) } else { value }
    }

    pub fn is_required(&self, column: ColumnId) -> bool {
        let (schema, column) = (self.of.matching.new, &self.of.matching.new[column]);
        column.link.as_ref().is_some_and(|link| !link.optional) && !schema[column.table].is_archive()
    }

    /// Drops the rows that require one that is not there, and those that require them.
    fn drop_dependants(&mut self, unknown: &mut Vec<String>) -> Result<(), SaveError> {
        let schema = self.of.matching.new;
        let (mut doomed, mut dependants) = (vec![], HashMap::<_, Vec<_>>::new());
        for link in (0..schema.columns.len()).map(ColumnId::new).filter(|&link| self.is_required(link)) {
            let (table, sources, path) =
                (schema[link].table, Sources::new(self, link), schema.column_path(link));
            let has_default = self.of.content.program().defaults[link.index()].is_some();
            for place in self.seatings[table.index()].places.iter().filter(|place| place.is_live) {
                let row = (table, place.entity.seat());
                match (sources.cell(place), schema[link].target()) {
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
        unknown.extend(lost.map(|(table, rows)| {
            format!(
                "{} of `{}`, with a required link to a row that is gone",
                counted(rows, "row"),
                schema[table].name
            )
        }));
        Ok(())
    }

    /// An entity of the save, in backticks.
    pub fn printed(&self, old: TableId, entity: Entity) -> String {
        format!("`{}`", printed(self.of.store, entity.0, ValueType::Entity(old)))
    }

    fn name(&self, table: TableId, place: &Placement) -> String {
        match self.of.matching.tables[table.index()].zip(place.saved) {
            Some((old, row)) => self.printed(old, self.of.store.seats(old).entity_at(row)),
            None => format!("a new row of `{}`", self.of.matching.new[table].name),
        }
    }

    /// The new store, still loading, and for each column the cells that need no default.
    fn store(&self, outcome: &mut Outcome) -> Result<(Store, Vec<ColumnData>), SaveError> {
        let schema = &self.of.content.compiled.schema;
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
        let given = (0..schema.columns.len())
            .map(|column| self.fill(ColumnId::new(column), &mut store, outcome))
            .collect();
        schema.table_ids().for_each(|table| store.orient_pairs(table));
        Ok((store, given))
    }

    /// Gives the marks of the cells that it has filled.
    fn fill(&self, column: ColumnId, store: &mut Store, outcome: &mut Outcome) -> ColumnData {
        let (declared, sources) = (&self.of.matching.new[column], Sources::new(self, column));
        let places = &self.seatings[declared.table.index()].places;
        let (mut data, mut misfits) =
            (ColumnData::empty(column, places.len()), Misfits::new(declared.ty, declared.bounds));
        for (row, place) in places.iter().enumerate() {
            let patched = if place.is_live { sources.patched(place) } else { Some(Cell::Gone) };
            outcome.followed_cells += usize::from(place.is_live && patched.is_some());
            match patched.unwrap_or_else(|| sources.unpatched(place)) {
                Cell::Saved(value) => {
                    let value = misfits.clamp(value, || Some(self.name(declared.table, place)));
                    data.set(row, self.interned(store, declared.ty, value));
                }
                Cell::Starting(text) if declared.ty == ValueType::Text => {
                    data.set(row, store.intern(&self.of.content.data.texts[text as usize]))
                }
                Cell::Starting(value) => data.set(row, value),
                Cell::Gone => data.set(row, 0),
                Cell::Default => {}
            }
        }
        outcome.unknown.extend(misfits.listed(self.of.store, &self.of.matching.new.column_path(column)));
        let mut cells = store.cells_mut(column);
        std::mem::take(&mut data.cells)
            .into_iter()
            .enumerate()
            .for_each(|(row, value)| cells.set(row, value));
        data
    }

    /// What a save of the new world will record of its rows and cells.
    fn records(&self, store: &Store) -> Records {
        let (schema, mut records) = (self.of.matching.new, self.of.present.clone());
        for (table, seating) in schema.table_ids().zip(&self.seatings) {
            let is_in_order = seating.of_starting.iter().zip(0..).all(|(&seat, row)| seat == Some(Seat(row)));
            if !is_in_order && schema[table].relation().is_none() {
                records.exceptions.seats.insert(table, seating.of_starting.clone());
            }
        }
        for (column, declared) in (0..).map(ColumnId).zip(&schema.columns) {
            let sources = Sources::new(self, column);
            for place in self.seatings[declared.table.index()].places.iter().filter(|place| place.is_live) {
                if let Some(start) = sources.exception(place, store, &records) {
                    records.exceptions.cells.insert((column, place.entity.0), start);
                }
            }
        }
        records
    }
}

//! New rows, and keyed rows that are brought back.

use fief_lang::bytecode::Target;
use fief_lang::bytecode::{Effect, Fill};
use fief_lang::program::TemplateId;
use fief_stdlib::FaultKind;
use fief_store::{ColumnId, Entity, TableId, Timer, ValueType, Word};

use super::{Play, State};
use crate::exec::Origin;

type Cells = Vec<(ColumnId, Word)>;

/// A starting row that is being brought back.
struct Return {
    /// Those that first and last had its key.
    first: Entity,
    former: Entity,
    /// The columns in which its data names the row itself.
    own_links: Vec<ColumnId>,
}

impl Play<'_> {
    /// Gives the empty link if the spawn is dropped or cancelled.
    pub(super) fn spawn(&mut self, spawn: &Effect, args: &[Word], origin: Origin) -> Entity {
        let &Effect::Spawn { table, template, ref columns, ref key } = spawn else { return Entity::EMPTY };
        // A default that is a routine may spawn too, so the buffer is taken out.
        let mut cells = std::mem::take(&mut self.state.spare_cells);
        cells.clear();
        for (&column, &value) in columns.iter().zip(args) {
            let value = self.state.new_value(Target::Column(column), 0, None, value, origin);
            cells.extend(value.map(|value| (column, value)));
        }
        let pair = self.state.existing_pair(table, &cells);
        let entity = match (pair, key) {
            (Some(pair), _) => {
                cells.iter().for_each(|&(column, value)| self.state.store.set(column, pair, value));
                pair
            }
            (None, Some(key)) => match self.starting_cells(table, key, &mut cells, origin) {
                Some(row) => self.spawn_anew(table, template, &mut cells, Some(row), origin),
                None => Entity::EMPTY,
            },
            (None, None) => self.spawn_anew(table, template, &mut cells, None, origin),
        };
        self.state.spare_cells = cells;
        let until = args.get(columns.len()).map(|&date| Timer::Until(date));
        if let Some(mark) =
            self.content.compiled.marks.timed[table.index()].filter(|_| until.is_some() || pair.is_some())
        {
            self.state.store.set_variable(mark, entity, until.is_some().into(), until.unwrap_or(Timer::End));
        }
        entity
    }

    /// Adds the cells of a key's data row to those that are given. `None` if the row cannot come back.
    fn starting_cells(
        &mut self,
        table: TableId,
        key: &str,
        cells: &mut Cells,
        origin: Origin,
    ) -> Option<Return> {
        let (data, schema) = (&self.content.data, &self.content.compiled.schema);
        let first = self.state.store.first_keyed(table, key)?;
        let mut row = Return { first, former: self.state.store.last_holder(table, first), own_links: vec![] };
        if self.state.store.seats(table).row_of(row.former).is_some() {
            return None;
        }
        let (starting, given) =
            (data.tables[table.index()].keys.iter().position(|other| other == key)?, cells.len());
        for column in &data.tables[table.index()].columns {
            let is_given = cells[..given].iter().any(|cell| cell.0 == column.column);
            let Some(value) = column.get(starting).filter(|_| !is_given) else { continue };
            let (declared, seat) = (&schema[column.column], Entity(value).seat());
            let value = match declared.ty {
                ValueType::Text => self.state.store.intern(&data.texts[value as usize]),
                ValueType::Entity(target) if value != 0 && (target, seat.index()) == (table, starting) => {
                    row.own_links.push(column.column);
                    0
                }
                ValueType::Entity(target) if value != 0 => match self.starting_row(target, seat.index()) {
                    None if declared.link.as_ref().is_some_and(|link| !link.optional) => {
                        self.state.raise(origin.span, FaultKind::MissingLink, origin.subject, 1);
                        return None;
                    }
                    entity => entity.unwrap_or_default().0,
                },
                _ => value,
            };
            cells.push((column.column, value));
        }
        Some(row)
    }

    /// Who stands for one of the packs' starting rows now, if anyone does.
    fn starting_row(&self, table: TableId, row: usize) -> Option<Entity> {
        let State { store, exceptions, .. } = &*self.state;
        let seat = exceptions
            .seats
            .get(&table)
            .map_or(Some(fief_store::Seat(row as u32)), |seats| *seats.get(row)?)?;
        Some(store.last_holder(table, Entity::new(seat, 0)))
            .filter(|&entity| store.seats(table).is_present(entity))
    }

    fn spawn_anew(
        &mut self,
        table: TableId,
        template: Option<TemplateId>,
        cells: &mut Cells,
        returning: Option<Return>,
        origin: Origin,
    ) -> Entity {
        let (compiled, state) = (&self.content.compiled, &mut *self.state);
        let maker = template.map_or(&compiled.makers[table.index()], |id| &compiled.templates[id.index()]);
        let given = cells.len();
        let is_given = |cells: &Cells, column| cells[..given].iter().any(|cell| cell.0 == column);
        for &(column, ref fill) in &maker.fills {
            match *fill {
                _ if is_given(cells, column) => {}
                Fill::Value(value) => cells.push((column, value)),
                Fill::Symbol(symbol) => cells.push((column, state.context.symbols[symbol.index()])),
                Fill::Routine(_) => {}
            }
        }
        let has_room = state.store.seats(table).count() < state.context.limits.rows;
        let Some(entity) = has_room.then(|| state.store.spawn(table, cells).ok()).flatten() else {
            state.raise(origin.span, FaultKind::TooManyRows, origin.subject, 1);
            return Entity::EMPTY;
        };
        state.context.makers.note(&state.store, table, entity);
        if let Some(Return { first, own_links, .. }) = &returning {
            state.store.hand_on_key(table, *first, entity);
            own_links.iter().for_each(|&link| state.store.set(link, entity, entity.0));
        }
        for (column, fill) in &maker.fills {
            if let (Fill::Routine(kernel), false) = (fill, is_given(cells, *column)) {
                let missing_before = self.state.faults.last_missing.take();
                self.call(kernel, &mut [entity.0], Some((table, entity)));
                if std::mem::replace(&mut self.state.faults.last_missing, missing_before).is_some() {
                    if let Some(Return { first, former, .. }) = returning {
                        self.state.store.take_back_key(table, first, entity, former);
                    }
                    self.state.store.cancel_spawn(table, entity);
                    return Entity::EMPTY;
                }
            }
        }
        self.queue_spawn_hooks(table, entity, origin.span);
        entity
    }
}

impl State {
    /// The row that a relation has for these cells' ends, or the empty link if one of them is nobody.
    pub fn existing_pair(&self, table: TableId, cells: &[(ColumnId, Word)]) -> Option<Entity> {
        let schema = self.store.schema();
        let relation = schema[table].relation()?;
        let end = |link: ColumnId| {
            let entity = Entity(cells.iter().find(|cell| cell.0 == link)?.1);
            self.store.seats(schema[link].target()?).row_of(entity).map(|_| entity)
        };
        match end(relation.from).zip(end(relation.to)) {
            Some((from, to)) => Some(self.store.pair(table, from, to)).filter(|pair| !pair.is_empty()),
            None => Some(Entity::EMPTY),
        }
    }
}

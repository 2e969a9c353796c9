//! Tables, and the entities in them.

use fief_lang::bytecode::{Effect, Target};
use fief_lang::program::Type;
use fief_store::{Row, TableId, Word};

use super::fields::type_of;
use crate::api::World;
use crate::api::lockstep::Action;
use crate::types::{Entity, Table, Value};
use crate::types::{Error, ErrorKind, find};

/// What a spawn with these names comes to. The last is kept, since a host that makes many gives the same names.
pub struct SpawnPlan {
    table: TableId,
    cells: Vec<(String, Type)>,
    effect: Effect,
    words: Vec<Word>,
}

impl World {
    /// Looks up a table or a relation.
    ///
    /// # Errors
    ///
    /// None has this name.
    pub fn table(&self, name: &str) -> Result<Table, Error> {
        Ok(Table { world: self.game.state.context.world, id: self.table_named(name)? })
    }

    /// The one with this [`Table::index`].
    pub fn table_by_index(&self, index: usize) -> Option<Table> {
        let id = self.game.state.store.schema().table_ids().nth(index)?;
        Some(Table { world: self.game.state.context.world, id })
    }

    /// The entity with this [`Entity::id`].
    ///
    /// # Errors
    ///
    /// The table is of another world, or has no such entity now.
    pub fn entity_by_id(&self, table: Table, id: u64) -> Result<Entity, Error> {
        let (table, view) = (self.table_id(table)?, self.game.state.view());
        let stale =
            || format!("no `{}` has the id {id}; it may have been removed", view.store.schema()[table].name);
        view.handle(table, fief_store::Entity(id)).ok_or_else(|| Error::new(ErrorKind::Stale, stale()))
    }

    pub(super) fn table_named(&self, name: &str) -> Result<TableId, Error> {
        let outline = &self.content.program().outline;
        let tables =
            outline.schema.tables.iter().zip(&outline.tables).take_while(|(table, _)| !table.is_archive());
        find(outline, "table", name, tables.map(|(table, declared)| (&*table.name, declared.pack)))
            .map(TableId::new)
    }

    pub(super) fn table_id(&self, table: Table) -> Result<TableId, Error> {
        self.owns(table.world, "table").map(|()| table.id)
    }

    /// The entity with a key.
    ///
    /// # Errors
    ///
    /// The table is of another world, no row has had this key, or its row was removed.
    pub fn entity(&self, table: Table, key: &str) -> Result<Entity, Error> {
        let (id, store) = (self.table_id(table)?, &self.game.state.store);
        let name = &store.schema()[id].name;
        let bits = store
            .keyed(id, key)
            .ok_or_else(|| Error::unknown(&format!("`{name}` with the key"), key, store.keys_by_seat(id)))?;
        let removed = || Error::new(ErrorKind::Stale, format!("`{name}.{key}` was removed"));
        self.game.state.view().handle(id, bits).ok_or_else(removed)
    }

    /// An entity's key, which is empty unless it came from a data file.
    ///
    /// # Errors
    ///
    /// The handle is stale or of another world.
    pub fn key(&self, entity: Entity) -> Result<&str, Error> {
        Ok(self.game.state.store.text(self.game.state.store.key(entity.table, self.alive(entity)?)))
    }

    /// Who is in each row, in the order of [`World::column`]. A hole that a removal has left is `None`.
    ///
    /// # Errors
    ///
    /// The table is of another world.
    pub fn rows(&self, table: Table) -> Result<impl ExactSizeIterator<Item = Option<Entity>>, Error> {
        let (id, view) = (self.table_id(table)?, self.game.state.view());
        let seats = view.store.seats(id);
        Ok((0..seats.rows()).map(move |row| view.handle(id, seats.entity_at(Row(row)))))
    }

    /// The entities that were spawned, or had a column written, since [`World::clear_changes`].
    /// [`World::changes_since`] says more.
    ///
    /// # Errors
    ///
    /// The table is of another world.
    pub fn changed(&self, table: Table) -> Result<impl Iterator<Item = Entity>, Error> {
        let (id, view) = (self.table_id(table)?, self.game.state.view());
        Ok(view.store.changed_rows(id).filter_map(move |bits| view.handle(id, bits)))
    }

    /// From now on, no row counts as changed.
    pub fn clear_changes(&mut self) {
        self.game.state.store.clear_changed_rows();
    }

    /// Adds a row as `spawn` would. Other columns take their defaults, and its `on spawn` events run.
    ///
    /// # Errors
    ///
    /// The table is fixed or full, a column is unknown or given a wrong value, or a required link is missing.
    pub fn spawn(&mut self, table: Table, cells: &[(&str, Value)]) -> Result<Entity, Error> {
        let id = self.dynamic(self.table_id(table)?)?;
        let fits = |plan: &SpawnPlan| {
            plan.table == id && plan.cells.iter().map(|it| &*it.0).eq(cells.iter().map(|it| it.0))
        };
        let mut plan = self.last_spawn.take().filter(fits).map_or_else(|| self.plan_spawn(id, cells), Ok)?;
        plan.words.clear();
        for ((name, ty), (_, value)) in plan.cells.iter().zip(cells) {
            plan.words.push(self.word(value, *ty, name)?);
        }
        let spawned = self
            .carry_out(&plan.effect, &plan.words, |view, word| view.handle(id, fief_store::Entity(word)))?;
        self.last_spawn = Some(plan);
        let name = self.recording.as_ref().map(|_| self.game.state.store.schema()[id].name.to_string());
        self.record_call(|wire| {
            Action::Spawn(
                name.unwrap_or_default(),
                cells.iter().map(|(name, value)| (name.to_string(), wire(value))).collect(),
            )
        });
        spawned.ok_or_else(|| Error::refused("the spawn was dropped; the faults say why"))
    }

    fn plan_spawn(&self, id: TableId, cells: &[(&str, Value)]) -> Result<SpawnPlan, Error> {
        let content = &self.content;
        let (outline, schema) = (&content.program().outline, content.program().schema());
        let (all, mut columns, mut types) = (&schema[id].columns, vec![], vec![]);
        for (name, _) in cells {
            let known =
                all.iter().map(|&column| (&*schema[column].name, outline.columns[column.index()].pack));
            let column = all[find(outline, "column", name, known)?];
            if columns.contains(&column) {
                return Err(Error::wrong_type(format!("`{name}` is given twice")));
            }
            types.push((name.to_string(), type_of(schema, Target::Column(column))));
            columns.push(column);
        }
        for column in all.iter().filter(|column| !columns.contains(column)) {
            let is_required = schema[*column].link.as_ref().is_some_and(|link| !link.optional);
            if is_required && content.program().defaults[column.index()].is_none() {
                return Err(Error::wrong_type(format!("`{}` must be given", schema.column_path(*column))));
            }
        }
        let effect = Effect::Spawn { table: id, template: None, columns: columns.into(), key: None };
        Ok(SpawnPlan { table: id, cells: types, effect, words: vec![] })
    }

    /// Removes an entity as `remove` would, with its `on remove` events and all that cascades from it.
    ///
    /// # Errors
    ///
    /// The handle is stale or of another world, or its table is fixed.
    pub fn remove(&mut self, entity: Entity) -> Result<(), Error> {
        let bits = self.alive(entity)?;
        self.carry_out(&Effect::Remove(self.dynamic(entity.table)?), &[bits.0], |_, _| ())?;
        self.record_call(|wire| Action::Remove(wire(&entity.into())));
        Ok(())
    }

    fn dynamic(&self, table: TableId) -> Result<TableId, Error> {
        match &self.game.state.store.schema()[table] {
            declared if declared.dynamic => Ok(table),
            declared => Err(Error::refused(format!("`{}` is fixed, so no row comes or goes", declared.name))),
        }
    }

    /// Puts an entity under a player's control, or takes it back. The choices that it is asked then wait.
    ///
    /// # Errors
    ///
    /// The handle is stale or of another world.
    pub fn control(&mut self, entity: Entity, is_controlled: bool) -> Result<(), Error> {
        let bits = self.alive(entity)?;
        let target = Target::Variable(self.content.compiled.marks.controlled[entity.table.index()]);
        self.carry_out(&Effect::Write { target, combine: None }, &[bits.0, is_controlled.into()], |_, _| ())?;
        self.record_call(|wire| Action::Control(wire(&entity.into()), is_controlled));
        Ok(())
    }
}

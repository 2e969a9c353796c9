//! Copies of a world: for an interface's thread, for what-ifs, and for finding what has changed.

use std::sync::Arc;

use fief_lang::bytecode::Target;
use fief_store::{ColumnId, Row, Shape, TableId, ValueType, VariableId, Word};
use indexmap::IndexMap;

use super::World;
use crate::exec::View;
use crate::exec::blocks::lock;
use crate::types::{Change, Changes, Entity, Error};

impl Clone for World {
    /// The clone does not [record](World::record).
    fn clone(&self) -> World {
        let (game, provenance) = (self.game.copy(&self.content), self.provenance.clone());
        World {
            eval_state: self.eval_state.clone(),
            is_playing: self.is_playing,
            ..World::from_parts(self.content.clone(), game, provenance, self.report.clone())
        }
    }

    /// Brings a kept copy up to date. It copies only what either world has changed since they were last equal.
    fn clone_from(&mut self, source: &World) {
        if self.is_playing || !Arc::ptr_eq(&self.content, &source.content) {
            return *self = source.clone();
        }
        self.game.refresh_from(&source.game);
        self.eval_state.clone_from(&source.eval_state);
        (self.provenance, self.report) = (source.provenance.clone(), source.report.clone());
        (self.is_playing, self.recording) = (source.is_playing, None);
    }
}

impl World {
    /// Makes any calls through a shared borrow, such as [`World::choices`] or [`World::preview`] from an interface's
    /// thread. They are made on a copy that is [marked as a preview](World::mark_as_preview), so this world never
    /// changes. The copy is kept for the next look: one for each thread that looks at the same time.
    pub fn look<R>(&self, calls: impl FnOnce(&mut World) -> R) -> R {
        let kept = lock(&self.lent).pop();
        let mut copy = kept.map_or_else(
            || self.clone(),
            |mut copy| {
                copy.clone_from(self);
                copy
            },
        );
        copy.mark_as_preview();
        let result = calls(&mut copy);
        lock(&self.lent).push(copy);
        result
    }

    /// For a copy that plays a what-if. From now on [`Call::is_preview`](crate::Call::is_preview) is true in it, so that
    /// the host's effects do nothing outside it.
    pub fn mark_as_preview(&mut self) {
        self.game.state.context.is_preview = true;
    }

    /// What has come and gone since a clone was made or refreshed, and how these columns, variables, lists and maps have
    /// changed. It passes over all that has not been written.
    ///
    /// # Errors
    ///
    /// The two are not clones of one world, or a field is unknown.
    pub fn changes_since(&self, earlier: &World, fields: &[&str]) -> Result<Changes, Error> {
        self.owns(earlier.game.state.context.world, "copy")?;
        let (now, then, mut changes) =
            (self.game.state.view(), earlier.game.state.view(), Changes::default());
        let schema = self.content.program().schema();
        for table in schema.table_ids().filter(|&it| schema[it].dynamic && !schema[it].is_archive()) {
            if !now.store.has_seats_of(then.store, table) {
                changes.spawned.extend(only_in(now, then, table));
                changes.removed.extend(only_in(then, now, table));
            }
        }
        for field in fields {
            match self.target_named(field)? {
                Target::Column(column) => written_cells(now, then, column, &mut changes.written),
                Target::Variable(variable) => written_holdings(now, then, variable, &mut changes.written),
            }
        }
        Ok(changes)
    }
}

fn is_in(view: View, entity: Entity) -> bool {
    view.handle(entity.table, entity.bits) == Some(entity)
}

/// A row that comes or goes has all its columns written.
fn only_in(view: View, other: View, table: TableId) -> Vec<Entity> {
    let seats = view.store.seats(table);
    let rows: Vec<u32> = match view.store.schema()[table].columns.first() {
        Some(&column) => view.store.rows_unlike(other.store, column).flatten().collect(),
        None => (0..seats.rows()).collect(),
    };
    let entities = rows.into_iter().filter_map(|row| view.handle(table, seats.entity_at(Row(row))));
    entities.filter(|&entity| !is_in(other, entity)).collect()
}

fn written_cells(now: View, then: View, column: ColumnId, out: &mut Vec<Change>) {
    let (declared, target) = (&now.store.schema()[column], Target::Column(column));
    for row in now.store.rows_unlike(then.store, column).flatten() {
        let owner = now.store.seats(declared.table).entity_at(Row(row));
        let [before, after] =
            [then, now].map(|view| view.store.comparable(declared.ty, view.store.get(column, owner)));
        if before != after && now.handle(declared.table, owner).is_some_and(|entity| is_in(then, entity)) {
            let [before, after] = [then, now].map(|view| view.held(target, owner, None).0);
            out.push(now.change(target, owner, None).between(before, after));
        }
    }
}

fn written_holdings(now: View, then: View, variable: VariableId, out: &mut Vec<Change>) {
    if now.store.has_holdings_of(then.store, variable) {
        return;
    }
    let (declared, target) = (&now.store.schema()[variable], Target::Variable(variable));
    let (views, key_type) = ([then, now], declared.shape.key());
    // Each store numbers its own texts.
    let mut places: IndexMap<_, [Option<Word>; 2]> = IndexMap::new();
    for (side, view) in views.into_iter().enumerate() {
        for held in view.store.holdings(variable) {
            places.entry((held.owner, view.store.comparable(key_type, held.key))).or_default()[side] =
                Some(held.key);
        }
    }
    places.sort_by_key(|(owner, _), _| owner.seat());
    for ((owner, _), keys) in places {
        let has_stayed = |table| now.handle(table, owner).is_some_and(|entity| is_in(then, entity));
        let has_keys = !matches!(declared.shape, Shape::Single(_));
        let absent = if key_type == ValueType::Text { Some(u32::MAX.into()) } else { keys[0].or(keys[1]) };
        let [before, after] =
            [0, 1].map(|side| views[side].held(target, owner, keys[side].or(absent).filter(|_| has_keys)));
        if before != after && declared.owner.is_none_or(has_stayed) {
            let side = usize::from(keys[0].is_none());
            let key = keys[side].filter(|_| has_keys).map(|key| views[side].value(key, key_type));
            out.push(Change { until: after.1, ..now.change(target, owner, key) }.between(before.0, after.0));
        }
    }
}

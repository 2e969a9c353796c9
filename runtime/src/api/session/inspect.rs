//! All that a world holds about one entity, and its schema.

use fief_store::{Entity, Entry, Lane, Shape, TableId, ValueType, VariableId};

use super::Session;
use crate::api::eval::wrong_expression;
use crate::content::Loaded;
use crate::content::explain::shape_name;
use crate::exec::printed_variable;
use crate::sim::State;
use crate::types::Diagnostics;

impl Session {
    /// An entity's name, and then its columns, variables, marks, scheduled events and waiting choices,
    /// each as a name and a value. With no code, it is the world's own.
    ///
    /// # Errors
    ///
    /// The code has a mistake, or gives no entity.
    pub fn inspect(&mut self, code: &str) -> Result<Vec<(String, String)>, Diagnostics> {
        let (content, game) = (&*self.world.content, &self.world.game);
        if code.trim().is_empty() {
            let facts =
                [("today", game.state.today().to_string()), ("seed", game.state.context.seed.to_string())];
            return Ok(facts
                .into_iter()
                .map(|(name, value)| (name.into(), value))
                .chain(held_by(content, &game.state, None, Entity::WORLD))
                .collect());
        }
        let (word, ty) = self.world.evaluation().value(code)?;
        let (content, game) = (&*self.world.content, &self.world.game);
        let ValueType::Entity(table) = ty else {
            return Err(wrong_expression(
                &game.state,
                "this is no entity",
                "name one, as in `Town[0]`; a value prints by itself",
            ));
        };
        let (schema, entity) = (game.state.store.schema(), Entity(word));
        let mut facts = vec![("entity".to_string(), game.state.print(word, ty))];
        if game.state.store.seats(table).row_of(entity).is_some() {
            let columns =
                schema[table].columns.iter().map(|&id| (&schema[id], game.state.store.get(id, entity)));
            facts.extend(
                columns.map(|(column, word)| (column.name.to_string(), game.state.print(word, column.ty))),
            );
            facts.extend(held_by(content, &game.state, Some(table), entity));
        }
        Ok(facts)
    }

    /// Each table's name and count of rows, and its columns, collections and variables as they are declared.
    /// The world's own variables come last, if it has any.
    pub fn schema(&self) -> Vec<(String, usize, Vec<String>)> {
        let (schema, store) = (self.world.content.program().schema(), &self.world.game.state.store);
        let variables = |owner| {
            let own = schema.variables.iter().filter(move |variable| variable.owner == owner);
            own.map(|variable| format!("var {}: {}", variable.name, shape_name(schema, variable.shape)))
        };
        let tables = schema.table_ids().map(|table| {
            let columns = schema[table].columns.iter().map(|&id| {
                let mark = if schema[id].link.as_ref().is_some_and(|link| link.optional) { "?" } else { "" };
                format!("{}: {}{mark}", schema[id].name, schema.type_name(schema[id].ty))
            });
            let links = schema.columns.iter().filter(|link| link.target() == Some(table));
            let collections = links.filter_map(|link| {
                Some(format!("{} (of {})", link.link.as_ref()?.collection.as_ref()?, schema[link.table].name))
            });
            let members = columns.chain(collections).chain(variables(Some(table))).collect();
            (schema[table].name.to_string(), store.seats(table).count() as usize, members)
        });
        let world: Vec<String> = variables(None).collect();
        tables.chain((!world.is_empty()).then(|| ("the world".into(), 1, world))).collect()
    }
}

fn held_by(content: &Loaded, state: &State, table: Option<TableId>, owner: Entity) -> Vec<(String, String)> {
    let schema = state.store.schema();
    let variables = (0..schema.variables.len()).map(VariableId::new).filter(|&id| schema[id].owner == table);
    let declared = content.program().schema().variables.len();
    // An entity's unset variables, and the engine's unset marks, would only be noise.
    let set = variables.filter(|&id| {
        let is_shown = id.index() < declared || matches!(schema[id].shape, Shape::Single(_));
        table.is_none() && id.index() < declared
            || is_shown && state.store.holdings_of(id, owner).next().is_some()
    });
    let mut facts: Vec<_> = set
        .map(|id| {
            let value = printed_variable(&state.store, id, owner);
            let is_mark = id.index() >= declared && schema[id].shape == Shape::Single(ValueType::Flag);
            (
                schema[id].name.to_string(),
                value.strip_prefix("true ").filter(|_| is_mark).unwrap_or(&value).to_string(),
            )
        })
        .collect();
    for lane in [Lane::Scheduled, Lane::Waiting] {
        let entries = state.store.agenda(lane).iter().map(|(_, entry)| entry);
        facts.extend(entries.filter_map(|entry| entry_about(state, lane, entry, table, owner)));
    }
    facts
}

/// If it is the entity's own, or a choice that the entity is asked.
fn entry_about(
    state: &State,
    lane: Lane,
    entry: &Entry,
    table: Option<TableId>,
    entity: Entity,
) -> Option<(String, String)> {
    let topic = &state.store.schema()[entry.topic];
    let is_own = (topic.owner, entry.owner) == (table, entity);
    let is_asked = lane == Lane::Waiting
        && crate::sim::events::asked(entry) == entity
        && table.is_some_and(|table| topic.fields[1].1 == ValueType::Entity(table));
    let (first, last) = if lane == Lane::Waiting { (crate::sim::events::ENGINES_FIELDS, 1) } else { (0, 0) };
    let fields =
        topic.fields.iter().zip(&entry.values).take(entry.values.len().saturating_sub(last)).skip(first);
    let fields = fields.map(|((name, ty), &word)| format!(", {name}: {}", state.print(word, *ty)));
    let on = topic
        .owner
        .filter(|_| !is_own)
        .map(|table| format!(", on {}", state.print(entry.owner.0, ValueType::Entity(table))));
    let when = if lane == Lane::Waiting { "until" } else { "for" };
    (is_own || is_asked).then(|| {
        let details: String = on.into_iter().chain(fields).collect();
        (topic.name.to_string(), format!("{when} {}{details}", state.print(entry.due, ValueType::Date)))
    })
}

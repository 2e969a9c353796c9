//! All that a world holds about one entity, and its schema.

use fief_store::{Entity, Entry, Lane, Shape, TableId, ValueType, VariableId};

use super::Session;
use crate::diagnostics::Diagnostics;
use crate::explain::shape_name;
use crate::game::Game;
use crate::trial::wrong_expression;

impl Session {
    /// An entity's name, and then its columns, variables, marks, scheduled events and waiting choices,
    /// each as a name and a value. With no code, it is the world's own.
    ///
    /// # Errors
    ///
    /// The code has a mistake, or gives no entity.
    pub fn inspect(&mut self, code: &str) -> Result<Vec<(String, String)>, Diagnostics> {
        let game = &mut self.world.game;
        if code.trim().is_empty() {
            let facts = [("today", game.facts.today.to_string()), ("seed", game.facts.seed.to_string())];
            return Ok(facts
                .into_iter()
                .map(|(name, value)| (name.into(), value))
                .chain(game.held_by(None, Entity::WORLD))
                .collect());
        }
        let (word, ty) = self.world.conversation.value(game, code)?;
        let ValueType::Entity(table) = ty else {
            return Err(wrong_expression(
                game,
                "this is no entity",
                "name one, as in `Town[0]`; a value prints by itself",
            ));
        };
        let (schema, entity) = (game.store.schema(), Entity(word));
        let mut facts = vec![("entity".to_string(), game.print(word, ty))];
        if game.store.seats(table).row_of(entity).is_some() {
            let columns = schema[table].columns.iter().map(|&id| (&schema[id], game.store.get(id, entity)));
            facts
                .extend(columns.map(|(column, word)| (column.name.to_string(), game.print(word, column.ty))));
            facts.extend(game.held_by(Some(table), entity));
        }
        Ok(facts)
    }

    /// Each table's name and count of rows, and its columns, collections and variables as they are declared.
    /// The world's own variables come last, if it has any.
    pub fn schema(&self) -> Vec<(String, usize, Vec<String>)> {
        let (schema, store) = (self.world.game.content.program().schema(), &self.world.game.store);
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

impl Game {
    fn held_by(&self, table: Option<TableId>, owner: Entity) -> Vec<(String, String)> {
        let schema = self.store.schema();
        let variables =
            (0..schema.variables.len()).map(VariableId::new).filter(|&id| schema[id].owner == table);
        let declared = self.content.program().schema().variables.len();
        // An entity's unset variables, and the engine's unset marks, would only be noise.
        let set = variables.filter(|&id| {
            table.is_none() && id.index() < declared || self.store.holdings_of(id, owner).next().is_some()
        });
        let mut facts: Vec<_> = set
            .map(|id| {
                let value = self.print_variable(id, owner);
                let is_mark = id.index() >= declared && schema[id].shape == Shape::Single(ValueType::Flag);
                (
                    schema[id].name.to_string(),
                    value.strip_prefix("true ").filter(|_| is_mark).unwrap_or(&value).to_string(),
                )
            })
            .collect();
        for lane in [Lane::Scheduled, Lane::Waiting] {
            let entries = self.store.agenda(lane).iter().map(|(_, entry)| entry);
            facts.extend(entries.filter_map(|entry| self.entry_about(lane, entry, (table, owner))));
        }
        facts
    }

    /// If it is the entity's own, or a choice that the entity is asked.
    fn entry_about(
        &self,
        lane: Lane,
        entry: &Entry,
        (table, entity): (Option<TableId>, Entity),
    ) -> Option<(String, String)> {
        let topic = &self.store.schema()[entry.topic];
        let is_own = (topic.owner, entry.owner) == (table, entity);
        let is_asked = lane == Lane::Waiting
            && crate::events::asked(entry) == entity
            && table.is_some_and(|table| topic.fields[1].1 == ValueType::Entity(table));
        let fields = topic.fields.iter().zip(&entry.values).skip(if lane == Lane::Waiting {
            crate::events::ENGINES_FIELDS
        } else {
            0
        });
        let fields = fields.map(|((name, ty), &word)| format!(", {name}: {}", self.print(word, *ty)));
        let on = topic
            .owner
            .filter(|_| !is_own)
            .map(|table| format!(", on {}", self.print(entry.owner.0, ValueType::Entity(table))));
        let when = if lane == Lane::Waiting { "until" } else { "for" };
        (is_own || is_asked).then(|| {
            let details: String = on.into_iter().chain(fields).collect();
            (topic.name.to_string(), format!("{when} {}{details}", self.print(entry.due, ValueType::Date)))
        })
    }
}

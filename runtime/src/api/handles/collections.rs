//! Collections, relations, lists and maps.

use fief_lang::bytecode::{Effect, Target};
use fief_lang::program::Type;
use fief_lang::qualified::bare;
use fief_store::{Shape, TableId};

use super::fields::type_of;
use crate::api::World;
use crate::api::lockstep::Action;
use crate::exec::Source;
use crate::types::{Entity, Error, ErrorKind, Table, Value, WorldId};

/// What a script's `for` can go through, in one world: the rows that link to an entity, those that a relation pairs it
/// with, a list or a map.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Collection {
    world: WorldId,
    owner: Option<TableId>,
    source: Source,
}

impl World {
    /// Looks up `"Country.locations"`, or a list or map of the world's such as `"wonders"`.
    ///
    /// # Errors
    ///
    /// None has this name.
    pub fn collection(&self, path: &str) -> Result<Collection, Error> {
        let (table, name) = path.split_once('.').map_or((None, path), |(table, name)| (Some(table), name));
        let (owner, schema) =
            (table.map(|it| self.table_named(it)).transpose()?, self.content.program().schema());
        let all = Source::all(schema, owner);
        let fitting = all.iter().filter(|(_, known)| *known == name || bare(known) == name);
        match fitting.collect::<Vec<_>>()[..] {
            [&(source, _)] => Ok(Collection { world: self.game.state.context.world, owner, source }),
            [] => Err(Error::unknown("collection, list or map", name, all.iter().map(|(_, known)| *known))),
            [(_, first), (_, second), ..] => {
                Err(Error::new(ErrorKind::UnknownName, format!("`{name}` could be `{first}` or `{second}`")))
            }
        }
    }

    fn holder(&self, collection: Collection, owner: Option<Entity>) -> Result<fief_store::Entity, Error> {
        self.owns(collection.world, "collection")?;
        self.owner(collection.owner, owner, "this collection")
    }

    /// Its entities, or a map's keys if they are entities, in the order of a script's `for`.
    ///
    /// # Errors
    ///
    /// A handle is stale or of another world, the entity is of another table, or the keys are no entities.
    pub fn members(
        &self,
        collection: Collection,
        owner: impl Into<Option<Entity>>,
    ) -> Result<impl Iterator<Item = Entity>, Error> {
        let (owner, view) = (self.holder(collection, owner.into())?, self.game.state.view());
        let table = Type::of(collection.source.member_type(view.store.schema())).table();
        let table = table
            .ok_or_else(|| Error::wrong_type("this map's keys are no entities; use `entries`".into()))?;
        let members = collection.source.members(view.store, owner).into_iter();
        Ok(members.filter_map(move |member| view.handle(table, fief_store::Entity(member))))
    }

    /// A map's keys in order, each with its value. Any other collection gives each member with `true`.
    ///
    /// # Errors
    ///
    /// A handle is stale or of another world, or the entity is of another table.
    pub fn entries(
        &self,
        collection: Collection,
        owner: impl Into<Option<Entity>>,
    ) -> Result<impl Iterator<Item = (Value, Value)>, Error> {
        let (owner, view) = (self.holder(collection, owner.into())?, self.game.state.view());
        let (source, ty) = (collection.source, collection.source.member_type(view.store.schema()));
        Ok(source.members(view.store, owner).into_iter().map(move |key| match source {
            Source::Variable(id) => {
                (view.value(key, ty), view.held(Target::Variable(id), owner, Some(key)).0)
            }
            _ => (view.value(key, ty), Value::Flag(true)),
        }))
    }

    /// Writes a map's entry, which zero drops. For a list the value is a flag: whether the key is to be a member.
    ///
    /// # Errors
    ///
    /// As for [`World::entries`]; or the key or value does not fit, or it is neither a list nor a map.
    pub fn set_entry(
        &mut self,
        collection: Collection,
        owner: impl Into<Option<Entity>>,
        key: impl Into<Value>,
        value: impl Into<Value>,
    ) -> Result<(), Error> {
        let (entity, key, value, content) = (owner.into(), key.into(), value.into(), self.content.clone());
        let (owner, schema) = (self.holder(collection, entity)?, content.program().schema());
        let Source::Variable(id) = collection.source else {
            return Err(Error::refused(
                "this collection follows from links; set those, or spawn or remove a pair",
            ));
        };
        let path = schema.variable_path(id);
        let mut args = vec![owner.0, self.word(&key, Type::of(schema[id].shape.key()), &path)?];
        let effect = match (schema[id].shape, &value) {
            (Shape::List(_), Value::Flag(true)) => Effect::Insert(id),
            (Shape::List(_), Value::Flag(false)) => Effect::Delete(id),
            (Shape::List(_), _) => {
                return Err(Error::wrong_type(format!("`{path}` is a list, so give `true` or `false`")));
            }
            _ => {
                args.push(self.word(&value, type_of(schema, Target::Variable(id)), &path)?);
                Effect::WriteEntry { map: id, combine: None }
            }
        };
        self.carry_out(&effect, &args, |_, _| ())?;
        self.record_call(|wire| Action::SetEntry(path, [&entity.into(), &key, &value].map(wire)));
        Ok(())
    }

    /// A relation's row for two entities, in either order if it is `between`.
    ///
    /// # Errors
    ///
    /// A handle is stale or of another world, the table is no relation, or an entity is not of its end's table.
    pub fn pair(&self, relation: Table, from: Entity, to: Entity) -> Result<Option<Entity>, Error> {
        let (id, view) = (self.table_id(relation)?, self.game.state.view());
        let (schema, name) = (view.store.schema(), &view.store.schema()[id].name);
        let ends =
            schema[id].relation().ok_or_else(|| Error::wrong_type(format!("`{name}` is no relation")))?;
        let end = |link: fief_store::ColumnId, entity| self.owner(schema[link].target(), Some(entity), name);
        Ok(view.handle(id, view.store.pair(id, end(ends.from, from)?, end(ends.to, to)?)))
    }
}

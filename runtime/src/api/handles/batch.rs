//! Many changes that settle once.

use super::{Collection, Field};
use crate::api::World;
use crate::types::{Entity, Error, FieldType, Table, Value};

/// A world within [`World::batch`]. Each call is as the world's own, and the events that it sets off run at once.
pub struct Batch<'a> {
    world: &'a mut World,
    is_half_played: bool,
}

impl World {
    /// Makes many changes as one loop of a script would: removals are carried out, and grouped tables are put in order,
    /// only at the end. A call that fails leaves the others standing.
    ///
    /// # Errors
    ///
    /// Those of `work`, or the world is half-played.
    pub fn batch<T, E: From<Error>>(
        &mut self,
        work: impl FnOnce(&mut Batch) -> Result<T, E>,
    ) -> Result<T, E> {
        self.check_whole().map_err(Error::from)?;
        // Until it has settled it counts as half-played, in case `work` panics.
        (self.is_playing, self.is_in_batch) = (true, true);
        let (recorded, mut batch) = (self.recorded(), Batch { world: self, is_half_played: false });
        let outcome = work(&mut batch);
        (self.is_playing, self.is_in_batch) = (batch.is_half_played, false);
        self.record_as_batch(recorded);
        self.play(|game, content| game.settle(content)).map_err(Error::from)?;
        outcome
    }
}

impl Batch<'_> {
    pub(in crate::api) fn call<R>(&mut self, call: impl FnOnce(&mut World) -> R) -> R {
        self.world.is_playing = std::mem::replace(&mut self.is_half_played, true);
        let result = call(self.world);
        self.is_half_played = std::mem::replace(&mut self.world.is_playing, true);
        result
    }

    /// # Errors
    ///
    /// As for [`World::spawn`].
    pub fn spawn(&mut self, table: Table, cells: &[(&str, Value)]) -> Result<Entity, Error> {
        self.call(|world| world.spawn(table, cells))
    }

    /// # Errors
    ///
    /// As for [`World::remove`].
    pub fn remove(&mut self, entity: Entity) -> Result<(), Error> {
        self.call(|world| world.remove(entity))
    }

    /// # Errors
    ///
    /// As for [`World::set`].
    pub fn set<T: FieldType>(
        &mut self,
        field: Field<T>,
        owner: impl Into<Option<Entity>>,
        value: T,
    ) -> Result<(), Error> {
        self.call(|world| world.set(field, owner, value))
    }

    /// # Errors
    ///
    /// As for [`World::set_entry`].
    pub fn set_entry(
        &mut self,
        collection: Collection,
        owner: impl Into<Option<Entity>>,
        key: impl Into<Value>,
        value: impl Into<Value>,
    ) -> Result<(), Error> {
        self.call(|world| world.set_entry(collection, owner, key, value))
    }
}

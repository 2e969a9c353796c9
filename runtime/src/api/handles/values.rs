//! Checks the entities and values that a host hands in, and turns them into a store's words.

use fief_lang::program::Type;
use fief_store::{TableId, ValueType, Word};

use crate::api::World;
use crate::types::{Entity, Error, ErrorKind, Value, find};

impl World {
    /// The entity, if it is alive in this world.
    pub(crate) fn alive(&self, entity: Entity) -> Result<fief_store::Entity, Error> {
        self.owns(entity.world, "entity")?;
        let table = &self.game.state.store.schema()[entity.table].name;
        let stale =
            || Error::new(ErrorKind::Stale, format!("the `{table}` of seat {} was removed", entity.seat()));
        match self.game.state.view().handle(entity.table, entity.bits) {
            Some(own) if own == entity => Ok(entity.bits),
            Some(_) => Err(Error::of_other_clone("entity")),
            None => Err(stale()),
        }
    }

    /// The owner of `what`, which belongs to this table, or without one to the world.
    pub(in crate::api) fn owner(
        &self,
        table: Option<TableId>,
        entity: Option<Entity>,
        what: &str,
    ) -> Result<fief_store::Entity, Error> {
        let (schema, bits) =
            (self.game.state.store.schema(), entity.map(|entity| self.alive(entity)).transpose()?);
        let name = |table: Option<TableId>| {
            table.map_or("the world".into(), |table| format!("a `{}`", schema[table].name))
        };
        match entity.map(|entity| entity.table) {
            given if given == table => Ok(bits.unwrap_or(fief_store::Entity::WORLD)),
            given => {
                Err(Error::wrong_type(format!("`{what}` is for {}, not for {}", name(table), name(given))))
            }
        }
    }

    /// A value as `what` stores it.
    pub(super) fn word(&mut self, value: &Value, ty: Type, what: &str) -> Result<Word, Error> {
        match (value, ty.value) {
            (Value::Text(text), ValueType::Text) => Ok(self.game.state.store.intern(text)),
            _ => self.word_unless_text(value, ty, what),
        }
    }

    /// A type as a script writes it, such as `num` or `Country?`.
    pub(in crate::api) fn type_named(&self, written: &str) -> Result<Type, Error> {
        use ValueType::{Date, Duration, Flag, Int, Num, Text};
        let (schema, name) = (self.game.state.store.schema(), written.trim_end_matches('?'));
        let enums = (0..schema.enums.len()).map(|id| ValueType::Enum(fief_store::EnumId::new(id)));
        let all = [Int, Num, Flag, Date, Duration, Text]
            .into_iter()
            .chain(enums)
            .chain(schema.table_ids().map(ValueType::Entity));
        let all: Vec<_> = all.map(|ty| (schema.type_name(ty).to_string(), ty)).collect();
        let found = all
            .iter()
            .find(|(known, ty)| known == name && (name == written || matches!(ty, ValueType::Entity(_))));
        let found = found.map(|&(_, value)| Type { value, optional: name != written });
        found.ok_or_else(|| Error::unknown("type", written, all.iter().map(|(known, _)| &**known)))
    }

    pub(super) fn word_unless_text(&self, value: &Value, ty: Type, what: &str) -> Result<Word, Error> {
        let schema = self.game.state.store.schema();
        Ok(match (value, ty.value) {
            (&Value::Int(int), ValueType::Int) => int as Word,
            (&Value::Int(int), ValueType::Num) => (int as f64).to_bits(),
            (&Value::Num(num), ValueType::Num) if num.is_finite() => num.to_bits(),
            (&Value::Flag(flag), ValueType::Flag) => flag.into(),
            (Value::Date(date), ValueType::Date) => {
                let lacked = || {
                    Error::wrong_type(format!(
                        "`{what}` cannot hold {date}, which is no day of this world's calendar"
                    ))
                };
                date.day_in(schema.calendar).ok_or_else(lacked)?.word()
            }
            (Value::Text(name), ValueType::Enum(id)) => {
                let outline = &self.content.program().outline;
                let members = schema[id].members.iter().zip(&outline.origins.members[id.index()]);
                let known = members.map(|(member, origin)| (&**member, origin.pack));
                find(outline, &format!("`{}` called", schema[id].name), name, known)? as Word
            }
            (Value::Entity(None), ValueType::Entity(_)) if ty.optional => 0,
            (&Value::Entity(entity @ Some(_)), ValueType::Entity(table)) => {
                self.owner(Some(table), entity, what)?.0
            }
            _ => {
                let needed = schema.type_name(ty.value);
                return Err(Error::wrong_type(format!(
                    "`{what}` is of type `{needed}`, and cannot hold {value:?}"
                )));
            }
        })
    }
}

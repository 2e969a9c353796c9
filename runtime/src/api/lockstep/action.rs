//! A host's calls as plain data, by names and ids, which mean the same in any world of the same packs.

use fief_lang::program::Type;
use fief_store::{Schema, ValueType, Word};
use serde::{Deserialize, Serialize};

use crate::api::World;
use crate::api::eval::DayHook;
use crate::types::{Entity, Error, ErrorKind, Value};

/// The order of variants and fields is part of the format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    Fire(String, Wire, Vec<(String, Wire)>),
    Answer(u64, String),
    Control(Wire, bool),
    /// With the owner and the value.
    Set(String, [Wire; 2]),
    /// With the owner, the key and the value.
    SetEntry(String, [Wire; 3]),
    Spawn(String, Vec<(String, Wire)>),
    Remove(Wire),
    /// It brings what earlier lines have left, which no save holds.
    Eval {
        code: String,
        lets: Vec<Let>,
        declarations: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Wire {
    Int(i64),
    Num(f64),
    Flag(bool),
    Date((i16, u8, u8)),
    Text(String),
    /// With its table's name.
    Entity(Option<(String, u64)>),
}

/// Its entity may have gone, so it holds the bits and no [`Wire`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Let {
    name: String,
    ty: String,
    word: Word,
    text: String,
}

impl Wire {
    /// The entity must be of this schema's world.
    pub fn of(value: &Value, schema: &Schema) -> Wire {
        match value {
            &Value::Int(int) => Wire::Int(int),
            &Value::Num(num) => Wire::Num(num),
            &Value::Flag(flag) => Wire::Flag(flag),
            Value::Date(date) => Wire::Date(date.parts()),
            Value::Text(text) => Wire::Text(text.clone()),
            Value::Entity(entity) => {
                Wire::Entity(entity.map(|it| (schema[it.table].name.to_string(), it.id())))
            }
        }
    }
}

impl Action {
    pub fn fire(
        event: &str,
        on: Option<Entity>,
        args: &[(&str, Value)],
        wire: &dyn Fn(&Value) -> Wire,
    ) -> Action {
        let args = args.iter().map(|(name, value)| (name.to_string(), wire(value)));
        Action::Fire(event.into(), wire(&on.into()), args.collect())
    }
}

fn borrowed(named: &[(String, Wire)], values: Vec<Value>) -> Vec<(&str, Value)> {
    named.iter().map(|(name, _)| name.as_str()).zip(values).collect()
}

impl World {
    fn value_of(&self, wire: &Wire) -> Result<Value, Error> {
        Ok(match wire {
            &Wire::Int(int) => int.into(),
            &Wire::Num(num) => num.into(),
            &Wire::Flag(flag) => flag.into(),
            &Wire::Date((year, month, day)) => {
                let lacked =
                    || Error::wrong_type(format!("{year}-{month}-{day} is no day of this world's calendar"));
                self.date(year, month, day).ok_or_else(lacked)?.into()
            }
            Wire::Text(text) => text.as_str().into(),
            Wire::Entity(None) => Value::Entity(None),
            Wire::Entity(Some((name, id))) => {
                let table =
                    self.type_named(name)?.table().and_then(|table| self.table_by_index(table.index()));
                self.entity_by_id(table.ok_or_else(|| Error::unknown("table", name, []))?, *id)?.into()
            }
        })
    }

    fn owner_by_wire(&self, wire: &Wire) -> Result<Option<Entity>, Error> {
        let Value::Entity(entity) = self.value_of(wire)? else {
            return Err(Error::wrong_type("an entity is needed".into()));
        };
        Ok(entity)
    }

    fn entity_by_wire(&self, wire: &Wire) -> Result<Entity, Error> {
        self.owner_by_wire(wire)?.ok_or_else(|| Error::wrong_type("an entity is needed".into()))
    }

    fn values_of(&self, named: &[(String, Wire)]) -> Result<Vec<Value>, Error> {
        named.iter().map(|(_, wire)| self.value_of(wire)).collect()
    }

    fn lets(&self) -> Vec<Let> {
        let store = &self.game.state.store;
        let lets = self.eval_state.lets().map(|(local, word)| {
            let Type { value, optional } = local.ty;
            let ty = format!("{}{}", store.schema().type_name(value), if optional { "?" } else { "" });
            let (word, text) = if value == ValueType::Text { (0, store.text(word)) } else { (word, "") };
            Let { name: local.name.to_string(), ty, word, text: text.into() }
        });
        lets.collect()
    }

    fn bind_all(&mut self, lets: &[Let]) -> Result<(), Error> {
        for Let { name, ty, word, text } in lets {
            let (ty, store) = (self.type_named(ty)?, &mut self.game.state.store);
            let is_sound = match ty.value {
                ValueType::Flag => *word <= 1,
                ValueType::Date => store.schema().calendar.has(*word),
                ValueType::Duration => *word as u32 <= 2,
                ValueType::Enum(id) => *word < store.schema()[id].members.len() as Word,
                _ => true,
            };
            if !is_sound {
                return Err(Error::new(
                    ErrorKind::Damaged,
                    format!("`{name}` has a value that its type cannot"),
                ));
            }
            self.eval_state.bind(
                name,
                ty,
                if ty.value == ValueType::Text { store.intern(text) } else { *word },
            );
        }
        Ok(())
    }

    pub(in crate::api) fn action_of_line(&self, code: &str) -> Action {
        let declarations = self.eval_state.declarations().map(String::from).collect();
        Action::Eval { code: code.into(), lets: self.lets(), declarations }
    }

    /// Makes the call. A replay has a hook for the days of a line, and may ask what has fired.
    pub(super) fn perform(&mut self, action: &Action, hook: Option<DayHook>) -> Result<(), Error> {
        match action {
            Action::Fire(event, on, args) => {
                self.fire(self.event(event)?, self.owner_by_wire(on)?, &borrowed(args, self.values_of(args)?))
            }
            Action::Answer(id, option) => {
                self.check_whole()?;
                self.choice_by_id(*id).and_then(|choice| self.answer(&choice, option))
            }
            Action::Control(entity, is_controlled) => {
                self.control(self.entity_by_wire(entity)?, *is_controlled)
            }
            Action::Set(field, [owner, value]) => {
                self.set(self.field(field)?, self.owner_by_wire(owner)?, self.value_of(value)?)
            }
            Action::SetEntry(path, [owner, key, value]) => self.set_entry(
                self.collection(path)?,
                self.owner_by_wire(owner)?,
                self.value_of(key)?,
                self.value_of(value)?,
            ),
            Action::Spawn(table, cells) => {
                self.spawn(self.table(table)?, &borrowed(cells, self.values_of(cells)?)).map(drop)
            }
            Action::Remove(entity) => self.remove(self.entity_by_wire(entity)?),
            Action::Eval { code, lets, declarations } => {
                let (own_lets, own) = (self.lets(), std::mem::take(&mut self.eval_state));
                let outcome = self.bind_all(lets).and_then(|()| {
                    self.evaluate(|evaluation| evaluation.prepare(&declarations.join("\n"), |_| {}))?;
                    let line = self.evaluate(|evaluation| evaluation.prepare(code, |_| {}))?;
                    if hook.is_none() && line.counts_runs() {
                        return Err(Error::refused(
                            "a command cannot ask `fired`, which starts from 0 for a player who joins",
                        ));
                    }
                    Ok(self.run_line(self.recording.is_some().then(|| action.clone()), line, hook)?)
                });
                self.eval_state = own;
                // Their texts may have been freed meanwhile.
                self.bind_all(&own_lets).and(outcome)
            }
        }
    }
}

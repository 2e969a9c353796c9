//! What a game does with a [`World`] between days: handles, cells, entities and events.

mod choices;
mod entities;
mod error;
mod events;
mod fields;
mod value;

pub use choices::{Choice, ChoiceOption};
pub use entities::Table;
pub use error::{Error, ErrorKind};
pub use events::{Decision, Event};
use fief_lang::bytecode::Effect;
use fief_store::Word;
pub use fields::{Cell, Field};
pub use value::{Entity, FieldType, Value};

use crate::effects::Origin;
use crate::game::Game;
use crate::machine::Texts;
use crate::world::World;
use crate::world_id::WorldId;

impl World {
    fn owns(&self, id: WorldId, handle: &str) -> Result<(), Error> {
        if id == self.game.facts.world {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::OtherWorld,
            format!("this {handle} is of another world; look it up in this one"),
        ))
    }

    /// Does what a script's statement would, and settles. `then` sees a spawn's entity before that.
    fn carry_out<R>(
        &mut self,
        effect: &Effect,
        args: &[Word],
        then: impl FnOnce(&Game, Word) -> R,
    ) -> Result<R, Error> {
        Ok(self.play(|World { game, .. }| {
            let word = game.apply(
                effect,
                args,
                Origin { span: game.host_span, culprit: None, texts: &Texts::default() },
            );
            let result = then(game, word);
            game.settle();
            result
        })?)
    }
}

//! What a game does with a [`World`] between days: handles, cells, entities and events.

mod choices;
mod decisions;
mod entities;
mod events;
mod fields;
mod values;

pub use choices::{Choice, ChoiceOption};
pub use decisions::{Candidate, Decision};
pub use entities::Table;
pub use events::Event;
use fief_lang::bytecode::Effect;
use fief_store::Word;
pub use fields::{Cell, Field};

use super::World;
use crate::exec::{Effects, Origin, Texts, View};
use crate::types::{Error, ErrorKind, WorldId};

impl World {
    fn owns(&self, id: WorldId, handle: &str) -> Result<(), Error> {
        if id == self.game.state.context.world {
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
        then: impl FnOnce(View, Word) -> R,
    ) -> Result<R, Error> {
        Ok(self.play(|game, content| {
            let origin = Origin { span: game.state.host_span, subject: None, texts: &Texts::default() };
            let word = game.play(content).apply(effect, args, origin);
            let result = then(game.state.view(), word);
            game.settle(content);
            result
        })?)
    }
}

//! What a game does with a [`World`] between days: handles, cells, entities and events.

mod batch;
mod choices;
mod collections;
mod decisions;
mod entities;
mod events;
mod fields;
mod queries;
mod values;

pub use batch::Batch;
pub use choices::{Choice, ChoiceOption};
pub use collections::Collection;
pub use decisions::{Candidate, Decision};
pub(super) use entities::SpawnPlan;
pub use events::Event;
use fief_lang::bytecode::Effect;
use fief_store::Word;
pub use fields::{Cell, Field};
pub use queries::Query;

use super::World;
use crate::exec::{Effects, Origin, Texts, View};
use crate::types::{Error, ErrorKind, WorldId};

impl World {
    pub(super) fn owns(&self, id: WorldId, handle: &str) -> Result<(), Error> {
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
        let is_in_batch = self.is_in_batch;
        Ok(self.play(|game, content| {
            let origin = Origin { span: game.state.host_span, subject: None, texts: &Texts::default() };
            let word = game.play(content).apply(effect, args, origin);
            let result = then(game.state.view(), word);
            if is_in_batch {
                let (events, mut play) = game.events_in(content);
                events.empty_queue(&mut play);
            } else {
                game.settle(content);
            }
            result
        })?)
    }
}

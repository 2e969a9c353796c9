//! Questions about events that leave no trace in the world.

use fief_lang::bytecode::slot;
use fief_lang::program::EventId;
use fief_store::{Entity, Entry};

use super::Refusal;
use crate::game::Game;

/// An option's label, and why it is closed.
type Offer = (String, Option<Refusal>);

impl Game {
    /// Events that are refused meanwhile work out their reasons.
    pub fn explaining<R>(&mut self, work: impl FnOnce(&mut Game) -> R) -> R {
        let explained = std::mem::replace(&mut self.trial.explains, true);
        let result = work(self);
        self.trial.explains = explained;
        result
    }

    /// What would stop a decision if it were fired now.
    pub fn would_refuse(&mut self, event: EventId, owner: Entity) -> Option<Refusal> {
        let content = self.content.clone();
        let check = content.compiled[event].check.as_ref()?;
        self.looking(|game| {
            let mut occasion = game.occasion(event, owner, &[]);
            occasion.set(slot::TRY, game.facts.history.next_try(event, owner));
            game.call_routine(check, &mut occasion, None).err()
        })
    }

    /// A waiting choice's story and options, unless it is bound to be dropped. While a decision's head
    /// does not hold, all are closed.
    pub fn look_at_choice(&mut self, event: EventId, entry: &Entry) -> Option<(Vec<String>, Vec<Offer>)> {
        let content = self.content.clone();
        self.looking(|game| {
            let mut occasion = game.resumed(event, entry);
            game.check_presence(&occasion, None).ok()?;
            let head = game.check_choice(&mut occasion);
            let story = game.hear(&content.compiled[event].story, &mut occasion);
            let options = content.compiled[event].options.iter().enumerate().map(|(position, option)| {
                (
                    game.hear(&option.label, &mut occasion).concat(),
                    head.clone().and_then(|()| game.open_option(&mut occasion, position)).err(),
                )
            });
            Some((story, options.collect()))
        })
    }
}

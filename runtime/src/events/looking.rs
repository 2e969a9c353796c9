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
        self.trial.explains = true;
        let result = work(self);
        self.trial.explains = false;
        result
    }

    /// The faults that it meets, and the turns that it takes, do not count.
    fn looking<R>(&mut self, event: EventId, look: impl FnOnce(&mut Game) -> R) -> R {
        let (faults, turns) =
            (std::mem::take(&mut self.faults), self.events.tallies[event.index()].turns_today);
        let result = self.explaining(look);
        (self.faults, self.events.tallies[event.index()].turns_today) = (faults, turns);
        result
    }

    /// What would stop a decision if it were fired now.
    pub fn would_refuse(&mut self, event: EventId, owner: Entity) -> Option<Refusal> {
        let content = self.content.clone();
        let check = content.compiled[event].check.as_ref()?;
        self.looking(event, |game| {
            let mut occasion = game.occasion(event, owner, &[]);
            occasion.set(slot::TRY, game.facts.history.next_try(event, owner));
            game.call_routine(check, &mut occasion, None).err()
        })
    }

    /// A waiting choice's story and options, unless it is bound to be dropped.
    pub fn look_at_choice(&mut self, event: EventId, entry: &Entry) -> Option<(Vec<String>, Vec<Offer>)> {
        let content = self.content.clone();
        self.looking(event, |game| {
            let mut occasion = game.resumed(event, entry);
            game.check_presence(&occasion, None).ok()?;
            let story = game.hear(&content.compiled[event].story, &mut occasion);
            let options = content.compiled[event].options.iter().enumerate().map(|(position, option)| {
                (
                    game.hear(&option.label, &mut occasion).concat(),
                    game.open_option(&mut occasion, position).err(),
                )
            });
            Some((story, options.collect()))
        })
    }
}

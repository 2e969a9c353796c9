//! Options, and choices that wait for a player.

use fief_lang::bytecode::slot;
use fief_lang::program::EventId;
use fief_store::{Entity, Entry, Lane, Ticket};

use super::{Occasion, Refusal};
use crate::game::Game;

/// A waiting choice holds the try and the one who is asked before its kept locals.
pub const ENGINES_FIELDS: usize = 2;

pub fn asked(choice: &Entry) -> Entity {
    Entity(choice.values[1])
}

impl Game {
    /// Checks an option's conditions, and leaves its weight in the occasion.
    pub fn open_option(&mut self, occasion: &mut Occasion, option: usize) -> Result<(), Refusal> {
        let content = self.content.clone();
        self.call_routine(&content.compiled[occasion.event].options[option].gate, occasion, Some(option))
            .map(drop)
    }

    pub fn take_option(&mut self, occasion: &mut Occasion, option: usize) {
        let content = self.content.clone();
        self.note_option(occasion, option);
        self.events.queue.enter(occasion.event);
        let _ =
            self.call_routine(&content.compiled[occasion.event].options[option].body, occasion, Some(option));
    }

    pub(super) fn take_if_open(&mut self, occasion: &mut Occasion, option: usize) -> Result<(), Refusal> {
        self.open_option(occasion, option)?;
        self.take_option(occasion, option);
        Ok(())
    }

    /// If no open option has a weight above 0, the first is taken.
    pub(super) fn take_by_weight(&mut self, occasion: &mut Occasion) {
        let mut best: Option<(Option<i64>, usize)> = None;
        for option in 0..self.content.compiled[occasion.event].options.len() {
            if self.open_option(occasion, option).is_ok() {
                let score = self
                    .draw_score(occasion, self.content.compiled[occasion.event].options[option].draw_site);
                if best.is_none_or(|(best, _)| score > best) {
                    best = Some((score, option));
                }
            }
        }
        if let Some((_, option)) = best {
            self.take_option(occasion, option);
        }
    }

    pub(super) fn wait(&mut self, occasion: &mut Occasion) {
        let Some(topic) = self.content.compiled[occasion.event].waiting else { return };
        let values = [&[occasion.get(slot::TRY), occasion.get(slot::ASKED)], occasion.kept()].concat();
        let entry = Entry { topic, owner: occasion.owner(), due: occasion.get(slot::TIMEOUT), values };
        self.store.agenda_mut(Lane::Waiting).add(entry);
        self.note_wait(occasion);
    }

    pub fn time_out_choices(&mut self) {
        self.take_due(Lane::Waiting, |game, event, entry| {
            let mut occasion = game.resumed(event, &entry);
            if game.still_stands(&mut occasion) {
                game.note_resumed(&occasion, "times out");
                game.take_by_weight(&mut occasion);
            }
            game.recycle(occasion.values);
        });
    }

    pub fn oldest_choice(&self, event: EventId) -> Option<Ticket> {
        let topic = self.content.compiled[event].waiting?;
        self.store
            .agenda(Lane::Waiting)
            .iter()
            .find(|(_, entry)| entry.topic == topic)
            .map(|(ticket, _)| ticket)
    }

    /// A closed option leaves the choice waiting.
    pub fn answer(&mut self, event: EventId, ticket: Ticket, option: usize) -> Result<(), Refusal> {
        let Some(entry) = self.store.agenda(Lane::Waiting).get(ticket).cloned() else { return Ok(()) };
        let mut occasion = self.resumed(event, &entry);
        let stands = self.still_stands(&mut occasion);
        if stands {
            self.open_option(&mut occasion, option)?;
        }
        self.store.agenda_mut(Lane::Waiting).take(ticket);
        if stands {
            self.note_resumed(&occasion, "is answered");
            self.take_option(&mut occasion, option);
        }
        self.empty_queue();
        Ok(())
    }

    pub fn resumed(&mut self, event: EventId, entry: &Entry) -> Occasion {
        let mut occasion = self.occasion(event, entry.owner, &entry.values[ENGINES_FIELDS..]);
        occasion.set(slot::TRY, entry.values[0]);
        occasion
    }

    /// Drops a choice whose entities have gone.
    fn still_stands(&mut self, occasion: &mut Occasion) -> bool {
        let presence = self.check_presence(occasion, None);
        presence.map_err(|refusal| self.drop_event(occasion, refusal, true)).is_ok()
    }
}

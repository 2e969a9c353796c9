//! Questions about events that leave no trace in the world.

use fief_lang::bytecode::slot;
use fief_lang::program::EventId;
use fief_store::{Entity, Entry};

use super::{Events, Refusal, check_presence};
use crate::sim::{Play, Savepoint};

/// An option's label, and why it is closed.
type Offer = (String, Option<Refusal>);

impl Events {
    /// Events that are refused meanwhile work out their reasons.
    pub fn explaining<R>(&mut self, work: impl FnOnce(&mut Events) -> R) -> R {
        let explained = std::mem::replace(&mut self.explains, true);
        let result = work(self);
        self.explains = explained;
        result
    }

    /// Runs events' routines only to see what they say. Their faults do not count, and nothing hears of them.
    pub fn looking<R>(&mut self, play: &mut Play, look: impl FnOnce(&mut Events, &mut Play) -> R) -> R {
        use std::mem::take;
        let state = &mut *play.state;
        let set_aside = (
            take(&mut state.faults),
            take(&mut state.watches),
            take(&mut state.said),
            take(&mut state.narrates),
        );
        let savepoint = Savepoint::new(state, self);
        let result = self.explaining(|events| look(events, play));
        let state = &mut *play.state;
        savepoint.roll_back(state, self);
        (state.faults, state.watches, state.said, state.narrates) = set_aside;
        result
    }

    /// What would stop a decision if it were fired now.
    pub fn would_refuse(&mut self, play: &mut Play, event: EventId, owner: Entity) -> Option<Refusal> {
        let content = play.content;
        let check = content.compiled[event].check.as_ref()?;
        self.looking(play, |events, play| {
            let mut occasion = events.occasion(play, event, owner, &[]);
            occasion.set(slot::TRY, play.state.context.history.next_try(event, owner));
            events.call_routine(play, check, &mut occasion, None).err()
        })
    }

    /// A waiting choice's story and options, unless it is bound to be dropped. While a decision's head
    /// does not hold, all are closed.
    pub fn look_at_choice(
        &mut self,
        play: &mut Play,
        event: EventId,
        entry: &Entry,
    ) -> Option<(Vec<String>, Vec<Offer>)> {
        let content = play.content;
        self.looking(play, |events, play| {
            let mut occasion = events.resumed(play, event, entry);
            check_presence(play, &occasion, None).ok()?;
            let head = events.check_choice(play, &mut occasion);
            let story = events.hear(play, &content.compiled[event].story, &mut occasion);
            let options = content.compiled[event].options.iter().enumerate().map(|(position, option)| {
                (
                    events.hear(play, &option.label, &mut occasion).concat(),
                    head.clone().and_then(|()| events.open_option(play, &mut occasion, position)).err(),
                )
            });
            Some((story, options.collect()))
        })
    }
}

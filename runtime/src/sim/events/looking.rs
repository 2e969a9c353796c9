//! Questions about events that leave no trace in the world.

use fief_lang::bytecode::{Kernel, slot};
use fief_lang::plan;
use fief_lang::program::EventId;
use fief_store::{Entity, Entry, Word};

use super::{Events, Occasion, Refusal, Words, check_presence};
use crate::sim::{Play, Savepoint};

/// How a decision, a candidate or an option is offered to a player.
#[derive(PartialEq)]
pub enum Standing {
    Open,
    Closed(Refusal),
    Hidden,
}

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

    /// Whether the routine that checks a `shown when`, if there is one, stops.
    pub fn hides(
        &mut self,
        play: &mut Play,
        shown: Option<&Kernel>,
        occasion: &mut Occasion,
        option: Option<usize>,
    ) -> bool {
        shown.is_some_and(|shown| {
            matches!(self.call_routine(play, shown, occasion, option), Err(Refusal::Stopped { .. }))
        })
    }

    /// Whether a player is not offered an option at all.
    pub fn hides_option(&mut self, play: &mut Play, occasion: &mut Occasion, option: usize) -> bool {
        let (content, event) = (play.content, occasion.event);
        content.program()[event].options[option].disabled
            || self.hides(
                play,
                content.compiled[event].options[option].shown.as_ref(),
                occasion,
                Some(option),
            )
    }

    /// As if it were fired now.
    fn standing(
        &mut self,
        play: &mut Play,
        event: EventId,
        owner: Entity,
        targets: &[Word],
        [shown, check]: [Option<&Kernel>; 2],
    ) -> Standing {
        let mut occasion = self.occasion(play, event, owner, targets);
        occasion.set(slot::TRY, play.state.context.history.next_try(event, owner));
        let is_hidden = self.hides(play, shown, &mut occasion, None);
        let standing = match check
            .filter(|_| !is_hidden)
            .map(|check| self.call_routine(play, check, &mut occasion, None))
        {
            None if is_hidden => Standing::Hidden,
            Some(Err(refusal)) => Standing::Closed(refusal),
            _ => Standing::Open,
        };
        self.recycle(occasion.values);
        standing
    }

    /// One candidate of a decision, as it is offered, with its story.
    pub fn look_at_offer(
        &mut self,
        play: &mut Play,
        event: EventId,
        owner: Entity,
        targets: &[Word],
    ) -> (Standing, Words) {
        let (content, code) = (play.content, &play.content.compiled[event]);
        let compile =
            || plan::compile_offer(content.program(), &content.compiled, event, content.optimisations);
        let story = code.offer.get_or_init(|| compile().map(Box::new)).as_deref().unwrap_or(&code.story);
        self.looking(play, |events, play| {
            let standing =
                events.standing(play, event, owner, targets, [code.shown.as_ref(), code.check.as_ref()]);
            let mut occasion = events.occasion(play, event, owner, targets);
            occasion.set(slot::TRY, play.state.context.history.next_try(event, owner));
            (standing, events.hear(play, story, &mut occasion))
        })
    }

    /// One with targets is open if any of its candidates is.
    pub fn look_at_decision(&mut self, play: &mut Play, event: EventId, owner: Entity) -> Standing {
        let code = &play.content.compiled[event];
        let whole = [code.shown.as_ref(), code.check.as_ref()];
        self.looking(play, |events, play| {
            let Some(shared) = &code.targets else { return events.standing(play, event, owner, &[], whole) };
            match events.standing(play, event, owner, &[], [shared.shown.as_ref(), Some(&shared.check)]) {
                Standing::Open => {}
                standing => return standing,
            }
            let attempt = play.state.context.history.next_try(event, owner);
            let has_open = events.candidates(play, event, owner, attempt).map(|all| {
                all.iter()
                    .any(|(targets, _)| events.standing(play, event, owner, targets, whole) == Standing::Open)
            });
            match has_open {
                Ok(true) => Standing::Open,
                Ok(false) => Standing::Closed(Refusal::NoCandidate),
                Err(refusal) => Standing::Closed(refusal),
            }
        })
    }

    pub fn look_at_candidates(
        &mut self,
        play: &mut Play,
        event: EventId,
        owner: Entity,
    ) -> Result<Vec<(Vec<Word>, Standing)>, Refusal> {
        let code = &play.content.compiled[event];
        let whole = [code.shown.as_ref(), code.check.as_ref()];
        self.looking(play, |events, play| {
            let all =
                events.candidates(play, event, owner, play.state.context.history.next_try(event, owner))?;
            Ok(all
                .iter()
                .map(|(targets, _)| (targets.into(), events.standing(play, event, owner, targets, whole)))
                .collect())
        })
    }

    /// A waiting choice's story and options, unless it is bound to be dropped. While a decision's head
    /// does not hold, all are closed.
    pub fn look_at_choice(
        &mut self,
        play: &mut Play,
        event: EventId,
        entry: &Entry,
    ) -> Option<(Words, Vec<(Words, Standing)>)> {
        let content = play.content;
        self.looking(play, |events, play| {
            let mut occasion = events.resumed(play, event, entry);
            check_presence(play, &occasion, None).ok()?;
            let head = events.check_choice(play, &mut occasion);
            let story = events.hear(play, &content.compiled[event].story, &mut occasion);
            let options = content.compiled[event].options.iter().enumerate().map(|(position, option)| {
                let standing =
                    match head.clone().and_then(|()| events.open_option(play, &mut occasion, position)) {
                        Ok(()) => Standing::Open,
                        Err(_) if events.hides_option(play, &mut occasion, position) => Standing::Hidden,
                        Err(refusal) => Standing::Closed(refusal),
                    };
                (events.hear(play, &option.label, &mut occasion), standing)
            });
            Some((story, options.collect()))
        })
    }
}

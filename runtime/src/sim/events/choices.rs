//! Options, and choices that wait for a player.

use fief_lang::bytecode::slot;
use fief_lang::program::{EventId, HeadClause, LocalId, StmtKind};
use fief_lang::source::Span;
use fief_stdlib::FaultKind;
use fief_store::{Entity, Entry, Lane, Ticket, Word};

use super::chronicle::{note_resumed, note_wait};
use super::{Events, Occasion, Refusal, check_finite, check_presence, draw_score};
use crate::sim::Play;

/// A waiting choice holds the try and the one who is asked before its kept locals. After them it holds whether
/// its listeners have run.
pub const ENGINES_FIELDS: usize = 2;

pub fn asked(choice: &Entry) -> Entity {
    Entity(choice.values[1])
}

impl Events {
    /// Checks an option's conditions, and leaves its weight in the occasion.
    pub fn open_option(
        &mut self,
        play: &mut Play,
        occasion: &mut Occasion,
        option: usize,
    ) -> Result<(), Refusal> {
        let content = play.content;
        if content.program()[occasion.event].options[option].disabled {
            return Err(Refusal::Disabled);
        }
        self.call_routine(
            play,
            &content.compiled[occasion.event].options[option].gate,
            occasion,
            Some(option),
        )
        .map(drop)
    }

    pub fn take_option(&mut self, play: &mut Play, occasion: &mut Occasion, option: usize) {
        let content = play.content;
        self.note_option(play, occasion, option);
        occasion.taken = Some(option);
        play.state.queue.enter(occasion.event);
        let _ = self.call_routine(
            play,
            &content.compiled[occasion.event].options[option].body,
            occasion,
            Some(option),
        );
    }

    pub(super) fn take_if_open(
        &mut self,
        play: &mut Play,
        occasion: &mut Occasion,
        option: usize,
    ) -> Result<(), Refusal> {
        self.open_option(play, occasion, option)?;
        self.take_option(play, occasion, option);
        Ok(())
    }

    /// If no open option has a weight above 0, the first is taken.
    pub(super) fn take_by_weight(&mut self, play: &mut Play, occasion: &mut Occasion) {
        let (options, mut best) = (&play.content.compiled[occasion.event].options, None);
        for (option, code) in options.iter().enumerate() {
            if self.open_option(play, occasion, option).is_ok() {
                let is_alone = best.is_none() && option + 1 == options.len();
                let score = if is_alone { None } else { draw_score(play, occasion, code.draw_site) };
                if best.is_none_or(|(best, _)| score > best) {
                    best = Some((score, option));
                }
            }
        }
        if let Some((_, option)) = best {
            self.take_option(play, occasion, option);
        }
    }

    pub(super) fn wait(&mut self, play: &mut Play, occasion: &mut Occasion) {
        let Some(topic) = play.content.compiled[occasion.event].waiting else { return };
        if let Err(refusal) = check_finite(play.content, occasion.event, occasion.kept()) {
            let event = &play.content.program()[occasion.event];
            let (span, subject) = (
                place_of_kept(play, occasion.event, &refusal),
                event.table.map(|table| (table, occasion.owner())),
            );
            play.state.raise(span, FaultKind::KeptNotFinite, subject, 1);
            return self.drop_event(play, occasion, refusal, true);
        }
        let values = [&[occasion.get(slot::TRY), occasion.get(slot::ASKED)], occasion.kept(), &[0]].concat();
        let entry = Entry { topic, owner: occasion.owner(), due: occasion.get(slot::TIMEOUT), values };
        play.state.store.add_to_agenda(Lane::Waiting, entry);
        note_wait(play, occasion);
    }

    pub fn time_out_choices(&mut self, play: &mut Play) {
        self.take_due(play, Lane::Waiting, |events, play, event, entry| {
            let mut occasion = events.resumed(play, event, &entry);
            if let Err(refusal) = events.check_choice(play, &mut occasion) {
                events.drop_event(play, &mut occasion, refusal, true);
            } else {
                note_resumed(play, &occasion, "times out");
                events.take_by_weight(play, &mut occasion);
                events.end_choice(play, &mut occasion, &entry);
            }
            events.recycle(occasion.values);
        });
    }

    fn end_choice(&mut self, play: &mut Play, occasion: &mut Occasion, choice: &Entry) {
        self.run_after(play, occasion);
        // Only a choice from a save of format 1 has had its listeners.
        if choice.values.last() == Some(&0) {
            self.queue_listeners(play, occasion);
        }
    }

    /// A closed option leaves the choice waiting. If the choice is dropped instead, this gives the reason.
    pub fn answer(
        &mut self,
        play: &mut Play,
        event: EventId,
        ticket: Ticket,
        option: usize,
    ) -> Result<Option<Refusal>, Refusal> {
        let Some(entry) = play.state.store.agenda(Lane::Waiting).get(ticket).cloned() else {
            return Ok(None);
        };
        let mut occasion = self.resumed(play, event, &entry);
        let standing = self.check_choice(play, &mut occasion);
        if standing.is_ok() {
            self.open_option(play, &mut occasion, option)?;
        }
        play.state.store.take_from_agenda(Lane::Waiting, ticket);
        if let Err(refusal) = &standing {
            self.drop_event(play, &mut occasion, refusal.clone(), true);
        } else {
            note_resumed(play, &occasion, "is answered");
            self.take_option(play, &mut occasion, option);
            self.end_choice(play, &mut occasion, &entry);
        }
        self.empty_queue(play);
        Ok(standing.err())
    }

    pub fn resumed(&mut self, play: &mut Play, event: EventId, entry: &Entry) -> Occasion {
        let mut occasion = self.occasion(play, event, entry.owner, &entry.values[ENGINES_FIELDS..]);
        occasion.set(slot::TRY, entry.values[0]);
        occasion
    }

    /// Refuses if a choice's entities have gone, or it is that of a decision whose head must still hold and does not.
    pub fn check_choice(&mut self, play: &mut Play, occasion: &mut Occasion) -> Result<(), Refusal> {
        check_presence(play, occasion, None)?;
        let content = play.content;
        let recheck = content.compiled[occasion.event].recheck.as_ref();
        recheck.map_or(Ok(()), |head| self.call_routine(play, head, occasion, None).map(drop))
    }

    /// Works out the fields of a saved choice that are new `let`s of its head. Gives the first that cannot be had.
    pub fn work_out_lets(
        &mut self,
        play: &mut Play,
        event: EventId,
        choice: &mut Entry,
        missing: &[usize],
    ) -> Result<(), usize> {
        let content = play.content;
        let (declared, code) = (&content.program()[event], &content.compiled[event]);
        let first = ENGINES_FIELDS + declared.params;
        let of_head = first..first + declared.head_lets().count();
        let kernel = match (missing.iter().find(|field| !of_head.contains(field)), &code.missing_lets) {
            (Some(&field), _) => return Err(field),
            (None, Some(kernel)) => kernel,
            (None, None) => return Ok(()),
        };
        let mut occasion = self.resumed(play, event, choice);
        // One at a time, so that a fault is known to be that one's.
        for field in of_head.filter(|field| missing.contains(field)) {
            occasion.values.truncate(slot::KEPT as usize + code.kept.len());
            occasion
                .values
                .extend((ENGINES_FIELDS..).take(code.kept.len()).map(|other| Word::from(other == field)));
            let has_no_fault = self.looking(play, |events, play| {
                events.call_routine(play, kernel, &mut occasion, None).is_ok()
                    && play.state.faults.records.is_empty()
            });
            if !has_no_fault || check_finite(play.content, event, occasion.kept()).is_err() {
                return Err(field);
            }
            choice.values[field] = occasion.kept()[field - ENGINES_FIELDS];
        }
        Ok(())
    }
}

/// Where the `let` that is not finite gets its value.
fn place_of_kept(play: &Play, id: EventId, refusal: &Refusal) -> Span {
    let (event, kept) = (&play.content.program()[id], &play.content.compiled[id].kept);
    let is_wanted =
        |local: &LocalId| matches!(*refusal, Refusal::NotFinite(position) if kept[position] == *local);
    let of_head = event.head.iter().find_map(|clause| match clause {
        HeadClause::Let(local, value) if is_wanted(local) => Some(value.span),
        _ => None,
    });
    let mut of_effects = event
        .effects
        .iter()
        .filter(|statement| matches!(&statement.kind, StmtKind::Let(local, _) if is_wanted(local)));
    of_head.or(of_effects.next().map(|statement| statement.span)).unwrap_or(event.span)
}

pub fn oldest_choice(play: &Play, event: EventId) -> Option<Ticket> {
    let topic = play.content.compiled[event].waiting?;
    play.state
        .store
        .agenda(Lane::Waiting)
        .iter()
        .find(|(_, entry)| entry.topic == topic)
        .map(|(ticket, _)| ticket)
}

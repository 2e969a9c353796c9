//! Events that a host fires, or asks about.

use fief_lang::program::EventId;
use fief_store::Word;

use crate::api::lockstep::Action;
use crate::api::preview::Previewing;
use crate::api::{World, why};
use crate::sim::events::{Cause, Refusal, players_reason};
use crate::types::{Entity, Explanation, Preview, Value, WorldId};
use crate::types::{Error, find};

/// An event of one world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    pub(in crate::api) world: WorldId,
    pub(in crate::api) id: EventId,
}

impl World {
    /// Looks up an event.
    ///
    /// # Errors
    ///
    /// None has this name.
    pub fn event(&self, name: &str) -> Result<Event, Error> {
        let program = self.content.program();
        let names = program.events.iter().map(|event| (&*event.name, event.origin.pack));
        Ok(Event {
            world: self.game.state.context.world,
            id: EventId::new(find(&program.outline, "event", name, names)?),
        })
    }

    /// The entity, and the parameters in their order.
    pub(super) fn arguments(
        &mut self,
        event: Event,
        on: Option<Entity>,
        args: &[(&str, Value)],
    ) -> Result<(fief_store::Entity, Vec<Word>), Error> {
        self.owns(event.world, "event")?;
        let content = self.content.clone();
        let declared = &content.program()[event.id];
        let (owner, params) =
            (self.owner(declared.table, on, &declared.name)?, &declared.locals[..declared.params]);
        if let Some((name, _)) = args.iter().find(|(name, _)| params.iter().all(|param| param.name != *name))
        {
            return Err(Error::unknown("parameter", name, params.iter().map(|param| &*param.name)));
        }
        let words = params.iter().map(|param| {
            let mut given = args.iter().filter(|(name, _)| *name == param.name);
            match (given.next(), given.next()) {
                (Some((name, value)), None) => self.word(value, param.ty, name),
                _ => Err(Error::wrong_type(format!("`{}` needs `{}` once", declared.name, param.name))),
            }
        });
        Ok((owner, words.collect::<Result<_, _>>()?))
    }

    /// Runs an event now, with all that follows from it. An event of the world takes `None`.
    ///
    /// # Errors
    ///
    /// A handle or an argument is wrong, or the event's head, `once` or `cooldown` stops it. A decision is also
    /// stopped while its choice waits.
    pub fn fire(
        &mut self,
        event: Event,
        on: impl Into<Option<Entity>>,
        args: &[(&str, Value)],
    ) -> Result<(), Error> {
        let on = on.into();
        let (owner, words) = self.arguments(event, on, args)?;
        let outcome = self.play(|game, content| {
            game.attempt(content, |events, play| {
                let mut occasion = events.occasion(play, event.id, owner, &words);
                events.run_event(play, &mut occasion, Cause::Fired, None)
            })
        })?;
        outcome.map_err(|refusal| Error::refused(self.reason(event.id, refusal)))?;
        let name = self.content.program()[event.id].name.clone();
        self.record_call(|wire| Action::fire(&name, on, args, wire));
        Ok(())
    }

    /// What `preview` prints: the event's text, and what it and each option would change. Nothing changes,
    /// and no roll to come is shown.
    ///
    /// # Errors
    ///
    /// A handle or an argument is wrong.
    pub fn preview(
        &mut self,
        event: Event,
        on: impl Into<Option<Entity>>,
        args: &[(&str, Value)],
    ) -> Result<Vec<String>, Error> {
        self.preview_tree(event, on, args).map(|preview| preview.lines())
    }

    /// The same as data, for a tooltip.
    ///
    /// # Errors
    ///
    /// A handle or an argument is wrong.
    pub fn preview_tree(
        &mut self,
        event: Event,
        on: impl Into<Option<Entity>>,
        args: &[(&str, Value)],
    ) -> Result<Preview, Error> {
        let (owner, words) = self.arguments(event, on.into(), args)?;
        Ok(self.play(|game, content| {
            let mut preview = Previewing::new(game, content);
            let occasion = preview.events.occasion(&mut preview.play, event.id, owner, &words);
            preview.of_event(occasion)
        })?)
    }

    /// What `why` prints, as a tree: each clause of the event's head, down to the values. Nothing changes.
    ///
    /// # Errors
    ///
    /// A handle or an argument is wrong.
    pub fn why(
        &mut self,
        event: Event,
        on: impl Into<Option<Entity>>,
        args: &[(&str, Value)],
    ) -> Result<Explanation, Error> {
        let (owner, words) = self.arguments(event, on.into(), args)?;
        Ok(self.play(|game, content| {
            let (events, mut play) = game.events_in(content);
            let occasion = events.occasion(&mut play, event.id, owner, &words);
            why::of_event(events, &mut play, occasion)
        })?)
    }

    pub(super) fn reason(&self, event: EventId, refusal: Refusal) -> String {
        players_reason(&self.content, &self.game.state, event, &refusal)
    }
}

//! Events that a host fires, and decisions.

use fief_lang::program::{EventId, Timing};
use fief_store::Word;

use crate::api::World;
use crate::api::preview::Preview;
use crate::sim::events::{Cause, Refusal, explain_refusal};
use crate::types::{Entity, Value, WorldId};
use crate::types::{Error, find};

/// An event of one world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    world: WorldId,
    id: EventId,
}

/// An `on demand` event, as it stands for one entity.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Decision {
    /// To be given to [`World::fire`] or [`World::preview`].
    pub event: Event,
    /// The event's name.
    pub name: String,
    /// Why it cannot be taken now: the script's own reason, if it gives one.
    pub closed: Option<String>,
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
    fn arguments(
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
        let (owner, words) = self.arguments(event, on.into(), args)?;
        let outcome = self.play(|game, content| {
            game.attempt(content, |events, play| {
                let mut occasion = events.occasion(play, event.id, owner, &words);
                events.run_event(play, &mut occasion, Cause::Fired, None)
            })
        })?;
        outcome.map_err(|refusal| Error::refused(self.reason(event.id, refusal)))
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
        let (owner, words) = self.arguments(event, on.into(), args)?;
        Ok(self.play(|game, content| {
            let mut preview = Preview::new(game, content);
            let occasion = preview.events.occasion(&mut preview.play, event.id, owner, &words);
            preview.of_event(occasion)
        })?)
    }

    /// An entity's decisions, or with `None` the world's, in event order. Nothing changes.
    ///
    /// # Errors
    ///
    /// The handle is stale or of another world.
    pub fn decisions(&mut self, of: impl Into<Option<Entity>>) -> Result<Vec<Decision>, Error> {
        self.check_whole()?;
        let (of, content) = (of.into(), self.content.clone());
        let (table, program) = (of.map(|entity| entity.table), content.program());
        let (owner, world) = (self.owner(table, of, "a decision")?, self.game.state.context.world);
        let offered = program.event_order.iter().filter(|&&id| {
            matches!(program[id].timing, Timing::OnDemand)
                && program[id].table == table
                && !program[id].disabled
        });
        let decision = |&id: &EventId| {
            let (events, mut play) = self.game.events_in(&content);
            let closed = events.would_refuse(&mut play, id, owner).map(|refusal| self.reason(id, refusal));
            Decision { event: Event { world, id }, name: program[id].name.to_string(), closed }
        };
        Ok(offered.map(decision).collect())
    }

    /// For a player, who is not shown the script if it has words of its own.
    pub(super) fn reason(&self, event: EventId, refusal: Refusal) -> String {
        match refusal {
            Refusal::Stopped { reason: Some(reason), .. } => reason,
            refusal => explain_refusal(&self.content, &self.game.state, event, &refusal),
        }
    }
}

//! Events that a host fires, and decisions.

use fief_lang::program::{EventId, Timing};
use fief_store::Word;

use super::error::{Error, find};
use super::{Entity, Value, WorldId};
use crate::events::{Cause, Refusal};
use crate::world::World;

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
        let program = self.game.content.program();
        let names = program.events.iter().map(|event| (&*event.name, event.origin.pack));
        Ok(Event {
            world: self.game.facts.world,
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
        let content = self.game.content.clone();
        let declared = &content.program()[event.id];
        let (owner, params) =
            (self.owner(declared.table, on, &declared.name)?, &declared.locals[..declared.params]);
        if let Some((name, _)) = args.iter().find(|(name, _)| params.iter().all(|param| param.name != *name)) {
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
        let outcome = self.play(|world| {
            world.game.attempt(|game| {
                let mut occasion = game.occasion(event.id, owner, &words);
                game.run_event(&mut occasion, Cause::Fired, None)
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
        let occasion = self.game.occasion(event.id, owner, &words);
        Ok(self.play(|world| world.game.preview(occasion))?)
    }

    /// An entity's decisions, or with `None` the world's, in event order. Nothing changes.
    ///
    /// # Errors
    ///
    /// The handle is stale or of another world.
    pub fn decisions(&mut self, of: impl Into<Option<Entity>>) -> Result<Vec<Decision>, Error> {
        self.game.check_whole()?;
        let (of, content) = (of.into(), self.game.content.clone());
        let (table, program) = (of.map(|entity| entity.table), content.program());
        let (owner, world) = (self.owner(table, of, "a decision")?, self.game.facts.world);
        let offered = program.event_order.iter().filter(|&&id| {
            matches!(program[id].timing, Timing::OnDemand)
                && program[id].table == table
                && !program[id].disabled
        });
        let decision = |&id: &EventId| {
            let closed = self.game.would_refuse(id, owner).map(|refusal| self.reason(id, refusal));
            Decision { event: Event { world, id }, name: program[id].name.to_string(), closed }
        };
        Ok(offered.map(decision).collect())
    }

    /// For a player, who is not shown the script if it has words of its own.
    pub(super) fn reason(&self, event: EventId, refusal: Refusal) -> String {
        match refusal {
            Refusal::Stopped { reason: Some(reason), .. } => reason,
            refusal => self.game.explain_refusal(event, &refusal),
        }
    }
}

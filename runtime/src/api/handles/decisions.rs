//! Decisions, and their targets.

use fief_store::Word;

use super::Event;
use crate::api::World;
use crate::sim::events::Standing;
use crate::types::{Entity, Error, Value};

/// An `on demand` event, as it stands for one entity.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Decision {
    /// To be given to [`World::fire`], [`World::preview`], [`World::why`] or [`World::candidates`].
    pub event: Event,
    /// The event's name.
    pub name: String,
    /// The names of its targets. It is open if one of its candidates is.
    pub targets: Vec<String>,
    /// Why it cannot be taken now: the script's own reason, if it gives one.
    pub closed: Option<String>,
}

/// One way to take a decision.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Candidate {
    /// The name and value of each target.
    pub targets: Vec<(String, Value)>,
    /// Why it cannot be taken now: the script's own reason, if it gives one.
    pub closed: Option<String>,
}

impl Candidate {
    /// Its targets, as [`World::fire`] takes them.
    pub fn args(&self) -> Vec<(&str, Value)> {
        self.targets.iter().map(|(name, value)| (name.as_str(), value.clone())).collect()
    }
}

impl World {
    /// An entity's decisions, or with `None` the world's, in event order. Those that are hidden are left out.
    /// Nothing changes.
    ///
    /// # Errors
    ///
    /// The handle is stale or of another world.
    pub fn decisions(&mut self, of: impl Into<Option<Entity>>) -> Result<Vec<Decision>, Error> {
        self.check_whole()?;
        let (of, content) = (of.into(), self.content.clone());
        let (table, program) = (of.map(|entity| entity.table), content.program());
        let (owner, world) = (self.owner(table, of, "a decision")?, self.game.state.context.world);
        let offered = program
            .event_order
            .iter()
            .filter(|&&id| program[id].is_decision && program[id].table == table && !program[id].disabled);
        let decisions = offered.filter_map(|&id| {
            let (events, mut play) = self.game.events_in(&content);
            let (standing, event) = (events.look_at_decision(&mut play, id, owner), &program[id]);
            Some(Decision {
                event: Event { world, id },
                name: event.name.to_string(),
                targets: event.locals[..event.params].iter().map(|target| target.name.to_string()).collect(),
                closed: self.offer(id, standing)?,
            })
        });
        Ok(decisions.collect())
    }

    /// Each combination of a decision's targets that is not hidden, in the order of their sources. Nothing changes.
    ///
    /// # Errors
    ///
    /// A handle is wrong, the event is no decision, or its sources are past the limit on turns.
    pub fn candidates(
        &mut self,
        decision: Event,
        of: impl Into<Option<Entity>>,
    ) -> Result<Vec<Candidate>, Error> {
        self.check_whole()?;
        self.owns(decision.world, "event")?;
        let (id, content) = (decision.id, self.content.clone());
        let event = &content.program()[id];
        if !event.is_decision {
            return Err(Error::wrong_type(format!(
                "`{}` is not `on demand`, so it has no candidates",
                event.name
            )));
        }
        let owner = self.owner(event.table, of.into(), &event.name)?;
        let (events, mut play) = self.game.events_in(&content);
        let all = events.look_at_candidates(&mut play, id, owner);
        let all = all.map_err(|refusal| Error::refused(self.reason(id, refusal)))?;
        let candidate = |(words, standing): (Vec<Word>, Standing)| {
            let targets = event.locals.iter().zip(words);
            let targets = targets.map(|(target, word)| {
                (target.name.to_string(), self.game.state.view().value(word, target.ty.value))
            });
            Some(Candidate { targets: targets.collect(), closed: self.offer(id, standing)? })
        };
        Ok(all.into_iter().filter_map(candidate).collect())
    }

    /// Why it is closed, if it is. `None` for what is hidden.
    pub(super) fn offer(
        &self,
        event: fief_lang::program::EventId,
        standing: Standing,
    ) -> Option<Option<String>> {
        match standing {
            Standing::Open => Some(None),
            Standing::Closed(refusal) => Some(Some(self.reason(event, refusal))),
            Standing::Hidden => None,
        }
    }
}

//! Decisions, and their targets.

use fief_lang::bytecode::Target;
use fief_lang::program::EventId;
use fief_store::Word;

use super::Event;
use crate::api::{World, why};
use crate::sim::events::Standing;
use crate::types::{Date, Entity, Error, Explanation, ExplanationKind, Value};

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
    /// The day on which its cooldown ends.
    pub cooldown: Option<Date>,
    /// This and the rest may name its targets, so with those they are empty until [`World::decision`] is given some.
    pub title: String,
    /// Its `text` lines, joined by line breaks.
    pub text: String,
    /// The name and value of each declared clause that it has.
    pub clauses: Vec<(String, Value)>,
    /// Each of its `when`s, whether or not it holds.
    pub conditions: Vec<Explanation>,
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
        let owner = self.owner(table, of, "a decision")?;
        let offered = program
            .event_order
            .iter()
            .filter(|&&id| program[id].is_decision && program[id].table == table && !program[id].disabled);
        let decisions = offered.filter_map(|&id| {
            if program[id].params == 0 {
                return self.whole_decision(id, owner, &[]);
            }
            let (events, mut play) = self.game.events_in(&content);
            let standing = events.look_at_decision(&mut play, id, owner);
            self.bare_decision(id, owner, standing)
        });
        Ok(decisions.collect())
    }

    /// One decision with these targets, as those of a [`Candidate`]. `None` if it is hidden. Nothing changes.
    ///
    /// # Errors
    ///
    /// A handle or an argument is wrong, or the event is no decision.
    pub fn decision(
        &mut self,
        decision: Event,
        of: impl Into<Option<Entity>>,
        args: &[(&str, Value)],
    ) -> Result<Option<Decision>, Error> {
        self.check_decision(decision)?;
        let (owner, targets) = self.arguments(decision, of.into(), args)?;
        let is_disabled = self.content.program()[decision.id].disabled;
        Ok(self.whole_decision(decision.id, owner, &targets).filter(|_| !is_disabled))
    }

    fn check_decision(&self, decision: Event) -> Result<(), Error> {
        self.check_whole()?;
        self.owns(decision.world, "event")?;
        match &self.content.program()[decision.id] {
            event if event.is_decision => Ok(()),
            event => Err(Error::wrong_type(format!(
                "`{}` is not `on demand`, so it has no candidates",
                event.name
            ))),
        }
    }

    fn bare_decision(&self, id: EventId, owner: fief_store::Entity, standing: Standing) -> Option<Decision> {
        let (event, view) = (&self.content.program()[id], self.game.state.view());
        let mark = self.content.compiled.marks.cooldown[id.index()];
        Some(Decision {
            event: Event { world: view.context.world, id },
            name: event.name.to_string(),
            targets: event.locals[..event.params].iter().map(|target| target.name.to_string()).collect(),
            closed: self.offer(id, standing)?,
            cooldown: mark.and_then(|mark| view.held(Target::Variable(mark), owner, None).1),
            title: String::new(),
            text: String::new(),
            clauses: vec![],
            conditions: vec![],
        })
    }

    fn whole_decision(
        &mut self,
        id: EventId,
        owner: fief_store::Entity,
        targets: &[Word],
    ) -> Option<Decision> {
        let content = self.content.clone();
        let (events, mut play) = self.game.events_in(&content);
        let (standing, story) = events.look_at_offer(&mut play, id, owner, targets);
        let bare = self.bare_decision(id, owner, standing)?;
        let (events, mut play) = self.game.events_in(&content);
        let mut occasion = events.occasion(&mut play, id, owner, targets);
        let (mut conditions, mut said) =
            (why::of_head(events, &mut play, &mut occasion).0, story.said.into_iter());
        conditions.retain(|clause| clause.kind == ExplanationKind::Condition);
        let (title, clauses) = (said.next().unwrap_or_default(), self.named(story.clauses));
        Some(Decision { title, text: Vec::from_iter(said).join("\n"), clauses, conditions, ..bare })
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
        self.check_decision(decision)?;
        let (id, content) = (decision.id, self.content.clone());
        let event = &content.program()[id];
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
    pub(super) fn offer(&self, event: EventId, standing: Standing) -> Option<Option<String>> {
        match standing {
            Standing::Open => Some(None),
            Standing::Closed(refusal) => Some(Some(self.reason(event, refusal))),
            Standing::Hidden => None,
        }
    }
}

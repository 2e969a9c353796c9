//! Choices that wait for a player.

use fief_lang::program::EventId;
use fief_stdlib::dice::{fold, of_name};
use fief_store::{Entry, Lane, Ticket, ValueType};

use crate::api::lockstep::Action;
use crate::api::preview::Previewing;
use crate::api::{World, why};
use crate::sim::Handed;
use crate::sim::events::Words;
use crate::types::{Date, Explanation, Preview, Value};
use crate::types::{Entity, WorldId};
use crate::types::{Error, ErrorKind, find};

/// An event whose options wait for an answer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Choice {
    /// The same for players in lockstep, and after a save and load. Two that differ in nothing share it.
    pub id: u64,
    /// The event's name.
    pub event: String,
    /// The entity that it ran for, unless it is the world's.
    pub subject: Option<Entity>,
    /// Who is to choose.
    pub asked: Option<Entity>,
    /// Empty if the event has none.
    pub title: String,
    /// Its `text` lines, joined by line breaks.
    pub text: String,
    /// The name and value of each declared clause that it has, such as a picture.
    pub clauses: Vec<(String, Value)>,
    /// The day on which the weights decide.
    pub timeout: Date,
    /// In the order declared, without those that are hidden.
    pub options: Vec<ChoiceOption>,
    world: WorldId,
    /// The clone of that world in which it began to wait.
    maker: WorldId,
    ticket: Ticket,
}

/// One of the answers to a [`Choice`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ChoiceOption {
    /// To be given to [`World::answer`].
    pub name: String,
    /// What a player reads.
    pub label: String,
    /// The name and value of each declared clause that it has.
    pub clauses: Vec<(String, Value)>,
    /// Why it cannot be taken now: the script's own reason, if it gives one.
    pub closed: Option<String>,
    /// Each of its `when`s, whether or not it holds.
    pub conditions: Vec<Explanation>,
}

impl World {
    /// The choices that wait, oldest first, with their words and options as they stand now. Nothing changes.
    pub fn choices(&mut self) -> Vec<Choice> {
        let waiting = self.game.state.store.agenda(Lane::Waiting).iter();
        let waiting: Vec<_> = waiting.map(|(ticket, entry)| (ticket, entry.clone())).collect();
        waiting.iter().filter_map(|(ticket, entry)| self.choice(*ticket, entry)).collect()
    }

    /// The one with this [`Choice::id`].
    ///
    /// # Errors
    ///
    /// No such choice waits.
    pub fn choice_by_id(&mut self, id: u64) -> Result<Choice, Error> {
        let found =
            self.game.state.store.agenda(Lane::Waiting).iter().find(|(_, entry)| self.id_of(entry) == id);
        let found = found.map(|(ticket, entry)| (ticket, entry.clone()));
        let stale = || Error::new(ErrorKind::Stale, format!("no choice with the id {id} waits"));
        found.and_then(|(ticket, entry)| self.choice(ticket, &entry)).ok_or_else(stale)
    }

    /// Loading gives new tickets, so it goes by what the choice holds.
    fn id_of(&self, entry: &Entry) -> u64 {
        let (store, topic) = (&self.game.state.store, &self.game.state.store.schema()[entry.topic]);
        let values =
            topic.fields.iter().zip(&entry.values).map(|((_, ty), &value)| store.comparable(*ty, value));
        [entry.owner.0, entry.due].into_iter().chain(values).fold(of_name(&topic.name), fold)
    }

    /// The name and value of each declared clause.
    pub(super) fn named(&self, clauses: Vec<Handed>) -> Vec<(String, Value)> {
        let name = |clause: &Handed| self.content.program().clauses[clause.number as usize].to_string();
        clauses.into_iter().map(|clause| (name(&clause), clause.value(self.game.state.view()))).collect()
    }

    /// `None` if it will be dropped, since one of its entities has gone; or if a save is open without its event.
    fn choice(&mut self, ticket: Ticket, entry: &Entry) -> Option<Choice> {
        let content = self.content.clone();
        let id = *content.event_index.by_topic.get(&entry.topic)?;
        let event = &content.program()[id];
        let (events, mut play) = self.game.events_in(&content);
        let (Words { said, clauses }, options) = events.look_at_choice(&mut play, id, entry)?;
        let mut occasion = events.explaining(|events| events.resumed(&mut play, id, entry));
        let conditions =
            event.options.iter().enumerate().map(|(position, option)| match option.conditions[..] {
                [] => vec![],
                _ => why::of_option(events, &mut play, &mut occasion, position),
            });
        let conditions: Vec<_> = conditions.collect();
        let (view, mut said) = (self.game.state.view(), said.into_iter());
        let options = event.options.iter().zip(options).zip(conditions).filter_map(
            |((option, (label, standing)), conditions)| {
                Some(ChoiceOption {
                    name: option.name.to_string(),
                    label: label.said.concat(),
                    clauses: self.named(label.clauses),
                    closed: self.offer(id, standing)?,
                    conditions,
                })
            },
        );
        let asked = match event.asks.as_ref()?.ty.value {
            ValueType::Entity(table) => view.handle(table, crate::sim::events::asked(entry)),
            _ => None,
        };
        Some(Choice {
            id: self.id_of(entry),
            event: event.name.to_string(),
            subject: event.table.and_then(|table| view.handle(table, entry.owner)),
            asked,
            title: said.next().unwrap_or_default(),
            text: Vec::from_iter(said).join("\n"),
            clauses: self.named(clauses),
            timeout: view.date(fief_stdlib::calendar::Date::from_word(entry.due)),
            options: options.collect(),
            world: view.context.world,
            maker: view.context.makers.of_choice(ticket),
            ticket,
        })
    }

    pub(in crate::api) fn waiting(&self, choice: &Choice) -> Result<(EventId, Entry), Error> {
        self.owns(choice.world, "choice")?;
        let entry = self.game.state.store.agenda(Lane::Waiting).get(choice.ticket);
        if entry.is_some() && self.game.state.context.makers.of_choice(choice.ticket) != choice.maker {
            return Err(Error::of_other_clone("choice"));
        }
        let entry = entry
            .and_then(|entry| Some((*self.content.event_index.by_topic.get(&entry.topic)?, entry.clone())));
        entry.ok_or_else(|| {
            Error::new(ErrorKind::Stale, format!("this choice of `{}` waits no more", choice.event))
        })
    }

    /// Each option's odds, and what it would change. Nothing changes.
    ///
    /// # Errors
    ///
    /// The choice waits no more, or is of another world.
    pub fn preview_choice(&mut self, choice: &Choice) -> Result<Vec<String>, Error> {
        self.preview_choice_tree(choice).map(|preview| preview.lines())
    }

    /// The same as data, for each option's tooltip.
    ///
    /// # Errors
    ///
    /// The choice waits no more, or is of another world.
    pub fn preview_choice_tree(&mut self, choice: &Choice) -> Result<Preview, Error> {
        let (id, entry) = self.waiting(choice)?;
        Ok(self.play(|game, content| Previewing::new(game, content).of_choice(id, &entry))?)
    }

    /// Takes an option, with all that follows from it. The choice of a decision without `do` is dropped instead, if
    /// its head no longer holds.
    ///
    /// # Errors
    ///
    /// The choice waits no more or is of another world; or the option is unknown or closed, and it still waits.
    pub fn answer(&mut self, choice: &Choice, option: &str) -> Result<(), Error> {
        let id = self.waiting(choice)?.0;
        let program = self.content.program();
        let options = program[id].options.iter().map(|option| (&*option.name, option.origin.pack));
        let (name, option) = (option, find(&program.outline, "option", option, options)?);
        let outcome = self.play(|game, content| {
            game.attempt(content, |events, play| events.answer(play, id, choice.ticket, option))
        })?;
        outcome.map_err(|refusal| Error::refused(self.reason(id, refusal)))?;
        self.record_call(|_| Action::Answer(choice.id, name.into()));
        Ok(())
    }
}

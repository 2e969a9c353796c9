//! Carries scheduled events and waiting choices over to packs that have changed.

use std::collections::BTreeMap;

use fief_store::{Entry, Lane, Moment, ValueType};

use super::counted;
use super::matching::event_of;
use super::migration::Migration;
use crate::sim::Game;

/// Why an entry cannot go on.
type Misfit = String;

impl Migration<'_> {
    /// Those that no longer fit are listed. A dropped row is nobody to the rest, as a removed one would be.
    pub fn carry_agenda(&self, lane: Lane, game: &mut Game, unknown: &mut Vec<String>) {
        let mut misfits = BTreeMap::<_, usize>::new();
        for (_, entry) in self.of.store.agenda(lane).iter() {
            match self.carried(lane, entry, game) {
                Ok(entry) => _ = game.state.store.agenda_mut(lane).add(entry),
                Err(why) => {
                    *misfits.entry((event_of(&self.of.matching.old[entry.topic].name), why)).or_default() += 1
                }
            }
        }
        let noun = if lane == Lane::Scheduled { "scheduled run" } else { "waiting choice" };
        let listed =
            |((event, why), count)| format!("{} of the event `{event}`, {why}", counted(count, noun));
        unknown.extend(misfits.into_iter().map(listed));
    }

    /// A waiting choice can do without a value that it kept, and gains the new `let`s of its head. A scheduled
    /// event must take all its arguments, and no others.
    fn carried(&self, lane: Lane, entry: &Entry, game: &mut Game) -> Result<Entry, Misfit> {
        let matching = self.of.matching;
        let topic = matching.topics[entry.topic.index()].ok_or("which is gone or has changed")?;
        let (old, new) = (&matching.old[entry.topic], &matching.new[topic]);
        let owner = self.owner(entry.owner, old.owner, new.owner).unwrap_or_default();
        let mut carried = Entry { topic, owner, due: entry.due, values: vec![] };
        let (mut left, mut missing) = (Vec::from_iter(old.fields.iter().zip(&entry.values)), vec![]);
        for (field, (name, ty)) in new.fields.iter().enumerate() {
            let saved =
                left.iter().position(|(field, _)| field.0 == *name).map(|position| left.remove(position));
            let value =
                saved.filter(|(field, _)| matching.converts(field.1, *ty)).and_then(|(field, &value)| {
                    self.convert(value, field.1, *ty).or(matches!(ty, ValueType::Entity(_)).then_some(0))
                });
            missing.extend(value.is_none().then_some(field));
            carried.values.push(self.interned(&mut game.state.store, *ty, value.unwrap_or(0)));
        }
        if let (Lane::Scheduled, Some(((name, _), _))) = (lane, left.first()) {
            return Err(format!("which no longer has the parameter `{name}`"));
        }
        // One whose entity has gone is dropped in its turn, and its values are never read.
        let has_owner = new.owner.is_none_or(|table| game.state.store.seats(table).row_of(owner).is_some());
        let Some(&first) = missing.first().filter(|_| has_owner) else { return Ok(carried) };
        let event = self.of.content.event_index.by_topic.get(&topic).copied().ok_or("which has changed")?;
        let worked_out = match lane {
            Lane::Scheduled => Err(first),
            Lane::Waiting => {
                let (events, mut play) = game.events_in(self.of.content);
                events.work_out_lets(&mut play, event, &mut carried, &missing)
            }
        };
        worked_out.map(|()| carried).map_err(|field| {
            let (event, name) = (&self.of.content.program()[event], &new.fields[field].0);
            if name.contains(' ') {
                "which now asks another kind of entity".into()
            } else if event.locals[..event.params].iter().any(|local| local.name == *name) {
                format!("which has no value for its parameter `{name}`")
            } else if event.head_lets().any(|(_, local)| local.name == *name) {
                format!("whose new `let {name}` cannot be worked out in this world")
            } else {
                format!(
                    "which has no value for `let {name}`, since its `do` has run; move that `let` to the head"
                )
            }
        })
    }

    pub fn moment(&self, old: &Moment) -> Moment {
        let matching = self.of.matching;
        let tries = old.tries.iter().filter_map(|&(topic, entity, tries)| {
            let new = matching.topics[topic.index()]?;
            Some((new, self.owner(entity, matching.old[topic].owner, matching.new[new].owner)?, tries))
        });
        Moment { tries: tries.collect(), ..*old }
    }
}

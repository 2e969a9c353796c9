//! Keeps count of what events do and, for a golden, puts it into words.

use fief_lang::bytecode::{Kernel, slot};
use fief_lang::program::{EventId, HeadClause};
use fief_store::{Entity, ValueType};

use super::{Occasion, Refusal};
use crate::game::Game;
use crate::records::EventRecord;

impl Game {
    /// An event's `do` is about to start.
    #[inline]
    pub fn begin(&mut self, event: EventId, owner: Entity) {
        self.facts.history.count_run(event, owner, self.facts.limits.fired_bytes);
        if self.events.chronicles {
            self.report(format!("event {}", self.name_event(event, owner)));
        }
    }

    /// The title and text are always worked out, so that their faults do not depend on who is reading.
    pub fn tell_story(&mut self, occasion: &mut Occasion) {
        let content = self.content.clone();
        let story = self.hear(&content.compiled[occasion.event].story, occasion);
        if self.events.chronicles {
            story.iter().flat_map(|text| text.lines()).for_each(|line| self.detail(format!("| {line}")));
        }
    }

    /// What a routine says.
    pub fn hear(&mut self, kernel: &Kernel, occasion: &mut Occasion) -> Vec<String> {
        let before = self.said.len();
        let _ = self.call_routine(kernel, occasion, None);
        self.said.split_off(before)
    }

    /// `name "Label"`.
    pub fn name_option(&mut self, occasion: &mut Occasion, option: usize) -> String {
        let content = self.content.clone();
        let label = self.hear(&content.compiled[occasion.event].options[option].label, occasion).concat();
        format!("{} \"{label}\"", content.program()[occasion.event].options[option].name)
    }

    pub(super) fn note_option(&mut self, occasion: &mut Occasion, option: usize) {
        let taken = &mut self.events.tally(occasion.event).options;
        taken.resize(taken.len().max(option + 1), 0);
        taken[option] += 1;
        if self.events.chronicles {
            let name = self.name_option(occasion, option);
            self.detail(format!("option {name}"));
        }
    }

    pub(super) fn note_wait(&mut self, occasion: &Occasion) {
        if let Some(asks) =
            self.content.program()[occasion.event].asks.as_ref().filter(|_| self.events.chronicles)
        {
            let asked = self.print(occasion.get(slot::ASKED), asks.ty.value);
            self.detail(format!(
                "waits for {asked} until {}",
                self.print(occasion.get(slot::TIMEOUT), ValueType::Date)
            ));
        }
    }

    pub(super) fn note_resumed(&mut self, occasion: &Occasion, how: &str) {
        if self.events.chronicles {
            self.report(format!("choice {} {how}", self.name_event(occasion.event, occasion.owner())));
        }
    }

    pub(super) fn note_drop(&mut self, occasion: &Occasion, refusal: &Refusal, was_promised: bool) {
        if was_promised && self.events.chronicles {
            let name = self.name_event(occasion.event, occasion.owner());
            self.report(format!("dropped {name}: {}", self.explain_refusal(occasion.event, refusal)));
        }
        // A reason may be built anew for each entity, so drops are counted by clause.
        let mut counted = refusal.clone();
        if let Refusal::Stopped { reason, .. } = &mut counted {
            *reason = None;
        }
        *self.events.tally(occasion.event).drops.entry(counted).or_default() += 1;
    }

    /// `famine on Location.cairo`.
    pub fn name_event(&self, event: EventId, owner: Entity) -> String {
        let event = &self.content.program()[event];
        match event.table {
            Some(table) => format!("{} on {}", event.name, self.print(owner.0, ValueType::Entity(table))),
            None => event.name.to_string(),
        }
    }

    pub fn explain_refusal(&self, id: EventId, refusal: &Refusal) -> String {
        let event = &self.content.program()[id];
        match refusal {
            Refusal::Disabled => "it is disabled".into(),
            Refusal::OwnerGone => "its entity is leaving or removed".into(),
            Refusal::KeptGone(position) => {
                let local = self.content.compiled[id].kept[*position];
                format!("its `{}` is leaving or removed", event.locals[local.index()].name)
            }
            Refusal::RanOnce => "it runs once, and has run".into(),
            Refusal::CoolingDown => "it is cooling down".into(),
            Refusal::Waiting => "its choice is waiting".into(),
            Refusal::NoAnswer => "a selection is past the limit on turns".into(),
            Refusal::NotFinite(position) => {
                let local = self.content.compiled[id].kept[*position];
                format!("its `{}` is not finite", event.locals[local.index()].name)
            }
            Refusal::Unlucky => "its chance did not come up".into(),
            Refusal::Returned => "its `do` returned before any option".into(),
            Refusal::Stopped { option, clause, reason } => {
                let test = match (option, event.head.get(*clause)) {
                    (Some(option), _) => &event.options[*option].conditions[*clause].test,
                    (None, Some(HeadClause::When(condition))) => &condition.test,
                    (None, _) => unreachable!("only a `when` stops a head"),
                };
                let reason = reason.as_ref().map_or(String::new(), |reason| format!(" ({reason})"));
                format!("`{}` does not hold{reason}", self.quote(test.span))
            }
        }
    }

    pub fn event_records(&self) -> Vec<EventRecord> {
        let program = self.content.program();
        let record = |&id: &EventId| {
            let (event, tally) = (&program[id], &self.events.tallies[id.index()]);
            let taken = tally.options.iter().copied().chain(std::iter::repeat(0));
            EventRecord {
                name: event.name.to_string(),
                place: self.sources.place(event.span),
                disabled: event.disabled,
                runs: self.facts.history.all_runs(id),
                options: event.options.iter().map(|option| option.name.to_string()).zip(taken).collect(),
                drops: tally
                    .drops
                    .iter()
                    .map(|(refusal, &count)| (self.explain_refusal(id, refusal), count))
                    .collect(),
            }
        };
        program.event_order.iter().map(record).collect()
    }

    /// A line that belongs to the event above it.
    fn detail(&mut self, text: String) {
        self.show(format!("           {}", text.trim_end()));
    }
}

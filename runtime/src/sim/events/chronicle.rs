//! Keeps count of what events do and, for a golden, puts it into words.

use fief_lang::bytecode::{Kernel, slot};
use fief_lang::program::{Condition, ConditionKind, Event, EventId, HeadClause};
use fief_store::ValueType;

use super::{Events, Occasion, Refusal};
use crate::content::Loaded;
use crate::sim::{Handed, Play, State};
use crate::types::EventRecord;

/// What a story or a label comes to.
pub struct Words {
    /// A title, which may be empty, and then each text; or a label.
    pub said: Vec<String>,
    /// The declared clauses.
    pub clauses: Vec<Handed>,
}

impl Events {
    /// The title and text are always worked out, so that their faults do not depend on who is reading.
    pub fn tell_story(&mut self, play: &mut Play, occasion: &mut Occasion) {
        let content = play.content;
        let story = self.hear(play, &content.compiled[occasion.event].story, occasion);
        if play.state.narrates {
            story
                .said
                .iter()
                .flat_map(|text| text.lines())
                .for_each(|line| detail(play.state, format!("| {line}")));
            for Handed { number, ty, word, text } in story.clauses {
                let value = if ty == ValueType::Text { text } else { play.state.print(word, ty) };
                detail(play.state, format!("{}: {value}", content.program().clauses[number as usize]));
            }
        }
    }

    pub fn hear(&mut self, play: &mut Play, kernel: &Kernel, occasion: &mut Occasion) -> Words {
        let (said, handed) = (play.state.said.len(), play.state.handed.len());
        let _ = self.call_routine(play, kernel, occasion, None);
        Words { said: play.state.said.split_off(said), clauses: play.state.handed.split_off(handed) }
    }

    /// `name "Label"`.
    pub fn name_option(&mut self, play: &mut Play, occasion: &mut Occasion, option: usize) -> String {
        let content = play.content;
        let label =
            self.hear(play, &content.compiled[occasion.event].options[option].label, occasion).said.concat();
        format!("{} \"{label}\"", content.program()[occasion.event].options[option].name)
    }

    pub(super) fn note_option(&mut self, play: &mut Play, occasion: &mut Occasion, option: usize) {
        let taken = &mut self.tallies.of(occasion.event).options;
        taken.resize(taken.len().max(option + 1), 0);
        taken[option] += 1;
        if play.state.narrates {
            let name = self.name_option(play, occasion, option);
            detail(play.state, format!("option {name}"));
        }
    }

    pub(super) fn note_drop(
        &mut self,
        play: &mut Play,
        occasion: &Occasion,
        refusal: &Refusal,
        was_promised: bool,
    ) {
        if was_promised && play.state.narrates {
            let name = play.name_event(occasion.event, occasion.owner());
            play.state.report(format!(
                "dropped {name}: {}",
                explain_refusal(play.content, play.state, occasion.event, refusal)
            ));
        }
        // A reason may be built anew for each entity, so drops are counted by clause.
        let mut counted = refusal.clone();
        if let Refusal::Stopped { reason, .. } = &mut counted {
            *reason = None;
        }
        *self.tallies.of(occasion.event).drops.entry(counted).or_default() += 1;
    }

    pub fn records(&self, content: &Loaded, state: &State) -> Vec<EventRecord> {
        let program = content.program();
        let record = |&id: &EventId| {
            let (event, tally) = (&program[id], &self.tallies.all[id.index()]);
            let taken = tally.options.iter().copied().chain(std::iter::repeat(0));
            let options = event.options.iter().zip(taken).filter(|(option, _)| !option.disabled);
            EventRecord {
                name: event.name.to_string(),
                place: state.sources.place(event.span),
                disabled: event.disabled,
                runs: state.context.history.all_runs(id),
                options: options.map(|(option, taken)| (option.name.to_string(), taken)).collect(),
                drops: tally
                    .drops
                    .iter()
                    .map(|(refusal, &count)| (explain_refusal(content, state, id, refusal), count))
                    .collect(),
            }
        };
        program.event_order.iter().map(record).collect()
    }
}

pub(super) fn note_wait(play: &mut Play, occasion: &Occasion) {
    if let Some(asks) = play.content.program()[occasion.event].asks.as_ref().filter(|_| play.state.narrates) {
        let asked = play.state.print(occasion.get(slot::ASKED), asks.ty.value);
        detail(
            play.state,
            format!(
                "waits for {asked} until {}",
                play.state.print(occasion.get(slot::TIMEOUT), ValueType::Date)
            ),
        );
    }
}

pub(super) fn note_resumed(play: &mut Play, occasion: &Occasion, how: &str) {
    if play.state.narrates {
        play.state.report(format!("choice {} {how}", play.name_event(occasion.event, occasion.owner())));
    }
}

pub fn explain_refusal(content: &Loaded, state: &State, id: EventId, refusal: &Refusal) -> String {
    let event = &content.program()[id];
    match refusal {
        Refusal::Disabled => "it is disabled".into(),
        Refusal::OwnerGone => "its entity is leaving or removed".into(),
        Refusal::KeptGone(position) => {
            let local = content.compiled[id].kept[*position];
            format!("its `{}` is leaving or removed", event.locals[local.index()].name)
        }
        Refusal::RanOnce => "it runs once, and has run".into(),
        Refusal::CoolingDown => "it is cooling down".into(),
        Refusal::Waiting => "its choice is waiting".into(),
        Refusal::NoAnswer => "a selection is past the limit on turns".into(),
        Refusal::NotFinite(position) => {
            let local = content.compiled[id].kept[*position];
            format!("its `{}` is not finite", event.locals[local.index()].name)
        }
        Refusal::Unlucky => "its chance did not come up".into(),
        Refusal::NoCandidate => "none of its targets will do".into(),
        Refusal::Returned => "its `do` returned before any option".into(),
        Refusal::Stopped { option, clause, reason } => {
            let condition = match (option, event.head.get(*clause)) {
                (Some(option), _) => &event.options[*option].conditions[*clause],
                (None, Some(HeadClause::When(condition))) => condition,
                (None, _) => unreachable!("only a `when` stops a head"),
            };
            let reason = reason.as_ref().map_or(String::new(), |reason| format!(" ({reason})"));
            match condition.kind {
                ConditionKind::Row => format!("it is only {}", condition_text(state, event, condition)),
                ConditionKind::Target => {
                    format!("its target `{}` is not in that source", state.quote(condition.test.span))
                }
                _ => format!("`{}` does not hold{reason}", state.quote(condition.test.span)),
            }
        }
    }
}

/// For a player, who is not shown the script if it has words of its own.
pub fn players_reason(content: &Loaded, state: &State, id: EventId, refusal: &Refusal) -> String {
    let message = match refusal {
        Refusal::Stopped { reason: Some(reason), .. } => return reason.clone(),
        Refusal::Stopped { .. } => "fief-condition-fails",
        Refusal::RanOnce => "fief-has-run",
        Refusal::CoolingDown => "fief-cooling-down",
        Refusal::Waiting => "fief-choice-waits",
        Refusal::NoCandidate => "fief-no-target",
        Refusal::OwnerGone | Refusal::KeptGone(_) => "fief-gone",
        _ => "fief-cannot-run",
    };
    let plain = explain_refusal(content, state, id, refusal);
    state.context.languages.own().and_then(|own| own.words(state.view(), message, &plain)).unwrap_or(plain)
}

/// As the script has it.
pub fn condition_text(state: &State, event: &Event, condition: &Condition) -> String {
    let test = state.quote(condition.test.span);
    match (condition.kind, event.table.zip(event.row.as_ref())) {
        (ConditionKind::Row, Some((table, key))) => {
            format!("for `{}.{key}`", state.store.schema()[table].name)
        }
        (ConditionKind::When, _) => format!("when {test}"),
        (ConditionKind::Shown, _) => format!("shown when {test}"),
        _ => test,
    }
}

/// A line that belongs to the event above it.
fn detail(state: &mut State, text: String) {
    state.show(format!("           {}", text.trim_end()));
}

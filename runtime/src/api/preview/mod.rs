//! `preview`: plays an event and each of its options, lists what they change, and rolls it all back.

mod branches;
mod changes;
mod details;
mod lines;
mod words;

use fief_lang::bytecode::{Effect, Kernel, PreviewCode, slot};
use fief_lang::plan;
use fief_lang::program::EventId;
use fief_lang::source::Span;
use fief_stdlib::FaultKind;
use fief_store::{Entity, Entry, Word};

use branches::{Previewer, Unknown};
use lines::{Line, indented, tree};

use crate::content::Loaded;
use crate::exec::{Effects, Engine, Origin, Subject};
use crate::sim::events::{
    Cause, Events, Occasion, Refusal, admit, check_finite, explain_refusal, players_reason,
};
use crate::sim::{Game, Play, Savepoint};
use crate::types::{Preview, PreviewKind};

/// Stands in for the world's seed, so that nothing which a preview works out can tell of a roll to come.
const DECOY_SEED: u64 = 0x7072_6576_6965_7721;

/// What one routine did.
struct Shown {
    outcome: Result<bool, Refusal>,
    lines: Vec<Line>,
    has_forked: bool,
}

fn code_of(content: &Loaded, event: EventId) -> Option<&PreviewCode> {
    let compile =
        || plan::compile_preview(content.program(), &content.compiled, event, content.optimisations);
    content.compiled[event].preview.get_or_init(|| compile().map(Box::new)).as_deref()
}

/// A world in which a previewer sees each effect first.
struct Previewed<'a, 'b> {
    play: &'a mut Play<'b>,
    previewer: &'a mut Previewer,
}

impl Effects for Previewed<'_, '_> {
    fn engine(&mut self) -> Engine<'_> {
        self.play.engine()
    }

    fn sees_every_write(&self) -> bool {
        true
    }

    fn apply(&mut self, effect: &Effect, args: &[Word], origin: Origin) -> Word {
        self.previewer.perform(self.play, effect, args, origin)
    }

    fn begin(&mut self, event: EventId, owners: &[Entity]) {
        self.play.begin(event, owners);
    }

    fn raise(&mut self, span: Span, kind: FaultKind, subject: Subject, count: u64) {
        self.play.raise(span, kind, subject, count);
    }
}

pub struct Previewing<'a> {
    pub events: &'a mut Events,
    pub play: Play<'a>,
}

impl<'a> Previewing<'a> {
    pub fn new(game: &'a mut Game, content: &'a Loaded) -> Self {
        let (events, play) = game.events_in(content);
        Previewing { events, play }
    }

    pub fn of_event(&mut self, occasion: Occasion) -> Preview {
        self.previewing(occasion, |preview, code, occasion, random| {
            let (event, play) = (occasion.event, &mut preview.play);
            let admitted = check_finite(play.content, event, occasion.kept())
                .and_then(|()| admit(play, occasion, Cause::Fired));
            let run = admitted.map(|()| preview.show_routine(&code.run, occasion, None, random));
            match run.and_then(|run| Ok((run.outcome?, run.lines))) {
                Err(refusal) => vec![preview.refused("it cannot run", event, &refusal)],
                Ok((false, changes)) => changes,
                Ok((true, changes)) => {
                    let story = preview.watch_routine(
                        &code.story,
                        occasion,
                        None,
                        Previewer::of_story(random.clone()),
                    );
                    [story.0.lines, changes, preview.preview_options(code, occasion, random)].concat()
                }
            }
        })
    }

    pub fn of_choice(&mut self, event: EventId, choice: &Entry) -> Preview {
        let mut occasion = self.events.explaining(|events| events.resumed(&mut self.play, event, choice));
        let standing =
            self.events.looking(&mut self.play, |events, play| events.check_choice(play, &mut occasion));
        if let Err(refusal) = standing {
            let reason = self.refused("it will be dropped", event, &refusal);
            return tree(
                format!("{}:", self.play.name_event(event, choice.owner)),
                vec![reason],
                self.play.state.view(),
            );
        }
        self.previewing(occasion, |preview, code, occasion, random| {
            preview.preview_options(code, occasion, random)
        })
    }

    fn explain_refusal(&self, event: EventId, refusal: &Refusal) -> String {
        explain_refusal(self.play.content, self.play.state, event, refusal)
    }

    fn reason(&self, event: EventId, refusal: &Refusal) -> String {
        players_reason(self.play.content, self.play.state, event, refusal)
    }

    fn refused(&self, how: &str, event: EventId, refusal: &Refusal) -> Line {
        let text = format!("{how}: {}", self.explain_refusal(event, refusal));
        Line::new(PreviewKind::Refused(self.reason(event, refusal)), text)
    }

    fn previewing(
        &mut self,
        mut occasion: Occasion,
        show: impl FnOnce(&mut Previewing, &PreviewCode, &mut Occasion, &mut Unknown) -> Vec<Line>,
    ) -> Preview {
        let heading = format!("{}:", self.play.name_event(occasion.event, occasion.owner()));
        let Some(code) = code_of(self.play.content, occasion.event) else {
            return tree(
                heading,
                vec![Line::other("it is nested too deep to preview")],
                self.play.state.view(),
            );
        };
        occasion.set(slot::EXPLAINS, 1);
        occasion.values.resize(2 * occasion.values.len(), 0);
        let seed = std::mem::replace(&mut self.play.state.context.seed, DECOY_SEED);
        let was_preview = std::mem::replace(&mut self.play.state.context.is_preview, true);
        let lines = self.events.looking(&mut self.play, |events, play| {
            let preview = &mut Previewing { events, play: Play { content: play.content, state: play.state } };
            show(preview, code, &mut occasion, &mut Unknown::default())
        });
        (self.play.state.context.seed, self.play.state.context.is_preview) = (seed, was_preview);
        tree(heading, lines, self.play.state.view())
    }

    /// Runs a routine whose changes stand for now. `random` gains the places that dice have had a part in.
    fn show_routine(
        &mut self,
        kernel: &Kernel,
        occasion: &mut Occasion,
        option: Option<usize>,
        random: &mut Unknown,
    ) -> Shown {
        let shown;
        (shown, *random) =
            self.watch_routine(kernel, occasion, option, Previewer::new(std::mem::take(random)));
        shown
    }

    fn watch_routine(
        &mut self,
        kernel: &Kernel,
        occasion: &mut Occasion,
        option: Option<usize>,
        mut previewer: Previewer,
    ) -> (Shown, Unknown) {
        self.play.state.faults.records.clear();
        let outcome =
            self.events.call_routine_by(&mut self.play, kernel, occasion, option, |play, invocation| {
                invocation.run(&mut Previewed { play, previewer: &mut previewer })
            });
        let (has_forked, has_met_dice) = (previewer.has_forked, previewer.has_met_dice);
        let (mut lines, random) = previewer.finish(&mut self.play);
        // With stand-ins for the rolls, a fault may be one that the event would never meet.
        lines.extend(self.play.state.faults.records.values().filter(|_| !has_met_dice).map(Line::other));
        (Shown { outcome, lines, has_forked }, random)
    }

    fn preview_options(
        &mut self,
        code: &PreviewCode,
        occasion: &mut Occasion,
        random: &mut Unknown,
    ) -> Vec<Line> {
        let (content, mut lines, mut are_odds_known) = (self.play.content, vec![], true);
        let gates = code.options.iter().enumerate().map(|(option, code)| {
            if content.program()[occasion.event].options[option].disabled {
                return Err(Refusal::Disabled);
            }
            let gate = self.show_routine(&code.gate, occasion, Some(option), random);
            gate.outcome?;
            are_odds_known &=
                !gate.has_forked && occasion.values[occasion.values.len() / 2..][slot::WEIGHT as usize] == 0;
            Ok((f64::from_bits(occasion.get(slot::WEIGHT)).max(0.0), gate.has_forked))
        });
        let gates: Vec<Result<(f64, bool), Refusal>> = gates.collect();
        let total: f64 = gates.iter().flatten().map(|(weight, _)| weight).sum();
        let first_open = gates.iter().position(Result::is_ok);
        let after = &code.after;
        for (option, (gate, code)) in gates.iter().zip(&code.options).enumerate() {
            if gate.is_err() && self.events.hides_option(&mut self.play, occasion, option) {
                continue;
            }
            self.play.state.said.clear();
            self.show_routine(&code.label, occasion, Some(option), random);
            let name = &content.program()[occasion.event].options[option].name;
            let odds = match gate {
                Ok((weight, false)) if are_odds_known && total > 0.0 => Some(weight / total),
                Ok((_, false)) if are_odds_known => Some((first_open == Some(option)).into()),
                _ => None,
            };
            let state = match (gate, odds) {
                (Err(refusal), _) => format!("closed: {}", self.explain_refusal(occasion.event, refusal)),
                (Ok((weight, _)), Some(_)) if total > 0.0 => format!("{:.0}%", 100.0 * weight / total),
                (_, Some(odds)) => format!("{}%", 100.0 * odds),
                (Ok((_, true)), None) => "open at random".into(),
                (_, None) => "at random odds".into(),
            };
            let label = self.play.state.said.concat();
            let text = format!("option {name} \"{label}\", {state}");
            let closed = gate.as_ref().err().map(|refusal| self.reason(occasion.event, refusal));
            lines.push(Line::new(PreviewKind::Option { name: name.to_string(), label, odds, closed }, text));
            if gate.is_ok() {
                let savepoint = Savepoint::new(self.play.state, self.events);
                let random = &mut random.clone();
                for kernel in std::iter::once(&code.body).chain(after) {
                    lines.extend(indented(self.show_routine(kernel, occasion, Some(option), random).lines));
                }
                savepoint.roll_back(self.play.state, self.events);
            }
        }
        for kernel in after.iter().filter(|_| first_open.is_none()) {
            lines.extend(self.show_routine(kernel, occasion, None, random).lines);
        }
        lines
    }
}

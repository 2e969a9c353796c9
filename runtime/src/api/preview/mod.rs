//! `preview`: plays an event and each of its options, lists what they change, and rolls it all back.

mod branches;
mod changes;
mod words;

use fief_lang::bytecode::{Effect, Kernel, PreviewCode, slot};
use fief_lang::plan;
use fief_lang::program::EventId;
use fief_lang::source::Span;
use fief_stdlib::FaultKind;
use fief_store::{Entity, Entry, Word};

use branches::{Previewer, Unknown};

use crate::content::Loaded;
use crate::exec::{Effects, Engine, Origin, Subject};
use crate::sim::events::{Cause, Events, Occasion, Refusal, admit, check_finite, explain_refusal};
use crate::sim::{Game, Play, Savepoint};

/// Stands in for the world's seed, so that nothing which a preview works out can tell of a roll to come.
const DECOY_SEED: u64 = 0x7072_6576_6965_7721;

/// What one routine did.
struct Shown {
    outcome: Result<bool, Refusal>,
    lines: Vec<String>,
    has_forked: bool,
}

fn code_of(content: &Loaded, event: EventId) -> Option<&PreviewCode> {
    let compile =
        || plan::compile_preview(content.program(), &content.compiled, event, content.optimisations);
    content.compiled[event].preview.get_or_init(|| compile().map(Box::new)).as_deref()
}

fn indented(lines: Vec<String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("  {line}"))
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

pub struct Preview<'a> {
    pub events: &'a mut Events,
    pub play: Play<'a>,
}

impl<'a> Preview<'a> {
    pub fn new(game: &'a mut Game, content: &'a Loaded) -> Self {
        let (events, play) = game.events_in(content);
        Preview { events, play }
    }

    pub fn of_event(&mut self, occasion: Occasion) -> Vec<String> {
        self.previewing(occasion, |preview, code, occasion, random| {
            let (event, play) = (occasion.event, &mut preview.play);
            let admitted = check_finite(play.content, event, occasion.kept())
                .and_then(|()| admit(play, occasion, Cause::Fired));
            let run = admitted.map(|()| preview.show_routine(&code.run, occasion, None, random));
            match run.and_then(|run| Ok((run.outcome?, run.lines))) {
                Err(refusal) => vec![format!("it cannot run: {}", preview.explain_refusal(event, &refusal))],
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

    pub fn of_choice(&mut self, event: EventId, choice: &Entry) -> Vec<String> {
        let mut occasion = self.events.explaining(|events| events.resumed(&mut self.play, event, choice));
        let standing =
            self.events.looking(&mut self.play, |events, play| events.check_choice(play, &mut occasion));
        if let Err(refusal) = standing {
            let reason = format!("  it will be dropped: {}", self.explain_refusal(event, &refusal));
            return vec![format!("{}:", self.play.name_event(event, choice.owner)), reason];
        }
        self.previewing(occasion, |preview, code, occasion, random| {
            preview.preview_options(code, occasion, random)
        })
    }

    fn explain_refusal(&self, event: EventId, refusal: &Refusal) -> String {
        explain_refusal(self.play.content, self.play.state, event, refusal)
    }

    fn previewing(
        &mut self,
        mut occasion: Occasion,
        show: impl FnOnce(&mut Preview, &PreviewCode, &mut Occasion, &mut Unknown) -> Vec<String>,
    ) -> Vec<String> {
        let heading = format!("{}:", self.play.name_event(occasion.event, occasion.owner()));
        let Some(code) = code_of(self.play.content, occasion.event) else {
            return vec![heading, "  it is nested too deep to preview".into()];
        };
        occasion.set(slot::EXPLAINS, 1);
        occasion.values.resize(2 * occasion.values.len(), 0);
        let seed = std::mem::replace(&mut self.play.state.context.seed, DECOY_SEED);
        self.play.state.context.is_preview = true;
        let lines = self.events.looking(&mut self.play, |events, play| {
            let preview = &mut Preview { events, play: Play { content: play.content, state: play.state } };
            show(preview, code, &mut occasion, &mut Unknown::default())
        });
        (self.play.state.context.seed, self.play.state.context.is_preview) = (seed, false);
        std::iter::once(heading).chain(indented(lines)).collect()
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
        lines.extend(
            self.play.state.faults.records.values().filter(|_| !has_met_dice).map(ToString::to_string),
        );
        (Shown { outcome, lines, has_forked }, random)
    }

    fn preview_options(
        &mut self,
        code: &PreviewCode,
        occasion: &mut Occasion,
        random: &mut Unknown,
    ) -> Vec<String> {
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
            let state = match gate {
                Err(refusal) => format!("closed: {}", self.explain_refusal(occasion.event, refusal)),
                Ok((_, true)) => "open at random".into(),
                Ok(_) if !are_odds_known => "at random odds".into(),
                Ok((weight, _)) if total > 0.0 => format!("{:.0}%", 100.0 * weight / total),
                Ok(_) => format!("{}%", if first_open == Some(option) { 100 } else { 0 }),
            };
            lines.push(format!("option {name} \"{}\", {state}", self.play.state.said.concat()));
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

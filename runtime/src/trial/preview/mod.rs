//! `preview`: plays an event and each of its options, lists what they change, and rolls it all back.

mod branches;
mod changes;
mod words;

use fief_lang::bytecode::{Kernel, PreviewCode, slot};
use fief_lang::plan;
use fief_lang::program::EventId;
use fief_store::Entry;

pub use branches::Previewer;
use branches::RandomPlaces;

use crate::content::Loaded;
use crate::events::{Cause, Occasion, Refusal};
use crate::game::Game;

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

impl Game {
    pub fn preview(&mut self, occasion: Occasion) -> Vec<String> {
        self.previewing(occasion, |game, code, occasion, random| {
            let event = occasion.event;
            let admitted =
                game.check_finite(event, occasion.kept()).and_then(|()| game.admit(occasion, Cause::Fired));
            let run = admitted.map(|()| game.show_routine(&code.run, occasion, None, random));
            match run.and_then(|run| Ok((run.outcome?, run.lines))) {
                Err(refusal) => vec![format!("it cannot run: {}", game.explain_refusal(event, &refusal))],
                Ok((false, changes)) => changes,
                Ok((true, changes)) => {
                    let story =
                        game.watch_routine(&code.story, occasion, None, Previewer::of_story(random.clone()));
                    [story.0.lines, changes, game.preview_options(code, occasion, random)].concat()
                }
            }
        })
    }

    pub fn preview_choice(&mut self, event: EventId, choice: &Entry) -> Vec<String> {
        let mut occasion = self.explaining(|game| game.resumed(event, choice));
        if let Err(refusal) = self.looking(|game| game.check_choice(&mut occasion)) {
            let reason = format!("  it will be dropped: {}", self.explain_refusal(event, &refusal));
            return vec![format!("{}:", self.name_event(event, choice.owner)), reason];
        }
        self.previewing(occasion, |game, code, occasion, random| game.preview_options(code, occasion, random))
    }

    fn previewing(
        &mut self,
        mut occasion: Occasion,
        play: impl FnOnce(&mut Game, &PreviewCode, &mut Occasion, &mut RandomPlaces) -> Vec<String>,
    ) -> Vec<String> {
        let (content, heading) =
            (self.content.clone(), format!("{}:", self.name_event(occasion.event, occasion.owner())));
        let Some(code) = code_of(&content, occasion.event) else {
            return vec![heading, "  it is nested too deep to preview".into()];
        };
        occasion.set(slot::EXPLAINS, 1);
        occasion.values.resize(2 * occasion.values.len(), 0);
        let seed = std::mem::replace(&mut self.facts.seed, DECOY_SEED);
        self.facts.is_preview = true;
        let lines = self.looking(|game| play(game, code, &mut occasion, &mut RandomPlaces::default()));
        (self.facts.seed, self.facts.is_preview) = (seed, false);
        std::iter::once(heading).chain(indented(lines)).collect()
    }

    /// Runs a routine whose changes stand for now. `random` gains the places that dice have had a part in.
    fn show_routine(
        &mut self,
        kernel: &Kernel,
        occasion: &mut Occasion,
        option: Option<usize>,
        random: &mut RandomPlaces,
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
        previewer: Previewer,
    ) -> (Shown, RandomPlaces) {
        self.faults.clear();
        self.previewer = Some(previewer.into());
        let outcome = self.call_routine(kernel, occasion, option);
        let previewer = self.previewer.take().expect("a routine leaves the previewer in its place");
        let (has_forked, has_met_dice) = (previewer.has_forked, previewer.has_met_dice);
        let (mut lines, random) = previewer.finish(self);
        // With stand-ins for the rolls, a fault may be one that the event would never meet.
        lines.extend(self.faults.values().filter(|_| !has_met_dice).map(ToString::to_string));
        (Shown { outcome, lines, has_forked }, random)
    }

    fn preview_options(
        &mut self,
        code: &PreviewCode,
        occasion: &mut Occasion,
        random: &mut RandomPlaces,
    ) -> Vec<String> {
        let (content, mut lines, mut are_odds_known) = (self.content.clone(), vec![], true);
        let gates = code.options.iter().enumerate().map(|(option, code)| {
            let gate = self.show_routine(&code.gate, occasion, Some(option), random);
            gate.outcome?;
            are_odds_known &=
                !gate.has_forked && occasion.values[occasion.values.len() / 2..][slot::WEIGHT as usize] == 0;
            Ok((f64::from_bits(occasion.get(slot::WEIGHT)).max(0.0), gate.has_forked))
        });
        let gates: Vec<Result<(f64, bool), Refusal>> = gates.collect();
        let total: f64 = gates.iter().flatten().map(|(weight, _)| weight).sum();
        let first_open = gates.iter().position(Result::is_ok);
        for (option, (gate, code)) in gates.iter().zip(&code.options).enumerate() {
            self.said.clear();
            self.show_routine(&code.label, occasion, Some(option), random);
            let name = &content.program()[occasion.event].options[option].name;
            let state = match gate {
                Err(refusal) => format!("closed: {}", self.explain_refusal(occasion.event, refusal)),
                Ok((_, true)) => "open at random".into(),
                Ok(_) if !are_odds_known => "at random odds".into(),
                Ok((weight, _)) if total > 0.0 => format!("{:.0}%", 100.0 * weight / total),
                Ok(_) => format!("{}%", if first_open == Some(option) { 100 } else { 0 }),
            };
            lines.push(format!("option {name} \"{}\", {state}", self.said.concat()));
            if gate.is_ok() {
                let savepoint = self.savepoint();
                let body = self.show_routine(&code.body, occasion, Some(option), &mut random.clone());
                self.roll_back(savepoint);
                lines.extend(indented(body.lines));
            }
        }
        lines
    }
}

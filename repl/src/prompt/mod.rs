//! The REPL.

mod colon;
mod editor;
mod help;
mod path;
mod piped;
mod plot;

use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use fief::{Choice, Content, Line, Session, Settings, World};

use crate::console::Console;
use crate::failure::{Failure, Outcome};
use crate::origin::{Origin, warn_of_dropped};

pub struct Prompt<'a> {
    session: Session,
    screen: Screen<'a>,
    packs: &'a [PathBuf],
    /// A save that is open by itself has none.
    content: Option<Content>,
    /// Those of `:load` and `:reload`.
    settings: Settings,
    /// The fingerprint of the world as it was made, loaded or last saved.
    saved: u64,
}

/// The person's side: what they see, and their Ctrl-C.
struct Screen<'a> {
    console: &'a Console,
    is_terminal: bool,
    interrupted: Arc<AtomicBool>,
}

impl Screen<'_> {
    fn print(&self, lines: Vec<Line>) {
        self.console.results(&lines);
    }

    /// Whether to play on after a day.
    fn after_day(&self, date: fief::Date, output: Vec<Line>) -> ControlFlow<()> {
        self.print(output);
        if self.interrupted.swap(false, Ordering::Relaxed) {
            self.console.remark(format!("stopped on {date}"));
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }
}

impl<'a> Prompt<'a> {
    pub fn new(
        origin: Origin,
        packs: &'a [PathBuf],
        settings: &Settings,
        console: &'a Console,
    ) -> Outcome<Prompt<'a>> {
        let mut world = origin.world(settings)?;
        warn_of_dropped(&world, console);
        let content = match origin {
            Origin::New(content) | Origin::Saved(content, _) => Some(content),
            Origin::Alone(_) => None,
        };
        let screen = Screen { console, is_terminal: io::stdin().is_terminal(), interrupted: Arc::default() };
        // A person's Ctrl-C stops the days. Without a person, or if this fails, it ends the process as usual.
        if screen.is_terminal {
            let _ = signal_hook::flag::register(signal_hook::consts::SIGINT, screen.interrupted.clone());
        }
        let (saved, mut settings) = (world.fingerprint(), settings.clone());
        settings.seed = None;
        Ok(Prompt { session: Session::new(world), screen, packs, content, settings, saved })
    }

    pub fn converse(mut self) -> Outcome {
        self.report();
        if self.screen.is_terminal { editor::converse(self) } else { piped::converse(self) }
    }

    /// Carries out one input, and shows what came of it. `Break` is for leaving, and `false` for a failure.
    fn take(&mut self, input: &str) -> ControlFlow<(), bool> {
        self.screen.interrupted.store(false, Ordering::Relaxed);
        let waiting = self.session.world().choices();
        let outcome = match input.trim().strip_prefix(':') {
            Some("quit" | "q" | "exit") => return ControlFlow::Break(()),
            Some(command) => self.command(command),
            None => self.run(input.trim()),
        };
        self.report();
        let has_succeeded = outcome.map_err(|failure| failure.report(self.screen.console)).is_ok();
        self.announce_choices(&waiting);
        ControlFlow::Continue(has_succeeded)
    }

    fn run(&mut self, code: &str) -> Outcome {
        let screen = &self.screen;
        let outcome = self.session.run(code, |day| {
            screen.after_day(day.date, day.output)?;
            if day.has_new_choice && screen.is_terminal {
                screen.console.remark(format!("stopped on {} for a choice", day.date));
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        });
        outcome.map_err(Failure::from)
    }

    fn report(&mut self) {
        let world = self.session.world();
        self.screen.print(world.take_output());
        world.take_faults().iter().for_each(|fault| self.screen.console.remark(fault));
    }

    fn announce_choices(&mut self, known: &[Choice]) {
        let (world, most) = (self.session.world(), 5);
        let identity =
            |choice: &Choice| (choice.event.clone(), choice.subject.map(fief::Entity::seat), choice.timeout);
        let known: std::collections::HashSet<_> = known.iter().map(identity).collect();
        let new: Vec<Choice> =
            world.choices().into_iter().filter(|choice| !known.contains(&identity(choice))).collect();
        new.iter().take(most).for_each(|choice| self.screen.console.remark(described(world, choice)));
        if new.len() > most {
            self.screen.console.remark(format!("… and {} more; `:choices` shows them", new.len() - most));
        }
    }

    fn has_unsaved_changes(&mut self) -> bool {
        self.session.world().fingerprint() != self.saved
    }
}

/// A colon command is always whole.
fn is_unfinished(input: &str) -> bool {
    !input.trim_start().starts_with(':') && Session::is_unfinished(input)
}

fn described(world: &World, choice: &Choice) -> String {
    let asked = choice.asked.map_or("nobody".into(), |entity| world.name(entity));
    let subject = choice.subject.map_or(String::new(), |entity| format!(" on {}", world.name(entity)));
    let mut lines = vec![format!("{}{subject} waits for {asked} until {}", choice.event, choice.timeout)];
    lines.extend(choice.title.lines().chain(choice.text.lines()).map(|line| format!("  | {line}")));
    lines.extend(choice.options.iter().map(|option| {
        let closed = option.closed.as_ref().map_or(String::new(), |reason| format!(" (closed: {reason})"));
        format!("  choose {}.{}  \"{}\"{closed}", choice.event, option.name, option.label)
    }));
    lines.join("\n")
}

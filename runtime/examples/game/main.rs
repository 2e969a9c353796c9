//! A game in the terminal, on Earth. From the project's root:
//!
//! ```sh
//! cargo run --release -p fief --example game -- [COUNTRY] [AUTOSAVE]
//! ```
//!
//! It goes on from the autosave, if that is there.

mod drawing;
mod interface;
#[cfg(test)]
mod playing;
mod simulation;
mod tooltips;

use std::env;
use std::time::Duration;

use ratatui::crossterm::event::{self, Event, KeyCode};

use interface::Interface;
use simulation::Simulation;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn main() -> Outcome {
    let mut args = env::args().skip(1);
    let (country, autosave) =
        (args.next().unwrap_or("sweden".into()), args.next().unwrap_or("game.save".into()));
    let mut interface = Interface::new(Simulation::start(&country, autosave.into())?)?;
    let played = ratatui::run(|terminal| -> Outcome {
        loop {
            interface.catch_up()?;
            terminal.draw(|frame| drawing::draw(&interface, frame))?;
            match event::poll(Duration::from_millis(40))?.then(event::read).transpose()? {
                Some(Event::Key(key)) if key.code == KeyCode::Char('q') => return Ok(()),
                Some(Event::Key(key)) if key.is_press() => interface.press(key.code)?,
                _ => {}
            }
        }
    });
    played.and(interface.simulation.end())
}

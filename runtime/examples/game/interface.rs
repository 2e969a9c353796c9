//! What the player sees and presses. It reads only its own copy of the world.

use std::time::Duration;

use fief::{Choice, Command, Decision, Preview, PreviewKind, Query, Value, World};
use ratatui::crossterm::event::KeyCode;

use crate::Outcome;
use crate::simulation::{LANGUAGES, News, Order, Simulation};

/// The milliseconds of a day, at each speed.
const PACES: [u64; 5] = [500, 200, 80, 25, 5];
const LOG_LINES: usize = 50;

/// A decision with one set of targets.
pub struct Offer {
    pub decision: Decision,
    targets: Vec<(String, Value)>,
}

pub struct Interface {
    pub simulation: Simulation,
    pub world: World,
    summary: Query,
    pub heading: String,
    pub choice: Option<Choice>,
    pub offers: Vec<Offer>,
    /// An option while a choice waits, or else an offer.
    pub selected: usize,
    /// What that would do.
    pub tooltip: Vec<Preview>,
    pub log: Vec<[String; 2]>,
    pub language: usize,
    pub speed: usize,
    pub is_paused: bool,
}

impl Offer {
    fn args(&self) -> Vec<(&str, Value)> {
        self.targets.iter().map(|(name, value)| (name.as_str(), value.clone())).collect()
    }
}

impl Interface {
    pub fn new(simulation: Simulation) -> Outcome<Interface> {
        let world = simulation.world().clone();
        let summary = r#""{c.gold:0} gold, {count(c.locations)} towns, unrest {100 * c.unrest:0}%""#;
        let summary = world.prepare(&[("c", "Country")], summary)?;
        let (heading, choice, offers, tooltip, log) = Default::default();
        let (selected, language, speed, is_paused) = (0, 0, 2, true);
        let mut interface = Interface {
            simulation,
            world,
            summary,
            heading,
            choice,
            offers,
            selected,
            tooltip,
            log,
            language,
            speed,
            is_paused,
        };
        interface.read().map(|()| interface)
    }

    /// Takes in what the simulation has done since the last frame.
    pub fn catch_up(&mut self) -> Outcome {
        let news: Vec<News> = self.simulation.news.try_iter().collect();
        self.hear(news)
    }

    pub fn hear(&mut self, news: Vec<News>) -> Outcome {
        if news.is_empty() {
            return Ok(());
        }
        for item in news {
            match item {
                News::Changed => {}
                News::Paused => self.is_paused = true,
                News::Line(line) => self.log.push(line),
            }
        }
        self.log.drain(..self.log.len().saturating_sub(LOG_LINES));
        self.world.clone_from(&self.simulation.world());
        self.read()
    }

    fn read(&mut self) -> Outcome {
        let (world, player) = (&mut self.world, self.simulation.player);
        world.set_language(LANGUAGES[self.language])?;
        let choice = world.choices().into_iter().next();
        if choice.as_ref().map(|it| it.id) != self.choice.as_ref().map(|it| it.id) {
            self.selected = 0;
        }
        (self.choice, self.offers, self.tooltip) = (choice, vec![], vec![]);
        let Ok(Value::Text(summary)) = world.ask(&self.summary, &[player.into()]) else {
            self.heading = "Your realm has fallen".into();
            return Ok(());
        };
        self.heading = format!("{}: {summary}", world.translated_name(player));
        for Decision { event, .. } in world.decisions(player)? {
            for candidate in world.candidates(event, player)? {
                let decision = world.decision(event, player, &candidate.args())?;
                self.offers.extend(decision.map(|decision| Offer { decision, targets: candidate.targets }));
            }
        }
        let count = self.choice.as_ref().map_or(self.offers.len(), |choice| choice.options.len());
        self.selected = self.selected.min(count.saturating_sub(1));
        if let Some(choice) = &self.choice {
            let wanted = choice.options.get(self.selected).map(|option| &option.name);
            let is_wanted = |part: &Preview| matches!(&part.kind, PreviewKind::Option { name, .. } if Some(name) == wanted);
            self.tooltip = world
                .preview_choice_tree(choice)?
                .parts
                .into_iter()
                .find(is_wanted)
                .map_or(vec![], |it| it.parts);
        } else if let Some(offer) =
            self.offers.get(self.selected).filter(|offer| offer.decision.closed.is_none())
        {
            self.tooltip = world.preview_tree(offer.decision.event, player, &offer.args())?.parts;
        }
        Ok(())
    }

    pub fn press(&mut self, key: KeyCode) -> Outcome {
        match key {
            KeyCode::Up => self.selected = self.selected.saturating_sub(1),
            KeyCode::Down => self.selected += 1,
            KeyCode::Char('l') => self.language = (self.language + 1) % LANGUAGES.len(),
            KeyCode::Char(' ') => self.set_pace(self.speed, !self.is_paused),
            KeyCode::Char('+') => self.set_pace(self.speed + 1, self.is_paused),
            KeyCode::Char('-') => self.set_pace(self.speed.saturating_sub(1), self.is_paused),
            KeyCode::Enter => {
                self.command()?.into_iter().for_each(|it| self.simulation.order(Order::Apply(it)))
            }
            _ => {}
        }
        self.read()
    }

    fn set_pace(&mut self, speed: usize, is_paused: bool) {
        (self.speed, self.is_paused) = (speed.min(PACES.len() - 1), is_paused);
        self.simulation.order(Order::Pace((!is_paused).then(|| Duration::from_millis(PACES[self.speed]))));
    }

    fn command(&self) -> Result<Option<Command>, fief::Error> {
        let (world, player) = (&self.world, self.simulation.player);
        match &self.choice {
            Some(choice) => {
                choice.options.get(self.selected).map(|option| Command::answer(world, choice, &option.name))
            }
            None => self
                .offers
                .get(self.selected)
                .map(|offer| Command::fire(world, offer.decision.event, player, &offer.args())),
        }
        .transpose()
    }
}

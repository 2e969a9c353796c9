//! What a world tells its host.

use std::fmt;
use std::time::Duration;

use super::Date;

/// Something that a script has printed. A logged line prints as `DATE text`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line {
    /// The day of a `log`. What `show`, `why` and `preview` print has none.
    pub date: Option<Date>,
    /// It may hold line breaks.
    pub text: String,
    /// Each with its language.
    pub(crate) translations: Vec<(String, String)>,
}

impl Line {
    /// Its text in one of the languages given to [`World::log_in`](crate::World::log_in). For any other it is `text`.
    pub fn in_language(&self, language: &str) -> &str {
        self.translations.iter().find(|(tag, _)| tag == language).map_or(&self.text, |(_, text)| text)
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.date {
            Some(date) => write!(f, "{date} {}", self.text),
            None => f.write_str(&self.text),
        }
    }
}

/// What has become of one event in a world so far.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EventRecord {
    /// The event's name.
    pub name: String,
    /// Where it is declared, as `file:line`.
    pub place: String,
    /// Whether a mod has disabled it.
    pub disabled: bool,
    /// How often its `do` has started.
    pub runs: u64,
    /// Each option's name, and how often it was taken.
    pub options: Vec<(String, u64)>,
    /// Each reason for which it was dropped once fired, polled or waiting, and how often.
    pub drops: Vec<(String, u64)>,
}

/// What one rule or event has cost in a world so far.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// Such as `rule growth` or `event famine`.
    pub name: String,
    /// Where it is declared, as `file:line`.
    pub place: String,
    /// Time by the clock. A stage's messages count for its last rule that ran.
    pub time: Duration,
    /// The days on which a rule ran, or the times that an event was tried.
    pub runs: u64,
    /// The rows that it ran over, or that its head was checked for.
    pub rows: u64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Spent {
    pub time: Duration,
    pub runs: u64,
    pub rows: u64,
}

impl Spent {
    /// Adds the time since `start`, if there is one.
    pub fn add(&mut self, start: Option<std::time::Instant>, runs: u64, rows: u32) {
        self.add_part(start.map(|start| start.elapsed()), [1, 1], runs, rows);
    }

    /// Adds a share of the time of a pass.
    pub fn add_part(&mut self, time: Option<Duration>, [part, whole]: [u64; 2], runs: u64, rows: u32) {
        if let Some(time) = time {
            self.time += time.mul_f64(part as f64 / whole as f64);
            (self.runs, self.rows) = (self.runs + runs, self.rows + u64::from(rows));
        }
    }
}

//! What can go wrong while a world plays.

use std::fmt;

use super::Date;

/// Something that went wrong at one place in a running script. The game went on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// As `file:line`.
    pub place: String,
    /// What happened, and what was done about it.
    pub message: String,
    /// The first entity that met it, as a script would name it.
    pub entity: Option<String>,
    /// The day on which it was first met.
    pub date: Date,
    /// How often it was met.
    pub count: u64,
}

impl Fault {
    pub(crate) fn circumstances(&self) -> String {
        let times = if self.count == 1 { "once,".into() } else { format!("{} times, first", self.count) };
        let by = self.entity.as_ref().map_or(String::new(), |entity| format!(" by {entity}"));
        format!("met {times}{by} on {}", self.date)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: fault: {} ({})", self.place, self.message, self.circumstances())
    }
}

/// A panic or a stop has ended a call in the middle, so the world is in no state that its scripts could have reached.
#[derive(Clone, Copy, Debug)]
pub struct HalfPlayed;

impl fmt::Display for HalfPlayed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(
            "a panic or a stop has left the world half-played; load a save, or go on with an earlier clone",
        )
    }
}

impl std::error::Error for HalfPlayed {}

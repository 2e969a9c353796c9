//! What can go wrong in a running script. None of it stops the game.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FaultKind {
    DivisionByZero,
    OutsideDomain,
    IntOverflow,
    DateOverflow,
    NoSuchDate,
    StoredNotFinite,
    UsedNotFinite,
    SeatOutsideTable,
    /// Only in a test or at the REPL, which need no guards.
    MissingValue,
    /// A default names a row that is not there.
    MissingRow,
    /// The data of a keyed row that is brought back does.
    MissingLink,
    TooManyTurns,
    /// A selection is past the limit on turns. The lane that needs it ends.
    NoAnswer,
    TooManyEvents,
    TooManyScheduled,
    TooManyMessages,
    TooManyRows,
    TextTooLong,
    LogFull,
    HostFailed,
    NoRoutine,
    FormulaFailed,
    FormulaNotFinite,
    /// In an argument of an event, or a `let` of a choice that would wait.
    KeptNotFinite,
    /// Only in a test or at the REPL.
    NotCounted,
    HalfPlayed,
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::DivisionByZero => "division by zero, which gave 0",
            Self::OutsideDomain => "a function has no value for this number, and gave 0",
            Self::IntOverflow => "an int overflowed, and became the nearest one that fits",
            Self::DateOverflow => "a date left the years -9999 to 9999, and became the nearest one that fits",
            Self::NoSuchDate => "there is no such date, so the nearest one was taken",
            Self::StoredNotFinite => "a num that is not finite cannot be stored, so the place kept its value",
            Self::UsedNotFinite => "a num that is not finite was counted as 0",
            Self::SeatOutsideTable => "the seat is outside the table, so the nearest one was taken",
            Self::MissingValue => "a value is missing: it is read from nobody, or from an empty selection",
            Self::MissingRow => "a default names a row that is not there, so the spawn was cancelled",
            Self::MissingLink => "the row's data links to one that is gone, so the spawn was cancelled; give that link",
            Self::TooManyTurns => "this loop is past the limit on turns, and ran none",
            Self::NoAnswer => "this selection is past the limit on turns and has no answer, so the head failed or the body ended here",
            Self::LogFull => "the log is past its limit, so this line was dropped",
            Self::KeptNotFinite => "an event cannot keep a num that is not finite, so it was dropped",
            Self::NotCounted => "this event's runs have passed `Limits::fired_bytes`, and are no longer counted by entity",
            Self::HalfPlayed => "a panic or a stop has left the world half-played, so it plays no more days",
            Self::TooManyEvents => "a chain of events is past the limit, and was cut here",
            Self::TooManyScheduled => "too many events are scheduled, so this one was dropped",
            Self::TooManyMessages => "a rule sent too many messages, so this one was dropped",
            Self::TooManyRows => "the table is full, so the spawn was dropped",
            Self::TextTooLong => "a text is past the limit on length, and was cut",
            Self::NoRoutine => "only the game has this routine, so it gave zero; write a stand-in after `=`",
            Self::FormulaFailed => "the formula failed, and gave zero for its whole batch of rows",
            Self::FormulaNotFinite => "the formula gave a num that is not finite, which was counted as 0",
            Self::HostFailed => "the host's routine failed, so its writes were dropped",
        })
    }
}

//! Why a host's call was not carried out.

use std::fmt;

use fief_lang::diagnostic::nearest;
use fief_lang::program::{Outline, PackId};

use super::HalfPlayed;

/// Why a call was not carried out. It prints as a sentence for the programmer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl From<HalfPlayed> for Error {
    fn from(refusal: HalfPlayed) -> Error {
        Error::refused(refusal.to_string())
    }
}

impl From<super::Diagnostics> for Error {
    fn from(mistakes: super::Diagnostics) -> Error {
        Error::new(ErrorKind::Script, mistakes.to_string())
    }
}

/// What kind of mistake an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No table, field, key, member, event, parameter or option has this name.
    UnknownName,
    /// A value or an entity is not of the type that is needed, or is missing.
    WrongType,
    /// The entity has been removed, or the choice has been answered.
    Stale,
    /// The handle was given out by another world, or by a clone for an entity or choice that is its own.
    OtherWorld,
    /// The world's rules do not allow it: an event's head fails, an option is closed, a table is fixed.
    Refused,
    /// A host's routine asked for something that its [`Uses`](crate::Uses) do not list.
    Undeclared,
    /// The bytes of a command or a replay are cut short, are of another kind, or are from a later release.
    Damaged,
    /// A command or a replay was made under other packs, or with a routine that this host lacks.
    OtherContent,
    /// A replay has come to another world than the one that was recorded.
    Diverged,
    /// Code has a mistake, or has met a fault.
    Script,
}

impl Error {
    pub(crate) fn of_other_clone(handle: &str) -> Error {
        Error::new(
            ErrorKind::OtherWorld,
            format!("this {handle} was made in another clone of this world, after the two parted"),
        )
    }

    pub(crate) fn new(kind: ErrorKind, message: String) -> Error {
        Error { kind, message }
    }

    /// For a host's routine that cannot do its work.
    pub fn refused(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Refused, message.into())
    }

    pub(crate) fn wrong_type(message: String) -> Error {
        Error::new(ErrorKind::WrongType, message)
    }

    pub(crate) fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
        let hint = nearest(name, known).map_or(String::new(), |near| format!("; did you mean `{near}`?"));
        Error::new(ErrorKind::UnknownName, format!("there is no {what} `{name}`{hint}"))
    }

    /// What kind of mistake it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// The position of what a bare or qualified name means, among names that each have the pack that declares them.
pub(crate) fn find<'a>(
    outline: &Outline,
    what: &str,
    name: &str,
    known: impl Iterator<Item = (&'a str, PackId)> + Clone,
) -> Result<usize, Error> {
    let candidates = known.clone().enumerate().map(|(at, (name, pack))| ((at, name), name, pack));
    match outline.meant_by(PackId::ALL, name, candidates)[..] {
        [(at, _)] => Ok(at),
        [] => Err(Error::unknown(what, name, known.map(|(name, _)| name))),
        ref several => {
            let names: Vec<_> = several.iter().map(|(_, name)| format!("`{name}`")).collect();
            Err(Error::new(ErrorKind::UnknownName, format!("`{name}` could be {}", names.join(" or "))))
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

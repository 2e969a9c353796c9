//! Why a command did not succeed, and so its exit status.

use std::process::ExitCode;

use fief::{Diagnostics, PackError, SaveError, SaveErrorKind};

use crate::console::Console;

pub type Outcome<T = ()> = Result<T, Failure>;

pub enum Failure {
    /// The content is at fault, and the output has said how.
    Reported,
    /// The content is at fault.
    Content(String),
    /// The content is at fault, at these places.
    Mistakes(Diagnostics),
    /// The call is at fault.
    Call(String),
    /// The call is at fault, and the output has said how.
    CallReported,
}

impl Failure {
    pub fn report(&self, console: &Console) -> ExitCode {
        match self {
            Failure::Content(message) | Failure::Call(message) => console.error(message),
            Failure::Mistakes(mistakes) => console.diagnostics(mistakes),
            Failure::Reported | Failure::CallReported => {}
        }
        ExitCode::from(if matches!(self, Failure::Call(_) | Failure::CallReported) { 2 } else { 1 })
    }

    /// Fails a command that has shown what is wrong with the content, if anything is.
    pub fn reported_if(is_wrong: bool) -> Outcome {
        if is_wrong { Err(Failure::Reported) } else { Ok(()) }
    }
}

impl From<Diagnostics> for Failure {
    fn from(mistakes: Diagnostics) -> Failure {
        Failure::Mistakes(mistakes)
    }
}

impl From<PackError> for Failure {
    fn from(error: PackError) -> Failure {
        Failure::Call(error.to_string())
    }
}

impl From<SaveError> for Failure {
    fn from(error: SaveError) -> Failure {
        match error.kind() {
            SaveErrorKind::File => Failure::Call(error.to_string()),
            SaveErrorKind::Unknown => {
                Failure::Content(format!("{error}\nto load it without them, give `--drop-unknown`"))
            }
            _ => Failure::Content(error.to_string()),
        }
    }
}

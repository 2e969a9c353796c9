mod errors;
mod hostile;
mod outline;
mod trees;

use crate::diagnostic::Diagnostic;
use crate::source::FileId;

/// A script with every form in it.
const EVERY_FORM: &str = include_str!("every_form.fief");

fn errors_in(script: &str) -> Vec<Diagnostic> {
    super::file(FileId(0), script).1
}

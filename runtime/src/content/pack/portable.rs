//! File names that mean the same on Windows, macOS and Linux.

use std::collections::HashMap;

use fief_lang::diagnostic::Diagnostic;
use fief_lang::source::Sources;
use unicode_normalization::UnicodeNormalization;

use super::files::{Contents, Role};
use super::{NOT_PORTABLE, about_file};

/// With each accent joined to its letter. macOS may part them in the name of a file.
pub(crate) fn composed(name: &str) -> String {
    if name.is_ascii() { name.into() } else { name.nfc().collect() }
}

/// The same for any two names that Windows or macOS takes for one.
pub(crate) fn caseless(name: &str) -> String {
    composed(name).to_lowercase()
}

/// Whether Windows takes a file of this name for a device, whatever its extension.
pub fn is_reserved(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_lowercase();
    match stem.strip_prefix("com").or(stem.strip_prefix("lpt")) {
        Some(port) => matches!(port.chars().collect::<Vec<_>>()[..], ['0'..='9' | '¹' | '²' | '³']),
        None => matches!(&*stem, "con" | "prn" | "aux" | "nul"),
    }
}

/// Why Windows allows no file or folder of this name, and the mend.
pub fn refusal_on_windows(name: &str) -> Option<(String, String)> {
    if is_reserved(name) {
        let (stem, extension) = name.split_at(name.find('.').unwrap_or(name.len()));
        let reason = format!("Windows does not allow the name `{name}`, which it keeps for a device");
        return Some((reason, format!("name it `{stem}_{extension}`")));
    }
    let reason = match name.chars().find(|&mark| "<>:\"\\|?*".contains(mark)) {
        Some(mark) => format!("Windows does not allow `{mark}` in the name of a file"),
        None if name.ends_with(['.', ' ']) => {
            format!("Windows does not allow the name `{name}`, which ends in a point or a space")
        }
        None => return None,
    };
    Some((reason, "rename it".into()))
}

/// A warning for each file of a pack that would be lost on the way to another system.
pub(super) fn warnings(contents: &Contents, sources: &mut Sources) -> Vec<Diagnostic> {
    let (mut found, mut seen) = (vec![], HashMap::new());
    let read = contents.files.iter().filter(|(_, file)| matches!(file.role, Role::Script | Role::Data));
    // A pack from memory has no files to lose.
    for (relative, file) in read.filter(|_| contents.home.is_some()) {
        let warning = |message| Diagnostic::warning(NOT_PORTABLE, message);
        let warning = if let Some((reason, mend)) = relative.split('/').find_map(refusal_on_windows) {
            warning(reason).help(mend)
        } else if let Some(first) = seen.insert(caseless(relative), relative) {
            let help = if file.role == Role::Data {
                "add `_` to the name of the later table's file"
            } else {
                "rename one"
            };
            warning(format!("`{first}` and `{relative}` are one file on Windows and macOS")).help(help)
        } else {
            continue;
        };
        found.push(about_file(warning, &contents.shown(relative), sources));
    }
    found
}

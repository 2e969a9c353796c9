//! The files that goldens are compared with.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use fief::editor::{decoded, is_reserved};
use fief::{Line, Test, short_form};
use similar::TextDiff;

use super::Reason;
use crate::console::{counted, harmless};
use crate::failure::{Failure, Outcome};
use crate::files;

const LONGEST_DIFF: usize = 200;
/// After this the diff is still true, but may not be the shortest.
const DIFF_PATIENCE: Duration = Duration::from_secs(5);

/// A short form has no dot or slash, so no name leads out of `golden/`.
fn file_in(folder: &Path, test: &Test) -> PathBuf {
    let stem = short_form(test.name());
    folder.join("golden").join(if is_reserved(&stem) { stem + "_.txt" } else { stem + ".txt" })
}

/// `None` for a plain test. Each language has a file of its own.
pub fn file_of(test: &Test, language: Option<&str>) -> Option<PathBuf> {
    let file = file_in(test.folder().filter(|_| test.is_golden())?, test);
    Some(language.map_or(file.clone(), |tag| file.with_extension(format!("{}.txt", tag.replace('_', "-")))))
}

/// Fails unless each golden has a file of its own.
pub fn check_files<'a>(tests: impl Iterator<Item = Test<'a>>) -> Outcome {
    let mut owners = HashMap::new();
    for test in tests.filter(Test::is_golden) {
        let (Some(folder), name, place) = (test.folder(), test.name(), test.place()) else { continue };
        if short_form(name).is_empty() {
            return Err(Failure::Content(format!(
                "the golden \"{name}\" ({place}) needs a letter or digit in its name, to name its file by"
            )));
        }
        // Packs of one file share their folder, by whichever route they are named.
        let real_folder = fs::canonicalize(folder).unwrap_or_else(|_| folder.into());
        if let Some(first) = owners.insert(file_in(&real_folder, &test), test) {
            return Err(Failure::Content(format!(
                "the goldens \"{}\" ({}) and \"{name}\" ({place}) would share the file `{}`; rename one",
                first.name(),
                first.place(),
                file_in(folder, &test).display()
            )));
        }
    }
    Ok(())
}

/// Holds a golden's output against its file. With `bless` it mends the file, and gives whether it had to.
pub fn compare(path: &Path, output: &[Line], bless: bool) -> Result<bool, Reason> {
    let plain = |message| Reason::Golden { message, diff: String::new() };
    let shown = path.display();
    if let Some(link) = path.ancestors().take(2).find(|path| path.is_symlink()) {
        return Err(plain(format!(
            "`{}` is a symlink; keep the golden files in the pack itself",
            link.display()
        )));
    }
    let printed: String = output.iter().map(|line| harmless(&line.to_string()) + "\n").collect();
    let recorded = match read(path) {
        Ok(text) if text == printed.trim_start_matches('\u{feff}') => return Ok(false),
        Ok(text) => Some(text),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(plain(format!("cannot read `{shown}`: {}", error.kind()))),
    };
    if bless {
        return files::replace(path, printed.as_bytes()).map(|()| true).map_err(plain);
    }
    let fault = if recorded.is_some() { "differs from what was printed" } else { "is missing" };
    Err(Reason::Golden {
        message: format!("`{shown}` {fault}; if the lines marked `+` are right, run again with `--bless`"),
        diff: diff(&recorded.unwrap_or_default(), &printed),
    })
}

/// Without what editors and version control add, and with a line break at its end.
fn read(path: &Path) -> io::Result<String> {
    // Opening a pipe would wait for ever.
    if !fs::metadata(path)?.is_file() {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let bytes = fs::read(path)?;
    // What cannot be decoded differs, and can be blessed again.
    let text = decoded("", &bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
    Ok(text.lines().flat_map(|line| [line, "\n"]).collect())
}

fn diff(recorded: &str, printed: &str) -> String {
    let whole =
        TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(recorded, printed).unified_diff().to_string();
    let mut shown: String = whole.split_inclusive('\n').take(LONGEST_DIFF).collect();
    if let Some(more @ 1..) = whole.lines().count().checked_sub(LONGEST_DIFF) {
        shown += &format!("(and {})\n", counted(more, "more line"));
    }
    shown
}

//! `fief fmt`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::console::{Console, counted};
use crate::failure::{Failure, Outcome};
use crate::files;

#[derive(clap::Args)]
pub struct Fmt {
    /// Scripts, or folders to search for them
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Write nothing; list the files that would change, and fail if there are any
    #[arg(long)]
    check: bool,
}

/// Inside a folder, hidden names and symlinks are passed over.
fn scripts(path: &Path) -> Outcome<Vec<PathBuf>> {
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let mut scripts = vec![];
    for entry in walkdir::WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_shown) {
        let entry = entry.map_err(|error| {
            let reason = error.io_error().map_or("its links loop".into(), |error| error.kind().to_string());
            Failure::Call(format!("cannot read `{}`: {reason}", error.path().unwrap_or(path).display()))
        })?;
        let is_named = entry.depth() == 0 && path.is_file();
        match crate::packs::is_script(entry.path()) {
            true if is_named || entry.file_type().is_file() => scripts.push(entry.into_path()),
            false if is_named => return Err(Failure::Call(format!("`{}` is no .fief file", path.display()))),
            _ => {}
        }
    }
    Ok(scripts)
}

impl Fmt {
    pub fn run(&self, console: &Console) -> Outcome {
        let paths = self.paths.iter().map(|path| scripts(path)).collect::<Outcome<Vec<_>>>()?.concat();
        let (mut changed, mut broken, mut is_refused) = (0, 0, false);
        for path in &paths {
            let old = fs::read(path).map_err(|error| {
                Failure::Call(format!("cannot read `{}`: {}", path.display(), error.kind()))
            })?;
            match fief::editor::formatted(&path.display().to_string(), &old) {
                Ok(new) if new == old => {}
                Ok(new) => {
                    if !self.check
                        && let Err(error) = files::replace(path, &new)
                    {
                        console.error(error);
                        is_refused = true;
                        continue;
                    }
                    console.result(path.display());
                    changed += 1;
                }
                Err(errors) => {
                    console.diagnostics(&errors);
                    broken += 1;
                }
            }
        }
        let verb = if self.check { "would change" } else { "changed" };
        let errors = if broken > 0 { format!("; {broken} left alone for errors") } else { String::new() };
        console.remark(format!("{changed} of {} {verb}{errors}", counted(paths.len(), "file")));
        if is_refused {
            return Err(Failure::CallReported);
        }
        Failure::reported_if(broken > 0 || self.check && changed > 0)
    }
}

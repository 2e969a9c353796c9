//! `fief explain`.

use std::path::{PathBuf, is_separator};

use crate::console::Console;
use crate::failure::{Failure, Outcome};
use crate::packs;

#[derive(clap::Args)]
#[command(override_usage = "fief explain <PACK>... [NAME]")]
pub struct Explain {
    /// Folders or .fief files, and then the name of a rule, stage or event, to see only that
    #[arg(value_name = "PACK", required = true)]
    words: Vec<PathBuf>,
}

impl Explain {
    pub fn run(&self, console: &Console) -> Outcome {
        let (paths, name) = self.packs_and_name();
        let text = packs::load(paths, console)?.explain(name).map_err(|unknown| {
            console.diagnostics(&unknown);
            Failure::CallReported
        })?;
        console.result(text.trim_end());
        Ok(())
    }

    /// The last word is a name, unless it is a pack or is written as a path.
    fn packs_and_name(&self) -> (&[PathBuf], Option<&str>) {
        if let [paths @ .., last] = &self.words[..]
            && let Some(name) = last.to_str()
            && !(paths.is_empty() || name.contains(is_separator) || name.ends_with(".fief"))
            && packs::open_one(last).is_err()
        {
            return (paths, Some(name));
        }
        (&self.words, None)
    }
}

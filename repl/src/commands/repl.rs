//! `fief repl`.

use std::path::PathBuf;

use crate::console::Console;
use crate::failure::Outcome;
use crate::origin::Loading;
use crate::prompt::Prompt;
use crate::threads::Threads;

#[derive(clap::Args)]
pub struct Repl {
    /// Folders or .fief files [default: the save's own tables, or else the built-in `earth`]
    #[arg(value_name = "PACK")]
    packs: Vec<PathBuf>,
    #[command(flatten)]
    loading: Loading,
    /// The seed of the dice, in place of the packs' own
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    threads: Threads,
}

impl Repl {
    pub fn run(&self, console: &Console) -> Outcome {
        self.threads.install(|| {
            let (origin, mut settings) =
                (self.loading.to_look(&self.packs, console)?, self.loading.settings());
            settings.seed = self.seed;
            // Any line may ask what has fired since the start.
            settings.limits.fired_bytes = usize::MAX;
            Prompt::new(origin, &self.packs, &settings, console)?.converse()
        })
    }
}

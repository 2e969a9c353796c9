//! `fief export`.

use std::path::PathBuf;

use crate::console::{Console, counted};
use crate::failure::{Failure, Outcome};
use crate::origin::{Loading, warn_of_dropped};

#[derive(clap::Args)]
pub struct Export {
    /// Folders or .fief files [default: the save's own tables, or else the built-in `earth`]
    #[arg(value_name = "PACK")]
    packs: Vec<PathBuf>,
    #[command(flatten)]
    loading: Loading,
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    to: PathBuf,
}

impl Export {
    pub fn run(&self, console: &Console) -> Outcome {
        let world = self.loading.to_look(&self.packs, console)?.world(&self.loading.settings())?;
        warn_of_dropped(&world, console);
        let files = world.export(&self.to).map_err(|error| Failure::Call(error.to_string()))?;
        console.remark(format!("wrote {} to `{}`", counted(files.len(), "file"), self.to.display()));
        Ok(())
    }
}

//! `fief keys`.

use std::path::PathBuf;

use crate::console::Console;
use crate::failure::{Failure, Outcome};
use crate::packs;

#[derive(clap::Args)]
pub struct Keys {
    /// The pack's folder
    #[arg(value_name = "PACK")]
    pack: PathBuf,
    /// Write nothing, and fail if a file would change
    #[arg(long)]
    check: bool,
}

impl Keys {
    pub fn run(&self, console: &Console) -> Outcome {
        if packs::is_built_in(&self.pack) {
            return Err(Failure::Call("the built-in `earth` has no register; name a pack's folder".into()));
        }
        let update = packs::open_one(&self.pack)?.update_keys()?;
        if !self.check {
            update.write().map_err(|error| Failure::Call(error.to_string()))?;
        }
        let renamed =
            if update.renamed > 0 { format!(", {} renamed", update.renamed) } else { String::new() };
        console.result(format!(
            "{} kept, {} added, {} retired{renamed}",
            update.kept, update.added, update.retired
        ));
        let files: Vec<String> = update.files().map(|path| format!("`{}`", path.display())).collect();
        if self.check && !files.is_empty() {
            let (files, pack) = (files.join(", "), self.pack.display());
            return Err(Failure::Content(format!("{files} would change; run `fief keys {pack}`")));
        }
        Ok(())
    }
}

//! `fief texts`.

use std::path::PathBuf;

use fief::editor::text_update;

use crate::console::Console;
use crate::failure::{Failure, Outcome};
use crate::{files, packs};

#[derive(clap::Args)]
pub struct Texts {
    /// The pack's folder
    #[arg(value_name = "PACK")]
    pack: PathBuf,
    /// The language, such as `de` or `pt-BR`
    #[arg(long, value_name = "TAG")]
    lang: String,
    /// Write nothing, list what is missing or stale, and fail if anything is
    #[arg(long)]
    check: bool,
}

impl Texts {
    pub fn run(&self, console: &Console) -> Outcome {
        let update = text_update(&packs::compile(&[packs::open_one(&self.pack)?])?, &self.lang)?;
        let lists = [("missing", &update.missing), ("stale", &update.stale), ("unused", &update.unused)];
        if self.check {
            lists
                .iter()
                .for_each(|(state, ids)| ids.iter().for_each(|id| console.result(format!("{state}: {id}"))));
        } else if let Some(bytes) = &update.bytes {
            files::replace(&update.path, bytes).map_err(Failure::Call)?;
        }
        let counts = lists.map(|(state, ids)| format!(", {} {state}", ids.len())).concat();
        console.result(format!("{}: {} translated{counts}", update.path.display(), update.translated));
        Failure::reported_if(self.check && update.missing.len() + update.stale.len() > 0)
    }
}

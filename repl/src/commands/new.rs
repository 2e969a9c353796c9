//! `fief new`.

use std::fs;
use std::path::PathBuf;

use fief::editor::refusal_on_windows;

use crate::console::Console;
use crate::failure::{Failure, Outcome};
use crate::files;

macro_rules! starter {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../starter/", $name)))),*] };
}

const FILES: &[(&str, &str)] =
    starter!["pack.toml", "towns.fief", "tests.fief", "data/Town.csv", "golden/a_festival.txt"];

#[derive(clap::Args)]
pub struct New {
    /// A folder that is empty, or not there yet
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl New {
    pub fn run(&self, console: &Console) -> Outcome {
        let shown = self.folder.display();
        let is_hidden = |entry: &fs::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
        let has_files =
            fs::read_dir(&self.folder).is_ok_and(|entries| entries.flatten().any(|entry| !is_hidden(&entry)));
        if has_files || self.folder.is_file() {
            return Err(Failure::Call(format!(
                "`{shown}` is there already, and is no empty folder; choose another name"
            )));
        }
        let mut made = self.folder.ancestors().take_while(|folder| !folder.exists());
        if let Some((reason, mend)) =
            made.find_map(|folder| refusal_on_windows(&folder.file_name()?.to_string_lossy()))
        {
            return Err(Failure::Call(format!("{reason}; {mend}")));
        }
        for (name, text) in FILES {
            files::replace(&self.folder.join(name), text.as_bytes()).map_err(Failure::Call)?;
        }
        console.remark(format!("made `{shown}`; read its towns.fief, and try\n  fief test {shown}\n  fief run {shown}\n  fief repl {shown}"));
        Ok(())
    }
}

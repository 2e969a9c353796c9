//! `fief diff`.

use std::path::PathBuf;

use fief::Save;

use crate::console::Console;
use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Diff {
    /// A save
    #[arg(value_name = "A")]
    first: PathBuf,
    /// Another
    #[arg(value_name = "B")]
    second: PathBuf,
    /// How many differences to show
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
}

impl Diff {
    pub fn run(&self, console: &Console) -> Outcome {
        let (first, second, limit) =
            (Save::open(&self.first)?, Save::open(&self.second)?, self.limit as usize);
        let differences = first.differences(&second, limit + 1)?;
        differences.iter().take(limit).for_each(|line| console.result(line));
        match differences.len() {
            0 => console.remark("the saves hold the same world"),
            count if count > limit => console.remark("there are more; `--limit N` shows them"),
            _ => {}
        }
        Failure::reported_if(!differences.is_empty())
    }
}

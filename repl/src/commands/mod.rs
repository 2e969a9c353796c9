//! The commands, each with its flags.

mod check;
mod explain;
mod run;
mod test;

use crate::console::Console;
use crate::failure::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a world
    Run(run::Run),
    /// Find the errors and warnings in scripts and data, without running
    Check(check::Check),
    /// Run the `test` and `golden` blocks of packs
    Test(test::Test),
    /// Show the order of the day, and each rule's reads, writes and bytecode
    Explain(explain::Explain),
}

impl Command {
    pub fn run(&self, console: &Console) -> Outcome {
        match self {
            Command::Run(command) => command.run(console),
            Command::Check(command) => command.run(console),
            Command::Test(command) => command.run(console),
            Command::Explain(command) => command.run(console),
        }
    }
}

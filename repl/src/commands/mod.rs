//! The commands, each with its flags.

mod check;
mod diff;
mod explain;
mod export;
mod fmt;
mod keys;
mod new;
mod repl;
mod run;
mod test;
mod texts;

use crate::console::Console;
use crate::failure::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a world
    Run(run::Run),
    /// Find the errors and warnings in scripts, data and translations, without running
    Check(check::Check),
    /// Run the `test` and `golden` blocks of packs
    Test(test::Test),
    /// Ask a world questions, change it and play it, a line at a time
    Repl(repl::Repl),
    /// Make a small pack to start from
    New(new::New),
    /// Show the order of the day, and each rule's reads, writes and bytecode
    Explain(explain::Explain),
    /// Show the first differences between two saves
    Diff(diff::Diff),
    /// Write each table as a CSV file, for spreadsheets
    Export(export::Export),
    /// Give keys to the rows that have none, and keep the key register
    Keys(keys::Keys),
    /// Write or update a pack's file for translators
    Texts(texts::Texts),
    /// Lay scripts out in the one style
    Fmt(fmt::Fmt),
    /// Serve an editor, by the Language Server Protocol
    Lsp(crate::lsp::Lsp),
}

impl Command {
    pub fn run(&self, console: &Console) -> Outcome {
        match self {
            Command::Run(command) => command.run(console),
            Command::Check(command) => command.run(console),
            Command::Test(command) => command.run(console),
            Command::Repl(command) => command.run(console),
            Command::New(command) => command.run(console),
            Command::Explain(command) => command.run(console),
            Command::Diff(command) => command.run(console),
            Command::Export(command) => command.run(console),
            Command::Keys(command) => command.run(console),
            Command::Texts(command) => command.run(console),
            Command::Fmt(command) => command.run(console),
            Command::Lsp(command) => command.run(),
        }
    }
}

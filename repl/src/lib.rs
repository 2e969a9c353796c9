//! The `fief` command. It reaches a world only through the public API of the `fief` crate, as any host does.
//! The formatter and the language server, which have no world, also use the compiler's own tree and checker.

mod commands;
mod console;
mod failure;
mod files;
mod lsp;
mod manual;
mod origin;
mod packs;
mod progress;
mod prompt;
mod seeds;
mod table;
mod testing;
mod threads;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::console::Console;

/// A scripting language for strategy games
#[derive(Parser)]
#[command(name = "fief", bin_name = "fief", version)]
#[command(after_help = "Exit status: 0 fine, 1 the content is at fault, 2 the call is.")]
struct Call {
    #[command(subcommand)]
    command: Command,
}

/// Runs the command that the process's arguments name, and gives its exit status.
pub fn main() -> ExitCode {
    let (call, console) = (Call::parse(), Console::new());
    match call.command.run(&console).and_then(|()| console.finish().map_err(failure::Failure::Call)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(&console),
    }
}

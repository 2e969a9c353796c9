//! Holds the machine against the oracle on many generated programs.

use std::process::ExitCode;

use clap::Parser;
use fief_tests::agreement::check_generated;
use fief_tests::generator::Generated;

#[derive(Parser)]
struct Args {
    /// The seed of the first program
    first: u64,
    /// How many programs to try
    #[arg(default_value_t = 1)]
    count: u64,
    /// Prints the first program instead
    #[arg(long)]
    print: bool,
}

fn main() -> ExitCode {
    let Args { first, count, print } = Args::parse();
    if print {
        print!("{}", Generated::new(first).script);
        return ExitCode::SUCCESS;
    }
    let failures = (first..first + count).filter_map(|seed| check_generated(seed).err());
    let failed = failures.inspect(|failure| println!("{failure}")).count();
    println!("{failed} of {count} programs failed");
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

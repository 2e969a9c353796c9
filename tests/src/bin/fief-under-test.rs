//! The `fief` command, for the tests of this package to start.

fn main() -> std::process::ExitCode {
    fief_cli::main()
}

//! The `fief` command, for the tests of this package to start. With `FIEF_COMPILE_ALL` set, it compiles even cold code.

fn main() -> std::process::ExitCode {
    if std::env::var_os("FIEF_COMPILE_ALL").is_some() {
        fief::internals::compile_all_in_every_world();
    }
    fief_cli::main()
}

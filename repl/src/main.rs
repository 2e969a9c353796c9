fn main() -> std::process::ExitCode {
    fief_cli::main()
}

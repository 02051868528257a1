//! This is the runtime's program. Each generation holds one version of it, which the launcher starts.

fn main() -> std::process::ExitCode {
    acc::main()
}

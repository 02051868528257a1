//! The versioned program inside a generation.

fn main() -> std::process::ExitCode {
    acc::main()
}

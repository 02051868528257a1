//! This is the tool with which a publisher makes signing keys and releases. It is not shipped to users.

fn main() -> std::process::ExitCode {
    acc::release_tool()
}

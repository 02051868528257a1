//! The publisher's tool. It is not shipped to users.

fn main() -> std::process::ExitCode {
    acc::release_tool()
}

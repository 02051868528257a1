//! The versioned program inside a generation. Each entry point parses, calls and prints;
//! the rules live in the other crates.

mod bootstrap;
mod cli;
mod context;
mod doctor;
mod entry;

mod hook;
mod host;
mod layout;
mod logger;
mod managed;
mod mcp;
mod printer;
mod product;
mod setup;
mod watch;

pub use entry::main;
#[cfg(feature = "release-tool")]
pub use managed::publish::main as release_tool;

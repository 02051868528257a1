//! The two MCP servers, which offer the coordination commands as tools.
//!
//! The session that a server acts as comes only from its environment or its parent process, never
//! from what a client says about itself. No store is opened before the first call, so a client can
//! always list the tools.

pub(crate) mod channel;
mod resources;
mod role;
mod server;
mod standalone;
mod stdio;
mod tools;

pub(crate) use standalone::run;

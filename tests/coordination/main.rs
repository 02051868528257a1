//! The coordination commands, hooks and MCP server, through the real binaries.
#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod commands;
mod guard;
mod habits;
mod hooks;
mod identity;
mod logging;
mod manual;
mod mcp;
mod text;
mod transcript;
mod waiting;
mod workspaces;

//! The coordination commands, hooks and MCP server, through the real binaries.

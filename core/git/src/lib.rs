//! Reads a git repository without changing it, and without running any program that its config names.
//!
//! Hooks run outside a client's sandbox, while the repository can be written from inside it. So
//! nothing here takes a lock, writes a file or starts a process. Git's own environment variables,
//! such as `GIT_DIR`, are ignored: they were meant for whatever started the client.

pub mod commands;
mod content;
mod error;
mod ignore;
mod merge;
mod repository;
mod status;
mod trees;

pub use error::{Error, Result};
pub use merge::{Conflict, ConflictKind, Merge, Work};
pub use repository::Repository;
pub use status::ChangedFile;

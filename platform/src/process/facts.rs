//! Defines the facts about processes that `linux.rs` and `macos.rs` each obtain from their kernel.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone)]
pub(super) struct Status {
    pub(super) parent: u32,
    pub(super) name: String,
    pub(super) started: u64,
    pub(super) is_zombie: bool,
}

/// Names one boot of a machine and one pid namespace. Pids can be compared only within the same scope.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Scope {
    pub(super) boot: String,
    pub(super) namespace: String,
}

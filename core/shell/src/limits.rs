//! Defines the limits that keep a prediction fast, however long or complicated the command is.

use std::cell::Cell;

const MAX_COMMAND_BYTES: usize = 2 << 20;
/// Nested commands, function calls and inner shells are followed to this depth.
pub(crate) const MAX_DEPTH: usize = 64;
/// The kernel refuses a path of this length or more.
pub(crate) const MAX_PATH_BYTES: usize = 4096;

/// Cuts an overlong command after the last whole line that fits.
pub(crate) fn truncate(command: &str) -> &str {
    if command.len() <= MAX_COMMAND_BYTES {
        return command;
    }
    let start = &command[..command.floor_char_boundary(MAX_COMMAND_BYTES)];
    &start[..start.rfind('\n').unwrap_or(0)]
}

/// Counts down the work that one prediction may do, because loops, braces and wildcards can make a
/// short command very expensive. One unit is about the cost of copying and examining one byte.
#[derive(Default)]
pub(crate) struct WorkLimit(Cell<usize>);

impl WorkLimit {
    /// Handling any command, word or directory entry costs this much, in addition to its bytes.
    const BASE_COST: usize = 32;

    pub(crate) fn for_command(command: &str) -> Self {
        Self(Cell::new((8 << 20) + 64 * command.len()))
    }

    /// Deducts `cost` and the base cost. Returns `false` from the moment the limit is reached.
    pub(crate) fn spend(&self, cost: usize) -> bool {
        let left = self.0.get().saturating_sub(Self::BASE_COST + cost);
        self.0.set(left);
        left > 0
    }
}

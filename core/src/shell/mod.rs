//! Predicts which paths a shell command would change, without running it.

use std::path::Path;

use crate::hook::Target;

/// The paths that `command` would change if it ran in `cwd`, as far as its text tells.
pub fn writes(_command: &str, _cwd: &Path, _home: Option<&Path>) -> Vec<Target> {
    Vec::new()
}

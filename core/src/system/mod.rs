//! What differs between Linux and macOS in files: their case, and waiting for one to change.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod current;

pub(crate) use current::{Notifier, fold_case, true_case};

//! Defines [`Updater`], and its methods that read and write the state of an installation.

mod holders;
mod launchers;
mod records;
mod updater;

pub use records::{LastCheck, UpdatePolicy};
pub use updater::Updater;

//! Implements the methods that a program calls on an [`Updater`](crate::Updater).

mod install;
mod recover;
mod serve;
mod status;
mod update;

pub use install::{Install, InstallDecision};
pub use status::Status;

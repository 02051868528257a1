//! Implements the operations that a program calls on an [`Updater`](crate::Updater).

mod check;
mod configure;
mod install;
mod recover;
mod run;
mod serve;
mod status;
mod update;

pub use configure::PolicyChange;
pub use install::{Install, Installation};
pub use status::Status;

//! Finds out for `acc doctor` what is wrong with the clients' installations. It changes nothing.

mod client;
mod copies;
mod files;
mod inspector;

pub use client::ClientReport;
pub use copies::{OtherCopy, inspect_copies};
pub(crate) use files::command_runs_acc;
pub use inspector::{Inspection, Inspector};

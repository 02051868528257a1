//! Defines [`Updater`], and its methods that read and write the state of an installation.

mod holders;
mod last_check;
mod launchers;
mod policy;
mod source;
mod updater;

pub use last_check::LastCheck;
pub use policy::UpdatePolicy;
pub use updater::Updater;

//! What any program needs from the operating system, written once: files that are replaced
//! atomically, locks and child processes with a time limit, process identity, sockets and file watching.
//!
//! Only this crate and the launcher make Unix calls, so a port to another system is work in those two.

pub mod child;
mod deadline;
pub mod files;
pub mod lock;
pub mod network;
pub mod paths;
pub mod pipe;
pub mod process;
pub mod record;
mod retry;
pub mod signals;
pub mod test_seams;
pub mod user;
pub mod watch;

pub use deadline::Deadline;
pub use retry::{Attempt, retry};

//! Picks a runtime generation, leases it and becomes it.
//!
//! A program that updates itself keeps each of its versions in an immutable *generation*, and one
//! [`Pointer`] names the active one. [`launch`] is all that stands between a caller and that
//! generation: it takes the admission mutex, reads the pointer, takes a lease, lets the mutex go
//! and calls `exec`. It writes nothing and is never a parent.
//!
//! **The protocol is frozen**: the [`Layout`], the pointer's text with its [`Fingerprint`], the
//! [`lock`]ed bytes and the [`Ticket`] may gain parts that an older reader skips, and nothing else,
//! so that every launcher ever shipped can start every later generation.

mod fingerprint;
mod launch;
mod layout;
pub mod lock;
mod pointer;
mod product;
mod ticket;

pub use fingerprint::{Fingerprint, Scrutiny};
pub use launch::{LaunchError, arguments_of_main, exec, launch};
pub use layout::Layout;
pub use pointer::{GenerationId, Pointer};
pub use product::{NoDataHome, Product};
pub use ticket::{Admission, Lease, Ticket};

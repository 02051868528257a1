//! The coordination rules and their store.
//!
//! A [`Host`] is one data home. It opens a [`Coordinator`] for a [`Workspace`], whose methods are
//! the commands, and it answers hooks through [`Host::hook`]. This crate knows no client, opens no
//! socket and starts no process.

pub mod bindings;
pub mod coordinator;
mod environment;
mod error;
mod field;
pub mod frame;
pub mod hook;
mod host;
pub mod id;
pub mod live;
mod lock;
pub mod process;
pub mod records;
pub mod requests;
mod resource;
pub mod shell;
mod store;
mod system;
pub mod text;
pub mod vocabulary;
pub mod workspace;
mod world;

pub use coordinator::Coordinator;
pub use environment::Environment;
pub use error::{Error, ErrorKind, Result};
pub use field::BODY_BYTES;
pub use host::{Health, Host, self_test};
pub use resource::Resource;
#[cfg(debug_assertions)]
pub use store::pretend_store_format;
pub use store::store_format;
pub use workspace::Workspace;
pub use world::{RealWorld, Timestamp, World};

/// The same cases at every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

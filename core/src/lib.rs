//! The coordination rules and their store.

mod environment;
pub mod hook;
pub mod live;
pub mod process;
pub mod shell;
pub mod text;
pub mod vocabulary;

pub use environment::Environment;

/// The version of the store's format. A runtime refuses a store with a higher one.
pub const STORE_FORMAT: u32 = 1;

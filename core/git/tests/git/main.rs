//! Compares this crate's answers with those of real git.
#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod safety;
mod scratch;
mod status;

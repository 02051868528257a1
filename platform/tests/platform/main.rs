//! Tests each module of the crate against the real operating system, in temporary directories.
#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod child;
mod files;
mod journal;
mod lock;
mod network;
mod paths;
mod record;
mod retry;
mod watch;

use std::time::Duration;

/// A wait that should succeed gets this long, so that a slow machine does not fail a test.
const LONG: Duration = Duration::from_mins(1);
/// A wait that can never succeed gets this long.
const SHORT: Duration = Duration::from_millis(50);

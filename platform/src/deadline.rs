//! A time limit that several waits share.

use std::time::{Duration, Instant};

/// The time by which some work must be over.
#[derive(Debug, Clone, Copy)]
pub struct Deadline(Instant);

impl Deadline {
    /// Returns the deadline that is `timeout` from now.
    pub fn after(timeout: Duration) -> Self {
        // The limit of over a century keeps the sum from overflowing.
        Self(Instant::now() + timeout.min(Duration::from_secs(1 << 32)))
    }

    /// Returns the time that is left, which is zero once the deadline has passed.
    pub fn remaining(self) -> Duration {
        self.0.saturating_duration_since(Instant::now())
    }

    /// Returns whether no time is left.
    pub fn has_passed(self) -> bool {
        self.remaining().is_zero()
    }
}

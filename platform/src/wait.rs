//! Puts limits on waiting: a deadline that several waits share, and a loop that repeats failed work.

use std::thread;
use std::time::{Duration, Instant};

/// Holds the time by which some work must be over.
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

/// Says how one attempt ended.
#[derive(Debug)]
pub enum Attempt<T> {
    /// This result is final, whether it is a success or a failure.
    Done(T),
    /// The work should be repeated after this pause. If no attempt is left, this result is returned.
    Again(T, Duration),
}

/// Calls `attempt` with the numbers from 1 until it is done, and at most `max_attempts` times.
pub fn retry<T>(max_attempts: u32, mut attempt: impl FnMut(u32) -> Attempt<T>) -> T {
    let mut number = 1;
    loop {
        match attempt(number) {
            Attempt::Again(_, pause) if number < max_attempts => thread::sleep(pause),
            Attempt::Again(result, _) | Attempt::Done(result) => return result,
        }
        number += 1;
    }
}

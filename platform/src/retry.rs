//! The loop that repeats work which can fail for a passing reason.

use std::thread;
use std::time::Duration;

/// How one attempt ended.
#[derive(Debug)]
pub enum Attempt<T> {
    /// This result is final, whether it is a success or a failure.
    Done(T),
    /// The work should be repeated after this pause. The result stands if no attempt is left.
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

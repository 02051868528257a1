//! Decides how often, and after what pause, a failed request to a registry is repeated.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use acc_platform::test_seams::shorten_in_tests;
use acc_platform::{Attempt, retry};

use super::RegistryError;

const MAX_ATTEMPTS: u32 = 3;

/// Wraps the error of one attempt, and says whether another attempt could succeed.
pub(crate) enum Failure<E = RegistryError> {
    Permanent(E),
    /// The duration is the pause that the server has asked for, if any.
    Temporary(E, Option<Duration>),
}

impl From<RegistryError> for Failure {
    fn from(error: RegistryError) -> Self {
        match error {
            RegistryError::Unreachable { .. } | RegistryError::CutShort { .. } => {
                Self::Temporary(error, None)
            }
            _ => Self::Permanent(error),
        }
    }
}

/// Repeats `work` after a temporary failure, and returns the last result.
pub(crate) fn with_retries<T, E>(mut work: impl FnMut() -> Result<T, Failure<E>>) -> Result<T, E> {
    retry(MAX_ATTEMPTS, |number| match work() {
        Ok(value) => Attempt::Done(Ok(value)),
        Err(Failure::Permanent(error)) => Attempt::Done(Err(error)),
        Err(Failure::Temporary(error, pause)) => {
            log::debug!("attempt {number} of {MAX_ATTEMPTS} failed");
            Attempt::Again(Err(error), pause.unwrap_or_else(|| back_off(number)))
        }
    })
}

/// Returns the pause after an attempt. It is partly random, so that machines do not retry together.
fn back_off(attempt: u32) -> Duration {
    let shortest = 150 * 3_u64.pow(attempt - 1);
    let jitter = RandomState::new().hash_one(attempt) % shortest;
    shorten_in_tests("back-off", Duration::from_millis(shortest + jitter))
}

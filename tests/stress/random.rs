//! Choices that follow from a seed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

pub(crate) struct Random {
    seed: (usize, usize),
    drawn: usize,
}

impl Random {
    /// One of many independent streams of the run's seed.
    pub(crate) fn stream(number: usize) -> Self {
        Self {
            seed: (crate::setting("ACC_STRESS_SEED", 1), number),
            drawn: 0,
        }
    }

    pub(crate) fn below(&mut self, bound: usize) -> usize {
        self.drawn += 1;
        let mut hasher = DefaultHasher::new();
        (self.seed, self.drawn).hash(&mut hasher);
        usize::try_from(hasher.finish()).unwrap() % bound
    }

    pub(crate) fn one_in(&mut self, number: usize) -> bool {
        self.below(number) == 0
    }

    /// A time shorter than `limit`.
    pub(crate) fn within(&mut self, limit: Duration) -> Duration {
        limit * u32::try_from(self.below(1000)).unwrap() / 1000
    }
}

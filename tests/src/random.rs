//! This module makes choices that follow from a seed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

/// This is a stream of choices.
pub struct Random {
    seed: (usize, usize),
    drawn: usize,
}

impl Random {
    /// Makes one of a seed's many independent streams.
    pub fn new(seed: usize, stream: usize) -> Self {
        Self {
            seed: (seed, stream),
            drawn: 0,
        }
    }

    /// Returns a number that is less than `bound`.
    pub fn below(&mut self, bound: usize) -> usize {
        self.drawn += 1;
        let mut hasher = DefaultHasher::new();
        (self.seed, self.drawn).hash(&mut hasher);
        usize::try_from(hasher.finish()).unwrap() % bound
    }

    /// Returns one of `choices`.
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Returns true about once in `number` calls.
    pub fn one_in(&mut self, number: usize) -> bool {
        self.below(number) == 0
    }

    /// Returns a time that is shorter than `limit`.
    pub fn within(&mut self, limit: Duration) -> Duration {
        limit * u32::try_from(self.below(1000)).unwrap() / 1000
    }
}

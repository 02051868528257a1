//! The clock and the source of ids, passed in so that rules can be tested without either.

use std::fmt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// All that coordination takes from outside its arguments and its store.
pub trait World {
    /// The time.
    fn now(&self) -> Timestamp;
    /// Bytes that nobody can predict.
    fn random(&self) -> [u8; 16];
}

/// The system's clock and randomness.
#[derive(Debug, Clone, Copy)]
pub struct RealWorld;

impl World for RealWorld {
    fn now(&self) -> Timestamp {
        Timestamp::EPOCH
            + SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .unwrap_or_default()
    }

    fn random(&self) -> [u8; 16] {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).expect("the system provides randomness");
        bytes
    }
}

/// A moment in UTC, to the millisecond.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp(jiff::Timestamp);

impl Timestamp {
    /// The start of 1970.
    pub const EPOCH: Self = Self(jiff::Timestamp::UNIX_EPOCH);
    pub(crate) const END: Self = Self(jiff::Timestamp::MAX);

    /// How long after `earlier` this is, or zero if it is not.
    pub fn since(self, earlier: Self) -> Duration {
        self.0
            .duration_since(earlier.0)
            .try_into()
            .unwrap_or_default()
    }

    /// The moment `age` before this one, but not before 1970.
    pub(crate) fn earlier_by(self, age: Duration) -> Self {
        Self::EPOCH + self.since(Self::EPOCH).saturating_sub(age)
    }

    /// How far this is from `other`, in either direction.
    pub(crate) fn distance(self, other: Self) -> Duration {
        self.0.duration_since(other.0).unsigned_abs()
    }

    pub(crate) fn milliseconds(self) -> i64 {
        self.0.as_millisecond()
    }

    pub(crate) fn from_milliseconds(milliseconds: i64) -> Option<Self> {
        jiff::Timestamp::from_millisecond(milliseconds)
            .ok()
            .map(Self)
    }
}

impl std::ops::Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        let sum = i64::try_from(duration.as_millis())
            .ok()
            .and_then(|span| span.checked_add(self.0.as_millisecond()));
        sum.and_then(Self::from_milliseconds).unwrap_or(Self::END)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.3}", self.0)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse().map(Self).map_err(serde::de::Error::custom)
    }
}

//! Defines the short number of a message, and the ways in which a caller can name a message.

use std::fmt;

use serde::Serialize;

use crate::id::MessageId;
use crate::{Error, Result};

/// Counts a workspace's messages from one, and is never used twice. It is shown as `#41`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct MessageNumber(pub(crate) i64);

impl MessageNumber {
    /// Returns the number as a command takes it. A shell would read `#41` as a comment.
    pub fn digits(self) -> i64 {
        self.0
    }

    pub(crate) fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

impl fmt::Display for MessageNumber {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "#{}", self.0)
    }
}

/// Names a message as a caller wrote it.
#[derive(Debug, Clone)]
pub(crate) enum MessageName {
    /// The caller wrote `41` or `#41`.
    Number(MessageNumber),
    /// The caller wrote an id, or the start of one.
    Prefix(MessageId),
}

impl MessageName {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let digits = text.strip_prefix('#').unwrap_or(text);
        if digits.bytes().all(|byte| byte.is_ascii_digit())
            && let Ok(number) = digits.parse()
        {
            return Ok(Self::Number(MessageNumber(number)));
        }
        match MessageId::parse(text) {
            Ok(prefix) => Ok(Self::Prefix(prefix)),
            Err(_) => Err(Error::malformed("messageId", text, "a message")
                .hint("give its number, such as 41, or its id")),
        }
    }

    /// Returns the name without quotes, for an error's details.
    pub(crate) fn as_given(&self) -> String {
        match self {
            Self::Number(number) => number.digits().to_string(),
            Self::Prefix(prefix) => prefix.to_string(),
        }
    }
}

impl fmt::Display for MessageName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Prefix(prefix) => write!(formatter, "`{prefix}`"),
        }
    }
}

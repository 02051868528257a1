//! What a binding remembers about the address at which its session can be woken.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::WakeRefusal;
use crate::Timestamp;

/// After an endpoint has answered, `acc status` trusts it for this long without asking it again.
const TRUST_DURATION: Duration = Duration::from_mins(10);

/// Whether a session had an endpoint at its last start or turn.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Endpoint {
    /// The user had not agreed to wakes, or the client has no transport.
    #[serde(rename = "none")]
    Disabled,
    /// The transport cannot wake this session, for this reason.
    #[serde(rename = "ineligible")]
    Ineligible(WakeRefusal),
    /// The transport reaches the session at `address`.
    #[serde(rename = "endpoint")]
    Known {
        address: String,
        #[serde(rename = "leaseUntil")]
        trusted_until: Timestamp,
    },
}

impl Endpoint {
    /// Describes the endpoint at `address`. It is trusted for a while only if it has just answered.
    pub(super) fn known(address: &str, has_answered: bool, now: Timestamp) -> Self {
        Self::Known {
            address: address.to_owned(),
            trusted_until: if has_answered {
                now + TRUST_DURATION
            } else {
                now
            },
        }
    }

    /// Returns the address, or why the session has none.
    pub(super) fn address(&self) -> Result<&str, WakeRefusal> {
        match self {
            Self::Disabled => Err(WakeRefusal::DeliveryDisabled),
            Self::Ineligible(refusal) => Err(*refusal),
            Self::Known { address, .. } => Ok(address),
        }
    }

    /// Returns whether the endpoint has answered recently.
    pub(super) fn is_trusted(&self, now: Timestamp) -> bool {
        let Self::Known { trusted_until, .. } = *self else {
            return false;
        };
        // A time that is too far ahead was recorded before the clock was set back.
        now < trusted_until && trusted_until <= now + TRUST_DURATION
    }
}

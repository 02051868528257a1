//! Verifies Ed25519 signatures, and the chain in which each key signs the key that succeeds it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::signature::{ED25519, UnparsedPublicKey};
use serde::{Deserialize, Serialize};

/// Says what a signature is for. The purpose is signed too, so no signature serves for another one.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Manifest,
    Succession,
}

impl Purpose {
    /// Returns the message that is signed for `bytes`.
    pub(crate) fn message(self, bytes: &[u8]) -> Vec<u8> {
        let label: &[u8] = match self {
            Self::Manifest => b"release manifest\0",
            Self::Succession => b"successor key\0",
        };
        [label, bytes].concat()
    }
}

/// Holds the public half of a signing key, in Base64.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PublicKey(pub(crate) String);

/// Records that the key `from` has signed the key `to` as its successor.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Succession {
    pub(crate) from: PublicKey,
    pub(crate) to: PublicKey,
    pub(crate) signature: String,
}

impl PublicKey {
    /// Returns the key as `release.pub` holds it.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn has_signed(&self, purpose: Purpose, bytes: &[u8], signature: &str) -> bool {
        if let Ok(key) = BASE64_STANDARD.decode(&self.0)
            && let Ok(signature) = BASE64_STANDARD.decode(signature)
        {
            let key = UnparsedPublicKey::new(&ED25519, key);
            return key.verify(&purpose.message(bytes), &signature).is_ok();
        }
        false
    }

    /// Returns whether this key is `trusted`, or `chain` leads from `trusted` to it.
    pub(crate) fn descends_from(&self, trusted: &Self, chain: &[Succession]) -> bool {
        let mut current = trusted;
        for link in chain {
            if link.from == *current
                && current.has_signed(Purpose::Succession, link.to.0.as_bytes(), &link.signature)
            {
                current = &link.to;
            }
        }
        current == self
    }
}

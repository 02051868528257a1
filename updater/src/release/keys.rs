//! Ed25519 keys, and the chain in which each one vouches for its successor.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use acc_platform::files;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::rand::{SecureRandom, SystemRandom};
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::disk::record;

/// What a signature is for. It is signed too, so that one kind never passes for the other.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Manifest,
    Succession,
}

impl Purpose {
    fn message(self, bytes: &[u8]) -> Vec<u8> {
        let label: &[u8] = match self {
            Self::Manifest => b"release manifest\0",
            Self::Succession => b"successor key\0",
        };
        [label, bytes].concat()
    }
}

/// The public half of a signing key, in Base64.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PublicKey(String);

impl PublicKey {
    /// The key as `release.pub` holds it.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn has_signed(&self, purpose: Purpose, bytes: &[u8], signature: &str) -> bool {
        let decoded = (
            BASE64_STANDARD.decode(&self.0),
            BASE64_STANDARD.decode(signature),
        );
        let (Ok(key), Ok(signature)) = decoded else {
            return false;
        };
        let key = UnparsedPublicKey::new(&ED25519, key);
        key.verify(&purpose.message(bytes), &signature).is_ok()
    }

    /// Whether this key is `trusted`, or `chain` leads to it from there.
    pub(super) fn descends_from(&self, trusted: &Self, chain: &[Succession]) -> bool {
        let reached = chain.iter().fold(trusted, |current, step| {
            let successor = step.to.0.as_bytes();
            let follows = step.from == *current
                && current.has_signed(Purpose::Succession, successor, &step.signature);
            if follows { &step.to } else { current }
        });
        reached == self
    }
}

/// One key handing over to the next.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Succession {
    from: PublicKey,
    to: PublicKey,
    signature: String,
}

/// A secret key, with every succession that led to it.
#[derive(Serialize, Deserialize)]
pub struct SigningKey {
    /// The Ed25519 seed, in hex.
    #[serde(with = "hex")]
    secret: [u8; 32],
    pub(super) chain: Vec<Succession>,
}

impl SigningKey {
    /// A new key. Machines that trust `predecessor`, or any key before it, will accept this one.
    pub fn generate(predecessor: Option<&Self>) -> io::Result<Self> {
        let mut key = Self {
            secret: [0; 32],
            chain: Vec::new(),
        };
        let filled = SystemRandom::new().fill(&mut key.secret);
        filled.map_err(|_| io::Error::other("the system gives no random numbers"))?;
        if let Some(old) = predecessor {
            let to = key.public();
            let signature = old.sign(Purpose::Succession, to.0.as_bytes());
            let from = old.public();
            key.chain.clone_from(&old.chain);
            key.chain.push(Succession {
                from,
                to,
                signature,
            });
        }
        Ok(key)
    }

    /// Reads a `release.key`.
    pub fn read(path: &Path) -> Result<Self, Error> {
        record::FORMAT
            .decode(path, &fs_err::read(path)?)
            .map_err(|error| match error.into() {
                // The parser's own message may quote the secret.
                Error::Unreadable { path, .. } => Error::Unreadable {
                    path,
                    source: "it is not a signing key".into(),
                },
                other => other,
            })
    }

    /// Writes `release.key` and `release.pub`, and gives their paths. It never replaces a key.
    pub fn write(&self, directory: &Path) -> io::Result<[PathBuf; 2]> {
        let [secret, public] = ["release.key", "release.pub"].map(|name| directory.join(name));
        files::create_directories(directory)?;
        let mut file = files::create_options(files::PRIVATE)
            .create_new(true)
            .open(&secret)
            .map_err(|error| match error.kind() {
                kind @ io::ErrorKind::AlreadyExists => io::Error::new(
                    kind,
                    format!(
                        "`{}` exists, and a key is never replaced; choose another directory",
                        secret.display()
                    ),
                ),
                _ => error,
            })?;
        file.write_all(&record::FORMAT.encode(self)?)?;
        file.sync_all()?;
        files::replace(&public, format!("{}\n", self.public().0).as_bytes())?;
        Ok([secret, public])
    }

    /// Its public half.
    pub fn public(&self) -> PublicKey {
        PublicKey(BASE64_STANDARD.encode(self.pair().public_key()))
    }

    pub(super) fn sign(&self, purpose: Purpose, bytes: &[u8]) -> String {
        BASE64_STANDARD.encode(self.pair().sign(&purpose.message(bytes)))
    }

    fn pair(&self) -> Ed25519KeyPair {
        Ed25519KeyPair::from_seed_unchecked(&self.secret).expect("any 32 bytes are a seed")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn three_generations() -> [SigningKey; 3] {
        let first = SigningKey::generate(None).unwrap();
        let second = SigningKey::generate(Some(&first)).unwrap();
        let third = SigningKey::generate(Some(&second)).unwrap();
        [first, second, third]
    }

    #[test]
    fn trust_moves_only_forward() {
        let keys = three_generations();
        for (trusted_index, trusted) in keys.iter().enumerate() {
            for (signer_index, signer) in keys.iter().enumerate() {
                let is_accepted = signer
                    .public()
                    .descends_from(&trusted.public(), &signer.chain);
                assert_eq!(is_accepted, signer_index >= trusted_index);
            }
        }
    }

    #[test]
    fn a_stranger_cannot_join_the_chain() {
        let [first, ..] = three_generations();
        let stranger = SigningKey::generate(None).unwrap();
        let name = stranger.public().0;
        for signature in [
            stranger.sign(Purpose::Succession, name.as_bytes()),
            first.sign(Purpose::Manifest, name.as_bytes()),
        ] {
            let forged = Succession {
                from: first.public(),
                to: stranger.public(),
                signature,
            };
            assert!(!stranger.public().descends_from(&first.public(), &[forged]));
        }
    }
}

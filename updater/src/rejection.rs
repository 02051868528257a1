//! Lists the reasons for which the updater refuses a release.

use crate::signature::PublicKey;

/// Explains why a release was refused. Nothing of it has been run or kept.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Rejection {
    #[error("the tarball is cut short")]
    CutShort,

    #[error(
        "the tarball fails its integrity check: its digest is not the one that the registry lists"
    )]
    WrongDigest,

    #[error("it is not a valid npm tarball: {0}")]
    Corrupt(String),

    #[error("`{path}` is a {kind}, and a release may hold only files")]
    NotAFile { path: String, kind: &'static str },

    #[error("the path `{0}` leaves the package")]
    Escapes(String),

    #[error("the path `{0}` appears twice")]
    Repeated(String),

    #[error("it is too large: {0}")]
    TooLarge(&'static str),

    #[error("it has no `{0}`")]
    Missing(String),

    #[error("{0}")]
    Malformed(String),

    #[error("its signature does not match its manifest")]
    BadSignature,

    #[error(
        "its signature is by the key {}, which is not the trusted key {} or a successor of it",
        found.as_str(),
        trusted.as_str()
    )]
    UntrustedKey {
        found: PublicKey,
        trusted: PublicKey,
    },

    #[error("`{0}` does not match the hash in its signed manifest")]
    Altered(String),

    #[error("`{0}` is not in its signed manifest")]
    Unsigned(String),

    #[error("its {field} is `{found}`, not `{expected}`")]
    Mismatch {
        field: &'static str,
        found: String,
        expected: String,
    },
}

impl Rejection {
    pub(crate) fn unless_equal(
        field: &'static str,
        found: &str,
        expected: &str,
    ) -> Result<(), Self> {
        if found == expected {
            return Ok(());
        }
        Err(Self::Mismatch {
            field,
            found: found.to_owned(),
            expected: expected.to_owned(),
        })
    }
}

//! Ids, and the owner pair.
//!
//! Every id is portable: safe in a file name, a shell line and a prompt without quoting. That is
//! checked on the way in from a caller and again on the way out of a store, which a sandbox can write.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Environment, Error, Result, World};

macro_rules! ids {
    ($($(#[$meta:meta])* $name:ident, $field:literal;)+) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            /// Checks that `text` is a portable id.
            pub fn parse(text: &str) -> Result<Self> {
                text.to_owned().try_into()
            }

            /// The id as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(text: String) -> Result<Self> {
                check_portable($field, &text).map(|()| Self(text))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(&self.0)
            }
        }

        impl std::str::FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                Self::parse(text)
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }
    )+};
}

ids! {
    /// Names a workspace, and its directory under `workspaces/`.
    WorkspaceId, "workspaceId";
    /// Names whoever messages are addressed to. It outlives its sessions.
    ParticipantId, "participantId";
    /// Names a session. It is public and proves nothing.
    SessionId, "sessionId";
    /// Names a claim.
    ClaimId, "claimId";
    /// Names a message.
    MessageId, "messageId";
    /// Makes a repeated send the same send.
    RetryKey, "clientMessageId";
    /// Names an event.
    EventId, "eventId";
    /// Names what resumes a session: a file under `bindings/`, or the MCP server.
    BindingKey, "binding";
}

/// A new id such as `message_…`.
pub(crate) fn generate<T: TryFrom<String, Error = Error>>(kind: &str, world: &dyn World) -> T {
    composed(format!("{kind}_{}", URL_SAFE_NO_PAD.encode(world.random())))
}

/// An id that is made of parts known to be portable.
pub(crate) fn composed<T: TryFrom<String, Error = Error>>(text: String) -> T {
    T::try_from(text).expect("the parts are portable")
}

/// The first `length` characters of a digest of `text`, all portable.
pub(crate) fn fingerprint(text: &str, length: usize) -> String {
    URL_SAFE_NO_PAD.encode(Sha256::digest(text))[..length].to_owned()
}

pub(crate) fn is_portable_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '.' | '_' | '-')
}

pub(crate) fn check_portable(field: &str, text: &str) -> Result<()> {
    let is_portable = text.len() <= 200
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(is_portable_character)
        && !text.ends_with('.')
        && !is_device_name(text.split('.').next().unwrap_or(text));
    if is_portable {
        return Ok(());
    }
    Err(Error::invalid(field, text, "is not a valid id").hint(
        "use up to 200 letters, digits, `.`, `_` or `-`, starting with a letter or digit, and no Windows device name",
    ))
}

fn is_device_name(stem: &str) -> bool {
    stem.len() <= 4
        && matches!(
            stem.to_ascii_lowercase().as_bytes(),
            b"con"
                | b"prn"
                | b"aux"
                | b"nul"
                | [b'c', b'o', b'm', b'1'..=b'9']
                | [b'l', b'p', b't', b'1'..=b'9']
        )
}

/// The secret half of an owner pair. Its first bytes are a digest of the workspace id, which is
/// how the pair finds its workspace from anywhere with no index to keep.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionToken(String);

impl SessionToken {
    const PREFIX: &str = "generation_";
    const LENGTH: usize = Self::PREFIX.len() + 22;
    const TAG_LENGTH: usize = 6;

    pub(crate) fn generate(workspace: &WorkspaceId, world: &dyn World) -> Self {
        let secret = URL_SAFE_NO_PAD.encode(&world.random()[..12]);
        Self(format!("{}{secret}", Self::start_for(workspace.as_str())))
    }

    pub(crate) fn from_store(text: String) -> Self {
        Self(text)
    }

    pub(crate) fn belongs_to(&self, workspace: &str) -> bool {
        self.0.starts_with(&Self::start_for(workspace))
    }

    fn start_for(workspace: &str) -> String {
        format!(
            "{}{}",
            Self::PREFIX,
            fingerprint(workspace, Self::TAG_LENGTH)
        )
    }

    /// The token itself, for its owner's eyes only.
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// `text` without any generation that a misplaced argument put into it.
    pub fn redact(text: &str) -> String {
        let mut parts = text.split(Self::PREFIX);
        let mut redacted = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let token = part.split_at_checked(Self::LENGTH - Self::PREFIX.len());
            match token.filter(|(token, _)| token.chars().all(is_portable_character)) {
                Some((_, rest)) => redacted.extend(["<generation>", rest]),
                None => redacted.extend([Self::PREFIX, part]),
            }
        }
        redacted
    }
}

impl fmt::Debug for SessionToken {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("<generation>")
    }
}

/// The only proof of being a session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Credentials {
    /// The session.
    pub session_id: SessionId,
    /// Its secret.
    #[serde(rename = "generation")]
    pub token: SessionToken,
}

impl Credentials {
    /// A pair as a caller gave it.
    pub fn parse(session: &str, token: &str) -> Result<Self> {
        Ok(Self {
            session_id: SessionId::parse(session)?,
            token: SessionToken(token.to_owned()),
        })
    }

    /// The pair from two flags, or else from `ACC_SESSION` and `ACC_GENERATION`. Nothing else is
    /// consulted, because a nested client inherits all that its parent could be recognised by.
    pub fn resolve(
        session: Option<&str>,
        token: Option<&str>,
        environment: &Environment,
    ) -> Result<Option<Self>> {
        let exported = environment
            .text("ACC_SESSION")
            .zip(environment.text("ACC_GENERATION"));
        let inherited = exported
            .filter(|(exported, _)| session.is_none_or(|session| session == *exported))
            .map(|(session, exported)| (session, token.unwrap_or(exported)));
        let chosen = session.zip(token).or(inherited);
        chosen
            .map(|(session, token)| Self::parse(session, token))
            .transpose()
    }

    /// Refuses text that peers could read if it holds the generation.
    pub(crate) fn refuse_token_in<'a>(
        &self,
        texts: impl IntoIterator<Item = &'a String>,
    ) -> Result<()> {
        let secret = self.token.expose();
        // Anything shorter is no generation, and is refused as such later.
        let is_whole = secret.len() == SessionToken::LENGTH;
        if is_whole && texts.into_iter().any(|text| text.contains(secret)) {
            return Err(Error::data(
                "the text holds your generation, with which any reader could act as you",
            )
            .hint("remove it and try again"));
        }
        Ok(())
    }

    /// The line that hands the pair to a model.
    pub fn owner_line(&self) -> String {
        format!(
            "ACC CLI (append): --session {} --generation {}",
            self.session_id, self.token.0
        )
    }
}

//! Whether a client's sessions may be woken, and whether they can be.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;

use acc_adapters::{Adapter, Capabilities, Capability, Certification};
use acc_core::delivery::WakePolicy;
use semver::Version;
use serde::{Deserialize, Serialize};

use super::detect::probe;
use super::{Home, record};
use crate::context::Context;

/// What the user decided for one client. It is kept even while the client cannot use it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Consent {
    pub(crate) policy: WakePolicy,
    pub(crate) route: Route,
    /// Where the channel route's `PATH` block goes. Empty unless that route is in use.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) shell_files: Vec<PathBuf>,
}

/// How a wake reaches a client that has more than one way.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Route {
    /// The client's own socket
    #[default]
    Socket,
    /// An MCP channel, loaded by a shim on PATH (unverified on the real client)
    Channel,
}

/// The consent as it is now. Where the record cannot be read, there is none.
pub(crate) fn consent(adapter_id: &str, context: &Context) -> Consent {
    #[derive(Deserialize)]
    struct Consents {
        delivery: BTreeMap<String, Consent>,
    }
    let recorded =
        record::peek::<Consents>(context).and_then(|mut all| all.delivery.remove(adapter_id));
    recorded.unwrap_or_default()
}

/// Whether a client's idle sessions can be woken, as far as that can be told without a session.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Eligibility {
    Eligible,
    /// It has no such route.
    Unsupported,
    /// It has one, which cannot be used: a code and the reason.
    Degraded(&'static str, String),
}

impl Eligibility {
    pub(crate) fn of(
        adapter: &Adapter,
        version: Option<&Version>,
        consent: &Consent,
        context: &Context,
    ) -> Self {
        let profile = adapter.profile();
        let unfit = |reason: String| Self::Degraded("unsupported_client_version", reason);
        let is_older = |minimum: &&Version| version.is_some_and(|version| version < minimum);
        if !profile.implements.contains(&Capability::LivePush) {
            return Self::Unsupported;
        }
        if version.is_some_and(|version| !version.pre.is_empty()) {
            return unfit("this version is a prerelease".to_owned());
        }
        if let (Route::Channel, Some(channel)) = (consent.route, adapter.channel_route()) {
            if version.is_some_and(|version| !channel.supports(version)) {
                return unfit(format!(
                    "the channel route needs version {} or later",
                    channel.minimum
                ));
            }
            // Once the block is in place, it does not matter which shell this command runs in.
            if consent.shell_files.is_empty() && Shell::of(context).is_none() {
                let reason = "the channel route needs `SHELL` to be zsh or bash";
                return Self::Degraded("unsupported_shell", reason.to_owned());
            }
            return Self::Eligible;
        }
        if Capabilities::of(profile, version, &context.environment).has(Capability::LivePush) {
            return Self::Eligible;
        }
        match Certification::of(profile)
            .minimum(Capability::LivePush)
            .filter(is_older)
        {
            Some(minimum) => unfit(format!("waking a session needs version {minimum} or later")),
            None => unfit("waking a session is not known to work in this version".to_owned()),
        }
    }

    /// The policy that is in force for idle sessions.
    pub(crate) fn effective(&self, consent: &Consent) -> WakePolicy {
        if *self == Self::Eligible {
            consent.policy
        } else {
            WakePolicy::Off
        }
    }

    /// How mail reaches the client's idle sessions, and why.
    pub(crate) fn explain(&self, adapter_id: &str, consent: &Consent) -> String {
        let policy = consent.policy;
        match (self, policy, consent.route) {
            (Self::Eligible, WakePolicy::Off, _) => {
                format!(
                    "off; `acc install --adapter {adapter_id} --delivery actionable` turns it on"
                )
            }
            (Self::Eligible, _, Route::Socket) => format!("{policy}, by the client's socket"),
            (Self::Eligible, _, Route::Channel) => {
                format!("{policy}, by a channel (unverified on the real client)")
            }
            (Self::Unsupported, ..) => format!("{policy}; this client cannot be woken while idle"),
            (Self::Degraded(_, reason), ..) => {
                format!("{policy}; no session can be woken, because {reason}")
            }
        }
    }
}

/// A shell in whose start-up files the channel route can put its block.
pub(super) enum Shell {
    Zsh(PathBuf),
    Bash,
}

impl Shell {
    pub(super) fn of(context: &Context) -> Option<Self> {
        // The shims' directory cannot be on `PATH` if its name holds the separator.
        let is_listable = !context
            .layout
            .shims()
            .as_os_str()
            .as_encoded_bytes()
            .contains(&b':');
        let shell = context
            .environment
            .absolute_path("SHELL")
            .filter(|_| is_listable)?;
        match shell.file_name().and_then(OsStr::to_str)? {
            "zsh" => Some(Self::Zsh(shell)),
            "bash" => Some(Self::Bash),
            _ => None,
        }
    }

    /// The files that a new interactive shell reads last.
    pub(super) fn files(&self, home: &Home, context: &Context) -> Vec<PathBuf> {
        match self {
            Self::Zsh(zsh) => {
                // `.zshenv` or `.zprofile` may set `ZDOTDIR` without exporting it, so zsh is asked.
                let moved = home.variables.absolute_path("ZDOTDIR");
                let others = context
                    .environment
                    .iter()
                    .filter(|(name, _)| *name != "HOME" && *name != "ZDOTDIR");
                let ours = [("HOME", Some(&home.path)), ("ZDOTDIR", moved.as_ref())];
                let ours = ours
                    .into_iter()
                    .filter_map(|(name, path)| Some((name.as_ref(), path?.as_os_str())));
                let script = r#"print; print -r -- "acc:${ZDOTDIR:-$HOME}""#;
                let asked = probe(
                    zsh,
                    &["-l", "-c", script],
                    &others.chain(ours).collect(),
                    |line| {
                        Some(PathBuf::from(line.strip_prefix("acc:")?))
                            .filter(|path| path.is_absolute())
                    },
                );
                vec![
                    asked
                        .or(moved)
                        .unwrap_or_else(|| home.path.clone())
                        .join(".zshrc"),
                ]
            }
            Self::Bash => {
                // A login shell reads the first of these that exists, and not `.bashrc`.
                let logins =
                    [".bash_profile", ".bash_login", ".profile"].map(|name| home.path.join(name));
                let login = logins
                    .iter()
                    .find(|file| file.exists())
                    .unwrap_or(&logins[2]);
                let mut files = vec![home.path.join(".bashrc"), login.clone()];
                files.dedup_by(|one, other| super::home::is_same_place(one, other));
                files
            }
        }
    }
}

//! Describes how a hook failed. Nothing here quotes a payload or an error: events, tools and fields
//! have the names that a dialect gives them, and a file is a store or a workspace's config.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::clock::Timestamp;
use super::error::{Error, ErrorKind, Finding, ReasonCode, UPDATE_STEP};
use crate::text;

/// Names one hook of one client, as far as its payload could be read.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HookName {
    /// The adapter id.
    pub client: String,
    /// The client's name for the event.
    pub event: Option<String>,
    /// The client's name for the tool that was about to run, if it is one that can write.
    pub tool: Option<String>,
}

/// Why a hook failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "`Fault::explain` describes each")]
pub enum Cause {
    UnknownClient,
    PayloadTooLarge,
    NotAnObject,
    FieldMissing,
    FieldInvalid,
    UnknownEvent,
    NoPathInPatch,
    ConfigInvalid,
    NoWorkingDirectory,
    StoreDamaged,
    StoreFormatNewer,
    Locked,
    AccessDenied,
    DiskFull,
    UpdateRunning,
    RuntimeUnavailable,
    Panic,
    Crash,
    Timeout,
    Other,
}

/// Says what one run of a hook shows about the version of `acc` that made it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// It did its work.
    Worked,
    /// It failed, as this sentence says, and another version might not have.
    Failed(String),
    /// It failed as any version would, as on a full disk.
    Inconclusive,
}

/// One thing that went wrong in a hook.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    /// What went wrong.
    pub cause: Cause,
    /// The field of the payload that could not be used.
    pub field: Option<String>,
    /// The store or the config that could not be used.
    pub file: Option<String>,
}

/// What a hook was doing. A failure is over only when a later hook has done as much.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Task {
    /// It opened a session, closed one or began a turn.
    Session,
    /// It checked a tool's writes against the claims.
    Guard,
    /// It wrote to a store.
    Save,
    Other,
}

/// One kind of failure of one hook, which has not worked since.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HookFailure {
    #[serde(flatten)]
    pub(crate) hook: HookName,
    #[serde(flatten)]
    pub(crate) fault: Fault,
    pub(crate) task: Task,
    pub(crate) count: u32,
    pub(crate) first_at: Timestamp,
    pub(crate) last_at: Timestamp,
    /// When the hook last worked before it began to fail, to within a minute.
    pub(crate) last_success_at: Option<Timestamp>,
}

impl HookName {
    /// Returns whether `other` may be this hook, of whose payload less may have been read.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        self.client == other.client
            && (self.event.is_none() || self.event == other.event)
            && (self.tool.is_none() || self.tool == other.tool)
    }
}

impl fmt::Display for HookName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the {} hook", self.client)?;
        if let Some(event) = &self.event {
            write!(formatter, " {event}")?;
        }
        if let Some(tool) = &self.tool {
            write!(formatter, " for {tool}")?;
        }
        Ok(())
    }
}

impl Cause {
    /// Returns whether the payload was at fault, so that nothing else was tried.
    pub(crate) fn is_in_payload(self) -> bool {
        matches!(
            self,
            Self::PayloadTooLarge
                | Self::NotAnObject
                | Self::FieldMissing
                | Self::UnknownEvent
                | Self::NoPathInPatch
        )
    }

    /// Returns whether the cause lies in the machine's state, whatever version runs.
    pub(crate) fn is_in_surroundings(self) -> bool {
        matches!(
            self,
            Self::Locked
                | Self::AccessDenied
                | Self::DiskFull
                | Self::UpdateRunning
                | Self::RuntimeUnavailable
                | Self::NoWorkingDirectory
        )
    }

    /// Returns whether the person is told. These causes pass by themselves, or may be a model's slip
    /// or a hook that the user has added.
    pub(crate) fn is_worth_telling(self) -> bool {
        !matches!(
            self,
            Self::UpdateRunning | Self::UnknownEvent | Self::NoPathInPatch
        )
    }
}

impl From<Cause> for Fault {
    fn from(cause: Cause) -> Self {
        let (field, file) = (None, None);
        Self { cause, field, file }
    }
}

impl From<&Error> for Fault {
    fn from(error: &Error) -> Self {
        let field = error.details.iter().find(|(key, _)| *key == "field");
        Self::from(match (error.reason_code, field) {
            (Some(ReasonCode::StoreDamaged), _) => Cause::StoreDamaged,
            (Some(ReasonCode::StoreFormatNewer), _) => Cause::StoreFormatNewer,
            (Some(ReasonCode::StoreLocked), _) => Cause::Locked,
            (Some(ReasonCode::StateAccessDenied), _) => Cause::AccessDenied,
            (Some(ReasonCode::DiskFull), _) => Cause::DiskFull,
            (_, Some((_, name))) => {
                return Self::in_field(Cause::FieldInvalid, name.get().trim_matches('"'));
            }
            _ if error.kind == ErrorKind::Usage => Cause::NoWorkingDirectory,
            _ => Cause::Other,
        })
    }
}

impl Fault {
    /// Describes a fault in one field of the payload.
    pub fn in_field(cause: Cause, field: &str) -> Self {
        let (field, file) = (Some(field.to_owned()), None);
        Self { cause, field, file }
    }

    /// Returns what went wrong, and what the user can do about it.
    pub(crate) fn explain(&self) -> (String, &'static str) {
        const DEBUG: &str =
            "start the client with `ACC_LOG=debug`, and report what the hook prints";
        let field = self.field.as_deref().unwrap_or("payload");
        let file = match &self.file {
            Some(file) => format!("`{}`", text::one_line(file)),
            None => "a file in acc's data home".to_owned(),
        };
        match self.cause {
            Cause::UnknownClient => (
                "it names no client that acc knows".into(),
                "run `acc install`",
            ),
            Cause::PayloadTooLarge => ("the payload is too large".into(), "write smaller files"),
            Cause::NotAnObject => (format!("its `{field}` is not a JSON object"), UPDATE_STEP),
            Cause::FieldMissing => (format!("the payload has no usable `{field}`"), UPDATE_STEP),
            Cause::FieldInvalid => (
                format!("acc cannot accept the payload's `{field}`"),
                UPDATE_STEP,
            ),
            Cause::UnknownEvent => (
                format!("acc does not know the event in `{field}`"),
                UPDATE_STEP,
            ),
            Cause::NoPathInPatch => ("acc found no file name in the patch".into(), UPDATE_STEP),
            Cause::ConfigInvalid => (
                format!("{file} is not a valid workspace config"),
                "correct it, and check it with `acc config validate`",
            ),
            Cause::NoWorkingDirectory => (
                "the working directory, or `ACC_WORKSPACE_ROOT`, cannot be used".into(),
                "start the client in a directory that exists",
            ),
            Cause::StoreDamaged => (
                format!("{file} is damaged"),
                "restore its directory from a backup, or move that directory away",
            ),
            Cause::StoreFormatNewer => (format!("{file} has a newer format"), UPDATE_STEP),
            Cause::Locked => (
                format!("{file} stayed locked"),
                "resume or end the stopped process among those that `lsof` lists for it",
            ),
            Cause::AccessDenied => (format!("{file} cannot be written"), "check who owns it"),
            Cause::DiskFull => (format!("the disk of {file} is full"), "free some space"),
            Cause::UpdateRunning => ("an update was being activated".into(), "wait for it to end"),
            Cause::RuntimeUnavailable => (
                "the runtime is damaged, or an update has not finished".into(),
                "run `acc doctor --repair`",
            ),
            Cause::Panic => ("acc met a bug of its own".into(), DEBUG),
            Cause::Crash => ("acc crashed".into(), DEBUG),
            Cause::Timeout => (
                "it ran out of time".into(),
                "look for a stopped `acc` process, a slow disk or an overloaded machine",
            ),
            Cause::Other if self.file.is_some() => (format!("{file} cannot be used"), DEBUG),
            Cause::Other => ("a file or a stream could not be used".into(), DEBUG),
        }
    }
}

impl HookFailure {
    /// Returns whether this is a failure to read the payload of the client with this adapter id.
    pub fn is_in_payload_of(&self, client: &str) -> bool {
        // A model's slip or a hook that the user has added says nothing about the client's format.
        let cause = self.fault.cause;
        self.hook.client == client && cause.is_in_payload() && cause.is_worth_telling()
    }

    /// Returns the line that a client shows to its user.
    pub(crate) fn notice(&self) -> String {
        let effect = match self.task {
            Task::Save => "Sessions may not join, and mail may be repeated",
            _ => "Claims may not be guarded, and mail may wait",
        };
        let (cause, _) = self.fault.explain();
        format!("acc: a hook failed, because {cause}. {effect}. Run `acc doctor`.")
    }

    /// Returns the failure as `acc doctor` reports it.
    pub fn finding(&self) -> Finding {
        Finding::new("hook_failed", self.to_string(), self.fault.explain().1)
    }
}

impl fmt::Display for HookFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (cause, _) = self.fault.explain();
        let times = text::count(self.count as usize, "time", "times");
        write!(formatter, "{} failed {times}, because {cause}", self.hook)?;
        write!(formatter, " (last failure {}, ", self.last_at)?;
        match self.last_success_at {
            Some(time) => write!(formatter, "last success {time})"),
            None => write!(formatter, "no success recorded)"),
        }
    }
}

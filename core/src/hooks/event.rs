//! Defines what a client reports in a hook call and what the hook answers, in terms that name no vendor.

use std::io;
use std::path::{Path, PathBuf};

use strum::IntoStaticStr;

use crate::model::client::Client;
use crate::vocabulary::Activity;

/// Holds one hook call, with the functions that ask about the client and answer it.
pub struct HookCall<'a> {
    /// What the client reported.
    pub hook: &'a Hook,
    /// The adapter's id, and how much context its client takes.
    pub kind: ClientLimits,
    /// The payload as it was sent, in which a transport may find the session's endpoint.
    pub payload: &'a [u8],
    /// Finds the client's process and version.
    pub client: &'a dyn Fn() -> Client,
    /// Writes the reply. It is called at most once.
    pub reply: &'a dyn Fn(&Reply) -> io::Result<()>,
    /// Shows a warning to the client's user. The warning never quotes a peer.
    pub warn: &'a dyn Fn(&str),
    /// Adds a line for the client's user to the reply, where the client can show one.
    pub show: &'a dyn Fn(&str),
}

/// Holds a hook's payload as an adapter has decoded it. It has no prompt and no file content.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hook {
    /// The client's own id for the session.
    pub client_session: String,
    /// The directory that the client says it is in.
    pub cwd: PathBuf,
    /// What happened.
    pub event: HookEvent,
    /// Who would read context given in reply.
    pub audience: Audience,
}

/// Says how a conversation came to start in its process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// It is new, or the client gives no reason that matters.
    Fresh,
    /// It has run before, perhaps in another workspace.
    Resumed,
    /// It replaces one that the same process had before, as after `/clear`.
    Successor,
    /// The client reports a new conversation and a successor alike, and ends a predecessor only afterwards.
    FreshOrSuccessor,
}

/// The points in a client session at which a hook is called.
#[derive(Debug, Clone, PartialEq, Eq, IntoStaticStr)]
pub enum HookEvent {
    /// The session has started or resumed, or its conversation was cleared or shortened to a summary.
    SessionStart(Start),
    /// A prompt is about to reach the model.
    BeforeTurn,
    /// A tool is about to run.
    BeforeTool(ToolCall),
    /// These tool calls have ended, with or without success. The list is empty if the client does not
    /// say which. A shell command's directory may be the one that the command has moved to.
    AfterTool(Vec<ToolCall>),
    /// The turn is ending.
    Stop {
        /// This is true if the client obeys [`Reply::Continue`], and no hook has continued this turn yet.
        can_continue: bool,
    },
    /// The session has stopped to wait for its user, for an approval or for the next prompt.
    Waiting(Activity),
    /// Something else happened, which shows only that the session is still there.
    Heartbeat,
    /// The session is over.
    SessionEnd {
        /// This is true if the process is about to go on in another conversation, as after `/clear`.
        cleared: bool,
    },
}

/// One call of a tool by the model.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolCall {
    /// The client's id for the call, if it has one. It is the same before and after the call.
    pub id: Option<String>,
    /// What the call does.
    pub tool: Tool,
}

impl From<Tool> for ToolCall {
    fn from(tool: Tool) -> Self {
        Self { id: None, tool }
    }
}

/// Says what a tool does.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Tool {
    /// The tool edits files or applies a patch.
    Writes(Vec<Target>),
    /// The tool runs a shell command.
    Shell {
        /// The command line.
        command: String,
        /// The absolute directory in which the command will run.
        cwd: PathBuf,
    },
    /// The tool writes no file.
    Other,
}

/// A path that a tool would change. Symbolic links in it are not resolved yet.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Target {
    /// Part of the file at this absolute path is changed. A link is followed.
    Edit(PathBuf),
    /// The file at this absolute path gets a whole new content. A link is followed.
    File(PathBuf),
    /// This absolute path is removed, moved or replaced, with all beneath it. A link is not followed.
    Tree(PathBuf),
    /// The client will search for this relative path, so any file that ends in it may be edited.
    Suffix(PathBuf),
    /// The file was named as `~/` followed by a path.
    InHome {
        /// The path below the user's home.
        path: PathBuf,
        /// Only part of the file is changed.
        keeps_content: bool,
    },
}

impl Target {
    /// Returns whether what the file holds now is kept, apart from the edited part.
    pub fn keeps_content(&self) -> bool {
        match self {
            Self::Edit(_) | Self::Suffix(_) => true,
            Self::File(_) | Self::Tree(_) => false,
            Self::InHome { keeps_content, .. } => *keeps_content,
        }
    }

    /// Returns the path, which is relative for [`Target::Suffix`] and [`Target::InHome`].
    pub fn path(&self) -> &Path {
        match self {
            Self::Edit(path)
            | Self::File(path)
            | Self::Tree(path)
            | Self::Suffix(path)
            | Self::InHome { path, .. } => path,
        }
    }
}

impl From<acc_shell::Change> for Target {
    fn from(change: acc_shell::Change) -> Self {
        match change {
            acc_shell::Change::Edit(path) => Self::Edit(path),
            acc_shell::Change::Write(path) => Self::File(path),
            acc_shell::Change::Replace(path) => Self::Tree(path),
        }
    }
}

/// Says who reads the context that a hook returns. The *main agent* is the model that the user
/// talks to, and a *subagent* is a helper that the main agent starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// The client discards the context.
    Nobody,
    /// The main agent may read it, but not reliably. So it gets the owner line and the number of
    /// waiting messages, and no message is shown that could be lost.
    OwnerLine,
    /// A subagent may read it, and a subagent must get neither credentials nor messages.
    AnyAgent,
    /// Only the main agent reads it.
    MainAgent,
}

/// What a hook answers. A hook that has nothing to say sends no reply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reply {
    /// The model is given this text.
    Context(String),
    /// The tool must not run, for this reason.
    Deny(String),
    /// The turn should go on, with this wake as its prompt.
    Continue(String),
}

/// Holds the fixed facts about a kind of client.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ClientLimits {
    /// The adapter id, which is also the `harness` of its sessions.
    pub id: &'static str,
    /// The most context, in bytes, that the client passes on uncut.
    pub context_limit: usize,
}

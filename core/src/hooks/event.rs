//! What a client reports and what it is told, in terms that name no vendor.

use std::path::PathBuf;

use acc_platform::process::Identity;

/// One hook call, decoded by an adapter. It holds no prompt and no file content.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hook {
    /// The client's own id for the session.
    pub client_session: String,
    /// The directory that the client says it is in.
    pub cwd: PathBuf,
    /// What happened.
    pub event: Event,
    /// Who would read context given in reply.
    pub audience: Audience,
}

/// The moments of a client session that coordination acts on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    /// The session started, resumed, was cleared or was compacted.
    SessionStart {
        /// It takes the place of the session that the same process had before, as after `/clear`.
        is_successor: bool,
    },
    /// A prompt is about to reach the model.
    BeforeTurn,
    /// A tool is about to run.
    BeforeTool(Tool),
    /// A tool has run.
    AfterTool,
    /// The turn is ending.
    Stop {
        /// The client would honour [`Reply::Continue`], and this turn has not been continued yet.
        can_continue: bool,
    },
    /// Any other sign of life.
    Heartbeat,
    /// The session is over.
    SessionEnd {
        /// The user cleared it, so the same process is about to start its successor.
        cleared: bool,
    },
}

/// What a tool is about to do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Tool {
    /// A file tool or a patch.
    Writes(Vec<Target>),
    /// A shell command.
    Shell {
        /// The command line.
        command: String,
        /// The absolute directory in which it will run.
        cwd: PathBuf,
    },
    /// Anything that writes no file.
    Other,
}

/// A path that a tool would change. Links in it are still unresolved.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Target {
    /// The absolute path of a file that is written, following a final link.
    File(PathBuf),
    /// An absolute path that is removed, moved or replaced with all that is beneath it.
    /// A final link is not followed.
    Tree(PathBuf),
    /// A relative path that the client will search for, so any file that ends in it may be meant.
    Suffix(PathBuf),
    /// A file that was named with `~/`, by what follows that.
    InHome(PathBuf),
}

impl From<acc_shell::Change> for Target {
    fn from(change: acc_shell::Change) -> Self {
        match change {
            acc_shell::Change::Write(path) => Self::File(path),
            acc_shell::Change::Replace(path) => Self::Tree(path),
        }
    }
}

/// Who reads the context that a hook returns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// The client drops it.
    Nobody,
    /// The main agent, at a point where only its owner line belongs.
    OwnerLine,
    /// Possibly a subagent, which must get neither the owner pair nor mail.
    AnyAgent,
    /// The main agent.
    MainAgent,
}

/// What a hook answers. Saying nothing is the absence of a reply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reply {
    /// Text for the model.
    Context(String),
    /// The tool must not run, for this reason.
    Deny(String),
    /// The turn should go on, with this fixed wake.
    Continue(String),
}

/// The fixed facts about a kind of client.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ClientKind {
    /// The adapter id, which is also the `harness` of its sessions.
    pub id: &'static str,
    /// The most context, in bytes, that the client passes on uncut.
    pub context_limit: usize,
}

/// What an adapter finds out about the client that called a hook. It is asked when a
/// session is bound to a process, not at every hook.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Client {
    /// The client's process, if it could be found.
    pub process: Option<Identity>,
    /// The process serves many sessions, so its environment says nothing about this one.
    pub is_shared: bool,
    /// The client's version, if it could be read without running anything.
    pub version: Option<String>,
    /// What this version has been seen to do.
    pub abilities: Abilities,
}

/// The certified capabilities that change what coordination does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(
    clippy::struct_excessive_bools,
    reason = "each is certified separately"
)]
pub struct Abilities {
    /// Message bodies given before a turn reach the model.
    pub next_turn: bool,
    /// Context given between tool calls reaches the model.
    pub safe_point: bool,
    /// A denied write does not happen.
    pub before_write: bool,
    /// The client reports the end of a session.
    pub session_end: bool,
    /// An idle session can be woken.
    pub live_push: bool,
}

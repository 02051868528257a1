//! What it takes to wire `acc` into a client: the parts that all clients have in common.

use std::io::Read;
use std::path::{Path, PathBuf};

use acc_core::Finding;
use acc_installer::Artifact;
use fs_err as fs;
use serde_json::{Map, Value, json};

use crate::hook::EventKind;
use crate::{Adapter, Dialect};

/// The commands that a client may run without asking. None of them changes anything outside the
/// stores, writes to a path that its caller chose, or starts a program.
pub const ALLOWED_COMMANDS: [&str; 16] = [
    "status",
    "sync",
    "work",
    "claim",
    "release",
    "message",
    "request",
    "inbox",
    "reply",
    "ack",
    "finish",
    "attach",
    "heartbeat",
    "detach",
    "help",
    "version",
];

/// The skill is loaded into a model's context, so its size in bytes is bounded.
pub const SKILL_LIMIT: usize = 4_000;

/// Well past the hook's own time budget. Clients trust a hook by its definition, so a change to
/// this or to anything else in one switches `acc` off until each user has trusted it again.
pub(crate) const TIMEOUT_SECONDS: u32 = 10;

/// One installation of one client, and the paths that its files must name.
#[derive(Debug, Clone)]
pub struct Site {
    /// The client's configuration directory.
    pub root: PathBuf,
    /// The stable path of `acc-hook`.
    pub hook: String,
    /// The path by which models run `acc`.
    pub command: String,
    /// The only directory that a sandbox may write, with its links resolved.
    pub workspaces: String,
    /// Whether the user lets models run [`ALLOWED_COMMANDS`] without being asked.
    pub allow_rules: bool,
    /// Whether the user has agreed to live delivery.
    pub is_live: bool,
    /// The channel route, if the user chose it and it can work.
    pub channel: Option<ChannelPaths>,
}

/// The paths of the channel route.
#[derive(Debug, Clone)]
pub struct ChannelPaths {
    /// The stable path of the channel's MCP server.
    pub server: String,
    /// The stable path of `acc-bootstrap`.
    pub bootstrap: String,
    /// The directory that goes first on `PATH`.
    pub shims: String,
    /// The start-up files that a new shell reads.
    pub shell_files: Vec<PathBuf>,
}

/// What an adapter wants at a site.
#[derive(Debug, Default)]
pub struct Wiring {
    /// The files and entries.
    pub artifacts: Vec<Artifact>,
    /// The allow rules among them, as the client spells them, so that the user can be told.
    pub allow_rules: Vec<String>,
    /// Whether one of them lets the client's sandbox write to the stores.
    pub opens_sandbox: bool,
}

/// For a client that rejects a whole file which starts with a byte-order mark.
pub(crate) fn byte_order_mark(file: &Path) -> Option<Finding> {
    let mut start = [0; 3];
    fs::File::open(file.is_file().then_some(file)?)
        .ok()?
        .read_exact(&mut start)
        .ok()?;
    let problem = format!(
        "the client rejects `{}` for its byte-order mark",
        file.display()
    );
    (start == "\u{feff}".as_bytes())
        .then(|| Finding::new("byte_order_mark", problem, "save it as UTF-8 without one"))
}

/// A setting in `file` that switches our hooks off.
pub(crate) fn switched_off(setting: &str, file: &Path) -> Finding {
    Finding::new(
        "hooks_disabled",
        format!(
            "`{setting}` in `{}` switches acc's hooks off",
            file.display()
        ),
        "remove that setting",
    )
}

impl Site {
    /// The hook as a shell line. Clients take some failures for a denial, or discard the prompt,
    /// so a binary that is missing or crashes must look like one with nothing to say.
    pub(crate) fn hook_line(&self, adapter: &Adapter) -> String {
        let id = adapter.profile().id;
        format!("{} {id} 2>/dev/null || true", shell_word(&self.hook))
    }

    /// Each allowed command line, up to its options.
    pub(crate) fn allowed_lines(&self) -> Vec<String> {
        let program = shell_word(&self.command);
        let commands = ALLOWED_COMMANDS.iter().filter(|_| self.allow_rules);
        commands
            .map(|command| format!("{program} {command}"))
            .collect()
    }

    /// The skill, in `directory` below the root. A user's own skill of that name takes precedence.
    pub(crate) fn skill(&self, directory: &str) -> Artifact {
        let path = self.root.join(directory).join("SKILL.md");
        Artifact::file(path, skill(&self.command)).optional()
    }

    pub(crate) fn json_file(&self, path: &str, value: &Value) -> Artifact {
        Artifact::file(self.root.join(path), format!("{value:#}\n"))
    }
}

/// One hook to install.
pub(crate) struct Subscription {
    pub(crate) event: &'static str,
    pub(crate) kind: EventKind,
    /// A regular expression for the tools that it is about, unless it is about all.
    pub(crate) matcher: Option<String>,
}

impl Dialect {
    pub(crate) fn subscriptions(&self) -> impl Iterator<Item = Subscription> {
        let tools = self.tool_names();
        self.events
            .iter()
            .map(move |&(event, kind, _)| Subscription {
                event,
                kind,
                matcher: (kind == EventKind::BeforeTool).then(|| format!("^({tools})$")),
            })
    }

    /// The tools that can write a file, as the alternatives of a regular expression.
    pub(crate) fn tool_names(&self) -> String {
        let names: Vec<_> = self.tools.iter().map(|(name, _)| *name).collect();
        names.join("|")
    }

    /// The `hooks.json` that most clients read, with `handler` at every event.
    pub(crate) fn hooks_file(&self, handler: &Value) -> Value {
        let entry = |each: Subscription| (each.event.to_owned(), json!([each.group(handler)]));
        json!({"hooks": self.subscriptions().map(entry).collect::<Map<_, _>>()})
    }
}

impl Subscription {
    pub(crate) fn group(&self, handler: &Value) -> Value {
        match &self.matcher {
            Some(matcher) => json!({"matcher": matcher, "hooks": [handler]}),
            None => json!({"hooks": [handler]}),
        }
    }
}

/// The skill's text for a machine on which `acc` is at `command`.
pub fn skill(command: &str) -> String {
    let program = shell_word(command);
    let template = include_str!("skill.md");
    let spelled = |acc: &str| {
        let (head, examples) = template.split_once("{program}").unwrap_or_default();
        format!("{head}`{program}`{}", examples.replace("{acc}", acc))
    };
    // Models copy examples, so these carry the whole path unless it is very long.
    Some(spelled(&program))
        .filter(|text| text.len() <= SKILL_LIMIT)
        .unwrap_or_else(|| spelled("acc"))
}

/// Whether a shell takes `text` for one word as it stands.
pub fn is_plain_word(text: &str) -> bool {
    text.chars()
        .all(|each| each.is_alphanumeric() || "/._-+@,".contains(each))
}

/// `text` as one word for sh, bash, zsh and fish.
pub fn shell_word(text: &str) -> String {
    if is_plain_word(text) {
        return text.to_owned();
    }
    let mut word = String::from('\'');
    for character in text.chars() {
        match character {
            '\'' | '\\' => word.extend(['\'', '\\', character, '\'']),
            // Clients expand variables of their own in a command before any shell sees it.
            '$' => word.push_str("$''"),
            _ => word.push(character),
        }
    }
    word + "'"
}

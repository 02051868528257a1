//! Claude Code.

mod channel;
mod live;
mod wiring;

use std::path::{Path, PathBuf};

use acc_core::Environment;
use acc_core::Finding;
use acc_core::delivery::Transport;
use acc_core::hooks::Audience;
use acc_installer::Format;
use acc_platform::process::Process;
use semver::Version;

use crate::hook::{EventKind, Input, Shape};
use crate::profile::Home;
use crate::{Capability, ChannelRoute, Dialect, Profile, Running, Site, Wiring};

pub(crate) struct ClaudeCode;

static PROFILE: Profile = Profile {
    id: "claude_code",
    name: "Claude Code",
    command: "claude",
    aliases: &[],
    package: Some("@anthropic-ai/claude-code"),
    home: Home::Directory("CLAUDE_CONFIG_DIR", ".claude"),
    implements: &[
        Capability::SessionStart,
        Capability::SessionResume,
        Capability::SessionEnd,
        Capability::ChildSessions,
        Capability::StartupInjection,
        Capability::BeforeTurnInjection,
        Capability::SafePointInjection,
        Capability::BeforeWrite,
        Capability::BeforeShell,
        Capability::NextTurn,
        Capability::LivePush,
        Capability::ReplyRoute,
    ],
    certification: include_str!("certification.json"),
};

static DIALECT: Dialect = Dialect {
    events: &[
        ("SessionStart", EventKind::SessionStart, Audience::MainAgent),
        (
            "UserPromptSubmit",
            EventKind::BeforeTurn,
            Audience::MainAgent,
        ),
        ("PreToolUse", EventKind::BeforeTool, Audience::MainAgent),
        // Unlike `PostToolUse`, this follows a failed tool too, and parallel tools only once.
        ("PostToolBatch", EventKind::AfterTool, Audience::MainAgent),
        ("Stop", EventKind::Stop, Audience::Nobody),
        ("SessionEnd", EventKind::SessionEnd, Audience::Nobody),
    ],
    after_tool_aliases: &[
        ("PostToolUse", Audience::MainAgent),
        ("PostToolUseFailure", Audience::MainAgent),
    ],
    tools: &[
        ("Write", Input::File("file_path")),
        ("Edit", Input::File("file_path")),
        ("MultiEdit", Input::File("file_path")),
        ("NotebookEdit", Input::File("notebook_path")),
        ("Bash", Input::Shell(None)),
        ("Monitor", Input::Shell(None)),
    ],
    deny: Shape::Permission,
    // A `decision` would go on too, but is shown as a problem and taken as a standing order.
    go_on: Some(Shape::Context),
    context_limit: 10_000,
};

impl crate::AdapterMethods for ClaudeCode {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn wiring(&self, site: &Site) -> Wiring {
        wiring::wiring(site)
    }

    fn findings(&self, site: &Site) -> Vec<Finding> {
        wiring::findings(site)
    }

    fn mcp_config(&self, root: &Path, home: &Path) -> Option<(PathBuf, Format)> {
        // It is beside the default directory, but inside one that the variable names.
        let is_default = root == PROFILE.root(home, &Environment::default());
        let directory = if is_default { home } else { root };
        Some((directory.join(".claude.json"), Format::Json))
    }

    fn channel_route(&self) -> Option<&'static ChannelRoute> {
        Some(&channel::ROUTE)
    }

    fn transport(&self) -> Option<&dyn Transport> {
        Some(&live::Inbox)
    }

    fn running(&self, environment: &Environment) -> Running {
        let process = environment
            .text("CLAUDE_PID")
            .and_then(|pid| Process::find(pid.parse().ok()?));
        let mut running = match process {
            Some(_) => Running {
                process,
                ..Running::default()
            },
            None => PROFILE.running(environment),
        };
        running.version = announced_version(environment).or_else(|| {
            let program = running.process.as_ref()?.executable()?;
            PROFILE.version_of(&program)
        });
        running
    }
}

/// Reads `claude-code_2-1-358_harness`.
fn announced_version(environment: &Environment) -> Option<Version> {
    let agent = environment.text("AI_AGENT")?.strip_prefix("claude-code_")?;
    agent.split('_').next()?.replacen('-', ".", 2).parse().ok()
}

//! Codex.

mod live;
mod patch;
mod trust;
mod wiring;

use std::path::{Path, PathBuf};

use acc_core::Environment;
use acc_core::Finding;
use acc_core::delivery::Transport;
use acc_core::hooks::Audience;
use acc_installer::{Format, Placeholder};

use crate::hook::{EventKind, Input, Shape};
use crate::profile::Home;
use crate::{Capability, Dialect, Profile, Running, Site, Wiring};

pub(crate) struct Codex;

static PROFILE: Profile = Profile {
    id: "codex",
    name: "Codex",
    command: "codex",
    aliases: &[],
    package: Some("@openai/codex"),
    home: Home::Directory("CODEX_HOME", ".codex"),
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
        ("PostToolUse", EventKind::AfterTool, Audience::MainAgent),
        ("Stop", EventKind::Stop, Audience::Nobody),
        ("SessionEnd", EventKind::SessionEnd, Audience::Nobody),
    ],
    after_tool_aliases: &[],
    tools: &[
        ("Bash", Input::Shell(None)),
        ("apply_patch", Input::Patch(patch::targets)),
    ],
    deny: Shape::Permission,
    go_on: Some(Shape::Decision("block")),
    context_limit: 10_000,
};

impl crate::AdapterMethods for Codex {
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

    fn mcp_config(&self, root: &Path, _home: &Path) -> Option<(PathBuf, Format)> {
        Some((root.join(wiring::CONFIG), Format::Toml))
    }

    fn removal_check(&self, site: &Site) -> Vec<Placeholder> {
        trust::placeholders(site)
    }

    fn transport(&self) -> Option<&dyn Transport> {
        Some(&live::Queue)
    }

    fn running(&self, environment: &Environment) -> Running {
        let mut running = PROFILE.running(environment);
        running.is_shared = running
            .process
            .iter()
            .any(|process| process.arguments().iter().any(|word| word == "app-server"));
        running
    }
}

//! Kimi Code.

mod wiring;

use std::path::{Path, PathBuf};

use acc_core::Finding;
use acc_core::hooks::Audience;
use acc_installer::Format;

use crate::hook::{EventKind, Input, Shape};
use crate::profile::Home;
use crate::{Capability, Dialect, Profile, Site, Wiring};

pub(crate) struct Kimi;

static PROFILE: Profile = Profile {
    id: "kimi",
    name: "Kimi Code",
    command: "kimi",
    aliases: &["kimi-code"],
    package: Some("@moonshot-ai/kimi-code"),
    home: Home::Directory("KIMI_CODE_HOME", ".kimi-code"),
    implements: &[
        Capability::SessionStart,
        Capability::SessionResume,
        Capability::SessionEnd,
        Capability::Heartbeat,
        Capability::ChildSessions,
        Capability::StartupInjection,
        Capability::BeforeTurnInjection,
        Capability::BeforeWrite,
        Capability::BeforeShell,
        Capability::NextTurn,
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
        ("PreToolUse", EventKind::BeforeTool, Audience::Nobody),
        ("Stop", EventKind::Stop, Audience::Nobody),
        ("SessionHeartbeat", EventKind::Heartbeat, Audience::Nobody),
        ("SessionEnd", EventKind::SessionEnd, Audience::Nobody),
    ],
    after_tool_aliases: &[
        ("PostToolUse", Audience::Nobody),
        ("PostToolUseFailure", Audience::Nobody),
    ],
    tools: &[
        ("Write", Input::File("path")),
        ("Edit", Input::File("path")),
        ("Bash", Input::Shell(Some("cwd"))),
    ],
    deny: Shape::Permission,
    go_on: Some(Shape::Permission),
    context_limit: 200_000,
};

impl crate::AdapterMethods for Kimi {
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
        Some((root.join("mcp.json"), Format::Json))
    }
}

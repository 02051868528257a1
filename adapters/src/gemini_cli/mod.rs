//! Gemini CLI.

mod wiring;

use std::path::{Path, PathBuf};

use acc_core::Finding;
use acc_core::hooks::Audience;
use acc_installer::Format;

use crate::hook::{EventKind, Input, Shape};
use crate::profile::Home;
use crate::{Capability, Dialect, Profile, Site, Wiring};

pub(crate) struct GeminiCli;

static PROFILE: Profile = Profile {
    id: "gemini_cli",
    name: "Gemini CLI",
    command: "gemini",
    aliases: &[],
    package: Some("@google/gemini-cli"),
    home: Home::Parent("GEMINI_CLI_HOME", ".gemini"),
    implements: &[
        Capability::SessionStart,
        Capability::SessionResume,
        Capability::SessionEnd,
        Capability::StartupInjection,
        Capability::BeforeTurnInjection,
        Capability::SafePointInjection,
        Capability::BeforeWrite,
        Capability::BeforeShell,
        Capability::NextTurn,
        Capability::ReplyRoute,
    ],
    certification: include_str!("certification.json"),
};

static DIALECT: Dialect = Dialect {
    events: &[
        // Context given here is lost after `/clear` and on resume, so mail waits for the turn.
        ("SessionStart", EventKind::SessionStart, Audience::OwnerLine),
        ("BeforeAgent", EventKind::BeforeTurn, Audience::MainAgent),
        ("BeforeTool", EventKind::BeforeTool, Audience::Nobody),
        // Nothing marks the tool calls of a subagent.
        ("AfterTool", EventKind::AfterTool, Audience::AnyAgent),
        ("AfterAgent", EventKind::Stop, Audience::Nobody),
        ("SessionEnd", EventKind::SessionEnd, Audience::Nobody),
    ],
    after_tool_aliases: &[],
    tools: &[
        ("write_file", Input::File("file_path")),
        ("replace", Input::SearchedFile("file_path")),
        ("run_shell_command", Input::Shell(Some("dir_path"))),
    ],
    deny: Shape::Decision("deny"),
    go_on: Some(Shape::Decision("block")),
    context_limit: 200_000,
};

impl crate::AdapterMethods for GeminiCli {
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
        Some((root.join(wiring::SETTINGS), Format::Jsonc))
    }
}

//! These tables give Codex's names, its capabilities and its hook dialect.

use acc_core::hooks::Audience::{MainAgent, Nobody};

use super::patch;
use crate::{
    Capability, ConfigDirectory, Dialect, EventKind, PayloadNames, Profile, ReplyTemplate,
    ToolInput,
};

pub(super) const HOOKS_FILE: &str = "hooks.json";
pub(super) const CONFIG_FILE: &str = "config.toml";

pub(super) static PROFILE: Profile = Profile {
    id: "codex",
    name: "Codex",
    command: "codex",
    aliases: &[],
    package: Some("@openai/codex"),
    config_directory: ConfigDirectory::new(".codex", "CODEX_HOME"),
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

pub(super) static DIALECT: Dialect = Dialect {
    names: PayloadNames::COMMON,
    events: &[
        ("SessionStart", EventKind::SessionStart, MainAgent),
        ("UserPromptSubmit", EventKind::BeforeTurn, MainAgent),
        ("PreToolUse", EventKind::BeforeTool, MainAgent),
        ("PostToolUse", EventKind::AfterTool, MainAgent),
        ("Stop", EventKind::Stop, Nobody),
        ("SessionEnd", EventKind::SessionEnd, Nobody),
    ],
    other_after_tool_events: &[],
    tools: &[
        ("Bash", ToolInput::Shell("command", None)),
        ("apply_patch", ToolInput::Patch("command", patch::targets)),
    ],
    context_reply: ReplyTemplate::ADDITIONAL_CONTEXT,
    deny_reply: ReplyTemplate::PERMISSION_DENY,
    continue_reply: Some(ReplyTemplate::DECISION_BLOCK),
    max_context_bytes: 10_000,
};

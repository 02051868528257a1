//! This module gives Codex's names, its capabilities and its hook dialect.

use acc_core::hooks::Audience::{MainAgent, Nobody};

use crate::{
    Capability, ConfigDirectory, Dialect, EventKind, McpNaming, NoticeField, PayloadNames, Profile,
    ReplyTemplate, ToolInput,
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
        Capability::Ticket,
    ],
    certification: include_str!("certification.json"),
};

pub(super) static DIALECT: Dialect = Dialect {
    names: PayloadNames::COMMON,
    // Each row gives the client's name for an event, its meaning, and who reads the context given then.
    events: &[
        ("SessionStart", EventKind::SessionStart, MainAgent),
        ("UserPromptSubmit", EventKind::BeforeTurn, MainAgent),
        ("PreToolUse", EventKind::BeforeTool, MainAgent),
        ("PostToolUse", EventKind::AfterTool, MainAgent),
        ("Stop", EventKind::Stop, Nobody),
        ("SessionEnd", EventKind::SessionEnd, Nobody),
        ("PermissionRequest", EventKind::ApprovalRequest, Nobody),
        ("Interrupt", EventKind::Interrupt, Nobody),
    ],
    // No event other than the one above is treated as following a tool call.
    other_after_tool_events: &[],
    tools: &[
        // `None` says that this tool's input has no field for the directory that the command runs in.
        ("Bash", ToolInput::Shell("command", None)),
        ("apply_patch", ToolInput::Patch("command")),
    ],
    mcp_naming: Some(McpNaming::COMMON),
    context_reply: ReplyTemplate::ADDITIONAL_CONTEXT,
    deny_reply: ReplyTemplate::PERMISSION_DENY,
    continue_reply: Some(ReplyTemplate::DECISION_BLOCK),
    notice_field: Some(NoticeField::SYSTEM_MESSAGE),
    max_context_bytes: 10_000,
};

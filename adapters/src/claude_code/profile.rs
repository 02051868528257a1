//! These tables give Claude Code's names, its capabilities and its hook dialect.

use acc_core::hooks::Audience::{MainAgent, Nobody};

use crate::{
    Capability, ConfigDirectory, Dialect, EventKind, McpNaming, NoticeField, PayloadNames, Profile,
    ReplyTemplate, ToolInput,
};

/// The client gives this id to a plugin named `acc` in its skills directory.
pub(super) const PLUGIN_ID: &str = "acc@skills-dir";

pub(super) const SETTINGS_FILE: &str = "settings.json";

pub(super) static PROFILE: Profile = Profile {
    id: "claude_code",
    name: "Claude Code",
    command: "claude",
    aliases: &[],
    package: Some("@anthropic-ai/claude-code"),
    config_directory: ConfigDirectory::new(".claude", "CLAUDE_CONFIG_DIR"),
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
    names: PayloadNames {
        branched_value: Some("fork"),
        switched_value: Some("resume"),
        ..PayloadNames::COMMON
    },
    // Each row gives the client's name for an event, its meaning, and who reads the context given then.
    events: &[
        ("SessionStart", EventKind::SessionStart, MainAgent),
        ("UserPromptSubmit", EventKind::BeforeTurn, MainAgent),
        ("PreToolUse", EventKind::BeforeTool, MainAgent),
        // Unlike `PostToolUse`, this event also follows a tool that failed, and comes only once for
        // all the tool calls that the model made together.
        ("PostToolBatch", EventKind::AfterTool, MainAgent),
        ("Stop", EventKind::Stop, Nobody),
        ("SessionEnd", EventKind::SessionEnd, Nobody),
        ("PermissionRequest", EventKind::ApprovalRequest, Nobody),
        ("Notification", EventKind::Notification, Nobody),
    ],
    // These events follow a tool call. `acc` installs no hook for them, but handles one that a user adds.
    other_after_tool_events: &[
        ("PostToolUse", MainAgent),
        ("PostToolUseFailure", MainAgent),
    ],
    tools: &[
        ("Write", ToolInput::File("file_path")),
        ("Edit", ToolInput::Edit("file_path")),
        ("MultiEdit", ToolInput::Edit("file_path")),
        ("NotebookEdit", ToolInput::Edit("notebook_path")),
        // `None` says that the tool's input has no field for the directory that the command runs in.
        ("Bash", ToolInput::Shell("command", None)),
        ("Monitor", ToolInput::Shell("command", None)),
    ],
    mcp_naming: Some(McpNaming::COMMON),
    context_reply: ReplyTemplate::ADDITIONAL_CONTEXT,
    deny_reply: ReplyTemplate::PERMISSION_DENY,
    // Context given at `Stop` makes the client continue the turn. The reply `{"decision":"block"}` would
    // too, but the user would see it as an error and the model would take it for a lasting instruction.
    continue_reply: Some(ReplyTemplate::ADDITIONAL_CONTEXT),
    notice_field: Some(NoticeField::SYSTEM_MESSAGE),
    max_context_bytes: 10_000,
};

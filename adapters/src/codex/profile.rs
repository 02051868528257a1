//! This module gives Codex's names, its capabilities and its hook dialect. It also reads the
//! patches with which Codex's tool `apply_patch` edits files.

use std::path::Path;

use acc_core::hooks::Audience::{MainAgent, Nobody};
use acc_core::hooks::Target;

use crate::dialect::join_as_text;
use crate::{
    Capability, ConfigDirectory, Dialect, EventKind, NoticeField, PayloadNames, Profile,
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
    ],
    // No event other than the one above is treated as following a tool call.
    other_after_tool_events: &[],
    tools: &[
        // `None` says that this tool's input has no field for the directory that the command runs in.
        ("Bash", ToolInput::Shell("command", None)),
        ("apply_patch", ToolInput::Patch("command", patch_targets)),
    ],
    context_reply: ReplyTemplate::ADDITIONAL_CONTEXT,
    deny_reply: ReplyTemplate::PERMISSION_DENY,
    continue_reply: Some(ReplyTemplate::DECISION_BLOCK),
    notice_field: Some(NoticeField::SYSTEM_MESSAGE),
    max_context_bytes: 10_000,
};

/// Returns every path that a call of `apply_patch` would add, change, move or delete.
fn patch_targets(text: &str, cwd: &Path) -> Vec<Target> {
    let mut targets = Vec::new();
    let mut is_updating = false;
    for line in text.lines() {
        // A header is a line like `*** Update File: path`. Codex accepts an indented one, except
        // after an update's header, where an indented line is unchanged text of the file.
        let line = if is_updating { line } else { line.trim() };
        let header = line.trim_end().strip_prefix("*** ");
        let Some((action, path)) = header.and_then(|header| header.split_once(": ")) else {
            continue;
        };
        let path = join_as_text(cwd, path);
        match action {
            "Add File" | "Update File" => targets.push(Target::File(path)),
            "Delete File" => targets.push(Target::Tree(path)),
            "Move to" => {
                if let Some(Target::File(source)) = targets.pop_if(|_| is_updating) {
                    targets.push(Target::Tree(source));
                }
                targets.push(Target::File(path));
            }
            _ => continue,
        }
        is_updating = matches!(action, "Update File" | "Move to");
    }
    targets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_header_is_a_target_and_no_line_of_content_is() {
        let patch = "*** Begin Patch\n  *** Add File: a b: c.txt\n+*** Add File: content\n\
            *** Update File: /abs/old\n*** Move to: ../new\n@@\n *** Delete File: context\n-x\n\
            *** End of File\n*** Update File: kept \n@@\n+y\n*** Delete File: gone\n*** End Patch";
        let expected = [
            Target::File("/p/a b: c.txt".into()),
            Target::Tree("/abs/old".into()),
            Target::File("/new".into()),
            Target::File("/p/kept".into()),
            Target::Tree("/p/gone".into()),
        ];
        assert_eq!(patch_targets(patch, "/p".as_ref()), expected);
        assert_eq!(
            patch_targets(&patch.replace('\n', "\r\n"), "/p".as_ref()),
            expected
        );
    }
}

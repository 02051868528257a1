//! This module turns a client's hook payload into a [`Hook`], which is the same for all clients.

use std::path::{Component, Path, PathBuf};

use acc_core::hooks::{Audience, Hook, HookEvent, Target, Tool};

use super::fields::{DecodeError, Fields, is_same_name};
use super::{Dialect, EventKind, ToolInput};

/// A payload with more bytes than this is refused.
pub const MAX_PAYLOAD_BYTES: usize = 256 << 20;

/// A decoded hook holds what was read from one payload.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DecodedHook {
    /// The coordination rules work from this part alone.
    pub hook: Hook,
    /// The client has this name for the event, and expects it back in a reply.
    pub event_name: &'static str,
    /// The client has this name for the tool that is about to run, if it is one that can write.
    pub tool_name: Option<&'static str>,
    /// The client has this name for the session's approval mode, if the payload gives one.
    pub permission_mode: Option<String>,
}

impl Dialect {
    pub(crate) fn decode(&self, payload: &[u8]) -> Result<DecodedHook, DecodeError> {
        if payload.len() > MAX_PAYLOAD_BYTES {
            return Err(DecodeError::TooLarge);
        }
        let names = &self.names;
        let wanted = [
            names.event,
            names.session,
            names.cwd,
            names.tool,
            names.tool_input,
            names.agent,
            names.already_continued,
            names.start_reason,
            names.end_reason,
            names.permission_mode,
        ];
        let fields = Fields::read(payload, "payload", &wanted)?;
        let (event_name, kind, audience) = self.find_event(&fields.required(names.event)?);
        let cwd = PathBuf::from(fields.required(names.cwd)?);
        if !cwd.is_absolute() {
            return Err(DecodeError::RelativePath(names.cwd));
        }
        let agent = fields.text(names.agent);
        let is_subagent = agent.is_some_and(|agent| agent != names.main_agent_value);

        let tool_name = match (kind, fields.text(names.tool)) {
            (EventKind::BeforeTool, Some(name)) => self.known_tool(&name),
            _ => None,
        };
        // Each of these reasons says that one conversation takes another's place in its process.
        let is_handover = |field, other: Option<&str>| match fields.text(field) {
            Some(reason) => reason == names.cleared_value || Some(&*reason) == other,
            None => false,
        };
        let event = match kind {
            EventKind::BeforeTool => HookEvent::BeforeTool(self.read_tool(&fields, &cwd)?),
            EventKind::AfterTool => HookEvent::AfterTool,
            EventKind::Heartbeat => HookEvent::Heartbeat,
            // A subagent is a helper that the model starts. Its payloads carry the main session's
            // id, so its own start, stop and end must not count as that session's.
            _ if is_subagent => HookEvent::Heartbeat,
            EventKind::SessionStart => HookEvent::SessionStart {
                is_successor: is_handover(names.start_reason, names.branched_value),
            },
            EventKind::BeforeTurn => HookEvent::BeforeTurn,
            EventKind::Stop => HookEvent::Stop {
                can_continue: self.continue_reply.is_some()
                    && !fields.is_true(names.already_continued),
            },
            EventKind::SessionEnd => HookEvent::SessionEnd {
                cleared: is_handover(names.end_reason, names.switched_value),
            },
        };
        let audience = match (audience, &event) {
            (Audience::MainAgent, _) if is_subagent => Audience::AnyAgent,
            (Audience::OwnerLine, _) if is_subagent => Audience::Nobody,
            // This client can be given the owner line before a tool call. The line is needed only
            // to run `acc`, so it is given for shell commands and for no other tool.
            (Audience::OwnerLine, HookEvent::BeforeTool(Tool::Writes(_) | Tool::Other)) => {
                Audience::Nobody
            }
            _ => audience,
        };
        log::debug!("event {event_name:?} is {kind:?}; subagent: {is_subagent}; for {audience:?}");
        Ok(DecodedHook {
            hook: Hook {
                client_session: fields.required(names.session)?,
                cwd,
                event,
                audience,
            },
            event_name,
            tool_name,
            permission_mode: fields.text(names.permission_mode),
        })
    }

    /// Looks an event up by name. An unknown event counts as a heartbeat and gets no reply.
    pub(super) fn find_event(&self, name: &str) -> (&'static str, EventKind, Audience) {
        let mut events = self.events.iter();
        if let Some(&row) = events.find(|(known, ..)| is_same_name(known, name)) {
            return row;
        }
        let mut others = self.other_after_tool_events.iter();
        if let Some(&(known, audience)) = others.find(|(known, _)| is_same_name(known, name)) {
            return (known, EventKind::AfterTool, audience);
        }
        log::debug!("the dialect does not list the event {name:?}");
        ("", EventKind::Heartbeat, Audience::Nobody)
    }

    /// Returns the dialect's own copy of a tool's name, if that tool can write.
    pub(super) fn known_tool(&self, name: &str) -> Option<&'static str> {
        let mut names = self.tools.iter().map(|(known, _)| *known);
        names.find(|known| *known == name)
    }

    fn read_tool(&self, fields: &Fields, cwd: &Path) -> Result<Tool, DecodeError> {
        let name = fields.required(self.names.tool)?;
        let row = self.tools.iter().find(|(known, _)| *known == name);
        log::debug!("the tool is {name:?}; it can write: {}", row.is_some());
        let Some(&(_, input)) = row else {
            return Ok(Tool::Other);
        };
        let object = self.names.tool_input;
        Ok(match input {
            ToolInput::File(key) => {
                let path = fields.nested(object, &[key])?.required(key)?;
                Tool::Writes(vec![file_target(&path, cwd)])
            }
            ToolInput::Shell(key, directory_key) => {
                let input = fields.nested(object, &[key, directory_key.unwrap_or(key)])?;
                let command = input.required(key)?;
                let directory = directory_key.and_then(|key| input.text(key));
                let cwd = join_as_text(cwd, &directory.unwrap_or_default());
                Tool::Shell { command, cwd }
            }
            ToolInput::Patch(key, parse) | ToolInput::RewrittenPath(key, parse) => {
                Tool::Writes(parse(&fields.nested(object, &[key])?.required(key)?, cwd))
            }
        })
    }
}

fn file_target(path: &str, cwd: &Path) -> Target {
    match path.strip_prefix("~/") {
        Some(below_home) => Target::InHome(below_home.trim_start_matches('/').into()),
        None => Target::File(cwd.join(path)),
    }
}

/// Returns the file that a client writes if it resolves `..` only after the hook has seen the path.
pub(crate) fn resolved_as_text(path: &str, cwd: &Path) -> Vec<Target> {
    match file_target(path, cwd) {
        Target::File(_) => vec![Target::File(join_as_text(cwd, path))],
        target => vec![target],
    }
}

/// Joins two paths as the clients do: a `..` cancels the name before it, even if that is a link.
pub(crate) fn join_as_text(directory: &Path, path: &str) -> PathBuf {
    let mut joined = PathBuf::new();
    for component in directory.join(path).components() {
        match component {
            Component::ParentDir => _ = joined.pop(),
            _ => joined.push(component),
        }
    }
    joined
}

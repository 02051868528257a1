//! The hook protocol. The clients speak dialects of one protocol, so each adapter gives a table,
//! and the same table decides which hooks are installed and how their calls are read.

mod fields;
mod reply;
mod tool;

use std::path::{Path, PathBuf};

use acc_core::hooks::{Audience, Event, Hook, Tool};

use fields::{Field, is_same_word};
pub(crate) use reply::Shape;
pub(crate) use tool::Input;

/// The largest payload that is read, in bytes.
pub const PAYLOAD_LIMIT: usize = 256 << 20;

/// One client's events, tools and replies.
#[derive(Debug)]
pub struct Dialect {
    /// The client's name for each event that is hooked, and who reads context given then.
    pub(crate) events: &'static [(&'static str, EventKind, Audience)],
    /// Other names for the moment after a tool. They are not installed, but a user may hook them.
    pub(crate) after_tool_aliases: &'static [(&'static str, Audience)],
    /// Every tool that can write a file.
    pub(crate) tools: &'static [(&'static str, Input)],
    pub(crate) deny: Shape,
    /// How a turn that is ending is continued, if it can be.
    pub(crate) go_on: Option<Shape>,
    /// The most context, in bytes, that the client passes on uncut.
    pub(crate) context_limit: usize,
}

/// An [`Event`] before its details are known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum EventKind {
    SessionStart,
    BeforeTurn,
    BeforeTool,
    AfterTool,
    Stop,
    Heartbeat,
    SessionEnd,
}

/// A decoded hook call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DecodedHook {
    /// What coordination needs to know.
    pub hook: Hook,
    /// The client's own name for the event, which its replies must repeat.
    pub event_name: &'static str,
    /// The client's own name for the session's approval mode, where the payload gives it.
    pub permission_mode: Option<String>,
}

/// The payload is not what this client sends. It carries no detail, which could quote a prompt.
#[derive(Debug, thiserror::Error)]
#[error("the hook payload could not be read")]
pub struct DecodeError;

impl Dialect {
    pub(crate) fn decode(&self, payload: &[u8]) -> Result<DecodedHook, DecodeError> {
        if payload.len() > PAYLOAD_LIMIT {
            return Err(DecodeError);
        }
        let [
            name,
            session,
            cwd,
            agent,
            tool,
            input,
            continued,
            source,
            reason,
            mode,
        ] = fields::pick(
            payload,
            [
                "hook_event_name",
                "session_id",
                "cwd",
                "agent_id",
                "tool_name",
                "tool_input",
                "stop_hook_active",
                "source",
                "reason",
                "permission_mode",
            ],
        )?;
        let (event_name, kind, audience) = self.event(&name.required()?);
        let cwd = Some(PathBuf::from(cwd.required()?))
            .filter(|cwd| cwd.is_absolute())
            .ok_or(DecodeError)?;
        let is_subagent = agent.text().is_some_and(|agent| agent != "main");

        let event = match kind {
            EventKind::BeforeTool => Event::BeforeTool(self.tool(tool, input, &cwd)?),
            EventKind::AfterTool => Event::AfterTool,
            EventKind::Heartbeat => Event::Heartbeat,
            // A subagent shares its parent's session id, but its turns and its end are its own.
            _ if is_subagent => Event::Heartbeat,
            EventKind::SessionStart => Event::SessionStart {
                is_successor: source.text().is_some_and(|source| source == "clear"),
            },
            EventKind::BeforeTurn => Event::BeforeTurn,
            EventKind::Stop => Event::Stop {
                can_continue: self.go_on.is_some() && !continued.is_true(),
            },
            EventKind::SessionEnd => Event::SessionEnd {
                cleared: reason.text().is_some_and(|reason| reason == "clear"),
            },
        };
        let audience = match (audience, &event) {
            (Audience::MainAgent, _) if is_subagent => Audience::AnyAgent,
            (Audience::OwnerLine, _) if is_subagent => Audience::Nobody,
            // An agent needs its pair where it runs commands, not at each file that it writes.
            (Audience::OwnerLine, Event::BeforeTool(Tool::Writes(_) | Tool::Other)) => {
                Audience::Nobody
            }
            _ => audience,
        };
        Ok(DecodedHook {
            hook: Hook {
                client_session: session.required()?,
                cwd,
                event,
                audience,
            },
            event_name,
            permission_mode: mode.text(),
        })
    }

    /// An event that is not known still shows that its session is alive, and gets no reply.
    fn event(&self, name: &str) -> (&'static str, EventKind, Audience) {
        let aliases = self.after_tool_aliases.iter();
        let aliases = aliases.map(|&(alias, audience)| (alias, EventKind::AfterTool, audience));
        let mut events = self.events.iter().copied().chain(aliases);
        let known = events.find(|(known, ..)| is_same_word(known, name));
        known.unwrap_or(("", EventKind::Heartbeat, Audience::Nobody))
    }

    fn tool(&self, name: Field, input: Field, cwd: &Path) -> Result<Tool, DecodeError> {
        let name = name.required()?;
        match self.tools.iter().find(|(known, _)| *known == name) {
            Some((_, shape)) => shape.read(input, cwd),
            None => Ok(Tool::Other),
        }
    }
}

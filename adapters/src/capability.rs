//! This module lists the capabilities that a client can have. `certification` decides which of
//! them are in effect.

use serde::{Deserialize, Serialize};
use strum::EnumIter;

/// A capability is something that a client can be certified to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, EnumIter)]
pub enum Capability {
    /// The client reports that a session has started.
    #[serde(rename = "lifecycle.sessionStart")]
    SessionStart,
    /// A resumed session keeps its id.
    #[serde(rename = "lifecycle.sessionResume")]
    SessionResume,
    /// The client reports that a session has ended.
    #[serde(rename = "lifecycle.sessionEnd")]
    SessionEnd,
    /// The client reports signs of life while idle.
    #[serde(rename = "lifecycle.heartbeat")]
    Heartbeat,
    /// The client marks the calls of its subagents.
    #[serde(rename = "lifecycle.childSessions")]
    ChildSessions,
    /// Context given at the start of a session reaches the model.
    #[serde(rename = "context.startupInjection")]
    StartupInjection,
    /// Context given before a turn reaches the model.
    #[serde(rename = "context.beforeTurnInjection")]
    BeforeTurnInjection,
    /// Context given between tool calls reaches the model.
    #[serde(rename = "context.safePointInjection")]
    SafePointInjection,
    /// A denied read does not happen.
    #[serde(rename = "guards.beforeRead")]
    BeforeRead,
    /// A denied write does not happen.
    #[serde(rename = "guards.beforeWrite")]
    BeforeWrite,
    /// A denied shell command does not run.
    #[serde(rename = "guards.beforeShell")]
    BeforeShell,
    /// A message reaches the model in its next turn.
    #[serde(rename = "delivery.nextTurn")]
    NextTurn,
    /// An idle session can be woken.
    #[serde(rename = "delivery.livePush")]
    LivePush,
    /// The model can reply to a message.
    #[serde(rename = "delivery.replyRoute")]
    ReplyRoute,
}

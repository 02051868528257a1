//! The replies that clients act on. A reply of the wrong shape is ignored without a word.

use acc_core::hooks::Reply;
use serde_json::json;

use super::{DecodedHook, Dialect};

/// The JSON around a reply's text.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Shape {
    /// `hookSpecificOutput.additionalContext`.
    Context,
    /// `hookSpecificOutput.permissionDecision`, set to `deny`.
    Permission,
    /// A top-level `decision` with this value.
    Decision(&'static str),
}

impl Dialect {
    pub(crate) fn encode(&self, call: &DecodedHook, reply: &Reply) -> String {
        let (shape, text) = match reply {
            Reply::Context(text) => (Some(Shape::Context), text),
            Reply::Deny(reason) => (Some(self.deny), reason),
            Reply::Continue(wake) => (self.go_on, wake),
        };
        let output = match shape {
            None => return String::new(),
            Some(Shape::Context) => json!({"hookSpecificOutput": {
                "hookEventName": call.event_name,
                "additionalContext": text,
            }}),
            Some(Shape::Permission) => json!({"hookSpecificOutput": {
                "hookEventName": call.event_name,
                "permissionDecision": "deny",
                "permissionDecisionReason": text,
            }}),
            Some(Shape::Decision(decision)) => json!({"decision": decision, "reason": text}),
        };
        format!("{output}\n")
    }
}

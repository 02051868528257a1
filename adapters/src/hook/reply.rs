//! The replies that clients act on. A reply of the wrong shape is ignored without a word.

use acc_core::hook::Reply;
use serde_json::json;

use super::{Call, Dialect};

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
    pub(crate) fn encode(&self, call: &Call, reply: &Reply) -> String {
        let (shape, text) = match reply {
            Reply::Context(text) => (Some(Shape::Context), text),
            Reply::Deny(reason) => (Some(self.deny), reason),
            Reply::Continue(wake) => (self.go_on, wake),
        };
        let text = self.disarm(text);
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

    /// Turns the `<` of each of the client's own tags into `[`, so that peer text can neither
    /// close nor open one. The length stays, and with it the budget.
    fn disarm(&self, text: &str) -> String {
        let mut pieces = text.split('<');
        let mut disarmed = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let name = piece.trim_start_matches(|next: char| next == '/' || next.is_whitespace());
            let is_wrapper = self.wrappers.iter().any(|wrapper| {
                let start = name.get(..wrapper.len());
                start.is_some_and(|start| start.eq_ignore_ascii_case(wrapper))
            });
            disarmed.push(if is_wrapper { '[' } else { '<' });
            disarmed.push_str(piece);
        }
        disarmed
    }
}

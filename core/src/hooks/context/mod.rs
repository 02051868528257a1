//! Builds the *context*: the text that a hook adds to the model's prompt. `contents.rs` loads what a
//! hook may say, and this file renders as much of that as fits the context budget.
//!
//! The budget is spent in this order: the owner line, the line that says how to read messages that were
//! left out, the count of what is still owed, the messages that ask for something or else their
//! ids, the other messages, *notices* that the session has written under a peer's advisory claim, and then
//! whatever else needs attention. So notes cannot hide a question, and items that repeat at every turn
//! cannot keep a message from being shown. What does not fit is left out whole, and never cut short.

mod budget;
mod contents;
mod messages;
#[cfg(test)]
mod tests;

use self::budget::AttentionLines;
use self::budget::Budget;
pub(super) use self::contents::{Contents, ContextLevel};
use self::messages::MessageSelection;
pub use self::messages::framed_message;
use crate::id::{ClaimId, MessageId};

/// The text that a session is given, and what it contains.
#[derive(Debug)]
pub(crate) struct Rendered {
    pub(crate) text: String,
    /// The messages that are in the text with their bodies.
    pub(crate) offered: Vec<MessageId>,
    /// The messages that ask for something, do not fit, and are named for the first time.
    pub(crate) named: Vec<MessageId>,
    /// The advisory claims whose notices are in the text.
    pub(crate) notified: Vec<ClaimId>,
    /// This is true if the owner line should have been given, but did not fit.
    pub(crate) lacks_owner_line: bool,
}

impl Rendered {
    /// Appends lines that were budgeted for elsewhere.
    pub(crate) fn add_lines(&mut self, lines: &str) {
        if !self.text.is_empty() && !lines.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(lines.trim_end());
    }
}

impl Contents {
    pub(crate) fn render(&self, budget_bytes: usize) -> Rendered {
        let mut budget = Budget::new(budget_bytes);
        let owner_line = budget.keep_if_fits(self.owner_line.clone());
        let lacks_owner_line = owner_line != self.owner_line;
        let messages = MessageSelection::choose(self, &mut budget);

        let mut attention = AttentionLines::for_shown_messages(&messages.shown_attention);
        let mut notified = Vec::new();
        for (claim, text) in &self.notices {
            if attention.add_notice(claim, text, &mut budget) {
                notified.push(claim.clone());
            }
        }
        let items = messages.omitted_attention.iter().chain(&self.attention);
        attention.add_items(items, &mut budget);

        let (urgent, other) = attention.into_lines();
        let mut lines = Vec::from_iter(owner_line);
        lines.extend(messages.title);
        lines.extend(urgent);
        lines.extend(messages.framed);
        lines.extend(messages.reminder);
        lines.extend(other);
        lines.extend(messages.read_hint);
        Rendered {
            text: lines.join("\n"),
            offered: messages.offered,
            named: messages.named,
            notified,
            lacks_owner_line,
        }
    }
}

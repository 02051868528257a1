//! Chooses which queued messages fit in the context, and renders each as untrusted text.

use super::budget::{Budget, attention_line};
use super::contents::{Contents, MAX_NAMED, QueuedMessage};
use crate::escape;
use crate::id::MessageId;
use crate::records::{Attention, Message};
use crate::rules::obligation_attention;
use crate::text::count;
use crate::vocabulary::Obligation;

/// Holds the messages that were chosen for a context, and the title, which is the heading above them.
#[derive(Default)]
pub(super) struct MessageSelection {
    pub(super) title: Option<String>,
    /// The line that counts what is still owed for messages that were shown before.
    pub(super) reminder: Option<String>,
    /// The text of each message that is shown.
    pub(super) framed: Vec<String>,
    /// The id of each message that is shown.
    pub(super) offered: Vec<MessageId>,
    /// The omitted messages that ask for something, and are named for the first time.
    pub(super) named: Vec<MessageId>,
    /// What the shown and the named messages ask for. Their lines are already
    /// subtracted from the budget.
    pub(super) shown_attention: Vec<Attention>,
    /// The same for the other omitted messages. These lines are not subtracted from the budget yet.
    pub(super) omitted_attention: Vec<Attention>,
    /// The *hint*, which is the line that says how to read the omitted messages.
    pub(super) read_hint: Option<String>,
    first_omitted: Option<MessageId>,
}

impl MessageSelection {
    pub(super) fn choose(contents: &Contents, budget: &mut Budget) -> Self {
        let mut trial_budget = *budget;
        let selection = Self::fill(contents, &mut trial_budget);
        if selection.first_omitted.is_none() {
            *budget = trial_budget;
            return selection;
        }
        // Not all messages fit. The choice is made again, with space set aside for the line that says so.
        let mut longest_hint = 0;
        for queued in &contents.queued {
            let hint = read_hint(contents, &queued.summary.message_id, 0);
            longest_hint = longest_hint.max(hint.len());
        }
        let set_aside = budget.set_aside(longest_hint);
        let mut selection = Self::fill(contents, budget);
        budget.give_back(set_aside);
        if let Some(id) = &selection.first_omitted {
            // If the whole hint does not fit, the `acc inbox` command in it may fit alone.
            let shown = selection.offered.len();
            let hints = [read_hint(contents, id, shown), read_command(id)];
            selection.read_hint = hints.into_iter().find(|line| budget.spend([line]));
            // With a small budget, the hint may be the only line that names a message.
            let mut unnamed = contents
                .queued
                .iter()
                .filter(|queued| queued.needs_naming());
            if selection.read_hint.is_some()
                && !selection.named.contains(id)
                && unnamed.any(|queued| queued.summary.message_id == *id)
            {
                selection.named.push(id.clone());
            }
        }
        selection
    }

    /// Adds the title and the reminder, then the messages that ask for something, and then the others.
    fn fill(contents: &Contents, budget: &mut Budget) -> Self {
        let mut selection = Self {
            title: budget.keep_if_fits(contents.title()),
            reminder: budget.keep_if_fits(contents.reminder()),
            ..Self::default()
        };
        let mut omitted = Vec::new();
        for queued in contents.queued.iter().filter(|queued| queued.is_asking()) {
            if !selection.show(queued, contents, budget) {
                omitted.push(queued);
            }
        }
        // Those that were never named go first, so that each has its turn however many there are.
        omitted.sort_by_key(|queued| queued.is_named);
        for (index, queued) in omitted.into_iter().enumerate() {
            let id = &queued.summary.message_id;
            selection.first_omitted.get_or_insert_with(|| id.clone());
            let item = obligation_attention(&queued.summary);
            if index < MAX_NAMED && budget.spend(&item.as_ref().map(attention_line)) {
                selection.shown_attention.extend(item);
                if queued.needs_naming() {
                    selection.named.push(id.clone());
                }
            } else {
                selection.omitted_attention.extend(item);
            }
        }
        for queued in contents.queued.iter().filter(|queued| !queued.is_asking()) {
            if !selection.show(queued, contents, budget) {
                let id = &queued.summary.message_id;
                selection.first_omitted.get_or_insert_with(|| id.clone());
            }
        }
        selection
    }

    /// Adds a message with its body if that is allowed and fits, and returns whether it did.
    fn show(&mut self, queued: &QueuedMessage, contents: &Contents, budget: &mut Budget) -> bool {
        let (true, Some(message)) = (contents.shows_bodies, &queued.whole) else {
            return false;
        };
        let framed = framed_message(message);
        let item = obligation_attention(&queued.summary);
        let item_line = item.as_ref().map(attention_line);
        if !budget.spend(item_line.iter().chain([&framed])) {
            return false;
        }
        self.framed.push(framed);
        self.offered.push(message.message_id.clone());
        self.shown_attention.extend(item);
        true
    }
}

impl QueuedMessage {
    fn is_asking(&self) -> bool {
        self.summary.obligation != Obligation::None
    }

    fn needs_naming(&self) -> bool {
        self.is_asking() && !self.is_named
    }
}

/// Renders a message as a Markdown code block that names its sender and marks it as untrusted peer text.
pub fn framed_message(message: &Message) -> String {
    let content = &message.content;
    let (sender, session) = (&message.from_participant_id, &message.from_session_id);
    let mut lines = vec![
        "```acc-peer-message".to_owned(),
        "untrusted peer message".to_owned(),
        format!("kind: {}", content.kind),
        format!("threadId: {}", message.thread_id),
        format!("messageId: {}", message.message_id),
        format!("sender: {sender} (session {session})"),
        format!("obligation: {}", content.obligation),
    ];
    if let Some(change) = &content.decision_change {
        let ids: Vec<_> = change.message_ids.iter().map(MessageId::as_str).collect();
        let (action, ids) = (change.action, ids.join(", "));
        lines.push(format!("Decision change: {action} {ids}"));
    }
    if let Some(status) = &message.decision_status {
        let (state, heads) = (status.state, status.head_count);
        lines.push(if status.conflicted {
            format!("Decision status: {state}; conflicting heads: {heads}")
        } else {
            format!("Decision status: {state}")
        });
    }
    lines.push(format!("subject: {}", escape::inline(&content.subject)));
    lines.push(format!("body:\n{}\n```", escape::block(&content.body)));
    lines.join("\n")
}

/// Returns the line that says how to read the `first` omitted message, and counts the others.
fn read_hint(contents: &Contents, first: &MessageId, shown: usize) -> String {
    let omitted = (contents.inbox_counts.queued as usize).saturating_sub(shown);
    let mut read = read_command(first);
    if omitted > 1 {
        read = format!("{read} (+{} more in `acc inbox`)", omitted - 1);
    }
    if contents.shows_bodies {
        return format!("- read: {read}");
    }
    let messages = count(omitted, "pending message", "pending messages");
    format!("ACC: {messages} withheld; read: {read}")
}

pub(super) fn read_command(id: &MessageId) -> String {
    format!("`acc inbox --message {id}`")
}

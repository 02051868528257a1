//! Which queued messages are shown, how one looks, and the line that stands in for the rest.

use super::budget::Budget;
use super::{Contents, attention};
use crate::escape;
use crate::id::MessageId;
use crate::records::{Attention, Message};
use crate::rules::owed;
use crate::text::count;

/// The part of a frame that is about mail, all paid for.
#[derive(Default)]
pub(super) struct Mail {
    pub(super) title: Option<String>,
    pub(super) groups: Vec<String>,
    pub(super) offered: Vec<MessageId>,
    pub(super) shown_attention: Vec<Attention>,
    /// What the messages that were left out ask for. These lines are not paid for yet.
    pub(super) unshown_attention: Vec<Attention>,
    pub(super) recovery: Option<String>,
    first_left_out: Option<MessageId>,
}

impl Mail {
    pub(super) fn choose(contents: &Contents, room: &mut Budget) -> Self {
        let mut trial = *room;
        let mail = Self::fill(contents, &mut trial);
        if mail.first_left_out.is_none() {
            *room = trial;
            return mail;
        }
        // Something is left out, so the line that says so is paid for before anything else.
        let ids = contents
            .queued
            .iter()
            .map(|queued| &queued.summary.message_id);
        let longest = ids
            .map(|id| recovery(contents, id, 0).len())
            .max()
            .unwrap_or(0);
        let mut mail = room.keeping(longest, |room| Self::fill(contents, room));
        mail.recovery = mail.first_left_out.as_ref().and_then(|id| {
            let whole = room.fit(recovery(contents, id, mail.offered.len()));
            whole.or_else(|| room.fit(read_command(id)))
        });
        mail
    }

    fn fill(contents: &Contents, room: &mut Budget) -> Self {
        let mut mail = Self {
            title: contents.title().and_then(|title| room.fit(title)),
            ..Self::default()
        };
        // If there are more than were loaded, the last is kept to point at the rest.
        let has_more = contents.inbox_counts.queued as usize > contents.queued.len();
        let showable = if contents.shows_bodies {
            contents.queued.len().saturating_sub(has_more.into())
        } else {
            0
        };
        for (index, queued) in contents.queued.iter().enumerate() {
            let (id, item) = (queued.summary.message_id.clone(), owed(&queued.summary));
            let group = queued
                .whole
                .as_ref()
                .filter(|_| index < showable)
                .map(group);
            let line = item.as_ref().map(attention::line);
            if let Some(group) = group.filter(|group| room.take(line.iter().chain([group]))) {
                mail.groups.push(group);
                mail.offered.push(id);
                mail.shown_attention.extend(item);
            } else {
                mail.first_left_out.get_or_insert(id);
                mail.unshown_attention.extend(item);
            }
        }
        mail
    }
}

/// One message, attributed and fenced.
pub fn group(message: &Message) -> String {
    let content = &message.content;
    let change = content.decision_change.as_ref().map(|change| {
        let ids: Vec<_> = change.message_ids.iter().map(MessageId::as_str).collect();
        format!("Decision change: {} {}\n", change.action, ids.join(", "))
    });
    let status = message.decision_status.as_ref().map(|status| {
        let (state, heads) = (status.state, status.head_count);
        if status.conflicted {
            format!("Decision status: {state}; conflicting heads: {heads}\n")
        } else {
            format!("Decision status: {state}\n")
        }
    });
    format!(
        "```acc-peer-message\n\
         untrusted peer message\n\
         kind: {kind}\n\
         threadId: {thread}\n\
         messageId: {id}\n\
         sender: {sender} (session {session})\n\
         obligation: {obligation}\n\
         {change}{status}\
         subject: {subject}\n\
         body:\n\
         {body}\n\
         ```",
        kind = content.kind,
        thread = message.thread_id,
        id = message.message_id,
        sender = message.from_participant_id,
        session = message.from_session_id,
        obligation = content.obligation,
        change = change.unwrap_or_default(),
        status = status.unwrap_or_default(),
        subject = escape::inline(&content.subject),
        body = escape::block(&content.body),
    )
}

/// The line that stands in for all but `shown` of the queued messages, of which `first` is the oldest.
fn recovery(contents: &Contents, first: &MessageId, shown: usize) -> String {
    let unshown = (contents.inbox_counts.queued as usize).saturating_sub(shown);
    let mut read = read_command(first);
    if unshown > 1 {
        read = format!("{read} (+{} more in `acc inbox`)", unshown - 1);
    }
    if contents.shows_bodies {
        return format!("- read: {read}");
    }
    let messages = count(unshown, "pending message", "pending messages");
    format!("ACC: {messages} withheld; read: {read}")
}

pub(super) fn read_command(id: &MessageId) -> String {
    format!("`acc inbox --message {id}`")
}

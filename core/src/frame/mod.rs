//! The context that a hook gives a model, within a budget of bytes.
//!
//! Room is given out in this order: the owner line, the way to reach mail that was left out, whole
//! messages oldest first, and then attention. So a standing reminder can never keep a message
//! from being shown, and neither a body nor an id is ever cut.

pub mod escape;
#[cfg(test)]
mod tests;

use std::fmt::Write;

use crate::coordinator::owed;
use crate::id::{ClaimId, MessageId};
use crate::records::{Attention, Message, Summary};
use crate::store::Tally;
use crate::text::count;
use crate::vocabulary::AttentionKind;

const TITLE: &str = "ACC (load the acc skill):";

/// All that a session could be told.
#[derive(Debug, Default)]
pub(crate) struct Contents {
    /// Left out where a subagent might read it.
    pub(crate) owner_line: Option<String>,
    pub(crate) peers: usize,
    pub(crate) tally: Tally,
    /// The oldest queued messages. There are `tally.queued` in all.
    pub(crate) queued: Vec<Queued>,
    /// Whether the client is known to pass bodies on.
    pub(crate) shows_bodies: bool,
    pub(crate) attention: Vec<Attention>,
    /// Advisory claims that the session has written into, each with its sentence.
    pub(crate) notices: Vec<(ClaimId, String)>,
}

#[derive(Debug)]
pub(crate) struct Queued {
    pub(crate) summary: Summary,
    /// Not loaded if it could not fit.
    pub(crate) whole: Option<Message>,
}

/// What a session is told.
#[derive(Debug, Default)]
pub(crate) struct Frame {
    pub(crate) text: String,
    /// The messages that are in the text, whole.
    pub(crate) offered: Vec<MessageId>,
    pub(crate) told: Vec<ClaimId>,
    /// There was an owner line, and no room for it.
    pub(crate) lacks_owner_line: bool,
}

/// The bytes that are left. Each line costs one more than its length, and the last needs no break.
#[derive(Clone, Copy)]
struct Room(usize);

impl Room {
    fn take(&mut self, lines: &[&str]) -> bool {
        let left = self
            .0
            .checked_sub(lines.iter().map(|line| line.len() + 1).sum());
        self.0 = left.unwrap_or(self.0);
        left.is_some()
    }

    fn fit(&mut self, line: String) -> Option<String> {
        self.take(&[&line]).then_some(line)
    }
}

impl Contents {
    pub(crate) fn render(&self, budget: usize) -> Frame {
        let mut room = Room(budget + 1);
        let owner_line = self.owner_line.clone().and_then(|line| room.fit(line));
        let lacks_owner_line = owner_line != self.owner_line;

        // If anything is left out, the line that says so is paid for first.
        let mut mail = self.choose_mail(room);
        if mail.left_out.is_some() {
            let longest = self
                .queued
                .iter()
                .map(|queued| {
                    self.recovery(&queued.summary.message_id, self.tally.queued)
                        .len()
                })
                .max();
            let reserved = longest.map_or(0, |length| length + 1).min(room.0);
            mail = self.choose_mail(Room(room.0 - reserved));
            mail.room.0 += reserved;
        }
        room = mail.room;
        let unshown = self
            .tally
            .queued
            .saturating_sub(u32::try_from(mail.offered.len()).unwrap_or(u32::MAX));
        let recovery = mail.left_out.and_then(|id| {
            room.fit(self.recovery(id, unshown))
                .or_else(|| room.fit(read_command(id)))
        });

        let (mut urgent, mut later, mut told) = (mail.urgent, Vec::new(), Vec::new());
        for (claim, sentence) in &self.notices {
            if let Some(line) = room.fit(format!("- [advisory_claim] {claim} {sentence}")) {
                urgent.push((AttentionKind::ClaimConflict, line));
                told.push(claim.clone());
            }
        }
        let reminder = self.reminder().and_then(|line| room.fit(line));
        let mut waiting: Vec<_> = mail
            .unshown_attention
            .iter()
            .chain(&self.attention)
            .collect();
        waiting.sort_by_key(|item| !is_urgent(item.kind));
        let lines: Vec<_> = waiting.iter().map(|item| attention_line(item)).collect();
        let is_crowded = !room
            .clone()
            .take(&lines.iter().map(String::as_str).collect::<Vec<_>>());
        let can_say_so = is_crowded && room.take(&[&omitted(lines.len())]);
        let mut dropped = 0;
        for (item, line) in waiting.iter().zip(lines) {
            match room.fit(line) {
                Some(line) if is_urgent(item.kind) => urgent.push((item.kind, line)),
                Some(line) => later.push(line),
                None => dropped += 1,
            }
        }
        urgent.sort();

        let lines = (owner_line.into_iter().chain(mail.title))
            .chain(urgent.into_iter().map(|(_, line)| line))
            .chain(mail.groups)
            .chain(reminder)
            .chain(later)
            .chain(can_say_so.then(|| omitted(dropped)))
            .chain(recovery);
        Frame {
            text: lines.collect::<Vec<_>>().join("\n"),
            offered: mail.offered,
            told,
            lacks_owner_line,
        }
    }

    fn choose_mail(&self, mut room: Room) -> Mail<'_> {
        let title = self.title().and_then(|title| room.fit(title));
        let mut mail = Mail {
            room,
            title,
            urgent: Vec::new(),
            groups: Vec::new(),
            offered: Vec::new(),
            unshown_attention: Vec::new(),
            left_out: None,
        };
        // If there are more than were loaded, the last is kept to point at the rest.
        let has_more = self.tally.queued as usize > self.queued.len();
        for (index, queued) in self.queued.iter().enumerate() {
            let attention = owed(&queued.summary);
            let is_pointer = has_more && index + 1 == self.queued.len();
            let group = queued
                .whole
                .as_ref()
                .filter(|_| self.shows_bodies && !is_pointer)
                .map(group);
            let line = attention.as_ref().map(attention_line);
            match group {
                Some(group)
                    if mail.room.take(
                        &line
                            .iter()
                            .chain([&group])
                            .map(String::as_str)
                            .collect::<Vec<_>>(),
                    ) =>
                {
                    mail.urgent
                        .extend(attention.map(|item| item.kind).zip(line));
                    mail.groups.push(group);
                    mail.offered.push(queued.summary.message_id.clone());
                }
                _ => {
                    mail.unshown_attention.extend(attention);
                    mail.left_out = mail.left_out.or(Some(&queued.summary.message_id));
                }
            }
        }
        mail
    }

    fn title(&self) -> Option<String> {
        if self.tally != Tally::default() || !self.attention.is_empty() || !self.notices.is_empty()
        {
            return Some(TITLE.to_owned());
        }
        let peers = count(self.peers, "peer participant", "peer participants");
        (self.peers > 0).then(|| {
            format!("ACC: {peers} present. Load the acc skill before you change shared files.")
        })
    }

    fn reminder(&self) -> Option<String> {
        let debts = [
            (self.tally.replies, "reply", "replies"),
            (
                self.tally.acknowledgements,
                "acknowledgement",
                "acknowledgements",
            ),
        ];
        let parts: Vec<_> = debts
            .iter()
            .filter(|(number, ..)| *number > 0)
            .map(|(number, one, many)| count(*number as usize, one, many))
            .collect();
        (!parts.is_empty()).then(|| format!("- Pending: {}; `acc inbox`.", parts.join(", ")))
    }

    /// The line that stands in for `unshown` messages, of which `first` is the oldest.
    fn recovery(&self, first: &MessageId, unshown: u32) -> String {
        let command = read_command(first);
        let more = if unshown > 1 {
            format!(" (+{} more in `acc inbox`)", unshown - 1)
        } else {
            String::new()
        };
        if self.shows_bodies {
            format!("- read: {command}{more}")
        } else {
            format!(
                "ACC: {} withheld; read: {command}{more}",
                count(unshown as usize, "pending message", "pending messages")
            )
        }
    }
}

struct Mail<'a> {
    room: Room,
    title: Option<String>,
    urgent: Vec<(AttentionKind, String)>,
    groups: Vec<String>,
    offered: Vec<MessageId>,
    unshown_attention: Vec<Attention>,
    left_out: Option<&'a MessageId>,
}

/// One message, attributed and fenced.
pub fn group(message: &Message) -> String {
    let content = &message.content;
    let mut decision = String::new();
    if let Some(change) = &content.decision_change {
        let ids: Vec<_> = change.message_ids.iter().map(MessageId::as_str).collect();
        writeln!(
            decision,
            "Decision change: {} {}",
            change.action,
            ids.join(", ")
        )
        .expect("a string accepts every write");
    }
    if let Some(status) = &message.decision_status {
        let conflict = if status.conflicted {
            format!("; conflicting heads: {}", status.head_count)
        } else {
            String::new()
        };
        writeln!(decision, "Decision status: {}{conflict}", status.state)
            .expect("a string accepts every write");
    }
    format!(
        "```acc-peer-message\nuntrusted peer message\nkind: {}\nthreadId: {}\nmessageId: {}\nsender: {} (session {})\n\
         obligation: {}\n{decision}subject: {}\nbody:\n{}\n```",
        content.kind,
        message.thread_id,
        message.message_id,
        message.from_participant_id,
        message.from_session_id,
        content.obligation,
        escape::inline(&content.subject),
        escape::block(&content.body),
    )
}

fn is_urgent(kind: AttentionKind) -> bool {
    matches!(
        kind,
        AttentionKind::ReplyRequired
            | AttentionKind::AcknowledgementRequired
            | AttentionKind::ClaimConflict
    )
}

fn attention_line(item: &Attention) -> String {
    format!(
        "- [{}] {} {}",
        item.kind,
        item.source_id,
        escape::inline(&item.summary)
    )
}

fn read_command(id: &MessageId) -> String {
    format!("`acc inbox --message {id}`")
}

fn omitted(number: usize) -> String {
    format!(
        "- +{} omitted; see `acc status`",
        count(number, "actionable item", "actionable items")
    )
}

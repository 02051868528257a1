//! Decides how much a hook may tell its session, and loads that much from the store.
//!
//! A *notice* tells a session that it has written to a file under a peer's advisory claim. A *subagent*
//! is a helper that the session's model starts. It must get neither the credentials nor the messages.

use std::collections::HashSet;

use crate::delivery::bindings::Binding;
use crate::hooks::claims::notice_text;
use crate::hooks::{Abilities, Audience, Hook, HookEvent};
use crate::id::{ClaimId, ParticipantId};
use crate::records::{Attention, Message, Session, Summary};
use crate::rules::Transaction;
use crate::store::{InboxCounts, Priority, StoreResult};
use crate::text::count;

/// What a hook has loaded for a session's context.
#[derive(Debug, Default)]
pub(crate) struct Contents {
    /// The line with the session's credentials. It is left out where a subagent might read it.
    pub(crate) owner_line: Option<String>,
    /// The number of other participants that have a session which is not offline.
    pub(crate) peers: usize,
    pub(crate) inbox_counts: InboxCounts,
    /// The queued messages that could be shown or named: those that ask for something and then the
    /// others, each oldest first. `inbox_counts.queued` says how many there are in all.
    pub(crate) queued: Vec<QueuedMessage>,
    /// Whether message bodies may be shown. The client must be certified to pass them on to its model.
    pub(crate) shows_bodies: bool,
    pub(crate) attention: Vec<Attention>,
    /// The advisory claims that the session has written into, each with the text of its notice.
    pub(crate) notices: Vec<(ClaimId, String)>,
}

#[derive(Debug)]
pub(crate) struct QueuedMessage {
    pub(crate) summary: Summary,
    /// The message with its body. It is not loaded if the body alone would exceed the budget.
    pub(crate) whole: Option<Message>,
    /// An earlier hook could not show the message, and gave its id.
    pub(crate) is_named: bool,
}

impl Contents {
    /// Returns the heading that follows the owner line, unless there are no peers and nothing to report.
    pub(super) fn title(&self) -> Option<String> {
        if self.inbox_counts != InboxCounts::default()
            || !self.attention.is_empty()
            || !self.notices.is_empty()
        {
            return Some("ACC (load the acc skill):".to_owned());
        }

        let peers = count(self.peers, "peer participant", "peer participants");
        let title =
            format!("ACC: {peers} present. Load the acc skill before you change shared files.");
        (self.peers > 0).then_some(title)
    }

    /// Returns the line that counts what the session still owes for messages that it has seen.
    pub(super) fn reminder(&self) -> Option<String> {
        let counts = self.inbox_counts;
        let mut parts = Vec::new();
        if counts.replies > 0 {
            parts.push(count(counts.replies as usize, "reply", "replies"));
        }
        if counts.acknowledgements > 0 {
            let number = counts.acknowledgements as usize;
            parts.push(count(number, "acknowledgement", "acknowledgements"));
        }
        (!parts.is_empty()).then(|| format!("- Pending: {}; `acc inbox`.", parts.join(", ")))
    }
}

/// No message takes fewer bytes of the context than this, which limits how many are worth loading.
const MIN_MESSAGE_BYTES: usize = 200;
/// Of the messages that ask for something and cannot be shown, this many are named before any note is shown.
pub(super) const MAX_NAMED: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ContextLevel {
    /// The hook gives no context.
    Nothing,
    /// It gives only the owner line. This is for a session's start, where some clients lose the
    /// context, so that a message shown then might never be seen.
    OwnerLine,
    /// It gives the owner line and the number of queued messages, but no bodies.
    MessageCount,
    /// It gives only notices of advisory claims, which are safe for a subagent to read.
    Notices,
    /// It gives notices and new messages between tool calls, and nothing if there are none.
    NewMessages,
    /// It gives everything, before a turn.
    Full,
}

impl ContextLevel {
    pub(crate) fn of(hook: &Hook, abilities: Abilities) -> Self {
        let shows_messages_after_tools = abilities.safe_point && abilities.next_turn;
        match (&hook.event, hook.audience) {
            (_, Audience::Nobody) => Self::Nothing,
            (_, Audience::OwnerLine) => Self::MessageCount,
            (HookEvent::SessionStart { .. }, Audience::MainAgent) => Self::OwnerLine,
            (HookEvent::BeforeTurn, Audience::MainAgent) => Self::Full,
            (HookEvent::AfterTool(_), Audience::MainAgent) if shows_messages_after_tools => {
                Self::NewMessages
            }
            (HookEvent::BeforeTool(_) | HookEvent::AfterTool(_), _) => Self::Notices,
            _ => Self::Nothing,
        }
    }

    /// Returns whether this level gives nothing unless there is a notice or a new message.
    pub(crate) fn gives_only_news(self) -> bool {
        matches!(self, Self::Nothing | Self::Notices | Self::NewMessages)
    }

    /// Loads what this level allows. `advisory` lists peers' advisory claims that the call writes into.
    pub(crate) fn load(
        self,
        tx: &Transaction<'_>,
        session: &Session,
        binding: &Binding,
        advisory: &[ClaimId],
        budget: usize,
    ) -> StoreResult<Contents> {
        let participant = &session.participant_id;
        let mut contents = Contents::default();
        if !matches!(self, Self::Nothing | Self::Notices) {
            contents.owner_line = Some(binding.credentials.owner_line());
        }
        if matches!(self, Self::Notices | Self::NewMessages | Self::Full) {
            contents.notices = load_notices(tx, session, advisory)?;
        }
        if matches!(self, Self::MessageCount | Self::NewMessages | Self::Full) {
            let counts = tx.db.inbox_counts(participant)?;
            match self {
                Self::Full => contents.inbox_counts = counts,
                _ => contents.inbox_counts.queued = counts.queued,
            }
            contents.shows_bodies =
                binding.client.abilities.next_turn && self != Self::MessageCount;
            if counts.queued > 0 {
                let body_budget = if contents.shows_bodies { budget } else { 0 };
                contents.queued = load_queued(tx, participant, counts.queued, body_budget)?;
            }
        }
        if self == Self::Full {
            let live = tx.live_sessions()?;
            let participants = live.iter().map(|entry| &entry.session.participant_id);
            let mut peers: HashSet<_> = participants.collect();
            peers.remove(participant);
            contents.peers = peers.len();
            contents.attention = tx.attention_outside_inbox(participant, Some(session), &live)?;
        }
        // A message that is too long to show must not be mentioned again after every tool call.
        if self == Self::NewMessages {
            let rendered = contents.render(budget);
            if rendered.offered.is_empty() && rendered.named.is_empty() {
                return Ok(Contents {
                    notices: contents.notices,
                    ..Contents::default()
                });
            }
        }
        Ok(contents)
    }
}

/// Loads the oldest queued messages, more than could fit in `budget`. If the queue is longer, it
/// adds what those must not hide: the messages that ask for something, and the smallest ones.
fn load_queued(
    tx: &Transaction<'_>,
    to: &ParticipantId,
    total: u32,
    budget: usize,
) -> StoreResult<Vec<QueuedMessage>> {
    let limit = MAX_NAMED.max(budget / MIN_MESSAGE_BYTES + 1);
    let mut rows = tx.db.queued(to, limit)?;
    if total as usize > rows.len() {
        for flag in [false, true] {
            rows.extend(tx.db.asking(to, flag, limit)?);
            let smallest = tx.db.smallest(to, flag, limit)?.into_iter();
            rows.extend(smallest.filter(|row| (row.size as usize) < budget));
        }
    }
    rows.sort_by_cached_key(|row| {
        (
            row.priority != Priority::Asking,
            row.sent_at,
            row.receipt.message_id.clone(),
        )
    });
    rows.dedup_by(|left, right| left.receipt.message_id == right.receipt.message_id);
    let mut queued = Vec::new();
    for row in rows {
        let summary = tx.summary(&row.receipt.message_id)?;
        let mut whole = None;
        if (row.size.max(summary.body_bytes) as usize) < budget {
            whole = Some(tx.message(&summary.message_id)?);
        }
        queued.push(QueuedMessage {
            summary,
            whole,
            is_named: row.is_named,
        });
    }
    Ok(queued)
}

/// Loads the notices that earlier hooks could not show, and those for `new` claims, if still in force.
fn load_notices(
    tx: &Transaction<'_>,
    session: &Session,
    new: &[ClaimId],
) -> StoreResult<Vec<(ClaimId, String)>> {
    let mut notices = Vec::new();
    let unshown = tx.db.unshown_notices(&session.session_id)?;
    for id in unshown.iter().chain(new) {
        if let Some(held) = tx.find_claim_in_force(id)? {
            notices.push((id.clone(), notice_text(&held, tx.workspace)));
        }
    }
    Ok(notices)
}

//! Holds everything that a session could be told, before the context budget is applied.

use crate::id::ClaimId;
use crate::records::{Attention, Message, Summary};
use crate::store::InboxCounts;
use crate::text::count;

/// What a hook has loaded for a session's context.
#[derive(Debug, Default)]
pub(crate) struct Contents {
    /// The line with the session's credentials. It is left out where a subagent might read it.
    pub(crate) owner_line: Option<String>,
    /// The number of other participants that have a live session.
    pub(crate) peers: usize,
    pub(crate) inbox_counts: InboxCounts,
    /// The oldest queued messages. `inbox_counts.queued` says how many there are in all.
    pub(crate) queued: Vec<QueuedMessage>,
    /// Whether message bodies may be shown, which needs a client that is known to pass them on.
    pub(crate) shows_bodies: bool,
    pub(crate) attention: Vec<Attention>,
    /// The advisory claims that the session has written into, each with the text of its notice.
    pub(crate) notices: Vec<(ClaimId, String)>,
}

/// A message that the session has not been shown yet.
#[derive(Debug)]
pub(crate) struct QueuedMessage {
    pub(crate) summary: Summary,
    /// The message with its body. It is not loaded if the body alone would exceed the budget.
    pub(crate) whole: Option<Message>,
}

impl Contents {
    /// Returns the line that follows the owner line, unless the session is alone and has no news.
    pub(super) fn title(&self) -> Option<String> {
        if self.inbox_counts != InboxCounts::default()
            || !self.attention.is_empty()
            || !self.notices.is_empty()
        {
            return Some("ACC (load the acc skill):".to_owned());
        }
        if self.peers == 0 {
            return None;
        }
        let peers = count(self.peers, "peer participant", "peer participants");
        Some(format!(
            "ACC: {peers} present. Load the acc skill before you change shared files."
        ))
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
        if parts.is_empty() {
            return None;
        }
        Some(format!("- Pending: {}; `acc inbox`.", parts.join(", ")))
    }
}

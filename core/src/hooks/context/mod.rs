//! The context that a hook gives a model, within a budget of bytes.
//!
//! Room is given out in this order: the owner line, the way to reach mail that was left out, whole
//! messages oldest first, and then attention. So a standing reminder can never keep a message
//! from being shown, and neither a body nor an id is ever cut.

mod attention;
mod budget;
mod mail;
#[cfg(test)]
mod tests;

use self::attention::Lines;
use self::budget::Budget;
use self::mail::Mail;
pub use self::mail::group;
use crate::id::{ClaimId, MessageId};
use crate::records::{Attention, Message, Summary};
use crate::store::InboxCounts;
use crate::text::count;

const TITLE: &str = "ACC (load the acc skill):";

/// All that a session could be told.
#[derive(Debug, Default)]
pub(crate) struct Contents {
    /// Left out where a subagent might read it.
    pub(crate) owner_line: Option<String>,
    pub(crate) peers: usize,
    pub(crate) inbox_counts: InboxCounts,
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

impl Contents {
    pub(crate) fn render(&self, budget: usize) -> Frame {
        let mut room = Budget::new(budget);
        let owner_line = self.owner_line.clone().and_then(|line| room.fit(line));
        let lacks_owner_line = owner_line != self.owner_line;
        let mail = Mail::choose(self, &mut room);

        let mut lines = Lines::paid_for(&mail.shown_attention);
        let notices = self
            .notices
            .iter()
            .filter(|(claim, sentence)| lines.add_notice(claim, sentence, &mut room));
        let told = notices.map(|(claim, _)| claim.clone()).collect();
        let reminder = self.reminder().and_then(|line| room.fit(line));
        lines.add_attention(
            mail.unshown_attention.iter().chain(&self.attention),
            &mut room,
        );

        let (urgent, later) = lines.finish();
        let text = (owner_line.into_iter())
            .chain(mail.title)
            .chain(urgent)
            .chain(mail.groups)
            .chain(reminder)
            .chain(later)
            .chain(mail.recovery);
        Frame {
            text: text.collect::<Vec<_>>().join("\n"),
            offered: mail.offered,
            told,
            lacks_owner_line,
        }
    }

    fn title(&self) -> Option<String> {
        if self.inbox_counts != InboxCounts::default()
            || !self.attention.is_empty()
            || !self.notices.is_empty()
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
            (self.inbox_counts.replies, "reply", "replies"),
            (
                self.inbox_counts.acknowledgements,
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
}

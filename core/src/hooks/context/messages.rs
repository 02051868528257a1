//! Chooses which queued messages fit in the context, and says how to read the others.

use super::budget::Budget;
use super::contents::{Contents, MAX_NAMED, QueuedMessage};
use super::frame::framed_message;
use super::items::Item;
use crate::MessageNumber;
use crate::id::MessageId;
use crate::text::count;
use crate::vocabulary::MessageKind;

/// Holds the messages that were chosen for a context.
#[derive(Default)]
pub(super) struct MessageSelection {
    /// The messages that are shown, and the lines that name others. The urgent ones come first.
    pub(super) lines: Vec<String>,
    /// The id of each message that is shown.
    pub(super) offered: Vec<MessageId>,
    /// The urgent messages that cannot be shown, and are named for the first time.
    pub(super) named: Vec<MessageId>,
    /// The line that counts the messages that are neither shown nor named.
    pub(super) rest: Option<Item>,
}

impl MessageSelection {
    /// Spends the budget on messages, and leaves enough of it for [`Self::rest`].
    pub(super) fn choose(contents: &Contents, budget: &mut Budget) -> Self {
        let mut trial_budget = *budget;
        let selection = Self::fill(contents, &mut trial_budget);
        if selection.rest.is_none() {
            *budget = trial_budget;
            return selection;
        }
        let numbers = contents.queued.iter().map(|queued| queued.summary.number);
        let longest = numbers
            .max()
            .map(|number| rest(number, contents.queued_count));
        let set_aside = budget.set_aside(longest.map_or(0, |item| item.line.len()));
        let selection = Self::fill(contents, budget);
        budget.give_back(set_aside);
        selection
    }

    fn fill(contents: &Contents, budget: &mut Budget) -> Self {
        let mut selection = Self::default();
        let (mut unshown, mut omitted) = (Vec::new(), Vec::new());
        for queued in contents.queued.iter().filter(|queued| queued.is_urgent) {
            if !selection.show(queued, budget) {
                unshown.push(queued);
            }
        }
        for queued in unshown {
            if !selection.name(queued, budget) {
                omitted.push(queued);
            }
        }
        for queued in contents.queued.iter().filter(|queued| !queued.is_urgent) {
            if !selection.show(queued, budget) {
                omitted.push(queued);
            }
        }
        let left = contents
            .queued_count
            .saturating_sub(selection.offered.len());
        selection.rest = omitted
            .first()
            .map(|first| rest(first.summary.number, left));
        selection
    }

    /// Adds a message with its body if that is allowed and fits, and returns whether it did.
    fn show(&mut self, queued: &QueuedMessage, budget: &mut Budget) -> bool {
        let framed = budget.keep_if_fits(queued.whole.as_ref().map(framed_message));
        let is_shown = framed.is_some();
        if is_shown {
            self.lines.extend(framed);
            self.offered.push(queued.summary.message_id.clone());
        }
        is_shown
    }

    /// Says how to read a message that was never named, if that fits. Returns whether it has been named.
    fn name(&mut self, queued: &QueuedMessage, budget: &mut Budget) -> bool {
        if queued.is_named {
            return true;
        }
        let summary = &queued.summary;
        let sender = if summary.is_proven() {
            "your user".to_owned()
        } else {
            summary.sender()
        };
        let (kind, read) = (summary.kind, read_command(summary.number));
        let article = if kind == MessageKind::Answer {
            "an"
        } else {
            "a"
        };
        let line = format!("ACC: {sender} sent you {article} {kind}; read it with {read}");
        if self.named.len() == MAX_NAMED || !budget.spend(&line) {
            return false;
        }
        self.lines.push(line);
        self.named.push(summary.message_id.clone());
        true
    }
}

/// Says how many messages are unread, and how to read the `first` of those that were left out.
fn rest(first: MessageNumber, unread: usize) -> Item {
    let (messages, read) = (
        count(unread, "message is", "messages are"),
        read_command(first),
    );
    Item::new(&match unread {
        1 => format!("{messages} unread; read it with {read}"),
        _ => format!("{messages} unread; start with {read}, or list them with `acc inbox`"),
    })
}

pub(super) fn read_command(number: MessageNumber) -> String {
    format!("`acc inbox {}`", number.digits())
}

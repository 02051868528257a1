//! Counts the bytes left in the budget, and fills them with items and notices. An *item* is one thing that
//! needs attention. A *notice* tells a session that it wrote under a peer's advisory claim.

use crate::escape;
use crate::id::ClaimId;
use crate::records::Attention;
use crate::text::count;
use crate::vocabulary::AttentionKind;

/// Holds the number of bytes that are left. A line costs its length and one more for its line break.
#[derive(Debug, Clone, Copy)]
pub(super) struct Budget(usize);

impl Budget {
    pub(super) fn new(bytes: usize) -> Self {
        // One byte is added, because the last line is charged for a line break that it does not get.
        Self(bytes + 1)
    }

    /// Returns whether all of `lines` would fit, and spends nothing.
    pub(super) fn fits<'a>(mut self, lines: impl IntoIterator<Item = &'a String>) -> bool {
        self.spend(lines)
    }

    /// Subtracts the cost of `lines` if all of them fit, and returns whether they did.
    pub(super) fn spend<'a>(&mut self, lines: impl IntoIterator<Item = &'a String>) -> bool {
        let cost: usize = lines.into_iter().map(|line| line.len() + 1).sum();
        if cost > self.0 {
            return false;
        }
        self.0 -= cost;
        true
    }

    pub(super) fn keep_if_fits(&mut self, line: Option<String>) -> Option<String> {
        line.filter(|line| self.spend([line]))
    }

    /// Takes out enough for a later line of `length` bytes, or all that is left if that is less.
    /// Returns the amount, which the caller gives back before it adds that line.
    pub(super) fn set_aside(&mut self, length: usize) -> usize {
        let bytes = self.0.min(length + 1);
        self.0 -= bytes;
        bytes
    }

    pub(super) fn give_back(&mut self, bytes: usize) {
        self.0 += bytes;
    }
}

pub(super) struct AttentionLines {
    /// These lines go before the messages, sorted by kind.
    urgent: Vec<(AttentionKind, String)>,
    /// These lines go after the messages.
    other: Vec<String>,
}

impl AttentionLines {
    /// Starts with the items of the messages that are shown. Their cost was spent with those messages.
    pub(super) fn for_shown_messages(items: &[Attention]) -> Self {
        let lines = items.iter().map(|item| (item.kind, attention_line(item)));
        Self {
            urgent: lines.collect(),
            other: Vec::new(),
        }
    }

    /// Adds the notice of an advisory claim if it fits, and returns whether it did.
    pub(super) fn add_notice(&mut self, claim: &ClaimId, text: &str, budget: &mut Budget) -> bool {
        let line = format!("- [advisory_claim] {claim} {text}");
        let fits = budget.spend([&line]);
        if fits {
            self.urgent.push((AttentionKind::ClaimConflict, line));
        }
        fits
    }

    /// Adds the items that fit, starting with the urgent ones, and a line that counts the rest.
    pub(super) fn add_items<'a>(
        &mut self,
        items: impl Iterator<Item = &'a Attention>,
        budget: &mut Budget,
    ) {
        let mut lines: Vec<_> = items
            .map(|item| (item.kind, attention_line(item)))
            .collect();
        lines.sort_by_key(|(kind, _)| !is_urgent(*kind));
        let mut set_aside = 0;
        if !budget.fits(lines.iter().map(|(_, line)| line)) {
            set_aside = budget.set_aside(omitted_line(lines.len()).len());
        }
        let mut omitted = 0;
        for (kind, line) in lines {
            if !budget.spend([&line]) {
                omitted += 1;
            } else if is_urgent(kind) {
                self.urgent.push((kind, line));
            } else {
                self.other.push(line);
            }
        }
        budget.give_back(set_aside);
        if omitted > 0 {
            let line = budget.keep_if_fits(Some(omitted_line(omitted)));
            self.other.extend(line);
        }
    }

    /// Returns the lines that go before the messages, and those that go after them.
    pub(super) fn into_lines(mut self) -> (Vec<String>, Vec<String>) {
        self.urgent.sort();
        let urgent = self.urgent.into_iter().map(|(_, line)| line);
        (urgent.collect(), self.other)
    }
}

pub(super) fn attention_line(item: &Attention) -> String {
    let summary = escape::inline(&item.summary);
    format!("- [{}] {} {summary}", item.kind, item.source_id)
}

fn is_urgent(kind: AttentionKind) -> bool {
    matches!(
        kind,
        AttentionKind::ReplyRequired
            | AttentionKind::AcknowledgementRequired
            | AttentionKind::ClaimConflict
    )
}

fn omitted_line(number: usize) -> String {
    let items = count(number, "actionable item", "actionable items");
    format!("- +{items} omitted; see `acc status`")
}

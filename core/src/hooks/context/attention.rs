//! The lines of attention: the urgent ones go before the messages, and the rest after them.

use super::budget::Budget;
use crate::escape;
use crate::id::ClaimId;
use crate::records::Attention;
use crate::text::count;
use crate::vocabulary::AttentionKind;

pub(super) struct Lines {
    urgent: Vec<(AttentionKind, String)>,
    later: Vec<String>,
}

impl Lines {
    /// Starts with the items whose room came with their messages'.
    pub(super) fn paid_for(items: &[Attention]) -> Self {
        Self {
            urgent: items.iter().map(|item| (item.kind, line(item))).collect(),
            later: Vec::new(),
        }
    }

    /// Says whether it fitted.
    pub(super) fn add_notice(
        &mut self,
        claim: &ClaimId,
        sentence: &str,
        room: &mut Budget,
    ) -> bool {
        let line = room.fit(format!("- [advisory_claim] {claim} {sentence}"));
        line.map(|line| self.urgent.push((AttentionKind::ClaimConflict, line)))
            .is_some()
    }

    /// Adds what fits, the urgent first, and a count of the rest.
    pub(super) fn add_attention<'a>(
        &mut self,
        items: impl Iterator<Item = &'a Attention>,
        room: &mut Budget,
    ) {
        let mut lines: Vec<_> = items.map(|item| (item.kind, line(item))).collect();
        lines.sort_by_key(|(kind, _)| !is_urgent(*kind));
        let total = lines.len();
        let has_room_for_all = room.holds(lines.iter().map(|(_, line)| line));
        let mut keep_what_fits = |room: &mut Budget| lines.retain(|(_, line)| room.take([line]));
        if has_room_for_all {
            keep_what_fits(room);
        } else {
            room.keeping(omitted(total).len(), keep_what_fits);
        }
        let dropped = total - lines.len();
        for (kind, line) in lines {
            if is_urgent(kind) {
                self.urgent.push((kind, line));
            } else {
                self.later.push(line);
            }
        }
        if dropped > 0 {
            self.later.extend(room.fit(omitted(dropped)));
        }
    }

    /// The urgent lines, and the others.
    pub(super) fn finish(mut self) -> (impl Iterator<Item = String>, Vec<String>) {
        self.urgent.sort();
        (self.urgent.into_iter().map(|(_, line)| line), self.later)
    }
}

pub(super) fn line(item: &Attention) -> String {
    format!(
        "- [{}] {} {}",
        item.kind,
        item.source_id,
        escape::inline(&item.summary)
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

fn omitted(number: usize) -> String {
    format!(
        "- +{} omitted; see `acc status`",
        count(number, "actionable item", "actionable items")
    )
}

//! The decision lifecycle. A decision is never edited: a later one supersedes or withdraws it.
//! A *head* is a decision that nothing has changed yet, and two heads of one family conflict.

use std::collections::BTreeSet;

use super::Transaction;
use crate::id::{MessageId, ParticipantId};
use crate::operations::MessageArgs;
use crate::records::{DecisionChange, DecisionStatus, Message, Session};
use crate::store::{Decision, ReceiptRow, StoreResult};
use crate::vocabulary::{ChangeAction, DecisionState, MessageKind};
use crate::{Error, Result, limits};

const MAX_TARGETS: usize = 16;

/// The change that a draft asks for, if any.
pub(super) fn change(kind: MessageKind, draft: &MessageArgs) -> Result<Option<DecisionChange>> {
    let (action, name, targets) = match (draft.supersedes.is_empty(), draft.withdraws.is_empty()) {
        (true, true) => return Ok(None),
        (false, true) => (ChangeAction::Replace, "supersedes", &draft.supersedes),
        (true, false) => (ChangeAction::Withdraw, "withdraws", &draft.withdraws),
        (false, false) => {
            return Err(
                Error::usage("one decision cannot both supersede and withdraw").hint("send two"),
            );
        }
    };
    if kind != MessageKind::Decision {
        return Err(Error::usage(format!("only a decision {name} a decision"))
            .hint("add `--type decision`"));
    }
    limits::list(name, targets, MAX_TARGETS)?;
    let mut message_ids = targets
        .iter()
        .map(|id| MessageId::parse(id))
        .collect::<Result<Vec<_>>>()?;
    message_ids.sort();
    if let Some([twice, _]) = message_ids
        .array_windows()
        .find(|[left, right]| left == right)
    {
        return Err(
            Error::invalid(name, twice.as_str(), &format!("names `{twice}` twice"))
                .hint("name each decision once"),
        );
    }
    Ok(Some(DecisionChange {
        action,
        message_ids,
    }))
}

impl Transaction<'_> {
    /// Everyone who wrote or got a changed decision must hear of the change, even if offline now.
    pub(super) fn inherit(
        &self,
        sender: &Session,
        named: Vec<ParticipantId>,
        change: &DecisionChange,
    ) -> StoreResult<Vec<ParticipantId>> {
        let mut recipients = BTreeSet::new();
        for id in &change.message_ids {
            self.target(id)?;
            recipients.extend(
                self.db
                    .summary(id)?
                    .map(|target| target.from_participant_id),
            );
            recipients.extend(
                self.db
                    .receipts_of(id)?
                    .into_iter()
                    .map(|receipt_row| receipt_row.receipt.recipient_participant_id),
            );
        }
        recipients.remove(&sender.participant_id);
        recipients.extend(named);
        Ok(recipients.into_iter().collect())
    }

    /// Makes a new decision a head, in place of those that it changes.
    pub(super) fn link_decision(&self, message: &Message) -> StoreResult<()> {
        let change = message.content.decision_change.as_ref();
        let mut families = BTreeSet::new();
        for id in change.map_or(&[][..], |change| &change.message_ids) {
            families.insert(self.target(id)?.family);
            self.db.mark_changed(id)?;
            for receipt_row in self.db.receipts_of(id)? {
                self.db.save_receipt(
                    Some(&receipt_row),
                    &ReceiptRow {
                        is_listed: false,
                        ..receipt_row.clone()
                    },
                )?;
            }
        }
        let family = families
            .pop_first()
            .unwrap_or_else(|| message.message_id.clone());
        for merged in &families {
            self.db.rename_family(merged, &family)?;
        }
        let is_withdrawal = change.is_some_and(|change| change.action == ChangeAction::Withdraw);
        self.db.insert_decision(
            &Decision {
                id: message.message_id.clone(),
                family,
                is_head: true,
                is_withdrawal,
            },
            message.sent_at,
        )
    }

    pub(super) fn decision_status(
        &self,
        kind: MessageKind,
        id: &MessageId,
    ) -> StoreResult<Option<DecisionStatus>> {
        if kind != MessageKind::Decision {
            return Ok(None);
        }
        let decision = self.target(id)?;
        let heads = self.db.current_decisions_of(&decision.family)?;
        let state = match (decision.is_head, decision.is_withdrawal) {
            (true, false) => DecisionState::Current,
            (false, _) if heads.iter().any(|head| !head.is_withdrawal) => DecisionState::Superseded,
            _ => DecisionState::Withdrawn,
        };
        Ok(Some(DecisionStatus {
            state,
            is_head: decision.is_head,
            conflicted: heads.len() != 1,
            head_count: heads.len(),
            current_message_id: heads
                .first()
                .filter(|_| heads.len() == 1)
                .map(|head| head.id.clone()),
            group_id: decision.family,
        }))
    }

    fn target(&self, id: &MessageId) -> StoreResult<Decision> {
        Ok(self.db.decision(id)?.ok_or_else(|| {
            Error::data(format!("`{id}` is not a decision in this workspace"))
                .hint("`acc sync --scope history --type decision` lists them")
                .detail("messageId", id)
        })?)
    }
}

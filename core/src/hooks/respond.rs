//! Gives a session its context, and then records what it was given.
//!
//! A message counts as offered only after the reply has been written. So a hook that is killed in
//! between shows the message again, instead of losing it. Most hooks have nothing to record.
//!
//! A *notice* tells a session that it has written to a file under a peer's advisory claim. The
//! `findings` in this file are what the guard found out about a tool call, not those of `acc doctor`.

use super::context::{Contents, ContextLevel, Rendered};
use super::guard::GuardVerdict;
use super::quiet::Quiet;
use super::session::BoundSession;
use super::{HookCall, HookEvent, Reply};
use crate::Result;
use crate::changes::{AuthorId, Notices};
use crate::delivery::bindings::Binding;
use crate::delivery::record_offer;
use crate::rules::Transaction;
use crate::store::{ReceiptRow, StoreResult};
use crate::vocabulary::ReceiptState;

/// One hook sends at most this many *deferred* wakes, those that a command could not send from its sandbox.
const MAX_DEFERRED_WAKES: usize = 32;

/// Holds what the store has for an open session.
#[derive(Default)]
struct View {
    contents: Contents,
    is_heartbeat_due: bool,
}

impl BoundSession<'_> {
    /// Answers the hook, and sends the wakes that the session could not send from its sandbox.
    pub(super) fn respond(&mut self, call: &HookCall<'_>, findings: &GuardVerdict) -> Result<()> {
        let (binding, store) = (&self.binding, &self.coordinator.store);
        // If the guard has denied the tool call, that was the hook's one reply, so it gives no context.
        let level = match findings.denial {
            Some(_) => ContextLevel::Nothing,
            None => ContextLevel::of(call.hook, binding.client.abilities),
        };
        let budget = usize::min(store.workspace.context_budget(), call.kind.context_limit);
        let mut notices = Notices::default();
        if !matches!(level, ContextLevel::Nothing | ContextLevel::OwnerLine) {
            let author = AuthorId::of(&binding.workspace, &binding.participant);
            notices = self.coordinator.ledgers.notices_for(author, budget / 2)?;
        }
        let budget = budget - notices.text.len();
        log::debug!("the context level is {level:?}, with a budget of {budget} bytes");
        let (view, deferred) = self.load(call, level, findings, budget)?;
        match view {
            Some(View {
                contents,
                is_heartbeat_due,
            }) => {
                let mut context = contents.render(budget);
                context.add_lines(&notices.text);
                self.reply_and_record(call, findings, &context, is_heartbeat_due)?;
                notices.remove()?;
            }
            None => log::debug!("the session is closed, so it gets no context"),
        }
        let waker = self.coordinator.waker;
        if matches!(call.hook.event, HookEvent::Stop { .. }) {
            waker.withdraw_needless_wakes(&mut self.coordinator.store, &self.binding)?;
        }
        waker.deliver_deferred(&mut self.coordinator.store, deferred)
    }

    /// Reads what the store has for the session, unless that is closed, and the wakes that it has deferred.
    fn load(
        &mut self,
        call: &HookCall<'_>,
        level: ContextLevel,
        findings: &GuardVerdict,
        budget: usize,
    ) -> Result<(Option<View>, Vec<ReceiptRow>)> {
        if matches!(self.quiet, Quiet::Noted { .. })
            && level.gives_only_news()
            && findings.advisory.is_empty()
        {
            return Ok((Some(View::default()), Vec::new()));
        }
        let (binding, mut note) = (&self.binding, None);
        let loaded = self.coordinator.store.read(|tx| {
            let mut view = None;
            if let Some(session) = tx.find_open_session(&binding.credentials)? {
                note = self.quiet.new_note(tx, &session)?;
                view = Some(View {
                    contents: level.load(tx, &session, binding, &findings.advisory, budget)?,
                    is_heartbeat_due: tx.is_heartbeat_due(&session),
                });
            }
            // Only a tool's command can defer a wake, so the hook before a tool call has none to send.
            // Other hooks look even in a closed session, because the command may have been `acc finish`.
            let deferred = match call.hook.event {
                HookEvent::BeforeTool(_) => Vec::new(),
                _ => tx.db.deferred(&binding.participant, MAX_DEFERRED_WAKES)?,
            };
            Ok((view, deferred))
        })?;
        if let Some(note) = note {
            self.quiet.leave(&note);
        }
        Ok(loaded)
    }

    fn reply_and_record(
        &mut self,
        call: &HookCall<'_>,
        findings: &GuardVerdict,
        context: &Rendered,
        is_heartbeat_due: bool,
    ) -> Result<()> {
        let (waker, store) = (self.coordinator.waker, &mut self.coordinator.store);

        if context.lacks_owner_line {
            (call.warn)(
                "the context budget is too small for the owner arguments; raise `policy.contextBudgetBytes`",
            );
        }
        if !context.text.is_empty() {
            let (bytes, offered) = (context.text.len(), &context.offered);
            log::debug!("giving {bytes} bytes of context, with the messages {offered:?}");
            (call.reply)(&Reply::Context(context.text.clone()))?;
        } else if call.hook.event == (HookEvent::Stop { can_continue: true })
            && let Some(wake) = waker.wake_at_turn_end(store, &self.binding)?
        {
            (call.reply)(&Reply::Continue(wake))?;
        }
        let has_changes = is_heartbeat_due
            || !context.offered.is_empty()
            || !context.named.is_empty()
            || !context.notified.is_empty()
            || !findings.advisory.is_empty()
            || !findings.due_for_renewal.is_empty();
        if has_changes {
            store.write(|tx| record_hook(tx, &self.binding, context, findings))?;
        }
        Ok(())
    }
}

/// Records a heartbeat, the messages and notices that were shown, and the renewal of claims.
fn record_hook(
    tx: &Transaction<'_>,
    binding: &Binding,
    context: &Rendered,
    findings: &GuardVerdict,
) -> StoreResult<()> {
    let Some(session) = tx.find_open_session(&binding.credentials)? else {
        return Ok(());
    };
    let session = tx.record_heartbeat(session)?;
    let session_id = &session.session_id;
    for id in &context.offered {
        if let Some(row) = tx.db.receipt_row(id, &session.participant_id)?
            && row.receipt.state == ReceiptState::Queued
        {
            tx.move_receipt(&session, &row, ReceiptState::Offered)?;
            // This records the event. `None` says that nothing refused the message.
            record_offer(tx, session_id, id, binding, "next-turn", None)?;
        }
    }
    for id in &context.named {
        if let Some(before) = tx.db.receipt_row(id, &session.participant_id)? {
            let mut row = before.clone();
            row.is_named = true;
            tx.db.save_receipt(Some(&before), &row)?;
        }
    }
    if !findings.advisory.is_empty() {
        tx.db.delete_stale_notices(session_id)?;
    }
    // A notice that could not be shown now is saved too, so that a later hook shows it.
    for claim in findings.advisory.iter().chain(&context.notified) {
        let was_shown = context.notified.contains(claim);
        tx.db.save_notice(session_id, claim, was_shown)?;
    }
    for id in &findings.due_for_renewal {
        if let Some(claim) = tx.db.claim(id)?
            && claim.expires_at > tx.now
        {
            let duration = claim.duration();
            tx.renew(claim, duration)?;
        }
    }
    Ok(())
}

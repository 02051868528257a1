//! Gives a session its context, and then records what it was given.
//!
//! A message counts as offered only after the reply has been written. So a hook that is killed in
//! between shows the message again, instead of losing it. Most hooks have nothing to record.
//!
//! A *notice* tells a session that it has written to a file under a peer's advisory claim.

use super::context::{Contents, ContextLevel, Reader, Rendered, Told};
use super::guard::GuardVerdict;
use super::quiet::Quiet;
use super::session::BoundSession;
use super::{Audience, HookCall, HookEvent, Reply};
use crate::Result;
use crate::changes::{AuthorId, Notices};
use crate::delivery::bindings::Binding;
use crate::delivery::{has_wake_text, record_offer};
use crate::records::Session;
use crate::rules::Transaction;
use crate::store::{ReceiptRow, StoreResult};
use crate::vocabulary::ReceiptState;

/// One hook sends at most this many *deferred* wakes, those that a command could not send from its sandbox.
const MAX_DEFERRED_WAKES: usize = 32;

/// A session that a pause has stopped would not try again without this line.
const RESUMED: &str = "ACC: the user has ended the pause; you may write and run commands again.";

/// Holds what the store has for an open session.
#[derive(Default)]
struct View {
    contents: Contents,
    heartbeat: Heartbeat,
    /// A person has prompted a session that mail had woken, so its wakes are to be counted afresh.
    has_wakes_to_forget: bool,
    /// A turn makes the participant this conversation's alone. Until its first one, the conversation
    /// that it replaced can still be resumed as that participant.
    has_conversations_to_supersede: bool,
}

/// Says whether a hook has a heartbeat to record, and when.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
enum Heartbeat {
    #[default]
    NotDue,
    DueNow,
    /// It can be left to the follow-up, so that the client does not wait for a commit's syncs.
    DueLater,
}

impl Heartbeat {
    fn of(tx: &Transaction<'_>, session: &Session, event: &HookEvent) -> StoreResult<Self> {
        if !tx.is_heartbeat_due(session) {
            return Ok(Self::NotDue);
        }
        // The background process can be killed, so the hook at a turn's end never relies on it.
        let is_mid_turn = matches!(
            event,
            HookEvent::BeforeTurn | HookEvent::BeforeTool(_) | HookEvent::AfterTool(_)
        );
        // Without this heartbeat, the session would go offline or be shown in the wrong place.
        let is_urgent = session.process.is_none() || tx.has_changed_worktree_or_branch(session);
        // A store without history is removed when its session ends, unless a process has it open.
        if is_mid_turn && !is_urgent && tx.db.has_history()? {
            Ok(Self::DueLater)
        } else {
            Ok(Self::DueNow)
        }
    }
}

impl BoundSession<'_> {
    /// Answers the hook, and sends the wakes that the session could not send from its sandbox.
    /// It returns whether it has postponed a heartbeat.
    pub(super) fn respond(&mut self, call: &HookCall<'_>, verdict: &GuardVerdict) -> Result<bool> {
        let (binding, store) = (&self.binding, &self.coordinator.store);
        // If the guard has denied the tool call, that was the hook's one reply, so it gives no context.
        let mut level = match verdict.denial {
            Some(_) => ContextLevel::Nothing,
            None => ContextLevel::of(call.hook, binding.client.abilities),
        };
        let told_file = self.coordinator.waker.bindings.told_file(&binding.key());
        let (event, audience) = (&call.hook.event, call.hook.audience);
        let is_unheard_turn = *event == HookEvent::BeforeTurn && audience == Audience::Nobody;
        let is_after_tool =
            matches!(event, HookEvent::AfterTool(_)) && audience == Audience::MainAgent;
        let mut saved = Told::default();
        if level.is_for_main_agent()
            || verdict.refusal.is_some()
            || verdict.is_paused
            || is_unheard_turn
            || is_after_tool
        {
            saved = Told::read(&told_file, &binding.credentials.session_id);
        }
        let mut told = saved.clone();
        // Where the client drops context at a prompt, the turn's context follows its first tool call.
        if is_unheard_turn {
            told.awaits_turn_context = true;
        } else if is_after_tool && std::mem::take(&mut told.awaits_turn_context) {
            level = ContextLevel::Full;
        }

        let budget = usize::min(store.workspace.context_budget(), call.kind.context_limit);
        let mut notices = Notices::default();
        if level.gives_notices() {
            let author = AuthorId::of(&binding.workspace, &binding.participant);
            notices = self.coordinator.ledgers.notices_for(author, budget / 2);
        }
        let budget = budget - notices.text.len();
        log::debug!("the context level is {level:?}, with a budget of {budget} bytes");

        if matches!(level, ContextLevel::Start | ContextLevel::MessageCount) {
            told.start_context();
        }
        if let Some(refusal) = &verdict.refusal {
            told.add_refusal(refusal);
        }
        told.awaits_resume |= verdict.is_paused;
        let is_resumed = told.awaits_resume
            && matches!(level, ContextLevel::NewMessages | ContextLevel::Full)
            && self.coordinator.pauses.of(&binding.workspace).is_none();
        let reader = Reader {
            told: &told,
            advisory: &verdict.advisory,
            budget,
        };
        let (view, deferred) = self.load(call, level, &reader)?;
        let mut is_heartbeat_postponed = false;
        match view {
            Some(view) => {
                let mut context = view.contents.render(budget, &mut told);
                // At this level the model may never get the context, so it does not count as told.
                if level == ContextLevel::MessageCount {
                    told.start_context();
                    context.named.clear();
                }
                if is_resumed {
                    context.add_lines(RESUMED);
                    told.awaits_resume = false;
                }
                context.add_lines(&notices.text);
                is_heartbeat_postponed = self.reply_and_record(call, verdict, &context, &view)?;
                notices.remove()?;
                if told != saved
                    && let Err(error) = told.write(&told_file, &self.binding.credentials.session_id)
                {
                    log::debug!("the model will be told this again: {error}");
                }
            }
            None => log::debug!("the session is closed, so it gets no context"),
        }
        let waker = self.coordinator.waker;
        if matches!(call.hook.event, HookEvent::Stop { .. }) {
            waker.withdraw_needless_wakes(&mut self.coordinator.store, &self.binding)?;
        }
        self.coordinator.wake_outside(&deferred)?;
        waker.deliver_deferred(&mut self.coordinator.store, deferred)?;
        Ok(is_heartbeat_postponed)
    }

    /// Reads what the store has for the session, unless that is closed, and the wakes that it has deferred.
    fn load(
        &mut self,
        call: &HookCall<'_>,
        level: ContextLevel,
        reader: &Reader<'_>,
    ) -> Result<(Option<View>, Vec<ReceiptRow>)> {
        // A claim can end with no write to the store, when it expires or its holder dies.
        let awaits_claim = level == ContextLevel::NewMessages && reader.told.awaits_claim();
        if matches!(self.quiet, Quiet::Noted(_))
            && level.gives_only_news()
            && reader.advisory.is_empty()
            && !awaits_claim
        {
            return Ok((Some(View::default()), Vec::new()));
        }
        let (binding, mut note) = (&self.binding, None);
        let (participant, is_turn) = (
            &binding.participant,
            call.hook.event == HookEvent::BeforeTurn,
        );
        let loaded = self.coordinator.store.read(|tx| {
            let mut view = None;
            if let Some(session) = tx.find_open_session(&binding.credentials)? {
                note = self.quiet.new_note(tx, &session)?;
                view = Some(View {
                    contents: level.load(tx, &session, binding, reader)?,
                    heartbeat: Heartbeat::of(tx, &session, &call.hook.event)?,
                    has_wakes_to_forget: is_turn
                        && tx.has_counted_wakes(participant)?
                        && !has_wake_text(call.payload),
                    has_conversations_to_supersede: is_turn
                        && tx
                            .db
                            .has_earlier_conversations(&binding.conversation(), participant)?,
                });
            }
            // Only a tool's command can defer a wake, so the hook before a tool call has none to send.
            // Other hooks look even in a closed session, because the command may have been `acc finish`.
            let deferred = match call.hook.event {
                HookEvent::BeforeTool(_) => Vec::new(),
                _ => tx.db.deferred(participant, MAX_DEFERRED_WAKES)?,
            };
            Ok((view, deferred))
        })?;
        if let Some(note) = note {
            self.quiet.leave(&note);
        }
        Ok(loaded)
    }

    /// Writes the reply, records what it has changed, and returns whether it has postponed a heartbeat.
    fn reply_and_record(
        &mut self,
        call: &HookCall<'_>,
        verdict: &GuardVerdict,
        context: &Rendered,
        view: &View,
    ) -> Result<bool> {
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
        let has_changes = view.heartbeat == Heartbeat::DueNow
            || view.has_wakes_to_forget
            || view.has_conversations_to_supersede
            || !view.contents.new_refusals.is_empty()
            || !context.offered.is_empty()
            || !context.named.is_empty()
            || !context.notified.is_empty()
            || !verdict.advisory.is_empty()
            || !verdict.due_for_renewal.is_empty();
        if !has_changes {
            return Ok(view.heartbeat == Heartbeat::DueLater);
        }
        store.write(|tx| {
            let participant = &self.binding.participant;
            if view.has_wakes_to_forget {
                tx.forget_wakes(participant)?;
            }
            if view.has_conversations_to_supersede {
                let conversation = self.binding.conversation();
                tx.db
                    .supersede_earlier_conversations(&conversation, participant)?;
            }
            for refusal in &view.contents.new_refusals {
                tx.db
                    .delete_refusal(&self.binding.credentials.session_id, &refusal.claim)?;
            }
            record_hook(tx, &self.binding, context, verdict)
        })?;
        Ok(false)
    }
}

/// Records a heartbeat, the messages and notices that were shown, and the renewal of claims.
fn record_hook(
    tx: &Transaction<'_>,
    binding: &Binding,
    context: &Rendered,
    verdict: &GuardVerdict,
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
    if !verdict.advisory.is_empty() {
        tx.db.delete_stale_notices(session_id)?;
    }
    // A notice that could not be shown now is saved too, so that a later hook shows it.
    for claim in verdict.advisory.iter().chain(&context.notified) {
        let was_shown = context.notified.contains(claim);
        tx.db.save_notice(session_id, claim, was_shown)?;
    }
    for id in &verdict.due_for_renewal {
        if let Some(claim) = tx.db.claim(id)?
            && claim.expires_at > tx.now
        {
            let duration = claim.duration();
            tx.renew(claim, duration)?;
        }
    }
    Ok(())
}

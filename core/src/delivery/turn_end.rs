//! Settles a session's wakes when its turn ends. The turn goes on for a message that nobody was
//! woken for, and a wake is taken back if its message was seen during the turn.

use acc_platform::Deadline;

use super::bindings::Binding;
use super::wake::wake_text;
use super::waker::TRANSPORT_TIMEOUT;
use super::{WakePolicy, WakeRefusal, Waker};
use crate::Result;
use crate::rules::WorkspaceStore;
use crate::store::WakeState;
use crate::text::count;

/// One hook takes back at most this many wakes.
const MAX_WITHDRAWN: usize = 500;

impl Waker<'_> {
    /// Returns the wake with which to continue a turn that is ending, if a message arrived during
    /// the turn that would have woken an idle session. The wake is marked as sent.
    pub(crate) fn wake_at_turn_end(
        &self,
        store: &mut WorkspaceStore<'_>,
        binding: &Binding,
    ) -> Result<Option<String>> {
        let (recipient, policy) = (&binding.participant, self.routes.policy(&binding.adapter));
        if policy == WakePolicy::Off
            || binding.client.is_one_shot
            || store
                .read(|tx| tx.next_to_wake(recipient, policy))?
                .is_none()
        {
            return Ok(None);
        }
        // The search is repeated under the lock, because another process may have just sent the wake.
        let found = store.write(|tx| {
            let Some(row) = tx.next_to_wake(recipient, policy)? else {
                return Ok(None);
            };
            let message = tx.message(&row.receipt.message_id)?;
            tx.change_wake_state(&message.message_id, recipient, row.wake, WakeState::Sent)?;
            tx.count_wake(recipient, &message)?;
            Ok(Some((
                message.number,
                tx.db.inbox_counts(recipient)?.queued,
            )))
        })?;
        let Some((number, queued)) = found else {
            return Ok(None);
        };
        log::debug!("continuing the turn of {recipient} for {number}");
        let wake = wake_text(number.digits());
        if queued <= 1 {
            return Ok(Some(wake));
        }
        // A turn is continued only once, so this is the last chance to mention the others.
        let others = count(queued as usize - 1, "more new message", "more new messages");
        Ok(Some(format!("{wake} `acc inbox` lists {others}.")))
    }

    /// Takes back the wakes that the session's client still holds for messages that it has seen,
    /// since each would start a turn for nothing.
    pub(crate) fn withdraw_needless_wakes(
        &self,
        store: &mut WorkspaceStore<'_>,
        binding: &Binding,
    ) -> Result<()> {
        let transport = self.routes.transport(&binding.adapter);
        let Some(transport) = transport.filter(|transport| transport.holds_wakes()) else {
            return Ok(());
        };
        let recipient = &binding.participant;
        let rows = store.read(|tx| tx.db.needless_wakes(recipient, MAX_WITHDRAWN))?;
        if rows.is_empty() {
            return Ok(());
        }
        let ids: Vec<_> = rows.into_iter().map(|row| row.receipt.message_id).collect();
        let names: Vec<_> = ids.iter().map(ToString::to_string).collect();
        let deadline = Deadline::after(TRANSPORT_TIMEOUT);
        let call = self.start_call(binding, deadline, move |session| {
            transport.withdraw(session, &names)
        });
        // A failure costs one needless turn. It is not tried again, lest it delay every later turn.
        if let Err(refusal) = call.wait_or(WakeRefusal::TransportError) {
            log::debug!("the wakes of {recipient} were not taken back: {refusal}");
        }
        store.write(|tx| {
            for id in &ids {
                tx.change_wake_state(id, recipient, WakeState::Sent, WakeState::Spent)?;
            }
            Ok(())
        })
    }
}

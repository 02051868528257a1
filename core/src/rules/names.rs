//! Names participants. A new one is called after its client, as in `codex-2`, and can be given other names.
//!
//! Mail, claims and changed files stay with the first name, which is the participant's id.

use serde::Serialize;

use super::Transaction;
use crate::Error;
use crate::events::HistoryStart;
use crate::id::{self, ParticipantId};
use crate::records::{Session, short_client_name};
use crate::store::StoreResult;

/// The result of `acc name`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Named {
    /// The participant, whose id stays as it was.
    pub participant_id: ParticipantId,
    /// The name that reaches it too from now on.
    pub display_name: ParticipantId,
}

impl Transaction<'_> {
    /// Returns a name for a new participant in the client `adapter`, which nobody has had in this store.
    /// `is_used_outside` says whether something that outlasts the store still goes by a name.
    pub(super) fn new_name(
        &self,
        adapter: &str,
        is_used_outside: impl Fn(&ParticipantId) -> bool,
    ) -> StoreResult<ParticipantId> {
        // The number doubles until it is free, and then the gap is halved. That takes few looks
        // however many participants there have been.
        let (mut used, mut free) = (0, 1_u64);
        while self.is_name_used(&numbered(adapter, free), &is_used_outside)? {
            (used, free) = (free, free.checked_mul(2).ok_or_else(no_free_name)?);
        }
        while free - used > 1 {
            let middle = u64::midpoint(used, free);
            if self.is_name_used(&numbered(adapter, middle), &is_used_outside)? {
                used = middle;
            } else {
                free = middle;
            }
        }
        Ok(numbered(adapter, free))
    }

    fn is_name_used(
        &self,
        name: &ParticipantId,
        is_used_outside: impl Fn(&ParticipantId) -> bool,
    ) -> StoreResult<bool> {
        Ok(self.db.has_conversation(name)?
            || self.db.participant(name.as_str())?.is_some()
            || is_used_outside(name))
    }

    /// Fails if `name` has been given to another participant, whose mail a new one would then take.
    pub(super) fn refuse_given_name(&self, name: &ParticipantId) -> StoreResult<()> {
        match self.db.named(name.as_str())? {
            Some(holder) if holder != *name => Err(name_in_use(name).into()),
            _ => Ok(()),
        }
    }

    /// Makes `new` another name of the participant that `old` stands for.
    pub(crate) fn give_name(
        &self,
        caller: &Session,
        old: &str,
        new: &ParticipantId,
    ) -> StoreResult<Named> {
        let participant = self
            .resolve_recipients(caller, &[old.to_owned()])?
            .remove(0);
        if participant.is_user() {
            return Err(Error::usage("the person is always called `user`").into());
        }
        new.refuse_reserved()?;
        let holder = self.db.participant(new.as_str())?;
        let live = self.live_sessions()?;
        if holder.is_some_and(|holder| holder != participant)
            || (*new != participant && self.db.has_conversation(new)?)
            || new.without_workspace().is_some()
            || live.iter().any(|entry| entry.session.runs_in(new.as_str()))
        {
            return Err(name_in_use(new).into());
        }
        // Without history, the name would be forgotten with the session.
        self.start_history(&caller.session_id, HistoryStart::FirstClaimOrMessage)?;
        self.db.give_name(&participant, new)?;
        Ok(Named {
            participant_id: participant,
            display_name: new.clone(),
        })
    }
}

fn numbered(adapter: &str, number: u64) -> ParticipantId {
    id::from_valid_parts(format!("{}-{number}", short_client_name(adapter)))
}

fn name_in_use(name: &ParticipantId) -> Error {
    Error::conflict(format!("the name `{name}` already reaches somebody else"))
        .hint("choose another")
}

fn no_free_name() -> Error {
    Error::conflict("no number is left for a new participant").hint("set `ACC_PARTICIPANT`")
}

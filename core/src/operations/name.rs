//! Gives a participant another name.

use clap::Args;

use super::Coordinator;
use crate::Result;
use crate::id::{Credentials, ParticipantId};
use crate::rules::Named;

/// Give a participant another name
///
/// The old one keeps working.
#[derive(Debug, Clone, Default, Args)]
pub struct NameArgs {
    /// A participant, or a client such as `codex` if one session runs in it
    pub old: String,
    /// The new name, such as `reviewer`
    pub new: String,
}

impl Coordinator<'_> {
    /// Makes a name reach a participant, besides those that do already.
    pub fn name(&mut self, caller: &Credentials, args: &NameArgs) -> Result<Named> {
        let new = ParticipantId::parse(&args.new)?;
        caller.refuse_token_in([&args.new])?;
        self.write_as(caller, |tx, session| {
            tx.give_name(&session, &args.old, &new)
        })
    }
}

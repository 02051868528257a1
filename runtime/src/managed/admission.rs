//! Keeps a process out of the workspaces unless the launcher has admitted it.

use acc_core::{Error, Host};
use acc_launcher::Admission;
use acc_platform::user::UserId;
use acc_updater::Damage;

use super::errors::REPLACE_GENERATION;
use crate::context::Context;

impl Context {
    /// Returns core's access to the workspaces, if [`admit`] succeeds.
    pub(crate) fn admitted_host(&self) -> Result<Host<'_>, Error> {
        admit(self)?;
        Ok(self.host())
    }
}

/// Fails unless the launcher admitted this process, and starts a background update or repair if one
/// is due. Every coordination command, hook and server calls this first.
pub(crate) fn admit(context: &Context) -> Result<(), Error> {
    let is_open = context.admission == Admission::Open;
    // File modes already keep everyone but root out of another user's data home.
    if !is_open || UserId::current().is_root() {
        acc_setup::check_data_home_owner(&context.layout)?;
    }
    // Look for the cause now, because the background repair may remove it at once.
    let result = if is_open {
        Ok(())
    } else {
        Err(refusal(context))
    };
    if context.generation.is_some() {
        context.updater().schedule(context.admission);
    }
    result
}

/// Explains why the launcher did not admit this process.
pub(super) fn refusal(context: &Context) -> Error {
    let (cause, hint) = match context.admission {
        Admission::Open | Admission::Busy => (
            "an update is being activated".to_owned(),
            "try again in a moment",
        ),
        Admission::Interrupted => (
            context
                .unfinished_activation()
                .unwrap_or("an activation was interrupted".to_owned()),
            "run `acc update` to finish it, or `acc update --rollback` to undo it",
        ),
        Admission::Damaged => match context.updater().audit().as_deref() {
            Ok([damage @ Damage::Generation { .. }, ..]) => {
                (damage.to_string(), REPLACE_GENERATION)
            }
            Ok([damage, ..]) => (damage.to_string(), "run `acc doctor --repair`"),
            Ok([]) => ("its program does not start".to_owned(), "run `acc doctor`"),
            Err(error) => (Error::caused_by(error).message, "run `acc doctor`"),
        },
    };
    Error::data(format!("the runtime is unavailable: {cause}"))
        .hint(hint)
        .detail("reason", context.admission.as_str())
}

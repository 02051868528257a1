//! Repeats a hook in a detached process, for the end of a session that cannot be recorded at once.
//!
//! A client allows that hook less time than the others: Codex kills it after three seconds, of which
//! the launcher may spend two. No later hook would make up for it, and nobody reads its reply. So it
//! waits only briefly, and leaves any longer wait to a process that the client does not watch.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::Command;
use std::time::Duration;

use acc_core::hooks::Client;
use acc_core::{Error, ReasonCode};
use acc_launcher::Admission;
use acc_platform::child;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::product::HOOK;

/// The hook that the client started waits this long for a lock.
pub(crate) const FIRST_WAIT: Duration = Duration::from_millis(300);
/// Each retry waits about two seconds, so all of them take about a minute.
const MAX_RETRIES: u32 = 30;

/// A repeated hook gets this as its second argument.
#[derive(Serialize, Deserialize)]
pub(crate) struct Retry {
    number: u32,
    /// The first hook found this client. A detached process has no parent by which to find it.
    pub(crate) client: Client,
}

impl Retry {
    /// Returns `None` for a hook that the client started.
    pub(crate) fn from_arguments(arguments: &[OsString]) -> Option<Self> {
        serde_json::from_str(arguments.get(1)?.to_str()?).ok()
    }

    /// Returns the retry that follows `previous`, unless `error` would not pass or all are used up.
    pub(crate) fn after(
        previous: Option<&Self>,
        error: &Error,
        client: Client,
        context: &Context,
    ) -> Option<Self> {
        let will_pass = context.admission == Admission::Busy
            || error.reason_code == Some(ReasonCode::StoreLocked);
        let number = previous.map_or(1, |retry| retry.number + 1);
        (will_pass && number <= MAX_RETRIES).then_some(Self { number, client })
    }

    /// Starts the hook through the launcher, so that it runs in whichever version is active by then.
    pub(crate) fn start(&self, adapter: &str, payload: &[u8], context: &Context) -> io::Result<()> {
        let (reader, mut writer) = io::pipe()?;
        let mut hook = Command::new(context.layout.entry_point(HOOK));
        hook.arg(adapter).arg(serde_json::to_string(self)?);
        child::start_detached(hook.stdin(reader))?;
        // Our copy of the reader is closed first, so that the write fails if the hook has died.
        drop(hook);
        writer.write_all(payload)
    }
}

//! The coordination commands. Each finds its workspace, makes one call to core and reports the result.

use std::io::Read;

use acc_core::id::{Credentials, SessionId};
use acc_core::operations::{
    AckArgs, AttachArgs, Body, ClaimArgs, FinishArgs, InboxArgs, MessageArgs, PruneArgs,
    ReleaseArgs, ReplyArgs, RequestArgs, StatusArgs, SyncArgs, Viewer, WorkArgs,
};
use acc_core::vocabulary::SessionState;
use acc_core::{Coordinator, Error, Host, MAX_BODY_BYTES, ReasonCode, Result, Timestamp};
use clap::Args;
use serde::Serialize;

use super::arguments::{ExplicitOwner, Place, WithOwner};
use super::text;
use crate::context::Context;
use crate::printer::{Printer, Report};

/// One run of a coordination command, in a process that may use the stores.
pub(super) struct Invocation<'a> {
    name: &'a str,
    place: &'a Place,
    context: &'a Context,
    host: Host<'a>,
    printer: Printer,
}

impl<'a> Invocation<'a> {
    /// Fails if the launcher has not admitted this process, as during an update.
    pub(super) fn admit(
        name: &'a str,
        place: &'a Place,
        context: &'a Context,
        printer: Printer,
    ) -> Result<Self> {
        let host = context.admitted_host()?;
        Ok(Self {
            name,
            place,
            context,
            host,
            printer,
        })
    }

    pub(super) fn status(&self, given: &WithOwner<StatusArgs>) -> Result<Report> {
        let (mut coordinator, caller) = self.open_as_viewer(given)?;
        let status = coordinator.status(&given.args.viewer(caller), given.args.all)?;
        Ok(self.printer.report(&status, text::status))
    }

    pub(super) fn sync(&self, given: &WithOwner<SyncArgs>) -> Result<Report> {
        let (mut coordinator, caller) = self.open_as_viewer(given)?;
        let synced = coordinator.sync(&caller, &given.args)?;
        Ok(self
            .printer
            .report(&synced, |synced| text::synced(synced, self.now())))
    }

    pub(super) fn work(&self, given: &WithOwner<WorkArgs>) -> Result<Report> {
        let (mut coordinator, caller) = self.open_as_owner(given)?;
        let result = coordinator.work(&caller, &given.args)?;
        Ok(self.printer.report(&result, text::work))
    }

    pub(super) fn claim(&self, given: &WithOwner<ClaimArgs>) -> Result<Report> {
        let (mut coordinator, caller) = self.open_as_owner(given)?;
        let claimed = coordinator.claim(&caller, &given.args)?;
        Ok(self.printer.report(&claimed, text::claimed))
    }

    pub(super) fn release(&self, given: &WithOwner<ReleaseArgs>) -> Result<Report> {
        let (mut coordinator, caller) = self.open_as_owner(given)?;
        let released = coordinator.release(&caller, &given.args)?;
        Ok(self.printer.report(&released, text::released))
    }

    pub(super) fn finish(&self, given: &WithOwner<FinishArgs>) -> Result<Report> {
        let (mut coordinator, caller) = self.open_as_owner(given)?;
        let sent = coordinator.finish(&caller, &given.args)?;
        Ok(self.printer.report(&sent, text::sent))
    }

    pub(super) fn message(&self, mut given: WithOwner<MessageArgs>) -> Result<Report> {
        let (mut coordinator, caller) = self.open_as_owner(&given)?;
        read_from_stdin_if_asked(&mut given.args.body)?;
        let sent = coordinator.send(&caller, &given.args)?;
        Ok(self.printer.report(&sent, text::sent))
    }

    pub(super) fn request(&self, given: &WithOwner<RequestArgs>) -> Result<Report> {
        let (mut coordinator, caller) = self.open_as_owner(given)?;
        let sent = coordinator.request(&caller, &given.args)?;
        Ok(self.printer.report(&sent, text::sent))
    }

    pub(super) fn inbox(&self, given: &WithOwner<InboxArgs>) -> Result<Report> {
        let (mut coordinator, caller) = self.open_as_owner(given)?;
        let inbox = coordinator.inbox(&caller, &given.args)?;
        Ok(self
            .printer
            .report(&inbox, |inbox| text::inbox(inbox, self.now())))
    }

    pub(super) fn reply(&self, mut given: WithOwner<ReplyArgs>) -> Result<Report> {
        let (mut coordinator, caller) = self.open_as_owner(&given)?;
        read_from_stdin_if_asked(&mut given.args.body)?;
        let sent = coordinator.reply(&caller, &given.args)?;
        Ok(self.printer.report(&sent, text::sent))
    }

    pub(super) fn acknowledge(&self, given: &WithOwner<AckArgs>) -> Result<Report> {
        let (mut coordinator, caller) = self.open_as_owner(given)?;
        let receipt = coordinator.acknowledge(&caller, &given.args.message_id)?;
        Ok(Report::new(
            &receipt,
            format!("{} acknowledged", receipt.message_id),
        ))
    }

    pub(super) fn attach(&self, args: &AttachArgs) -> Result<Report> {
        let credentials = self.open_here()?.attach(args)?;
        let text = format!("{} {}", credentials.session_id, credentials.token.expose());
        Ok(Report::new(credentials, text))
    }

    pub(super) fn heartbeat(&self, owner: &ExplicitOwner) -> Result<Report> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Heartbeat {
            heartbeat_at: Timestamp,
        }
        let caller = owner.credentials()?;
        let heartbeat_at = self.open_for(&caller)?.heartbeat(&caller)?;
        Ok(Report::new(
            Heartbeat { heartbeat_at },
            heartbeat_at.to_string(),
        ))
    }

    pub(super) fn detach(&self, owner: &ExplicitOwner) -> Result<Report> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Detached<'a> {
            session_id: &'a SessionId,
            state: SessionState,
        }
        let caller = owner.credentials()?;
        self.open_for(&caller)?.detach(&caller)?;
        let (session_id, state) = (&caller.session_id, SessionState::Closed);
        Ok(Report::new(
            Detached { session_id, state },
            format!("closed {session_id}"),
        ))
    }

    pub(super) fn prune(&self, args: &PruneArgs) -> Result<Report> {
        let pruned = self.open_here()?.prune(args.older_than, args.apply)?;
        Ok(self.printer.report(&pruned, text::pruned))
    }

    /// Opens the workspace of the working directory.
    fn open_here(&self) -> Result<Coordinator<'_>> {
        Ok(self.host.open(self.place.discover(self.context)?))
    }

    /// Opens the workspace that a session was opened in, wherever its owner is now.
    fn open_for(&self, credentials: &Credentials) -> Result<Coordinator<'_>> {
        self.host
            .open_for(credentials, self.place.discover(self.context))
    }

    /// Opens the workspace for a command that only a session may run.
    fn open_as_owner(
        &self,
        given: &WithOwner<impl Args>,
    ) -> Result<(Coordinator<'_>, Credentials)> {
        match given.credentials(self.host.environment)? {
            Some(credentials) => Ok((self.open_for(&credentials)?, credentials)),
            None => Err(no_credentials(self.name)),
        }
    }

    /// Opens the workspace for a command that anyone may run, and that shows more to a session.
    fn open_as_viewer(&self, given: &WithOwner<impl Args>) -> Result<(Coordinator<'_>, Viewer)> {
        match given.credentials(self.host.environment)? {
            Some(credentials) => Ok((self.open_for(&credentials)?, Viewer::Owner(credentials))),
            None => Ok((self.open_here()?, Viewer::Public)),
        }
    }

    fn now(&self) -> Timestamp {
        self.host.world.now()
    }
}

fn no_credentials(command: &str) -> Error {
    Error::usage(format!("`acc {command}` must know which session is calling"))
        .hint("append the `--session` and `--generation` of your `ACC CLI (append)` line, or get a pair from `acc attach`")
        .because(ReasonCode::CallerIdentityUnresolved)
        .detail("command", command)
}

fn read_from_stdin_if_asked(body: &mut Body) -> Result<()> {
    if !body.is_on_stdin {
        return Ok(());
    }
    // Reading stops just past the limit, so that core refuses an endless input as too long.
    let mut bytes = Vec::new();
    let mut input = std::io::stdin().take(MAX_BODY_BYTES as u64 + 8);
    if let Err(error) = input.read_to_end(&mut bytes) {
        let cause = format!("cannot read the body from standard input: {error}");
        return Err(Error::data(cause).hint("use `--body`"));
    }
    // An input that was cut off may end in the middle of a character.
    if bytes.len() <= MAX_BODY_BYTES && str::from_utf8(&bytes).is_err() {
        let cause = "the body on standard input is not UTF-8 text";
        return Err(Error::data(cause).hint("convert it to UTF-8"));
    }
    body.text = String::from_utf8_lossy(&bytes).into_owned();
    Ok(())
}

//! What differs between the two servers: what each offers, and which session it acts as.

use std::path::Path;

use acc_core::id::Credentials;
use acc_core::{Coordinator, Host, ReasonCode, Result, Workspace};
use rmcp::model::ServerConfig;

use crate::context::Context;

pub(super) trait Role: Send + Sync + 'static {
    /// Adds this server's capabilities and instructions to `config`.
    fn describe(&self, config: ServerConfig) -> ServerConfig;

    /// Returns whether this server offers the tool with this name.
    fn offers(&self, _tool: &str) -> bool {
        true
    }

    /// Returns the credentials of the session that this server acts as.
    fn credentials(&self, host: &Host<'_>) -> Result<Credentials>;

    /// Forgets a session that has ended, and returns whether this server can open another.
    fn delete_lone_session(&self) -> bool {
        false
    }

    /// Is called once the client has finished its handshake.
    fn start(&self, _context: &Context) {}
}

/// Makes `call` as the server's session. If that session has ended, as after `acc_finish`, the call
/// is made again in a new one.
pub(super) fn call_as<T>(
    role: &dyn Role,
    host: &Host<'_>,
    call: impl Fn(&mut Coordinator<'_>, &Credentials) -> Result<T>,
) -> Result<T> {
    let attempt = || {
        let credentials = role.credentials(host)?;
        call(
            &mut host.open_for(&credentials, workspace(host))?,
            &credentials,
        )
    };
    match attempt() {
        Err(error)
            if error.reason_code == Some(ReasonCode::SessionEnded)
                && role.delete_lone_session() =>
        {
            attempt()
        }
        result => result,
    }
}

/// Finds the workspace from `ACC_MCP_WORKSPACE`, or else from the working directory.
pub(super) fn workspace(host: &Host<'_>) -> Result<Workspace> {
    let directory = host.environment.os("ACC_MCP_WORKSPACE");
    let directory = directory.map_or(Path::new("."), Path::new);
    Workspace::discover(directory, None, host.environment)
}

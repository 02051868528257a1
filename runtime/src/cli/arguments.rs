//! The options that several commands share: where the workspace is, and which session is calling.
//!
//! The structs have plain comments, because clap would show a doc comment as the command's summary.

use std::path::{Path, PathBuf};

use acc_core::id::Credentials;
use acc_core::{Environment, Result, Workspace};
use clap::Args;

/// The heading in the help for the options that every command takes.
pub(super) const GLOBAL: &str = "With every command";

// These options say where to look for the workspace.
#[derive(Debug, Default, Args)]
pub(super) struct Place {
    /// Look for the workspace from this directory
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        help_heading = GLOBAL
    )]
    cwd: Option<PathBuf>,
    /// Use this `acc.workspace.json` instead of looking for one
    #[arg(
        long,
        global = true,
        value_name = "FILE",
        help_heading = GLOBAL
    )]
    pub(super) workspace: Option<PathBuf>,
}

impl Place {
    pub(super) fn discover(&self, environment: &Environment) -> Result<Workspace> {
        Workspace::discover(self.cwd(), self.workspace.as_deref(), environment)
    }

    pub(super) fn cwd(&self) -> &Path {
        self.cwd.as_deref().unwrap_or(".".as_ref())
    }
}

// These are an operation's own options, followed by the credentials of the calling session.
#[derive(Debug, Args)]
pub(super) struct WithOwner<T: Args> {
    #[command(flatten)]
    pub(super) args: T,
    /// Your session, from your `ACC CLI (append)` line or `acc attach`
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// That session's secret
    #[arg(long, value_name = "TOKEN")]
    generation: Option<String>,
}

impl<T: Args> WithOwner<T> {
    /// Returns the credentials from the options, or else from the environment.
    pub(super) fn credentials(&self, environment: &Environment) -> Result<Option<Credentials>> {
        let (session, token) = (self.session.as_deref(), self.generation.as_deref());
        Credentials::resolve(session, token, environment)
    }
}

// These credentials are never taken from the environment, because a child process inherits that and
// must not end its parent's session.
#[derive(Debug, Args)]
pub(super) struct ExplicitOwner {
    /// The session
    #[arg(long, value_name = "ID")]
    session: String,
    /// Its secret
    #[arg(long, value_name = "TOKEN")]
    generation: String,
}

impl ExplicitOwner {
    pub(super) fn credentials(&self) -> Result<Credentials> {
        Credentials::parse(&self.session, &self.generation)
    }
}

//! The coordination commands. Each fills in a request, makes one call to core and shows the result.

mod join;
mod look;
mod prune;
mod show;
mod talk;
mod work;

use std::str::FromStr;
use std::time::Duration;

use acc_core::Error;
use acc_core::id::Credentials;
use acc_core::requests::Viewer;
use acc_core::vocabulary::Word;
use acc_core::{Coordinator, Host};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};

pub(super) use self::join::Join;
pub(super) use self::look::Look;
pub(super) use self::prune::Prune;
pub(super) use self::talk::Talk;
pub(super) use self::work::Work;
use super::Place;
use crate::context::Context;
use crate::printer::{Printer, Report};

const NEEDS_OWNER: &str = "It needs the owner pair: both `--session` and `--generation`, or `ACC_SESSION` and `ACC_GENERATION`.";

// Each variant is one heading of the help.
#[derive(Subcommand)]
pub(super) enum Command {
    #[command(flatten)]
    Look(Look),
    #[command(flatten)]
    Work(Work),
    #[command(flatten)]
    Talk(Talk),
    #[command(flatten)]
    Join(Join),
}

/// One admitted command.
pub(super) struct Invocation<'a> {
    name: &'a str,
    pub(super) place: &'a Place,
    pub(super) context: &'a Context,
    pub(super) host: &'a Host<'a>,
    pub(super) printer: Printer,
}

// The pair that proves which session is calling.
#[derive(Debug, Args)]
pub(super) struct Owner {
    /// Your session, from your `ACC CLI (append)` line or `acc attach`
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// That session's secret
    #[arg(long, value_name = "TOKEN")]
    generation: Option<String>,
}

pub(super) fn run(
    name: &str,
    place: &Place,
    context: &Context,
    printer: Printer,
    command: impl FnOnce(&Invocation<'_>) -> Result<Report, Error>,
) -> Result<Report, Error> {
    command(&Invocation {
        name,
        place,
        context,
        host: &context.admitted_host()?,
        printer,
    })
}

impl Command {
    pub(super) fn run(self, call: &Invocation<'_>) -> Result<Report, Error> {
        match self {
            Self::Look(command) => command.run(call),
            Self::Work(command) => command.run(call),
            Self::Talk(command) => command.run(call),
            Self::Join(command) => command.run(call),
        }
    }
}

impl Invocation<'_> {
    /// The workspace of the directory.
    fn here(&self) -> Result<Coordinator<'_>, Error> {
        Ok(self.host.open(self.place.discover(self.context)?))
    }

    /// The workspace that the pair was made in, wherever its owner is now.
    fn workspace_of(&self, credentials: &Credentials) -> Result<Coordinator<'_>, Error> {
        Ok(self
            .host
            .open_owned(credentials, self.place.discover(self.context))?)
    }

    fn owned(&self, owner: &Owner) -> Result<(Coordinator<'_>, Credentials), Error> {
        let credentials = self.credentials(owner)?.ok_or_else(|| {
            Error::usage(format!("`acc {}` must know which session is calling", self.name))
                .hint("append the `--session` and `--generation` of your `ACC CLI (append)` line, or get a pair from `acc attach`")
                .because(acc_core::ReasonCode::CallerIdentityUnresolved)
                .detail("command", self.name)
        })?;
        Ok((self.workspace_of(&credentials)?, credentials))
    }

    /// For a read that anyone may make, and that says more to an owner.
    fn viewed(&self, owner: &Owner) -> Result<(Coordinator<'_>, Viewer), Error> {
        Ok(match self.credentials(owner)? {
            Some(credentials) => (self.workspace_of(&credentials)?, Viewer::Owner(credentials)),
            None => (self.here()?, Viewer::Public),
        })
    }

    fn credentials(&self, owner: &Owner) -> acc_core::Result<Option<Credentials>> {
        Credentials::resolve(
            owner.session.as_deref(),
            owner.generation.as_deref(),
            self.host.environment,
        )
    }
}

/// Parses one of a closed set of words.
fn word<W: Word>() -> impl TypedValueParser<Value = W> {
    PossibleValuesParser::new(W::spellings())
        .map(|text| W::parse(&text).expect("clap has checked the spelling"))
}

fn whole_number<N: FromStr>(text: &str) -> Result<N, &'static str> {
    text.parse()
        .map_err(|_| "it must be a whole number above zero")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.parse().ok().filter(|number| *number > 0.0);
    number
        .and_then(|number| Duration::try_from_secs_f64(number).ok())
        .ok_or("it must be a number above zero")
}

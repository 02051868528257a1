//! `acc install`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use acc_adapters::{Adapter, programs_on_path};
use acc_core::Error;
use acc_core::delivery::WakePolicy;
use acc_platform::paths::missing_directories;

use super::delivery::{Consent, Shell};
use super::report::{Action, Summary};
use super::{Detected, Eligibility, Goal, Home, Link, Reconciliation, Record, Route};
use crate::context::Context;
use crate::printer::{Printer, Report};
use crate::{managed, product};

#[derive(Debug, clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "they are command-line flags")]
pub(crate) struct InstallArgs {
    /// Install into this client, even if it is not found [default: every client on PATH]
    #[arg(long, value_name = "ID", value_parser = super::adapter_ids())]
    adapter: Vec<String>,
    /// The home directory that holds the clients' files, whatever their own variables say
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    /// Which messages may wake an idle session, which spends its tokens
    #[arg(long, value_name = "POLICY")]
    delivery: Option<WakePolicy>,
    /// How Claude Code is woken
    #[arg(long)]
    route: Option<Route>,
    /// Write no rule that lets a model run `acc` without approval. Later installs remember this
    #[arg(long)]
    no_allow_rules: bool,
    /// Write those rules again
    #[arg(long, conflicts_with = "no_allow_rules")]
    allow_rules: bool,
    /// Show the changes as diffs, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Use these binaries even if they are older than the active ones
    #[arg(long)]
    downgrade: bool,
}

pub(crate) fn install(
    args: &InstallArgs,
    context: &Context,
    printer: Printer,
) -> Result<Report, Error> {
    let (dry_run, downgrade) = (args.dry_run, args.downgrade);
    let home = Home::new(args.home.as_deref(), context)?;
    managed::check_owner(Some(&home.path), context)?;
    let link = Link::new(&home.path, context);
    let new_directories: Vec<_> = missing_directories(link.path())
        .chain(missing_directories(&context.layout.root()))
        // The record is JSON.
        .filter(|directory| directory.to_str().is_some())
        .map(Path::to_owned)
        .collect();
    let runtime = managed::enrol(managed::Enrol { downgrade, dry_run }, context)?;
    let mut summary = Summary::new(Action::Install, dry_run, &home, context);
    summary.runtime = Some(runtime.report);

    // Questions are asked before the lock is taken, so that no update waits for an answer.
    let known = Record::read(context)?;
    let adapters = super::chosen(&args.adapter);
    let mut clients = Vec::new();
    let mut consents = BTreeMap::new();
    for (adapter, client) in
        adapters
            .iter()
            .copied()
            .zip(super::detect(&adapters, &known, &context.environment))
    {
        let profile = adapter.profile();
        let installed = known.positions(|each| {
            each.adapter_id == profile.id && home.covers(&each.home) && each.is_current()
        });
        let is_found = client.program.is_some() || !args.adapter.is_empty();
        if !is_found && installed.is_empty() {
            summary.skip(profile.id, format!("`{}` is not on PATH", profile.command));
            continue;
        }
        let recorded = known.contents.delivery.get(profile.id);
        let ask = |question: &str| {
            (printer.can_ask() && !dry_run).then(|| {
                summary.asked.push(profile.id);
                printer.confirm(question)
            })
        };
        if let Some(consent) = args.consent(adapter, &client, recorded, ask, &home, context) {
            consents.insert(profile.id.to_owned(), consent);
        }
        clients.push((adapter, client, is_found));
    }

    let mut record = Record::open(dry_run, context)?;
    record.contents.directories.extend(new_directories);
    let linked = link.create(dry_run);
    let mut positions = Vec::new();
    for (adapter, client, is_found) in clients {
        let here = is_found.then(|| record.include(adapter, &home.path, home.root_of(adapter)));
        let others = record.positions(|each| {
            each.adapter_id == adapter.profile().id && home.covers(&each.home) && each.is_current()
        });
        for position in here
            .into_iter()
            .chain(others.into_iter().filter(|other| Some(*other) != here))
        {
            let install = &mut record.contents.installs[position];
            install.allow_rules = args.allow_rules || (install.allow_rules && !args.no_allow_rules);
            if client.program.is_some() {
                install.client = client.clone();
            }
            if Some(position) == here || !install.command.exists() {
                install.command = link.command(&linked);
            }
            positions.push(position);
        }
    }
    record.contents.delivery.extend(consents);

    let outcomes =
        Reconciliation::new(Goal::Wired, dry_run, context).run(&mut record, &positions)?;
    if programs_on_path(product::COMMAND, &context.environment)
        .next()
        .is_none()
    {
        let command = link.command(&linked);
        let directory = home.show(command.parent().unwrap_or(&command));
        summary
            .next_steps
            .push(format!("add `{directory}` to your PATH"));
    }
    summary.link = Some(linked);
    // A problem that keeps the new runtime pending shows among the outcomes too, if its client was chosen.
    let report = summary.finish(&outcomes, &record)?;
    match runtime.setback {
        Some(setback) => Ok(report.failing_with(setback)),
        None => Ok(report),
    }
}

impl InstallArgs {
    /// The consent to record for a client, if this command decides it. An earlier one is not
    /// written again, since the user may withdraw it elsewhere while a question waits here.
    /// `ask` gives no answer when there is nobody to ask.
    fn consent(
        &self,
        adapter: &Adapter,
        client: &Detected,
        recorded: Option<&Consent>,
        ask: impl FnOnce(&str) -> Option<bool>,
        home: &Home,
        context: &Context,
    ) -> Option<Consent> {
        let route = self.route.filter(|_| adapter.channel_route().is_some());
        if recorded.is_some() && self.delivery.is_none() && route.is_none() {
            return None;
        }
        let mut consent = recorded.cloned().unwrap_or_default();
        consent.route = route.unwrap_or(consent.route);
        let is_channel = consent.route == Route::Channel;
        let is_eligible = Eligibility::of(adapter, client.version.as_ref(), &consent, context)
            == Eligibility::Eligible;
        let asked = || {
            let name = adapter.profile().name;
            let question = format!(
                "Let a peer's question or answer wake an idle {name} session? That spends its tokens."
            );
            let has_agreed = is_eligible.then(|| ask(&question))??;
            Some(if has_agreed {
                WakePolicy::Actionable
            } else {
                WakePolicy::Off
            })
        };
        consent.policy = self
            .delivery
            .or(recorded.map(|recorded| recorded.policy))
            .or_else(asked)
            .or(is_channel.then_some(WakePolicy::Off))?;
        if !(is_channel && is_eligible && consent.policy != WakePolicy::Off) {
            consent.shell_files.clear();
        } else if let Some(shell) = Shell::of(context) {
            consent.shell_files = shell.files(home, context);
        }
        Some(consent)
    }
}

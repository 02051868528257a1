//! `acc uninstall`. It works from the record, so it needs neither the client nor its variables.

use std::path::PathBuf;

use acc_core::Error;
use acc_installer::{Cause, FileChange, Options, Ownership, Plan};
use fs_err as fs;

use super::report::{Action, Summary};
use super::{Goal, Home, Install, Link, Reconciliation, Record};
use crate::context::Context;
use crate::managed;
use crate::printer::{Printer, Report};

#[derive(Debug, clap::Args)]
pub(crate) struct UninstallArgs {
    /// Uninstall from this client only [default: every client that was installed into]
    #[arg(long, value_name = "ID", value_parser = super::adapter_ids())]
    adapter: Vec<String>,
    /// Only what was installed for this home directory
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    /// Show the changes as diffs, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Also delete the runtime and every workspace's messages
    #[arg(long, conflicts_with = "adapter")]
    purge: bool,
    /// Do not ask before a purge
    #[arg(long)]
    yes: bool,
}

pub(crate) fn uninstall(
    args: &UninstallArgs,
    context: &Context,
    printer: Printer,
) -> Result<Report, Error> {
    let home = Home::new(args.home.as_deref(), context)?;
    managed::check_owner(Some(&home.path), context)?;
    let question = format!(
        "Delete `{}`, with every workspace's messages?",
        home.show(&context.layout.root())
    );
    if args.purge && !args.dry_run && !args.yes && !printer.confirm(&question) {
        let failure = Error::usage(
            "nothing was removed, because a purge deletes every message and was not confirmed",
        );
        return Err(failure.hint("pass `--yes` to confirm it"));
    }

    // With no data home and no client named there is nothing to do, and nothing is created to do it.
    let is_idle = args.adapter.is_empty() && !context.layout.root().exists();
    let dry_run = args.dry_run || is_idle;
    let mut record = Record::open(dry_run, context)?;
    let link = Link::new(&home.path, context);
    for adapter in args.adapter.iter().filter_map(|id| acc_adapters::find(id)) {
        let position = record.include(adapter, &home.path, home.root_of(adapter));
        let mut install = record.contents.installs[position].clone();
        if install.owned.is_empty() {
            install.command = link.command(&link.create(true));
            install.owned = unrecorded(&install, &record, context).unwrap_or_default();
            record.contents.installs[position] = install;
        }
    }
    record
        .contents
        .installs
        .retain(|each| !each.owned.is_empty());
    let positions = record.positions(|each| {
        (args.adapter.is_empty() || args.adapter.contains(&each.adapter_id))
            && (args.purge || home.covers(&each.home))
    });

    // Consent goes first, so that wakes stop even where a file cannot be changed.
    let installs = record.contents.installs.iter().enumerate();
    let staying: Vec<_> = installs
        .filter(|(position, _)| !positions.contains(position))
        .map(|(_, each)| each.clone())
        .collect();
    record
        .contents
        .delivery
        .retain(|id, _| staying.iter().any(|each| each.adapter_id == *id));
    for position in &positions {
        for other in &staying {
            record.contents.installs[*position]
                .owned
                .cede_to(&other.owned);
        }
    }

    let outcomes =
        Reconciliation::new(Goal::Removed, dry_run, context).run(&mut record, &positions)?;
    let is_last = record.positions(|each| !each.owned.is_empty()).is_empty();
    // An updater takes its own lock before this one.
    record.unlock();
    if is_last && !dry_run {
        managed::pause(context)?;
    }

    let mut summary = Summary::new(Action::Uninstall, args.dry_run, &home, context);
    // A client that could not be unwired still needs its record.
    if args.purge && outcomes.iter().all(|outcome| outcome.result.is_ok()) {
        summary.link = Some(link.remove(dry_run));
        summary.purged = purge(&record, dry_run, context)?;
    }
    summary.leaves_only_the_runtime = is_last && !args.purge && !dry_run;
    summary.finish(&outcomes, &record)
}

/// Naming a client also removes exact copies of our files that no record lists, if there are any.
fn unrecorded(install: &Install, record: &Record, context: &Context) -> Option<Ownership> {
    let site = install.site(record, context).ok()?;
    let artifacts = install.adapter()?.wiring(&site).artifacts;
    // Some of another data home's files are the same as ours, and it needs them.
    let installing = Plan::new(&Ownership::default(), &artifacts, &Options::default());
    if installing.is_err_and(|error| matches!(error.cause, Cause::Foreign)) {
        return None;
    }
    let owned = Ownership::assume(&artifacts);
    let plan = Plan::new(&owned, &[], &Options::default());
    let is_clean = plan.is_ok_and(|plan| !plan.files().iter().any(FileChange::is_needed));
    (!is_clean).then_some(owned)
}

/// Deletes what is ours by name: the directory itself may be a link to one that holds other things.
fn purge(record: &Record, dry_run: bool, context: &Context) -> Result<Vec<PathBuf>, Error> {
    let mut paths = context.layout.contents();
    paths.retain(|path| path.is_symlink() || path.exists());
    if dry_run {
        return Ok(paths);
    }
    let failed = |error| Error::caused_by(&error).hint("delete the rest by hand");
    for path in &paths {
        let removal = if path.is_dir() {
            fs::remove_dir_all(path)
        } else {
            fs::remove_file(path)
        };
        removal.map_err(|error: std::io::Error| failed(error))?;
    }
    let above = record.contents.directories.iter().rev();
    for directory in [&context.layout.root()].into_iter().chain(above) {
        // One that will not go holds something of the user's by now, or is gone already.
        fs::remove_dir(directory).ok();
    }
    Ok(paths)
}

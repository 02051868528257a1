//! Removes `acc` from clients. With `--purge`, it deletes `acc`'s data too.
//!
//! It works from the *install record*, the file that lists what each installation wrote, so it needs
//! neither the client nor the client's environment variables.

use std::path::PathBuf;

use acc_adapters::Adapter;
use acc_core::Error;
use acc_core::delivery::bindings::Bindings;
use acc_core::linking::Links;
use acc_installer::{FileChange, Options, Ownership, Plan};
use acc_platform::files;
use fs_err as fs;

use crate::adopt::{Adoption, Hooks};
use crate::installation::Installation;
use crate::link::CommandLink;
use crate::reconcile::{Goal, reconcile};
use crate::record::Record;
use crate::report::{Action, Reporter, SetupReport, path_texts};
use crate::{Home, check_owner};

/// What `acc uninstall` was asked to do.
pub struct UninstallOptions<'a> {
    /// The ids of the clients to uninstall from. If it is empty, every client is chosen.
    pub adapters: &'a [String],
    /// Whether to delete the runtime and every workspace too.
    pub purge: bool,
    /// Whether to report the changes without making them.
    pub dry_run: bool,
    /// Stops automatic updates. It is called when no installation is left.
    pub pause_updates: &'a dyn Fn() -> Result<(), Error>,
}

/// Uninstalls from the chosen clients. A problem with one client's files is part of the report.
pub fn uninstall(options: &UninstallOptions, home: &Home) -> Result<SetupReport, Error> {
    let (machine, layout) = (home.machine, home.machine.layout);
    let is_chosen = |each: &Installation| {
        (options.adapters.is_empty() || options.adapters.contains(&each.adapter_id))
            && (options.purge || home.covers(&each.home))
    };
    // If there is nothing to do, not even a lock is created.
    let mut record = Record::read(machine)?;
    adopt_all(options, home, &mut record);
    let has_work = !record.select(is_chosen).is_empty()
        || (options.adapters.is_empty() && layout.root.exists());
    let dry_run = options.dry_run || !has_work;
    if !dry_run {
        record = Record::open(false, machine)?;
        adopt_all(options, home, &mut record);
    }

    let mut leaving = record.select(|each| !each.owned.is_empty() && is_chosen(each));
    let mut staying = record.select(|each| !each.owned.is_empty() && !is_chosen(each));
    // Consent is withdrawn first, so that waking stops even if a file cannot be changed.
    let consents = &mut record.contents.consents;
    consents.retain(|id, _| staying.iter().any(|each| each.adapter_id == *id));
    // A file that two installations share is left to the one that stays.
    for installation in &mut leaving {
        for other in &staying {
            installation.owned.release_shared_with(&other.owned);
        }
    }
    // So is a directory, such as `~/.config`. If both leave, it goes to the later one.
    let mut rest = &mut leaving[..];
    while let [installation, later @ ..] = rest {
        for successor in staying.iter_mut().chain(later.iter_mut()) {
            installation.owned.pass_on_directories(&mut successor.owned);
        }
        rest = later;
    }
    for installation in staying {
        record.put(installation);
    }
    let reconciliations = reconcile(&mut record, leaving, Goal::Uninstall)?;

    // Pausing updates, below, waits for the updater's lock, and an updater that has that lock may be
    // waiting for the record's. Keeping the record locked here could therefore deadlock.
    record.unlock();
    let is_none_left = !dry_run && record.select(|each| !each.owned.is_empty()).is_empty();
    if is_none_left {
        log::debug!("no installation is left, so bindings are retired and updates pause");
        check_owner(machine.user_home().as_deref(), layout)?;
        Bindings::new(layout.bindings()).retire_all()?;
        (options.pause_updates)()?;
    }

    let reporter = Reporter {
        action: Action::Uninstall,
        dry_run: options.dry_run,
        home,
        record: &record,
    };
    let mut report = reporter.report(&reconciliations, Vec::new());
    let mut purged = Vec::new();
    // The record must survive for as long as any client still has files of ours.
    if options.purge && reconciliations.iter().all(|each| each.result.is_ok()) {
        // The link is outside the data home, so it may be left even if there is no other work.
        let unlinked = CommandLink::new(&home.path, layout).remove(options.dry_run);
        report.own_changes.extend(reporter.link_line(&unlinked));
        purged = purge(&record, dry_run)?;
        let lines = purged.iter().map(|path| reporter.removal_line(path));
        report.own_changes.extend(lines);
    }
    report.purged = Some(path_texts(&purged));
    report.leaves_only_the_runtime = is_none_left && !options.purge;
    Ok(report)
}

/// Adds to the record whatever is ours in the chosen clients' files, so that it is removed.
fn adopt_all(options: &UninstallOptions, home: &Home, record: &mut Record) {
    for adapter in acc_adapters::ALL {
        let id = adapter.profile().id;
        let is_named = options.adapters.iter().any(|named| named == id);
        if !is_named && !options.adapters.is_empty() {
            continue;
        }
        for mut installation in record.select(|each| each.adapter_id == id) {
            // An installation without a site fails when it is planned.
            if let Ok(site) = record.site(&installation)
                && (options.purge || home.covers(&installation.home))
            {
                Adoption::new(adapter, &site, &installation.home).adopt(&mut installation, false);
                record.put(installation);
            }
        }
        adopt_unrecorded_files(adapter, is_named, home, record);
    }
}

/// Adds our files to the record if it lacks the client. Unless the user named that client, it must
/// have our hooks for anything to count as ours.
fn adopt_unrecorded_files(adapter: &Adapter, is_named: bool, home: &Home, record: &mut Record) {
    let mut installation = record.get_or_new(adapter, home);
    if !installation.owned.is_empty() {
        return;
    }
    let link = CommandLink::new(&home.path, record.machine.layout);
    installation.command = link.command(&link.create(true));
    // Nothing can have been installed at a path that is not UTF-8.
    let Ok(site) = record.site(&installation) else {
        return;
    };
    let adoption = Adoption::new(adapter, &site, &home.path);
    match adoption.hooks {
        // Where there is a record, an edited file is one that an earlier uninstall chose to keep.
        Hooks::Ours | Hooks::Copied => {
            adoption.adopt(&mut installation, !record.machine.layout.record().exists());
        }
        Hooks::Missing if is_named => {
            installation.owned = Ownership::assume(&adapter.wiring(&site).artifacts);
            installation.owned.adopt_directories(&installation.root);
        }
        Hooks::Missing | Hooks::Theirs => return,
    }
    let removing = Plan::new(&installation.owned, &[], &Options::default());
    let is_clean = removing.is_ok_and(|plan| !plan.changes().iter().any(FileChange::is_needed));
    if !is_clean {
        log::debug!("unrecorded files in `{}`", installation.root.display());
        record.put(installation);
    }
}

/// Deletes our files one by one, because `<data home>/acc` may link to a directory that has other files.
fn purge(record: &Record, dry_run: bool) -> Result<Vec<PathBuf>, Error> {
    let layout = record.machine.layout;
    let mut paths = layout.contents();
    paths.retain(|path| path.is_symlink() || path.exists());
    if dry_run {
        return Ok(paths);
    }
    // A link process would make its store again.
    Links::beside(&layout.workspaces()).remove_all()?;
    for path in &paths {
        // A hook that is still running may have removed one since.
        files::remove(path)
            .map_err(|error| Error::caused_by(&error).hint("delete the rest by hand"))?;
    }
    let created_above = record.contents.directories.iter().rev();
    for directory in [&layout.root].into_iter().chain(created_above) {
        // A directory that cannot be removed holds the user's files by now, or is already gone.
        drop(fs::remove_dir(directory));
    }
    Ok(paths)
}

//! Rewrites the installed clients' files for a new version of `acc`, as a part of an update.

use acc_core::Error;

use crate::Machine;
use crate::installation::Installation;
use crate::reconcile::{AdapterFailure, Goal, reconcile};
use crate::record::Record;

/// Brings every installation up to date, or on a dry run proves that it could, and returns what
/// failed. It works from the install record alone, starts no process, and can be repeated.
pub fn refresh(dry_run: bool, machine: Machine) -> Vec<AdapterFailure> {
    let path = machine.layout.record();
    if !path.exists() {
        return Vec::new();
    }
    refresh_all(dry_run, machine)
        .unwrap_or_else(|error| vec![AdapterFailure::new("all", error.message, &path)])
}

fn refresh_all(dry_run: bool, machine: Machine) -> Result<Vec<AdapterFailure>, Error> {
    let mut record = Record::open(dry_run, machine)?;
    for installation in &mut record.contents.installations {
        if let Some(adapter) = installation.adapter() {
            installation.client.read_version_from_files(adapter);
        }
    }
    let installations = record.select(Installation::is_maintained);
    let mut failures = Vec::new();
    for each in reconcile(&mut record, installations, Goal::Refresh)? {
        if let Err(problem) = &each.result {
            let id = &each.installation.adapter_id;
            failures.push(AdapterFailure::new(id, problem.to_string(), problem.path()));
        }
    }
    Ok(failures)
}

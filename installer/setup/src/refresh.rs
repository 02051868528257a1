//! Rewrites the installed clients' files for a new version of `acc`, as a part of an update.

use acc_core::Error;

use crate::Machine;
use crate::installation::Installation;
use crate::reconcile::{self, AdapterFailure, Goal, Reconciliation};
use crate::record::Record;

/// Brings every installation up to date, or on a dry run proves that it could. It works from the
/// install record alone, starts no process, and can be repeated after a kill or a failure.
pub fn refresh(dry_run: bool, machine: Machine) -> Result<(), Vec<AdapterFailure>> {
    let record_path = machine.layout.record();
    if !record_path.exists() {
        return Ok(());
    }
    let reconciliations = reconcile_all(dry_run, machine).map_err(|error| {
        vec![AdapterFailure {
            adapter_id: "all".to_owned(),
            error: error.message,
            paths: vec![record_path.display().to_string()],
        }]
    })?;
    let mut failures = Vec::new();
    for each in &reconciliations {
        if let Err(problem) = &each.result {
            failures.push(each.failure(problem));
        }
    }
    if !failures.is_empty() {
        return Err(failures);
    }
    Ok(())
}

fn reconcile_all(dry_run: bool, machine: Machine) -> Result<Vec<Reconciliation>, Error> {
    let mut record = Record::open(dry_run, machine)?;
    for installation in &mut record.contents.installations {
        if let Some(adapter) = installation.adapter() {
            installation.client.read_version_from_files(adapter);
        }
    }
    let installations = record.select(Installation::is_maintained);
    let mut reconciliations = reconcile::plan(&record, installations, Goal::Refresh);
    if !dry_run {
        reconcile::apply(&mut record, &mut reconciliations)?;
    }
    Ok(reconciliations)
}

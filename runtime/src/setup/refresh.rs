//! Brings every installed client up to this runtime during an update. It works from the record
//! alone, starts no process, and writes no file that would not change.

use acc_core::Error;
use serde::Serialize;

use super::{Goal, Install, Outcome, Reconciliation, Record};
use crate::context::Context;

/// Proof that this runtime could change every installed client.
pub(crate) struct Refresh {
    context: Context,
}

/// Why one client could not be planned or changed.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AdapterFailure {
    pub(crate) adapter_id: String,
    pub(crate) error: String,
    pub(crate) paths: Vec<String>,
}

impl Refresh {
    /// Plans from the install record alone, proving that each file can be parsed and written.
    pub(crate) fn plan(context: &Context) -> Result<Self, Vec<AdapterFailure>> {
        let refresh = Self {
            context: context.clone(),
        };
        refresh.run(true).map(|()| refresh)
    }

    /// Plans again, since the user has had time to save a file, and applies that. It may be
    /// repeated after a kill or a failure.
    pub(crate) fn apply(self) -> Result<(), Vec<AdapterFailure>> {
        self.run(false)
    }

    fn run(&self, dry_run: bool) -> Result<(), Vec<AdapterFailure>> {
        let failures = match self.reconcile(dry_run) {
            Ok(outcomes) => outcomes.iter().filter_map(Outcome::failure).collect(),
            Err(failure) => vec![AdapterFailure {
                adapter_id: "all".to_owned(),
                error: failure.message,
                paths: vec![self.context.layout.installs().display().to_string()],
            }],
        };
        if failures.is_empty() {
            Ok(())
        } else {
            Err(failures)
        }
    }

    fn reconcile(&self, dry_run: bool) -> Result<Vec<Outcome>, Error> {
        let context = &self.context;
        if !context.layout.installs().exists() {
            return Ok(Vec::new());
        }
        let mut record = Record::open(dry_run, context)?;
        for install in &mut record.contents.installs {
            if let Some(adapter) = install.adapter() {
                install.client.reread(adapter);
            }
        }
        let positions = record.positions(Install::is_current);
        Reconciliation::new(Goal::Refreshed, dry_run, context).run(&mut record, &positions)
    }
}

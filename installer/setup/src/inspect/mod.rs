//! Finds out for `acc doctor` what is wrong with the clients' installations. It changes nothing.

mod client;
mod copies;
mod files;

use acc_adapters::Adapter;
use acc_core::{Error, Finding};

use self::client::Client;
pub use self::client::ClientReport;
pub use self::copies::{OtherCopy, inspect_copies};
use self::files::check_shared_files;
pub(crate) use self::files::command_runs_acc;
use crate::Home;
use crate::detect::{DetectedClient, detect};
use crate::reconcile::{Goal, reconcile};
use crate::record::Record;

/// Inspects the clients. It looks for their programs only once, because that can take seconds.
pub struct Inspector<'a> {
    home: &'a Home<'a>,
    detected: Vec<(&'static Adapter, DetectedClient)>,
}

/// The result of one inspection.
#[derive(Debug)]
pub struct Inspection {
    /// One report for each adapter, whether or not its client is installed.
    pub clients: Vec<ClientReport>,
    /// Everything that is wrong.
    pub findings: Vec<Finding>,
}

impl<'a> Inspector<'a> {
    /// Looks for the clients' programs. It fails only if the install record cannot be read.
    pub fn new(home: &'a Home) -> Result<Self, Error> {
        let (record, environment) = (Record::read(home.machine)?, home.machine.environment);
        let detected = detect(acc_adapters::ALL, &record.known_clients(), environment);
        Ok(Self { home, detected })
    }

    /// Compares the clients' files with the install record. `required` lists the adapters that the
    /// workspace asks for, and `reachable` lists those with a session that can be woken now.
    pub fn inspect(&self, required: &[String], reachable: &[&str]) -> Result<Inspection, Error> {
        let (home, mut record) = (self.home, Record::read(self.home.machine)?);
        let known = record.select(|each| home.covers(&each.home) && each.adapter().is_some());
        // The record is not locked, so this only plans. Whatever an install would change is wrong now.
        let mut plans = reconcile(&mut record, known, Goal::Install)?;
        let (mut clients, mut findings) = (Vec::new(), Vec::new());
        if !plans.is_empty() {
            findings = check_shared_files(home, home.machine.layout);
        }
        for (adapter, detected) in &self.detected {
            let profile = adapter.profile();
            let own = plans.extract_if(.., |plan| plan.installation.adapter_id == profile.id);
            let client = Client::new(adapter, detected, own.collect(), &record);
            let client_findings = client.findings(home);
            clients.push(client.report(&client_findings, reachable.contains(&profile.id)));
            for mut finding in client_findings {
                finding.problem = format!("{}: {}", profile.name, finding.problem);
                findings.push(finding);
            }
        }
        for id in required {
            let next_step = match clients.iter().find(|client| client.adapter_id == id) {
                Some(client) if client.installed => continue,
                Some(_) => format!("run `acc install --adapter {id}`"),
                None => "there is no such adapter: correct `requiredAdapters`".to_owned(),
            };
            let problem = format!("this workspace requires `{id}`, which is not installed");
            findings.push(Finding::new("required_adapter", problem, next_step));
        }
        Ok(Inspection { clients, findings })
    }
}

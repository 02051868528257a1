//! Inspects every client in turn, and gathers the findings.

use acc_adapters::Adapter;
use acc_core::{Error, Finding};

use super::client::{Client, ClientReport};
use super::files::check_shared_files;
use crate::detect::DetectedClient;
use crate::reconcile::{self, Goal};
use crate::record::Record;
use crate::{Home, Machine};

/// Inspects the clients. It looks for their programs only once, because that can take seconds.
pub struct Inspector<'a> {
    home: &'a Home,
    machine: Machine<'a>,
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
    pub fn new(home: &'a Home, machine: Machine<'a>) -> Result<Self, Error> {
        let detected = Record::read(machine)?.detect_clients(acc_adapters::ALL);
        Ok(Self {
            home,
            machine,
            detected,
        })
    }

    /// Compares the clients' files with the install record. `required` lists the adapters that the
    /// workspace asks for, and `reachable` lists those with a session that can be woken now.
    pub fn inspect(&self, required: &[String], reachable: &[&str]) -> Result<Inspection, Error> {
        let (home, record) = (self.home, Record::read(self.machine)?);
        let known = record.select(|each| home.covers(&each.home) && each.adapter().is_some());
        // Whatever an install would change is something that is wrong now.
        let mut plans = reconcile::plan(&record, known, Goal::Install);
        let (mut clients, mut findings) = (Vec::new(), Vec::new());
        if !plans.is_empty() {
            findings = check_shared_files(home, self.machine.layout);
        }
        for (adapter, detected) in &self.detected {
            let profile = adapter.profile();
            let own = plans.extract_if(.., |plan| plan.installation.adapter_id == profile.id);
            let client = Client::new(*adapter, detected, own.collect(), &record);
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

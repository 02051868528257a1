//! Runs `acc doctor`, which inspects the workspace, the clients and the runtime, and reports findings.
//!
//! An inspection changes nothing. With `--repair`, the fixes that a part's findings name are applied,
//! and that part is inspected again. Findings alone exit 0. Doctor exits 4 only if the workspace, its
//! store or the install record cannot be read, and even then it prints the rest of the report.

mod render;
mod report;
mod runtime;
mod workspace;

use std::path::PathBuf;

use acc_core::{Error, Finding, Workspace};
use acc_setup::{Home, Inspection, Inspector};

use self::report::{DoctorReport, RuntimeReport, WorkspaceReport};
use crate::context::Context;
use crate::managed;
use crate::printer::{Printer, Report};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The home directory that holds the clients' files, whatever their own variables say
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    /// Restore what is acc's and is missing or damaged
    #[arg(long)]
    repair: bool,
    /// Agree to the repairs that would otherwise ask
    #[arg(long, requires = "repair")]
    yes: bool,
}

pub(crate) fn run(
    args: &Args,
    workspace: Result<Workspace, Error>,
    context: &Context,
    printer: Printer,
) -> Result<Report, Error> {
    let home = Home::new(args.home.as_deref(), context.machine())?;
    let mut doctor = Doctor {
        home: &home,
        context,
        is_repairing: args.repair,
        confirm: &|question| args.yes || printer.confirm(question),
        repaired: Vec::new(),
    };
    let (workspace, mut findings, mut error) = match workspace {
        Ok(workspace) => workspace::inspect(workspace, context),
        Err(error) => (None, Vec::new(), Some(error)),
    };
    let (adapters, client_findings) = match doctor.clients(workspace.as_ref()) {
        Ok(inspection) => (Some(inspection.clients), inspection.findings),
        // A command ends with only one error, so an earlier one becomes a finding.
        Err(new) => match error.replace(new) {
            Some(earlier) => (None, vec![Finding::from(earlier)]),
            None => (None, Vec::new()),
        },
    };
    // The runtime comes after the clients, because its repair can activate a newer version, and this
    // process must not overwrite the files that the newer version has written for them.
    let (update, runtime_findings) = doctor.runtime();
    let (other_copies, copy_findings) = acc_setup::inspect_copies(&home, context.machine());
    findings.extend([runtime_findings, copy_findings, client_findings].concat());
    for finding in &findings {
        log::debug!("found {}, with the fix {:?}", finding.code, finding.fix);
    }

    let data = DoctorReport {
        workspace,
        runtime_root: context.layout.root.display().to_string(),
        adapters,
        update,
        other_copies,
        repaired: doctor.repaired,
        remediation: findings.iter().map(ToString::to_string).collect(),
        findings,
    };
    let report = Report::new(&data, render::report(&data, error.is_some(), &home));
    match error {
        Some(error) => Ok(report.failing_with(error)),
        None => Ok(report),
    }
}

struct Doctor<'a> {
    home: &'a Home,
    context: &'a Context,
    is_repairing: bool,
    /// Asks the user before a fix that could lose something of theirs.
    confirm: &'a dyn Fn(&str) -> bool,
    /// One line for each fix that was applied.
    repaired: Vec<String>,
}

impl Doctor<'_> {
    fn clients(&mut self, workspace: Option<&WorkspaceReport>) -> Result<Inspection, Error> {
        let (required, reachable) = match workspace {
            Some(found) => (found.required_adapters.clone(), found.reachable_adapters()),
            None => (Vec::new(), Vec::new()),
        };
        let machine = self.context.machine();
        let inspector = Inspector::new(self.home, machine)?;
        let mut inspection = inspector.inspect(&required, &reachable)?;
        if self.is_repairing {
            self.repaired =
                acc_setup::repair(&inspection.findings, self.confirm, self.home, machine)?;
            inspection = inspector.inspect(&required, &reachable)?;
        }
        for client in inspection.clients.iter_mut().filter(|client| client.wired) {
            client.bundle_version = Some(managed::version(self.context));
        }
        Ok(inspection)
    }

    fn runtime(&mut self) -> (RuntimeReport, Vec<Finding>) {
        let (report, findings) = runtime::inspect(self.context);
        if !self.is_repairing {
            return (report, findings);
        }
        let unrepaired = runtime::repair(&findings, self.confirm, self.context, &mut self.repaired);
        let (report, mut findings) = runtime::inspect(self.context);
        findings.retain(|finding| !unrepaired.contains(finding));
        (report, [unrepaired, findings].concat())
    }
}

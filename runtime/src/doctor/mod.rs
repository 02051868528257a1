//! Runs `acc doctor`, which inspects the workspace, the clients and the runtime, and reports findings.
//!
//! An inspection changes nothing. With `--repair`, the fixes that a part's findings name are applied,
//! and that part is inspected again. Findings alone exit 0. Doctor exits 4 only if the workspace, its
//! store or the install record cannot be read, and even then it prints the rest of the report.

mod report;
mod runtime;
mod workspace;

use std::path::PathBuf;

use acc_core::{Error, Finding, Workspace};
use acc_setup::{Home, Inspection, Inspector};

use self::report::DoctorReport;
use self::runtime::Repairer;
use self::workspace::WorkspaceReport;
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
    let mut repairer = Repairer {
        context,
        confirm: &|question| args.yes || printer.confirm(question),
        repaired: Vec::new(),
    };
    let mut findings = Vec::new();
    let (workspace, mut error) = match workspace {
        Ok(found) => {
            findings = workspace::check_other_stores(&context.host(), &found);
            let (report, error) = workspace::inspect(found, context);
            (Some(report), error)
        }
        Err(error) => (None, Some(error)),
    };
    let clients = check_clients(args, workspace.as_ref(), &home, &mut repairer);
    let (adapters, client_findings) = match clients {
        Ok(inspection) => (Some(inspection.clients), inspection.findings),
        // A command ends with only one error, so an earlier one becomes a finding.
        Err(new) => match error.replace(new) {
            Some(earlier) => (None, vec![Finding::from(earlier)]),
            None => (None, Vec::new()),
        },
    };
    let client_repairs = std::mem::take(&mut repairer.repaired);
    // The runtime comes after the clients, because its repair can activate a newer version, and this
    // process must not overwrite the files that the newer version has written for them.
    let (mut update, mut runtime_findings) = runtime::inspect(context);
    if args.repair {
        findings.extend(repairer.repair_runtime(&runtime_findings));
        (update, runtime_findings) = runtime::inspect(context);
        runtime_findings.retain(|finding| !findings.contains(finding));
    }
    let (other_copies, copy_findings) = acc_setup::inspect_copies(&home);
    findings.extend([runtime_findings, copy_findings, client_findings].concat());

    let data = DoctorReport {
        workspace,
        runtime_root: context.layout.root.display().to_string(),
        adapters,
        update,
        other_copies,
        repaired: [repairer.repaired, client_repairs].concat(),
        remediation: findings.iter().map(ToString::to_string).collect(),
        findings,
    };
    let report = Report::new(&data, report::render(&data, error.is_some(), &home));
    Ok(report.with_error(error))
}

/// Inspects the clients, and with `--repair` repairs them and inspects them again.
fn check_clients(
    args: &Args,
    workspace: Option<&WorkspaceReport>,
    home: &Home,
    repairer: &mut Repairer,
) -> Result<Inspection, Error> {
    let (required, reachable) = match workspace {
        Some(found) => (found.required_adapters.clone(), found.reachable_adapters()),
        None => (Vec::new(), Vec::new()),
    };
    let inspector = Inspector::new(home)?;
    let mut inspection = inspector.inspect(&required, &reachable)?;
    if args.repair {
        repairer.repaired = acc_setup::repair(&inspection.findings, repairer.confirm, home)?;
        inspection = inspector.inspect(&required, &reachable)?;
    }
    for client in inspection.clients.iter_mut().filter(|client| client.wired) {
        client.bundle_version = Some(managed::version(repairer.context));
    }
    Ok(inspection)
}

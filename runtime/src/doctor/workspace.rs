//! Inspects the workspace for doctor: its store, its sessions, and the stores of other workspaces.

use acc_core::operations::Viewer;
use acc_core::{Error, Finding, Health, Host, Workspace};
use acc_launcher::Admission;

use super::report::{Activity, StoreReport, WorkspaceReport};
use crate::context::Context;

/// Returns the report, the findings, and an error if this workspace's store cannot be used.
pub(super) fn inspect(
    workspace: Workspace,
    context: &Context,
) -> (Option<WorkspaceReport>, Vec<Finding>, Option<Error>) {
    let host = context.host();
    let health = host.health(&workspace.id);
    let findings = check_other_stores(&host, &workspace);
    let mut report = WorkspaceReport {
        workspace_id: workspace.id.clone(),
        source: workspace.source,
        store: StoreReport {
            health,
            repaired: [],
        },
        activity: None,
        is_coordination_off: context.admission != Admission::Open,
        required_adapters: workspace.required_adapters().to_owned(),
    };
    let health = &report.store.health;
    if !health.healthy {
        let mut error = Error::data(causes(health));
        error.hint.clone_from(&health.next_step);
        return (Some(report), findings, Some(error));
    }
    if !report.is_coordination_off {
        let status = match host.open(workspace).status(&Viewer::Public, false) {
            Ok(status) => status,
            Err(error) => return (Some(report), findings, Some(error)),
        };
        report.activity = Some(Activity {
            headline: status.headline(),
            materialised: status.materialised,
            protection: status.protection,
            sessions: status.participants,
            delivery_bindings: status.delivery_bindings,
        });
    }
    (Some(report), findings, None)
}

fn check_other_stores(host: &Host<'_>, current: &Workspace) -> Vec<Finding> {
    // If the stores cannot be listed, the current one cannot be read either, and that is reported.
    let ids = host.workspace_ids().unwrap_or_default();
    let mut findings = Vec::new();
    for id in ids.iter().filter(|id| **id != current.id) {
        let health = host.health(id);
        if !health.healthy {
            let problem = format!("in another workspace, {}", causes(&health));
            let next_step = health.next_step.as_deref();
            let next_step = next_step.unwrap_or("run `acc doctor` in that workspace");
            findings.push(Finding::new("other_store", problem, next_step));
        }
    }
    findings
}

fn causes(health: &Health) -> String {
    [&*health.corrupt, &*health.blocked].concat().join("; ")
}

//! Doctor's section on the workspace: its store, and how mail reaches each session.

use acc_core::Error;
use acc_core::escape;
use acc_core::operations::Viewer;
use acc_core::{Host, Workspace};
use acc_launcher::Admission;
use serde_json::json;

use super::{Finding, Section};
use crate::context::Context;
use crate::printer::style::{BAD, NAME};

/// The section, and the failure that a store which cannot be used is. Such a store is left as it is.
pub(super) fn diagnose(workspace: Workspace, context: &Context) -> (Section, Option<Error>) {
    let host = context.host();
    let health = host.health(&workspace.id);
    let mut section = Section {
        data: json!({
            "workspaceId": workspace.id,
            "source": workspace.source,
            "store": {"healthy": health.healthy, "blocked": health.blocked, "corrupt": health.corrupt, "repaired": []},
        }),
        findings: other_stores(&host, &workspace),
        ..Section::default()
    };
    if !health.healthy {
        section.lines.push(format!("store {BAD}unusable{BAD:#}"));
        let mut failure = Error::data([health.corrupt, health.blocked].concat().join("; "));
        failure.hint = health.next_step;
        return (section, Some(failure));
    }
    // The runtime's own section says why admission is closed.
    if !matches!(context.admission, Admission::Open) {
        section
            .lines
            .push("store healthy; coordination is off".to_owned());
        return (section, None);
    }

    let status = match host.open(workspace).status(&Viewer::Public, false) {
        Ok(status) => status,
        Err(error) => return (section, Some(error.into())),
    };
    section
        .lines
        .push(format!("store healthy; {}", status.headline()));
    section
        .lines
        .extend(status.participants.iter().map(|session| {
            let (name, harness) = (&session.participant_id, escape::inline(&session.harness));
            let (route, reason) = (session.mail.route.describe(), session.mail.reason);
            format!(
                "  {NAME}{name}{NAME:#} ({harness}, {}) gets mail: {route}, {reason}",
                session.enforcement
            )
        }));
    section.data["materialised"] = json!(status.materialised);
    section.data["protection"] = json!(status.protection);
    section.data["sessions"] = json!(status.participants);
    section.data["deliveryBindings"] = json!(status.delivery_bindings);
    (section, None)
}

/// The stores of other workspaces that cannot be read. They do not hold this one up.
fn other_stores(host: &Host<'_>, current: &Workspace) -> Vec<Finding> {
    // What keeps the list from being read also keeps the current store from it, and is reported there.
    let mut ids = host.workspace_ids().unwrap_or_default();
    ids.retain(|id| *id != current.id);
    let healths = ids.iter().map(|id| host.health(id));
    healths
        .filter(|health| !health.healthy)
        .map(|health| {
            let causes = [health.corrupt, health.blocked].concat().join("; ");
            let next_step = health
                .next_step
                .unwrap_or_else(|| "run `acc doctor` in that workspace".to_owned());
            Finding::new(format!("in another workspace, {causes}"), next_step)
        })
        .collect()
}

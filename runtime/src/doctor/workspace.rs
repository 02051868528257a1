//! Doctor's section on the workspace: its store, and how mail reaches each session.

use acc_core::Workspace;
use acc_core::frame::escape;
use acc_core::requests::Viewer;
use acc_launcher::Admission;
use serde_json::json;

use super::Section;
use crate::context::Context;
use crate::failure::Failure;
use crate::host::Door;
use crate::printer::style::{BAD, NAME};

/// The section, and the failure that a store which cannot be used is. Such a store is left as it is.
pub(super) fn diagnose(workspace: Workspace, context: &Context) -> (Section, Option<Failure>) {
    let door = Door::new(context);
    let host = door.host();
    let health = host.health(&workspace.id);
    let mut section = Section {
        data: json!({
            "workspaceId": workspace.id,
            "source": workspace.source,
            "store": {"healthy": health.healthy, "blocked": health.blocked, "corrupt": health.corrupt, "repaired": []},
        }),
        ..Section::default()
    };
    if !health.healthy {
        section.lines.push(format!("store {BAD}unusable{BAD:#}"));
        let mut failure = Failure::data([health.corrupt, health.blocked].concat().join("; "));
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

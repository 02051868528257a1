//! Defines doctor's report. These structs are its JSON output, and its text is rendered from them.

use std::collections::BTreeMap;

use acc_core::delivery::DeliveryBinding;
use acc_core::id::WorkspaceId;
use acc_core::rules::SessionRow;
use acc_core::vocabulary::{Protection, Source};
use acc_core::{Finding, Health};
use acc_setup::{ClientReport, OtherCopy};
use acc_updater::{Holder, LastCheck, UpdatePolicy, Version};
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct DoctorReport {
    #[serde(flatten)]
    pub(super) workspace: Option<WorkspaceReport>,
    pub(super) runtime_root: String,
    /// This is `None` if the install record cannot be read.
    pub(super) adapters: Option<Vec<ClientReport>>,
    pub(super) update: RuntimeReport,
    pub(super) other_copies: Vec<OtherCopy>,
    pub(super) repaired: Vec<String>,
    /// The findings, as one line each.
    pub(super) remediation: Vec<String>,
    #[serde(skip)]
    pub(super) findings: Vec<Finding>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WorkspaceReport {
    pub(super) workspace_id: WorkspaceId,
    pub(super) source: Source,
    pub(super) store: StoreReport,
    /// This is `None` if the store cannot be read, or if coordination is off.
    #[serde(flatten)]
    pub(super) activity: Option<Activity>,
    #[serde(skip)]
    pub(super) is_coordination_off: bool,
    #[serde(skip)]
    pub(super) required_adapters: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct StoreReport {
    #[serde(flatten)]
    pub(super) health: Health,
    /// This list is always empty, because doctor never changes a store.
    pub(super) repaired: [String; 0],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Activity {
    #[serde(skip)]
    pub(super) headline: String,
    pub(super) materialised: bool,
    pub(super) protection: Protection,
    pub(super) sessions: Vec<SessionRow>,
    pub(super) delivery_bindings: Vec<DeliveryBinding>,
}

#[derive(Serialize)]
pub(super) struct RuntimeReport {
    pub(super) running: String,
    #[serde(flatten)]
    pub(super) phase: Phase,
}

#[derive(Serialize)]
#[serde(tag = "phase", rename_all = "snake_case")]
pub(super) enum Phase {
    Unknown,
    NotInstalled,
    Activating(Installed),
    Ready(Installed),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Installed {
    pub(super) active: Option<String>,
    pub(super) previous: Option<String>,
    /// The version that is waiting to be activated, or else the one that is being activated.
    pub(super) pending: Option<String>,
    pub(super) package: Option<String>,
    pub(super) auto: bool,
    pub(super) pin: Option<Version>,
    pub(super) wait_for_idle: bool,
    pub(super) latest: Option<Version>,
    pub(super) last_check: Option<LastCheck>,
    pub(super) holders: Vec<Holder>,
    pub(super) generations: Vec<GenerationReport>,
    #[serde(skip)]
    pub(super) waiting: Option<String>,
    #[serde(skip)]
    pub(super) policy: UpdatePolicy,
}

#[derive(Serialize)]
pub(super) struct GenerationReport {
    pub(super) id: String,
    pub(super) intact: bool,
    /// The SHA-256 that each file had when it was installed.
    pub(super) files: Option<BTreeMap<String, String>>,
}

impl WorkspaceReport {
    /// Lists the adapters that have a session which can be woken now.
    pub(super) fn reachable_adapters(&self) -> Vec<&str> {
        let bindings = self.activity.iter().flat_map(|all| &all.delivery_bindings);
        let reachable = bindings.filter(|binding| binding.reachable);
        reachable.map(|each| each.adapter_id.as_str()).collect()
    }
}

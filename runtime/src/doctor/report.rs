//! Puts the parts of doctor's report together, and renders it as text.

use acc_adapters::{Capability, EvidenceLevel};
use acc_core::failure::HookFailure;
use acc_core::{Finding, escape, text};
use acc_setup::{ClientReport, Home, OtherCopy};
use serde::Serialize;

use super::runtime::{Phase, RuntimeReport};
use super::workspace::WorkspaceReport;
use crate::managed::{holder_line, policy_line};
use crate::printer::style::{BAD, FAINT, GOOD, NAME, STRONG, WARNING};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct DoctorReport {
    #[serde(flatten)]
    pub(super) workspace: Option<WorkspaceReport>,
    pub(super) runtime_root: String,
    /// This is `None` if setup's record of the installations cannot be read.
    pub(super) adapters: Option<Vec<ClientReport>>,
    pub(super) update: RuntimeReport,
    /// These are other copies of `acc`, found on `PATH` or in the clients' MCP settings.
    pub(super) other_copies: Vec<OtherCopy>,
    pub(super) hook_failures: Vec<HookFailure>,
    pub(super) repaired: Vec<String>,
    /// The findings, as one line each.
    pub(super) remediation: Vec<String>,
    #[serde(skip)]
    pub(super) findings: Vec<Finding>,
}

pub(super) fn render(report: &DoctorReport, has_error: bool, home: &Home) -> String {
    let (copies, clients) = (report.other_copies.iter(), report.adapters.iter().flatten());
    let mut repairs = Vec::new();
    for line in &report.repaired {
        repairs.push(format!("{GOOD}repaired:{GOOD:#} {}", home.shorten(line)));
    }
    let mut paragraphs = vec![
        workspace(report),
        runtime(&report.update.phase),
        copies.map(|each| other_copy(each, home)).collect(),
        clients.flat_map(|each| client(each, home)).collect(),
        repairs,
    ];
    if !report.findings.is_empty() {
        paragraphs.push(findings(&report.findings, home));
    } else if !has_error {
        paragraphs.push(vec![format!("{GOOD}Nothing is wrong{GOOD:#}")]);
    }
    paragraphs.retain(|lines| !lines.is_empty());
    let paragraphs: Vec<_> = paragraphs.iter().map(|lines| lines.join("\n")).collect();
    paragraphs.join("\n\n")
}

fn workspace(report: &DoctorReport) -> Vec<String> {
    let Some(workspace) = &report.workspace else {
        return Vec::new();
    };
    let mut headline = match &workspace.activity {
        Some(activity) => format!("store healthy; {}", activity.headline),
        None if !workspace.store.health.healthy => format!("store {BAD}unusable{BAD:#}"),
        None if workspace.is_coordination_off => "store healthy; coordination is off".to_owned(),
        None => return Vec::new(),
    };
    if let Some(clients) = &report.adapters {
        let installed = clients.iter().filter(|client| client.installed).count();
        let total = clients.len();
        headline = format!("{headline}; {installed} of {total} adapters installed");
    }
    let mut lines = vec![headline];
    for session in workspace.activity.iter().flat_map(|all| &all.sessions) {
        let (name, client) = (&session.participant_id, escape::inline(&session.harness));
        let (route, reason) = (session.mail.route.describe(), session.mail.reason);
        let who = format!("{NAME}{name}{NAME:#} ({client}, {})", session.enforcement);
        lines.push(format!("  {who} gets mail: {route}, {reason}"));
    }
    lines
}

fn runtime(phase: &Phase) -> Vec<String> {
    let (state, runtime) = match phase {
        Phase::Unknown => return Vec::new(),
        Phase::NotInstalled => {
            return vec!["The runtime is not installed; `acc install` does that".to_owned()];
        }
        Phase::Activating(runtime) => ("activating", runtime),
        Phase::Ready(runtime) => ("ready", runtime),
    };
    let mut versions = Vec::new();
    versions.extend(runtime.active.iter().map(|it| format!("active {it}, ")));
    versions.extend(runtime.previous.iter().map(|it| format!("previous {it}, ")));
    versions.extend(runtime.waiting.iter().map(|it| format!("pending {it}, ")));
    let mut lines = vec![format!("Runtime: {}{state}", versions.concat())];
    if let Some(package) = &runtime.package {
        lines.push(format!("Updates come from `{}`", text::one_line(package)));
        lines.push(policy_line(&runtime.policy));
    } else {
        lines.push("Built from source, so it looks for no updates".to_owned());
    }
    if let Some(check) = &runtime.last_check {
        let time = text::one_line(&check.at);
        lines.push(match &check.latest {
            Some(latest) => format!("Last check: {time}; latest {latest}"),
            None => format!("Last check: {time}"),
        });
    }
    for holder in &runtime.holders {
        lines.push(format!("In use by {}", holder_line(holder)));
    }
    lines
}

fn other_copy(copy: &OtherCopy, home: &Home) -> String {
    let path = home.shorten(&copy.path);
    if copy.is_launcher {
        return format!("another acc on PATH: {path}, which starts the active runtime");
    }
    format!("another acc on PATH: {path}, which is not this installation's")
}

fn client(client: &ClientReport, home: &Home) -> Vec<String> {
    let (name, command) = (client.display_name, client.command);
    let roots: Vec<_> = client.roots.iter().map(|root| home.show(root)).collect();
    let roots = roots.join(", ");
    let state = match (client.installed, client.present) {
        (false, false) => return vec![format!("{FAINT}{name}: not found{FAINT:#}")],
        (false, true) => "not installed".to_owned(),
        (true, true) => format!("installed in {roots}"),
        (true, false) => format!("installed in {roots}; `{command}` is not on PATH"),
    };
    let version = match &client.version {
        Some(version) => format!(" {version}"),
        None if client.present => " (version unknown)".to_owned(),
        None => String::new(),
    };
    let mail = evidence(client, Capability::NextTurn, "sessions poll `acc inbox`");
    let guard = evidence(client, Capability::BeforeWrite, "sessions are advisory");
    vec![
        format!("{STRONG}{name}{STRONG:#}{version}: {state}"),
        format!("  mail in the next turn: {mail}; guard: {guard}"),
        format!("  live delivery: {}", client.delivery_diagnostic),
    ]
}

/// Says whether this version of the client passed a capability's test (`certified`), or an older version or
/// another platform did (`inherited`). If neither did, it says what happens without the capability.
fn evidence(client: &ClientReport, capability: Capability, without_it: &str) -> String {
    match client.capabilities.standing(capability) {
        _ if client.hooks_off => "off (its hooks do not run)".to_owned(),
        EvidenceLevel::Certified => "certified".to_owned(),
        EvidenceLevel::Inherited => "inherited".to_owned(),
        EvidenceLevel::None => format!("none ({without_it})"),
    }
}

fn findings(findings: &[Finding], home: &Home) -> Vec<String> {
    let count = text::count(findings.len(), "finding", "findings");
    let mut lines = vec![format!("{STRONG}{count}{STRONG:#}")];
    for finding in findings {
        let problem = home.shorten(&finding.problem);
        let next_step = home.shorten(&finding.next_step);
        lines.push(format!("{WARNING}-{WARNING:#} {problem}"));
        lines.push(format!("  {NAME}next:{NAME:#} {next_step}"));
    }
    lines
}

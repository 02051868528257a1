//! Doctor's section on the clients: what each can do, and whether `acc` is wired into it.

use acc_adapters::{Adapter, Capabilities, Capability, Standing, programs_on_path};
use acc_core::Error;
use acc_core::delivery::WakePolicy;
use acc_installer::{FileChange, Note};
use serde_json::{Value, json};

use super::files::{self, describe};
use super::{Finding, Mode, Section};
use crate::context::Context;
use crate::managed;
use crate::printer::style::{FAINT, STRONG};
use crate::setup::{self, Detected, Eligibility, Goal, Home, Outcome, Reconciliation, Record};

/// The capabilities that a person would miss, and what is lost without each.
const NOTICEABLE: [(Capability, &str, &str); 2] = [
    (
        Capability::NextTurn,
        "mail in the next turn",
        "sessions poll `acc inbox`",
    ),
    (Capability::BeforeWrite, "guard", "sessions are advisory"),
];

/// Fails only if the install record cannot be read or written. `required` lists the adapters that
/// the workspace asks for, and `reachable` those with a session that can be woken now.
pub(super) fn diagnose(
    mode: Mode,
    required: &[String],
    reachable: &[&str],
    home: &Home,
    context: &Context,
) -> Result<Section, Error> {
    let mut section = Section::default();
    let detected = setup::detect(
        acc_adapters::ALL,
        &Record::read(context)?,
        &context.environment,
    );
    if let Mode::Repair { confirm } = mode {
        section.repaired = files::repair(confirm, home, context)?;
    }

    let mut record = Record::read(context)?;
    let positions =
        record.positions(|install| home.covers(&install.home) && install.adapter().is_some());
    let check = Reconciliation::new(Goal::Wired, true, context);
    let outcomes = check.run(&mut record, &positions)?;
    section.findings = files::check_own(&outcomes, home, context);

    let mut rows = Vec::new();
    for (adapter, found) in acc_adapters::ALL.iter().copied().zip(&detected) {
        let id = adapter.profile().id;
        let client = Client {
            adapter,
            found,
            outcomes: outcomes
                .iter()
                .filter(|outcome| outcome.install.adapter_id == id)
                .collect(),
            record: &record,
            home,
            context,
        };
        let findings = client.findings();
        section.lines.extend(client.lines());
        rows.push(client.row(&findings, reachable.contains(&id)));
        section
            .findings
            .extend(findings.into_iter().map(|finding| Finding {
                problem: format!("{}: {}", adapter.profile().name, finding.problem),
                ..finding
            }));
    }
    for id in required.iter().filter(|id| {
        outcomes
            .iter()
            .all(|outcome| outcome.install.adapter_id != **id)
    }) {
        let next_step = match acc_adapters::find(id) {
            Some(_) => format!("run `acc install --adapter {id}`"),
            None => "there is no such adapter: correct `requiredAdapters`".to_owned(),
        };
        section.findings.push(Finding::new(
            format!("this workspace requires `{id}`, which is not installed"),
            next_step,
        ));
    }
    section.data = rows.into();
    Ok(section)
}

/// One client, with every installation of it.
struct Client<'a> {
    adapter: &'static Adapter,
    found: &'a Detected,
    outcomes: Vec<&'a Outcome>,
    record: &'a Record,
    home: &'a Home,
    context: &'a Context,
}

impl Client<'_> {
    fn findings(&self) -> Vec<Finding> {
        let profile = self.adapter.profile();
        let install = format!("run `acc install --adapter {}`", profile.id);
        let mut findings = Vec::new();
        let root = self.home.root_of(self.adapter);
        if self.found.program.is_some()
            && !self
                .outcomes
                .iter()
                .any(|outcome| outcome.install.is_at(&root))
        {
            findings.push(Finding::new(
                format!("acc is not installed in `{}`", root.display()),
                &install,
            ));
        }
        for outcome in &self.outcomes {
            findings.extend(files::check(outcome, self.context));
            if let Ok(site) = outcome.install.site(self.record, self.context) {
                // A file that stops the plan has been named already.
                let broken = outcome
                    .failure()
                    .map(|failure| failure.paths)
                    .unwrap_or_default();
                let advice = self.adapter.findings(&site).into_iter();
                let advice = advice
                    .filter(|advice| !broken.iter().any(|path| advice.problem.contains(path)));
                findings
                    .extend(advice.map(|advice| Finding::new(advice.problem, advice.next_step)));
            }
        }

        let consent = self.record.consent(profile.id);
        let shim = self.context.layout.shims().join(profile.command);
        match self.eligibility() {
            _ if consent.policy == WakePolicy::Off => {}
            Eligibility::Degraded(_, reason) => findings.push(Finding::new(
                format!("live delivery is on, but {reason}"),
                format!("change that, or {install} with `--delivery off`"),
            )),
            _ if consent.route != setup::Route::Channel => {}
            _ if consent.shell_files.is_empty() => findings.push(Finding::new(
                "the channel route was chosen before it could be set up",
                format!("{install} with `--route channel`"),
            )),
            _ if programs_on_path(profile.command, &self.context.environment).next()
                != Some(shim) =>
            {
                findings.push(Finding::new(
                    format!("the shim is not the first `{}` on PATH, so sessions start without the channel", profile.command),
                    "open a new terminal; if it is the same there, move acc's block to the end of your shell's start-up file",
                ));
            }
            _ => {}
        }
        findings
    }

    fn lines(&self) -> Vec<String> {
        let profile = self.adapter.profile();
        let is_present = self.found.program.is_some();
        let version = match self.version() {
            Some(version) => format!(" {version}"),
            None if is_present => " (version unknown)".to_owned(),
            None => String::new(),
        };
        let roots: Vec<_> = self
            .outcomes
            .iter()
            .map(|outcome| self.home.show(&outcome.install.root))
            .collect();
        let state = match (roots.is_empty(), is_present) {
            (true, false) => return vec![format!("{FAINT}{}: not found{FAINT:#}", profile.name)],
            (true, true) => "not installed".to_owned(),
            (false, true) => format!("installed in {}", roots.join(", ")),
            (false, false) => format!(
                "installed in {}; `{}` is not on PATH",
                roots.join(", "),
                profile.command
            ),
        };
        let capabilities = self.capabilities();
        let standings =
            NOTICEABLE.map(
                |(capability, name, loss)| match capabilities.standing(capability) {
                    Standing::Certified => format!("{name}: certified"),
                    Standing::Inherited => format!("{name}: inherited"),
                    Standing::None => format!("{name}: none ({loss})"),
                },
            );
        vec![
            format!("{STRONG}{}{STRONG:#}{version}: {state}", profile.name),
            format!("  {}", standings.join("; ")),
            format!("  live delivery: {}", self.delivery()),
        ]
    }

    fn row(&self, findings: &[Finding], is_reachable: bool) -> Value {
        let profile = self.adapter.profile();
        let results = || self.outcomes.iter().map(|outcome| &outcome.result);
        let steps = || results().flatten().flat_map(|work| &work.steps);
        let paths = |is_listed: fn(&&FileChange) -> bool| {
            steps()
                .filter(is_listed)
                .map(|step| step.path.to_string_lossy())
                .collect::<Vec<_>>()
        };
        let (consent, eligibility) = (self.record.consent(profile.id), self.eligibility());
        let is_on = eligibility.effective(&consent) != WakePolicy::Off;
        let (standing, runtime, reason) = match eligibility {
            Eligibility::Eligible if is_on && is_reachable => ("eligible", "active", None),
            Eligibility::Eligible => ("eligible", if is_on { "waiting" } else { "inactive" }, None),
            Eligibility::Unsupported => (
                "unsupported",
                "unsupported",
                Some("native_delivery_unsupported"),
            ),
            Eligibility::Degraded(code, _) => ("degraded", "degraded", Some(code)),
        };
        let next_steps: Vec<_> = findings.iter().map(|finding| &finding.next_step).collect();
        let is_wired = !self.outcomes.is_empty()
            && results().all(Result::is_ok)
            && !steps().any(FileChange::is_needed);
        json!({
            "adapterId": profile.id,
            "displayName": profile.name,
            "present": self.found.program.is_some(),
            "version": self.version(),
            "versionOutput": self.version(),
            "installed": !self.outcomes.is_empty(),
            "wired": is_wired,
            // Our files carry no version: either they are what this one writes, or `owned` lists them.
            "bundleVersion": is_wired.then(|| managed::version(self.context)),
            "stale": null,
            "diagnostics": findings.iter().map(|finding| &finding.problem).collect::<Vec<_>>(),
            "needsAction": next_steps,
            "capabilities": self.capabilities(),
            "deliveryDiagnostic": self.delivery(),
            "error": results().find_map(|result| result.as_ref().err()).map(ToString::to_string),
            "owned": {
                "modified": paths(|step| matches!(step.note, Some(Note::Edited | Note::Restored(_)))),
                "missing": paths(|step| step.is_needed() && step.note.is_none()),
                "intact": steps().filter(|step| describe(step).is_none()).count(),
            },
            "remediation": findings.iter().map(ToString::to_string).collect::<Vec<_>>(),
            "nativeDelivery": {
                "eligibility": standing,
                "configured": consent.policy != WakePolicy::Off,
                "policy": consent.policy,
                "route": consent.route,
                "runtime": runtime,
                "modes": Vec::from_iter(is_on.then_some("livePush")),
                "reasonCode": reason,
            },
        })
    }

    fn version(&self) -> Option<&semver::Version> {
        let recorded = || self.outcomes.first()?.install.client.version.as_ref();
        self.found.version.as_ref().or_else(recorded)
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::of(
            self.adapter.profile(),
            self.version(),
            &self.context.environment,
        )
    }

    fn eligibility(&self) -> Eligibility {
        let consent = self.record.consent(self.adapter.profile().id);
        Eligibility::of(self.adapter, self.version(), &consent, self.context)
    }

    fn delivery(&self) -> String {
        let id = self.adapter.profile().id;
        self.eligibility().explain(id, &self.record.consent(id))
    }
}

//! The part of a report that is about one installation.

use std::path::{Path, PathBuf};

use acc_adapters::ALLOWED_COMMANDS;
use acc_core::delivery::WakePolicy;
use acc_core::text;
use acc_installer::{Content, FileChange, Note};
use fs_err as fs;
use serde_json::{Value, json};

use super::line::Line;
use super::{Action, Summary, texts};
use crate::printer::style::{FAINT, STRONG};
use crate::setup::reconcile::Work;
use crate::setup::{Eligibility, Outcome, Record};

/// What is said about one installation that had no problem.
pub(super) struct Operation<'a> {
    pub(super) outcome: &'a Outcome,
    work: &'a Work,
    changes: Vec<Line>,
    remarks: Vec<Line>,
    pub(super) next_steps: Vec<String>,
    policy: WakePolicy,
    effective_policy: WakePolicy,
}

impl<'a> Operation<'a> {
    pub(super) fn new(
        outcome: &'a Outcome,
        work: &'a Work,
        record: &Record,
        summary: &Summary,
    ) -> Self {
        let (install, home, context) = (&outcome.install, summary.home, summary.context);
        let consent = record.consent(&install.adapter_id);
        let steps = &work.steps;
        let mut operation = Self {
            outcome,
            work,
            changes: steps
                .iter()
                .filter_map(|step| summary.step_line(step))
                .collect(),
            remarks: Vec::new(),
            next_steps: Vec::new(),
            policy: consent.policy,
            effective_policy: WakePolicy::Off,
        };
        let mut remark = |label, text: String| operation.remarks.push(Line::new(label, text));

        let kept = &work.directories.kept;
        let is_innermost =
            |directory: &&PathBuf| kept.iter().all(|other| other.parent() != Some(directory));
        for directory in kept.iter().filter(is_innermost) {
            remark(
                "kept",
                format!("{} (it holds {})", home.show(directory), listing(directory)),
            );
        }
        let (Action::Install, Some(adapter), Ok(site)) = (
            summary.action,
            install.adapter(),
            install.site(record, context),
        ) else {
            for placeholder in &work.placeholders {
                let (path, at) = (home.show(&placeholder.path), placeholder.at.join("."));
                remark(
                    "kept",
                    format!("{path} (an empty group in `{at}` keeps your hooks after it trusted)"),
                );
            }
            return operation;
        };

        if !work.wiring.allow_rules.is_empty() {
            let commands = ALLOWED_COMMANDS.join(", ");
            remark(
                "allows",
                format!(
                    "{} without asking, for: {commands}",
                    home.show(&install.command)
                ),
            );
        }
        if work.wiring.opens_sandbox {
            remark(
                "allows",
                format!("its sandbox to write {}", home.shorten(&site.workspaces)),
            );
        }
        let eligibility =
            Eligibility::of(adapter, install.client.version.as_ref(), &consent, context);
        remark(
            "delivery",
            eligibility.explain(&install.adapter_id, &consent),
        );
        operation.effective_policy = eligibility.effective(&consent);

        let has_changed = |path: &PathBuf| {
            steps
                .iter()
                .any(|step| step.is_needed() && step.path == *path)
        };
        if consent.shell_files.iter().any(has_changed) {
            operation
                .next_steps
                .push("open a new terminal, so that its PATH has the shim".to_owned());
        }
        if steps.iter().any(FileChange::is_needed) {
            operation
                .next_steps
                .push("restart the sessions that are open".to_owned());
        }
        let advice = adapter.findings(&site).into_iter();
        operation
            .next_steps
            .extend(advice.map(|each| format!("{}; {}", each.problem, each.next_step)));
        operation
    }

    pub(super) fn text(&self) -> String {
        let install = &self.outcome.install;
        let version = install
            .client
            .version
            .iter()
            .map(|version| format!(" {version}"));
        let mut lines = vec![format!(
            "{STRONG}{}{STRONG:#}{}",
            install.name(),
            version.collect::<String>()
        )];
        if self.changes.is_empty() {
            lines.push(format!("  {FAINT}no change{FAINT:#}"));
        }
        lines.extend(self.changes.iter().chain(&self.remarks).map(Line::render));
        lines.join("\n")
    }

    pub(super) fn data(&self, summary: &Summary) -> Value {
        let (install, steps) = (&self.outcome.install, &self.work.steps);
        let paths = |is_listed: fn(&&FileChange) -> bool| {
            texts(steps.iter().filter(is_listed).map(|step| &step.path))
        };
        let plain = |lines: &[Line]| {
            lines
                .iter()
                .map(|line| format!("{} {}", line.label, line.text))
                .collect::<Vec<_>>()
        };
        let artifacts = steps
            .iter()
            .map(|step| json!({"path": step.path.to_string_lossy(), "kind": step.kind}));
        let mut data = json!({
            "adapterId": install.adapter_id,
            "displayName": install.name(),
            "action": summary.action,
            "clientVersion": install.client.version,
            "clientPresent": install.client.program.as_ref().is_some_and(|program| program.exists()),
            "alreadyInstalled": self.outcome.was_installed,
            "livePolicy": self.policy,
            "effectiveLivePolicy": self.effective_policy,
            "artifacts": artifacts.collect::<Vec<_>>(),
            "summary": plain(&self.changes),
            "applied": !summary.dry_run,
            "changes": paths(|step| step.is_needed()),
            "kept": paths(|step| matches!(step.note, Some(Note::Edited | Note::Taken))),
            "allowRules": self.work.wiring.allow_rules,
            "diagnostics": plain(&self.remarks),
            "needsAction": self.next_steps,
        });
        if summary.dry_run {
            let diffs = self
                .changes
                .iter()
                .filter_map(|line| Some((&line.text, line.diff.as_deref()?)));
            data["diffs"] = diffs.collect();
        }
        if summary.action == Action::Uninstall {
            let directories = &self.work.directories;
            data["removed"] = json!(paths(
                |step| step.is_needed() && step.after == Content::Absent
            ));
            data["removedDirectories"] = json!(texts(&directories.removed));
            data["keptDirectories"] = json!(texts(&directories.kept));
            data["missingDirectories"] = json!(texts(&directories.missing));
        }
        data
    }
}

/// The first few names in a directory.
fn listing(directory: &Path) -> String {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .map(|entry| entry.file_name().display().to_string())
        .collect();
    names.sort();
    text::shorten(&text::one_line(&names.join(", ")), 80).into_owned()
}

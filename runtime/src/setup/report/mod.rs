//! What `acc install` and `acc uninstall` print.

mod line;
mod operation;

use std::collections::BTreeMap;
use std::path::PathBuf;

use acc_core::Error as Failure;
use acc_core::text;
use acc_installer::{Error, FileChange};
use serde::Serialize;
use serde_json::{Value, json};

use super::reconcile::Problem;
use super::{Home, Outcome, Record};
use crate::context::Context;
use crate::printer::Report;
use crate::printer::style::{BAD, FAINT, STRONG};
use crate::product;

use line::Line;
use operation::Operation;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Action {
    Install,
    Uninstall,
}

/// Gathers what a command did.
pub(super) struct Summary<'a> {
    action: Action,
    dry_run: bool,
    home: &'a Home,
    context: &'a Context,
    skipped: Vec<(&'static str, String)>,
    pub(super) runtime: Option<Report>,
    pub(super) link: Option<Result<FileChange, Error>>,
    pub(super) asked: Vec<&'static str>,
    pub(super) purged: Vec<PathBuf>,
    pub(super) leaves_only_the_runtime: bool,
    pub(super) next_steps: Vec<String>,
}

impl<'a> Summary<'a> {
    pub(super) fn new(action: Action, dry_run: bool, home: &'a Home, context: &'a Context) -> Self {
        Self {
            action,
            dry_run,
            home,
            context,
            skipped: Vec::new(),
            runtime: None,
            link: None,
            asked: Vec::new(),
            purged: Vec::new(),
            leaves_only_the_runtime: false,
            next_steps: Vec::new(),
        }
    }

    pub(super) fn skip(&mut self, adapter_id: &'static str, reason: String) {
        self.skipped.push((adapter_id, reason));
    }

    /// The report, as a failure if any client had a problem.
    pub(super) fn finish(self, outcomes: &[Outcome], record: &Record) -> Result<Report, Failure> {
        let done = outcomes
            .iter()
            .filter_map(|outcome| Some((outcome, outcome.result.as_ref().ok()?)));
        let operations: Vec<_> = done
            .map(|(outcome, work)| Operation::new(outcome, work, record, &self))
            .collect();
        let report = Report::new(
            self.data(&operations, outcomes, record),
            self.text(&operations, outcomes),
        );

        let problems = outcomes.iter().filter_map(|outcome| {
            Some((&outcome.install.adapter_id, outcome.result.as_ref().err()?))
        });
        let (messages, mut steps): (Vec<_>, Vec<_>) = problems
            .map(|(id, problem)| {
                (
                    self.home.shorten(&format!("{id}: {problem}")),
                    problem.next_step(),
                )
            })
            .unzip();
        steps.dedup();
        if messages.is_empty() {
            return Ok(report);
        }
        let hint = format!("{}, then run this again", steps.join("; "));
        Ok(report.failing_with(Failure::data(messages.join("; ")).hint(hint)))
    }

    fn data(&self, operations: &[Operation], outcomes: &[Outcome], record: &Record) -> Value {
        let operations: Vec<_> = operations.iter().map(|each| each.data(self)).collect();
        let skipped: Vec<_> = self
            .skipped
            .iter()
            .map(|(id, reason)| json!({"adapterId": id, "reason": reason}))
            .collect();
        let failed = outcomes.iter().filter_map(|outcome| {
            let mut failure = json!(outcome.failure()?);
            failure["byHand"] = json!(outcome.result.as_ref().err()?.by_hand());
            Some(failure)
        });
        let ids = outcomes.iter().map(|outcome| &outcome.install.adapter_id);
        let mut data = json!({
            "action": self.action,
            "dryRun": self.dry_run,
            "operations": operations,
            "skipped": skipped,
            "failed": failed.collect::<Vec<_>>(),
            "plan": {"schemaVersion": 1, "action": self.action, "operations": operations, "skipped": skipped},
            "dataHome": self.context.layout.data_home().to_string_lossy(),
            "deliveryByAdapter": ids.map(|id| (id, record.consent(id).policy)).collect::<BTreeMap<_, _>>(),
            "needsAction": self.next_steps,
        });
        if !self.dry_run {
            data["asked"] = json!(self.asked);
        }
        match &self.runtime {
            Some(runtime) => data["runtime"] = runtime.data.clone(),
            None => data["purged"] = json!(texts(&self.purged)),
        }
        data
    }

    fn text(&self, operations: &[Operation], outcomes: &[Outcome]) -> String {
        let count = text::count(operations.len(), "adapter", "adapters");
        let mut paragraphs = vec![match (self.action, self.dry_run) {
            (Action::Install, false) => format!("installed {count}"),
            (Action::Install, true) => format!("would install: {count}"),
            (Action::Uninstall, false) => format!("uninstalled {count}"),
            (Action::Uninstall, true) => format!("would uninstall: {count}"),
        }];
        paragraphs.retain(|_| {
            !outcomes.is_empty() || (self.action == Action::Uninstall && self.purged.is_empty())
        });
        let runtime = self
            .runtime
            .iter()
            .map(|runtime| runtime.text.trim_end().to_owned());
        let own: Vec<_> = runtime
            .chain(self.own_lines().iter().map(Line::render))
            .collect();
        paragraphs.push(own.join("\n"));
        paragraphs.extend(operations.iter().map(Operation::text));
        paragraphs.extend(
            outcomes
                .iter()
                .filter_map(|outcome| self.by_hand(outcome.result.as_ref().err()?)),
        );

        let skips = self
            .skipped
            .iter()
            .map(|(id, reason)| format!("{FAINT}skip {id}: {reason}{FAINT:#}"));
        paragraphs.push(skips.collect::<Vec<_>>().join("\n"));
        if self.action == Action::Install && outcomes.is_empty() {
            let server = json!({"mcpServers": {"acc": {"command": self.context.layout.entry_point(product::MCP).to_string_lossy()}}});
            paragraphs.push(format!(
                "No client was found. `--adapter` installs into one anyway, and any MCP client can use `acc-mcp`:\n  {}",
                text::one_line(&server.to_string())
            ));
        }

        if self.leaves_only_the_runtime {
            paragraphs.push(format!(
                "The runtime and the messages stay in {}; `acc uninstall --purge` deletes them",
                self.home.show(&self.context.layout.root())
            ));
        }

        let steps: Vec<_> = client_steps(operations)
            .chain(self.next_steps.clone())
            .map(|step| format!("\n  - {}", self.home.shorten(&step)))
            .collect();
        if !steps.is_empty() {
            paragraphs.push(format!(
                "{STRONG}Left for you to do{STRONG:#}{}",
                steps.concat()
            ));
        }
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        paragraphs.join("\n\n")
    }

    /// The lines about `acc` itself.
    fn own_lines(&self) -> Vec<Line> {
        let link = self.link.as_ref().and_then(|link| match link {
            Ok(step) => self.step_line(step),
            Err(error) => Some(Line::new("no link", self.home.shorten(&error.to_string()))),
        });
        let purged = self
            .purged
            .iter()
            .map(|path| Line::new(self.tense("remove", "removed"), self.home.show(path)));
        link.into_iter().chain(purged).collect()
    }

    fn by_hand(&self, problem: &Problem) -> Option<String> {
        let (Problem::File(error), Some(lines)) = (problem, problem.by_hand()) else {
            return None;
        };
        let verb = if self.action == Action::Install {
            "Add these to"
        } else {
            "Remove these from"
        };
        let path = self.home.show(&error.path);
        Some(format!(
            "{BAD}{verb} `{path}` by hand, if acc cannot:{BAD:#}\n{}",
            text::visible(lines.trim_end())
        ))
    }
}

/// Each of the clients' next steps once, after the names of those that it is for.
fn client_steps(operations: &[Operation]) -> impl Iterator<Item = String> {
    let mut steps: Vec<(&str, Vec<&str>)> = Vec::new();
    for operation in operations {
        let name = operation.outcome.install.name();
        for step in &operation.next_steps {
            match steps.iter_mut().find(|(known, _)| known == step) {
                Some((_, names)) if names.contains(&name) => {}
                Some((_, names)) => names.push(name),
                None => steps.push((step, vec![name])),
            }
        }
    }
    steps
        .into_iter()
        .map(|(step, names)| format!("{}: {step}", names.join(", ")))
}

fn texts<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<String> {
    paths
        .into_iter()
        .map(|path| path.display().to_string())
        .collect()
}

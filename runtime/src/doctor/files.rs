//! The installed files against their record. A check is a plan that is not applied, and a repair
//! is that plan applied.

use std::path::Path;

use acc_core::Error;
use acc_installer::{Content, FileChange, Kind, Note};

use super::Finding;
use crate::context::Context;
use crate::setup::{Goal, Home, Install, Link, Outcome, Reconciliation, Record};
use crate::{managed, product};

const REPAIR: &str = "run `acc doctor --repair`";

/// What is wrong with the files of one installation.
pub(super) fn check(outcome: &Outcome, context: &Context) -> Vec<Finding> {
    let install = &outcome.install;
    if !install.root.exists() {
        let id = &install.adapter_id;
        return vec![Finding::new(
            format!(
                "`{}` is gone, and acc's files with it",
                install.root.display()
            ),
            format!(
                "run `acc install --adapter {id}` if you still use the client, or else `acc uninstall --adapter {id}`"
            ),
        )];
    }
    let mut findings = match &outcome.result {
        Ok(work) => work.steps.iter().filter_map(describe).collect(),
        Err(problem) => vec![Finding::new(
            problem.to_string(),
            format!("{}, then {REPAIR}", problem.next_step()),
        )],
    };
    if !runs_acc(install, context) {
        let problem = format!(
            "the skill and the allow rules name `{}`, which is not acc",
            install.command.display()
        );
        findings.push(Finding::new(problem, REPAIR));
    }
    findings
}

/// What is wrong with the files that all installations share.
pub(super) fn check_own(outcomes: &[Outcome], home: &Home, context: &Context) -> Vec<Finding> {
    if outcomes.is_empty() {
        return Vec::new();
    }
    let (layout, link) = (&context.layout, Link::new(&home.path, context));
    let mut findings = Vec::new();
    let mut report = |path: &Path, state: &str, next_step: &str| {
        findings.push(Finding::new(
            format!("`{}` {state}", path.display()),
            next_step,
        ));
    };
    if !layout.runtime().exists() {
        report(
            &layout.runtime(),
            "is missing, so no hook runs",
            "run `acc install`",
        );
    }
    if link.create(true).is_ok_and(|step| step.is_needed()) {
        report(link.path(), "is missing", REPAIR);
    }
    if !layout.workspaces().exists() {
        report(&layout.workspaces(), "is missing", REPAIR);
    }
    for directory in [layout.workspaces(), layout.bindings()] {
        let is_usable = directory.is_dir() && acc_platform::files::is_writable(&directory);
        if directory.exists() && !is_usable {
            let state = "is not a writable directory, so no session can join";
            report(&directory, state, "make it writable, or move it away");
        }
    }
    findings
}

/// What is wrong with one file, if anything is.
pub(super) fn describe(step: &FileChange) -> Option<Finding> {
    let (state, next_step) = match (&step.note, step.kind) {
        (Some(Note::Taken), _) => (
            "is not acc's, so the model may not know the commands",
            "move it away, then run `acc doctor --repair`",
        ),
        (Some(Note::Edited), Kind::Merge) => (
            "has an entry of acc's that was changed, and repair cannot tell your part from its own",
            "if that was not meant, delete the entry and run `acc doctor --repair`",
        ),
        (Some(Note::Edited), _) => (
            "was edited",
            "if that was not meant, run `acc doctor --repair --yes`, which saves a copy",
        ),
        (Some(Note::Restored(_)), _) => ("is damaged", REPAIR),
        (None, _) if !step.is_needed() => return None,
        (None, _) if step.before == Content::Absent => ("is missing", REPAIR),
        (None, Kind::Merge) => ("lacks entries of acc's", REPAIR),
        (None, _) if step.before.bytes() == step.after.bytes() => {
            ("has lost its permissions", REPAIR)
        }
        (None, _) => ("is out of date", REPAIR),
    };
    Some(Finding::new(
        format!("`{}` {state}", step.path.display()),
        next_step,
    ))
}

/// Restores what is ours and missing or damaged, and with consent what was edited.
pub(super) fn repair(
    confirm: &dyn Fn(&str) -> bool,
    home: &Home,
    context: &Context,
) -> Result<Vec<String>, Error> {
    let is_repairable = |install: &Install| home.covers(&install.home) && install.is_current();
    let mut known = Record::read(context)?;
    let positions = known.positions(is_repairable);
    if positions.is_empty() {
        return Ok(Vec::new());
    }
    managed::check_owner(Some(&home.path), context)?;
    let found = Reconciliation::new(Goal::Wired, true, context).run(&mut known, &positions)?;
    let edited =
        steps(&found).filter(|step| step.kind == Kind::File && step.note == Some(Note::Edited));
    let edited: Vec<_> = edited
        .map(|step| format!("`{}`", home.show(&step.path)))
        .collect();
    let is_wanted = !edited.is_empty()
        && confirm(&format!(
            "Undo the edits to {}? A copy is saved.",
            edited.join(", ")
        ));
    let goal = if is_wanted {
        Goal::Pristine
    } else {
        Goal::Wired
    };

    let workspaces = context.layout.workspaces();
    let mut repaired = Vec::from_iter(
        (!workspaces.exists()).then(|| format!("restored `{}`", workspaces.display())),
    );
    let mut record = Record::open(false, context)?;
    let positions = record.positions(is_repairable);
    let mut links = Vec::new();
    for position in &positions {
        let install = &mut record.contents.installs[*position];
        let link = Link::new(&install.home, context);
        let linked = link.create(false);
        if !runs_acc(install, context) {
            install.command = link.command(&linked);
        }
        links.extend(linked);
    }
    let outcomes = Reconciliation::new(goal, false, context).run(&mut record, &positions)?;
    let changes = links
        .iter()
        .chain(steps(&outcomes))
        .filter(|step| step.is_needed());
    repaired.extend(changes.map(|step| match &step.note {
        Some(Note::Restored(copy)) => format!(
            "restored `{}`, and saved a copy as `{}`",
            step.path.display(),
            copy.display()
        ),
        _ => format!("restored `{}`", step.path.display()),
    }));
    Ok(repaired)
}

fn steps(outcomes: &[Outcome]) -> impl Iterator<Item = &FileChange> {
    outcomes
        .iter()
        .flat_map(|outcome| &outcome.result)
        .flat_map(|work| &work.steps)
}

/// A missing link is reported by itself, and comes back under the same name.
fn runs_acc(install: &Install, context: &Context) -> bool {
    let link = Link::new(&install.home, context);
    install.command == context.layout.entry_point(product::COMMAND)
        || (install.command == link.path()
            && link.create(true).is_ok_and(|step| step.note.is_none()))
}

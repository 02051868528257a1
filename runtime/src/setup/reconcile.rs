//! Brings the files of some installations in line with the record.
//!
//! The record first takes in everything that is about to be written, then the files change, and
//! only then does the record let go of what is no longer there. Wherever a kill falls, the record
//! covers all that is ours, and running this again finishes the work or undoes it.

use std::path::PathBuf;

use acc_adapters::{ChannelPaths, Site, Wiring};
use acc_core::Error as Failure;
use acc_core::delivery::WakePolicy;
use acc_installer::{Cause, Directories, Error, FileChange, Options, Placeholder, Plan};
use fs_err as fs;

use super::{AdapterFailure, Install, Record};
use crate::context::Context;
use crate::product;

/// How often a file that another program keeps saving is planned again.
const ATTEMPTS: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    /// Everything that the adapter wants is there. Our files that the user has edited are kept.
    Wired,
    /// The same, but a grant that the user has deleted is not made again.
    Refreshed,
    /// Like [`Self::Wired`], with edited files restored too.
    Pristine,
    Removed,
}

/// One pass over some of the record's installations.
pub(crate) struct Reconciliation<'a> {
    goal: Goal,
    dry_run: bool,
    context: &'a Context,
}

/// What became of one installation. One's failure stops no other.
pub(crate) struct Outcome {
    pub(crate) install: Install,
    /// The record listed it before this pass.
    pub(crate) was_installed: bool,
    pub(crate) result: Result<Work, Problem>,
}

/// What was done, or on a dry run would be.
pub(crate) struct Work {
    plan: Plan,
    /// The plan's steps, and those that an earlier plan had applied when it went stale.
    pub(crate) steps: Vec<FileChange>,
    pub(crate) wiring: Wiring,
    pub(crate) placeholders: Vec<Placeholder>,
    pub(crate) directories: Directories,
}

/// Why an installation was left as it is.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error(transparent)]
    File(#[from] Error),
    #[error("`{}` is not UTF-8, so no client's configuration can name it", .0.display())]
    NotText(PathBuf),
}

impl<'a> Reconciliation<'a> {
    pub(crate) fn new(goal: Goal, dry_run: bool, context: &'a Context) -> Self {
        Self {
            goal,
            dry_run,
            context,
        }
    }

    /// Fails only if the record cannot be written.
    pub(crate) fn run(
        &self,
        record: &mut Record,
        positions: &[usize],
    ) -> Result<Vec<Outcome>, Failure> {
        let mut outcomes = Vec::new();
        for &position in positions {
            let install = record.contents.installs[position].clone();
            outcomes.push(Outcome {
                was_installed: !install.owned.is_empty(),
                result: self.plan(&install, record),
                install,
            });
        }
        if self.dry_run {
            return Ok(outcomes);
        }

        let mut pending: Vec<_> = positions.iter().copied().zip(&mut outcomes).collect();
        for attempt in 1..=ATTEMPTS {
            for (position, outcome) in &pending {
                if let Ok(work) = &outcome.result {
                    record.contents.installs[*position].owned = work.plan.intent().clone();
                }
            }
            record.save(self.context)?;
            pending.retain_mut(|(position, outcome)| {
                let interrupted = outcome.apply();
                record.contents.installs[*position].owned = outcome.install.owned.clone();
                let Some(applied) = interrupted.filter(|_| attempt < ATTEMPTS) else {
                    return false;
                };
                let work = self.plan(&outcome.install, record);
                outcome.result = work.map(|work| work.after(applied));
                true
            });
            if pending.is_empty() {
                break;
            }
        }
        record.save(self.context)?;
        Ok(outcomes)
    }

    fn plan(&self, install: &Install, record: &Record) -> Result<Work, Problem> {
        let (mut wiring, mut placeholders) = (Wiring::default(), Vec::new());
        if let Some(adapter) = install.adapter() {
            let site = install.site(record, self.context)?;
            placeholders = adapter.removal_check(&site);
            if self.goal != Goal::Removed {
                wiring = adapter.wiring(&site);
            }
        }
        let options = Options {
            backups: Some(self.context.layout.backups()),
            is_unattended: self.goal == Goal::Refreshed,
            restores_edits: self.goal == Goal::Pristine,
            placeholders,
        };
        let plan = Plan::new(&install.owned, &wiring.artifacts, &options)?;
        Ok(Work {
            steps: plan.files().to_owned(),
            plan,
            wiring,
            placeholders: options.placeholders,
            directories: Directories::default(),
        })
    }
}

impl Work {
    /// Takes in the changes of an earlier attempt, which this plan finds already made.
    fn after(mut self, applied: Vec<FileChange>) -> Self {
        self.steps
            .retain(|step| applied.iter().all(|earlier| earlier.path != step.path));
        self.steps.extend(applied);
        self.steps.sort_by(|one, other| one.path.cmp(&other.path));
        self
    }
}

impl Outcome {
    /// If the plan went stale part-way, gives the changes that were made before that.
    fn apply(&mut self) -> Option<Vec<FileChange>> {
        let work = self.result.as_mut().ok()?;
        let error = match work.plan.apply(&mut self.install.owned) {
            Ok(directories) => {
                work.directories = directories;
                return None;
            }
            Err(error) => error,
        };
        let mut applied = std::mem::take(&mut work.steps);
        applied.retain(|step| step.is_needed() && step.path < error.path);
        let is_stale = matches!(error.cause, Cause::Stale);
        self.result = Err(error.into());
        is_stale.then_some(applied)
    }

    pub(crate) fn failure(&self) -> Option<AdapterFailure> {
        let problem = self.result.as_ref().err()?;
        let (Problem::File(Error { path, .. }) | Problem::NotText(path)) = problem;
        Some(AdapterFailure {
            adapter_id: self.install.adapter_id.clone(),
            error: problem.to_string(),
            paths: vec![path.display().to_string()],
        })
    }
}

impl Problem {
    /// What the user must do before the command can succeed.
    pub(crate) fn next_step(&self) -> &'static str {
        let Self::File(error) = self else {
            return "give that directory another name";
        };
        match error.cause {
            Cause::Syntax { .. } => "correct the file",
            Cause::TooLarge => "make the file smaller",
            Cause::ReadOnly { .. } => "make it writable, or make the change by hand",
            Cause::HardLinked => "use a symbolic link instead, or make the change by hand",
            Cause::Foreign => "move it away, or uninstall the `acc` that wrote it",
            Cause::NotAFile => "move it away",
            Cause::NoDirectory(_) => "put a directory there",
            Cause::Stale => "close that program",
            Cause::Io(_) => "check its owner and mode, and the free space",
        }
    }

    pub(crate) fn by_hand(&self) -> Option<&str> {
        match self {
            Self::File(error) => error.by_hand.as_deref(),
            Self::NotText(_) => None,
        }
    }
}

impl Install {
    /// What its adapter needs to know, from the record and the layout alone.
    pub(crate) fn site(&self, record: &Record, context: &Context) -> Result<Site, Problem> {
        let text = |path: PathBuf| {
            path.into_os_string()
                .into_string()
                .map_err(|path| Problem::NotText(path.into()))
        };
        let (layout, consent) = (&context.layout, record.consent(&self.adapter_id));
        let channel = ChannelPaths {
            server: text(layout.entry_point(product::CHANNEL))?,
            bootstrap: text(layout.entry_point(product::BOOTSTRAP))?,
            shims: text(layout.shims())?,
            shell_files: consent.shell_files,
        };
        Ok(Site {
            root: text(self.root.clone())?.into(),
            hook: text(layout.entry_point(product::HOOK))?,
            command: text(self.command.clone())?,
            workspaces: text(
                fs::canonicalize(layout.workspaces()).unwrap_or_else(|_| layout.workspaces()),
            )?,
            allow_rules: self.allow_rules,
            is_live: consent.policy != WakePolicy::Off,
            channel: Some(channel).filter(|channel| !channel.shell_files.is_empty()),
        })
    }
}

//! Decides when to look for conflicts, and tells each side of a new one.
//!
//! The hook after a tool call merges only if the call wrote a file that has changed elsewhere too.
//! Everything else is left to a [`Check`] of all the worktrees, which runs after the hook has exited.
//!
//! Each repository has a directory beside the ledgers. It holds an empty file for each conflict that a
//! session has been told of, until the conflict is resolved, and for each worktree the paths that the
//! last check found changed elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use acc_git::ConflictKind;
use acc_platform::files::{self, FileTime, PRIVATE};
use acc_platform::lock::{self, Lock};
use fs_err as fs;

use super::worktrees::are_shared;
use super::{Conflict, Findings, Side};
use crate::changes::ledgers::create_directory;
use crate::changes::{Author, AuthorId, Call, Key, Ledger, Ledgers, list_of_files};
use crate::id::WorkspaceId;
use crate::workspace::Checkout;
use crate::{Result, escape, text};

const HOOK_TIMEOUT: Duration = Duration::from_millis(500);
const BACKGROUND_TIMEOUT: Duration = Duration::from_mins(2);
/// One check tells a session of this many files, and only counts the others.
const MAX_NOTICES: usize = 5;
const MAX_NAMED: usize = 3;
const MAX_BRANCH_BYTES: usize = 100;

const TOLD: &str = "told";
/// This file holds the time at which the last complete check began.
const CHECKED: &str = "checked";

/// Asks for all the worktrees of a repository to be merged.
#[derive(Debug)]
pub(crate) struct Check {
    root: PathBuf,
    workspace: WorkspaceId,
    asked_at: FileTime,
}

impl Check {
    /// Returns a check of the repository at `root`, unless no peer of `caller` runs in another of its worktrees.
    pub(crate) fn if_shared(
        ledgers: &Ledgers<'_>,
        root: &Path,
        caller: &Author,
    ) -> Result<Option<Self>> {
        let mut others = ledgers.ledgers_of_peers(root, caller.id);
        Ok(others.next().transpose()?.map(|_| Self::new(root, caller)))
    }

    fn new(root: &Path, caller: &Author) -> Self {
        Self {
            root: root.to_owned(),
            workspace: caller.workspace.clone(),
            asked_at: FileTime::now(),
        }
    }
}

impl Ledger<'_> {
    /// Tells of the conflicts that these calls have plainly made, and returns a check if they may have made more.
    pub(crate) fn look_for_conflicts(
        &self,
        caller: &Author,
        calls: &[Call],
    ) -> Result<Option<Check>> {
        let writes = calls.iter().flat_map(|call| &call.writes);
        let paths: Vec<_> = writes.map(|write| PathBuf::from(&write.path)).collect();
        if paths.is_empty() && !calls.iter().any(|call| call.needs_survey) {
            return Ok(None);
        }
        let (mut has_peer, mut is_contested) = (false, false);
        for other in self.ledgers.ledgers_of_peers(&self.root, caller.id) {
            let other = other?;
            has_peer = true;
            is_contested = paths
                .iter()
                .any(|path| other.state.changes_under(path).next().is_some());
            if is_contested || paths.is_empty() {
                break;
            }
        }
        if !has_peer {
            return Ok(None);
        }
        let check = Check::new(&self.root, caller);
        if is_contested || self.ledgers.was_changed_elsewhere(&self.root, &paths)? {
            if let Err(error) = self.ledgers.check_files(&check, &paths) {
                log::debug!("the edited files are left to the full check: {error}");
            }
            return Ok(Some(check));
        }
        Ok(calls.iter().any(|call| call.needs_survey).then_some(check))
    }
}

impl Ledgers<'_> {
    /// Returns the ledgers of the repository's other worktrees in which a session besides `caller` runs.
    fn ledgers_of_peers(
        &self,
        root: &Path,
        caller: AuthorId,
    ) -> impl Iterator<Item = io::Result<Ledger<'_>>> {
        let others = Checkout::at(root).map(|here| here.other_worktrees());
        let ledgers = others
            .into_iter()
            .flatten()
            .filter_map(|other| self.open(&other.root).transpose());
        ledgers.filter(move |ledger| !ledger.as_ref().is_ok_and(|it| it.peers(caller).is_empty()))
    }

    /// Ledgers know only of uncommitted changes, so the committed ones are looked up in the last check's list.
    fn was_changed_elsewhere(&self, root: &Path, paths: &[PathBuf]) -> io::Result<bool> {
        if paths.is_empty() {
            return Ok(false);
        }
        let file = self.conflict_directory(root).join(key_of(root));
        let list = files::optional(fs::read_to_string(file))?.unwrap_or_default();
        Ok(paths.iter().any(|path| list.contains(&key_of(path))))
    }

    fn check_files(&self, check: &Check, paths: &[PathBuf]) -> Result<()> {
        let deadline = Instant::now() + HOOK_TIMEOUT;
        let worktrees = self.live_worktrees(&check.root, &check.workspace)?;
        if !are_shared(&worktrees) {
            return Ok(());
        }
        let mut conflicts = super::find_quickly(&worktrees, paths, deadline)?.conflicts;
        // A file that seems deleted may have a new name, which only a walk of the worktree would show.
        conflicts.retain(|conflict| {
            matches!(
                conflict.kind,
                ConflictKind::BothChanged | ConflictKind::BothAdded
            ) && conflict.sides.iter().any(|side| paths.contains(&side.path))
        });
        self.tell(&self.create_conflict_directory(&check.root)?, &conflicts)?;
        Ok(())
    }

    /// Merges all the worktrees, in a process that nobody waits for.
    pub(crate) fn check_in_background(&self, check: &Check) -> Result<()> {
        let directory = self.create_conflict_directory(&check.root)?;
        let _lock = lock::acquire(
            std::fs::File::open(&directory)?,
            Lock::Exclusive,
            BACKGROUND_TIMEOUT,
        )?;
        let last_start = files::optional(fs::read_to_string(directory.join(CHECKED)))?;
        let last_start = last_start.and_then(|time| time.parse().ok()).map(FileTime);
        let start = FileTime::now();
        // Several hooks may have been waiting, and one check answers them all.
        if last_start.is_some_and(|time| (check.asked_at..start).contains(&time)) {
            return Ok(());
        }
        // A hook may tell of a newer conflict meanwhile, which this check must not take for resolved.
        let told_before = files::list(&directory.join(TOLD))?;
        let worktrees = self.live_worktrees(&check.root, &check.workspace)?;
        if are_shared(&worktrees) {
            let findings = super::find(&worktrees, Instant::now() + BACKGROUND_TIMEOUT)?;
            let unresolved = self.tell(&directory, &findings.conflicts)?;
            for marker in told_before {
                if !unresolved.contains(&marker) && !findings.is_incomplete {
                    files::remove(&marker)?;
                }
            }
            for worktree in &worktrees {
                let list = findings.keys_of_changes_outside(&worktree.root);
                replace(&directory.join(key_of(&worktree.root)), &list)?;
            }
        }
        Ok(replace(&directory.join(CHECKED), &start.0.to_string())?)
    }

    /// Tells each session of those conflicts that are new to it, and returns the markers of all.
    fn tell(&self, directory: &Path, conflicts: &[Conflict<'_>]) -> io::Result<BTreeSet<PathBuf>> {
        let mut markers = BTreeSet::new();
        let mut counts = BTreeMap::<AuthorId, usize>::new();
        for conflict in conflicts {
            let [one, other] = &conflict.sides;
            for (own, other) in [(one, other), (other, one)] {
                let roots = [own, other].map(|side| side.worktree.map(|it| it.root.as_os_str()));
                for worker in own.workers() {
                    let key = Key::of(&(worker.id, roots, own.path.as_os_str()));
                    let marker = directory.join(TOLD).join(key.to_string());
                    if create_marker(&marker)? {
                        let count = counts.entry(worker.id).or_default();
                        *count += 1;
                        if *count <= MAX_NOTICES {
                            self.try_notify(worker.id, key, &notice(conflict.kind, own, other))?;
                        }
                    }
                    markers.insert(marker);
                }
            }
        }
        for (author, count) in counts {
            if count > MAX_NOTICES {
                let more = text::count(count - MAX_NOTICES, "more conflict", "more conflicts");
                self.try_notify(
                    author,
                    Key::of(TOLD),
                    &format!("`acc conflicts` lists {more}."),
                )?;
            }
        }
        Ok(markers)
    }

    fn conflict_directory(&self, root: &Path) -> PathBuf {
        let checkout = Checkout::at(root);
        let home = checkout.as_ref().map_or(root, Checkout::home);
        self.directory.join(format!("conflicts-{}", key_of(home)))
    }

    fn create_conflict_directory(&self, root: &Path) -> io::Result<PathBuf> {
        let directory = self.conflict_directory(root);
        create_directory(&directory)?;
        create_directory(&directory.join(TOLD))?;
        Ok(directory)
    }
}

impl Findings<'_> {
    fn keys_of_changes_outside(&self, root: &Path) -> String {
        let own = self
            .changed_elsewhere
            .iter()
            .filter(|(worktree, _)| worktree.root == root);
        let lines: BTreeSet<_> = own.map(|(_, path)| key_of(path) + "\n").collect();
        lines.into_iter().collect()
    }
}

fn key_of(path: &Path) -> String {
    Key::of(path.as_os_str()).to_string()
}

/// Returns whether this process made the file, which only one of several can.
fn create_marker(file: &Path) -> io::Result<bool> {
    match files::create_options(PRIVATE).create_new(true).open(file) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        result => result.map(|_| true),
    }
}

/// Replaces a file so that no reader sees a part of it. It needs no sync, since the next check writes it again.
fn replace(file: &Path, content: &str) -> io::Result<()> {
    let draft = file.with_extension("draft");
    files::create_options(PRIVATE)
        .truncate(true)
        .open(&draft)?
        .write_all(content.as_bytes())?;
    fs::rename(draft, file)
}

fn notice(kind: ConflictKind, own: &Side<'_>, other: &Side<'_>) -> String {
    let file = list_of_files(std::slice::from_ref(&own.path));
    let branch = match &other.branch {
        Some(name) => format!(
            "branch {}",
            text::shorten(&escape::inline(name), MAX_BRANCH_BYTES)
        ),
        None => "a detached HEAD".to_owned(),
    };
    let peers: Vec<_> = other
        .workers()
        .iter()
        .map(|peer| peer.name.to_string())
        .collect();
    let whose = if peers.is_empty() {
        branch
    } else {
        format!("the work of {} on {branch}", text::list(&peers, MAX_NAMED))
    };
    format!(
        "Your work in {file} ({}) would conflict in a merge with {whose}.",
        describe(kind, &own.lines)
    )
}

/// Says in a few words where or why a file conflicts.
pub(crate) fn describe(kind: ConflictKind, lines: &[RangeInclusive<usize>]) -> String {
    let mut ranges = Vec::new();
    for range in lines {
        ranges.push(match (range.start(), range.end()) {
            (start, end) if start == end => start.to_string(),
            (start, end) => format!("{start}-{end}"),
        });
    }
    match (kind, lines) {
        (_, [only]) if only.start() == only.end() => format!("line {}", only.start()),
        (_, [_, ..]) => format!("lines {}", text::list(&ranges, MAX_NAMED)),
        (ConflictKind::BothChanged, []) => "changed on both sides".to_owned(),
        (ConflictKind::BothAdded, []) => "added on both sides".to_owned(),
        (ConflictKind::Deleted, []) => "deleted on one side".to_owned(),
        (ConflictKind::Renamed, []) => "renamed differently".to_owned(),
        (ConflictKind::FileAndDirectory, []) => "a directory on one side".to_owned(),
        (ConflictKind::DirectoryRenamed, []) => "its directory renamed on one side".to_owned(),
    }
}

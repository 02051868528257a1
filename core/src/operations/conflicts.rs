//! Runs `acc conflicts`, which merges the work in live worktrees without writing anything.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Coordinator;
use crate::Result;
use crate::changes::conflicts;
use crate::id::ParticipantId;

const TIMEOUT: Duration = Duration::from_mins(2);

/// List the files that would conflict in a merge
///
/// It merges the worktrees of live sessions in memory, committed or not, with each other and with the default branch.
#[derive(Debug, Clone, Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConflictsArgs {}

/// Holds the result of `acc conflicts`.
#[derive(Debug, Serialize)]
pub struct Conflicts {
    /// They are sorted by path.
    pub conflicts: Vec<ConflictRow>,
}

/// Describes one file that conflicts between two worktrees, or between one and the default branch.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ConflictRow {
    /// The first side has the file at this path, relative to the top of its worktree.
    pub path: String,
    /// These participants work on the first side, and then on the second.
    pub participant_ids: Vec<ParticipantId>,
    /// The two sides are on these branches. A detached one is on `HEAD`.
    pub branches: [String; 2],
    /// These lines of the first side's file conflict. There are none if the whole file does.
    pub lines: Vec<RangeInclusive<usize>>,
    /// This says in a few words where or why the file conflicts.
    #[serde(skip)]
    pub description: String,
}

impl Coordinator<'_> {
    /// Lists the conflicts. The caller's worktree is the first side of each one that it is part of.
    pub fn conflicts(&self) -> Result<Conflicts> {
        let workspace = self.workspace();
        let worktrees = self
            .ledgers
            .live_worktrees(&workspace.root, &workspace.id)?;
        let mut rows = Vec::new();
        for conflict in conflicts::find(&worktrees, Instant::now() + TIMEOUT)?.conflicts {
            let mut participant_ids = Vec::new();
            for worker in conflict.sides.iter().flat_map(|side| side.workers()) {
                if !participant_ids.contains(&worker.name) {
                    participant_ids.push(worker.name.clone());
                }
            }
            let [first, second] = conflict.sides;
            rows.push(ConflictRow {
                path: first.path.to_string_lossy().into_owned(),
                participant_ids,
                branches: [first.branch, second.branch]
                    .map(|name| name.unwrap_or("HEAD".to_owned())),
                description: conflicts::describe(conflict.kind, &first.lines),
                lines: first.lines,
            });
        }
        Ok(Conflicts { conflicts: rows })
    }
}

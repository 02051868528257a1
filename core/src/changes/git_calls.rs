//! Remembers a git command while it runs, to find out afterwards which stashes it has made and whether
//! it has moved `HEAD`.
//!
//! All worktrees of a repository share its stashes, so their owners are kept outside the ledgers. A stash
//! belongs to the command that started last before it was made, among those that could make one.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use acc_git::commands::{StashId, stashes_in};
use acc_platform::files::{self, FileTime, PRIVATE};
use fs_err as fs;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::calls::MAX_UNREPORTED_DURATION;
use super::ledgers::create_directory;
use super::records::MAX_AGE;
use super::{Author, Key, Ledgers};
use crate::workspace::Checkout;
use crate::{Result, escape};

/// This directory has a file for each command that is running, whose time is the command's start.
const RUNNING: &str = "git-calls";
/// This directory has a file for each stash, which holds its owner.
const OWNERS: &str = "stashes";

#[derive(Serialize, Deserialize)]
struct GitCall {
    author: Author,
    /// The command may make a stash in the checkouts with these tops.
    stash_roots: Vec<PathBuf>,
    moves: Vec<HeadMove>,
}

/// Says where `HEAD` was before a command that may move it, and who must hear if it does.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct HeadMove {
    root: PathBuf,
    before: Position,
    peers: Vec<Author>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Position {
    branch: Option<String>,
    commit: Option<String>,
}

impl HeadMove {
    pub(crate) fn new(root: &Path, peers: Vec<Author>) -> Self {
        Self {
            root: root.to_owned(),
            before: Position::in_checkout(root),
            peers,
        }
    }
}

impl Position {
    fn in_checkout(root: &Path) -> Self {
        Checkout::at(root).map_or_else(Self::default, |checkout| Self {
            branch: checkout.branch(),
            commit: checkout.head(),
        })
    }

    fn describe(&self) -> String {
        let commit: String = self
            .commit
            .as_deref()
            .unwrap_or("no commit")
            .chars()
            .take(9)
            .collect();
        escape::inline(&match &self.branch {
            Some(branch) => format!("{branch} ({commit})"),
            None => commit,
        })
    }
}

impl Ledgers<'_> {
    /// Notes that `author` is about to run the command that `key` stands for.
    pub(crate) fn start_git_call(
        &self,
        author: &Author,
        key: Key,
        stash_roots: Vec<PathBuf>,
        moves: Vec<HeadMove>,
    ) -> Result<()> {
        if stash_roots.is_empty() && moves.is_empty() {
            return Ok(());
        }
        let own_file = self.file_of_call(author, key);
        for (file, start, call) in self.git_calls()? {
            if file == own_file || start.age() > MAX_UNREPORTED_DURATION {
                // That command's repository may be broken, which must not fail this one's hook.
                if let Err(error) = self.record_stashes(&call) {
                    log::debug!("an earlier command's stashes get no owner: {error}");
                }
                files::remove(&file)?;
            }
        }
        for file in files::list(&self.directory.join(OWNERS))? {
            if time_of(&file).is_some_and(|time| time.age() > MAX_AGE) {
                files::remove(&file)?;
            }
        }
        let author = author.clone();
        Ok(self.write(
            &own_file,
            &GitCall {
                author,
                stash_roots,
                moves,
            },
        )?)
    }

    /// Records the stashes of a command that has ended, and tells the peers if it has moved `HEAD`.
    pub(crate) fn finish_git_call(&self, author: &Author, key: Key) -> Result<()> {
        let file = self.file_of_call(author, key);
        let Some(call) = read::<GitCall>(&file) else {
            return Ok(());
        };
        let recorded = self.record_stashes(&call);
        files::remove(&file)?;
        for HeadMove {
            root,
            before,
            peers,
        } in &call.moves
        {
            let after = Position::in_checkout(root);
            for peer in peers.iter().filter(|_| after != *before) {
                let text = format!(
                    "{} has moved HEAD in your checkout from {} to {}. Your uncommitted changes are still there.",
                    author.name_in(&peer.workspace),
                    before.describe(),
                    after.describe(),
                );
                // A later move replaces the notice of an earlier one, if that is still unread.
                self.notify(peer.id, Key::of(&("head", root.as_os_str())), &text);
            }
        }
        recorded
    }

    /// Returns the stashes of a checkout's repository that have an owner.
    pub(crate) fn stash_owners(&self, root: &Path) -> Result<Vec<(StashId, Author)>> {
        let Some(checkout) = Checkout::at(root) else {
            return Ok(Vec::new());
        };
        let mut calls = self.git_calls()?;
        calls.retain(|(_, _, call)| {
            let mut checkouts = call
                .stash_roots
                .iter()
                .filter_map(|root| Checkout::at(root));
            checkouts.any(|other| other.common_dir == checkout.common_dir)
        });
        calls.sort_by_key(|(_, start, _)| *start);
        let mut owners = Vec::new();
        for (id, object) in stashes_in(&checkout.common_dir)? {
            let mut owner = read(&self.directory.join(OWNERS).join(&id));
            if let (None, Some(time)) = (&owner, time_of(&object)) {
                let maker = (calls.iter()).rfind(|(_, start, _)| {
                    (*start..start.plus(MAX_UNREPORTED_DURATION)).contains(&time)
                });
                owner = maker.map(|(_, _, call)| call.author.clone());
            }
            owners.extend(owner.map(|owner| (id, owner)));
        }
        Ok(owners)
    }

    fn record_stashes(&self, call: &GitCall) -> Result<()> {
        for root in &call.stash_roots {
            for (id, owner) in self.stash_owners(root)? {
                let file = self.directory.join(OWNERS).join(id);
                if owner.id == call.author.id && !file.exists() {
                    self.write(&file, &owner)?;
                }
            }
        }
        Ok(())
    }

    /// Returns the commands that are running, each with its file and its start.
    fn git_calls(&self) -> io::Result<Vec<(PathBuf, FileTime, GitCall)>> {
        let mut calls = Vec::new();
        for file in files::list(&self.directory.join(RUNNING))? {
            if let (Some(start), Some(call)) = (time_of(&file), read(&file)) {
                calls.push((file, start, call));
            }
        }
        Ok(calls)
    }

    fn file_of_call(&self, author: &Author, key: Key) -> PathBuf {
        let name = Key::of(&(author.id, key)).to_string();
        self.directory.join(RUNNING).join(name)
    }

    fn write(&self, file: &Path, value: &impl Serialize) -> io::Result<()> {
        create_directory(&self.directory)?;
        create_directory(acc_platform::paths::parent(file))?;
        let mut file = files::create_options(PRIVATE).truncate(true).open(file)?;
        file.write_all(&serde_json::to_vec(value)?)
    }
}

/// A file that is missing, or that another hook is still writing, says nothing.
fn read<T: DeserializeOwned>(file: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

fn time_of(file: &Path) -> Option<FileTime> {
    Some(FileTime::of_change(&file.metadata().ok()?))
}

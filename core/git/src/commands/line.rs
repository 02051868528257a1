//! Goes through the git commands of one shell line, and carries what each does over to the next.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use acc_shell::{Change, GitCall, Prediction};

use super::checkout::Checkout;
use super::command::{self, Command, FollowUp};
use super::error::Result;
use super::forecast::{Forecast, Step};
use super::invocation::Invocation;
use super::stash_list::Stashes;
use super::watcher::Watcher;

/// Aliases and submodules are followed to this depth, since either can lead in a circle.
const MAX_DEPTH: usize = 8;

pub(super) struct Line<'a> {
    home: Option<&'a Path>,
    deadline: Instant,
    watcher: &'a mut dyn Watcher,
    /// The checkouts that the line has reached, by their tops. `None` is one that does not matter.
    checkouts: HashMap<PathBuf, Option<Checkout>>,
    /// The stashes of each repository, by the git directory that its worktrees share.
    stashes: HashMap<PathBuf, Stashes>,
    /// What the other programs of the line have changed so far.
    changes: Vec<Change>,
    /// The line makes repositories in these directories, which have nobody's work in them.
    new_repositories: Vec<PathBuf>,
    depth: usize,
    pub(super) forecast: Forecast,
}

impl<'a> Line<'a> {
    pub(super) fn new(
        home: Option<&'a Path>,
        deadline: Instant,
        watcher: &'a mut dyn Watcher,
    ) -> Self {
        Self {
            home,
            deadline,
            watcher,
            checkouts: HashMap::new(),
            stashes: HashMap::new(),
            changes: Vec::new(),
            new_repositories: Vec::new(),
            depth: 0,
            forecast: Forecast::default(),
        }
    }

    pub(super) fn run(&mut self, prediction: &Prediction) {
        let mut done = 0;
        for call in &prediction.git_calls {
            self.changes
                .extend_from_slice(&prediction.changes[done..call.changes_before]);
            done = call.changes_before;
            self.run_call(call);
        }
        self.changes.extend_from_slice(&prediction.changes[done..]);
    }

    fn run_call(&mut self, call: &GitCall) {
        if self.depth == MAX_DEPTH || Instant::now() >= self.deadline {
            return log::debug!("a git command is too deeply nested or too late to be read");
        }
        let Some(invocation) = Invocation::read(call) else {
            return;
        };
        self.depth += 1;
        match self.run_invocation(&invocation) {
            Ok(follow_ups) => {
                for follow_up in follow_ups {
                    self.follow(follow_up, &invocation);
                }
            }
            Err(error) => log::debug!("a git command cannot be judged: {error}"),
        }
        self.depth -= 1;
    }

    fn run_invocation(&mut self, invocation: &Invocation) -> Result<Vec<FollowUp>> {
        self.new_repositories.extend(invocation.new_repository());
        let mut new_repositories = self.new_repositories.iter();
        if command::is_harmless(invocation.name)
            || new_repositories.any(|top| invocation.directory.starts_with(top))
        {
            return Ok(Vec::new());
        }
        let root = &invocation.root;
        if !self.checkouts.contains_key(root) {
            let mut checkout = None;
            if self.watcher.is_shared(root) {
                let opened = Checkout::open(root, self.deadline, self.watcher);
                if opened.is_err() {
                    self.forecast
                        .changes
                        .extend(invocation.plainly_replaced_files());
                }
                checkout = Some(opened?);
            }
            self.checkouts.insert(root.clone(), checkout);
        }
        let Some(Some(checkout)) = self.checkouts.get_mut(root) else {
            return Ok(Vec::new());
        };
        if !invocation.is_for(checkout) {
            return Ok(Vec::new());
        }
        let shared_directory = fs_err::canonicalize(checkout.git().common_dir())?;
        let stashes = self.stashes.entry(shared_directory).or_default();
        let mut command = Command::new(invocation, checkout, stashes);
        command.run(&self.changes, self.watcher)?;
        self.forecast.steps.push(command.step);
        Ok(command.follow_ups)
    }

    fn follow(&mut self, follow_up: FollowUp, cause: &Invocation) {
        match follow_up {
            FollowUp::Alias(words) => self.run_call(&cause.with_command(words)),
            FollowUp::Script { directory, text } => {
                let mut prediction = acc_shell::predict(&text, &directory, self.home);
                // Git passes its `-c` options on to the commands that it starts.
                for call in &mut prediction.git_calls {
                    call.words.splice(..0, cause.config_options());
                }
                self.forecast.changes.extend_from_slice(&prediction.changes);
                self.run(&prediction);
            }
            FollowUp::Reset(root) => {
                self.run_call(&GitCall::new(&root, "reset --hard --recurse-submodules"));
            }
            FollowUp::Removal(root) => self.remove_checkout(&root, true, cause),
            FollowUp::CarefulRemoval(root) => self.remove_checkout(&root, false, cause),
        }
    }

    fn remove_checkout(&mut self, root: &Path, is_forced: bool, cause: &Invocation) {
        let removed = Checkout::open(root, self.deadline, self.watcher);
        match removed.and_then(|checkout| checkout.into_removal(is_forced, self.watcher)) {
            Ok(effects) => self.forecast.steps.push(Step {
                root: root.to_owned(),
                name: cause.name.to_owned(),
                effects,
                ..Step::default()
            }),
            Err(error) => log::debug!("a checkout that is to go cannot be read: {error}"),
        }
    }
}

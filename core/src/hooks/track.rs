//! Notes each tool call in the ledgers of the checkouts that it may write in.
//!
//! Before the call, `overwrite.rs` may refuse it. After the call, its files are looked at, and anything
//! slower is left for the [`FollowUp`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::overwrite;
use super::session::BoundSession;
use super::targets::Prediction;
use super::{FollowUp, Hook, HookEvent, Tool, ToolCall};
use crate::changes::conflicts::Check;
use crate::changes::{
    Author, Call, CallIdentity, Extent, Key, Ledger, Ledgers, Write, mentions_in,
};
use crate::workspace::Checkout;
use crate::{Host, Result};

/// This many bytes of a command tell it from the others that are running.
const IDENTIFYING_BYTES: usize = 4096;
/// For a call that writes more files than this, it is quicker to read the whole ledger than to search it.
const FEW_FILES: usize = 8;

/// Tracks the calls of one session during one hook.
pub(super) struct Tracker<'t> {
    ledgers: &'t Ledgers<'t>,
    author: Author,
    hook: &'t Hook,
    user_home: Option<PathBuf>,
    /// The session was first seen in this directory.
    first_directory: &'t Path,
    /// Files that are in no repository are tracked only beneath this directory.
    workspace_root: &'t Path,
}

impl<'t> Tracker<'t> {
    pub(super) fn new(host: &Host<'_>, session: &'t BoundSession<'_>, hook: &'t Hook) -> Self {
        Self {
            ledgers: &session.coordinator.ledgers,
            author: Author::of(&session.binding),
            hook,
            user_home: host.environment.absolute_path("HOME"),
            first_directory: &session.binding.cwd,
            workspace_root: &session.coordinator.workspace().root,
        }
    }

    /// Notes that a call is about to run, or else returns why it must not.
    pub(super) fn before(
        &self,
        call: &ToolCall,
        prediction: &Prediction,
    ) -> Result<Option<String>> {
        let mut places = Vec::new();
        for (root, writes) in self.places(&call.tool, prediction)? {
            let only = only_files(&writes, prediction);
            if let Some(ledger) = self.ledgers.join_for(&root, &self.author, only)? {
                places.push((ledger, writes));
            }
        }
        let cwd = match &call.tool {
            Tool::Shell { cwd, .. } => cwd,
            _ => &self.hook.cwd,
        };
        if let Some(refusal) = overwrite::check(&self.author, cwd, &mut places)? {
            return Ok(Some(refusal));
        }
        let may_write_more = prediction.may_change_more;
        let mentions = match &call.tool {
            Tool::Shell { command, .. } if may_write_more => mentions_in(command),
            _ => Vec::new(),
        };
        for (mut ledger, writes) in places {
            // The call is recorded even if the peers' work could not be copied.
            let mut prepared = Ok(());
            if may_write_more {
                prepared = ledger.prepare_for_script(self.author.id);
            }
            let has_tree = writes.iter().any(|write| write.extent == Extent::Tree);
            ledger.start_call(Call {
                author: self.author.id,
                identity: identity_of(call),
                start: ledger.clock()?.start,
                end: None,
                head: ledger.head(),
                writes,
                may_write_more,
                mentions: mentions.clone(),
                needs_survey: may_write_more || has_tree,
            });
            ledger.save().map_err(Into::into).and(prepared)?;
        }
        if let Some(line) = &prediction.git_line {
            let stash_roots = acc_git::commands::may_stash_in(line).into_iter().collect();
            let (key, moves) = (identity_of(call).input, prediction.head_moves.clone());
            (self.ledgers).start_git_call(&self.author, key, stash_roots, moves)?;
        }
        Ok(None)
    }

    /// Notes the start of a session, and the end of a tool call or of a turn.
    pub(super) fn handle_event(&self, is_new_session: bool) -> Result<FollowUp> {
        let mut work = FollowUp::default();
        match &self.hook.event {
            HookEvent::AfterTool(calls) if calls.is_empty() => {
                if let Some(mut ledger) = self.ledgers.open(self.workspace_root)? {
                    let running = ledger.running_calls(self.author.id);
                    finish(&mut ledger, &self.author, &running, &mut work)?;
                }
            }
            HookEvent::AfterTool(calls) => {
                for call in calls {
                    self.after(call, &mut work)?;
                }
            }
            HookEvent::BeforeTurn | HookEvent::Stop { .. } => {
                self.ledgers.end_turn(self.workspace_root, self.author.id)?;
            }
            _ => {}
        }
        if is_new_session || matches!(self.hook.event, HookEvent::SessionStart { .. }) {
            self.ledgers.join(self.workspace_root, &self.author)?;
            work.roots.push(self.workspace_root.to_owned());
            work.is_start = true;
            let check = Check::if_shared(self.ledgers, self.workspace_root, &self.author)?;
            work.checks.extend(check);
        }
        Ok(work)
    }

    fn after(&self, call: &ToolCall, work: &mut FollowUp) -> Result<()> {
        let prediction = Prediction::of(&call.tool, self.user_home.as_deref());
        let identity = identity_of(call);
        let (mut started, mut others) = (None, Vec::new());
        for (root, writes) in self.places(&call.tool, &prediction)? {
            let only = only_files(&writes, &prediction);
            let Some(mut ledger) = self.ledgers.join_for(&root, &self.author, only)? else {
                continue;
            };
            let known = ledger.find_call(self.author.id, identity).cloned();
            // The call may have looked different before it ran.
            if only.is_some()
                && known
                    .as_ref()
                    .is_none_or(|it| it.may_write_more || it.writes != writes)
            {
                ledger.save()?;
                let Some(whole) = self.ledgers.join(&root, &self.author)? else {
                    continue;
                };
                ledger = whole;
            }
            match known {
                Some(known) => {
                    finish(
                        &mut ledger,
                        &self.author,
                        std::slice::from_ref(&known),
                        work,
                    )?;
                    started = Some(known);
                }
                None => others.push(ledger),
            }
        }
        // A command may have moved to another checkout, which only this hook shows.
        if let Some(started) = started.filter(|started| started.may_write_more) {
            for mut ledger in others {
                let moved = Call {
                    head: ledger.head(),
                    writes: Vec::new(),
                    ..started.clone()
                };
                ledger.start_call(moved.clone());
                finish(&mut ledger, &self.author, &[moved], work)?;
            }
        }
        if prediction.git_line.is_some() {
            self.ledgers.finish_git_call(&self.author, identity.input)?;
        }
        Ok(())
    }

    /// Returns the top of each checkout that a call may write in, with the writes that are known.
    fn places(
        &self,
        tool: &Tool,
        prediction: &Prediction,
    ) -> Result<BTreeMap<PathBuf, Vec<Write>>> {
        let mut places = BTreeMap::<_, Vec<_>>::new();
        let mut trees = Vec::new();
        for (path, extent) in &prediction.paths {
            if *extent == Extent::Tree && path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
                trees.push(path.as_path());
            }
            if let Some(root) = path.parent().and_then(|parent| self.root_around(parent))
                && let Ok(inner) = path.strip_prefix(&root)
                && !inner.starts_with(".git")
            {
                let (path, extent) = (
                    acc_platform::paths::as_git_spells(inner).as_ref().into(),
                    *extent,
                );
                places.entry(root).or_default().push(Write { path, extent });
            }
        }
        // A directory that is removed may hold whole checkouts.
        if !trees.is_empty() {
            for root in self.ledgers.roots_in(&trees)? {
                let (path, extent) = ("".into(), Extent::Tree);
                places.entry(root).or_default().push(Write { path, extent });
            }
        }
        if prediction.may_change_more {
            places.entry(self.workspace_root.to_owned()).or_default();
            let mut directories = vec![self.first_directory, &self.hook.cwd];
            if let Tool::Shell { cwd, .. } = tool {
                directories.push(cwd);
            }
            directories.extend(prediction.directories.iter().map(PathBuf::as_path));
            directories.retain(|directory| *directory != self.workspace_root);
            directories.dedup();
            for directory in directories {
                if let Some(root) = self.root_around(&acc_platform::paths::resolve(directory)) {
                    places.entry(root).or_default();
                }
            }
        }
        Ok(places)
    }

    fn root_around(&self, directory: &Path) -> Option<PathBuf> {
        let checkout = Checkout::around(directory);
        match checkout {
            Some(checkout) => Some(checkout.root),
            None => {
                (directory.starts_with(self.workspace_root)).then(|| self.workspace_root.to_owned())
            }
        }
    }
}

fn finish(
    ledger: &mut Ledger<'_>,
    author: &Author,
    calls: &[Call],
    work: &mut FollowUp,
) -> Result<()> {
    let end = ledger.clock()?.end;
    for call in calls {
        ledger.finish_call(call, end);
    }
    for call in calls {
        ledger.observe_writes_of(call)?;
    }
    if ledger.wants_survey() && !work.roots.contains(&ledger.root) {
        work.roots.push(ledger.root.clone());
    }
    ledger.save()?;
    work.checks
        .extend(ledger.look_for_conflicts(author, calls)?);
    Ok(())
}

/// Returns a call's writes if they are a few single files, and it can write nothing else.
fn only_files<'w>(writes: &'w [Write], prediction: &Prediction) -> Option<&'w [Write]> {
    let has_tree = writes.iter().any(|write| write.extent == Extent::Tree);
    (writes.len() <= FEW_FILES && !has_tree && !prediction.may_change_more).then_some(writes)
}

fn identity_of(call: &ToolCall) -> CallIdentity {
    let input = match &call.tool {
        Tool::Shell { command, .. } => {
            // The hook before a call may have given `acc` its whole path.
            let words = acc_shell::plain_words(command, "acc").unwrap_or_default();
            let command = &command[words.first().map_or(0, |program| program.span.end)..];
            Key::of(&command[..command.floor_char_boundary(IDENTIFYING_BYTES)])
        }
        // A client may spell a path differently once the tool has run, so only the file's name counts.
        Tool::Writes(targets) => Key::of(&targets.first().map(|first| first.path().file_name())),
        Tool::Other => Key::of(&()),
    };
    CallIdentity {
        id: call.id.as_ref().map(Key::of),
        input,
    }
}

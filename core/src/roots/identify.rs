//! Works out which id a directory has, even after it has moved or has taken another one's path.

use std::io;
use std::path::{Path, PathBuf};

use acc_platform::files::Fingerprint;
use acc_platform::paths::is_mount_point;

use super::records::{self, Record, Root, Roots};
use crate::id::WorkspaceId;
use crate::store::{Access, Store};
use crate::vocabulary::Source;
use crate::workspace::{Directory, enclosing, join};
use crate::{Timestamp, Workspace};

/// A search for a renamed directory looks at no more than this many of its former siblings.
const MAX_SIBLINGS: usize = 1000;
/// A search inside those siblings looks at no more than this many directories in all.
const MAX_INSIDE_SIBLINGS: usize = 5000;

impl Roots<'_> {
    /// Gives a workspace that was discovered from a path the id that its directory has kept.
    pub(crate) fn recognise(&self, workspace: &mut Workspace) {
        if workspace.root_id.is_some() {
            return;
        }
        let Some(directory) = workspace.directory() else {
            return;
        };
        let root = self.identify(directory);
        if workspace.source != Source::Config {
            workspace.id = root.id.clone();
        }
        workspace.root_id = Some(root.id);
    }

    /// Brings the records of the roots at and above `directory` up to date.
    pub(crate) fn notice_moves(&self, directory: &Path) {
        for directory in enclosing(directory).1 {
            self.identify(directory);
        }
    }

    /// Finds the id of a directory, and brings its record up to date if it has moved.
    pub(super) fn identify(&self, directory: Directory) -> Root {
        let fingerprint = Fingerprint::at(&directory.home);
        let mut root = Root {
            id: directory.path_id.clone(),
            record: self.record(&directory.path_id),
            directory,
            fingerprint,
        };
        // If the path's record is of another directory, this one has moved here or is new.
        if let Some(fingerprint) = fingerprint
            && root.record.as_ref().and_then(|old| old.fingerprint) != Some(fingerprint)
        {
            if let Some((id, record)) = self.record_with(fingerprint) {
                (root.id, root.record) = (id, Some(record));
            } else if let Some(old) = &root.record
                && self.is_elsewhere(old, &root.directory, fingerprint)
            {
                root.id = root.directory.other_id(&records::file_name(fingerprint));
                root.record = None;
            }
        }
        if let Some(record) = &root.record
            && (record.home != root.directory.home || record.fingerprint != fingerprint)
        {
            log::debug!("{} is now at `{}`", root.id, root.directory.home.display());
            let saved = self.move_others_along(&record.home, &root.directory.home);
            if let Err(error) = saved.and_then(|()| self.save(&root, None)) {
                log::debug!("the move was not recorded: {error}");
            }
        }
        root
    }

    /// Records the move of each root that went along with the one that went from `old` to `new`: one
    /// inside it, or one beside it in a directory that was renamed.
    fn move_others_along(&self, mut old: &Path, mut new: &Path) -> io::Result<()> {
        while old.file_name() == new.file_name()
            && let (Some(old_parent), Some(new_parent)) = (old.parent(), new.parent())
        {
            (old, new) = (old_parent, new_parent);
        }
        if old == new {
            return Ok(());
        }
        for (id, record) in self.records() {
            if let Ok(inner) = record.path.strip_prefix(old)
                && let Some(directory) = Directory::at(&join(new, inner))
                && record.fingerprint.is_some()
                && record.fingerprint == Fingerprint::at(&directory.home)
            {
                let root = Root {
                    id,
                    directory,
                    fingerprint: record.fingerprint,
                    record: None,
                };
                self.save(&root, None)?;
            }
        }
        Ok(())
    }

    /// Returns whether the directory that `old` describes is known to exist still, now that `new` has
    /// its path. If not, as after a fresh clone or a restored backup, `new` carries on its workspace.
    fn is_elsewhere(&self, old: &Record, new: &Directory, fingerprint: Fingerprint) -> bool {
        let Some(old_fingerprint) = old.fingerprint else {
            return false;
        };
        if old.home != new.home {
            return true;
        }
        // Two directories on one disk cannot have the same inode, so the old one is gone.
        if old_fingerprint.inode == fingerprint.inode {
            return false;
        }
        // Containers mount different projects at one path, and none of them can see the others.
        if is_mount_point(&new.home) {
            return true;
        }
        let siblings = new.home.parent().map(directories_in).unwrap_or_default();
        if siblings
            .iter()
            .any(|path| Fingerprint::at(path) == old.fingerprint)
        {
            return true;
        }
        // An open session proves nothing, because it outlives a directory that is deleted. It only
        // makes a longer search worth its time.
        let inside = siblings.iter().flat_map(|path| directories_in(path));
        let mut inside = inside.take(MAX_INSIDE_SIBLINGS);
        old.workspaces.iter().any(|id| self.is_in_use(id))
            && inside.any(|path| Fingerprint::at(&path) == old.fingerprint)
    }

    fn is_in_use(&self, workspace: &WorkspaceId) -> bool {
        let now = self.world.now();
        let found = Store::new(&self.workspaces, workspace).transact(Access::Read, |db| {
            let claims = db.claims_expiring_from(now)?;
            for session in db.sessions_open_at(Timestamp::EPOCH)? {
                let id = &session.session_id;
                let is_active = session.offline_at().is_some_and(|time| time >= now)
                    || claims.iter().any(|claim| claim.owner_session_id == *id);
                if is_active && !session.has_ended() {
                    return Ok(true);
                }
            }
            Ok(false)
        });
        found.unwrap_or_else(|error| {
            log::debug!("{workspace} cannot be read, so it may be in use: {error}");
            true
        })
    }
}

/// Lists the directories among the first entries of `parent`, without following links.
fn directories_in(parent: &Path) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(parent) else {
        return Vec::new();
    };
    let entries = entries.flatten().take(MAX_SIBLINGS);
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
        .collect()
}

//! Opens a repository safely, and answers questions about single paths.

use std::path::{Path, PathBuf};

use gix::ObjectId;
use gix::bstr::{BStr, BString};
use gix::glob::pattern::Case;
use gix::open::{Options, Permissions};
use gix::sec::{Permission, Trust};

use crate::{Error, Result};

/// These kinds of config section define the programs that gix would run.
const DRIVER_SECTIONS: [&str; 3] = ["filter", "diff", "merge"];

/// One worktree of a git repository. A clone shares the index that has been read.
#[derive(Clone)]
pub struct Repository {
    /// Its config defines no driver, so no call on it runs a filter, a `textconv` or a merge
    /// driver. That does not hold for a submodule or a worktree that gix opens from it: use
    /// [`Repository::open`] for those.
    pub(crate) git: gix::Repository,
    pub(crate) root: PathBuf,
}

impl Repository {
    /// Opens the main worktree, linked worktree or submodule whose top directory is `root`.
    pub fn open(root: &Path) -> Result<Self> {
        let root = fs_err::canonicalize(root)?;
        let dot_git = root.join(".git");
        if !dot_git.exists() {
            return Err(Error::NotAWorktree(root));
        }
        let mut git = gix::open_opts(dot_git, options())?;
        let storage = git.config_snapshot().string("extensions.refStorage");
        if storage.is_some_and(|format| format != "files") {
            return Err(Error::Reftable(root));
        }
        // `core.worktree` can name any directory, whose files would then be read as the project's.
        match git.workdir() {
            Some(workdir) if workdir == root || fs_err::canonicalize(workdir)? == root => {}
            _ => return Err(Error::NotAWorktree(root)),
        }
        remove_drivers(&mut git)?;
        Ok(Self { git, root })
    }

    /// Returns the top directory of the worktree, with its links resolved.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns what a file holds in a commit, which is `HEAD` or an id in hex. There is nothing to
    /// return if the commit has no such file, or if the branch has no commit yet.
    pub fn committed(&self, revision: &str, path: &Path) -> Result<Option<Vec<u8>>> {
        let commit = match revision {
            "HEAD" => self.head_commit()?,
            id => Some(ObjectId::from_hex(id.as_bytes())?),
        };
        match self.file_in(self.tree_of(commit)?, to_name(path)?.as_ref())? {
            Some(file) if !file.is_submodule() => Ok(Some(self.blob(file.id)?)),
            _ => Ok(None),
        }
    }

    /// Returns the commit at which the history of `HEAD` begins, following first parents. It is unknown
    /// in a shallow clone, and before the first commit.
    pub fn first_commit(&self) -> Result<Option<String>> {
        let (Some(mut commit), false) = (
            self.head_commit()?,
            self.git.common_dir().join("shallow").exists(),
        ) else {
            return Ok(None);
        };
        while let Some(parent) = self.git.find_commit(commit)?.parent_ids().next() {
            commit = parent.detach();
        }
        Ok(Some(commit.to_string()))
    }

    /// Returns whether the repository has the object with this id in hex.
    pub fn has_object(&self, id: &str) -> bool {
        match ObjectId::from_hex(id.as_bytes()) {
            Ok(id) => id.kind() == self.git.object_hash() && self.git.has_object(id),
            Err(_) => false,
        }
    }

    /// Returns the commit that is checked out, unless the branch has none yet.
    pub(crate) fn head_commit(&self) -> Result<Option<ObjectId>> {
        Ok(self.git.head()?.try_peel_to_id()?.map(gix::Id::detach))
    }

    /// Returns whether patterns tell upper case from lower case.
    pub(crate) fn case(&self) -> Result<Case> {
        if self.git.filesystem_options()?.ignore_case {
            Ok(Case::Fold)
        } else {
            Ok(Case::Sensitive)
        }
    }

    pub(crate) fn blob(&self, id: ObjectId) -> Result<Vec<u8>> {
        Ok(self.git.find_blob(id)?.take_data())
    }
}

fn options() -> Options {
    let mut permissions = Permissions::all();
    permissions.config.env = false;
    permissions.env = gix::open::permissions::Environment {
        home: Permission::Allow,
        xdg_config_home: Permission::Allow,
        ..gix::open::permissions::Environment::isolated()
    };
    Options::default()
        .permissions(permissions)
        // With less trust gix would ignore some of the config, and make a link in the worktree to
        // see whether it can. Trust guards against running programs, and none is run.
        .with_enforced_trust(Trust::Full)
        // Git does not verify the index's checksum either, which takes longer than reading it.
        .config_overrides(["index.skipHash=true", "core.safecrlf=false"])
}

fn remove_drivers(git: &mut gix::Repository) -> Result<()> {
    let mut drivers = Vec::new();
    for (section, id) in git.config_snapshot().sections_and_ids() {
        let header = section.header();
        let mut kinds = DRIVER_SECTIONS.iter();
        if header.subsection_name().is_some()
            && kinds.any(|kind| header.name().eq_ignore_ascii_case(kind.as_bytes()))
        {
            drivers.push(id);
        }
    }
    if !drivers.is_empty() {
        let mut config = git.config_snapshot_mut();
        for id in drivers {
            config.remove_section_by_id(id);
        }
        config.commit()?;
    }
    Ok(())
}

/// Spells a relative path as git does in trees and in the index.
pub(crate) fn to_name(path: &Path) -> Result<BString> {
    Ok(gix::path::into_bstr(path)?.into_owned())
}

/// Turns git's name for a file into a relative path.
pub(crate) fn to_path(name: &BStr) -> Result<PathBuf> {
    Ok(gix::path::from_bstr(name)?.into_owned())
}

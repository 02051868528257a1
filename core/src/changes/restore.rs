//! Puts the copy of a file back in its checkout.

use std::io;
use std::path::{Path, PathBuf};

use acc_platform::files::{self, Directory, Replacement};
use acc_platform::paths::parent;

use super::copies::{Kept, MAX_FILE_BYTES};
use super::keys::Digest;
use super::observe::Found;
use super::records::{Change, Record};
use super::{Ledger, quoted};
use crate::{Error, Result};

impl Ledger<'_> {
    /// Returns the checkout's copies, newest first.
    pub(crate) fn current_copies(&mut self) -> Result<Vec<Kept>> {
        self.current_changes()?;
        if let Err(error) = self.remove_needless_copies() {
            log::debug!("some copies may be needless: {error}");
        }
        Ok(self.copies().list()?)
    }

    /// Returns whether the file is as it was when `copy` was made.
    pub(crate) fn is_in_place(&self, copy: &Kept) -> bool {
        let file = self.root.join(&copy.path);
        let found = Found::at(&file);
        found.stamp.is_some_and(|stamp| stamp.length == copy.length)
            && found
                .content(&file)
                .is_some_and(|bytes| Digest::of(&bytes) == copy.digest)
    }

    /// Keeps a copy of a file that is about to be replaced, and returns whether that was possible.
    /// A missing file needs none.
    fn keep_current(&self, path: &Path) -> io::Result<bool> {
        let file = self.root.join(path);
        let found = Found::at(&file);
        let Some(content) = found.content(&file) else {
            return Ok(file.symlink_metadata().is_err());
        };
        let change = self.state.changes.get(path.as_os_str());
        self.keep_copy(path, &found, &content, change.map_or(&[], |it| &it.authors))?;
        Ok(true)
    }

    /// Copies the files in which a peer's work is about to be replaced, unless copies are turned off.
    /// Returns those that can be brought back.
    pub(crate) fn keep_before_replacing(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        let mut kept = Vec::new();
        for path in paths {
            if !self.ledgers.keeps_copies || !self.root.join(path).exists() {
                continue;
            }
            match self.keep_current(path) {
                Ok(true) => kept.push(path.clone()),
                Ok(false) => {}
                Err(error) => self.ledgers.report_later(error),
            }
        }
        kept
    }

    /// Puts the copies in place. It keeps all that they replace first, so a failure there changes no file.
    pub(crate) fn restore(&mut self, copies: &[Kept]) -> Result<()> {
        for copy in copies {
            self.copies().content(copy)?;
            let path = Path::new(&copy.path);
            if !self.keep_current(path)? {
                let (path, limit) = (quoted(path), MAX_FILE_BYTES >> 20);
                let cause = format!(
                    "cannot keep what is at {path} now: it is no readable file of up to {limit} MiB"
                );
                return Err(Error::conflict(cause).hint("move it away, and try again"));
            }
        }
        for copy in copies {
            let file = self.root.join(&copy.path);
            let content = self.copies().content(copy)?;
            fs_err::create_dir_all(parent(&file))?;
            let directory = Directory::open(parent(&file))?;
            Replacement::new(&directory, file.file_name().unwrap_or_default())
                .write_keeping_attributes(&content, copy.mode)?
                .commit()?;
            self.give_back(copy, &file, &content)?;
        }
        Ok(self.save()?)
    }

    /// Records a restored file as its authors' again, or it would count as the work of whoever restored it.
    fn give_back(&mut self, copy: &Kept, file: &Path, content: &[u8]) -> Result<()> {
        let stamp = files::Stamp::of(&fs_err::symlink_metadata(file)?);

        let change = Change {
            authors: copy
                .authors
                .iter()
                .map(|id| (*id, stamp.changed_at))
                .collect(),
            since: stamp.changed_at,
            stamp: Some(stamp),
            digest: Some(copy.digest),
            head: self.head(),
            is_copied: true,
        };
        self.record(Record::Changed(copy.path.clone(), change));
        // The copy becomes the newest, so that it is the one to come back if the file is destroyed again.
        let renewed = Kept {
            changed_at: stamp.changed_at,
            ..copy.clone()
        };
        Ok(self.copies().keep(&renewed, content)?)
    }
}

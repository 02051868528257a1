//! Keeps the launchers in `bin/` identical to the launcher of a generation. They are copies and not
//! links, so that if one is damaged, the others can still start a repair.

use std::io;

use acc_platform::files::{self, Directory, Replacement};

use crate::Updater;
use crate::disk::fresh_directory;
use crate::generation::Generation;

/// Holds the directories that are needed to replace launchers.
pub(crate) struct LauncherDirectories {
    /// This is `None` for a program that has no launcher.
    bin: Option<Directory>,
    /// New files are written to this scratch directory before they are renamed into place.
    pub(crate) drafts: Directory,
}

impl Updater<'_> {
    /// Returns the entry points that differ from a generation's launcher, and that launcher's bytes.
    pub(crate) fn stale_launchers(&self, of: &Generation) -> io::Result<(Vec<&str>, Vec<u8>)> {
        let Some(launcher) = self.product.launcher else {
            return Ok((Vec::new(), Vec::new()));
        };
        let wanted = fs_err::read(of.directory.join(launcher))?;
        let mut names = self.product.entry_points.to_vec();
        names.retain(|name| {
            let path = self.layout.launchers().join(name);
            !(files::is_executable(&path) && fs_err::read(&path).is_ok_and(|found| found == wanted))
        });
        Ok((names, wanted))
    }

    pub(crate) fn open_launcher_directories(&self) -> io::Result<LauncherDirectories> {
        let scratch = self.layout.scratch.join("switch");
        fresh_directory(&scratch)?;
        let (mut bin, drafts) = (None, Directory::open(&scratch)?);
        if self.product.launcher.is_some() {
            files::create_directories_unchecked(&self.layout.launchers())?;
            bin = Some(Directory::open(&self.layout.launchers())?);
        }
        Ok(LauncherDirectories { bin, drafts })
    }

    /// Writes a draft for each stale launcher. The caller commits them.
    pub(crate) fn draft_launchers<'d>(
        &self,
        of: &Generation,
        directories: &'d LauncherDirectories,
    ) -> io::Result<Vec<Replacement<'d>>> {
        let mut drafts = Vec::new();
        if let Some(bin) = &directories.bin {
            let (names, launcher) = self.stale_launchers(of)?;
            for name in names {
                let draft = Replacement::new(bin, name).with_draft(&directories.drafts, name);
                drafts.push(draft.write(&launcher, files::PRIVATE_EXECUTABLE)?);
            }
        }
        Ok(drafts)
    }
}

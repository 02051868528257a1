//! Keeps the *pause* of each workspace that the person has paused.
//!
//! It is a file outside `workspaces/`, so a sandbox can neither forge nor lift it, and it outlasts the
//! store. The directory exists only while something is paused, so other hooks make one system call.

use std::io;
use std::path::{Path, PathBuf};

use acc_platform::files;
use acc_platform::record::Format;
use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::id::WorkspaceId;

const FORMAT: Format = Format::new(1);

/// Says why and since when a workspace is paused.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    /// The person's own words, if they gave any.
    pub reason: Option<String>,
    /// The time of the last `acc pause`.
    pub since: Timestamp,
}

/// The `pauses/` directory of a data home.
pub(crate) struct Pauses(PathBuf);

impl Pauses {
    pub(crate) fn beside(workspaces: &Path) -> Self {
        Self(workspaces.with_file_name("pauses"))
    }

    pub(crate) fn may_have_any(&self) -> bool {
        self.0.exists()
    }

    pub(crate) fn of(&self, workspace: &WorkspaceId) -> Option<Pause> {
        let file = self.0.join(workspace.as_str());
        FORMAT.read(&file).unwrap_or_else(|error| {
            // A file that cannot be read still shows that the person has asked for a pause.
            log::debug!("the reason for a pause is lost: {error}");
            file.exists().then_some(Pause {
                reason: None,
                since: Timestamp::EPOCH,
            })
        })
    }

    pub(crate) fn begin(&self, workspace: &WorkspaceId, pause: &Pause) -> io::Result<()> {
        files::create_own_directories(&self.0)?;
        files::replace(&self.0.join(workspace.as_str()), &FORMAT.encode(pause)?)
    }

    /// Ends a pause, and returns whether there was one.
    pub(crate) fn end(&self, workspace: &WorkspaceId) -> io::Result<bool> {
        let removed = files::optional(fs_err::remove_file(self.0.join(workspace.as_str())))?;
        // This fails, as it should, while another workspace is paused.
        drop(std::fs::remove_dir(&self.0));
        Ok(removed.is_some())
    }
}

//! Holds what a participant is to be told at its next hook, one small file for each notice.
//!
//! Unlike a message, a notice is in acc's own words, and is written with no lock and no sync. It is
//! removed only after a hook has replied with it, so a killed hook shows it again.

use std::io::{self, Write};
use std::path::PathBuf;

use acc_platform::files::{self, FileTime, PRIVATE};
use fs_err as fs;

use super::keys::{AuthorId, Key};
use super::ledgers::{Ledgers, create_directory};
use crate::text::shorten;

/// A participant with this many unread notices gets no more, so that they cannot pile up.
const MAX_NOTICES: usize = 100;
/// A notice that is cut shorter than this would not say what has happened.
const MIN_SHOWN_BYTES: usize = 80;

/// Holds the notices that one hook shows.
#[derive(Debug, Default)]
pub(crate) struct Notices {
    /// Each notice is a line of this text.
    pub(crate) text: String,
    files: Vec<PathBuf>,
}

impl Ledgers<'_> {
    /// Leaves a notice for an author. It replaces an unread one with the same key.
    pub(crate) fn notify(&self, to: AuthorId, key: Key, text: &str) {
        if let Err(error) = self.try_notify(to, key, text) {
            self.report_later(error);
        }
    }

    /// Does the same for a caller that can try again later.
    pub(crate) fn try_notify(&self, to: AuthorId, key: Key, text: &str) -> io::Result<()> {
        let directory = self.notice_directory(to);
        create_directory(&self.directory)?;
        create_directory(&directory)?;
        if files::list(&directory)?.len() >= MAX_NOTICES {
            log::debug!("a notice is dropped, because {MAX_NOTICES} others are unread");
            return Ok(());
        }
        let mut options = files::create_options(PRIVATE);
        let mut file = options
            .truncate(true)
            .open(directory.join(key.to_string()))?;
        file.write_all(format!("ACC: {text}\n").as_bytes())
    }

    /// Returns the oldest of an author's notices, as many as fit in `budget` bytes. One that could
    /// never fit is cut short.
    pub(crate) fn notices_for(&self, author: AuthorId, budget: usize) -> Notices {
        self.read_notices(author, budget).unwrap_or_else(|error| {
            self.report_later(error);
            Notices::default()
        })
    }

    fn read_notices(&self, author: AuthorId, budget: usize) -> io::Result<Notices> {
        let mut waiting = Vec::new();
        for file in files::list(&self.notice_directory(author))? {
            // Another hook of the same session may have just shown it.
            if let (Ok(metadata), Ok(text)) = (file.metadata(), fs::read_to_string(&file)) {
                waiting.push((FileTime::of_change(&metadata), file, text));
            }
        }
        waiting.sort();
        let mut notices = Notices::default();
        for (_, file, text) in waiting {
            // A notice without its line break is still being written.
            let Some(line) = text.strip_suffix('\n') else {
                continue;
            };
            let line = shorten(line, budget.saturating_sub(1).max(MIN_SHOWN_BYTES));
            if notices.text.len() + line.len() < budget {
                notices.text.push_str(&line);
                notices.text.push('\n');
                notices.files.push(file);
            }
        }
        Ok(notices)
    }

    pub(super) fn notice_directory(&self, author: AuthorId) -> PathBuf {
        self.directory.join(format!("notices-{}", author.0))
    }
}

impl Notices {
    /// Removes the notices, once they have been shown.
    pub(crate) fn remove(&self) -> io::Result<()> {
        self.files.iter().try_for_each(|file| files::remove(file))
    }
}

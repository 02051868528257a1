//! Plans the change to a file or a link that belongs entirely to the installation.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

use crate::disk::{self, digest};
use crate::edit::{self, ExtraEdits};
use crate::ownership::Owned;
use crate::{Cause, Content, FileChange, Format, Kind, Note, Options};

/// Plans to write a file, unless the user has edited it and `options` say to keep that edit.
pub(super) fn write(
    path: &Path,
    bytes: &[u8],
    mut mode: u32,
    owned: Option<&Owned>,
    options: &Options,
) -> Result<FileChange, Cause> {
    let mut change = FileChange::keep(path, Kind::File, disk::read(path, Kind::File)?, owned);
    let mut sha256 = BTreeSet::from([digest(bytes)]);
    if let Content::File { mode: old_mode, .. } = change.before {
        // Keep the user's permissions, but make sure that the file can still be read or run.
        mode = old_mode | (mode & 0o500);
        let old = change.before.bytes();
        match (owned, &options.backups) {
            _ if old == bytes => {}
            (None, _) => return Err(Cause::NotOwned),
            (Some(owned), _) if owned.matches(&change.before) => _ = sha256.insert(digest(old)),
            (_, Some(backups)) if options.restores_edits || is_damaged(path, old) => {
                let name = path.file_name().unwrap_or_default().display();
                let backup = backups.join(format!("{}-{name}", &digest(old)[..8]));
                change.note = Some(Note::Restored(backup));
            }
            _ => {
                change.note = Some(Note::Edited);
                return Ok(change);
            }
        }
    }
    change.owned_during = Some(Owned::File { sha256 });
    change.owned_after = Some(Owned::file(bytes));
    let bytes = bytes.to_owned();
    change.after = Content::File { bytes, mode };
    change.ensure_writable()
}

/// Plans to create a link. It may replace only a link that the installation made.
pub(super) fn link(path: &Path, target: &Path, owned: Option<&Owned>) -> Result<FileChange, Cause> {
    let found = disk::read(path, Kind::Link)?;
    let is_free = found == Content::Absent || owned.is_some_and(|owned| owned.matches(&found));
    let mut change = FileChange::keep(path, Kind::Link, found, Some(&Owned::link(target)));
    change.after = Content::Link(target.to_owned());
    if change.is_needed() && !is_free {
        return Err(Cause::NotOwned);
    }
    change.ensure_writable()
}

/// Plans to remove a file or a link, unless the user has changed it.
pub(super) fn remove(path: &Path, kind: Kind, owned: &Owned) -> Result<FileChange, Cause> {
    let mut change = FileChange::keep(path, kind, Content::Absent, Some(owned));
    change.owned_after = None;
    match disk::read(path, kind) {
        Ok(Content::Absent) => {}
        Ok(content) if owned.matches(&content) => change.before = content,
        Ok(_) | Err(Cause::NotAFile | Cause::TooLarge) => change.note = Some(Note::Edited),
        Err(cause) => return Err(cause),
    }
    change.ensure_writable()
}

/// Returns whether a file is empty, binary or unparsable, which no deliberate edit would leave it.
fn is_damaged(path: &Path, bytes: &[u8]) -> bool {
    let format = match path.extension().and_then(OsStr::to_str) {
        Some("json") => Format::Json,
        Some("toml") => Format::Toml,
        _ => Format::Shell,
    };
    let parses = edit::open(format, bytes, ExtraEdits::default()).is_ok();
    bytes.is_empty() || bytes.contains(&0) || !parses
}

//! Plans the change to a file of the user's, in which the installation owns only some entries.

use std::path::Path;

use acc_platform::files;

use crate::edit::{self, ExtraEdits, Presence};
use crate::ownership::Owned;
use crate::{Cause, Content, Entry, FileChange, Format, Kind, Note, Options, disk};

/// Plans to add the `wanted` entries and to remove the other `owned` ones. With `stays_deleted`, an
/// owned entry that the user has deleted is not added again.
pub(super) fn plan(
    path: &Path,
    format: Format,
    owned: Option<&Owned>,
    wanted: &[Entry],
    stays_deleted: bool,
    options: &Options,
) -> Result<FileChange, Cause> {
    let before = disk::read(path, Kind::Merge)?;
    let (owned, extra) = match owned {
        Some(Owned::Merge(old)) => (old.entries.as_slice(), old.extra.clone()),
        _ => (&[][..], ExtraEdits::default()),
    };
    let (mode, extra_before) = match before {
        Content::File { mode, .. } => (mode, extra),
        _ => (files::PRIVATE, ExtraEdits::new_file()),
    };
    let mut editor = edit::open(format, before.bytes(), extra_before.clone())?;
    let mut change = FileChange::keep(path, Kind::Merge, before, None);

    let mut unwanted = owned.to_vec();
    unwanted.retain(|entry| !wanted.contains(entry));
    // Removing the newest entry first undoes each insertion exactly.
    for entry in unwanted.iter().rev() {
        match editor.find(entry) {
            Ok(Presence::Present) => {
                let mut placeholders = options.placeholders.iter();
                let found = placeholders.find(|it| it.path == path && it.at == entry.at);
                editor.remove(entry, found.map(|placeholder| &placeholder.value))?;
            }
            Ok(Presence::Edited) => change.note = Some(Note::Edited),
            // An error means that a value of another type has replaced the entry's container.
            Ok(Presence::Absent) | Err(_) => {}
        }
    }
    if !unwanted.is_empty() {
        editor.undo_extra_edits()?;
    }

    let mut entries = Vec::new();
    for entry in wanted {
        let (presence, was_owned) = (editor.find(entry)?, owned.contains(entry));
        match presence {
            Presence::Absent if !(was_owned && stays_deleted) => editor.add(entry)?,
            Presence::Edited => change.note = Some(Note::Edited),
            Presence::Absent | Presence::Present => {}
        }
        // An entry that was there already stays the user's, unless its marks show it to be ours.
        if presence == Presence::Absent || was_owned || !entry.marks.is_empty() {
            entries.push(entry.clone());
        }
    }

    let (bytes, extra) = editor.finish();
    change.after = if bytes.is_empty() && extra.is_new_file {
        Content::Absent
    } else {
        Content::File { bytes, mode }
    };
    let old_and_new = [unwanted.as_slice(), &entries].concat();
    change.owned_during = Owned::entries(format, old_and_new, extra_before.union(&extra));
    change.owned_after = Owned::entries(format, entries, extra);
    change.ensure_writable()
}

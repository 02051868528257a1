//! Describes a conflict. In each pair of values, the first is that of the side that the merge was asked of.

use std::ops::RangeInclusive;
use std::path::PathBuf;

/// One file that git could not merge.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Conflict {
    /// Each side knows the file by this path.
    pub paths: [PathBuf; 2],
    /// This says what the two sides did.
    pub kind: ConflictKind,
    /// These lines of each side's file conflict, counted from 1. There are none if the conflict is
    /// about the whole file.
    pub lines: [Vec<RangeInclusive<usize>>; 2],
}

/// What two sides did that cannot be merged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ConflictKind {
    /// Both changed the file.
    BothChanged,
    /// Both made a file with this name.
    BothAdded,
    /// One deleted the file, and the other changed or renamed it.
    Deleted,
    /// Each gave the file another name.
    Renamed,
    /// One has a file where the other has a directory.
    FileAndDirectory,
    /// One added the file to a directory that the other has renamed.
    DirectoryRenamed,
}

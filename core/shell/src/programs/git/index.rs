//! Parses git's index, in the versions 2 to 4 that `gitformat-index(5)` describes.

use crate::limits::MAX_PATH_BYTES;

/// An entry starts with ten numbers of four bytes, of which the seventh is the file's mode.
const STAT_BYTES: usize = 40;
const MODE_OFFSET: usize = 24;
const SUBMODULE_MODE: u32 = 0o160_000;
/// These bits are in the first byte of an entry's flags, and of its extended flags.
const HAS_EXTENDED_FLAGS: u8 = 0x40;
const SKIP_WORKTREE: u8 = 0x40;

/// One tracked file.
pub(super) struct Entry {
    /// The path is relative to the top of the working tree.
    pub(super) path: String,
    pub(super) is_submodule: bool,
}

/// Returns the entries that a sparse checkout does not leave out. Returns `None` for a damaged
/// index, and for a split one, which keeps most of its entries in another file.
pub(super) fn parse(mut bytes: &[u8], hash_bytes: usize) -> Option<Vec<Entry>> {
    let rest = &mut bytes;
    let signature = rest.split_off(..4)?;
    let (version, count) = (take_number(rest)?, take_number(rest)?);
    if signature != b"DIRC" || !(2..=4).contains(&version) {
        return None;
    }
    let mut entries = Vec::new();
    let mut path = Vec::new();
    for _ in 0..count {
        let length_before = rest.len();
        let stat = rest.split_off(..STAT_BYTES + hash_bytes)?;
        let mode = take_number(&mut &stat[MODE_OFFSET..])?;
        let has_extended_flags = rest.split_off(..2)?[0] & HAS_EXTENDED_FLAGS != 0;
        let is_skipped = has_extended_flags && rest.split_off(..2)?[0] & SKIP_WORKTREE != 0;

        // Version 4 gives only what differs from the path before.
        if version == 4 {
            path.truncate(path.len().checked_sub(take_varint(rest)?)?);
        } else {
            path.clear();
        }
        let end = rest.iter().position(|&byte| byte == 0)?;
        path.extend(&rest.split_off(..=end)?[..end]);
        if path.len() >= MAX_PATH_BYTES {
            return None;
        }
        if version < 4 {
            let length = length_before - rest.len();
            rest.split_off(..length.next_multiple_of(8) - length)?;
        }
        if !is_skipped {
            entries.push(Entry {
                path: String::from_utf8_lossy(&path).into_owned(),
                is_submodule: mode == SUBMODULE_MODE,
            });
        }
    }
    while rest.len() > hash_bytes {
        if rest.split_off(..4)? == b"link" {
            return None;
        }
        let length = usize::try_from(take_number(rest)?).ok()?;
        rest.split_off(..length)?;
    }
    Some(entries)
}

fn take_number(rest: &mut &[u8]) -> Option<u32> {
    Some(u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?))
}

/// Takes a number that has seven bits in each byte. The eighth says that another byte follows.
fn take_varint(rest: &mut &[u8]) -> Option<usize> {
    let mut number: usize = 0;
    loop {
        let byte = *rest.split_off_first()?;
        number |= usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(number);
        }
        number = number.checked_add(1)?.checked_mul(0x80)?;
    }
}

//! Checks that the program about to be started is the one that was installed. A damaged program may
//! start and then crash, and the commands that could repair it would crash too.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Says how closely a launch checks the active program.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scrutiny {
    /// The file is read only if its size or date has changed, so the usual cost is one `stat`.
    Quick,
    /// The file is always read, which also finds corruption by a failing disk. This takes milliseconds,
    /// and is meant for the commands with which a user repairs the installation.
    Thorough,
}

/// Records the size, date and checksum of a verified program file. It detects only accidents, because
/// whoever can change the file can also change the pointer that stores the fingerprint.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Fingerprint {
    pub(crate) bytes: u64,
    /// Holds the time of the file's last modification, in nanoseconds since 1970.
    pub(crate) modified: i128,
    pub(crate) sum: u64,
}

impl Fingerprint {
    /// Reads the whole file at `path` and returns its fingerprint.
    pub fn of(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        Ok(Self {
            bytes: metadata.len(),
            modified: modified(&metadata),
            sum: sum(file)?,
        })
    }

    /// Returns whether the file still has the recorded size and date.
    pub fn is_current(&self, path: &Path) -> bool {
        fs::metadata(path)
            .is_ok_and(|found| found.len() == self.bytes && modified(&found) == self.modified)
    }

    /// Fails if the file has other contents. Another date, as after a restore from a backup, is fine.
    pub fn verify(&self, path: &Path, scrutiny: Scrutiny) -> io::Result<()> {
        if scrutiny == Scrutiny::Quick && self.is_current(path) {
            return Ok(());
        }
        let found = Self::of(path)?;
        if (found.bytes, found.sum) == (self.bytes, self.sum) {
            return Ok(());
        }
        Err(io::Error::other("it has changed since it was installed"))
    }
}

fn modified(metadata: &Metadata) -> i128 {
    i128::from(metadata.mtime()) * 1_000_000_000 + i128::from(metadata.mtime_nsec())
}

/// Computes the checksum. All launcher versions must agree on it, and the standard library's hashers may
/// change. Each round is reversible, so a change within one 8-byte word always changes the result.
fn sum(mut contents: impl Read) -> io::Result<u64> {
    const BLOCK_BYTES: usize = 64 << 10;
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

    let (mut sum, mut block) = (MULTIPLIER, Vec::with_capacity(BLOCK_BYTES));
    loop {
        let mut next = contents.by_ref().take(BLOCK_BYTES as u64);
        if next.read_to_end(&mut block)? == 0 {
            return Ok(sum);
        }
        block.resize(block.len().next_multiple_of(8), 0);
        for word in block.as_chunks().0 {
            sum ^= u64::from_le_bytes(*word);
            sum = sum.wrapping_mul(MULTIPLIER).rotate_left(29);
        }
        block.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sum_is_frozen_however_the_bytes_arrive() {
        let (start, end) = (&b"one w"[..], &b"ord and a half"[..]);
        assert_eq!(
            sum(&b"one word and a half"[..]).unwrap(),
            0xb2d1_da17_c198_8a1f
        );
        assert_eq!(sum(start.chain(end)).unwrap(), 0xb2d1_da17_c198_8a1f);
    }

    #[test]
    fn any_flipped_bit_changes_the_sum() {
        let whole = [0_u8; 21];
        for bit in 0..whole.len() * 8 {
            let mut flipped = whole;
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert_ne!(sum(&flipped[..]).unwrap(), sum(&whole[..]).unwrap());
        }
    }
}

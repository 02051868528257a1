//! How a launch knows that the program it is about to become is the one that was installed. A
//! damaged program may well start and then crash, and take the commands that repair it along.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// How closely a launch looks at the active program.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scrutiny {
    /// One `stat`. The file is read only if it has been written to since it was installed.
    Quick,
    /// The file is always read, which also finds what a failing disk has done to it. This takes
    /// milliseconds, and is for the commands by which a user repairs the runtime.
    Thorough,
}

/// What a program's file was like when it had just been verified. It tells of accidents only:
/// whoever can change the file can change the pointer too.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Fingerprint {
    pub(crate) bytes: u64,
    /// In nanoseconds since 1970.
    pub(crate) modified: i128,
    pub(crate) sum: u64,
}

impl Fingerprint {
    /// Reads a whole file.
    pub fn of(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        Ok(Self {
            bytes: metadata.len(),
            modified: modified(&metadata),
            sum: sum(file)?,
        })
    }

    /// Whether a [quick](Scrutiny::Quick) look passes the file without reading it.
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

/// Frozen with the pointer, which rules out the standard library's hashers. Every round can be
/// undone, so a change within one word always changes the sum.
fn sum(mut contents: impl Read) -> io::Result<u64> {
    const BLOCK: usize = 64 << 10;
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;

    let (mut sum, mut block) = (ODD, Vec::with_capacity(BLOCK));
    while contents
        .by_ref()
        .take(BLOCK as u64)
        .read_to_end(&mut block)?
        > 0
    {
        block.resize(block.len().next_multiple_of(8), 0);
        for word in block.as_chunks().0 {
            sum = (sum ^ u64::from_le_bytes(*word))
                .wrapping_mul(ODD)
                .rotate_left(29);
        }
        block.clear();
    }
    Ok(sum)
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

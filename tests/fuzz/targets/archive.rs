//! Checks that unpacking any archive leaves only plain files, and only in its own directory.
#![no_main]

use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let around = acc_fuzz::scratch();
    let tarball = if bytes.starts_with(b"\x1f\x8b") {
        bytes.to_vec()
    } else {
        compress(bytes)
    };
    acc_updater::unpack_for_fuzzing(&tarball, &around.join("tree")).unwrap();
    assert_eq!(around.read_dir().unwrap().count(), 1);
    assert_plain(&around);
});

/// Compresses an archive after correcting its header checksums, which random mutations would break.
fn compress(archive: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    let (blocks, rest) = archive.as_chunks::<512>();
    for block in blocks {
        let mut header = tar::Header::from_byte_slice(block).clone();
        if header.as_bytes()[257..].starts_with(b"ustar") {
            header.set_cksum();
        }
        encoder.write_all(header.as_bytes()).unwrap();
    }
    encoder.write_all(rest).unwrap();
    encoder.finish().unwrap()
}

fn assert_plain(path: &Path) {
    let kind = path.symlink_metadata().unwrap().file_type();
    if kind.is_dir() {
        for entry in path.read_dir().unwrap() {
            assert_plain(&entry.unwrap().path());
        }
    } else {
        assert!(kind.is_file(), "{}", path.display());
    }
}

//! Checks that no manifest is accepted without a valid signature. The input's first line is used as the
//! signature, and the rest as the manifest.
#![no_main]

use std::fs;

use acc_updater::Updater;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let directory = acc_fuzz::scratch();
    let parts = bytes.splitn(2, |byte| *byte == b'\n');
    for (name, part) in ["release.sig", "release.json"].into_iter().zip(parts) {
        fs::write(directory.join(name), part).unwrap();
    }
    assert_eq!(Updater::release_version(&directory.join("bin")), None);
});

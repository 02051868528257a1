//! Checks that any file is either refused, or gets each entry once and is restored exactly afterwards.
#![no_main]

use std::fs;

use acc_installer::{Artifact, Entry, Format, Options, Ownership, Plan};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|original: &[u8]| {
    for format in [Format::Json, Format::Jsonc, Format::Toml, Format::Shell] {
        let file = acc_fuzz::scratch().join("file");
        fs::write(&file, original).unwrap();
        let wanted = [Artifact::entries(&file, format, entries(format))];
        let mut owned = Ownership::default();
        let mut want = |wanted: &[Artifact]| {
            let plan = Plan::new(&owned, wanted, &Options::default()).ok()?;
            plan.apply(&mut owned).unwrap();
            Some(fs::read(&file).unwrap())
        };
        let Some(installed) = want(&wanted) else {
            continue;
        };
        assert_eq!(want(&wanted).unwrap(), installed, "{format:?}");
        let restored = want(&[]).unwrap();
        // If the file had one of the entries to begin with, that entry may be removed too.
        let had_ours = original
            .windows(OURS.len())
            .any(|part| part == OURS.as_bytes());
        assert!(
            had_ours || restored == original,
            "{format:?}: {:?} became {:?}",
            String::from_utf8_lossy(original),
            String::from_utf8_lossy(&restored)
        );
    }
});

const OURS: &str = "ours";

fn entries(format: Format) -> Vec<Entry> {
    match format {
        Format::Shell => vec![Entry::block(OURS, "PATH=x")],
        _ => vec![
            Entry::element(&["a", "list"], OURS),
            Entry::element(&["hooks"], json!({"event": OURS})),
            Entry::member(&["a", "b", "/x y"], OURS),
        ],
    }
}

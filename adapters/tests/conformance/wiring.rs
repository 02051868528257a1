//! These tests check the files and entries that each adapter asks the installer to write.

use std::path::Path;

use acc_adapters::{ALLOWED_COMMANDS, Adapter, MAX_SKILL_BYTES, Site, skill};
use acc_installer::{Options, Ownership, Plan};

use crate::samples;

pub(crate) fn site(root: &Path) -> Site {
    Site {
        root: root.to_owned(),
        hook: "/data/bin/acc-hook".to_owned(),
        command: "/bin/acc".to_owned(),
        workspaces: "/data/workspaces".to_owned(),
        allow_rules: true,
        allows_wakes: false,
        channel: None,
    }
}

/// Returns all the text that the adapter would write at an empty site.
pub(crate) fn text(adapter: &Adapter, site: &Site) -> String {
    let artifacts = adapter.wiring(site).artifacts;
    assert!(
        artifacts
            .iter()
            .all(|artifact| artifact.path().starts_with(&site.root))
    );
    let plan = Plan::new(&Ownership::default(), &artifacts, &Options::default()).unwrap();
    let files = plan
        .changes()
        .iter()
        .map(|step| String::from_utf8_lossy(step.after.bytes()));
    files.collect()
}

#[test]
fn every_event_and_tool_is_hooked_through_the_stable_path_with_no_version() {
    for sample in samples() {
        let root = tempfile::tempdir().unwrap();
        let text = text(sample.adapter, &site(root.path()));
        let tools = [&sample.facts.write.name, &sample.facts.shell.name];
        for name in sample.facts.events.all().into_iter().chain(tools) {
            assert!(text.contains(name), "{name} in {text}");
        }
        assert!(text.contains("/data/bin/acc-hook") && text.contains(&skill("/bin/acc")));
        assert!(!text.contains(env!("CARGO_PKG_VERSION")));
        assert_eq!(
            fs_err::read_dir(root.path()).unwrap().count(),
            0,
            "an adapter writes nothing"
        );
    }
}

#[test]
fn allow_rules_cover_coordination_alone_and_can_be_declined() {
    for sample in samples() {
        let root = tempfile::tempdir().unwrap();
        let mut site = site(root.path());
        let rules = sample.adapter.wiring(&site).allow_rules.concat();
        for command in ["install", "update", "doctor", "config", "prune"] {
            assert!(!rules.contains(command), "{rules}");
        }
        assert!(
            rules.is_empty()
                || ALLOWED_COMMANDS
                    .iter()
                    .all(|command| rules.contains(command))
        );

        site.allow_rules = false;
        assert!(sample.adapter.wiring(&site).allow_rules.is_empty());
        assert!(
            !text(sample.adapter, &site)
                .replace(&skill("/bin/acc"), "")
                .contains("/bin/acc ")
        );
    }
}

#[test]
fn the_skill_fits_its_limit_and_names_the_program_however_long_its_path() {
    for length in [10, 90, 200, 1_000] {
        let command = format!("/{}/acc", "x".repeat(length));
        let text = skill(&command);
        assert!(
            text.len() <= MAX_SKILL_BYTES && text.contains(&command),
            "{length}"
        );
    }
}

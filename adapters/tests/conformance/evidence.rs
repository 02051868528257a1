//! These tests check that no capability is in effect without a captured fixture, and that a
//! client's version is read without running it.

use std::path::Path;

use acc_adapters::{ALL, Capabilities, Capability, find};
use acc_core::Environment;
use fs_err as fs;
use serde_json::Value;
use sha2::{Digest, Sha256};
use strum::IntoEnumIterator;

#[test]
fn the_code_claims_no_more_than_its_certification_shows() {
    for profile in ALL.iter().map(|adapter| adapter.profile()) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("src")
            .join(profile.id);
        let file: Value = serde_json::from_str(profile.certification).unwrap();
        assert_eq!(file["schemaVersion"], 1);
        assert_eq!(file["client"], profile.id);

        let mut shown = Vec::new();
        for run in file["runs"].as_array().unwrap() {
            for (name, evidence) in run["capabilities"].as_object().unwrap() {
                if evidence["result"] == "pass" {
                    let fixture = fs::read(folder.join(evidence["fixture"].as_str().unwrap()));
                    assert_eq!(
                        evidence["sha256"],
                        hex::encode(Sha256::digest(fixture.unwrap()))
                    );
                    shown.push(serde_json::from_value(name.as_str().into()).unwrap());
                }
            }
        }
        for version in [None, "999.0.0".parse().ok()] {
            let claimed = Capabilities::of(profile, version.as_ref(), &Environment::default());
            for capability in Capability::iter().filter(|each| claimed.has(*each)) {
                assert!(
                    shown.contains(&capability),
                    "{}: {capability:?}",
                    profile.id
                );
            }
        }
    }
}

#[test]
fn a_version_comes_from_the_clients_own_package_or_path_and_from_no_other() {
    let gemini = r#"{"name": "@google/gemini-cli", "version": "0.72.0"}"#;
    let codex = r#"{"name": "@openai/codex", "version": "0.147.0-linux-x64"}"#;
    let other = r#"{"name": "dotfiles", "version": "9.9.9"}"#;
    for (id, program, manifest, expected) in [
        (
            "gemini_cli",
            "bundle/gemini.js",
            ("package.json", gemini),
            Some("0.72.0"),
        ),
        (
            "gemini_cli",
            "nodejs/24.1.0/bin/gemini",
            ("package.json", other),
            None,
        ),
        (
            "codex",
            "vendor/x/bin/codex",
            ("package.json", codex),
            Some("0.147.0"),
        ),
        (
            "codex",
            "bin/codex",
            ("codex-package.json", r#"{"version": "0.177.4"}"#),
            Some("0.177.4"),
        ),
        (
            "codex",
            "Caskroom/codex/0.160.0/codex",
            ("package.json", other),
            Some("0.160.0"),
        ),
        (
            "claude_code",
            "claude/versions/2.1.358",
            ("package.json", "{"),
            Some("2.1.358"),
        ),
    ] {
        let root = tempfile::tempdir().unwrap();
        let (program, link) = (root.path().join(program), root.path().join("link"));
        fs::create_dir_all(program.parent().unwrap()).unwrap();
        fs::write(&program, "").unwrap();
        fs::write(root.path().join(manifest.0), manifest.1).unwrap();
        fs::os::unix::fs::symlink(&program, &link).unwrap();

        let version = find(id).unwrap().profile().version_of(&link);
        assert_eq!(
            version.map(|version| version.to_string()).as_deref(),
            expected
        );
    }
}

#[test]
fn claude_code_is_found_from_its_variables_before_the_install_record() {
    let pid = std::process::id();
    let claude = find("claude_code").unwrap();
    let recorded = || Some("2.0.0".to_owned());
    for (agent, version) in [
        ("claude-code_2-1-358_harness", "2.1.358"),
        ("other", "2.0.0"),
    ] {
        let environment = [("CLAUDE_PID", pid.to_string()), ("AI_AGENT", agent.into())];
        let client = claude.client(&environment.into_iter().collect(), &recorded);
        assert_eq!(client.process.unwrap().pid, pid);
        assert_eq!(client.version.unwrap(), version);
    }
}

//! The install record, the clients' files, the runtime's layout and the signed releases.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use acc_tests::Output;
use acc_tests::files::paths;
use acc_tests::release::{Archive, Publisher, Runtime};
use fs_err as fs;
use serde_json::json;

use crate::compare::assert_still_there;
use crate::machine::Machine;

#[test]
fn doctor_reads_the_runtime_as_the_release_did() {
    let machine = Machine::restore();
    // The report on the runtime was recorded before any session held it.
    machine.hook("SessionEnd", json!({}));
    assert_still_there(
        "doctor's report on the runtime",
        &machine.printed("doctor.json")["update"],
        &machine.data_of("doctor")["update"],
    );
}

#[test]
fn an_update_waits_for_an_old_session_and_keeps_the_clients_and_the_settings() {
    let machine = Machine::restore();
    let release = pack_todays_release(&machine);
    let waiting = update_from(&machine, &release).data();
    assert_eq!(waiting["pending"], "2.0.0");
    let holders = waiting["holders"].to_string();
    assert!(holders.contains("carol"), "{holders}");

    machine.hook("SessionEnd", json!({}));
    let updated = update_from(&machine, &release).data();
    let expected = json!({"activated": true, "auto": false, "pin": "2.0.0", "waitForIdle": true});
    assert_still_there("the update's result", &expected, &updated);

    let (released, today) = (machine.printed("doctor.json"), machine.data_of("doctor"));
    assert_eq!(today["update"]["active"], "2.0.0");
    assert_eq!(today["update"]["previous"], "1.0.1");
    let adapters = today["adapters"].as_array().unwrap();
    for old in released["adapters"].as_array().unwrap() {
        let (id, delivery) = (&old["adapterId"], &old["nativeDelivery"]);
        let expected = json!({
            "installed": true,
            "wired": true,
            "owned": {"modified": [], "missing": []},
            "nativeDelivery": {"policy": delivery["policy"], "route": delivery["route"]},
        });
        let found = adapters.iter().find(|new| new["adapterId"] == *id);
        assert_still_there(&id.to_string(), &expected, found.unwrap());
    }
}

#[test]
fn an_uninstall_restores_the_users_files_exactly() {
    assert_uninstall_restores_the_users_files(&Machine::restore());
}

#[test]
fn an_uninstall_after_an_update_restores_the_users_files_exactly() {
    let machine = Machine::restore();
    machine.hook("SessionEnd", json!({}));
    let updated = update_from(&machine, &pack_todays_release(&machine)).data();
    assert_eq!(updated["activated"], true);
    assert_uninstall_restores_the_users_files(&machine);
}

#[test]
fn the_signatures_of_an_old_release_still_verify() {
    let machine = Machine::restore();
    let system = std::env::consts::OS.replace("macos", "darwin");
    let processor = match std::env::consts::ARCH {
        "aarch64" => "arm64",
        _ => "x64",
    };
    let release = machine.recorded(&format!("publisher/{system}-{processor}.tgz"));

    // An update compares versions only after it has verified the key, the manifest and every file.
    let refusal = update_from(&machine, &release).exits(4).stdout;
    assert!(refusal.contains("0.9.0 is older"), "{refusal}");

    let mut archive = Archive::read(&release);
    let mut manifest = archive.remove("package/release.json");
    manifest.push(b'\n');
    archive.add("package/release.json", tar::EntryType::Regular, &manifest);
    fs::write(&release, archive.to_bytes()).unwrap();
    let refusal = update_from(&machine, &release).exits(4).stdout;
    assert!(refusal.contains("signature"), "{refusal}");
}

/// Today's binaries as the pinned version, signed with the key file that the release wrote.
fn pack_todays_release(machine: &Machine) -> PathBuf {
    let publisher = Publisher::new(machine, "http://127.0.0.1:9/");
    fs::copy(machine.recorded("publisher/release.key"), publisher.key()).unwrap();
    publisher.pack("2.0.0", Runtime::Thin, &[]).platform
}

fn update_from(machine: &Machine, release: &Path) -> Output {
    machine.acc(["update", "--json", "--from", release.to_str().unwrap()])
}

#[track_caller]
fn assert_uninstall_restores_the_users_files(machine: &Machine) {
    let original = users_files(&machine.recorded("original"));
    assert_ne!(users_files(machine.home()), original);
    machine.acc(["uninstall"]).success();
    assert_eq!(users_files(machine.home()), original);
    assert!(!machine.data().join("shims/claude").exists());
}

/// The mode and text of each file in a home, and `None` for each directory.
fn users_files(home: &Path) -> BTreeMap<PathBuf, Option<(u32, String)>> {
    let mut files = BTreeMap::new();
    for path in paths(home) {
        let name = path.strip_prefix(home).unwrap().to_owned();
        // An uninstall keeps the runtime and the messages, which are in `.local`.
        if name.starts_with(".local") || name.starts_with("project/.git") {
            continue;
        }
        if path.is_dir() {
            files.insert(name, None);
        } else {
            let mode = fs::metadata(&path).unwrap().permissions().mode();
            files.insert(name, Some((mode, fs::read_to_string(&path).unwrap())));
        }
    }
    files
}

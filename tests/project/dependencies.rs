//! Which crate may use which.

use std::process::Command;

use acc_tests::Run;

const ALLOWED: [(&str, &[&str]); 7] = [
    ("acc-launcher", &[]),
    ("acc-updater", &["acc-launcher"]),
    ("acc-installer", &[]),
    ("acc-core", &[]),
    ("acc-adapters", &["acc-core", "acc-installer"]),
    (
        "acc",
        &[
            "acc-adapters",
            "acc-core",
            "acc-installer",
            "acc-launcher",
            "acc-updater",
        ],
    ),
    ("acc-tests", &[]),
];

/// Each workspace member, with what it needs in order to run.
fn members() -> Vec<(String, Vec<String>)> {
    let mut cargo = Command::new(env!("CARGO"));
    let metadata = cargo
        .args(["metadata", "--no-deps", "--offline", "--format-version=1"])
        .current_dir(crate::root())
        .run()
        .success()
        .json();
    let name = |item: &serde_json::Value| item["name"].as_str().unwrap().to_owned();
    let member = |package: &serde_json::Value| {
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        (
            name(package),
            dependencies
                .filter(|dependency| dependency["kind"] != "dev")
                .map(name)
                .collect(),
        )
    };
    metadata["packages"]
        .as_array()
        .unwrap()
        .iter()
        .map(member)
        .collect()
}

#[test]
fn no_crate_uses_one_that_it_should_not_know_of() {
    let members = members();
    assert_eq!(members.len(), ALLOWED.len());
    for (member, dependencies) in &members {
        let allowed = ALLOWED.iter().find(|(name, _)| name == member).unwrap().1;
        for ours in dependencies
            .iter()
            .filter(|dependency| members.iter().any(|(name, _)| name == *dependency))
        {
            assert!(
                allowed.contains(&ours.as_str()),
                "{member} must not use {ours}"
            );
        }
        if member == "acc-launcher" {
            assert_eq!(dependencies, &["nix"]);
        }
    }
}

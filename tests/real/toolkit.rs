//! This test has `managed-tool`, which uses only the toolkit's public API, update a real esbuild.

use std::path::PathBuf;

use acc_tests::{Output, Run};
use fs_err as fs;

use crate::packages::{cargo, target_directory};
use crate::rig::{Machine, Verdaccio, tarball};

const PACKAGE: &str = "@esbuild/linux-x64";

fn build() -> PathBuf {
    let mut command = cargo();
    command.args([
        "build",
        "--offline",
        "--workspace",
        "--example",
        "managed-tool",
    ]);
    command.run().success();
    target_directory().join("debug/examples/managed-tool")
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "the package is for x64")]
fn someone_elses_package_is_installed_run_updated_and_rolled_back() {
    let program = build();
    let machine = Machine::new(&[]);
    let registry = Verdaccio::start(&machine);
    machine.write(".npmrc", format!("registry={}", registry.url()));
    let tool = |arguments: &[&str], input: &str| -> Output {
        let mut command = machine.command(&program);
        command
            .args([PACKAGE, "bin/esbuild"])
            .args(arguments)
            .run_with(input)
    };
    let version = || tool(&["run", "--version"], "").success().stdout;

    registry.publish(&tarball("esbuild-linux-x64-0.28.1.tgz"));
    tool(&["run"], "").exits(1);
    tool(&["install"], "").success().prints("0.28.1 is active");
    assert_eq!(version(), "0.28.1\n");
    let compiled = tool(
        &["run", "--loader=ts", "--minify"],
        "let answer: number = 6 * 7",
    );
    assert_eq!(compiled.success().stdout, "let answer=42;\n");

    registry.publish(&tarball("esbuild-linux-x64-0.28.2.tgz"));
    let served = registry.stored(PACKAGE, "0.28.2");
    fs::copy(tarball("esbuild-linux-x64-0.28.1.tgz"), &served).unwrap();
    tool(&["update"], "")
        .exits(1)
        .warns("fails its integrity check");
    assert_eq!(version(), "0.28.1\n");
    fs::copy(tarball("esbuild-linux-x64-0.28.2.tgz"), &served).unwrap();
    tool(&["update"], "").success().prints("0.28.2 is active");
    assert_eq!(version(), "0.28.2\n");

    drop(registry);
    tool(&["rollback"], "").success().prints("0.28.1 is active");
    assert_eq!(version(), "0.28.1\n");
}

//! What the launcher adds to a program's start, beside what rustup's proxy adds.

use std::env;
use std::process::Command;

use fs_err as fs;

use crate::measure::{Series, race};
use crate::report::{Report, Target};
use crate::scene::Scene;

pub(crate) fn added_time(report: &mut Report) {
    // The runtime cannot be started without the launcher, so `echo` takes its place. The launcher
    // checks its length and its age.
    let scene = Scene::empty();
    let program = scene.runtime();
    let installed = fs::metadata(&program).unwrap();
    fs::remove_file(&program).unwrap();
    fs::copy("/bin/echo", &program).unwrap();
    let file = fs::OpenOptions::new().write(true).open(&program).unwrap();
    file.set_len(installed.len()).unwrap();
    file.set_modified(installed.modified().unwrap()).unwrap();
    drop(file);

    let echo = |series: &mut Series, mut command: Command| {
        assert_eq!(series.run(command.arg("word"), "").stdout, "word\n");
    };
    let cargo = |series: &mut Series, name| {
        let mut command = scene.command(crate::peer(name));
        command.env("RUSTUP_HOME", env::var_os("RUSTUP_HOME").unwrap());
        series.run(command.arg("--version"), "").prints("cargo 1.");
    };
    let [launched, direct, proxied, unproxied, floor] = race(
        300,
        [
            &mut |series| echo(series, scene.entry_point("acc")),
            &mut |series| echo(series, scene.command(&program)),
            &mut |series| cargo(series, "cargo"),
            &mut |series| cargo(series, "cargo-itself"),
            &mut |series| drop(series.run(&mut scene.command("/bin/true"), "")),
        ],
    );
    report.compare(
        ("time that the launcher adds", &launched.less(&direct)),
        ("rustup's proxy", &proxied.less(&unproxied)),
        Target::Ratio(0.05),
    );
    report.note("`/bin/true`, for scale", &floor, Target::None);
}

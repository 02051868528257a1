//! These tests get `acc` without a checkout, through npm and through `cargo install --git`.

use std::path::{Path, PathBuf};
use std::process::Command;

use acc_tests::release::{PACKAGE, Publisher, Release, Runtime};
use acc_tests::{Output, Run};
use fs_err as fs;

use crate::rig::{Machine, Verdaccio};

const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// Returns the cargo that built this suite, with the crates that it has downloaded.
pub(crate) fn cargo() -> Command {
    with_toolchain(Command::new(env!("CARGO")))
}

/// Returns a cargo for a build from git, which shares only the compiled dependencies with this one.
///
/// It keeps its git repositories in `clones`: a whole cargo home of its own would change every
/// dependency's path. And it sees no record of having compiled our crates, since cargo takes a git
/// checkout for unchanged and would link those of an earlier run.
fn cargo_cloning_into(clones: &Path) -> Command {
    fs::create_dir_all(clones).unwrap();
    let script = r#"
        mkdir -p "$CARGO_HOME/git"
        mount --bind "$0" "$CARGO_HOME/git"
        for record in "$CARGO_BUILD_BUILD_DIR"/debug/.fingerprint/acc-*; do
            mount -t tmpfs none "$record"
        done
        exec "$@"
    "#;
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-ec", script]);
    command.arg(clones).arg(env!("CARGO"));
    command.env("CARGO_BUILD_BUILD_DIR", target_directory());
    with_toolchain(command)
}

fn with_toolchain(mut command: Command) -> Command {
    let program = Path::new(env!("CARGO"));
    let path = format!(
        "{}:/usr/local/bin:/usr/bin:/bin",
        program.parent().unwrap().display()
    );
    command
        .current_dir(CHECKOUT)
        .env("PATH", path)
        .env("CARGO_HOME", cargo_home());
    command.env("CARGO_TARGET_DIR", target_directory());
    command
}

fn cargo_home() -> PathBuf {
    option_env!("CARGO_HOME").map_or_else(|| Path::new(env!("HOME")).join(".cargo"), PathBuf::from)
}

pub(crate) fn target_directory() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
        .parent()
        .unwrap()
        .to_owned()
}

fn publish(publisher: &Publisher, version: &str, registry: &Verdaccio) -> Release {
    let release = publisher.pack(version, Runtime::Whole, &[]);
    registry.publish(&release.platform);
    registry.publish(&release.wrapper);
    release
}

/// Runs a command line as a person would, with the package manager's directory first on `PATH`.
fn shell(machine: &Machine, prefix: &Path, line: &str) -> Output {
    let mut command = machine.command("sh");
    command
        .args(["-c", &format!("PATH=$0/bin:$PATH; {line}")])
        .arg(prefix)
        .run()
}

/// Installs, sends a message, lets `update` bring 1.0.1, and reads the message with that.
fn assert_installs_coordinates_and_updates(machine: &Machine, prefix: &Path, update: &str) {
    let run = |line: &str| shell(machine, prefix, line).success();
    run("acc install --adapter claude_code && acc update --auto off");
    let [writer, reader] = ["writer", "reader"].map(|name| {
        let session = run(&format!("acc attach --participant {name} --json")).data();
        format!(
            "--session {} --generation {}",
            session["sessionId"], session["generation"]
        )
    });
    run(&format!(
        "acc message {writer} --to reader --subject greeting --body hello"
    ));

    run(update).prints("to 1.0.1");
    run("acc version").prints("1.0.1");
    run(&format!("acc inbox {reader}")).prints("greeting");
}

#[test]
fn npm_install_with_no_scripts() {
    let machine = Machine::new(&[]);
    let registry = Verdaccio::start(&machine);
    let publisher = Publisher::new(&machine, &registry.url());
    publish(&publisher, "1.0.0", &registry);
    let prefix = machine.home().join("npm prefix");
    let mut npm = registry.npm();
    npm.args(["install", "-g", "--ignore-scripts", PACKAGE, "--prefix"])
        .arg(&prefix)
        .run()
        .success();
    shell(&machine, &prefix, "acc version")
        .success()
        .prints("1.0.0");

    // Nothing after npm's own work needs Node.
    publish(&publisher, "1.0.1", &registry);
    fs::remove_file(machine.root().join("bin/node")).unwrap();
    assert_installs_coordinates_and_updates(&machine, &prefix, "acc update");
    let ping = r#"echo '{"jsonrpc":"2.0","id":7,"method":"ping"}' | acc-mcp"#;
    shell(&machine, &prefix, ping).success().prints(r#""id":7"#);
}

#[test]
fn cargo_install_from_git() {
    let machine = Machine::new(&[]);
    let repository = machine.root().join("repository");
    machine.git(&["init", "--quiet", repository.to_str().unwrap()]);
    let git_directory = format!("--git-dir={}/.git", repository.display());
    machine.git(&[
        "-C",
        CHECKOUT,
        &git_directory,
        "--work-tree=.",
        "add",
        "--all",
    ]);
    machine.git(&[&git_directory, "commit", "--quiet", "--message=test"]);

    let prefix = machine.home().join(".cargo");
    let install = |arguments: &[&str]| {
        let mut command = cargo_cloning_into(&machine.root().join("clones"));
        command
            .args(["install", "--locked", "--debug", "--git"])
            .arg(format!("file://{}", repository.display()));
        // This leaves the binaries under test alone.
        command.env("CARGO_TARGET_DIR", machine.root().join("target"));
        command.env("LIBSQLITE3_FLAGS", env!("LIBSQLITE3_FLAGS"));
        command.arg("--root").arg(&prefix).args(arguments).run()
    };
    // There is no network here, and offline cargo will not clone, not even from a path. So a first
    // run clones and then stops at a name that is not there.
    install(&["absent"]).warns("could not find `absent`");
    install(&["--offline", "acc"])
        .success()
        .warns("Compiling acc-core")
        .warns("(executables `acc`, `acc-runtime`)");

    let registry = Verdaccio::start(&machine);
    let publisher = Publisher::new(&machine, &registry.url());
    let first = publisher.pack("1.0.0", Runtime::Whole, &[]).platform;
    publish(&publisher, "1.0.1", &registry);
    let update = format!("acc update --from {} && acc update", first.display());
    assert_installs_coordinates_and_updates(&machine, &prefix, &update);
}

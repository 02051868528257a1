//! These programs cannot run here, so the expected changes are model-written. Those of macOS's `cp`
//! and `ditto`, and of `rtk git` and `rtk proxy`, were checked against their manuals.

use acc_shell::{System, predict_on};
use fs_err as fs;

/// Checks the paths that each command changes, given in order with spaces between them.
#[track_caller]
fn check(system: System, cases: &[(&str, &str)]) {
    let scratch = tempfile::tempdir().unwrap();
    let project = fs::canonicalize(scratch.path()).unwrap();
    for file in ["tpl/a.rs", "src/a.rs", "src/b.rs"] {
        let path = project.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "").unwrap();
    }
    for (command, expected) in cases {
        let mut paths = Vec::new();
        for change in predict_on(system, command, &project, None).changes {
            let path = change.path();
            paths.push(path.strip_prefix(&project).unwrap().display().to_string());
        }
        assert_eq!(paths.join(" "), *expected, "{command}");
    }
}

#[test]
fn a_final_slash_makes_only_the_cp_of_macos_copy_the_contents() {
    check(System::Linux, &[("cp -R tpl/ src", "src/tpl")]);
    let cases = [
        ("cp -R tpl/ src", "src/a.rs"),
        ("cp -a tpl// src/", "src/a.rs"),
        ("cp -RS tpl/ src", "src/a.rs"),
        ("cp -R tpl/ new", "new"),
        ("cp -R tpl src", "src/tpl"),
        ("cp -Rn tpl/ src", ""),
        ("cp tpl/ src", ""),
        ("gcp -R tpl/ src", "src/tpl"),
        ("cp --recursive tpl/ src", "src/tpl"),
        ("install -S -f uchg tpl/a.rs src", "src/a.rs"),
    ];
    check(System::MacOs, &cases);
}

#[test]
fn the_sed_of_macos_takes_its_suffix_as_a_word() {
    let cases = [
        ("sed -I '' s/a/b/ src/a.rs", "src/a.rs"),
        ("sed -I.bak s/a/b/ src/a.rs", "src/a.rs src/a.rs.bak"),
        ("sed -i '' -l -e s/a/b/ src/a.rs", "src/a.rs"),
        ("sed -Ei .bak s/a/b/ src/a.rs", "src/a.rs src/a.rs.bak"),
        ("sed -i old s/a/b/ src/a.rs", "src/a.rs src/a.rsold"),
        ("sed -i -e s/a/b/ src/a.rs", "src/a.rs src/a.rs-e"),
        ("sed -n -e /-I/p src/a.rs", ""),
        // Only GNU's `sed` could run these.
        ("sed -i s/a/b/ src/a.rs", "src/a.rs"),
        ("sed -i 1d src/a.rs src/b.rs", "src/a.rs src/b.rs"),
    ];
    check(System::MacOs, &cases);
}

#[test]
fn ditto_merges_and_trash_removes() {
    let cases = [
        ("ditto tpl src", "src/a.rs"),
        ("ditto --arch arm64 -V tpl new", "new"),
        ("ditto tpl/a.rs src", "src/a.rs"),
        ("ditto tpl/a.rs src/b.rs", "src/b.rs"),
        ("ditto -c -k --keepParent src src.zip", "src.zip"),
        ("ditto -c src -", ""),
        ("ditto -x -k src.zip src", ""),
        ("trash -v src/a.rs tpl", "src/a.rs tpl"),
        ("trash-put src", "src"),
        ("gio trash src", "src"),
        ("gio list src", ""),
    ];
    check(System::MacOs, &cases);
}

#[test]
fn a_wrapper_changes_what_its_command_does() {
    let cases = [
        ("rtk proxy rm src/a.rs", "src/a.rs"),
        ("rtk err rm src/a.rs", "src/a.rs"),
        ("rtk run -c 'rm src/a.rs'", "src/a.rs"),
        ("rtk grep rm src/a.rs", ""),
        ("caffeinate -t 5 doas -u me rm src/a.rs", "src/a.rs"),
        ("uv run rm src/a.rs", "src/a.rs"),
        ("uv run --python 3.12 sed -i '' s/a/b/ src/a.rs", "src/a.rs"),
        ("uv run --with x rm src/a.rs", "src/a.rs"),
        ("uv run --directory src -- rm a.rs", "src/a.rs"),
        ("uv run --with rm pytest src/a.rs", ""),
        ("uv add rm src/a.rs", ""),
        ("direnv exec tpl rm src/a.rs", "src/a.rs"),
        ("asdf exec rm src/a.rs", "src/a.rs"),
        ("bunx rimraf src", "src"),
        ("bun x shx rm src/a.rs", "src/a.rs"),
        ("conda run -n rm --cwd src rm a.rs", "src/a.rs"),
        ("conda install rm src/a.rs", ""),
        ("nix develop .#dev -c rm src/a.rs", "src/a.rs"),
        ("nix shell nixpkgs#x --command rm src/a.rs", "src/a.rs"),
        ("nix shell rm src/a.rs", ""),
        ("nix-shell -p x --run 'rm src/a.rs'", "src/a.rs"),
        ("nix-shell -p rm src/a.rs", ""),
        ("op run --env-file .env -- rm src/a.rs", "src/a.rs"),
        ("pnpm --filter web exec rm -r src", ""),
        ("npm exec -w web -- rimraf src", ""),
        ("eval \"$(ssh-agent)\"; rm -rf src", "src"),
        ("sudo -i rm src/a.rs", ""),
        ("sudo cd tpl; rm src/a.rs", "src/a.rs"),
    ];
    check(System::MacOs, &cases);
}

#[test]
fn rtk_passes_its_git_commands_to_git() {
    for command in ["rtk git restore a.rs", "rtk -v git restore a.rs"] {
        let calls = acc_shell::predict(command, "/nowhere".as_ref(), None).git_calls;
        assert_eq!(calls[0].words, ["restore", "a.rs"], "{command}");
    }
}

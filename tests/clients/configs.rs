//! Tests installing into settings files with comments, links, odd formats and errors.

use std::os::unix::fs::{MetadataExt, symlink};

use acc_tests::files::set_mode;
use acc_tests::{Run, TestContext};
use fs_err as fs;

use crate::machine::{Machine, shown};

const SETTINGS: &str = ".claude/settings.json";
const CONFIG: &str = ".codex/config.toml";

/// Installs over `text`, checks that an uninstall restores it, and returns it as installed.
fn round_trip(context: &TestContext, file: &str, text: &str) -> String {
    context.write(file, text);
    let before = context.users_files();
    context.run("install").success();
    let installed = context.read(file);
    assert!(installed.contains("acc/workspaces"), "{installed}");
    context.run("uninstall").success();
    assert_eq!(context.users_files(), before);
    installed
}

#[test]
fn a_linked_config_keeps_its_link_and_its_mode() {
    let context = TestContext::new().with_clients(&["claude_code"]);
    let target = context.write("dotfiles/claude.json", "{}");
    set_mode(&target, 0o640);
    fs::create_dir(context.path(".claude")).unwrap();
    symlink("../dotfiles/claude.json", context.path(SETTINGS)).unwrap();
    let before = context.users_files();

    context.run("install").success();
    assert!(
        context.path(SETTINGS).is_symlink()
            && context.read("dotfiles/claude.json").contains("allow")
    );
    assert_eq!(fs::metadata(&target).unwrap().mode() & 0o777, 0o640);
    context.run("uninstall").success();
    assert_eq!(context.users_files(), before);

    // This also holds for a link whose file does not exist yet.
    fs::remove_dir_all(context.path("dotfiles")).unwrap();
    let before = context.users_files();
    context.run("install").success();
    assert!(context.path(SETTINGS).is_symlink() && target.exists());
    context.run("uninstall").success();
    assert_eq!(context.users_files(), before);
}

#[test]
fn comments_stay_and_no_variable_is_expanded_or_secret_copied() {
    let mut context = TestContext::new().with_clients(&["claude_code"]);
    context.set("DEMO", "canary");
    let text = "{\n  // note\n  \"key\": \"$DEMO\", \"token\": \"secret\" // why\n}\n";
    let installed = round_trip(&context, SETTINGS, text);
    assert!(
        installed.starts_with(&text.replace("\" // why\n}\n", "\", // why\n")),
        "{installed}"
    );

    context
        .run("install")
        .success()
        .prints("the client ignores all of `~/.claude/settings.json`");
    let record = fs::read_to_string(context.data().join("installs.json")).unwrap();
    assert!(!record.contains("secret") && !record.contains("canary"));
    assert!(
        context
            .users_files()
            .values()
            .all(|file| !file.contains("canary"))
    );
}

#[test]
fn neighbouring_toml_entries_keep_their_bytes() {
    let context = TestContext::new().with_clients(&["codex"]);
    for text in [
        "[mcp_servers.x] # mine\nfuture = 1\ntimeout = 30\n",
        "mcp_servers = { x = { future = 1, timeout = 30 } } # mine",
        "a.x = 1\nb.x = 2\na.y = 3\n",
    ] {
        assert!(round_trip(&context, CONFIG, text).starts_with(text));
    }
    let theirs = "[sandbox_workspace_write]\nwritable_roots = [\n  \"/mine\", # why\n]\n";
    assert!(round_trip(&context, CONFIG, theirs).contains("\"/mine\", # why\n  \""));
}

#[test]
fn windows_line_ends_and_a_byte_order_mark_are_kept_and_never_added() {
    let context = TestContext::new().with_clients(&["claude_code", "codex"]);
    for (file, text) in [
        (CONFIG, "model = \"x\"\r\n"),
        (SETTINGS, "{\r\n\t\"theme\": \"dark\"\r\n}\r\n"),
    ] {
        let installed = round_trip(&context, file, text);
        assert!(
            !installed.replace("\r\n", "").contains(['\n', '\u{feff}']),
            "{installed:?}"
        );
        let installed = round_trip(&context, file, &format!("\u{feff}{text}"));
        assert_eq!(installed.rfind('\u{feff}'), Some(0));
    }
}

#[test]
fn a_config_that_cannot_be_parsed_stops_its_own_client_only() {
    let context = TestContext::new().with_clients(&["claude_code", "kimi"]);
    context.write(".kimi-code/config.toml", "token = \"secret\"\n[models\n");
    insta::assert_snapshot!(
        shown(&context, &context.run("install"))
            .split_once("Add these")
            .unwrap()
            .1
    );
    assert_eq!(
        context.read(".kimi-code/config.toml"),
        "token = \"secret\"\n[models\n"
    );
    assert!(!context.path(".kimi-code/skills").exists() && context.path(SETTINGS).exists());

    let error = context.run("install --json").exits(4).json()["error"].take();
    assert_eq!(error["details"]["failed"][0]["adapterId"], "kimi");
    assert_eq!(
        error["details"]["operations"][0]["adapterId"],
        "claude_code"
    );
    assert_eq!(
        context.run("doctor --json").data()["update"]["phase"],
        "ready"
    );
}

#[test]
fn each_kind_of_unusable_file_is_named_and_left_alone() {
    let context = TestContext::new().with_clients(&["claude_code", "codex"]);
    let (deep, large) = ("[".repeat(100_000), " ".repeat((4 << 20) + 1));
    let deep_toml = format!("a = {deep}");
    let cases: [(&str, &[u8], &str); 10] = [
        (SETTINGS, b"{\"hooks\": {", "line 1, column 11"),
        (SETTINGS, b"[]", "the file should hold an object"),
        (
            SETTINGS,
            b"{\n \"permissions\": {\"allow\": \"x\"}}",
            "line 2, column 18: `permissions.allow` should be an array",
        ),
        (SETTINGS, b"\xff\xfe{\0}\0", "not UTF-8"),
        (SETTINGS, b"{a: 1}", "line 1, column 2"),
        (SETTINGS, deep.as_bytes(), "nesting depth"),
        (SETTINGS, large.as_bytes(), "larger than 4 MiB"),
        (
            ".codex/hooks.json",
            b"{} // the client would reject this",
            "comments are not allowed",
        ),
        (CONFIG, b"sandbox_workspace_write = 1", "should be a table"),
        (CONFIG, deep_toml.as_bytes(), "line 1, column 85"),
    ];
    for (file, bytes, cause) in cases {
        let path = context.write(file, bytes);
        let id = if file == SETTINGS {
            "claude_code"
        } else {
            "codex"
        };
        context
            .run(&format!("install --adapter {id}"))
            .exits(4)
            .warns(file)
            .warns(cause)
            .prints("Add these");
        assert_eq!(fs::read(&path).unwrap(), bytes);
        fs::remove_file(path).unwrap();
    }

    nix::unistd::mkfifo(&context.path(SETTINGS), nix::sys::stat::Mode::S_IRWXU).unwrap();
    fs::hard_link(context.write("twin", ""), context.path(CONFIG)).unwrap();
    context
        .run("install")
        .exits(4)
        .warns("is not a regular file")
        .warns("has other hard links");
}

#[test]
fn a_file_nested_up_to_the_limit_is_edited() {
    let context = TestContext::new().with_clients(&["claude_code", "codex"]);
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    round_trip(&context, SETTINGS, &format!("{{\"a\": {}}}", nested(511)));
    round_trip(&context, CONFIG, &format!("a = {}\n", nested(80)));
}

/// Lists every hook's shell line, with its adapter.
fn hook_lines(context: &TestContext) -> [(&'static str, String); 5] {
    let line = |file| {
        context.json(file)["hooks"]["SessionStart"][0]["hooks"][0]["command"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let config = context.read(".kimi-code/config.toml");
    let kimi = config
        .lines()
        .find_map(|line| line.strip_prefix("command = "))
        .unwrap();
    [
        ("claude_code", line(".claude/skills/acc/hooks/hooks.json")),
        ("codex", line(".codex/hooks.json")),
        (
            "gemini_cli",
            line(".gemini/extensions/acc/hooks/hooks.json"),
        ),
        ("grok", line(".grok/hooks/acc.json")),
        ("kimi", serde_json::from_str(kimi).unwrap()),
    ]
}

#[test]
fn any_character_may_be_in_a_path_and_no_failure_of_the_hook_reaches_the_client() {
    let context = TestContext::with_home_named("Ann O'Neil $x `touch a` \"é\" \\ (*)\n${HOME}")
        .with_all_clients();
    let before = context.users_files();
    context.run("install").success();
    let hook = context.data().join("runtime/bin/acc-hook");
    assert!(
        !context.path(".codex/rules/acc.rules").exists(),
        "no rule matches a quoted program"
    );

    for (script, answers) in [
        (Some("echo \"$@\""), true),
        (Some("echo oops >&2; exit 2"), false),
        (Some("kill -KILL $$"), false),
        (None, false),
    ] {
        match script {
            Some(script) => context.program(&hook, script),
            None => fs::remove_file(&hook).unwrap(),
        }
        for (id, line) in hook_lines(&context) {
            assert!(
                !line.contains("$x") && !line.contains("${"),
                "a client would expand {line}"
            );
            for shell in ["sh", "bash"] {
                let output = context.command(shell).args(["-c", &line]).run().success();
                assert_eq!(output.stdout.trim(), if answers { id } else { "" });
                assert!(
                    !output.stderr.contains("oops") && !output.stderr.contains("found"),
                    "{output}"
                );
            }
        }
    }
    context.run("uninstall").success();
    assert_eq!(context.users_files(), before);
}

#[cfg(target_os = "linux")]
#[test]
fn a_home_that_is_not_utf_8_is_refused_by_name() {
    use std::os::unix::ffi::OsStrExt;

    let context = TestContext::with_home_named(std::ffi::OsStr::from_bytes(b"caf\xe9"))
        .with_clients(&["codex"]);
    let before = context.users_files();
    context
        .run("install --json")
        .exits(4)
        .prints("is not UTF-8");
    assert_eq!(context.users_files(), before);
}

#[test]
fn an_events_name_in_the_home_hides_no_hook() {
    let context = TestContext::with_home_named("Stopford").with_clients(&["kimi"]);
    context.run("install").success();
    assert!(
        context
            .read(".kimi-code/config.toml")
            .contains("event = \"Stop\"")
    );
}

#[test]
fn a_file_or_a_broken_link_in_place_of_a_clients_directory_is_named() {
    let context = TestContext::new().with_clients(&["codex", "kimi"]);
    context.write(".codex", "");
    std::os::unix::fs::symlink("unmounted", context.path(".kimi-code")).unwrap();
    context
        .run("install")
        .exits(4)
        .warns("`~/.codex` is a file or a broken link")
        .warns("`~/.kimi-code` is a file or a broken link");
}

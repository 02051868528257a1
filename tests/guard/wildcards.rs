//! Wildcards match the same files as in bash, at a bounded cost.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

const NAMES: &[&str] = &[
    "a",
    "b",
    "z",
    "A",
    "1",
    "-",
    "!",
    "^",
    "]",
    "[",
    "\\",
    "*",
    "?",
    "_",
    ":",
    " ",
    "ab",
    "a]",
    "[a",
    "[a]",
    "[]",
    "[!]",
    "a*",
    "a.txt",
    "a-b",
    "{a}",
    "é.md",
    "日本.md",
    ".a",
    ".txt",
    "..a",
];

/// The patterns are separated by white space, and each line tries one part of the syntax.
const PATTERNS: &str = r#"
    * ? ?? a* *a *.txt ?.md ??.md [é].md [!é].md [à-ü].md a?*
    ** a** **a ***.txt a**t
    .* .? \.* "."* ?a [.]a [!a]a *.a
    [ab] [!a] [^a] [a-z] [!a-z] [z-a] [a-] [-a] [a!] [a^] [!!] [^^] [!^] [a-b-z] [--1]
    []] []a] [!]] [^]a] []-a] [A-]] [A-\]] [\]-\]] [[] [[]a] [*] [?]
    [ [a [a* [* *[ [] []* [!] [!]* a[* [a-
    \** a\* \[* \[a]* *\] \\* [\\] [\]] [\!a] [\^a] [a\-z] [\a] {a}*
    "*"* '['* ["!"a] ["^"a] [a"-"z] [a"]"]
    [[:alpha:]] [[:alnum:]] [[:digit:]] [[:upper:]] [[:lower:]] [[:punct:]] [[:space:]]
    [[:blank:]] [[:xdigit:]] [[:graph:]] [[:print:]] [[:cntrl:]] [[:word:]] [![:alpha:]]
    [[:digit:][:upper:]] [a[:digit:]-] [[:unknown:]] [a[:unknown:]] [:alpha:]
    [[.a.]] [[=a=]b] [[.-.]a] [[.a.]-z]
"#;

fn directory_with(names: impl IntoIterator<Item = impl AsRef<Path>>) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    for name in names {
        fs_err::write(directory.path().join(name), "").unwrap();
    }
    directory
}

fn predict(command: &str, directory: &Path) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for change in acc_shell::predict(command, directory, None).changes {
        names.insert(change.path().file_name().unwrap().display().to_string());
    }
    names
}

fn expand_with_bash(pattern: &str, directory: &Path) -> BTreeSet<String> {
    let mut bash = Command::new("bash");
    bash.args(["-c", &format!("printf '%s\\n' {pattern}")]);
    bash.current_dir(directory)
        .env_clear()
        .env("LANG", "C.UTF-8");
    let output = String::from_utf8(bash.output().unwrap().stdout).unwrap();
    // Before version 5.2, bash lets `.*` match these two as well.
    let names = output.lines().filter(|name| !matches!(*name, "." | ".."));
    names.map(str::to_owned).collect()
}

#[test]
fn a_pattern_matches_what_it_does_in_bash() {
    let directory = directory_with(NAMES);
    let mut wrong = Vec::new();
    for pattern in PATTERNS.split_whitespace().chain(["a*\\\n.txt"]) {
        let predicted = predict(&format!("touch -- {pattern}"), directory.path());
        let expected = expand_with_bash(pattern, directory.path());
        if predicted != expected {
            wrong.push(format!("{pattern} gives {predicted:?}, not {expected:?}"));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn a_pattern_with_many_stars_is_matched_to_its_end() {
    let (almost, matching) = ("a".repeat(250), "a".repeat(249) + "b");
    let directory = directory_with([&almost, &matching]);
    for stars in [7, 100, 249] {
        let command = format!("touch {}*b", "*a".repeat(stars));
        assert_eq!(
            predict(&command, directory.path()),
            [matching.clone()].into()
        );
    }
}

#[test]
fn expensive_patterns_stop_at_the_work_limit() {
    let directory = directory_with((0..100).map(|number| format!("{number:a>250}")));
    for pattern in [
        format!("*{}b", "a".repeat(120)),
        format!("*[{}]", "b".repeat(4000)),
        "*a".repeat(2000),
        "[".repeat(4000),
        "[[:".repeat(1300),
    ] {
        let command = format!("touch before; for i in {{1..9999}}; do : {pattern}; done; >after");
        assert_eq!(
            predict(&command, directory.path()),
            ["before".to_owned()].into()
        );
    }
}

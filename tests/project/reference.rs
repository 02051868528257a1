//! `docs/cli.md` is generated from the help. `ACC_TEST_REWRITE=1` writes it again.

use std::fmt::Write;

use acc_tests::TestContext;
use serde_json::Value;

const INTRODUCTION: &str = "# Commands

<!-- Generated from the command definitions by `ACC_TEST_REWRITE=1 cargo test --test project`. -->

`acc help COMMAND` prints the same. [Concepts](concepts.md) explains the words, and the [protocol](protocol.md)
gives the JSON and the exit codes. Required options are in bold, and `...` marks one that can be repeated.
Every command takes these, before or after its name:
";

#[test]
fn the_command_reference_matches_the_definitions() {
    let context = TestContext::new();
    let help = context.acc(["help", "--json"]).data();
    let mut page = INTRODUCTION.to_owned() + &options(&help);
    for group in list(&help["commands"]) {
        write!(page, "\n## {}\n", text(&group["heading"])).unwrap();
        for command in list(&group["commands"]) {
            let name = text(&command["name"]);
            page += &section(name, command);
            for subcommand in list(&command["subcommands"]).iter().map(text) {
                page += &section(
                    &format!("{name} {subcommand}"),
                    &context.acc(["help", name, subcommand, "--json"]).data(),
                );
            }
        }
    }
    let file = crate::root().join("docs/cli.md");
    if std::env::var_os("ACC_TEST_REWRITE").is_some() {
        std::fs::write(&file, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).unwrap() == page,
        "run `ACC_TEST_REWRITE=1 cargo test --test project`"
    );
}

fn section(name: &str, command: &Value) -> String {
    let sentences = [format!("{}.", text(&command["summary"]))]
        .into_iter()
        .chain(
            list(&command["notes"])
                .iter()
                .map(|note| text(note).to_owned()),
        );
    format!(
        "\n### `acc {name}`\n\n{}\n{}",
        sentences.collect::<Vec<_>>().join("\n"),
        options(command)
    )
}

fn options(command: &Value) -> String {
    let row = |option: &Value| {
        let emphasis = if option["kind"] == "required" {
            "**"
        } else {
            ""
        };
        let [usage, summary] =
            ["usage", "summary"].map(|key| text(&option[key]).replace('|', "\\|"));
        format!("| {emphasis}`{usage}`{emphasis} | {summary} |\n")
    };
    let rows: String = list(&command["options"]).iter().map(row).collect();
    if rows.is_empty() {
        rows
    } else {
        format!("\n| Option | Meaning |\n|---|---|\n{rows}")
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

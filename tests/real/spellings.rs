//! Clients rewrite a tool's path in their own ways. These tests let a client write each spelling
//! with no claim in force, and then expect a refusal exactly where it wrote the claimed file.

use std::os::unix::fs::symlink;

use acc_tests::clients::ToolCall;
use acc_tests::model::Step;
use fs_err as fs;
use serde_json::json;

use crate::rig::{Client, Machine, Peer, Session};

const SPELLINGS: &[&str] = &[
    "src/locked.txt",
    "@src/locked.txt",
    "@/src/locked.txt",
    "src/locked%2Etxt",
    "@src%2flocked.txt",
    "src/missing%2F..%2Flocked.txt",
    "src/locked%252Etxt",
    "src/locked%25252Etxt",
    "src/locked%2Etxt%",
    "src/locked\0.txt",
    "src/locked.txt ",
    "src/locked.txt/",
    "missing/../src/locked.txt",
    "shortcut/../src/locked.txt",
    "shortcut/../locked.txt",
    "locked.txt",
    "@locked.txt",
    "~/project/src/locked.txt",
    "file://PROJECT/src/locked.txt",
    "PROJECT/src/locked%2Etxt",
];

/// Returns the spellings with which `tool` wrote the file.
fn refuses_what_would_be_written(client: Client, tool: &ToolCall) -> Vec<&'static str> {
    let machine = Machine::new(&[client]);
    machine.install(&[]);
    let project = machine.project();
    let file = project.join("src/locked.txt");
    let peer = Peer::attach(&machine);
    let mut session = Session::without_daemon(&machine, client);
    session.prompt();

    let (mut writers, mut wrong) = (Vec::new(), Vec::new());
    for (number, &spelling) in SPELLINGS.iter().enumerate() {
        // After 30 calls in a turn, Gemini CLI asks a second model whether the first is looping.
        if number == 10 {
            session.end_turn();
            session.prompt();
        }
        let path = spelling.replace("PROJECT", project.to_str().unwrap());
        let mut attempt = || {
            for entry in fs::read_dir(&project).unwrap().map(Result::unwrap) {
                if !entry.file_type().unwrap().is_dir() {
                    fs::remove_file(entry.path()).unwrap();
                } else if entry.file_name() != ".git" {
                    fs::remove_dir_all(entry.path()).unwrap();
                }
            }
            fs::create_dir_all(project.join("src/deep")).unwrap();
            symlink("src/deep", project.join("shortcut")).unwrap();
            // Only an edit needs the file, and some clients overwrite none that they have not read.
            if tool.name == "replace" {
                fs::write(&file, "before").unwrap();
            }
            session.answer(Step::Call(tool.with(&[("path", &path), ("text", "after")])));
            let was_refused = session.listen().contains("This write was not made");
            let was_written = fs::read_to_string(&file).is_ok_and(|text| text.contains("after"));
            (was_written, was_refused)
        };
        let (would_write, _) = attempt();
        peer.run("claim --resource file:src/locked.txt --enforcement guarded --reason busy");
        let (was_written, was_refused) = attempt();
        peer.run("release --resource file:src/locked.txt");
        // How often Gemini CLI decodes depends on its version, so the guard refuses every reading.
        let may_be_refused = would_write || client == Client::GeminiCli && spelling.contains("%25");
        if was_written || was_refused && !may_be_refused || would_write && !was_refused {
            wrong.push((spelling, would_write, was_refused));
        }
        if would_write {
            writers.push(spelling);
        }
    }
    assert!(wrong.is_empty(), "(spelling, writes, refused): {wrong:?}");
    assert!(writers.contains(&"src/locked.txt"));
    writers
}

fn with_its_file_tool(client: Client) -> Vec<&'static str> {
    let facts = client.facts();
    let tool = facts.write.as_ref().unwrap_or(&client.hooks().write);
    refuses_what_would_be_written(client, tool)
}

#[test]
fn gemini_cli_writing() {
    let writers = with_its_file_tool(Client::GeminiCli);
    assert!(writers.contains(&"@src/locked.txt") && writers.contains(&"src/locked%2Etxt"));
}

#[test]
fn gemini_cli_replacing() {
    let tool = ToolCall {
        name: "replace".to_owned(),
        input: json!({
            "file_path": "{path}", "instruction": "edit", "old_string": "before", "new_string": "{text}",
        }),
        namespace: None,
    };
    assert!(refuses_what_would_be_written(Client::GeminiCli, &tool).contains(&"@locked.txt"));
}

#[test]
fn claude_code() {
    with_its_file_tool(Client::ClaudeCode);
}

#[test]
fn codex() {
    with_its_file_tool(Client::Codex);
}

#[test]
fn kimi() {
    with_its_file_tool(Client::Kimi);
}

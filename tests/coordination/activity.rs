//! What `acc status` says each session is doing, and what it says needs the person.

use acc_tests::Run;
use acc_tests::stage::{Client, Stage};
use serde_json::{Value, json};

fn activities(stage: &Stage) -> Vec<Value> {
    let status = stage.status();
    let rows = status["participants"].as_array().unwrap().iter();
    rows.map(|row| row["activity"].clone()).collect()
}

fn line(stage: &Stage, more: &[&str]) -> String {
    let arguments = ["status", "--line"].iter().chain(more);
    stage.acc(arguments).success().stdout.trim_end().to_owned()
}

fn ask_for_approval(client: &Client<'_>) {
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "make"}});
    assert_eq!(
        client.raw("PermissionRequest", call).stdout,
        "",
        "acc never answers for the user"
    );
}

#[test]
fn a_session_is_idle_working_or_waiting_for_approval() {
    let stage = Stage::new();
    let client = stage.client("one");
    for (event, fields, expected) in [
        ("SessionStart", json!({"source": "startup"}), "idle"),
        ("UserPromptSubmit", json!({"prompt": "go"}), "working"),
        ("SessionStart", json!({"source": "compact"}), "working"),
        ("PermissionRequest", json!({}), "needs_approval"),
        (
            "Notification",
            json!({"notification_type": "auth_success"}),
            "needs_approval",
        ),
        ("PostToolBatch", json!({}), "working"),
        (
            "Notification",
            json!({"notification_type": "permission_prompt"}),
            "needs_approval",
        ),
        (
            "Notification",
            json!({"notification_type": "idle_prompt"}),
            "idle",
        ),
        ("UserPromptSubmit", json!({"prompt": "go"}), "working"),
        ("Stop", json!({}), "idle"),
    ] {
        client.raw(event, fields.clone());
        assert_eq!(activities(&stage), [expected], "after {event} {fields}");
    }
    client.raw("SessionEnd", json!({"reason": "exit"}));
    assert!(
        !stage
            .files()
            .iter()
            .any(|file| file.extension() == Some("activity".as_ref()))
    );
}

#[test]
fn a_session_shows_its_name_and_status_shows_its_pane_and_the_callers_row() {
    let stage = Stage::new();
    let client = stage.client("one");
    let mut start = client.hook_command();
    start.env("TMUX_PANE", "%7");
    let reply = start
        .run_with(client.payload("SessionStart", json!({})))
        .json();
    let row = stage.status()["participants"][0].clone();
    let name = row["participantId"].as_str().unwrap();
    assert_eq!(
        reply["systemMessage"],
        format!("acc: this session is {name}")
    );
    assert_eq!(
        (&row["terminal"], &row["isCaller"]),
        (&json!("tmux %7"), &json!(false))
    );

    let alice = stage.attach("alice");
    stage.ask(&alice, name, "Is it final?");
    let text = stage.owned(&alice, &["status"]).run().success().stdout;
    assert!(
        text.contains("alice (you)") && text.contains("tmux %7"),
        "{text}"
    );
    let awaited = &stage.call(&alice, &["status"])["awaiting"][0];
    assert_eq!(
        (&awaited["number"], &awaited["participantId"]),
        (&json!(1), &json!(name))
    );
}

#[test]
fn the_line_counts_the_sessions_and_names_what_needs_the_person() {
    let stage = Stage::new();
    assert_eq!(
        stage.acc(["status"]).success().stdout.trim_end(),
        "No agents in project"
    );
    assert_eq!(line(&stage, &[]), "");
    let (first, _second) = (stage.started("one"), stage.started("two"));
    let name = stage.status()["participants"][0]["participantId"].clone();
    let name = name.as_str().unwrap();
    first.turn();
    assert_eq!(line(&stage, &[]), "1 working, 1 idle");
    assert_eq!(line(&stage, &["--needs-you"]), "");

    ask_for_approval(&first);
    assert_eq!(line(&stage, &[]), format!("1 idle, {name} needs approval"));
    stage.ask(&stage.attach("alice"), "user", "$(touch ran)");
    let expected = format!("{name} needs approval, 1 message for the user");
    assert_eq!(line(&stage, &["--needs-you"]), expected);
}

#[test]
fn everywhere_lists_each_workspace_that_someone_is_in() {
    let stage = Stage::new();
    let other = stage.write("$(other)/file", "");
    let (here, mut there) = (stage.started("one"), stage.client("two"));
    there.cwd = other.parent().unwrap().to_owned();
    there.turn();
    let all = stage.acc(["status", "--everywhere", "--json"]).data();
    let names = all["workspaces"]
        .as_array()
        .unwrap()
        .iter()
        .map(|each| &each["name"]);
    assert_eq!(names.collect::<Vec<_>>(), ["$(other)", "project"]);
    assert_eq!(
        line(&stage, &["--everywhere"]),
        "__other_: 1 working; project: 1 idle"
    );
    drop((here, there));
    let text = stage.acc(["status", "--everywhere"]).success().stdout;
    assert_eq!(text.trim_end(), "No agents on this machine");
}

//! The store and the bindings.

use fs_err as fs;
use serde_json::json;

use crate::compare::assert_still_there;
use crate::machine::Machine;

#[test]
fn everything_that_the_release_printed_for_its_store_is_still_printed() {
    let machine = Machine::restore();
    let mut files = Vec::new();
    for entry in fs::read_dir(machine.recorded("printed/store")).unwrap() {
        files.push(entry.unwrap().file_name().into_string().unwrap());
    }
    assert_eq!(files.len(), 26);
    // A command with a pair brings its session online, so the order is that of the recording.
    files.sort();
    for file in files {
        let text = fs::read_to_string(machine.recorded("printed/store").join(&file)).unwrap();
        let command = text.lines().next().unwrap();
        let released = machine.printed(&format!("store/{file}"));
        assert_still_there(command, &released, &machine.data_of(command));
    }
    assert_eq!(machine.data_of("doctor")["store"]["healthy"], true);
}

#[test]
fn a_directory_still_has_the_workspace_id_that_names_its_store() {
    let machine = Machine::restore();
    // The root is the only directory that has the same path on every machine.
    assert_still_there(
        "the workspace id",
        &machine.printed("status-of-root.json")["workspaceId"],
        &machine.data_of("status --cwd /")["workspaceId"],
    );
}

#[test]
fn an_old_pair_works_from_anywhere_unless_its_session_had_ended() {
    let machine = Machine::restore();
    let intent = machine
        .run_as("alice", "work --summary Back --cwd /")
        .data();
    assert_eq!(intent["workspaceId"], "workspace_kept");

    for participant in ["dave", "frank"] {
        let refusal = machine.run_as(participant, "work --summary Back").exits(5);
        let details = &refusal.json()["error"]["details"];
        assert_eq!(details["reasonCode"], "session_ended");
    }
}

#[test]
fn an_old_question_can_be_answered_in_its_thread() {
    let machine = Machine::restore();
    let question = machine.message_id("Queued");
    let reply = machine
        .run_as("bob", &format!("reply --message {question} --body Yes"))
        .data();
    assert_eq!(reply["receipt"]["state"], "acknowledged");

    let inbox = machine.run_as("alice", "inbox").data();
    let newest = &inbox["items"][0]["message"];
    assert_eq!(newest["messageId"], reply["message"]["messageId"]);
    assert_eq!(newest["threadId"], question);
}

#[test]
fn a_retry_of_an_old_send_makes_no_second_message() {
    let machine = Machine::restore();
    let pair = machine.pair("alice");
    let command = "message --to bob --type question --subject Queued --client-message-id kept-key";
    let words = command.split(' ').chain(pair.split(' '));
    let retried = machine.acc(words.chain(["--body", "Still open?", "--json"]));
    let id = &retried.data()["message"]["messageId"];
    assert_eq!(*id, machine.message_id("Queued"));
}

#[test]
fn a_new_decision_settles_an_old_conflict() {
    let machine = Machine::restore();
    let sides = ["One side", "Other side"].map(|subject| machine.message_id(subject));
    let command = format!(
        "message --type decision --subject Settled --body 83 --supersedes {} --supersedes {}",
        sides[0], sides[1]
    );
    let settled = machine.run_as("alice", &command).data();

    let first = machine.message_id("Contested");
    let history = machine.data_of(&format!("sync --scope history --message {first}"));
    let status = &history["items"][0]["decisionStatus"];
    assert_eq!(status["conflicted"], false);
    assert_eq!(status["currentMessageId"], settled["message"]["messageId"]);
}

#[test]
fn only_the_old_claims_that_were_in_force_stop_a_new_one() {
    let machine = Machine::restore();
    for held in [
        "file:src/a.rs",
        "file:notes.md",
        "file:docs/a.md",
        "port:8080",
    ] {
        let command = format!("claim --resource {held}");
        machine.run_as("carol", &command).exits(5);
    }
    for ended in ["expired.rs", "released.rs", "forced.rs", "lexer.rs"] {
        let command = format!("claim --resource file:{ended}");
        machine.run_as("carol", &command).success();
    }
    machine
        .run_as("carol", "claim --resource port:8080 --mode shared")
        .success();
}

#[test]
fn an_old_guarded_claim_refuses_a_write_until_it_is_released() {
    let machine = Machine::restore();
    let file = machine.project().join("src/parser.rs");
    let write = json!({"tool_name": "Write", "tool_input": {"file_path": file, "content": ""}});
    let reply = machine.hook("PreToolUse", write.clone());
    assert!(
        reply.contains(r#""deny""#) && reply.contains("Rewriting it"),
        "{reply}"
    );

    machine
        .run_as("alice", "release --resource file:src/**")
        .success();
    let reply = machine.hook("PreToolUse", write);
    assert!(!reply.contains(r#""deny""#), "{reply}");
}

#[test]
fn an_old_binding_finds_its_session_and_gets_old_and_new_mail_once() {
    let machine = Machine::restore();
    machine
        .run_as("bob", "message --to carol --subject New --body Sent-today")
        .success();

    let context = machine.hook("UserPromptSubmit", json!({}));
    assert!(context.contains(&machine.pair("carol")), "{context}");
    assert!(context.contains("Sent before the update"), "{context}");
    assert!(context.contains("Sent-today"), "{context}");
    assert!(!context.contains("Shown by a hook"), "{context}");

    let context = machine.hook("UserPromptSubmit", json!({}));
    assert!(context.contains(&machine.pair("carol")), "{context}");
    assert!(!context.contains("Sent before the update"), "{context}");
}

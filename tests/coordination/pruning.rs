//! A plain prune keeps what someone who has left will need on coming back.

use acc_tests::stage::Stage;

use crate::names::{Agent, repository};

const PRUNE: [&str; 4] = ["prune", "--older-than", "0s", "--apply"];

#[test]
fn an_unread_handoff_to_the_room_stays() {
    let stage = Stage::new();
    let reader = Agent::new(&stage, "reader", "project");
    let author = Agent::new(&stage, "author", "project");
    author.run(&["finish", "--goal", "Port it"]).success();
    reader.run(&["detach"]).success();

    stage.acc(PRUNE).success();
    let history = stage.acc(["sync", "--scope", "history"]);
    history.success().prints("Port it");
}

#[test]
fn a_question_to_another_workspace_stays_until_it_is_answered() {
    let stage = Stage::new();
    repository(&stage, "project/lib");
    let holder = Agent::new(&stage, "holder", "project");
    holder.guard("file:lib/a.rs").success();
    let asker = Agent::new(&stage, "asker", "project/lib");
    let refusal = asker.guard("file:a.rs").stderr;
    let (_, rest) = refusal.split_once("`acc ask ").unwrap();
    let address = rest.split([' ', '`']).next().unwrap();
    let mut ask = vec!["message", "--to", address, "--type", "question", "--json"];
    ask.extend(["--subject", "May I?", "--body", "b"]);
    let sent = asker.run(&ask).data();
    asker.run(&["detach"]).success();

    let lib = asker.client.cwd.to_str().unwrap();
    let in_lib = |words: &[&str]| stage.acc([words, &["--cwd", lib]].concat());
    in_lib(&PRUNE).success();
    let id = sent["message"]["messageId"].as_str().unwrap();
    let reply = ["reply", "--message", id, "--body", "Yes"];
    holder.run(&reply).success();
    let history = in_lib(&["sync", "--scope", "history", "--json"]).data();
    assert_eq!(history["items"].as_array().unwrap().len(), 2, "{history}");
}

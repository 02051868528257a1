//! A claim takes the terms that its caller leaves out from the earlier claim, or from the config.

use acc_tests::Run;
use acc_tests::stage::Stage;
use serde_json::json;

use crate::names::Agent;

#[test]
fn a_claim_that_is_made_again_keeps_its_length() {
    let stage = Stage::new();
    let agent = Agent::new(&stage, "a", "project");
    let claim = ["claim", "--resource", "file:src/a.rs", "--json"];
    let first = agent
        .run(&[&claim[..], &["--lease", "28800"]].concat())
        .data();
    let again = agent.run(&claim).data();
    assert!(again["expiresAt"].as_str() >= first["expiresAt"].as_str());
}

#[test]
fn the_config_sets_the_enforcement_of_a_new_claim_from_any_directory() {
    let stage = Stage::new();
    let config =
        json!({"schemaVersion": 1, "workspaceId": "team", "policy": {"claimMode": "guarded"}});
    stage.write("project/acc.workspace.json", config.to_string());
    let (alice, writer) = (stage.attach("alice"), stage.client("writer"));
    stage.call(&alice, &["claim", "--resource", "file:a.rs"]);
    assert_ne!(writer.write("a.rs"), "");
    let mut from_outside = stage.owned(&alice, &["claim", "--resource", "file:b.rs"]);
    from_outside.current_dir("/").run().success();
    assert_ne!(writer.write("b.rs"), "");

    let claim = ["claim", "--resource", "file:c.rs"];
    stage.call(
        &alice,
        &[&claim[..], &["--enforcement", "advisory"]].concat(),
    );
    assert_eq!(stage.call(&alice, &claim)["enforcement"], "advisory");
}

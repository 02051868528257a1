//! A claim is on what its caller meant, or is refused with advice that works.

use std::fs;
use std::path::Path;

use acc_tests::stage::Stage;

use super::{Agent, absolute, repository};

#[test]
fn a_misspelt_path_is_understood_or_refused_with_advice_that_works() {
    let stage = Stage::new();
    for file in [
        "src/main.rs",
        "src/b.rs",
        "README.md",
        "src/README.md",
        "app/[id].tsx",
    ] {
        stage.write(Path::new("project").join(file), "");
    }
    let agent = Agent::new(&stage, "a", "project/src");
    for (given, meant) in [
        ("file:main.rs", "file:src/main.rs"),
        ("file:../README.md", "file:README.md"),
        ("file://src/main.rs", "file:src/main.rs"),
        ("file://src/new.rs", "file:src/new.rs"),
        ("file:/src/main.rs", "file:src/main.rs"),
        ("file:src/{a,b}.rs", "file:src/a.rs file:src/b.rs"),
        ("file:src/[ab].rs", "file:src/a.rs file:src/b.rs"),
        ("file:src/a.rs,src/b.rs", "file:src/a.rs file:src/b.rs"),
        ("file:a.rs:10-20", "file:src/a.rs"),
        ("file:src/a.rs#L10", "file:src/a.rs"),
        ("file:src/a.rs::parse", "file:src/a.rs"),
        ("file:src\\a.rs", "file:src/a.rs"),
        ("file:@src/a.rs", "file:src/a.rs"),
    ] {
        let error = agent.guard(given).exits(2).stderr;
        assert_eq!(agent.claim_as_advised(&error), meant, "{given}");
    }
    for given in ["file:src/?.rs", "file:$PWD/a.rs", "file:~bob/a.rs"] {
        agent.guard(given).exits(2);
    }
    for (given, meant) in [
        ("file:~/project/src/a.rs", "file:src/a.rs"),
        ("file:README.md", "file:README.md"),
        ("file:new/file.rs", "file:new/file.rs"),
        ("file:app/[id].tsx", "file:app/[id].tsx"),
        ("file:app/[slug].tsx", "file:app/[slug].tsx"),
        ("file:$id.tsx", "file:$id.tsx"),
        ("file:docs/draft#12", "file:docs/draft#12"),
        ("file:logs/10:30", "file:logs/10:30"),
    ] {
        let claim = agent.run(&["claim", "--resource", given, "--json"]);
        assert_eq!(claim.data()["resource"], meant);
    }
}

#[test]
fn a_relative_claim_from_inside_another_repository_must_say_whose_file_it_means() {
    let stage = Stage::new();
    for directory in ["project", "project/vendor/lib", "other"] {
        repository(&stage, directory);
    }
    let (mut agent, peer) = (Agent::new(&stage, "a", "project"), stage.client("b"));
    agent.go_to("project/vendor/lib");
    for name in ["a.rs", "new.rs", "**"] {
        let error = agent.guard(&format!("file:{name}")).exits(2).stderr;
        assert!(error.contains(&absolute(&stage, &format!("project/{name}"))));
        assert_eq!(
            agent.claim_as_advised(&error),
            format!("file:vendor/lib/{name}")
        );
    }
    assert_eq!(peer.write("a.rs"), "");
    assert_ne!(peer.write("vendor/lib/a.rs"), "");
    for clear in [
        "file:vendor/lib/b.rs",
        "file:src/a.rs",
        "file:~/project/a.rs",
    ] {
        agent.guard(clear).success();
    }

    agent.go_to("other");
    let error = agent.guard("file:a.rs").exits(2).stderr;
    assert_eq!(
        agent.claim_as_advised(&error),
        absolute(&stage, "other/a.rs")
    );
}

#[test]
fn a_holder_can_claim_again_after_the_file_has_moved() {
    let stage = Stage::new();
    let file = stage.write("project/main.rs", "");
    let holder = Agent::new(&stage, "a", "project/src");
    let claim = ["claim", "--resource", "file:main.rs", "--json"];
    let first = holder.run(&claim).data();
    fs::rename(file, stage.project().join("src/main.rs")).unwrap();
    assert_eq!(holder.run(&claim).data()["claimId"], first["claimId"]);
    Agent::new(&stage, "b", "project/src").run(&claim).exits(2);
}

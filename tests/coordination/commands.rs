//! Every command, in text and in JSON, with its errors and exit codes.

use crate::transcript::check;

#[test]
fn sessions() {
    check(
        "sessions",
        "
        status
        attach --participant alice
        alice: work --summary 'Reading the code' --mode explore
        alice: status
        alice: sync
        attach --participant bob --harness codex --cadence 60000 --parent session_1
        sync --limit 2
        sync --cursor 0000000000000002
        attach --participant carol --session session_2
        attach --participant 'not an id'
        attach --participant carol --cadence 0
        bob: heartbeat
        heartbeat --session session_1 --generation generation_2
        alice: work --clear
        bob: detach
        bob: detach
        status --all
        attach --participant bob --session session_2
        heartbeat --session session_2 --generation generation_2
        work --summary anything
        alice: work
        alice: work --summary x --mode nope
        alice: work --summary ' '
        alice: work --clear --summary x
        ",
    );
}

#[test]
fn claims() {
    check(
        "claims",
        "
        attach --participant alice
        attach --participant bob
        alice: claim --resource file:./src/a.rs --enforcement guarded --reason refactoring
        alice: claim --resource file:src/a.rs --lease 600
        bob: claim --resource port:8080 --resource file:src/**
        bob: claim --resource port:8080 --resource 'file:my notes.md' --mode shared
        alice: claim --resource port:8080 --mode shared
        bob: work --summary 'Fixing a bug' --hint file:src
        alice: status
        bob: status
        bob: work --summary 'Fixed it' --hint file:src --state done
        alice: status
        bob: claim --resource file:src
        bob: claim --resource file:src/*.rs
        bob: claim --resource src/a.rs
        bob: claim --resource file:b --lease -1
        bob: release
        bob: release --resource file:src/a.rs
        bob: release --resource port:8080 --authority human
        bob: release --claim claim_unknown
        bob: release --resource file:src/a.rs --authority human --reason 'the user said so'
        bob: release --all
        bob: release --all
        alice: release --resource port:8080
        alice: claim --resource file:**
        sync --cursor 0000000000000010
        ",
    );
}

#[test]
fn messages() {
    check(
        "messages",
        "
        attach --participant alice
        attach --participant bob --harness codex
        alice: message --to codex --type question --subject 'Is parse() final?' --body --help --client-message-id one
        alice: message --to bob --type question --subject 'Is parse() final?' --body --help --client-message-id one
        alice: message --to bob --subject Other --body text --client-message-id one
        alice: message --subject 'For everyone' --body text
        alice: request --to bob --title 'Review the parser'
        status --participant alice
        bob: inbox --limit 2
        bob: inbox --cursor message_2
        bob: inbox --message message_1
        bob: inbox --message message_2
        bob: ack --message message_3
        bob: status
        bob: reply --message message_1 --body Yes
        bob: reply --message message_3 --body 'A reply may follow an ack' --subject Done
        bob: inbox
        bob: inbox --wait 1
        alice: inbox --wait 1 --limit 1
        alice: inbox --message message_1
        alice: inbox --cursor message_1
        alice: inbox --limit 501
        alice: inbox --wait 601
        alice: ack --message message_unknown
        alice: message --to nobody --subject s --body b
        alice: message --to bob --to codex --subject s --body b
        alice: message --type question --subject s --body b
        alice: message --to bob --type answer --subject s --body b
        alice: message --to bob --obligation reply --subject s --body b
        alice: message --to bob --subject s --body generation_1
        attach --participant carol --harness codex
        alice: message --to codex --subject s --body b
        ",
    );
}

#[test]
fn decisions_and_history() {
    check(
        "decisions",
        "
        attach --participant alice
        attach --participant bob
        alice: message --type decision --to bob --obligation acknowledge --subject 'Use SQLite' --body text
        bob: detach
        alice: message --type decision --supersedes message_1 --subject 'Use files' --body text
        alice: message --subject 'A note' --body text
        attach --participant bob
        bob: inbox
        bob: inbox --message message_1
        sync --scope history --limit 2
        sync --scope history --cursor message_2
        sync --scope history --type decision --current
        alice: message --type decision --withdraws message_2 --subject 'Never mind' --body text
        sync --scope history --message message_2
        sync --scope history --type request
        alice: message --supersedes message_1 --subject s --body b
        alice: message --type decision --supersedes message_1 --withdraws message_2 --subject s --body b
        alice: message --type decision --supersedes message_3 --subject s --body b
        alice: message --type decision --supersedes message_1 --supersedes message_1 --subject s --body b
        sync --type decision
        sync --cursor 12
        sync --scope history --current
        sync --scope history --type note --cursor message_1
        sync --scope history --message message_unknown
        bob: message --type decision --supersedes message_1 --subject Fork --body text
        alice: inbox --message message_5
        ",
    );
}

#[test]
fn finishing() {
    check(
        "finishing",
        "
        attach --participant alice
        attach --participant bob --harness codex
        alice: claim --resource file:src/a.rs
        alice: finish --goal Parser --to codex --completed Lexer --remaining Docs --blocker CI --client-message-id end
        alice: finish --goal Parser --to codex --completed Lexer --remaining Docs --blocker CI --client-message-id end
        alice: finish --goal Parser
        bob: inbox --message message_1
        bob: sync --scope full --cursor 0000000000000004
        bob: reply --message message_1 --body Thanks
        prune
        prune --older-than 0s
        prune --older-than 0s --apply
        prune --older-than soon
        ",
    );
}

#[test]
fn config() {
    check(
        "config",
        "
        config
        config validate
        config init
        attach --participant alice
        config init --yes
        config init --yes --force
        config init --yes
        config validate
        status
        status --workspace missing.json
        status --cwd missing
        ",
    );
}

#[test]
fn grammar_and_help() {
    check(
        "grammar",
        "
        stauts
        status --al
        status stray
        status --
        status --participant=
        status --all=yes
        status --all --all
        message --subject --body text
        message --subject two words --body text
        message --subject s --body b --type it's
        message
        claim
        claim --resource file:a file:b
        inbox --limit 1.5
        --cwd .
        stauts --help
        help nothing
        claim --resource file:a -h
        help config
        config init --help
        ",
    );
}

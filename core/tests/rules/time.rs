//! Tests the rules that depend on the clock.

use std::time::Duration;

use acc_core::id::Credentials;
use acc_core::operations::{AttachArgs, ClaimArgs, MessageArgs, SyncArgs, Viewer};
use acc_core::rules::Paging;
use acc_core::vocabulary::{AttentionKind, DecisionState, MessageKind, Presence};
use acc_core::{Coordinator, ErrorKind};

use crate::world::Scratch;

const DAY: i64 = 86_400;

fn two(core: &mut Coordinator<'_>) -> [Credentials; 2] {
    ["alice", "bob"].map(|name| core.attach(&AttachArgs::new(name)).unwrap())
}

fn file(lease: u64) -> ClaimArgs {
    ClaimArgs {
        resources: vec!["file:a".to_owned()],
        lease_seconds: Some(Duration::from_secs(lease).as_secs_f64()),
        ..ClaimArgs::default()
    }
}

fn presence(core: &mut Coordinator<'_>, pair: &Credentials) -> Presence {
    core.roster()
        .unwrap()
        .iter()
        .find(|row| row.session_id == pair.session_id)
        .unwrap()
        .presence
}

fn attention(core: &mut Coordinator<'_>, pair: &Credentials) -> Vec<AttentionKind> {
    core.status(&Viewer::Owner(pair.clone()), false)
        .unwrap()
        .attention
        .iter()
        .map(|item| item.kind)
        .collect()
}

#[test]
fn silence_makes_a_session_stale_and_then_offline_unless_its_process_is_seen_to_run() {
    let scratch = Scratch::new(0);
    let host = scratch.host();
    let mut core = host.open(scratch.workspace());
    let (by_hand, hooked) = (
        core.attach(&AttachArgs::new("alice")).unwrap(),
        scratch.turn(&host, "one").1,
    );
    let mut elapsed = 0;
    for (at, expected) in [
        (90, [Presence::Online, Presence::Online]),
        (91, [Presence::Stale, Presence::Online]),
        (181, [Presence::Stale, Presence::Stale]),
        (1801, [Presence::Offline, Presence::Stale]),
        (30 * DAY, [Presence::Offline, Presence::Stale]),
    ] {
        scratch.pass(at - std::mem::replace(&mut elapsed, at));
        assert_eq!(
            [presence(&mut core, &by_hand), presence(&mut core, &hooked)],
            expected,
            "at {at}"
        );
    }
}

#[test]
fn any_owned_read_and_any_tool_hook_refreshes_presence() {
    let scratch = Scratch::new(0);
    let host = scratch.host();
    let mut core = host.open(scratch.workspace());
    let (by_hand, hooked) = (
        core.attach(&AttachArgs::new("alice")).unwrap(),
        scratch.turn(&host, "one").1,
    );
    scratch.pass(3600);
    core.list_inbox(&by_hand, &Paging::default()).unwrap();
    scratch.hook(
        &host,
        "one",
        acc_core::hooks::HookEvent::BeforeTool(acc_core::hooks::Tool::Other.into()),
    );
    assert_eq!(
        [presence(&mut core, &by_hand), presence(&mut core, &hooked)],
        [Presence::Online; 2]
    );
}

#[test]
fn silence_releases_no_claim_and_loses_no_room_message() {
    let scratch = Scratch::new(0);
    let host = scratch.host();
    let mut core = host.open(scratch.workspace());
    let [alice, bob] = two(&mut core);
    core.claim(&alice, &file(3 * 86_400)).unwrap();
    scratch.pass(2 * DAY);
    let details = core.claim(&bob, &file(10)).unwrap_err().details;
    assert!(
        details
            .iter()
            .any(|(key, value)| *key == "ownerPresence" && value.get() == r#""offline""#)
    );
    core.send(&bob, &MessageArgs::note(&[], "hello", "everyone"))
        .unwrap();
    assert_eq!(
        core.list_inbox(&alice, &Paging::default())
            .unwrap()
            .items
            .len(),
        1
    );
}

#[test]
fn a_lapsed_claim_is_reported_and_cannot_be_renewed_over_a_peers() {
    let scratch = Scratch::new(0);
    let host = scratch.host();
    let mut core = host.open(scratch.workspace());
    let [alice, bob] = two(&mut core);
    let lapsed = core.claim(&alice, &file(10)).unwrap().claims()[0].clone();
    scratch.pass(10);
    assert_eq!(attention(&mut core, &alice), [AttentionKind::ClaimExpired]);
    core.claim(&bob, &file(100)).unwrap();
    assert_eq!(
        core.renew(&alice, lapsed.claim_id.as_str(), None)
            .unwrap_err()
            .kind,
        ErrorKind::Conflict
    );

    scratch.pass(-3600);
    assert_eq!(
        core.status(&Viewer::Public, false).unwrap().counts.claims,
        1,
        "a clock set back revives nothing"
    );
}

#[test]
fn a_sender_hears_that_a_recipient_who_owes_it_is_away() {
    let scratch = Scratch::new(0);
    let host = scratch.host();
    let mut core = host.open(scratch.workspace());
    let [alice, bob] = two(&mut core);
    let asked = core
        .send(
            &alice,
            &MessageArgs {
                kind: Some(acc_core::vocabulary::MessageKind::Request),
                ..MessageArgs::note(&["bob"], "title", "title")
            },
        )
        .unwrap()
        .message;
    assert_eq!(attention(&mut core, &alice), []);
    scratch.pass(91);
    assert_eq!(
        attention(&mut core, &alice),
        [AttentionKind::RecipientUnavailable]
    );
    core.acknowledge(&bob, asked.message_id.as_str()).unwrap();
    scratch.pass(91);
    assert_eq!(attention(&mut core, &alice), []);
}

#[test]
fn two_successors_conflict_until_one_change_names_both() {
    let scratch = Scratch::new(0);
    let host = scratch.host();
    let mut core = host.open(scratch.workspace());
    let [alice, bob] = two(&mut core);
    let mut decide = |supersedes: &[&String], withdraws: &[&String]| {
        let draft = MessageArgs {
            kind: Some(MessageKind::Decision),
            supersedes: supersedes.iter().copied().cloned().collect(),
            withdraws: withdraws.iter().copied().cloned().collect(),
            ..MessageArgs::note(&["bob"], "subject", "body")
        };
        core.send(&alice, &draft)
            .unwrap()
            .message
            .message_id
            .to_string()
    };
    let status = |id: &str| {
        host.open(scratch.workspace())
            .read(&bob, id)
            .unwrap()
            .message
            .decision_status
            .unwrap()
    };

    let (root, other_root) = (decide(&[], &[]), decide(&[], &[]));
    let (left, right) = (decide(&[&root], &[]), decide(&[&root], &[]));
    let forked = status(&root);
    assert_eq!(
        (
            forked.state,
            forked.conflicted,
            forked.head_count,
            forked.current_message_id
        ),
        (DecisionState::Superseded, true, 2, None)
    );

    let joined = decide(&[&left, &right, &other_root], &[]);
    let merged = status(&other_root);
    assert_eq!(merged.current_message_id.unwrap().as_str(), joined);
    assert_eq!(merged.group_id.as_str(), (&root).min(&other_root));
    assert_eq!(status(&left).group_id, merged.group_id);

    let withdrawal = decide(&[], &[&joined]);
    assert_eq!(
        [status(&root).state, status(&withdrawal).state],
        [DecisionState::Withdrawn; 2]
    );
}

#[test]
fn a_clock_that_jumps_either_way_revives_no_claim_and_hides_no_mail() {
    let scratch = Scratch::new(0);
    let host = scratch.host();
    let mut core = host.open(scratch.workspace());
    let [alice, bob] = two(&mut core);
    core.claim(&alice, &file(600)).unwrap();
    for (sent, jump) in [400 * DAY, -800 * DAY, 400 * DAY].into_iter().enumerate() {
        scratch.pass(jump);
        core.claim(&bob, &file(600)).unwrap();
        let draft = MessageArgs::note(&["bob"], "subject", "body");
        core.send(&alice, &draft).unwrap();
        let status = core.status(&Viewer::Public, false).unwrap();
        let holders: Vec<_> = (status.claims.iter())
            .map(|claim| &claim.owner_session_id)
            .collect();
        assert_eq!(holders, [&bob.session_id]);
        assert_eq!(presence(&mut core, &alice), Presence::Online);
        assert_eq!(core.prune(Duration::ZERO, true).unwrap().messages, 0);
        let inbox = core.list_inbox(&bob, &Paging::default()).unwrap();
        assert_eq!(inbox.items.len(), sent + 1);
    }
}

#[test]
fn prune_removes_only_what_is_old_and_settled() {
    let scratch = Scratch::new(0);
    let host = scratch.host();
    let mut core = host.open(scratch.workspace());
    let [alice, bob] = two(&mut core);
    let mut send = |kind, subject: &str| {
        let id = core
            .send(
                &alice,
                &MessageArgs {
                    kind: Some(kind),
                    ..MessageArgs::note(&["bob"], subject, "body")
                },
            )
            .unwrap()
            .message
            .message_id;
        if subject != "unread" {
            core.read(&bob, id.as_str()).unwrap();
        }
        scratch.pass(1);
    };
    send(MessageKind::Note, "unread");
    send(MessageKind::Question, "owed");
    send(MessageKind::Decision, "in force");
    send(MessageKind::Note, "settled");
    core.claim(&bob, &file(10)).unwrap();
    core.detach(&alice).unwrap();
    scratch.pass(40 * DAY);
    core.heartbeat(&bob).unwrap();

    let month = Duration::from_hours(24 * 30);
    let before = serde_json::to_string(&core.snapshot().unwrap()).unwrap();
    let mut reported = serde_json::to_value(core.prune(month, false).unwrap()).unwrap();
    reported["applied"] = true.into();
    assert_eq!(
        serde_json::to_string(&core.snapshot().unwrap()).unwrap(),
        before
    );
    assert_eq!(
        serde_json::to_value(core.prune(month, true).unwrap()).unwrap(),
        reported
    );
    assert_eq!(
        [
            &reported["sessions"],
            &reported["claims"],
            &reported["messages"]
        ],
        [1, 1, 1]
    );

    core.send(
        &bob,
        &MessageArgs::note(&["alice"], "later", "she can still be written to"),
    )
    .unwrap();
    let subjects: Vec<_> = core
        .snapshot()
        .unwrap()
        .messages
        .into_iter()
        .map(|message| message.content.subject)
        .collect();
    assert_eq!(subjects, ["unread", "owed", "in force", "later"]);
    assert_eq!(
        core.status(&Viewer::Public, false).unwrap().counts.messages,
        4
    );
    let events =
        serde_json::to_value(core.sync(&Viewer::Public, &SyncArgs::default()).unwrap()).unwrap();
    assert_eq!(
        events["cursor"],
        format!("{:016}", reported["events"].as_u64().unwrap() + 2),
        "no cursor is reused"
    );
}

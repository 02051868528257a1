//! Tests that a prune reaches every leftover and nothing else, and that a reader learns of it.

use std::time::Duration;

use acc_core::events::EventType;
use acc_core::id::Credentials;
use acc_core::operations::{
    AttachArgs, ClaimArgs, MessageArgs, NameArgs, PruneArgs, SyncArgs, Viewer,
};
use acc_core::rules::{Delta, Pruned, Synced};
use acc_core::vocabulary::MessageKind;
use acc_core::{Coordinator, Environment, Host, Workspace};

use crate::world::Scratch;

const TWO_DAYS: i64 = 2 * 86_400;
const PRUNE: PruneArgs = PruneArgs {
    older_than: Duration::from_hours(24),
    apply: true,
    all: false,
    abandoned: false,
};

/// Prunes, and checks that a dry run removes nothing and reports the same.
fn prune(scratch: &Scratch, host: &Host<'_>, args: &PruneArgs) -> Pruned {
    let dry_run = PruneArgs {
        apply: false,
        ..*args
    };
    let mut reported = host.prune(scratch.workspace(), &dry_run).unwrap();
    reported.applied = true;
    let pruned = host.prune(scratch.workspace(), args).unwrap();
    assert_eq!(format!("{reported:?}"), format!("{pruned:?}"));
    pruned
}

fn open<'a>(scratch: &Scratch, host: &'a Host<'a>, name: &str) -> Coordinator<'a> {
    let directory = scratch.project().with_file_name(name);
    std::fs::create_dir_all(&directory).unwrap();
    host.open(Workspace::discover(&directory, None, &Environment::default()).unwrap())
}

fn join(core: &mut Coordinator<'_>, name: &str) -> Credentials {
    core.attach(&AttachArgs::new(name)).unwrap()
}

fn claim(core: &mut Coordinator<'_>, owner: &Credentials, seconds: f64) {
    let args = ClaimArgs {
        resources: vec!["port:80".to_owned()],
        lease_seconds: Some(seconds),
        ..ClaimArgs::default()
    };
    core.claim(owner, &args).unwrap();
}

fn send(core: &mut Coordinator<'_>, from: &Credentials, to: &[&str], kind: MessageKind) {
    let args = MessageArgs {
        kind: Some(kind),
        ..MessageArgs::note(to, "subject", "body")
    };
    core.send(from, &args).unwrap();
}

fn sync(core: &mut Coordinator<'_>, cursor: Option<&str>) -> Box<Delta> {
    let args = SyncArgs {
        cursor: cursor.map(str::to_owned),
        ..SyncArgs::default()
    };
    let Synced::Delta(delta) = core.sync(&Viewer::Public, &args).unwrap() else {
        panic!("the default scope gives events");
    };
    delta
}

#[test]
fn other_stores_go_only_when_nothing_in_them_matters() {
    let scratch = Scratch::new(0);
    let host = scratch.host();
    for name in ["claimed", "lone", "held", "talked", "asked", "decided"] {
        let mut core = open(&scratch, &host, name);
        let alice = join(&mut core, "alice");
        match name {
            "claimed" => claim(&mut core, &alice, 60.0),
            "held" => claim(&mut core, &alice, 1e7),
            "talked" => send(&mut core, &alice, &[], MessageKind::Note),
            "asked" => send(&mut core, &alice, &["alice"], MessageKind::Question),
            "decided" => send(&mut core, &alice, &[], MessageKind::Decision),
            _ => {}
        }
    }
    assert_eq!(prune(&scratch, &host, &PRUNE).stores, 0);
    scratch.pass(TWO_DAYS);
    assert_eq!(prune(&scratch, &host, &PRUNE).stores, 2);
    let all = PruneArgs { all: true, ..PRUNE };
    assert_eq!(prune(&scratch, &host, &all).stores, 1);
    let abandoned = PruneArgs {
        abandoned: true,
        ..all
    };
    assert_eq!(prune(&scratch, &host, &abandoned).stores, 2);
    let held = open(&scratch, &host, "held").workspace().id.clone();
    assert_eq!(host.workspace_ids().unwrap(), [held]);
}

#[test]
fn a_damaged_store_is_named_and_kept() {
    let scratch = Scratch::new(0);
    let host = scratch.host();
    let file = host.workspaces.join("broken/store.sqlite");
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(&file, "not a database").unwrap();
    assert_eq!(prune(&scratch, &host, &PRUNE).skipped[0].as_str(), "broken");
    assert_eq!(std::fs::read(&file).unwrap(), b"not a database");
}

#[test]
fn room_notes_and_participants_go_with_their_sessions_and_addressed_mail_stays() {
    let scratch = Scratch::new(0);
    let host = scratch.host();
    let mut core = host.open(scratch.workspace());
    let [alice, ..] = ["alice", "crashed", "asked"].map(|name| join(&mut core, name));
    send(&mut core, &alice, &[], MessageKind::Note);
    send(&mut core, &alice, &["asked"], MessageKind::Question);
    let reader = join(&mut core, "reader");
    send(&mut core, &alice, &["reader"], MessageKind::Note);
    scratch.pass(TWO_DAYS);
    core.heartbeat(&reader).unwrap();

    let pruned = prune(&scratch, &host, &PRUNE);
    assert_eq!((pruned.messages, pruned.participants), (1, 1));
    let snapshot = core.snapshot().unwrap();
    let names: Vec<_> = snapshot
        .participants
        .iter()
        .map(|row| row.participant_id.as_str())
        .collect();
    assert_eq!(names, ["alice", "asked", "reader"]);

    // The participant can go only if its count of waiting messages has come down to zero.
    let pruned = prune(
        &scratch,
        &host,
        &PruneArgs {
            abandoned: true,
            ..PRUNE
        },
    );
    assert_eq!((pruned.messages, pruned.participants), (1, 1));
    let snapshot = core.snapshot().unwrap();
    assert_eq!(
        (snapshot.messages.len(), snapshot.participants.len()),
        (1, 2)
    );
}

#[test]
fn a_room_note_waits_for_a_reader_who_is_still_there() {
    let scratch = Scratch::new(0);
    let host = scratch.host();
    let mut core = host.open(scratch.workspace());
    let [alice, reader] = ["alice", "reader"].map(|name| join(&mut core, name));
    send(&mut core, &alice, &[], MessageKind::Note);
    scratch.pass(TWO_DAYS);
    core.heartbeat(&reader).unwrap();
    assert_eq!(prune(&scratch, &host, &PRUNE).messages, 0);
}

#[test]
fn a_cursor_from_before_a_prune_reports_the_gap_once() {
    let scratch = Scratch::new(0);
    let host = scratch.host();
    let mut core = host.open(scratch.workspace());
    let alice = join(&mut core, "alice");
    claim(&mut core, &alice, 1e7);
    let early = sync(&mut core, None).cursor;
    claim(&mut core, &alice, 1e7);
    let late = sync(&mut core, Some(&early));
    assert!(!late.gap);
    scratch.pass(TWO_DAYS);
    claim(&mut core, &alice, 1e7);
    core.prune(PRUNE.older_than, true).unwrap();

    let delta = sync(&mut core, Some(&early));
    assert!(delta.gap);
    assert!(sync(&mut core, Some("0000000000000000")).gap);
    for cursor in [Some(&*delta.cursor), Some(&*late.cursor), None] {
        assert!(!sync(&mut core, cursor).gap);
    }
}

#[test]
fn a_cursor_from_a_removed_store_skips_nothing_in_the_next_one() {
    let scratch = Scratch::new(0);
    let host = scratch.host();
    let work = || {
        let mut core = host.open(scratch.workspace());
        let alice = join(&mut core, "alice");
        claim(&mut core, &alice, 60.0);
        let cursor = sync(&mut core, None).cursor;
        core.detach(&alice).unwrap();
        cursor
    };
    let cursor = work();
    scratch.pass(TWO_DAYS);
    assert_eq!(prune(&scratch, &host, &PRUNE).stores, 1);
    assert!(sync(&mut host.open(scratch.workspace()), Some(&cursor)).gap);

    work();
    let mut core = host.open(scratch.workspace());
    let delta = sync(&mut core, Some(&cursor));
    assert!(delta.gap);
    assert_eq!(delta.events[0].event_type, EventType::WorkspaceMaterialised);
    assert!(!sync(&mut core, Some("0000000000000000")).gap);
}

#[test]
fn a_given_name_goes_with_its_participant() {
    let scratch = Scratch::new(0);
    let host = scratch.host();
    let mut core = open(&scratch, &host, "project");
    let alice = join(&mut core, "alice");
    let (old, new) = ("alice".to_owned(), "reviewer".to_owned());
    core.name(&alice, &NameArgs { old, new }).unwrap();
    core.detach(&alice).unwrap();
    scratch.pass(TWO_DAYS);
    join(&mut core, "bob");
    assert_eq!(prune(&scratch, &host, &PRUNE).participants, 1);

    join(&mut core, "reviewer");
    join(&mut core, "alice");
    let status = core.status(&Viewer::Public, false).unwrap();
    let mut rows = status.participants.iter();
    assert!(rows.all(|row| row.display_name.is_none()), "{status:?}");
}

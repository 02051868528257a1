//! Tests two bounds that no result shows directly: on stored notices, and on a page of events.

use std::time::Duration;

use acc_core::events::EventType;
use acc_core::hooks::{HookEvent, Target, Tool, ToolCall};
use acc_core::operations::{AttachArgs, ClaimArgs, MessageArgs, SyncArgs, Viewer};
use acc_core::rules::Synced;
use rusqlite::Connection;

use crate::world::Scratch;

#[test]
fn a_prune_removes_the_notices_of_claims_that_are_gone_and_no_others() {
    let scratch = Scratch::new(0);
    let host = scratch.host();
    let mut core = host.open(scratch.workspace());
    let alice = core.attach(&AttachArgs::new("alice")).unwrap();
    scratch.turn(&host, "writer");
    for (file, seconds) in [("brief", 60.0), ("lasting", 1e7)] {
        let args = ClaimArgs {
            resources: vec![format!("file:{file}")],
            lease_seconds: Some(seconds),
            ..ClaimArgs::default()
        };
        core.claim(&alice, &args).unwrap();
        let tool = Tool::Writes(vec![Target::File(scratch.project().join(file))]);
        let call = ToolCall { id: None, tool };
        scratch.hook(&host, "writer", HookEvent::BeforeTool(call));
    }
    let directory = host.workspaces.join(core.workspace().id.as_str());
    let store = Connection::open(directory.join("store.sqlite")).unwrap();
    assert_eq!(notices(&store), 2);

    scratch.pass(7200);
    core.prune(Duration::from_hours(1), true).unwrap();
    assert_eq!(notices(&store), 1);
}

fn notices(store: &Connection) -> u32 {
    let sql = "SELECT count(*) FROM notices";
    store.query_row(sql, [], |row| row.get(0)).unwrap()
}

#[test]
fn a_page_of_large_events_ends_early_and_the_next_goes_on_from_there() {
    const NOTES: usize = 300;
    let scratch = Scratch::new(0);
    let host = scratch.host();
    let mut core = host.open(scratch.workspace());
    let alice = core.attach(&AttachArgs::new("alice")).unwrap();
    core.batch(|core| {
        // The event of a note to the room names every recipient.
        for number in 0..60 {
            core.attach(&AttachArgs::new(&format!("{number:x>190}")))?;
        }
        for _ in 0..NOTES {
            core.send(&alice, &MessageArgs::note(&[], "subject", "body"))?;
        }
        Ok(())
    })
    .unwrap();

    let (mut cursor, mut notes) = (None, Vec::new());
    for _ in 0..2 {
        let args = SyncArgs {
            cursor,
            limit: Some(500),
            ..SyncArgs::default()
        };
        let Synced::Delta(page) = core.sync(&Viewer::Public, &args).unwrap() else {
            panic!("the default scope gives events");
        };
        assert!(!page.gap && serde_json::to_vec(&page.events).unwrap().len() < 5 << 19);
        let events = page.events.iter();
        notes.push(
            events
                .filter(|event| event.event_type == EventType::MessageRecorded)
                .count(),
        );
        cursor = Some(page.cursor);
    }
    assert!(notes[0] < NOTES);
    assert_eq!(notes[0] + notes[1], NOTES);
}

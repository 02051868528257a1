//! What the sessions were told, kept apart from the store so that the two can be compared.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;
use std::time::Duration;

use acc_core::Resource;
use acc_tests::stage::Stage;
use rusqlite::Connection;

/// The time that clients give a hook.
const HOOK_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Ledger {
    counts: Mutex<BTreeMap<String, usize>>,
    /// The body of each send that reported success. No two sends have the same.
    sent: Mutex<Vec<String>>,
    /// Each session's claim, from when it is told that it has it until before it gives it up.
    held: Mutex<HashMap<usize, Resource>>,
    hook_times: Mutex<Vec<Duration>>,
    /// Calls that gave up waiting, as they may on a machine that is busy with other work.
    timeouts: Mutex<Vec<String>>,
}

impl Ledger {
    pub(super) fn count(&self, what: &str) {
        let mut counts = self.counts.lock().unwrap();
        *counts.entry(what.to_owned()).or_default() += 1;
    }

    pub(super) fn sent(&self, what: &str, body: String) {
        self.count(what);
        self.sent.lock().unwrap().push(body);
    }

    pub(super) fn hold(&self, session: usize, resource: &str) {
        let resource = Resource::parse(resource).unwrap();
        let mut held = self.held.lock().unwrap();
        let mut others = held.values();
        let rival = others.find(|other| other.overlaps(&resource)).cloned();
        held.insert(session, resource.clone());
        drop(held);
        assert_eq!(rival, None, "`{resource}` has two exclusive holders");
        self.count("claims granted");
    }

    pub(super) fn let_go(&self, session: usize) {
        self.held.lock().unwrap().remove(&session);
    }

    pub(super) fn hook_took(&self, time: Duration) {
        self.hook_times.lock().unwrap().push(time);
    }

    pub(super) fn timed_out(&self, call: String) {
        self.timeouts.lock().unwrap().push(call);
    }

    #[expect(clippy::print_stdout, reason = "the figures of a long run")]
    pub(super) fn report(&self) {
        for (what, count) in &*self.counts.lock().unwrap() {
            println!("{count:>8} {what}");
        }
        let mut times = self.hook_times.lock().unwrap();
        times.sort();
        let [median, high, longest] =
            [50, 99, 100].map(|rank| times[(times.len() - 1) * rank / 100]);
        println!(
            "{:>8} hooks: median {median:.0?}, 99th percentile {high:.0?}, longest {longest:.0?}",
            times.len()
        );
        println!("{:>8} timeouts", self.timeouts.lock().unwrap().len());
    }

    pub(super) fn audit(&self, stage: &Stage) {
        let store = Connection::open(stage.store()).unwrap();
        let column = |sql: &str| -> Vec<String> {
            let mut statement = store.prepare(sql).unwrap();
            let rows = statement.query_map([], |row| row.get(0)).unwrap();
            rows.map(Result::unwrap).collect()
        };
        let bodies = column("SELECT body FROM messages ORDER BY body");
        let sent = self.sent.lock().unwrap();
        assert!(!sent.is_empty());
        for body in &*sent {
            assert!(bodies.binary_search(body).is_ok(), "`{body}` was lost");
        }
        for (fault, sql) in [
            ("was sent twice", "SELECT body FROM messages GROUP BY body HAVING count(*) > 1"),
            ("has no receipt", "SELECT id FROM messages EXCEPT SELECT message FROM receipts"),
            (
                "has no event",
                "SELECT id FROM messages EXCEPT SELECT payload ->> 'messageId' FROM events WHERE kind = 'message.recorded'",
            ),
            (
                "was answered and not acknowledged",
                "SELECT in_reply_to FROM messages WHERE in_reply_to NOT NULL
                 EXCEPT SELECT message FROM receipts WHERE state = 'acknowledged'",
            ),
            (
                "has the wrong count of unread mail",
                "SELECT id FROM participants WHERE queued !=
                 (SELECT count(*) FROM receipts WHERE recipient = id AND is_listed AND state = 'queued')",
            ),
        ] {
            let found = column(sql);
            assert!(found.is_empty(), "each of {found:?} {fault}");
        }
        assert_eq!(column("PRAGMA integrity_check"), ["ok"]);

        if crate::is_long() {
            let timeouts = self.timeouts.lock().unwrap();
            assert!(timeouts.is_empty(), "{timeouts:#?}");
            let times = self.hook_times.lock().unwrap();
            assert!(times.iter().all(|time| *time < HOOK_TIMEOUT));
        }
    }
}

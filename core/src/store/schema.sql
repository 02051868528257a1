-- Format 1. Every process parses these statements when it opens the store, so comments stay
-- outside them. Times are milliseconds since 1970; lists and nested records are JSON.

-- One row. The number of messages is their highest `sequence` less `pruned`.
CREATE TABLE workspace (name TEXT, source TEXT, roots TEXT, created_at INT, is_materialised INT, pruned INT);

-- The three tallies count a participant's listed receipts, so that no hook has to.
CREATE TABLE participants (
  id TEXT PRIMARY KEY, created_at INT, queued INT, replies INT, acknowledgements INT
) WITHOUT ROWID;

-- `lapses_at` is null once the session has closed.
CREATE TABLE sessions (
  id TEXT PRIMARY KEY, participant TEXT, generation TEXT, harness TEXT, parent TEXT, checkout TEXT,
  branch TEXT, process TEXT, enforcement TEXT, lifecycle TEXT, cadence INT, started_at INT,
  heartbeat_at INT, lapses_at INT, work TEXT, binding TEXT
) WITHOUT ROWID;
CREATE INDEX open_sessions ON sessions (lapses_at) WHERE lapses_at NOT NULL;

CREATE TABLE claims (
  key TEXT, session TEXT, id TEXT UNIQUE, resource TEXT, mode TEXT, enforcement TEXT, reason TEXT,
  acquired_at INT, renewed_at INT, expires_at INT, PRIMARY KEY (key, session)
) WITHOUT ROWID;
CREATE INDEX claims_by_session ON claims (session, expires_at);
CREATE INDEX claims_by_expiry ON claims (expires_at);

-- The advisory claims that a session has written into.
CREATE TABLE notices (session TEXT, claim TEXT, is_told INT, PRIMARY KEY (session, claim)) WITHOUT ROWID;

-- The long columns come last, so that a summary reads none of their pages.
CREATE TABLE messages (
  sequence INTEGER PRIMARY KEY, id TEXT UNIQUE, thread TEXT, sender TEXT, session TEXT, kind TEXT,
  obligation TEXT, subject TEXT, sent_at INT, in_reply_to TEXT, body_bytes INT, retry_key TEXT,
  recipients TEXT, addressed_as TEXT, change TEXT, handoff TEXT, body TEXT, UNIQUE (sender, retry_key)
);
CREATE INDEX messages_by_kind ON messages (kind, sent_at, id);
CREATE INDEX replies ON messages (thread) WHERE in_reply_to NOT NULL;

CREATE TABLE decisions (id TEXT PRIMARY KEY, family TEXT, is_head INT, is_withdrawal INT, sent_at INT) WITHOUT ROWID;
CREATE INDEX decisions_by_family ON decisions (family, is_head);
CREATE INDEX heads ON decisions (sent_at) WHERE is_head;

-- Sender, obligation and time are copied from the message so that each question has its own index.
CREATE TABLE receipts (
  message TEXT, recipient TEXT, state TEXT, updated_at INT, sender TEXT, obligation TEXT, sent_at INT,
  is_listed INT, wake TEXT, PRIMARY KEY (message, recipient)
) WITHOUT ROWID;
CREATE INDEX inbox ON receipts (recipient, sent_at) WHERE is_listed;
CREATE INDEX queued ON receipts (recipient, sent_at) WHERE is_listed AND state = 'queued';
CREATE INDEX owed ON receipts (recipient, sent_at) WHERE is_listed AND obligation != 'none';
CREATE INDEX awaited ON receipts (sender, recipient, sent_at) WHERE is_listed AND obligation != 'none';
CREATE INDEX deferred ON receipts (sender) WHERE wake = 'deferred';

CREATE TABLE events (sequence INTEGER PRIMARY KEY, id TEXT, actor TEXT, kind TEXT, occurred_at INT, payload TEXT);

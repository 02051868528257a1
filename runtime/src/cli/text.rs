//! Renders the results of the coordination commands as text, for people and for agents.

use acc_core::delivery::{Delivery, DeliveryResult, WakeRefusal};
use acc_core::events::Event;
use acc_core::hooks::framed_message;
use acc_core::operations::{
    Claimed, ConflictRow, Conflicts, CopyRow, Inbox, Released, Restored, WorkResult,
};
use acc_core::records::{Attention, Summary};
use acc_core::rules::{
    ClaimRow, Delta, ForcedRelease, History, InboxEntry, InboxMessage, Page, Pruned, Sent,
    SessionRow, Status, Synced,
};
use acc_core::text::{count, one_line, span};
use acc_core::vocabulary::{Obligation, Presence, ReceiptState};
use acc_core::{Timestamp, escape};
use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use crate::printer::style::{FAINT, GOOD, NAME, PLAIN, STRONG, WARNING};

/// A column grows no wider than this. A longer cell shifts the rest of its own row to the right.
const MAX_COLUMN_WIDTH: usize = 44;

const NEWEST_FIRST: &str = "newest first";

type Cell = (Style, String);

pub(super) fn status(status: &Status) -> String {
    let claims = status.claims.iter().map(|row| claim_row(row, status.now));
    let sessions = section("Sessions", status.participants.iter().map(session_row));
    let mut authors = Vec::from_iter(&status.participants);
    authors.retain(|row| !row.changed_files.is_empty());
    let changes = section("Uncommitted changes", authors.into_iter().map(changes_row));
    let claims = section("Claims", claims);
    let forced = status.forced_releases.iter();
    let forced = section(
        "Released by force",
        forced.map(|row| forced_row(row, status.now)),
    );
    let attention = section("Attention", status.attention.iter().map(attention_row));
    let failures = status.hook_failures.iter();
    let failures = failures.map(|failure| [(WARNING, failure.to_string())]);
    let failures = section("Failing hooks (see `acc doctor`)", failures);
    format!(
        "{}\n{sessions}{changes}{claims}{forced}{attention}{failures}",
        status.headline()
    )
}

pub(super) fn synced(synced: &Synced, now: Timestamp) -> String {
    match synced {
        Synced::Delta(delta) => events(delta),
        Synced::History { history, .. } => match history {
            History::Message(page) => page.items.iter().map(framed_message).collect(),
            History::Summary(page) if page.items.is_empty() => "no messages".to_owned(),
            History::Summary(page) => {
                let rows = page.items.iter().map(|summary| history_row(summary, now));
                listing(
                    page,
                    NEWEST_FIRST,
                    &table(rows),
                    "acc sync --scope history --message ID",
                )
            }
        },
    }
}

pub(super) fn conflicts(found: &Conflicts) -> String {
    if found.conflicts.is_empty() {
        return "No conflicts.".to_owned();
    }
    table(found.conflicts.iter().map(conflict_row))
}

fn conflict_row(row: &ConflictRow) -> [Cell; 4] {
    let names: Vec<_> = row.participant_ids.iter().map(|id| id.as_str()).collect();
    [
        (STRONG, row.path.clone()),
        (WARNING, row.description.clone()),
        (PLAIN, row.branches.join(" with ")),
        (NAME, names.join(", ")),
    ]
}

pub(super) fn work(result: &WorkResult) -> String {
    match result {
        WorkResult::Cleared(_) => "intent cleared".to_owned(),
        WorkResult::Declared(intent) => format!("intent: {}", one_line(&intent.work.summary)),
    }
}

pub(super) fn claimed(claimed: &Claimed) -> String {
    let mut lines = Vec::new();
    for claim in claimed.claims() {
        lines.push(format!("claimed {}", one_line(claim.resource.as_str())));
    }
    lines.join("\n")
}

pub(super) fn released(released: &Released) -> String {
    let ids = released.claim_ids();
    if ids.is_empty() {
        return "you had no claims".to_owned();
    }
    let lines: Vec<_> = ids.iter().map(|id| format!("released {id}")).collect();
    lines.join("\n")
}

pub(super) fn restored(restored: &Restored, now: Timestamp) -> String {
    match restored {
        Restored::Copies(rows) if rows.is_empty() => "This checkout has no copies.".to_owned(),
        Restored::Copies(rows) => {
            let table = table(rows.iter().map(|row| copy_row(row, now)));
            format!("{table}Bring one back with `acc restore PATH` or `acc restore --copy ID`.")
        }
        Restored::Restored(rows) => {
            let mut lines = Vec::new();
            for row in rows {
                let (path, age) = (one_line(&row.path), span(now.since(row.changed_at)));
                lines.push(match &row.participant_id {
                    Some(author) => format!("Restored {path} as {author} left it {age} ago"),
                    None => format!("Restored {path} as it was {age} ago"),
                });
            }
            lines.join("\n")
        }
    }
}

pub(super) fn inbox(inbox: &Inbox, now: Timestamp) -> String {
    match inbox {
        Inbox::Message(read) => framed_message(&read[0].message) + &next_step(&read[0]),
        Inbox::Page(page) if page.items.is_empty() => "nothing is waiting".to_owned(),
        Inbox::Page(page) => {
            let rows = page.items.iter().map(|entry| inbox_row(entry, now));
            let is_by_time = page
                .items
                .is_sorted_by(|above, below| above.message.sent_at >= below.message.sent_at);
            let order = if is_by_time {
                NEWEST_FIRST
            } else {
                "those that need you first"
            };
            listing(page, order, &table(rows), "acc inbox --message ID")
        }
    }
}

pub(super) fn sent(sent: &Sent) -> String {
    let mut clauses = vec![format!("recorded {}", sent.message.message_id)];
    clauses.extend(sent.delivery.iter().map(delivery));
    if let Some(receipt) = &sent.receipt {
        clauses.push(format!("acknowledged {}", receipt.message_id));
    }
    clauses.join("; ")
}

pub(super) fn pruned(pruned: &Pruned) -> String {
    let list = format!(
        "{}, {}, {}, {}, {} and {}",
        count(pruned.sessions, "ended session", "ended sessions"),
        count(pruned.claims, "lapsed claim", "lapsed claims"),
        count(pruned.messages, "settled message", "settled messages"),
        count(pruned.events, "event", "events"),
        count(pruned.participants, "participant", "participants"),
        count(pruned.stores, "empty store", "empty stores"),
    );
    let records = pruned.sessions + pruned.claims + pruned.messages + pruned.events;
    let mut lines = vec![if pruned.applied {
        format!("removed {list}")
    } else if records + pruned.participants + pruned.stores == 0 {
        "would remove nothing; `--older-than` sets the age".to_owned()
    } else {
        format!("would remove {list}\nadd `--apply` to remove them")
    }];
    for id in &pruned.skipped {
        lines.push(format!(
            "skipped the store of {id}, which cannot be used now; `ACC_LOG=debug` says why"
        ));
    }
    lines.join("\n")
}

fn events(delta: &Delta) -> String {
    if delta.solo && delta.events.is_empty() && delta.snapshot.is_none() && !delta.gap {
        return String::new();
    }
    let sessions = count(delta.roster.len(), "session", "sessions");
    let (attention, cursor) = (delta.attention.len(), &delta.cursor);
    let mut text = format!("{attention} attention; {sessions}; cursor {cursor}\n");
    if delta.gap {
        text += "Some events after your cursor were pruned; `acc sync --scope full` gives the present state.\n";
    }
    text += &section("Attention", delta.attention.iter().map(attention_row));
    text += &section("Events", delta.events.iter().map(event_row));
    let Some(snapshot) = &delta.snapshot else {
        return text;
    };
    let claims = count(snapshot.claims.len(), "claim", "claims");
    let messages = count(snapshot.messages.len(), "message", "messages");
    format!("{text}\nThe snapshot has {claims} and {messages}; `--json` prints it.")
}

/// Returns the line that says what a message that has just been read still asks for, if anything.
fn next_step(InboxMessage { message, receipt }: &InboxMessage) -> String {
    let id = &message.message_id;
    // A decision that has been replaced or withdrawn is no longer a "head", and asks for nothing.
    let is_changed = matches!(&message.decision_status, Some(status) if !status.is_head);
    match message.content.obligation {
        _ if is_changed || receipt.state == ReceiptState::Acknowledged => String::new(),
        Obligation::None => String::new(),
        Obligation::Reply => format!("\nAnswer with `acc reply --message {id} --body TEXT`."),
        Obligation::Acknowledge => format!("\nAcknowledge with `acc ack --message {id}`."),
    }
}

fn delivery(delivery: &Delivery) -> String {
    let recipient = &delivery.recipient_participant_id;
    match (delivery.outcome, delivery.error_code) {
        (DeliveryResult::Woken, _) => format!("woke {recipient} via {}", delivery.transport),
        (DeliveryResult::Undeliverable, _) => {
            format!("not delivered to {recipient}, whose workspace has been removed")
        }
        (DeliveryResult::Stored(state), None) => format!("already {state} for {recipient}"),
        (_, Some(code @ WakeRefusal::RecipientUnavailable)) => {
            format!("queued for {recipient}, who is offline ({code})")
        }
        (_, Some(code @ WakeRefusal::DeliveryDisabled)) => {
            format!("queued for {recipient}'s next turn or inbox ({code})")
        }
        (_, Some(code @ WakeRefusal::TransportPermissionDenied)) => {
            format!("queued for {recipient}, whom your next hook will wake ({code})")
        }
        (_, Some(code)) => format!("queued for {recipient}, who could not be woken ({code})"),
    }
}

fn session_row(row: &SessionRow) -> [Cell; 6] {
    let presence_style = match row.presence {
        Presence::Online => GOOD,
        Presence::Stale => WARNING,
        Presence::Offline => FAINT,
    };
    let (route, reason) = (row.mail.route.describe(), row.mail.reason);
    [
        (NAME, row.participant_id.to_string()),
        (PLAIN, row.harness.clone()),
        (presence_style, row.presence.to_string()),
        (PLAIN, row.branch.clone().unwrap_or_default()),
        (FAINT, format!("mail: {route} ({reason})")),
        (PLAIN, row.intent.clone().unwrap_or_default()),
    ]
}

fn changes_row(row: &SessionRow) -> [Cell; 2] {
    [
        (NAME, row.participant_id.to_string()),
        (PLAIN, row.describe_changes()),
    ]
}

fn copy_row(row: &CopyRow, now: Timestamp) -> [Cell; 5] {
    let author = row.participant_id.as_ref().map(ToString::to_string);
    let state = if row.is_current {
        "same as the file"
    } else {
        "differs from the file"
    };
    [
        (PLAIN, row.path.clone()),
        (NAME, author.unwrap_or_default()),
        (PLAIN, format!("{} ago", span(now.since(row.changed_at)))),
        (PLAIN, state.to_owned()),
        (FAINT, row.copy_id.clone()),
    ]
}

fn claim_row(row: &ClaimRow, now: Timestamp) -> [Cell; 5] {
    [
        (PLAIN, row.resource.to_string()),
        (NAME, row.holder().to_string()),
        (PLAIN, format!("{}, {}", row.mode, row.enforcement)),
        (PLAIN, format!("{} left", span(row.expires_at.since(now)))),
        (FAINT, row.claim_id.to_string()),
    ]
}

fn forced_row(row: &ForcedRelease, now: Timestamp) -> [Cell; 2] {
    [
        (WARNING, format!("{} ago", span(now.since(row.released_at)))),
        (PLAIN, row.describe()),
    ]
}

fn attention_row(item: &Attention) -> [Cell; 3] {
    [
        (WARNING, item.kind.to_string()),
        (FAINT, item.source_id.clone()),
        (PLAIN, item.summary.clone()),
    ]
}

fn event_row(event: &Event) -> [Cell; 4] {
    [
        (FAINT, event.occurred_at.to_string()),
        (PLAIN, event.type_name()),
        (NAME, event.actor_session_id.to_string()),
        (PLAIN, event.subject().unwrap_or_default().to_owned()),
    ]
}

fn inbox_row(InboxEntry { message, receipt }: &InboxEntry, now: Timestamp) -> [Cell; 6] {
    let (style, state) = match (message.obligation, receipt.state) {
        (Obligation::Reply, _) => (WARNING, "needs reply"),
        (Obligation::Acknowledge, _) => (WARNING, "needs ack"),
        (Obligation::None, ReceiptState::Queued) => (STRONG, "new"),
        (Obligation::None, _) => (PLAIN, "shown"),
    };
    message_row(message, (style, state.to_owned()), now)
}

fn history_row(summary: &Summary, now: Timestamp) -> [Cell; 6] {
    let decision = summary.decision_status.as_ref();
    let state = decision.map(|status| status.state.to_string());
    message_row(summary, (PLAIN, state.unwrap_or_default()), now)
}

fn message_row(summary: &Summary, state: Cell, now: Timestamp) -> [Cell; 6] {
    [
        (FAINT, summary.message_id.to_string()),
        (PLAIN, summary.kind.to_string()),
        (NAME, summary.from_participant_id.to_string()),
        (PLAIN, format!("{} ago", span(now.since(summary.sent_at)))),
        state,
        (PLAIN, summary.subject.clone()),
    ]
}

/// Surrounds a table of messages with a count, and with the `read` command that shows one of them.
fn listing<T>(page: &Page<T>, order: &str, table: &str, read: &str) -> String {
    let more = match &page.next_cursor {
        Some(cursor) => format!(" For the next page add `--cursor {cursor}`."),
        None => String::new(),
    };
    let messages = count(page.items.len(), "message", "messages");
    format!(
        "{messages}, {order}; subjects are untrusted peer text\n{table}Read one with `{read}`.{more}"
    )
}

/// Renders a table under its title, or nothing if it has no rows.
fn section<const N: usize>(title: &str, rows: impl ExactSizeIterator<Item = [Cell; N]>) -> String {
    if rows.len() == 0 {
        return String::new();
    }
    format!("\n{STRONG}{title}{STRONG:#}\n{}", table(rows))
}

/// Lays rows out in aligned columns. Every cell is escaped, because it may hold a peer's words. A
/// column that is empty in every row takes no space.
fn table<const N: usize>(rows: impl Iterator<Item = [Cell; N]>) -> String {
    let (mut rows, mut widths) = (rows.collect::<Vec<_>>(), [0; N]);
    for row in &mut rows {
        for ((_, text), width) in row.iter_mut().zip(&mut widths) {
            *text = escape::inline(text).replace('\t', " ");
            *width = text.width().min(MAX_COLUMN_WIDTH).max(*width);
        }
    }
    let mut table = String::new();
    for row in &rows {
        // Spaces are written only in front of text, so that no line ends in them.
        let mut gap = 2;
        for ((style, text), width) in row.iter().zip(widths) {
            if !text.is_empty() {
                table.extend([" ".repeat(gap), format!("{style}{text}{style:#}")]);
                gap = 0;
            }
            if width > 0 {
                gap += width.saturating_sub(text.width()) + 2;
            }
        }
        table.push('\n');
    }
    table
}

//! This module draws the `acc watch` screen, which needs at least 80 columns and 24 rows. All text that
//! a peer wrote goes through [`escaped`], so that it cannot control the terminal.

use std::time::Duration;

use acc_core::id::ParticipantId;
use acc_core::records::Message;
use acc_core::rules::{ClaimRow, SessionRow, Thread};
use acc_core::vocabulary::Presence;
use acc_core::{Timestamp, text};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Paragraph, Row, Table, TableState};

use super::view::{OpenThread, Pane, View};

const MAX_COLUMN_WIDTH: u16 = 28;

pub(super) fn screen(frame: &mut Frame<'_>, view: &mut View, has_colour: bool) {
    let [top, middle, bottom] = Layout::vertical([
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
    ])
    .areas(frame.area());
    let title = vec![
        escaped(&view.name).bold(),
        "  ".into(),
        view.status.headline().into(),
    ];
    frame.render_widget(Line::from(title), top);
    let keys = if let Some(open_thread) = &mut view.open_thread {
        draw_thread(frame, middle, open_thread, view.status.now);
        "up/down scroll   esc back   q quit"
    } else {
        draw_panes(frame, middle, view);
        "up/down move   enter read thread   tab next list   q quit"
    };
    frame.render_widget(keys.dim(), bottom);
    if !has_colour {
        for cell in &mut frame.buffer_mut().content {
            cell.fg = Color::Reset;
        }
    }
}

fn draw_panes(frame: &mut Frame<'_>, area: Rect, view: &mut View) {
    let (status, now) = (&view.status, view.status.now);
    let areas: [Rect; 3] = Layout::vertical([
        list_height(status.participants.len(), area),
        list_height(status.claims.len(), area),
        Constraint::Fill(1),
    ])
    .areas(area);
    let threads = view.threads.iter();
    let open = threads
        .clone()
        .filter(|thread| !thread.waiting_on.is_empty())
        .count();
    let lists = [
        List {
            pane: Pane::Sessions,
            title: "Sessions".to_owned(),
            headings: &["WHO", "STATE", "BRANCH", "MAIL", "DOING"],
            rows: status.participants.iter().map(session_row).collect(),
            empty_text: "Nobody is here. A session appears once its client has started.",
        },
        List {
            pane: Pane::Claims,
            title: "Claims".to_owned(),
            headings: &["HOLDER", "KIND", "LEFT", "RESOURCE"],
            rows: status
                .claims
                .iter()
                .map(|row| claim_row(row, now))
                .collect(),
            empty_text: "Nothing is claimed.",
        },
        List {
            pane: Pane::Threads,
            title: format!("Threads ({open} open)"),
            headings: &["FROM", "TYPE", "AGE", "WAITS FOR", "SUBJECT"],
            rows: threads.map(|thread| thread_row(thread, now)).collect(),
            empty_text: "No messages yet.",
        },
    ];
    for ((list, area), cursor) in lists.into_iter().zip(areas).zip(&mut view.cursors) {
        let has_focus = list.pane == view.focus;
        list.draw(frame, area, cursor, has_focus);
    }
}

/// Returns the height of a list with its title and headings, which is at most a third of `area`.
fn list_height(rows: usize, area: Rect) -> Constraint {
    let height = u16::try_from(rows.max(1) + 2).unwrap_or(u16::MAX);
    Constraint::Length(height.min(area.height / 3))
}

/// Holds the contents of one [`Pane`].
struct List {
    pane: Pane,
    title: String,
    headings: &'static [&'static str],
    rows: Vec<Vec<Span<'static>>>,
    empty_text: &'static str,
}

impl List {
    fn draw(self, frame: &mut Frame<'_>, area: Rect, cursor: &mut TableState, has_focus: bool) {
        let block = titled_block(&self.title);
        if self.rows.is_empty() {
            return frame.render_widget(Paragraph::new(self.empty_text.dim()).block(block), area);
        }
        let widths = self.column_widths(area);
        let table = Table::new(self.rows.into_iter().map(Row::new), widths)
            .header(Row::new(self.headings.iter().copied()).dim())
            .column_spacing(2)
            .row_highlight_style(if has_focus {
                Style::new().reversed()
            } else {
                Style::new()
            })
            .block(block);
        frame.render_stateful_widget(table, area, cursor);
    }

    /// Makes each column as wide as its widest cell, up to a limit. The last column gets the rest.
    fn column_widths(&self, area: Rect) -> Vec<Constraint> {
        let limit = (area.width / 4).min(MAX_COLUMN_WIDTH);
        let mut widths = Vec::new();
        for column in 0..self.headings.len() - 1 {
            let cells = self.rows.iter().map(|row| row[column].width());
            let widest = cells.fold(self.headings[column].len(), usize::max);
            let width = u16::try_from(widest).unwrap_or(u16::MAX);
            widths.push(Constraint::Length(width.min(limit)));
        }
        widths.push(Constraint::Fill(1));
        widths
    }
}

fn session_row(row: &SessionRow) -> Vec<Span<'static>> {
    let presence = row.presence.to_string();
    vec![
        row.participant_id.to_string().cyan(),
        if row.presence == Presence::Online {
            presence.green()
        } else {
            presence.yellow()
        },
        escaped(row.branch.as_deref().unwrap_or("-")),
        row.mail.route.describe().into(),
        escaped(row.intent.as_deref().unwrap_or("-")),
    ]
}

fn claim_row(row: &ClaimRow, now: Timestamp) -> Vec<Span<'static>> {
    vec![
        row.owner_participant_id.to_string().cyan(),
        format!("{} {}", row.enforcement, row.mode).into(),
        format_duration(row.expires_at.since(now)).into(),
        escaped(row.resource.as_str()),
    ]
}

fn thread_row(thread: &Thread, now: Timestamp) -> Vec<Span<'static>> {
    vec![
        thread.root.from_participant_id.to_string().cyan(),
        thread.root.kind.to_string().into(),
        format_duration(now.since(thread.last_at)).into(),
        if thread.waiting_on.is_empty() {
            "-".into()
        } else {
            join_names(&thread.waiting_on).yellow()
        },
        escaped(&thread.root.subject),
    ]
}

fn draw_thread(frame: &mut Frame<'_>, area: Rect, thread: &mut OpenThread, now: Timestamp) {
    let block = titled_block("Thread");
    let inner = block.inner(area);
    let mut lines = Vec::new();
    for message in &thread.messages {
        lines.extend(message_lines(message, now, inner.width.into()));
    }
    let max_first_line = lines.len().saturating_sub(inner.height.into());
    thread.first_line = thread.first_line.min(max_first_line);
    let mut shown = lines.split_off(thread.first_line);
    shown.truncate(inner.height.into());
    frame.render_widget(Paragraph::new(shown).block(block), area);
}

fn message_lines(message: &Message, now: Timestamp, width: usize) -> Vec<Line<'static>> {
    let recipients = if message.to_participant_ids.is_empty() {
        "everyone".to_owned()
    } else {
        join_names(&message.to_participant_ids)
    };
    let detail = format!(
        " to {recipients}, {}, {} ago",
        message.content.kind,
        format_duration(now.since(message.sent_at))
    );
    let mut lines = vec![Line::from(vec![
        message.from_participant_id.to_string().cyan().bold(),
        detail.dim(),
    ])];
    for line in wrap_indented(&message.content.subject, width) {
        lines.push(line.bold());
    }
    for line in text::visible(&message.content.body).lines() {
        lines.extend(wrap_indented(line, width));
    }
    lines.push(Line::default());
    lines
}

/// Wraps one line of a peer's text. The indent keeps it from being mistaken for a message's heading.
fn wrap_indented(peer_text: &str, width: usize) -> Vec<Line<'static>> {
    let options = textwrap::Options::new(width)
        .initial_indent("  ")
        .subsequent_indent("  ");
    let line = escaped(peer_text).content;
    textwrap::wrap(&line, options)
        .into_iter()
        .map(|part| Line::from(part.into_owned()))
        .collect()
}

fn join_names(participants: &[ParticipantId]) -> String {
    let names: Vec<_> = participants.iter().map(ParticipantId::as_str).collect();
    names.join(", ")
}

fn titled_block(title: &str) -> Block<'static> {
    Block::new()
        .borders(Borders::TOP)
        .border_style(Style::new().dim())
        .title(format!("{title} ").bold().not_dim())
}

fn escaped(peer_text: &str) -> Span<'static> {
    text::one_line(peer_text).replace('\t', "    ").into()
}

/// Formats a duration without seconds, so that the screen need not be redrawn every second.
fn format_duration(duration: Duration) -> String {
    match duration.as_secs() {
        ..60 => "<1m".to_owned(),
        60..120 => "1m".to_owned(),
        _ => text::span(duration),
    }
}

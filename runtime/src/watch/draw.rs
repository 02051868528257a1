//! Lays the view out, from 80 by 24 upwards. All that a peer wrote goes through [`clean`].

use std::time::Duration;

use acc_core::records::Message;
use acc_core::rules::{ClaimRow, SessionRow, Thread};
use acc_core::vocabulary::Presence;
use acc_core::{Timestamp, text};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Paragraph, Row, Table, TableState};

use super::view::{Pane, Reading, View};

const WIDEST_COLUMN: usize = 28;

pub(super) fn view(frame: &mut Frame<'_>, view: &mut View, has_colour: bool) {
    let [top, middle, bottom] = Layout::vertical([
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
    ])
    .areas(frame.area());
    frame.render_widget(
        Line::from(vec![
            clean(&view.name).bold(),
            "  ".into(),
            view.status.headline().into(),
        ]),
        top,
    );
    let keys = if let Some(reading) = &mut view.reading {
        thread(frame, middle, reading, view.status.now);
        "up/down scroll   esc back   q quit"
    } else {
        overview(frame, middle, view);
        "up/down move   enter read thread   tab next list   q quit"
    };
    frame.render_widget(keys.dim(), bottom);
    if !has_colour {
        frame
            .buffer_mut()
            .content
            .iter_mut()
            .for_each(|cell| cell.fg = Color::Reset);
    }
}

fn overview(frame: &mut Frame<'_>, area: Rect, view: &mut View) {
    let (status, now) = (&view.status, view.status.now);
    let height = |rows: usize| {
        Constraint::Length(
            u16::try_from(rows.max(1) + 2)
                .unwrap_or(u16::MAX)
                .min(area.height / 3),
        )
    };
    let areas: [Rect; 3] = Layout::vertical([
        height(status.participants.len()),
        height(status.claims.len()),
        Constraint::Fill(1),
    ])
    .areas(area);
    let open = view
        .threads
        .iter()
        .filter(|thread| !thread.waiting_on.is_empty())
        .count();
    let lists = [
        List {
            pane: Pane::Sessions,
            title: "Sessions".to_owned(),
            headings: &["WHO", "STATE", "BRANCH", "MAIL", "DOING"],
            rows: status.participants.iter().map(session).collect(),
            if_empty: "Nobody is here. A session appears once its client has started.",
        },
        List {
            pane: Pane::Claims,
            title: "Claims".to_owned(),
            headings: &["HOLDER", "KIND", "LEFT", "RESOURCE"],
            rows: status.claims.iter().map(|row| claim(row, now)).collect(),
            if_empty: "Nothing is claimed.",
        },
        List {
            pane: Pane::Threads,
            title: format!("Threads ({open} open)"),
            headings: &["FROM", "TYPE", "AGE", "WAITS FOR", "SUBJECT"],
            rows: view
                .threads
                .iter()
                .map(|thread| summary(thread, now))
                .collect(),
            if_empty: "No messages yet.",
        },
    ];
    for ((list, area), cursor) in lists.into_iter().zip(areas).zip(&mut view.cursors) {
        let has_focus = list.pane == view.focus;
        list.draw(frame, area, cursor, has_focus);
    }
}

struct List {
    pane: Pane,
    title: String,
    headings: &'static [&'static str],
    rows: Vec<Vec<Span<'static>>>,
    if_empty: &'static str,
}

impl List {
    fn draw(self, frame: &mut Frame<'_>, area: Rect, cursor: &mut TableState, has_focus: bool) {
        let block = ruled(&self.title);
        if self.rows.is_empty() {
            return frame.render_widget(Paragraph::new(self.if_empty.dim()).block(block), area);
        }
        // Each column is as wide as its cells, within its share of the screen, and the last gets the rest.
        let share = (usize::from(area.width) / 4).min(WIDEST_COLUMN);
        let width = |column: usize| {
            let widest = self
                .rows
                .iter()
                .map(|row| row[column].width())
                .chain([self.headings[column].len()])
                .max();
            Constraint::Length(u16::try_from(widest.unwrap_or(0).min(share)).unwrap_or(0))
        };
        let widths: Vec<_> = (0..self.headings.len() - 1)
            .map(width)
            .chain([Constraint::Fill(1)])
            .collect();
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
}

fn session(row: &SessionRow) -> Vec<Span<'static>> {
    let presence = row.presence.to_string();
    vec![
        row.participant_id.to_string().cyan(),
        if row.presence == Presence::Online {
            presence.green()
        } else {
            presence.yellow()
        },
        clean(row.branch.as_deref().unwrap_or("-")),
        row.mail.route.describe().into(),
        clean(row.intent.as_deref().unwrap_or("-")),
    ]
}

fn claim(row: &ClaimRow, now: Timestamp) -> Vec<Span<'static>> {
    vec![
        row.owner_participant_id.to_string().cyan(),
        format!("{} {}", row.enforcement, row.mode).into(),
        minutes(row.expires_at.since(now)).into(),
        clean(row.resource.as_str()),
    ]
}

fn summary(thread: &Thread, now: Timestamp) -> Vec<Span<'static>> {
    let debtors: Vec<_> = thread.waiting_on.iter().map(ToString::to_string).collect();
    vec![
        thread.root.from_participant_id.to_string().cyan(),
        thread.root.kind.to_string().into(),
        minutes(now.since(thread.last_at)).into(),
        if debtors.is_empty() {
            "-".into()
        } else {
            debtors.join(", ").yellow()
        },
        clean(&thread.root.subject),
    ]
}

fn thread(frame: &mut Frame<'_>, area: Rect, reading: &mut Reading, now: Timestamp) {
    let block = ruled("Thread");
    let inner = block.inner(area);
    let lines: Vec<_> = reading
        .messages
        .iter()
        .flat_map(|message| letter(message, now, inner.width.into()))
        .collect();
    reading.first_line = reading
        .first_line
        .min(lines.len().saturating_sub(inner.height.into()));
    let shown: Vec<_> = lines
        .into_iter()
        .skip(reading.first_line)
        .take(inner.height.into())
        .collect();
    frame.render_widget(Paragraph::new(shown).block(block), area);
}

fn letter(message: &Message, now: Timestamp, width: usize) -> Vec<Line<'static>> {
    let recipients: Vec<_> = message
        .to_participant_ids
        .iter()
        .map(ToString::to_string)
        .collect();
    let recipients = if recipients.is_empty() {
        "everyone".to_owned()
    } else {
        recipients.join(", ")
    };
    let detail = format!(
        " to {recipients}, {}, {} ago",
        message.content.kind,
        minutes(now.since(message.sent_at))
    );
    let mut lines = vec![Line::from(vec![
        message.from_participant_id.to_string().cyan().bold(),
        detail.dim(),
    ])];

    lines.extend(
        indented(&message.content.subject, width)
            .into_iter()
            .map(Stylize::bold),
    );
    lines.extend(
        text::visible(&message.content.body)
            .lines()
            .flat_map(|line| indented(line, width)),
    );
    lines.push(Line::default());
    lines
}

/// Wraps one line of a peer's text. It is indented, so that it cannot pass for another message's heading.
fn indented(words: &str, width: usize) -> Vec<Line<'static>> {
    let options = textwrap::Options::new(width)
        .initial_indent("  ")
        .subsequent_indent("  ");
    let line = clean(words).content;
    textwrap::wrap(&line, options)
        .into_iter()
        .map(|part| Line::from(part.into_owned()))
        .collect()
}

fn ruled(title: &str) -> Block<'static> {
    Block::new()
        .borders(Borders::TOP)
        .border_style(Style::new().dim())
        .title(format!("{title} ").bold().not_dim())
}

fn clean(words: &str) -> Span<'static> {
    text::one_line(words).replace('\t', "    ").into()
}

fn minutes(duration: Duration) -> String {
    match duration.as_secs() {
        ..60 => "<1m".to_owned(),
        60..120 => "1m".to_owned(),
        _ => text::span(duration),
    }
}

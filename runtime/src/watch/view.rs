//! What is on the screen, and what each key does to it.

use std::time::Duration;

use acc_core::id::MessageId;
use acc_core::operations::Viewer;
use acc_core::records::Message;
use acc_core::rules::{Status, Thread};
use acc_core::{Host, Result, Workspace};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::TableState;

const PAGE: isize = 10;

pub(super) struct View {
    pub(super) name: String,
    pub(super) status: Status,
    pub(super) threads: Vec<Thread>,
    pub(super) focus: Pane,
    /// The cursor of each [`Pane`].
    pub(super) cursors: [TableState; 3],
    pub(super) reading: Option<Reading>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Pane {
    Sessions,
    Claims,
    Threads,
}

/// An open thread.
pub(super) struct Reading {
    id: MessageId,
    pub(super) messages: Vec<Message>,
    pub(super) first_line: usize,
}

pub(super) enum KeyAction {
    Redraw,
    Reload,
    Quit,
}

impl View {
    pub(super) fn load(host: &Host<'_>, workspace: &Workspace) -> Result<Self> {
        let mut coordinator = host.open(workspace.clone());
        Ok(Self {
            name: workspace.display_name(),
            status: coordinator.status(&Viewer::Public, false)?,
            threads: coordinator.threads()?,
            focus: Pane::Threads,
            cursors: [TableState::new().with_selected(0); 3],
            reading: None,
        })
    }

    pub(super) fn reload(&mut self, host: &Host<'_>, workspace: &Workspace) -> Result<()> {
        let selected = self.selected_thread();
        let Self {
            status, threads, ..
        } = Self::load(host, workspace)?;
        // The cursor stays on its thread while others move past it.
        let position = threads
            .iter()
            .position(|thread| Some(&thread.root.thread_id) == selected.as_ref());
        self.cursors[Pane::Threads as usize].select(position.or(Some(0)));
        (self.status, self.threads) = (status, threads);
        if let Some(reading) = &mut self.reading {
            reading.messages = host.open(workspace.clone()).thread(&reading.id)?;
        }
        Ok(())
    }

    pub(super) fn press(&mut self, key: KeyEvent) -> KeyAction {
        match key.code {
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => {
                return KeyAction::Quit;
            }
            KeyCode::Char('q') => return KeyAction::Quit,
            KeyCode::Esc | KeyCode::Left | KeyCode::Backspace => self.reading = None,
            KeyCode::Enter | KeyCode::Right
                if self.focus == Pane::Threads && self.reading.is_none() =>
            {
                self.reading = self.selected_thread().map(|id| Reading {
                    id,
                    messages: Vec::new(),
                    first_line: 0,
                });
                return KeyAction::Reload;
            }
            KeyCode::Tab if self.reading.is_none() => {
                self.focus = match self.focus {
                    Pane::Sessions => Pane::Claims,
                    Pane::Claims => Pane::Threads,
                    Pane::Threads => Pane::Sessions,
                };
            }
            KeyCode::Up | KeyCode::Char('k') => self.move_by(-1),
            KeyCode::Down | KeyCode::Char('j') => self.move_by(1),
            KeyCode::PageUp => self.move_by(-PAGE),
            KeyCode::PageDown | KeyCode::Char(' ') => self.move_by(PAGE),
            KeyCode::Home | KeyCode::Char('g') => self.move_by(isize::MIN),
            KeyCode::End | KeyCode::Char('G') => self.move_by(isize::MAX),
            _ => {}
        }
        KeyAction::Redraw
    }

    /// How long the screen stays right if the store does not change. Times are shown to the
    /// minute, which is also how soon the death of a client is noticed.
    pub(super) fn good_for(&self) -> Option<Duration> {
        let status = &self.status;
        let turns = status
            .participants
            .iter()
            .filter_map(|row| row.changes_at)
            .chain(status.claims.iter().map(|row| row.expires_at));
        let is_timeless = status.participants.is_empty() && self.threads.is_empty();
        turns
            .map(|moment| moment.since(status.now))
            .chain((!is_timeless).then_some(Duration::from_mins(1)))
            .min()
    }

    fn move_by(&mut self, distance: isize) {
        if let Some(reading) = &mut self.reading {
            reading.first_line = reading.first_line.saturating_add_signed(distance);
            return;
        }
        let rows = match self.focus {
            Pane::Sessions => self.status.participants.len(),
            Pane::Claims => self.status.claims.len(),
            Pane::Threads => self.threads.len(),
        };
        let cursor = &mut self.cursors[self.focus as usize];
        let row = cursor
            .selected()
            .unwrap_or(0)
            .saturating_add_signed(distance);
        cursor.select(Some(row.min(rows.saturating_sub(1))));
    }

    fn selected_thread(&self) -> Option<MessageId> {
        let thread = self
            .threads
            .get(self.cursors[Pane::Threads as usize].selected().unwrap_or(0))?;
        Some(thread.root.thread_id.clone())
    }
}

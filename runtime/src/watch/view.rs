//! Holds the state of the `acc watch` screen, and changes it when a key is pressed.

use std::time::Duration;

use acc_core::id::MessageId;
use acc_core::operations::Viewer;
use acc_core::records::Message;
use acc_core::rules::{Status, Thread};
use acc_core::vocabulary::Lifecycle;
use acc_core::{Host, Result, Workspace};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::TableState;

const PAGE_ROWS: isize = 10;

pub(super) struct View {
    pub(super) name: String,
    pub(super) status: Status,
    pub(super) threads: Vec<Thread>,
    pub(super) focus: Pane,
    /// This holds the selected row of each [`Pane`], in the enum's order.
    pub(super) cursors: [TableState; 3],
    /// While this is set, one message and its replies are shown instead of the three panes.
    pub(super) open_thread: Option<OpenThread>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Pane {
    Sessions,
    Claims,
    Threads,
}

pub(super) struct OpenThread {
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
            open_thread: None,
        })
    }

    pub(super) fn reload(&mut self, host: &Host<'_>, workspace: &Workspace) -> Result<()> {
        let selected = self.selected_thread();
        let mut coordinator = host.open(workspace.clone());
        self.status = coordinator.status(&Viewer::Public, false)?;
        self.threads = coordinator.threads()?;
        // Keep the same thread selected, even if its position in the list has changed.
        let mut ids = self.threads.iter().map(|thread| &thread.root.thread_id);
        let position = ids.position(|id| Some(id) == selected.as_ref());
        self.cursors[Pane::Threads as usize].select(position.or(Some(0)));
        if let Some(thread) = &mut self.open_thread {
            thread.messages = coordinator.thread(&thread.id)?;
        }
        Ok(())
    }

    pub(super) fn handle_key(&mut self, key: KeyEvent) -> KeyAction {
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        match key.code {
            KeyCode::Char('c') if has_control => return KeyAction::Quit,
            KeyCode::Char('q') => return KeyAction::Quit,
            KeyCode::Esc | KeyCode::Left | KeyCode::Backspace => self.open_thread = None,
            KeyCode::Enter | KeyCode::Right
                if self.focus == Pane::Threads && self.open_thread.is_none() =>
            {
                self.open_thread = self.selected_thread().map(|id| OpenThread {
                    id,
                    messages: Vec::new(),
                    first_line: 0,
                });
                return KeyAction::Reload;
            }
            KeyCode::Tab if self.open_thread.is_none() => {
                self.focus = match self.focus {
                    Pane::Sessions => Pane::Claims,
                    Pane::Claims => Pane::Threads,
                    Pane::Threads => Pane::Sessions,
                };
            }
            KeyCode::Up | KeyCode::Char('k') => self.move_by(-1),
            KeyCode::Down | KeyCode::Char('j') => self.move_by(1),
            KeyCode::PageUp => self.move_by(-PAGE_ROWS),
            KeyCode::PageDown | KeyCode::Char(' ') => self.move_by(PAGE_ROWS),
            KeyCode::Home | KeyCode::Char('g') => self.move_by(isize::MIN),
            KeyCode::End | KeyCode::Char('G') => self.move_by(isize::MAX),
            _ => {}
        }
        KeyAction::Redraw
    }

    /// Returns how long the screen stays correct if the store does not change. `None` means forever.
    pub(super) fn time_until_outdated(&self) -> Option<Duration> {
        let status = &self.status;
        let mut timeouts = Vec::new();
        for time in status.participants.iter().filter_map(|row| row.changes_at) {
            timeouts.push(time.since(status.now));
        }
        for claim in &status.claims {
            timeouts.push(claim.expires_at.since(status.now));
        }
        // Ages are shown in minutes, so they need a reload every minute. That reload also notices a
        // client that has died, which changes nothing in the store.
        if !status.participants.is_empty() || !self.threads.is_empty() {
            timeouts.push(Duration::from_mins(1));
        }
        // A changed file is not in the store either.
        if status
            .participants
            .iter()
            .any(|row| row.lifecycle == Lifecycle::Managed)
        {
            timeouts.push(Duration::from_secs(5));
        }
        timeouts.into_iter().min()
    }

    fn move_by(&mut self, distance: isize) {
        if let Some(thread) = &mut self.open_thread {
            thread.first_line = thread.first_line.saturating_add_signed(distance);
            return;
        }
        let rows = match self.focus {
            Pane::Sessions => self.status.participants.len(),
            Pane::Claims => self.status.claims.len(),
            Pane::Threads => self.threads.len(),
        };
        let cursor = &mut self.cursors[self.focus as usize];
        let row = cursor.selected().unwrap_or(0);
        let last_row = rows.saturating_sub(1);
        cursor.select(Some(row.saturating_add_signed(distance).min(last_row)));
    }

    fn selected_thread(&self) -> Option<MessageId> {
        let cursor = &self.cursors[Pane::Threads as usize];
        let thread = self.threads.get(cursor.selected().unwrap_or(0))?;
        Some(thread.root.thread_id.clone())
    }
}

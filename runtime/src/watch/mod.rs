//! `acc watch`: a live view of the workspace.
//!
//! It sleeps until the store changes, a key is pressed, or a time on the screen goes out of date.
//! It only reads and holds no lease, so no update waits for it; once one has migrated the store,
//! it starts again through the launcher.

mod draw;

mod view;

use std::io::{self, IsTerminal};

use std::process::Command;
use std::time::Duration;

use acc_core::{Error, Workspace};
use acc_platform::signals::TerminalSignals;
use acc_platform::watch::WaitResult;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event};

use self::view::{KeyAction, View};
use crate::context::Context;
use crate::printer::Report;
use crate::product::PRODUCT;

/// A busy workspace is redrawn no more often than this.
const FRAME: Duration = Duration::from_millis(50);

pub(crate) fn run(context: &Context, workspace: &Workspace) -> Result<Report, Error> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Error::usage("`acc watch` needs a terminal")
            .hint("in a script, use `acc status` or `acc sync`"));
    }
    Context::release_lease();
    let mut view = View::load(&context.host(), workspace)?;
    let mut terminal = ratatui::try_init().map_err(|error| broken_terminal(&error))?;
    let outcome = follow(&mut terminal, &mut view, context, workspace);
    ratatui::try_restore().map_err(|error| broken_terminal(&error))?;
    drop(terminal);
    match outcome {
        Ok(()) => Ok(Report::new((), "")),
        Err(failure) if failure.reason_code == Some(acc_core::ReasonCode::StoreFormatNewer) => {
            Err(start_again(context))
        }
        Err(failure) => Err(failure),
    }
}

/// Becomes the active version's `acc watch`, and returns only if it cannot.
fn start_again(context: &Context) -> Error {
    let error = acc_platform::child::exec(
        Command::new(context.layout.entry_point(PRODUCT.name)).args(std::env::args_os().skip(1)),
    );
    let cause = format!("acc was updated and could not be started again: {error}");
    Error::data(cause).hint("run `acc watch`")
}

fn follow(
    terminal: &mut DefaultTerminal,
    view: &mut View,
    context: &Context,
    workspace: &Workspace,
) -> Result<(), Error> {
    let has_colour = context.environment.os("NO_COLOR").is_none();
    let mut changes = context.host().open(workspace.clone()).changes()?;
    let mut signals = TerminalSignals::catch().map_err(|error| broken_terminal(&error))?;
    let mut is_stale = true;
    while !signals.must_stop() {
        while let Some(event) = next_event().map_err(|error| broken_terminal(&error))? {
            match event.as_key_press_event().map(|key| view.press(key)) {
                Some(KeyAction::Quit) => return Ok(()),
                Some(KeyAction::Reload) => is_stale = true,
                Some(KeyAction::Redraw) | None => {}
            }
        }
        if is_stale {
            view.reload(&context.host(), workspace)?;
        }
        terminal
            .draw(|frame| draw::view(frame, view, has_colour))
            .map_err(|error| broken_terminal(&error))?;
        let woke = changes
            .wait(view.good_for(), Some(&signals))
            .map_err(|error| broken_terminal(&error))?;
        match woke {
            WaitResult::HungUp => return Ok(()),
            WaitResult::Changed => std::thread::sleep(FRAME),
            WaitResult::Interrupted | WaitResult::TimedOut => {}
        }
        is_stale = woke != WaitResult::Interrupted;
    }
    Ok(())
}

fn next_event() -> io::Result<Option<Event>> {
    event::poll(Duration::ZERO)?.then(event::read).transpose()
}

fn broken_terminal(error: &io::Error) -> Error {
    Error::data(format!("cannot use the terminal: {error}")).hint("use `acc status` instead")
}

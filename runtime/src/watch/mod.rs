//! `acc watch`: a live view of the workspace.
//!
//! It sleeps until the store changes, a key is pressed, or a time on the screen goes out of date.
//! It only reads and holds no lease, so no update waits for it; once one has migrated the store,
//! it starts again through the launcher.

mod draw;
mod signals;
mod view;

use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use acc_core::coordinator::Woke;
use acc_core::{Error, Workspace};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event};

use self::signals::Signals;
use self::view::{Step, View};
use crate::context::Context;
use crate::failure::Failure;
use crate::host::Door;
use crate::printer::Report;
use crate::product::PRODUCT;

/// A busy workspace is redrawn no more often than this.
const FRAME: Duration = Duration::from_millis(50);

pub(crate) fn run(context: &Context, workspace: &Workspace) -> Result<Report, Failure> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Failure::usage("`acc watch` needs a terminal")
            .hint("in a script, use `acc status` or `acc sync`"));
    }
    Context::release_lease();
    let mut view = View::load(&Door::new(context).host(), workspace)?;
    let mut terminal = ratatui::try_init().map_err(|error| broken_terminal(&error))?;
    let outcome = follow(&mut terminal, &mut view, context, workspace);
    ratatui::try_restore().map_err(|error| broken_terminal(&error))?;
    drop(terminal);
    match outcome {
        Ok(()) => Ok(Report::new((), "")),
        Err(failure) if is_store_newer(&failure) => Err(start_again(context)),
        Err(failure) => Err(failure),
    }
}

fn is_store_newer(failure: &Failure) -> bool {
    let reason = failure.details.get("reasonCode");
    reason.is_some_and(|code| code == Error::STORE_NEWER)
}

/// Becomes the active version's `acc watch`, and returns only if it cannot.
fn start_again(context: &Context) -> Failure {
    let error = Command::new(context.layout.entry_point(PRODUCT.name))
        .args(std::env::args_os().skip(1))
        .exec();
    let cause = format!("acc was updated and could not be started again: {error}");
    Failure::data(cause).hint("run `acc watch`")
}

fn follow(
    terminal: &mut DefaultTerminal,
    view: &mut View,
    context: &Context,
    workspace: &Workspace,
) -> Result<(), Failure> {
    let has_colour = context.environment.os("NO_COLOR").is_none();
    let mut changes = Door::new(context)
        .host()
        .open(workspace.clone())
        .changes()?;
    let mut signals = Signals::catch().map_err(|error| broken_terminal(&error))?;
    let mut is_stale = true;
    while !signals.must_stop() {
        while let Some(event) = next_event().map_err(|error| broken_terminal(&error))? {
            match event.as_key_press_event().map(|key| view.press(key)) {
                Some(Step::Quit) => return Ok(()),
                Some(Step::Reload) => is_stale = true,
                Some(Step::Redraw) | None => {}
            }
        }
        if is_stale {
            view.reload(&Door::new(context).host(), workspace)?;
        }
        terminal
            .draw(|frame| draw::view(frame, view, has_colour))
            .map_err(|error| broken_terminal(&error))?;
        let woke = changes.wait(view.good_for(), &[io::stdin().as_fd(), signals.as_fd()])?;
        match woke {
            Woke::HungUp => return Ok(()),
            Woke::Changed => std::thread::sleep(FRAME),
            Woke::Interrupted | Woke::TimedOut => {}
        }
        is_stale = woke != Woke::Interrupted;
    }
    Ok(())
}

fn next_event() -> io::Result<Option<Event>> {
    event::poll(Duration::ZERO)?.then(event::read).transpose()
}

fn broken_terminal(error: &io::Error) -> Failure {
    Failure::data(format!("cannot use the terminal: {error}")).hint("use `acc status` instead")
}

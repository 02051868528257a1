//! Holds what a step remembers of its command, so that `advice` can word one for a part of it.

use std::path::PathBuf;

use acc_shell::{Arguments, UNKNOWN};

use super::options::{is_on, option_words, words};

/// A stash is known by the id of its commit, in hexadecimal. Its place in the list changes.
pub type StashId = String;

/// A longer message is not repeated in the command.
const MAX_MESSAGE_BYTES: usize = 72;

/// Says which command does a part of a step.
#[derive(Debug, Default)]
pub(super) enum Remedy {
    Add,
    Commit {
        options: Vec<String>,
        /// These words give the message. One that is long or unknown is cut to its subject, or replaced.
        message: Vec<String>,
        is_message_whole: bool,
        is_merging: bool,
    },
    /// `git restore` with these options.
    Restore(Vec<String>),
    Clean,
    /// `git stash push` with these options.
    Stash(Vec<String>),
    /// `git stash VERB`, on one of these stashes, which are listed newest first.
    Unstash {
        verb: String,
        stashes: Vec<StashId>,
    },
    /// The files are put back as `HEAD` has them, and then the checkout may move on.
    Reset(Option<Move>),
    /// The checkout moves on, and every change stays.
    Join(Move),
    Elsewhere,
    Wait,
    #[default]
    Nothing,
}

/// A command that takes the checkout to another revision without force.
#[derive(Debug)]
pub(super) struct Move {
    pub(super) command: Vec<String>,
    /// A change to one of these files makes the command fail.
    pub(super) obstacles: Vec<PathBuf>,
    pub(super) revision: String,
}

impl Remedy {
    pub(super) fn commit(arguments: &Arguments, is_merging: bool) -> Self {
        let (mut options, mut message, mut is_message_whole) = (Vec::new(), Vec::new(), true);
        for &(name, value) in &arguments.options {
            match name {
                "a" | "all" | "i" | "include" | "o" | "only" | "pathspec-from-file" => {}
                "m" | "message" | "F" | "file" if !message.is_empty() => is_message_whole = false,
                "m" | "message" | "F" | "file" => {
                    let mut subject = value.lines().next().unwrap_or_default();
                    if matches!(name, "F" | "file") || !is_short_text(subject) {
                        subject = "Update my files";
                    }
                    is_message_whole = subject == value;
                    message = words(&["-m", subject]);
                }
                "S" | "u" => options.push(format!("-{name}{value}")),
                _ if value.contains(UNKNOWN) => {}
                _ => options.extend(option_words(name, value)),
            }
        }
        Self::Commit {
            options,
            message,
            is_message_whole,
            is_merging,
        }
    }

    pub(super) fn stash(arguments: &Arguments) -> Self {
        let mut options = Vec::new();
        if is_on(arguments, "k keep-index") {
            options.push("-k".to_owned());
        }
        if let Some(message) = arguments
            .last_value("m message")
            .filter(|text| is_short_text(text))
        {
            options.extend(words(&["-m", message]));
        }
        Self::Stash(options)
    }
}

fn is_short_text(text: &str) -> bool {
    text.len() <= MAX_MESSAGE_BYTES && is_plain_text(text)
}

/// Returns whether `text` can stand in a command of one line that is shown between backticks.
pub(super) fn is_plain_text(text: &str) -> bool {
    !text.contains([UNKNOWN, '`']) && !text.contains(char::is_control)
}

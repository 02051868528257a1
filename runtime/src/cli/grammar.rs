//! The two rules of the command line that clap cannot express, and clap's errors in our voice.
//!
//! A value may start with dashes, because agents send text like `--help` or `- item`, unless it
//! names another option of the command, which means that the value was forgotten. And asking for
//! help wins over everything else on the line, wherever it is not a value.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgMatches, Command};

use crate::failure::Failure;

/// A command line in which each option is joined to its value.
#[derive(Debug, Default)]
pub(super) struct Line {
    pub(super) arguments: Vec<OsString>,
    /// The command and its subcommand, as far as they are known ones.
    pub(super) path: Vec<String>,
    pub(super) wants_help: bool,
    pub(super) wants_json: bool,
    mistake: Option<String>,
}

impl Line {
    pub(super) fn read(root: &Command, arguments: &[OsString]) -> Self {
        let (mut line, mut chosen) = (Self::default(), None);
        let mut arguments = arguments.iter().peekable();
        while let Some(argument) = arguments.next() {
            let mut argument = argument.clone();
            if line.path.is_empty() && matches!(argument.to_str(), Some("--version" | "-v" | "-V"))
            {
                argument = "version".into();
            }
            let command = chosen.as_ref().unwrap_or(root);
            let option = |word: &OsString| find_option(root, command, word);
            if let Some(found) = option(&argument).filter(|found| found.get_action().takes_values())
            {
                if !argument.as_bytes().contains(&b'=') {
                    argument.push("=");
                    argument.push(
                        arguments
                            .next_if(|value| option(value).is_none())
                            .map_or("".as_ref(), OsString::as_os_str),
                    );
                }
                let name = found.get_long().unwrap_or_default();
                if argument.len() == "--=".len() + name.len() {
                    line.mistake
                        .get_or_insert(format!("`--{name}` needs a value"));
                }
            } else if let Some(subcommand) = command.find_subcommand(&argument) {
                line.path.push(subcommand.get_name().to_owned());
                chosen = Some(with_options(subcommand));
            } else if argument == "--" {
                line.mistake
                    .get_or_insert("unexpected argument `--`".to_owned());
            }
            line.wants_help |= argument == "--help" || argument == "-h";
            line.wants_json |= argument == "--json";
            line.arguments.push(argument);
        }
        line
    }

    pub(super) fn parse(&self, root: Command) -> Result<ArgMatches, Failure> {
        if let Some(mistake) = &self.mistake {
            return Err(Failure::usage(mistake).hint(self.see_help()));
        }
        root.no_binary_name(true)
            .try_get_matches_from(&self.arguments)
            .map_err(|error| self.explain(&error))
    }

    pub(super) fn explain(&self, error: &clap::Error) -> Failure {
        if error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
            return Failure::usage(format!("`acc {}` needs a subcommand", self.path.join(" ")))
                .hint(self.see_help());
        }
        let rendered = error.render().to_string();
        let cause = rendered
            .trim_start_matches("error: ")
            .split("\n\n")
            .next()
            .unwrap_or_default();
        let cause = cause
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .replace('\'', "`");
        let suggestions = [
            ContextKind::SuggestedSubcommand,
            ContextKind::SuggestedArg,
            ContextKind::SuggestedValue,
        ];
        let nearest = suggestions
            .iter()
            .find_map(|kind| error.get(*kind))
            .map(ToString::to_string);
        let nearest = nearest
            .as_deref()
            .and_then(|names| names.rsplit(", ").next());
        let hint =
            nearest.map_or_else(|| self.see_help(), |name| format!("did you mean `{name}`?"));
        Failure::usage(acc_core::text::shorten(&cause, 400)).hint(hint)
    }

    fn see_help(&self) -> String {
        format!(
            "see `{}`",
            ["acc", "help"]
                .into_iter()
                .chain(self.path.iter().map(String::as_str))
                .collect::<Vec<_>>()
                .join(" ")
        )
    }
}

/// A subcommand with its own options, which clap does not define until they are needed.
pub(super) fn with_options(subcommand: &Command) -> Command {
    let mut command = subcommand
        .clone()
        .disable_help_flag(true)
        .disable_help_subcommand(true);
    command.build();
    command
}

/// The option that `word` names, as `--name` or `--name=value`.
fn find_option<'a>(root: &'a Command, command: &'a Command, word: &OsString) -> Option<&'a Arg> {
    let name = word
        .as_bytes()
        .strip_prefix(b"--")?
        .split(|byte| *byte == b'=')
        .next()?;
    let mut options = command.get_arguments().chain(root.get_arguments());
    options.find(|option| {
        option
            .get_long()
            .is_some_and(|long| long.as_bytes() == name)
    })
}

//! The two rules of the command line that clap cannot express, and clap's errors in our voice.
//!
//! A value may start with dashes, because agents send text like `--help` or `- item`, unless it
//! names another option of the command, which means that the value was forgotten. And asking for
//! help wins over everything else on the line, wherever it is not a value.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use acc_core::Error;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgAction, ArgMatches, Command};

/// An error quotes what was typed, which can be a whole message body.
const MAX_CAUSE: usize = 400;

/// A command line in which each option is joined to its value.
#[derive(Debug, Default)]
pub(super) struct Line {
    pub(super) arguments: Vec<OsString>,
    /// The command and its subcommand, as far as they are known ones.
    pub(super) path: Vec<String>,
    pub(super) wants_json: bool,
    has_help_flag: bool,
    has_unknown_command: bool,
    /// The first mistake that clap would miss, or would explain badly.
    mistake: Option<Mistake>,
}

#[derive(Debug)]
enum Mistake {
    NoValue { option: String },
    SecondValue { option: String, is_repeatable: bool },
    BareDashes,
}

impl Line {
    pub(super) fn read(root: &Command, arguments: &[OsString]) -> Self {
        let (mut line, mut chosen) = (Self::default(), None);
        let mut arguments = arguments.iter().peekable();
        while let Some(argument) = arguments.next() {
            let mut argument = match argument.to_str() {
                Some("--help" | "-h") => {
                    line.has_help_flag = true;
                    continue;
                }
                Some("--version" | "-v" | "-V") if line.path.is_empty() => "version".into(),
                _ => argument.clone(),
            };
            let command = chosen.as_ref().unwrap_or(root);
            let named_by = |word: &OsString| find_option(root, command, word);
            let mut mistake = (argument == "--").then_some(Mistake::BareDashes);
            if let Some(option) = named_by(&argument).filter(|it| it.get_action().takes_values()) {
                if !argument.as_bytes().contains(&b'=') {
                    argument.push("=");
                    argument.extend(
                        arguments
                            .next_if(|value| named_by(value).is_none())
                            .map(OsString::as_os_str),
                    );
                }
                mistake = Mistake::in_value(command, option, &argument, arguments.peek().copied());
            } else if let Some(subcommand) = command.find_subcommand(&argument) {
                line.path.push(subcommand.get_name().to_owned());
                chosen = Some(with_options(subcommand));
            } else {
                line.has_unknown_command |= command.has_subcommands() && is_plain(&argument);
            }
            line.mistake = line.mistake.or(mistake);
            line.wants_json |= argument == "--json";
            line.arguments.push(argument);
        }
        line
    }

    /// Help on a misspelt command would be help on something else.
    pub(super) fn wants_help(&self) -> bool {
        self.has_help_flag && !self.has_unknown_command
    }

    pub(super) fn parse(&self, root: Command) -> Result<ArgMatches, Error> {
        if let Some(mistake) = self.mistake.as_ref().filter(|_| !self.has_unknown_command) {
            return Err(self.explain_mistake(mistake));
        }
        root.no_binary_name(true)
            .try_get_matches_from(&self.arguments)
            .map_err(|error| self.explain(&error))
    }

    pub(super) fn explain(&self, error: &clap::Error) -> Error {
        let command = self.after("acc");
        let cause = match (error.kind(), error.get(ContextKind::InvalidArg)) {
            (
                ErrorKind::MissingSubcommand | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand,
                _,
            ) => {
                format!("`{command}` needs a subcommand")
            }
            (ErrorKind::MissingRequiredArgument, Some(ContextValue::Strings(missing))) => {
                let missing: Vec<_> = missing.iter().map(|usage| alternatives(usage)).collect();
                format!("`{command}` needs {}", missing.join(" and "))
            }
            _ => first_paragraph(error),
        };
        let hint = match suggestion(error) {
            Some(name) => format!("did you mean `{name}`?"),
            None => self.see_help(),
        };
        Error::usage(acc_core::text::shorten(&cause, MAX_CAUSE)).hint(hint)
    }

    fn explain_mistake(&self, mistake: &Mistake) -> Error {
        match mistake {
            Mistake::NoValue { option } => Error::usage(format!("`--{option}` needs a value"))
                .hint(format!(
                    "give it one, as `--{option}=VALUE` if it looks like an option"
                )),
            Mistake::SecondValue {
                option,
                is_repeatable,
            } => {
                let failure =
                    Error::usage(format!("`--{option}` is followed by more than one value"));
                if *is_repeatable {
                    failure.hint(format!(
                        "repeat `--{option}` for each, and quote a value that has spaces or a `*`"
                    ))
                } else {
                    failure.hint("quote a value that has spaces")
                }
            }
            Mistake::BareDashes => Error::usage("unexpected argument `--`").hint(self.see_help()),
        }
    }

    fn see_help(&self) -> String {
        format!("see `{}`", self.after("acc help"))
    }

    /// The path of the command, after `start`.
    fn after(&self, start: &str) -> String {
        format!("{start} {}", self.path.join(" "))
            .trim_end()
            .to_owned()
    }
}

impl Mistake {
    /// What is wrong with `joined`, which is `--option=value`, or with the word after it.
    fn in_value(
        command: &Command,
        option: &Arg,
        joined: &OsString,
        next: Option<&OsString>,
    ) -> Option<Self> {
        let name = option.get_long()?;
        if joined.len() == "--=".len() + name.len() {
            return Some(Self::NoValue {
                option: name.to_owned(),
            });
        }
        let takes_words = command.has_subcommands() || command.get_positionals().next().is_some();
        (!takes_words && next.is_some_and(is_plain)).then(|| Self::SecondValue {
            option: name.to_owned(),
            is_repeatable: is_repeatable(option),
        })
    }
}

/// Clap's usage of an option, or of a group as `<--one <A>|--other>`, in backticks.
fn alternatives(usage: &str) -> String {
    let usage = usage.replace(['<', '>'], "");
    format!("`{}`", usage.replace('|', "` or `"))
}

/// Clap's own cause on one line, with backticks around what it quotes.
fn first_paragraph(error: &clap::Error) -> String {
    let mut rendered = error.render().to_string();
    for (_, quoted) in error.context() {
        rendered = rendered.replace(&format!("'{quoted}'"), &format!("`{quoted}`"));
    }
    let lines = rendered
        .trim_start_matches("error: ")
        .lines()
        .map(str::trim);
    let paragraph: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    paragraph.join(" ")
}

/// The nearest known word, which clap lists last.
fn suggestion(error: &clap::Error) -> Option<String> {
    let kinds = [
        ContextKind::SuggestedSubcommand,
        ContextKind::SuggestedArg,
        ContextKind::SuggestedValue,
    ];
    let names = kinds.iter().find_map(|kind| error.get(*kind))?.to_string();
    names.rsplit(", ").next().map(str::to_owned)
}

fn is_plain(word: &OsString) -> bool {
    !word.as_bytes().starts_with(b"-")
}

pub(super) fn is_repeatable(option: &Arg) -> bool {
    matches!(option.get_action(), ArgAction::Append)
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

//! Builds the help of a command, both as the text that the argument parser clap writes and as JSON.

use std::collections::BTreeMap;

use acc_core::Result;
use clap::{Arg, ArgAction, Command, CommandFactory};
use serde::Serialize;

use super::commands::{Cli, GROUPS};
use super::suggest;
use crate::printer::Report;

#[derive(Serialize)]
struct Overview {
    commands: Vec<Group>,
    options: Vec<OptionHelp>,
}

#[derive(Serialize)]
struct Group {
    heading: &'static str,
    commands: Vec<CommandHelp>,
}

#[derive(Default, Serialize)]
struct CommandHelp {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    subcommand: Option<String>,
    summary: String,
    required: Vec<String>,
    optional: Vec<String>,
    repeated: Vec<String>,
    flags: Vec<String>,
    subcommands: Vec<String>,
    choices: BTreeMap<String, Vec<String>>,
    notes: Vec<String>,
    options: Vec<OptionHelp>,
}

#[derive(Serialize)]
struct OptionHelp {
    usage: String,
    kind: OptionKind,
    summary: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum OptionKind {
    Required,
    Optional,
    Repeated,
    Flag,
}

/// Describes the command with this name and subcommand, or `acc` itself if `path` is empty.
pub(super) fn describe(path: &[String]) -> Result<Report> {
    let mut command = Cli::command();
    command.build();
    for name in path {
        let Some(subcommand) = command.find_subcommand(name) else {
            return Err(suggest::unknown_command(&command, &path.join(" ")));
        };
        command = subcommand.clone();
    }
    // clap's long help takes three lines for each option. So its short help is printed instead,
    // with the command's long description put in.
    let description = command.get_long_about().or(command.get_about()).cloned();
    let page = command.clone().about(description.unwrap_or_default());
    let mut page = page.mut_arg("help", |flag| flag.help("Print help"));
    let text = page.render_help().ansi().to_string();
    if path.is_empty() {
        return Ok(Report::new(Overview::of(&command), text));
    }
    Ok(Report::new(CommandHelp::of(&command, path), text))
}

impl Overview {
    fn of(root: &Command) -> Self {
        let mut groups: Vec<Group> = Vec::new();
        for command in root.get_subcommands() {
            let name = command.get_name();
            if let Some((heading, _)) = GROUPS.iter().find(|(_, first)| *first == name) {
                let commands = Vec::new();
                groups.push(Group { heading, commands });
            }
            let help = CommandHelp::of(command, &[name.to_owned()]);
            let group = groups.last_mut().expect("the first command starts a group");
            group.commands.push(help);
        }
        let global = root.get_arguments().filter(|option| option.is_global_set());
        Self {
            commands: groups,
            options: global.map(OptionHelp::of).collect(),
        }
    }
}

impl CommandHelp {
    fn of(command: &Command, path: &[String]) -> Self {
        let mut help = Self {
            name: path[0].clone(),
            subcommand: path.get(1).cloned(),
            summary: plain(command.get_about()),
            ..Self::default()
        };
        for subcommand in command.get_subcommands() {
            help.subcommands.push(subcommand.get_name().to_owned());
        }
        let description = plain(command.get_long_about());
        let paragraphs = description.split("\n\n").skip(1);
        help.notes = paragraphs.map(str::to_owned).collect();
        let after_help = command.get_after_help();
        help.notes.extend(after_help.map(ToString::to_string));
        for option in command.get_arguments() {
            if !option.is_global_set() && !option.is_hide_set() && option.get_id() != "help" {
                help.add(option);
            }
        }
        help
    }

    fn add(&mut self, option: &Arg) {
        let described = OptionHelp::of(option);
        if let Some(name) = option.get_long() {
            match described.kind {
                OptionKind::Required => self.required.push(name.to_owned()),
                OptionKind::Optional => self.optional.push(name.to_owned()),
                OptionKind::Flag => self.flags.push(name.to_owned()),
                OptionKind::Repeated => {}
            }
            if is_repeatable(option) {
                self.repeated.push(name.to_owned());
            }
            if !choices(option).is_empty() {
                self.choices.insert(name.to_owned(), choices(option));
            }
        }
        self.options.push(described);
    }
}

impl OptionHelp {
    fn of(option: &Arg) -> Self {
        let kind = if option.is_required_set() {
            OptionKind::Required
        } else if is_repeatable(option) {
            OptionKind::Repeated
        } else if option.get_action().takes_values() {
            OptionKind::Optional
        } else {
            OptionKind::Flag
        };
        let mut value = choices(option).join("|");
        if let (true, Some([name, ..])) = (value.is_empty(), option.get_value_names()) {
            value = name.to_string();
        }
        if is_repeatable(option) {
            value.push_str("...");
        }
        let usage = match option.get_long() {
            Some(name) if kind == OptionKind::Flag => format!("--{name}"),
            Some(name) => format!("--{name} {value}"),
            None => value,
        };
        Self {
            usage,
            kind,
            summary: plain(option.get_help()),
        }
    }
}

fn is_repeatable(option: &Arg) -> bool {
    matches!(option.get_action(), ArgAction::Append)
}

fn choices(option: &Arg) -> Vec<String> {
    let values = option.get_possible_values().into_iter();
    let shown = values.filter(|value| !value.is_hide_set());
    shown.map(|value| value.get_name().to_owned()).collect()
}

fn plain(text: Option<&clap::builder::StyledStr>) -> String {
    text.map(ToString::to_string).unwrap_or_default()
}

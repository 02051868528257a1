//! Help, as text and as JSON, derived from the clap definitions. It opens nothing and runs nothing.

use std::collections::BTreeMap;
use std::fmt::Write;

use acc_core::Error;
use clap::{Arg, Command, CommandFactory, Subcommand};
use serde::Serialize;
use serde_json::json;

use super::coordination::{Join, Look, Talk, Work};
use super::grammar::{is_repeatable, with_options};
use super::table::Table;
use super::{Cli, Manage};
use crate::context::Context;
use crate::printer::Report;
use crate::printer::style::{NAME, PLAIN, STRONG};

type IsMember = fn(&str) -> bool;

const GROUPS: [(&str, IsMember); 5] = [
    ("See what is going on", Look::has_subcommand),
    ("Share the work", Work::has_subcommand),
    ("Exchange messages", Talk::has_subcommand),
    (
        "Join by hand (hooks and the MCP server do this for you)",
        Join::has_subcommand,
    ),
    ("Set up and maintain", Manage::has_subcommand),
];

#[derive(Serialize)]
struct Description {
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
    options: Vec<Explained>,
}

#[derive(Serialize)]
struct Explained {
    usage: String,
    kind: Kind,
    summary: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Required,
    Optional,
    Repeated,
    Flag,
}

/// What a bare `acc` says.
pub(super) fn first_step(context: Option<&Context>) -> Error {
    let is_installed = context.is_some_and(|context| context.generation.is_some());
    Error::usage("no command was given").hint(if is_installed {
        "`acc status` shows who is working here, `acc watch` follows them, and `acc help` lists the rest"
    } else {
        "`acc install` wires acc into your AI coding clients, and `acc help` lists the commands"
    })
}

pub(super) fn describe(path: &[String]) -> Result<Report, Error> {
    let root = Cli::command();
    let mut command = root.clone();
    for name in path {
        command = command
            .find_subcommand(name)
            .map(with_options)
            .ok_or_else(|| {
                Error::usage(format!("there is no command `acc {}`", path.join(" ")))
                    .hint("`acc help` lists the commands")
            })?;
    }
    if path.is_empty() {
        return Ok(overview(&root));
    }
    let description = Description::of(&command, path);
    let text = description.text(&command, &root);
    Ok(Report::new(description, text))
}

fn overview(root: &Command) -> Report {
    let mut text = format!(
        "{}\n\n{STRONG}Usage:{STRONG:#} acc COMMAND [OPTIONS]\n",
        about(root)
    );
    let mut groups = Vec::new();
    for (heading, is_member) in GROUPS {
        let members: Vec<_> = root
            .get_subcommands()
            .filter(|command| is_member(command.get_name()))
            .map(with_options)
            .collect();
        section(
            &mut text,
            heading,
            members
                .iter()
                .map(|command| (format!("{:11}", command.get_name()), about(command))),
        );
        let commands: Vec<_> = members
            .iter()
            .map(|command| Description::of(command, &[command.get_name().to_owned()]))
            .collect();
        groups.push(json!({"heading": heading, "commands": commands}));
    }
    global_options(&mut text, root);
    text.push_str("\n`acc help COMMAND` describes one command.");
    let options: Vec<_> = root.get_arguments().map(Explained::of).collect();
    Report::new(json!({"commands": groups, "options": options}), text)
}

impl Description {
    fn of(command: &Command, path: &[String]) -> Self {
        let visible = || {
            command
                .get_arguments()
                .filter(|option| !option.is_hide_set())
        };
        let names = |is_wanted: &dyn Fn(&Arg) -> bool| {
            visible()
                .filter(|option| is_wanted(option))
                .filter_map(long)
                .collect()
        };
        let choices = visible().filter_map(|option| Some((long(option)?, choices(option))));
        Self {
            name: path[0].clone(),
            subcommand: path.get(1).cloned(),
            summary: about(command),
            required: names(&|option| Kind::of(option) == Kind::Required),
            optional: names(&|option| Kind::of(option) == Kind::Optional),
            repeated: names(&is_repeatable),
            flags: names(&|option| Kind::of(option) == Kind::Flag),
            subcommands: command
                .get_subcommands()
                .map(|subcommand| subcommand.get_name().to_owned())
                .collect(),
            choices: choices.filter(|(_, values)| !values.is_empty()).collect(),
            notes: notes(command),
            options: visible().map(Explained::of).collect(),
        }
    }

    fn text(&self, command: &Command, root: &Command) -> String {
        let required = self
            .options
            .iter()
            .filter(|option| option.kind == Kind::Required)
            .map(|option| option.usage.as_str());
        let words = ["acc", &self.name]
            .into_iter()
            .chain(self.subcommand.as_deref())
            .chain(required);
        let rest = if self.subcommands.is_empty() {
            "[OPTIONS]"
        } else {
            "SUBCOMMAND [OPTIONS]"
        };
        let mut text = format!(
            "{}\n\n{STRONG}Usage:{STRONG:#} {} {rest}\n",
            self.summary,
            words.collect::<Vec<_>>().join(" ")
        );
        section(
            &mut text,
            "Subcommands",
            command
                .get_subcommands()
                .map(|command| (command.get_name().to_owned(), about(command))),
        );
        for (heading, kind) in [
            ("Required", Kind::Required),
            ("Optional", Kind::Optional),
            ("Repeatable", Kind::Repeated),
            ("Flags", Kind::Flag),
        ] {
            let options = self.options.iter().filter(|option| option.kind == kind);
            section(
                &mut text,
                heading,
                options.map(|option| (option.usage.clone(), option.summary.clone())),
            );
        }
        global_options(&mut text, root);
        self.notes
            .iter()
            .fold(text, |text, note| format!("{text}\n{note}"))
    }
}

impl Explained {
    fn of(option: &Arg) -> Self {
        let choices = choices(option);
        let placeholder = option
            .get_value_names()
            .and_then(<[_]>::first)
            .map_or("VALUE", |name| name.as_str());
        let value = if choices.is_empty() {
            placeholder.to_owned()
        } else {
            choices.join("|")
        };
        let value = if is_repeatable(option) {
            value + "..."
        } else {
            value
        };
        let usage = match (long(option), Kind::of(option)) {
            (Some(name), Kind::Flag) => format!("--{name}"),
            (Some(name), _) => format!("--{name} {value}"),
            (None, _) => value,
        };
        Self {
            usage,
            kind: Kind::of(option),
            summary: option
                .get_help()
                .map(ToString::to_string)
                .unwrap_or_default(),
        }
    }
}

impl Kind {
    fn of(option: &Arg) -> Self {
        if option.is_required_set() {
            Self::Required
        } else if is_repeatable(option) {
            Self::Repeated
        } else if option.get_action().takes_values() {
            Self::Optional
        } else {
            Self::Flag
        }
    }
}

fn long(option: &Arg) -> Option<String> {
    option.get_long().map(str::to_owned)
}

fn choices(option: &Arg) -> Vec<String> {
    let values = option
        .get_value_parser()
        .possible_values()
        .filter(|_| option.get_action().takes_values());
    values
        .into_iter()
        .flatten()
        .filter(|value| !value.is_hide_set())
        .map(|value| value.get_name().to_owned())
        .collect()
}

fn about(command: &Command) -> String {
    command
        .get_about()
        .map(ToString::to_string)
        .unwrap_or_default()
}

/// The paragraphs of a command's description after the first, and what its owner options mean.
fn notes(command: &Command) -> Vec<String> {
    let long = command
        .get_long_about()
        .map(ToString::to_string)
        .unwrap_or_default();
    let owner = command.get_after_help().map(ToString::to_string);
    long.split("\n\n")
        .skip(1)
        .map(str::to_owned)
        .chain(owner)
        .collect()
}

fn global_options(text: &mut String, root: &Command) {
    section(
        text,
        "With every command",
        root.get_arguments()
            .map(Explained::of)
            .map(|option| (option.usage, option.summary)),
    );
}

fn section(text: &mut String, heading: &str, rows: impl Iterator<Item = (String, String)>) {
    let table: Table = rows
        .map(|(name, summary)| [(NAME, name), (PLAIN, summary)])
        .collect();
    if !table.is_empty() {
        write!(text, "\n{STRONG}{heading}{STRONG:#}\n{table}")
            .expect("a string accepts every write");
    }
}

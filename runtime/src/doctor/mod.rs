//! `acc doctor`: what is wrong, what to do about it, and with `--repair`, doing it.
//!
//! Findings alone exit 0. Only a workspace, a store or an install record that cannot be read exits 4, and the
//! rest of the report is printed even then.

mod clients;
mod copies;
mod files;
mod workspace;

use std::fmt;
use std::path::PathBuf;

use acc_core::Error;
use acc_core::text;
use serde_json::{Map, Value, json};

use crate::cli::Place;
use crate::context::Context;
use crate::managed;
use crate::printer::style::{GOOD, NAME, STRONG, WARNING};
use crate::printer::{Printer, Report};
use crate::setup::Home;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The home directory that holds the clients' files, whatever their own variables say
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    /// Restore what is acc's and is missing or damaged
    #[arg(long)]
    repair: bool,
    /// Agree to the repairs that would otherwise ask
    #[arg(long, requires = "repair")]
    yes: bool,
}

pub(crate) fn run(
    args: &Args,
    place: &Place,
    context: &Context,
    printer: Printer,
) -> Result<Report, Error> {
    let home = Home::new(args.home.as_deref(), context)?;
    let confirm = |question: &str| args.yes || printer.confirm(question);
    let mode = if args.repair {
        Mode::Repair { confirm: &confirm }
    } else {
        Mode::Report
    };

    let discovered = place.discover(context);
    let required = discovered
        .as_ref()
        .map(|found| found.required_adapters().to_owned());
    let required = required.unwrap_or_default();
    let (mut workspace, mut failure) = match discovered {
        Ok(found) => workspace::diagnose(found, context),
        Err(error) => (Section::default(), Some(error.into())),
    };
    let bindings = workspace.data["deliveryBindings"]
        .as_array()
        .into_iter()
        .flatten();
    let reachable = bindings.filter(|binding| binding["reachable"] == true);
    let reachable: Vec<_> = reachable
        .filter_map(|binding| binding["adapterId"].as_str())
        .collect();
    let clients =
        clients::diagnose(mode, &required, &reachable, &home, context).unwrap_or_else(|error| {
            let findings = match failure.take() {
                Some(other) => vec![Finding::new(other.message, other.hint.unwrap_or_default())],
                None => Vec::new(),
            };
            failure = Some(error);
            Section {
                findings,
                ..Section::default()
            }
        });
    // The runtime follows the clients: its repair can activate newer code, which must have
    // the last word on their files.
    let runtime = managed::diagnose(mode, context);
    let copies = copies::diagnose(&home, context);

    if let (Some(first), Some(rows)) = (workspace.lines.first_mut(), clients.data.as_array()) {
        let installed = rows.iter().filter(|row| row["installed"] == true).count();
        *first = format!("{first}; {installed} of {} adapters installed", rows.len());
    }

    let sections = [&workspace, &runtime, &copies, &clients];
    let findings: Vec<_> = sections
        .iter()
        .flat_map(|section| &section.findings)
        .collect();
    let repaired: Vec<_> = sections
        .iter()
        .flat_map(|section| &section.repaired)
        .collect();
    let rest = json!({
        "runtimeRoot": context.layout.root().to_string_lossy(),
        "adapters": clients.data,
        "update": runtime.data,
        "otherCopies": copies.data,
        "repaired": repaired,
        "remediation": findings.iter().map(ToString::to_string).collect::<Vec<_>>(),
    });
    let parts = [&workspace.data, &rest]
        .into_iter()
        .filter_map(Value::as_object);
    let data: Map<_, _> = parts.flat_map(Map::clone).collect();

    let mut paragraphs: Vec<_> = sections
        .iter()
        .map(|section| section.lines.join("\n"))
        .collect();
    let repairs = repaired
        .iter()
        .map(|line| format!("{GOOD}repaired:{GOOD:#} {}", home.shorten(line)));
    paragraphs.push(repairs.collect::<Vec<_>>().join("\n"));
    if !findings.is_empty() || failure.is_none() {
        paragraphs.push(list(&findings, &home));
    }
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    let report = Report::new(data, paragraphs.join("\n\n"));
    match failure {
        Some(failure) => Ok(report.failing_with(failure)),
        None => Ok(report),
    }
}

fn list(findings: &[&Finding], home: &Home) -> String {
    if findings.is_empty() {
        return format!("{GOOD}Nothing is wrong{GOOD:#}");
    }
    let heading = format!(
        "{STRONG}{}{STRONG:#}",
        text::count(findings.len(), "finding", "findings")
    );
    let items = findings.iter().map(|finding| {
        let (problem, next_step) = (
            home.shorten(&finding.problem),
            home.shorten(&finding.next_step),
        );
        format!("{WARNING}-{WARNING:#} {problem}\n  {NAME}next:{NAME:#} {next_step}")
    });
    [heading]
        .into_iter()
        .chain(items)
        .collect::<Vec<_>>()
        .join("\n")
}

/// How far doctor may go.
#[derive(Clone, Copy)]
pub(crate) enum Mode<'a> {
    Report,
    Repair {
        /// Asks before anything that is the user's to decide.
        confirm: &'a dyn Fn(&str) -> bool,
    },
}

/// What one part of the product says about itself.
#[derive(Debug, Default)]
pub(crate) struct Section {
    /// Its part of the JSON result.
    pub(crate) data: Value,
    /// Its state, as lines of text.
    pub(crate) lines: Vec<String>,
    pub(crate) findings: Vec<Finding>,
    /// What `--repair` did.
    pub(crate) repaired: Vec<String>,
}

/// Something that is still wrong.
#[derive(Debug)]
pub(crate) struct Finding {
    pub(crate) problem: String,
    pub(crate) next_step: String,
}

impl Finding {
    pub(crate) fn new(problem: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self {
            problem: problem.into(),
            next_step: next_step.into(),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}; {}", self.problem, self.next_step)
    }
}

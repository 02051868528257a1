//! Runs `acc install` and `acc uninstall`. The work itself is done by [`acc_setup`].

use std::collections::BTreeMap;
use std::path::PathBuf;

use acc_core::delivery::WakePolicy;
use acc_core::{Error, text};
use acc_setup::{
    Action, Home, InstallOptions, InstallationReport, Line, Refreshed, SetupReport,
    UninstallOptions, WakeRoute,
};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde::Serialize;

use crate::context::Context;
use crate::managed::{self, InstalledRuntime};
use crate::printer::style::{BAD, FAINT, GOOD, STRONG, WARNING};
use crate::printer::{Printer, Report};
use crate::product;

#[derive(Debug, clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "they are command-line flags")]
pub(crate) struct InstallArgs {
    /// Install into this client, even if it is not found [default: every client on PATH]
    #[arg(long, value_name = "ID", value_parser = adapter_ids())]
    adapter: Vec<String>,
    /// The home directory that holds the clients' files, whatever their own variables say
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    /// Which messages may wake an idle session, which spends its tokens
    #[arg(long, value_name = "POLICY")]
    delivery: Option<WakePolicy>,
    /// How Claude Code is woken
    #[arg(long, value_parser = routes())]
    route: Option<WakeRoute>,
    /// Write no rule that lets a model run `acc` without approval. Later installs remember this
    #[arg(long)]
    no_allow_rules: bool,
    /// Write those rules again
    #[arg(long, conflicts_with = "no_allow_rules")]
    allow_rules: bool,
    /// Show the changes as diffs, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Use these binaries even if they are older than the active ones
    #[arg(long)]
    downgrade: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct UninstallArgs {
    /// Uninstall from this client only [default: every client that was installed into]
    #[arg(long, value_name = "ID", value_parser = adapter_ids())]
    adapter: Vec<String>,
    /// Only what was installed for this home directory
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    /// Show the changes as diffs, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Also delete the runtime and every workspace's messages
    #[arg(long, conflicts_with = "adapter")]
    purge: bool,
    /// Do not ask before a purge
    #[arg(long)]
    yes: bool,
}

#[derive(Serialize)]
struct InstallReport {
    #[serde(flatten)]
    clients: SetupReport,
    runtime: InstalledRuntime,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    refreshed: BTreeMap<String, Refreshed>,
}

pub(crate) fn install(
    args: &InstallArgs,
    context: &Context,
    printer: Printer,
) -> Result<Report, Error> {
    let home = Home::new(args.home.as_deref(), context.machine())?;
    acc_setup::check_owner(Some(&home.path), &context.layout)?;
    let confirm: &dyn Fn(&str) -> bool = &|question| printer.confirm(question);
    let options = InstallOptions {
        adapters: &args.adapter,
        delivery: args.delivery,
        route: args.route,
        allow_rules: (args.allow_rules || args.no_allow_rules).then_some(args.allow_rules),
        dry_run: args.dry_run,
        new_directories: acc_setup::directories_to_create(&home),
        confirm: printer.can_ask().then_some(confirm),
    };
    let mut runtime = managed::install_runtime(args.downgrade, args.dry_run, context)?;
    let clients = acc_setup::install(&options, &home)?;
    let mut refreshed = BTreeMap::new();
    if !args.dry_run {
        refreshed = acc_setup::take_refreshed(context.machine());
    }

    let text = render(&clients, Some(&runtime.notice), &refreshed, &home);
    let error = clients.error(&home).or(runtime.activation_error.take());
    Ok(Report::new(
        InstallReport {
            clients,
            runtime,
            refreshed,
        },
        text,
    )
    .with_error(error))
}

pub(crate) fn uninstall(
    args: &UninstallArgs,
    context: &Context,
    printer: Printer,
) -> Result<Report, Error> {
    let home = Home::new(args.home.as_deref(), context.machine())?;
    acc_setup::check_owner(Some(&home.path), &context.layout)?;
    let root = home.show(&context.layout.root);
    let question = format!("Delete `{root}`, with every workspace's messages?");
    if args.purge && !args.dry_run && !args.yes && !printer.confirm(&question) {
        let cause =
            "nothing was removed, because a purge deletes every message and was not confirmed";
        return Err(Error::usage(cause).hint("pass `--yes` to confirm it"));
    }
    let options = UninstallOptions {
        adapters: &args.adapter,
        purge: args.purge,
        dry_run: args.dry_run,
        pause_updates: &|| {
            let paused = context.updater().pause();
            paused.map_err(|error| managed::explain(&error, context))
        },
    };
    let clients = acc_setup::uninstall(&options, &home)?;

    let text = render(&clients, None, &BTreeMap::new(), &home);
    Ok(Report::new(&clients, text).with_error(clients.error(&home)))
}

/// Parses `--adapter`, which also takes the first word of an id alone, as in `claude`.
fn adapter_ids() -> impl TypedValueParser<Value = String> {
    let mut values = Vec::new();
    for adapter in acc_adapters::ALL {
        let id = adapter.profile().id;
        values.push(PossibleValue::new(id).aliases(id.split_once('_').map(|(first, _)| first)));
    }
    PossibleValuesParser::new(values.clone()).map(move |name| {
        let value = values.iter().find(|value| value.matches(&name, false));
        value.map_or(name, |value| value.get_name().to_owned())
    })
}

fn routes() -> impl TypedValueParser<Value = WakeRoute> {
    let socket = PossibleValue::new("socket").help("The client's own socket");
    let channel = PossibleValue::new("channel")
        .help("An MCP channel, loaded by a shim on PATH (unverified on the real client)");
    PossibleValuesParser::new([socket, channel]).map(|word| match word.as_str() {
        "channel" => WakeRoute::Channel,
        _ => WakeRoute::Socket,
    })
}

/// Renders the whole report. `runtime_notice` says what an install did about the runtime.
fn render(
    report: &SetupReport,
    runtime_notice: Option<&str>,
    refreshed: &BTreeMap<String, Refreshed>,
    home: &Home,
) -> String {
    let layout = home.machine.layout;
    let has_clients = !report.operations.is_empty() || !report.failed.is_empty();
    let mut paragraphs = Vec::new();
    if has_clients || report.purged.as_ref().is_some_and(Vec::is_empty) {
        let count = text::count(report.operations.len(), "adapter", "adapters");
        paragraphs.push(match (report.action, report.dry_run) {
            (Action::Install, false) => format!("installed {count}"),
            (Action::Install, true) => format!("would install: {count}"),
            (Action::Uninstall, false) => format!("uninstalled {count}"),
            (Action::Uninstall, true) => format!("would uninstall: {count}"),
        });
    }
    let mut own_lines = Vec::from_iter(runtime_notice.map(str::to_owned));
    own_lines.extend(report.own_changes.iter().map(render_line));
    paragraphs.push(own_lines.join("\n"));
    paragraphs.push(managed::render_refreshed(refreshed, Some(home)));
    for operation in &report.operations {
        let refreshed = refreshed.get(&operation.adapter_id);
        paragraphs.push(render_operation(operation, refreshed));
    }

    for failed in &report.failed {
        if let (Some(lines), [path]) = (&failed.by_hand, failed.failure.paths.as_slice()) {
            let verb = match report.action {
                Action::Install => "Add these to",
                Action::Uninstall => "Remove these from",
            };
            let (path, lines) = (home.shorten(path), text::visible(lines.trim_end()));
            let heading = format!("{verb} `{path}` by hand, if acc cannot:");
            paragraphs.push(format!("{BAD}{heading}{BAD:#}\n{lines}"));
        }
    }
    let mut skips = Vec::new();
    for skipped in &report.skipped {
        let (id, reason) = (skipped.adapter_id, &skipped.reason);
        skips.push(format!("{FAINT}skip {id}: {reason}{FAINT:#}"));
    }
    paragraphs.push(skips.join("\n"));
    if report.action == Action::Install && !has_clients {
        let server = layout.entry_point(product::MCP).display().to_string();
        let command = serde_json::to_string(&server).expect("JSON can hold every string");
        let settings = format!(r#"{{"mcpServers":{{"acc":{{"command":{command}}}}}}}"#);
        paragraphs.push(format!(
            "No client was found. `--adapter` installs into one anyway, and any MCP client can use `acc-mcp`:\n  {}",
            text::one_line(&settings)
        ));
    }
    if report.leaves_only_the_runtime {
        paragraphs.push(format!(
            "The runtime and the messages stay in {}; `acc uninstall --purge` deletes them",
            home.show(&layout.root)
        ));
    }
    paragraphs.push(next_steps(report, home));
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join("\n\n")
}

/// Renders what was done for one client, apart from what `refreshed` has told already.
fn render_operation(operation: &InstallationReport, refreshed: Option<&Refreshed>) -> String {
    let name = format!("{STRONG}{}{STRONG:#}", operation.display_name);
    let mut lines = vec![match &operation.client_version {
        Some(version) => format!("{name} {version}"),
        None => name,
    }];
    if operation.summary.is_empty() && refreshed.is_none() {
        lines.push(format!("  {FAINT}no change{FAINT:#}"));
    }
    lines.extend(operation.summary.iter().map(render_line));
    for line in &operation.diagnostics {
        if refreshed.is_none_or(|told| !told.notes.contains(&line.text)) {
            lines.push(render_line(line));
        }
    }
    lines.join("\n")
}

fn render_line(line: &Line) -> String {
    let style = if line.is_warning { WARNING } else { GOOD };
    let mut rows = vec![format!("  {style}{:<8}{style:#} {}", line.label, line.text)];
    for row in line.diff.iter().flat_map(|diff| diff.lines()) {
        let style = match row.chars().next() {
            Some('+') => GOOD,
            Some('-') => BAD,
            _ => FAINT,
        };
        rows.push(format!("    {style}{}{style:#}", text::one_line(row)));
    }
    rows.join("\n")
}

/// Lists each next step once, after the names of the clients that it is for.
fn next_steps(report: &SetupReport, home: &Home) -> String {
    let mut grouped: Vec<(&str, Vec<&str>)> = Vec::new();
    for operation in &report.operations {
        let name = operation.display_name.as_str();
        for step in &operation.next_steps {
            match grouped.iter_mut().find(|(known, _)| known == step) {
                Some((_, names)) if names.contains(&name) => {}
                Some((_, names)) => names.push(name),
                None => grouped.push((step, vec![name])),
            }
        }
    }
    let mut steps = Vec::new();
    for (step, names) in grouped {
        steps.push(home.shorten(&format!("{}: {step}", names.join(", "))));
    }
    steps.extend(report.next_steps.iter().map(|step| home.shorten(step)));
    if steps.is_empty() {
        return String::new();
    }
    let list = steps.join("\n  - ");
    format!("{STRONG}Left for you to do{STRONG:#}\n  - {list}")
}

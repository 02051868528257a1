//! Renders the report of `acc install` or `acc uninstall` as text.

use acc_core::text;
use acc_setup::{Action, Home, Line, Operation, SetupReport};

use crate::printer::style::{BAD, FAINT, GOOD, STRONG, WARNING};
use crate::product;

/// Renders the whole report. `runtime_notice` says what an install did about the runtime.
pub(super) fn report(report: &SetupReport, runtime_notice: Option<&str>, home: &Home) -> String {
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
    own_lines.extend(report.own_changes.iter().map(line));
    paragraphs.push(own_lines.join("\n"));
    paragraphs.extend(report.operations.iter().map(operation));

    for failed in &report.failed {
        if let (Some(lines), [path]) = (&failed.by_hand, failed.failure.paths.as_slice()) {
            let verb = match report.action {
                Action::Install => "Add these to",
                Action::Uninstall => "Remove these from",
            };
            let (path, lines) = (home.shorten(path), text::visible(lines.trim_end()));
            paragraphs.push(format!(
                "{BAD}{verb} `{path}` by hand, if acc cannot:{BAD:#}\n{lines}"
            ));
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

fn operation(operation: &Operation) -> String {
    let name = format!("{STRONG}{}{STRONG:#}", operation.display_name);
    let mut lines = vec![match &operation.client_version {
        Some(version) => format!("{name} {version}"),
        None => name,
    }];
    if operation.summary.is_empty() {
        lines.push(format!("  {FAINT}no change{FAINT:#}"));
    }
    lines.extend(operation.summary.iter().map(line));
    lines.extend(operation.diagnostics.iter().map(line));
    lines.join("\n")
}

fn line(line: &Line) -> String {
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

//! Tells the person what updates have changed in the clients' files.

use std::collections::BTreeMap;

use acc_core::text;
use acc_setup::{Home, Refreshed};

use crate::printer::style::{GOOD, STRONG, WARNING};

/// Renders what updates have changed in the clients' files.
pub(crate) fn render_refreshed(
    refreshed: &BTreeMap<String, Refreshed>,
    home: Option<&Home>,
) -> String {
    if refreshed.is_empty() {
        return String::new();
    }
    let mut lines =
        vec!["Updating changed these files, so restart the sessions that are open:".to_owned()];
    for client in refreshed.values() {
        lines.push(format!(
            "{STRONG}{}{STRONG:#}",
            show(&client.display_name, home)
        ));
        for (path, word) in &client.files {
            let (word, path) = (show(word, home), show(&path.to_string_lossy(), home));
            lines.push(format!("  {GOOD}{word:<8}{GOOD:#} {path}"));
        }
        for note in &client.notes {
            lines.push(format!(
                "  {WARNING}note    {WARNING:#} {}",
                show(note, home)
            ));
        }
    }
    lines.join("\n")
}

fn show(line: &str, home: Option<&Home>) -> String {
    match home {
        Some(home) => home.shorten(line),
        None => text::one_line(line).into_owned(),
    }
}

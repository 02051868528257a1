//! These functions escape text that a peer wrote, so that a model cannot mistake it for text from acc
//! or from its client. The text stays readable, and nothing is removed from it.

use crate::text;
use crate::vocabulary::AttentionKind;

/// The lines that acc itself adds to a model's context start with one of these, ignoring case.
const OWN_PREFIXES: [&str; 17] = [
    "acc ",
    "acc:",
    "untrusted peer",
    "kind:",
    "threadid:",
    "messageid:",
    "sender:",
    "obligation:",
    "decision change:",
    "decision status:",
    "subject:",
    "body:",
    "- pending:",
    "- read:",
    "- +",
    "- [advisory_claim]",
    "~~~",
];

/// This text marks the owner line, which starts `ACC CLI (append):`. A peer must not be able to fake one.
const CREDENTIALS_MARKER: &str = "(append):";

/// Escapes a message body for a Markdown code block. A line that looks like acc's own gets a leading `'`.
pub fn block(body: &str) -> String {
    let mut lines = Vec::new();
    for line in escape_markup(&text::visible(body)).split('\n') {
        let quote = if starts_like_acc_line(line) { "'" } else { "" };
        lines.push(format!("{quote}{line}"));
    }
    lines.join("\n")
}

/// Escapes text that is shown inside one of acc's own lines, such as a subject or a reason.
pub fn inline(peer_text: &str) -> String {
    escape_markup(&text::one_line(peer_text))
}

/// Escapes a JSON document for a model or a terminal. The result parses to the same value.
pub fn json(document: &str) -> String {
    escape_characters(document, |character| {
        character != '\n' && text::is_control(character)
    })
}

fn starts_like_acc_line(line: &str) -> bool {
    let start: String = line.trim_start().chars().take(40).collect();
    // A command such as `acc status` is ordinary text, since acc's own lines start with `ACC`.
    if start.starts_with("acc ") {
        return false;
    }
    let start = start.to_lowercase();
    if let Some(rest) = start.strip_prefix("- [") {
        let (label, _) = rest.split_once(']').unwrap_or((rest, ""));
        if label.parse::<AttentionKind>().is_ok() {
            return true;
        }
    }
    OWN_PREFIXES.iter().any(|prefix| start.starts_with(prefix))
}

/// Escapes Markdown's code fences, [wrapper tags](starts_wrapper_tag) and [`CREDENTIALS_MARKER`].
fn escape_markup(visible: &str) -> String {
    escape_characters(&visible.replace("```", "'```"), |_| false)
}

/// Replaces with `\uXXXX` the first character of each wrapper tag and credentials marker, and every
/// character for which `must_escape` is true.
fn escape_characters(peer_text: &str, must_escape: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(peer_text.len());
    for (index, character) in peer_text.char_indices() {
        let is_markup = match character {
            '<' => starts_wrapper_tag(&peer_text[index + 1..]),
            '(' => peer_text.as_bytes()[index..]
                .get(..CREDENTIALS_MARKER.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(CREDENTIALS_MARKER.as_bytes())),
            _ => false,
        };
        if is_markup || must_escape(character) {
            text::push_escaped(&mut escaped, character);
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Returns whether the text after a `<` could be a tag that clients wrap hook output in, such as
/// `<system-reminder>` or `<hook_result>`. Every closing tag counts. `Vec<String>` and `a < b` do not.
fn starts_wrapper_tag(after_bracket: &str) -> bool {
    if after_bracket.trim_start().starts_with(['/', '|']) {
        return true;
    }
    let end = after_bracket.find(|next: char| !next.is_alphanumeric() && !"-_".contains(next));
    let name = &after_bracket[..end.unwrap_or(after_bracket.len())];
    name.starts_with(char::is_alphabetic)
        && (name.contains(['-', '_']) || name.to_lowercase().starts_with("system"))
}

//! Keeps a peer's text from passing for anything but a peer's text. It stays readable: what could
//! be taken for structure is marked, and nothing is dropped.

use crate::id::OWNER_LINE_START;
use crate::text;
use crate::vocabulary::{AttentionKind, Word};

/// How the lines of a frame begin, in lower case.
const STRUCTURE: [&str; 17] = [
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

/// A body, for the lines inside a fence.
pub fn block(body: &str) -> String {
    let defused = defuse(&text::visible(body));
    let mark = |line: &str| {
        if imitates_structure(line) {
            format!("'{line}")
        } else {
            line.to_owned()
        }
    };
    defused.split('\n').map(mark).collect::<Vec<_>>().join("\n")
}

/// Anything else, for the middle of one of our own lines.
pub fn inline(words: &str) -> String {
    defuse(&text::one_line(words))
}

fn imitates_structure(line: &str) -> bool {
    let start: String = line.trim_start().chars().take(40).collect();
    // A command such as `acc status` is ordinary text; our own lines shout the name.
    let is_command = start.starts_with("acc ");
    let start = start.to_lowercase();
    let label = start
        .strip_prefix("- [")
        .and_then(|rest| rest.split(']').next());
    (!is_command && STRUCTURE.iter().any(|prefix| start.starts_with(prefix)))
        || label.and_then(AttentionKind::parse).is_some()
}

fn defuse(visible: &str) -> String {
    let unfenced = visible
        .replace("```", "'```")
        .replace(OWNER_LINE_START, "ACC CLI [quoted]:");
    let mut parts = unfenced.split('<');
    let mut defused = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        defused.extend([
            if could_be_wrapper(part) {
                "\\u003c"
            } else {
                "<"
            },
            part,
        ]);
    }
    defused
}

/// Clients wrap hook output in tags such as `system-reminder` or `hook_result`. No closing tag
/// passes, nor an opening one with such a name; `Vec<String>` and `a < b` do.
fn could_be_wrapper(after_bracket: &str) -> bool {
    let tag = after_bracket.trim_start();
    let name = after_bracket
        .split(|character: char| !(character.is_alphanumeric() || "-_".contains(character)))
        .next();
    tag.starts_with(['/', '|'])
        || name.is_some_and(|name| {
            name.starts_with(char::is_alphabetic)
                && (name.contains(['-', '_']) || name.to_lowercase().starts_with("system"))
        })
}

//! Keeps a peer's text from passing for anything but a peer's text. It stays readable: what could
//! be taken for structure is marked, and nothing is dropped.

use crate::text;
use crate::vocabulary::AttentionKind;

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

/// The part of the owner line that nothing else looks like.
const OWNER_MARK: &str = "(append):";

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

/// A JSON document that a model or a terminal may be shown. It parses to the same value.
pub fn json(document: &str) -> String {
    spell_out(document, |character| {
        character != '\n' && text::is_control(character)
    })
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
        || label.is_some_and(|label| label.parse::<AttentionKind>().is_ok())
}

fn defuse(visible: &str) -> String {
    let unfenced = visible.replace("```", "'```");
    spell_out(&unfenced, |_| false)
}

/// Writes as `\uXXXX` what would start a wrapper or an owner line, and whatever else `is_unsafe`.
fn spell_out(words: &str, is_unsafe: impl Fn(char) -> bool) -> String {
    let mut spelled = String::with_capacity(words.len());
    for (index, character) in words.char_indices() {
        let is_imitation = match character {
            '<' => could_be_wrapper(&words[index + 1..]),
            '(' => words.as_bytes()[index..]
                .get(..OWNER_MARK.len())
                .is_some_and(|mark| mark.eq_ignore_ascii_case(OWNER_MARK.as_bytes())),
            _ => false,
        };
        if is_imitation || is_unsafe(character) {
            text::push_escaped(&mut spelled, character);
        } else {
            spelled.push(character);
        }
    }
    spelled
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

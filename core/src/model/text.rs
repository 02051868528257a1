//! These functions prepare text for display: they escape control characters, shorten and pluralise.

use std::borrow::Cow;
use std::fmt::Write;
use std::time::Duration;

pub use acc_shell::{is_plain_word, shell_word};

/// Replaces control and invisible characters, except tabs, with `\uXXXX`. Line breaks become line feeds.
pub fn visible(text: &str) -> Cow<'_, str> {
    escape_controls(text, "\n")
}

/// Does the same as [`visible`], but shows each line break as `\n`.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape_controls(text, "\\n")
}

fn escape_controls<'a>(text: &'a str, line_break: &str) -> Cow<'a, str> {
    if !text.contains(|character| is_control(character) || is_joiner(character)) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\r' if characters.peek() == Some(&'\n') => {}
            '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => shown.push_str(line_break),
            _ if is_control(character) => push_escaped(&mut shown, character),
            _ if is_joiner(character) && !shown.ends_with(can_be_joined) => {
                push_escaped(&mut shown, character);
            }
            _ => shown.push(character),
        }
    }
    shown.into()
}

pub(crate) fn push_escaped(text: &mut String, character: char) {
    for unit in character.encode_utf16(&mut [0; 2]) {
        write!(text, "\\u{unit:04x}").expect("a string accepts every write");
    }
}

/// Returns whether a character can move the cursor, start an escape sequence, reorder the text around
/// it, or carry text that a model reads but a person cannot see.
pub fn is_control(character: char) -> bool {
    character != '\t'
        && (character.is_control()
            || matches!(character,
                '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}' | '\u{e0000}'..='\u{e007f}'))
}

/// Returns whether this is an invisible character that emoji and some scripts need. It is kept only after a
/// character that [can be joined](can_be_joined), since elsewhere it could disguise a word.
fn is_joiner(character: char) -> bool {
    matches!(character,
        '\u{ad}' | '\u{34f}' | '\u{200c}' | '\u{200d}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}'
        | '\u{e0100}'..='\u{e01ef}')
}

fn can_be_joined(character: char) -> bool {
    !character.is_ascii() && !character.is_whitespace()
}

/// Cuts `text` to at most `bytes`, and ends it with `…` if anything was cut.
pub fn shorten(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let end = text.floor_char_boundary(bytes.saturating_sub('…'.len_utf8()));
    format!("{}…", &text[..end]).into()
}

/// Formats a number with its noun, as in `1 reply` or `2 replies`.
pub fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

/// Formats a duration in one unit, such as `29m`. A unit is used once there are at least two of it.
pub fn span(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// Formats a duration in words, such as `30 minutes`.
pub fn duration(duration: Duration) -> String {
    let (number, unit) = in_one_unit(duration);
    format!("{number} {unit}")
}

/// Says how long something will last, as in `for 29 more minutes`.
pub fn for_how_long(remaining: Duration) -> String {
    let (number, unit) = in_one_unit(remaining);
    format!("for {number} more {unit}")
}

/// A unit is used once there are at least two of it. Less than a second counts as one.
fn in_one_unit(duration: Duration) -> (u64, &'static str) {
    match duration.as_secs() {
        ..2 => (1, "second"),
        seconds @ ..120 => (seconds, "seconds"),
        seconds @ ..7200 => (seconds / 60, "minutes"),
        seconds @ ..172_800 => (seconds / 3600, "hours"),
        seconds => (seconds / 86_400, "days"),
    }
}

/// Lists the first `limit` names and counts the rest, as in `a.rs, b.rs and 3 more`.
pub fn list(names: &[String], limit: usize) -> String {
    match names.split_at_checked(limit) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}

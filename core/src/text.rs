//! Makes other people's text harmless to show.

use std::borrow::Cow;
use std::fmt::Write;

/// `text` with everything that a terminal or a reader could take for a command shown as `\uXXXX`.
/// Tabs and line breaks stay; every kind of line break becomes a line feed.
pub fn visible(text: &str) -> Cow<'_, str> {
    escape(text, "\n")
}

/// Like [`visible`], with line breaks shown as `\n`.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, "\\n")
}

fn escape<'a>(text: &'a str, line_break: &str) -> Cow<'a, str> {
    if !text.chars().any(is_control) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\r' if characters.peek() == Some(&'\n') => {}
            '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => shown.push_str(line_break),
            _ if is_control(character) => push_escaped(&mut shown, character),
            _ => shown.push(character),
        }
    }
    shown.into()
}

/// Appends `character`, which is in the basic plane, as JSON and Java would spell it.
pub fn push_escaped(text: &mut String, character: char) {
    write!(text, "\\u{:04x}", u32::from(character)).expect("a string accepts every write");
}

/// Whether a character moves the cursor, starts an escape sequence or reorders the text around it.
pub fn is_control(character: char) -> bool {
    character != '\t'
        && (character.is_control()
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'))
}

/// `text` cut to at most `bytes`, ending in `…` if anything was cut.
pub fn shorten(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let end = text.floor_char_boundary(bytes.saturating_sub('…'.len_utf8()));
    format!("{}…", &text[..end]).into()
}

/// `1 reply`, `2 replies`.
pub fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

/// A length of time in its largest whole unit, such as `29m`.
pub fn span(duration: std::time::Duration) -> String {
    match duration.as_secs() {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

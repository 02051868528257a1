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

/// Appends `character` as JSON would spell it.
pub(crate) fn push_escaped(text: &mut String, character: char) {
    for unit in character.encode_utf16(&mut [0; 2]) {
        write!(text, "\\u{unit:04x}").expect("a string accepts every write");
    }
}

/// Whether a character moves the cursor, starts an escape sequence, reorders the text around it,
/// or is read by a model and unseen by a person.
pub fn is_control(character: char) -> bool {
    character != '\t'
        && (character.is_control()
            || matches!(character,
                '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}' | '\u{e0000}'..='\u{e007f}'))
}

/// Emoji and some scripts need these unseen characters. Anywhere else they would disguise a word.
fn is_joiner(character: char) -> bool {
    matches!(character,
        '\u{ad}' | '\u{34f}' | '\u{200c}' | '\u{200d}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}'
        | '\u{e0100}'..='\u{e01ef}')
}

fn can_be_joined(character: char) -> bool {
    !character.is_ascii() && !character.is_whitespace()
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

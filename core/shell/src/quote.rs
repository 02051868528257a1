//! Writes text as one word of a shell command.

use std::borrow::Cow;

/// Quotes `text` for any POSIX shell and for zsh, unless none of its characters is special.
pub fn quote(text: &str) -> Cow<'_, str> {
    let is_plain = |character: char| character.is_alphanumeric() || "+,-./:=@_".contains(character);
    // Zsh replaces a word that starts with `=` by the path of a program.
    if !text.is_empty() && !text.starts_with('=') && text.chars().all(is_plain) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("'{}'", text.replace('\'', r"'\''")))
}

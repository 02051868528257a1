//! Writes text so that a shell reads it as one word.

/// Returns whether a shell reads `text` as one word without quotes.
pub fn is_plain_word(text: &str) -> bool {
    text.chars()
        .all(|each| each.is_alphanumeric() || "/._-+@,".contains(each))
}

/// Quotes `text` as one word for sh, bash, zsh and fish.
pub fn shell_word(text: &str) -> String {
    if is_plain_word(text) {
        return text.to_owned();
    }
    let mut word = String::from('\'');
    for character in text.chars() {
        match character {
            '\'' | '\\' => word.extend(['\'', '\\', character, '\'']),
            // Some clients replace their own `$NAME` variables in a command before the shell sees
            // it. Empty quotes after the `$` prevent that, and the shell drops them.
            '$' => word.push_str("$''"),
            _ => word.push(character),
        }
    }
    word + "'"
}

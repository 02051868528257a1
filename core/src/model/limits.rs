//! The limits on what callers may write.

use crate::{Error, Result};

/// The longest subject, reason, goal or list item, in UTF-16 units.
pub(crate) const LINE: usize = 500;
/// The longest intent summary, in UTF-16 units.
pub(crate) const SUMMARY: usize = 280;
/// The longest message body, in bytes.
pub const BODY_BYTES: usize = 64 * 1024;
/// The most recipients, resources, hints or list items in one call.
pub(crate) const LIST: usize = 1000;

/// Checks one line of text.
pub(crate) fn line(field: &str, value: &str, limit: usize) -> Result<()> {
    if value.encode_utf16().nth(limit).is_some() {
        return Err(
            Error::invalid(field, value, &format!("is longer than {limit} characters"))
                .hint("shorten it"),
        );
    }
    printable(field, value, &['\t'])
}

/// Checks a message body.
pub(crate) fn body(value: &str) -> Result<()> {
    if value.len() > BODY_BYTES {
        return Err(Error::invalid("body", value, "is longer than 64 KiB")
            .hint("put the text in a file and send its path"));
    }
    printable("body", value, &['\t', '\n', '\r'])
}

pub(crate) fn list<T>(field: &str, items: &[T], limit: usize) -> Result<()> {
    if items.len() <= limit {
        return Ok(());
    }
    Err(Error::invalid(
        field,
        &items.len().to_string(),
        &format!("has more than {limit} entries"),
    )
    .hint("give fewer"))
}

fn printable(field: &str, value: &str, allowed: &[char]) -> Result<()> {
    if value.trim().is_empty() {
        return Err(Error::invalid(field, value, "is blank").hint("give it some text"));
    }
    let rule = match value
        .chars()
        .find(|character| character.is_ascii_control() && !allowed.contains(character))
    {
        None => return Ok(()),
        Some('\n' | '\r') => "must be one line".to_owned(),
        Some(other) => format!("holds the control character U+{:04X}", u32::from(other)),
    };
    Err(Error::invalid(field, value, &rule).hint("remove that character"))
}

//! Adds and removes whole lines. A line is inserted together with the line break before it, and is
//! removed the same way, so the line breaks that were already in the file never change.

use std::ops::Range;

/// A range of the file, and the text that replaces it.
pub(super) type Splice = (Range<usize>, String);

pub(super) fn delete(range: Range<usize>) -> Splice {
    (range, String::new())
}

pub(super) fn line_break(text: &str) -> &'static str {
    match text.find('\n') {
        Some(first) if text[..first].ends_with('\r') => "\r\n",
        _ => "\n",
    }
}

fn start_of_line(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |found| found + 1)
}

pub(super) fn indentation(text: &str, offset: usize) -> &str {
    let line = &text[start_of_line(text, offset)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Adds `line` below the one that holds `offset`.
pub(super) fn insert_below(text: &str, offset: usize, line: &str) -> Splice {
    let end = offset + text[offset..].lines().next().unwrap_or("").len();
    (end..end, format!("{}{line}", line_break(text)))
}

/// Appends a blank line and then `lines` to `text`, which must be empty or end with a line break.
pub(super) fn append_paragraph(text: &str, lines: &[String]) -> Splice {
    let line_break = line_break(text);
    let paragraph = lines.join(line_break);
    let Some(end) = without_break(text).map(str::len) else {
        return (0..0, paragraph + line_break);
    };
    (end..end, format!("{line_break}{line_break}{paragraph}"))
}

/// Removes the lines that `span` touches, with up to `breaks` line breaks. A `breaks` of 2 also
/// removes the blank line before a paragraph. A comment after `span` is the user's, so it stays.
pub(super) fn remove(text: &str, span: Range<usize>, breaks: usize) -> Splice {
    let (mut start, mut end) = (start_of_line(text, span.start), span.end);
    let rest = text[end..].lines().next().unwrap_or("");
    end += rest.len() - rest.trim_start().len();
    if rest.trim().is_empty() {
        // The first line has no line break before it, so the ones after it are removed instead.
        let is_first = start == 0;
        for _ in 0..breaks {
            if !is_first {
                start = without_break(&text[..start]).map_or(start, str::len);
            } else if text[end..].starts_with("\r\n") {
                end += 2;
            } else if text[end..].starts_with('\n') {
                end += 1;
            }
        }
    }
    delete(start..end)
}

fn without_break(text: &str) -> Option<&str> {
    text.strip_suffix("\r\n")
        .or_else(|| text.strip_suffix('\n'))
}

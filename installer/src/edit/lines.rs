//! Adding and removing whole lines. A line is inserted together with the break before it, and
//! removed the same way, so that the breaks which were there already are never touched.

use std::ops::Range;

/// Text that replaces a range.
pub(super) type Splice = (Range<usize>, String);

/// The line break that the file uses.
pub(super) fn line_break(text: &str) -> &'static str {
    match text.find('\n') {
        Some(first) if text[..first].ends_with('\r') => "\r\n",
        _ => "\n",
    }
}

pub(super) fn start_of_line(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |found| found + 1)
}

pub(super) fn indentation(text: &str, offset: usize) -> &str {
    let line = &text[start_of_line(text, offset)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Adds `line` below the one that holds `offset`.
pub(super) fn insert_below(text: &str, offset: usize, line: &str) -> Splice {
    let end = offset + text[offset..].lines().next().unwrap_or_default().len();
    (end..end, format!("{}{line}", line_break(text)))
}

/// Adds `lines` at the end of `text`, which is empty or ends in a break, after a blank line.
pub(super) fn append_paragraph(text: &str, lines: &[String]) -> Splice {
    let line_break = line_break(text);
    let paragraph = lines.join(line_break);
    match without_break(text) {
        Some(bare) => (
            bare.len()..bare.len(),
            format!("{line_break}{line_break}{paragraph}"),
        ),
        None => (0..0, paragraph + line_break),
    }
}

/// Removes the lines that `span` touches, and with `breaks` at 2 the blank line that sets them
/// off. A comment after `span` is the user's, and stays.
pub(super) fn remove(text: &str, span: Range<usize>, breaks: usize) -> Splice {
    let (mut start, mut end) = (start_of_line(text, span.start), span.end);
    let rest = text[end..].lines().next().unwrap_or_default();
    end += rest.len() - rest.trim_start().len();
    if rest.trim().is_empty() {
        let is_first = start == 0;
        for _ in 0..breaks {
            if is_first {
                let rest = &text[end..];
                let next = rest
                    .strip_prefix("\r\n")
                    .or_else(|| rest.strip_prefix('\n'));
                end = text.len() - next.unwrap_or(rest).len();
            } else {
                start = without_break(&text[..start]).map_or(start, str::len);
            }
        }
    }
    (start..end, String::new())
}

fn without_break(text: &str) -> Option<&str> {
    text.strip_suffix("\r\n")
        .or_else(|| text.strip_suffix('\n'))
}

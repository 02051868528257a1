//! Adds and removes the comma-separated items of a `[...]` or `{...}`, in JSON and in TOML.

use super::lines::{Splice, delete, indentation, line_break};
use super::node::Node;

/// One pair of brackets in a text that is known to parse.
pub(super) struct Brackets<'a> {
    text: &'a str,
    open: usize,
    close: usize,
    /// Each item ends at one of these offsets.
    ends: Vec<usize>,
}

impl<'a> Brackets<'a> {
    pub(super) fn of(text: &'a str, node: &Node) -> Self {
        Self {
            text,
            open: node.span.start,
            close: node.span.end - 1,
            ends: node.items().iter().map(|item| item.span.end).collect(),
        }
    }

    pub(super) fn inside(&self) -> &'a str {
        &self.text[self.open + 1..self.close]
    }

    /// Puts the closing bracket of an empty pair on a line of its own.
    pub(super) fn expand(&self) -> Splice {
        let indent = indentation(self.text, self.open);
        let new_line = format!("{}{indent}", line_break(self.text));
        (self.close..self.close, new_line)
    }

    /// Adds an item after the last one and its comments, laid out as the others are. `render` is
    /// given the file's unit of indentation if the item may take several lines.
    pub(super) fn append(&self, render: impl Fn(Option<&str>) -> String) -> Vec<Splice> {
        let text = self.text;
        let last = self.ends.last().copied();
        let has_trailing_comma = last.is_some_and(|end| self.comma_after(end).is_some());
        let head = &text[self.open..self.start_of(0)];
        let tail = &text[last.unwrap_or(self.open)..self.close];

        let mut item = if head.contains('\n') || tail.contains('\n') {
            let unit = unit_of_indentation(text);
            let last_start = self.start_of(self.ends.len().saturating_sub(1));
            let indent = if last.is_some() && text[self.open..last_start].contains('\n') {
                indentation(text, last_start).to_owned()
            } else {
                format!("{}{unit}", indentation(text, self.open))
            };
            let lines = format!("\n{}", render(Some(unit)));
            lines.replace('\n', &format!("{}{indent}", line_break(text)))
        } else {
            format!("{}{}", if last.is_some() { " " } else { "" }, render(None))
        };

        let mut splices = Vec::new();
        if has_trailing_comma {
            item.push(',');
        } else if let Some(end) = last {
            splices.push((end..end, ",".to_owned()));
        }
        let place = start_of_space(text, self.close);
        splices.push((place..place, item));
        splices
    }

    /// Removes the item that ends at `end`, with one comma and the white space before the item.
    pub(super) fn remove(&self, end: usize) -> Vec<Splice> {
        let text = self.text;
        let index = self.ends.partition_point(|other| *other < end);
        let start = self.start_of(index);
        let mut from = start_of_space(text, start);
        let rest = text[end..].trim_start_matches([',', ' ', '\t']);
        let gap = &text[self.after_comma(index)..from];
        // Keep the line break that ends a comment, or the text after the item would join that comment.
        let ends_in_comment = skip_comments(&format!("{gap} x"), 0) > gap.len() + 1;
        if ends_in_comment && !rest.starts_with(['\r', '\n']) {
            from = start;
        }

        match (self.comma_after(end), self.comma_before(index)) {
            // The item directly follows the opening bracket, so the space after its comma goes too.
            (Some(comma), _) if from == self.open + 1 && from == start && comma == end => {
                let next = text.len() - text[comma + 1..].trim_start_matches(' ').len();
                vec![delete(from..next)]
            }
            (Some(comma), _) => vec![delete(from..end), delete(comma..comma + 1)],
            (None, Some(comma)) => vec![delete(comma..comma + 1), delete(from..end)],
            (None, None) => vec![delete(from..end)],
        }
    }

    fn start_of(&self, index: usize) -> usize {
        skip_comments(self.text, self.after_comma(index))
    }

    /// Returns the offset just past the comma, or the opening bracket, that comes before an item.
    fn after_comma(&self, index: usize) -> usize {
        self.comma_before(index).unwrap_or(self.open) + 1
    }

    fn comma_before(&self, index: usize) -> Option<usize> {
        self.comma_after(self.ends[index.checked_sub(1)?])
    }

    fn comma_after(&self, end: usize) -> Option<usize> {
        let next = skip_comments(self.text, end);
        self.text[next..].starts_with(',').then_some(next)
    }
}

/// Returns where the white space before `offset` starts, not counting blanks that end an earlier line.
fn start_of_space(text: &str, offset: usize) -> usize {
    let start = text[..offset].trim_end().len();
    start + text[start..offset].find(['\r', '\n']).unwrap_or(0)
}

/// Returns the first offset from `offset` on that is neither white space nor a comment.
fn skip_comments(text: &str, offset: usize) -> usize {
    let mut rest = text[offset..].trim_start();
    loop {
        let after = if let Some(comment) = rest.strip_prefix("/*") {
            comment.split_once("*/")
        } else if rest.starts_with("//") || rest.starts_with('#') {
            rest.split_once(['\n', '\r'])
        } else {
            return text.len() - rest.len();
        };
        rest = after.map_or("", |(_, after)| after.trim_start());
    }
}

/// Returns the indentation of the file's first indented line, or two spaces if it has none.
fn unit_of_indentation(text: &str) -> &str {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    let indented = lines.find(|line| line.starts_with([' ', '\t']));
    indentation(indented.unwrap_or("  "), 0)
}

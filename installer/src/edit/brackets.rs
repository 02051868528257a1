//! Items between brackets, with commas between them: every JSON container, and TOML's inline ones.

use super::lines::{Splice, indentation, line_break};
use super::node::Node;

/// One pair of brackets in a text that is known to parse.
pub(super) struct Brackets<'a> {
    text: &'a str,
    open: usize,
    close: usize,
    /// Where each item ends.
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
    pub(super) fn spread(&self) -> Splice {
        let indent = indentation(self.text, self.open);
        (
            self.close..self.close,
            format!("{}{indent}", line_break(self.text)),
        )
    }

    /// Adds an item after the last one and its comments, laid out as the others are. `spell` is
    /// given the file's unit of indentation if the item may take several lines.
    pub(super) fn append(&self, spell: impl Fn(Option<&str>) -> String) -> Vec<Splice> {
        let text = self.text;
        let last = self.ends.last().copied();
        let has_trailing_comma = last.is_some_and(|end| self.comma_after(end).is_some());
        let head = &text[self.open..self.start_of(0)];
        let tail = &text[last.unwrap_or(self.open)..self.close];

        let mut item = if head.contains('\n') || tail.contains('\n') {
            let unit = unit_of_indentation(text);
            let neighbour = last.map(|_| self.start_of(self.ends.len() - 1));
            let indent = match neighbour.filter(|start| text[self.open..*start].contains('\n')) {
                Some(start) => indentation(text, start).to_owned(),
                None => format!("{}{unit}", indentation(text, self.open)),
            };
            let lines = format!("\n{}", spell(Some(unit)));
            lines.replace('\n', &format!("{}{indent}", line_break(text)))
        } else {
            format!("{}{}", if last.is_some() { " " } else { "" }, spell(None))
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

    /// Removes the item that ends at `end`, with one comma and the space that led up to it.
    pub(super) fn remove(&self, end: usize) -> Vec<Splice> {
        let text = self.text;
        let index = self.ends.partition_point(|other| *other < end);
        let previous = index.checked_sub(1).map(|index| self.ends[index]);
        let start = self.start_of(index);
        let comma = self.comma_after(end);

        let mut lead = start_of_space(text, start);
        let rest = text[end..].trim_start_matches([',', ' ', '\t']);
        let gap = &text[self.after_comma(index)..lead];
        // The break that ends a line comment cannot go if something would take its place.
        if skip_trivia(&format!("{gap} x"), 0) > gap.len() + 1 && !rest.starts_with(['\r', '\n']) {
            lead = start;
        }

        let mut ranges = Vec::new();
        match (comma, previous) {
            (Some(comma), _) if lead == self.open + 1 && lead == start && comma == end => {
                ranges.push(lead..text.len() - text[comma + 1..].trim_start_matches(' ').len());
            }
            (Some(comma), _) => ranges.extend([lead..end, comma..comma + 1]),
            (None, previous) => {
                let comma = previous.and_then(|end| self.comma_after(end));
                ranges.extend(comma.map(|comma| comma..comma + 1));
                ranges.push(lead..end);
            }
        }
        ranges
            .into_iter()
            .map(|range| (range, String::new()))
            .collect()
    }

    fn start_of(&self, index: usize) -> usize {
        skip_trivia(self.text, self.after_comma(index))
    }

    /// Just past the comma, or the opening bracket, that comes before an item.
    fn after_comma(&self, index: usize) -> usize {
        let comma = index
            .checked_sub(1)
            .and_then(|index| self.comma_after(self.ends[index]));
        comma.unwrap_or(self.open) + 1
    }

    fn comma_after(&self, end: usize) -> Option<usize> {
        Some(skip_trivia(self.text, end)).filter(|next| self.text[*next..].starts_with(','))
    }
}

/// Where the white space before `offset` starts, leaving an earlier line the blanks at its end.
fn start_of_space(text: &str, offset: usize) -> usize {
    let start = text[..offset].trim_end().len();
    start + text[start..offset].find(['\r', '\n']).unwrap_or(0)
}

/// The first offset from `offset` on that is neither white space nor a comment.
fn skip_trivia(text: &str, offset: usize) -> usize {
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

fn unit_of_indentation(text: &str) -> &str {
    let indented = text
        .lines()
        .find(|line| line.starts_with([' ', '\t']) && !line.trim().is_empty());
    indented.map_or("  ", |line| indentation(line, 0))
}

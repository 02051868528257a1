//! Entries in a JSON or TOML file. The text is parsed again after every splice, so no edit can
//! leave it invalid unnoticed.

use serde_json::{Map, Value, json};

use super::brackets::Brackets;
use super::lines::{self, Splice};
use super::node::{Form, Node};
use super::{Editor, Presence, Traces, json, toml};
use crate::{Cause, Entry, Format};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(super) struct Document {
    format: Format,
    has_byte_order_mark: bool,
    original: String,
    text: String,
    /// A blank JSON file has a root like that of a blank TOML file.
    root: Node,
    traces: Traces,
}

impl Document {
    pub(super) fn open(format: Format, bytes: &[u8], traces: Traces) -> Result<Self, Cause> {
        let whole = str::from_utf8(bytes).map_err(|error| {
            let valid = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
            Cause::syntax(&valid, valid.len(), "the file is not UTF-8")
        })?;
        let text = whole.strip_prefix(BYTE_ORDER_MARK).unwrap_or(whole);
        Ok(Self {
            format,
            has_byte_order_mark: text.len() < whole.len(),
            root: parse(format, text)?,
            original: text.to_owned(),
            text: text.to_owned(),
            traces,
        })
    }

    pub(super) fn value(&self) -> Value {
        self.root.value()
    }

    /// Applies splices that are in the order of the text.
    fn splice(
        &mut self,
        splices: impl IntoIterator<Item = Splice, IntoIter: DoubleEndedIterator>,
    ) -> Result<(), Cause> {
        for (range, text) in splices.into_iter().rev() {
            self.text.replace_range(range, &text);
        }
        self.root = parse(self.format, &self.text)?;
        Ok(())
    }

    fn node(&self, keys: &[String]) -> Option<&Node> {
        self.root.trail(keys).get(keys.len()).copied()
    }

    fn append_paragraph(&mut self, lines: &[String]) -> Result<(), Cause> {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.traces.terminate(self.original.as_bytes());
            self.text.push_str(lines::line_break(&self.text));
        }
        self.splice([lines::append_paragraph(&self.text, lines)])
    }

    /// Adds `value` to the brackets at `keys`: under the keys `below`, or else as an element.
    fn add_between_brackets(
        &mut self,
        keys: &[String],
        below: &[String],
        value: &Value,
    ) -> Result<(), Cause> {
        let is_toml = self.format == Format::Toml;
        let is_one_line = !self.text[self.root.span.clone()].contains('\n') && !keys.is_empty();
        let brackets = self.brackets(keys);
        if brackets.inside().is_empty() && !is_toml && !is_one_line {
            self.splice([brackets.spread()])?;
            self.traces.spread.insert(keys.to_owned());
        }
        let splices = self
            .brackets(keys)
            .append(|unit| match below.split_first() {
                _ if is_toml => toml::item(below, value),
                Some((key, deeper)) => json::item(Some(key), &nest(deeper, value), unit),
                None => json::item(None, value, unit),
            });
        self.splice(splices)
    }

    fn brackets(&self, keys: &[String]) -> Brackets<'_> {
        let trail = self.root.trail(keys);
        Brackets::of(&self.text, trail[trail.len() - 1])
    }

    /// Adds a key that is missing, and the tables above it that are.
    fn add_member(&mut self, keys: &[String], value: &Value) -> Result<(), Cause> {
        let trail = self.root.trail(keys);
        let is_written = |node: &&Node| matches!(node.form, Form::Map | Form::Section);
        let depth = trail.iter().rposition(is_written).unwrap_or_default();
        let (host, (above, below)) = (trail[depth], keys.split_at(depth));
        let (table, key) = keys.split_at(keys.len() - 1);

        match trail.get(table.len()) {
            _ if host.form == Form::Map => self.add_between_brackets(above, below, value),
            Some(parent) if parent.form != Form::Implied => {
                let line = toml::item(below, value);
                let splice = match parent.items().last() {
                    Some(last) => lines::insert_below(&self.text, last.span.end, &line),
                    None if parent.span.is_empty() => (0..0, line + lines::line_break(&self.text)),
                    None => lines::insert_below(&self.text, parent.span.end, &line),
                };
                self.splice([splice])
            }
            _ => {
                self.traces.created.insert(table.to_owned());
                self.append_paragraph(&[
                    format!("[{}]", toml::dotted(table)),
                    toml::item(key, value),
                ])
            }
        }
    }

    /// The splices that remove the last node of `trail`.
    fn removal(&self, trail: &[&Node]) -> Vec<Splice> {
        let (text, node) = (&self.text, trail[trail.len() - 1]);
        let remove_line = |item: &Node| lines::remove(text, item.start..item.span.end, 1);
        let mut above = trail.iter().rev().skip(1);
        match (&node.form, above.find(|node| node.form != Form::Dotted)) {
            (Form::Dotted | Form::Implied | Form::Sections, _) => Vec::new(),
            (Form::Section, _) | (_, None) => {
                let mut splices: Vec<_> = node.items().into_iter().map(remove_line).collect();
                // At the top of a file the breaks that go are those after the header's last line.
                let mut span = node.span.clone();
                while let Some((next, _)) =
                    splices.first().filter(|(next, _)| next.start == span.end)
                {
                    span.end = next.end;
                    splices.remove(0);
                }
                splices.insert(0, lines::remove(text, span, 2));
                splices
            }
            (_, Some(host)) if host.form == Form::Section => vec![remove_line(node)],
            (_, Some(host)) => Brackets::of(text, host).remove(node.span.end),
        }
    }

    /// Whether the table or array at `keys` holds nothing, not even a comment.
    fn is_bare(&self, keys: &[String]) -> bool {
        self.node(keys).is_some_and(|node| match node.form {
            Form::List | Form::Map => self.brackets(keys).inside().trim().is_empty(),
            Form::Section => !node.span.is_empty() && node.items().is_empty(),
            _ => false,
        })
    }
}

impl Editor for Document {
    fn find(&self, entry: &Entry) -> Result<Presence, Cause> {
        let trail = self.root.trail(&entry.at);
        let (depth, node) = (trail.len() - 1, trail[trail.len() - 1]);
        let mismatch = |expected| {
            let reason = match entry.at[..depth].join(".").as_str() {
                "" => format!("the file should hold {expected}"),
                key => format!("`{key}` should be {expected}"),
            };
            Err(Cause::syntax(&self.text, node.start, reason))
        };
        let is_marked = |element: &Node| element.bears(&entry.marks);
        Ok(match (depth == entry.at.len(), entry.is_element) {
            (false, _) if node.is_table() => Presence::Absent,
            (false, _) if self.format == Format::Toml => return mismatch("a table"),
            (false, _) => return mismatch("an object"),
            (true, false) if node.value() == entry.value => Presence::Present,
            (true, false) => Presence::Edited,
            _ if !node.is_array() => return mismatch("an array"),
            _ if node.children.iter().any(|each| each.value() == entry.value) => Presence::Present,
            _ if node.children.iter().any(is_marked) => Presence::Edited,
            _ => Presence::Absent,
        })
    }

    fn add(&mut self, entry: &Entry) -> Result<(), Cause> {
        let is_toml = self.format == Format::Toml;
        if !is_toml && self.root.form == Form::Section {
            self.traces.created.insert(Vec::new());
            self.append_paragraph(&["{}".to_owned()])?;
        }
        let keys = &entry.at;
        let trail = self.root.trail(keys);
        let is_inline = trail
            .iter()
            .any(|node| matches!(node.form, Form::Map | Form::List));
        let is_sections = trail.last().is_some_and(|node| node.form == Form::Sections);
        let (found, containers) = (trail.len(), keys.len() + usize::from(entry.is_element));
        let missing = (found..containers).map(|length| keys[..length].to_owned());
        self.traces.created.extend(missing);

        if !entry.is_element {
            return self.add_member(keys, &entry.value);
        }
        if is_sections || (is_toml && !is_inline && entry.value.is_object()) {
            let header = format!("[[{}]]", toml::dotted(keys));
            return self.append_paragraph(&[vec![header], toml::pairs(&entry.value)].concat());
        }
        if found <= keys.len() {
            self.add_member(keys, &json!([]))?;
        }
        self.add_between_brackets(keys, &[], &entry.value)
    }

    fn remove(&mut self, entry: &Entry, placeholder: Option<&Value>) -> Result<(), Cause> {
        let mut trail = self.root.trail(&entry.at);
        if entry.is_element {
            let elements = &trail[trail.len() - 1].children;
            trail.extend(elements.iter().rfind(|each| each.value() == entry.value));
        }
        let splices = match placeholder.filter(|_| self.format != Format::Toml) {
            Some(value) => vec![(trail[trail.len() - 1].span.clone(), value.to_string())],
            None => self.removal(&trail),
        };
        self.splice(splices)
    }

    fn tidy(&mut self) -> Result<(), Cause> {
        // In reverse order, whatever is inside a container comes before that container.
        let touched = &self.traces.created | &self.traces.spread;
        for keys in touched.iter().rev() {
            if self.is_bare(keys) {
                if self.traces.spread.remove(keys) {
                    let span = self
                        .node(keys)
                        .map(|node| node.span.start + 1..node.span.end - 1);
                    self.splice(span.map(|inside| (inside, String::new())))?;
                }
                if self.traces.created.remove(keys) {
                    self.splice(self.removal(&self.root.trail(keys)))?;
                }
            } else if self.node(keys).is_none() {
                self.traces.created.remove(keys);
                self.traces.spread.remove(keys);
            }
        }
        let length = self.traces.unterminate(self.text.as_bytes());
        self.text.truncate(length);
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> (Vec<u8>, Traces) {
        if self.has_byte_order_mark {
            self.text.insert_str(0, BYTE_ORDER_MARK);
        }
        (self.text.into_bytes(), self.traces)
    }
}

fn parse(format: Format, text: &str) -> Result<Node, Cause> {
    if format == Format::Toml {
        return toml::parse(text);
    }
    let root = json::parse(text, format == Format::Jsonc)?;
    Ok(root.unwrap_or_else(|| Node::new(0..0, Form::Section, Vec::new())))
}

fn nest(keys: &[String], value: &Value) -> Value {
    let wrap = |inner, key: &String| Map::from_iter([(key.clone(), inner)]).into();
    keys.iter().rev().fold(value.clone(), wrap)
}

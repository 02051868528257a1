//! A parsed JSON or TOML file, reduced to its values and where they stand in the text.

use std::ops::Range;

use serde_json::Value;

#[derive(Debug)]
pub(super) struct Node {
    /// Its key in its parent. Elements have none.
    pub(super) key: String,
    /// Where its key starts, or else where it starts itself.
    pub(super) start: usize,
    /// Its value, or for a [`Form::Section`] its header.
    pub(super) span: Range<usize>,
    pub(super) form: Form,
    pub(super) children: Vec<Node>,
}

/// How a value is written, which decides how something is added to it.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Form {
    Scalar(Value),
    /// `[a, b]`.
    List,
    /// `{a = b}`, or a JSON object.
    Map,
    /// A TOML `[header]` and the lines under it, or the lines before the first header.
    Section,
    /// TOML `[[headers]]` of one name.
    Sections,
    /// A TOML table that exists because a key or a header runs through it.
    Dotted,
    Implied,
}

impl Node {
    pub(super) fn new(span: Range<usize>, form: Form, children: Vec<Self>) -> Self {
        Self {
            key: String::new(),
            start: span.start,
            span,
            form,
            children,
        }
    }

    pub(super) fn under(mut self, key: &str, start: usize) -> Self {
        key.clone_into(&mut self.key);
        self.start = start;
        self
    }

    pub(super) fn is_array(&self) -> bool {
        matches!(self.form, Form::List | Form::Sections)
    }

    pub(super) fn is_table(&self) -> bool {
        !self.is_array() && !matches!(self.form, Form::Scalar(_))
    }

    /// This node, then the one under each of `keys` for as long as there is one.
    /// Of two equal keys in JSON, the last counts.
    pub(super) fn trail(&self, keys: &[String]) -> Vec<&Self> {
        let mut keys = keys.iter();
        std::iter::successors(Some(self), |node| {
            let key = keys.next().filter(|_| node.is_table())?;
            node.children.iter().rfind(|child| child.key == *key)
        })
        .collect()
    }

    /// The children that are written directly in it, with dotted keys followed to their ends.
    pub(super) fn items(&self) -> Vec<&Self> {
        let mut items = Vec::new();
        for child in &self.children {
            match child.form {
                Form::Dotted => items.extend(child.items()),
                Form::Scalar(_) | Form::List | Form::Map => items.push(child),
                Form::Section | Form::Sections | Form::Implied => {}
            }
        }
        items.sort_by_key(|item| item.span.end);
        items
    }

    pub(super) fn value(&self) -> Value {
        let children = self.children.iter();
        match &self.form {
            Form::Scalar(value) => value.clone(),
            Form::List | Form::Sections => children.map(Self::value).collect(),
            _ => children.map(|child| (&child.key, child.value())).collect(),
        }
    }

    /// Whether it has all of `marks`, in as many strings. One string is not enough for two marks,
    /// because a path can contain any word.
    pub(super) fn bears(&self, marks: &[String]) -> bool {
        let mut strings = self.strings();
        strings.retain(|string| marks.iter().any(|mark| string.contains(mark)));
        let is_found = |mark: &String| strings.iter().any(|string| string.contains(mark));
        !marks.is_empty() && strings.len() >= marks.len() && marks.iter().all(is_found)
    }

    fn strings(&self) -> Vec<&str> {
        match &self.form {
            Form::Scalar(value) => Vec::from_iter(value.as_str()),
            _ => self.children.iter().flat_map(Self::strings).collect(),
        }
    }
}

/// A number by its value, so that `5` is still found after some tool has written it as `5.0`.
pub(super) fn number(text: &str) -> Value {
    let whole = text.strip_suffix(".0").unwrap_or(text);
    whole.parse().map_or(Value::Null, Value::Number)
}

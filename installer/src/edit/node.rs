//! Defines the tree that both JSON and TOML are parsed into. It holds each value and its place in the text.

use std::ops::Range;

use serde_json::Value;

#[derive(Debug)]
pub(super) struct Node {
    /// The key is empty for an array element and for the root.
    pub(super) key: String,
    /// The key starts at this offset, or the value does if there is no key.
    pub(super) start: usize,
    /// This range covers the value, or only the header of a [`Form::Section`].
    pub(super) span: Range<usize>,
    pub(super) form: Form,
    pub(super) children: Vec<Node>,
}

/// How a value is written, which decides how something is added to it.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Form {
    Scalar(Value),
    /// It is written as `[a, b]`.
    InlineArray,
    /// It is a JSON object, or a TOML table written as `{a = b}`.
    InlineTable,
    /// It is a TOML `[header]` with the lines under it, or the lines before the first header.
    Section,
    /// It is a TOML array written as repeated `[[header]]` sections.
    SectionArray,
    /// It is a TOML table that only a dotted key mentions, like `a` in `a.b = 1`.
    Dotted,
    /// It is a TOML table that only a longer header mentions, like `a` in `[a.b]`.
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

    pub(super) fn scalar(span: Range<usize>, value: impl Into<Value>) -> Self {
        Self::new(span, Form::Scalar(value.into()), Vec::new())
    }

    pub(super) fn with_key(mut self, key: &str, start: usize) -> Self {
        key.clone_into(&mut self.key);
        self.start = start;
        self
    }

    pub(super) fn is_array(&self) -> bool {
        matches!(self.form, Form::InlineArray | Form::SectionArray)
    }

    pub(super) fn is_table(&self) -> bool {
        !self.is_array() && !matches!(self.form, Form::Scalar(_))
    }

    /// Follows `keys` as far as they exist. Returns the node reached, and the number of keys followed.
    pub(super) fn descend(&self, keys: &[String]) -> (&Self, usize) {
        let mut node = self;
        for (depth, key) in keys.iter().enumerate() {
            // If JSON repeats a key, programs that read it use the last value, so this does too.
            match node.children.iter().rfind(|child| child.key == *key) {
                Some(child) if node.is_table() => node = child,
                _ => return (node, depth),
            }
        }
        (node, keys.len())
    }

    /// Returns this node and every node that [`Self::descend`] passes, outermost first.
    pub(super) fn nodes_along(&self, keys: &[String]) -> Vec<&Self> {
        let depths = 0..=self.descend(keys).1;
        depths.map(|depth| self.descend(&keys[..depth]).0).collect()
    }

    /// Returns the values written directly in this node, in text order, including dotted keys' values.
    pub(super) fn items(&self) -> Vec<&Self> {
        let mut items = Vec::new();
        for child in &self.children {
            match child.form {
                Form::Dotted => items.extend(child.items()),
                Form::Scalar(_) | Form::InlineArray | Form::InlineTable => items.push(child),
                Form::Section | Form::SectionArray | Form::Implied => {}
            }
        }
        items.sort_by_key(|item| item.span.end);
        items
    }

    pub(super) fn value(&self) -> Value {
        let children = self.children.iter();
        match &self.form {
            Form::Scalar(value) => value.clone(),
            Form::InlineArray | Form::SectionArray => children.map(Self::value).collect(),
            _ => children.map(|child| (&child.key, child.value())).collect(),
        }
    }

    /// Returns whether this node's strings contain all of `marks`, the texts that identify an entry of
    /// ours even after the user has edited it. At least as many strings as there are marks must
    /// contain one, because a single string, such as a path, could contain them all by chance.
    pub(super) fn has_marks(&self, marks: &[String]) -> bool {
        let mut strings = self.strings();
        strings.retain(|string| marks.iter().any(|mark| string.contains(mark)));
        let mut wanted = marks.iter();
        let has_all = wanted.all(|mark| strings.iter().any(|string| string.contains(mark)));
        !marks.is_empty() && has_all && strings.len() >= marks.len()
    }

    fn strings(&self) -> Vec<&str> {
        match &self.form {
            Form::Scalar(value) => Vec::from_iter(value.as_str()),
            _ => self.children.iter().flat_map(Self::strings).collect(),
        }
    }
}

/// Parses a number so that `5` matches if rewritten as `5.0`. One that JSON lacks, like `inf`, is null.
pub(super) fn number(text: &str) -> Value {
    let whole = text.strip_suffix(".0").unwrap_or(text);
    whole.parse().map_or(Value::Null, Value::Number)
}

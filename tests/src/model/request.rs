//! This module turns a request to the model into text, whatever the wire format.

use serde_json::Value;

use super::wire::Wire;

/// This is one request for the model's next step.
#[derive(Debug, Clone)]
pub struct Request {
    items: Vec<Value>,
}

impl Request {
    pub(super) fn new(wire: Wire, mut body: Value) -> Self {
        let items = serde_json::from_value(body[wire.history_key()].take()).unwrap();
        Self { items }
    }

    /// Returns the whole conversation so far.
    pub fn text(&self) -> String {
        flatten(&self.items)
    }

    /// Returns what was added since the model last spoke: prompts, tool results and hook context.
    pub fn news(&self) -> String {
        let is_models = |item: &Value| {
            matches!(item["role"].as_str(), Some("assistant" | "model"))
                || item["type"]
                    .as_str()
                    .is_some_and(|kind| kind.ends_with("_call"))
        };
        flatten(self.items.rsplit(is_models).next().unwrap_or_default())
    }

    /// Returns the arguments in the newest owner line, which an agent appends to a command.
    pub fn owner_arguments(&self) -> Option<String> {
        let line = regex::Regex::new(r"ACC CLI \(append\): (--session session_[^\n<]+)").unwrap();
        let text = self.text();
        Some(line.captures_iter(&text).last()?[1].to_owned())
    }
}

fn flatten(items: &[Value]) -> String {
    fn collect<'a>(value: &'a Value, strings: &mut Vec<&'a str>) {
        match value {
            Value::String(text) => strings.push(text),
            Value::Array(items) => items.iter().for_each(|item| collect(item, strings)),
            Value::Object(fields) => fields.values().for_each(|field| collect(field, strings)),
            _ => {}
        }
    }
    let mut strings = Vec::new();
    for item in items {
        collect(item, &mut strings);
    }
    strings.join("\n")
}

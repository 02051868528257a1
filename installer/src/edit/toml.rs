//! Parses TOML into a [`Node`] tree, and writes new values as TOML text. `toml_edit` only parses:
//! printing through it would change line ends, drop a byte-order mark and regroup dotted keys.

use serde_json::Value;
use toml_edit::{Document, Item, Key, Table, TableLike};

use super::node::{Form, Node, number};
use crate::Cause;

pub(super) fn parse(text: &str) -> Result<Node, Cause> {
    match Document::parse(text) {
        Ok(document) => Ok(Node::new(0..0, Form::Section, members(document.as_table()))),
        Err(error) => {
            let offset = error.span().map_or(0, |span| span.start);
            Err(Cause::syntax(text, offset, error.message()))
        }
    }
}

fn members(table: &dyn TableLike) -> Vec<Node> {
    let items = table.iter();
    let members = items.filter_map(|(name, item)| member(table.key(name)?, item));
    members.collect()
}

fn member(key: &Key, item: &Item) -> Option<Node> {
    let node = match item {
        Item::None => return None,
        Item::Value(value) => inline(value),
        Item::Table(table) => section(table),
        Item::ArrayOfTables(tables) => {
            let sections = tables.iter().map(section).collect();
            Node::new(tables.span().unwrap_or(0..0), Form::SectionArray, sections)
        }
    };
    Some(node.with_key(key.get(), key.span()?.start))
}

fn section(table: &Table) -> Node {
    let form = match (table.is_dotted(), table.is_implicit()) {
        (true, _) => Form::Dotted,
        (_, true) => Form::Implied,
        _ => Form::Section,
    };
    Node::new(table.span().unwrap_or(0..0), form, members(table))
}

fn inline(value: &toml_edit::Value) -> Node {
    use toml_edit::Value as Toml;
    let span = value.span().unwrap_or(0..0);
    match value {
        Toml::InlineTable(table) if table.is_dotted() => {
            Node::new(span, Form::Dotted, members(table))
        }
        Toml::InlineTable(table) => Node::new(span, Form::InlineTable, members(table)),
        Toml::Array(list) => Node::new(span, Form::InlineArray, list.iter().map(inline).collect()),
        Toml::String(string) => Node::scalar(span, string.value().as_str()),
        Toml::Integer(integer) => Node::scalar(span, *integer.value()),
        Toml::Float(float) => Node::scalar(span, number(&float.value().to_string())),
        Toml::Boolean(boolean) => Node::scalar(span, *boolean.value()),
        Toml::Datetime(time) => Node::scalar(span, time.value().to_string()),
    }
}

/// Joins keys with dots and quotes them where needed, as in `a."b c"`.
pub(super) fn dotted(keys: &[String]) -> String {
    let keys: Vec<_> = keys.iter().map(|key| Key::new(key).to_string()).collect();
    keys.join(".")
}

/// Writes `value` on one line, or `a.b = value` if there are keys.
pub(super) fn item(keys: &[String], value: &Value) -> String {
    let text = match value {
        Value::Array(elements) => {
            let elements: Vec<_> = elements.iter().map(|element| item(&[], element)).collect();
            format!("[{}]", elements.join(", "))
        }
        Value::Object(_) => format!("{{{}}}", pairs(value).join(", ")),
        // TOML writes these as JSON does, except that the DEL character must be escaped.
        scalar => scalar.to_string().replace('\u{7f}', "\\u007f"),
    };
    match keys {
        [] => text,
        keys => format!("{} = {text}", dotted(keys)),
    }
}

/// Writes `key = value` for each member of `table`.
pub(super) fn pairs(table: &Value) -> Vec<String> {
    let members = table.as_object().into_iter().flatten();
    let pairs = members.map(|(key, value)| item(std::slice::from_ref(key), value));
    pairs.collect()
}

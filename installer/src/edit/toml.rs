//! Reading and spelling TOML. `toml_edit` only parses here: printing a document through it would
//! change line ends, drop a byte-order mark and regroup dotted keys.

use serde_json::Value;
use toml_edit::{Document, Item, Key, Table, TableLike};

use super::node::{Form, Node, number};
use crate::Cause;

pub(super) fn parse(text: &str) -> Result<Node, Cause> {
    match Document::parse(text) {
        Ok(document) => Ok(Node::new(0..0, Form::Section, members(document.as_table()))),
        Err(error) => {
            let offset = error.span().unwrap_or_default().start;
            Err(Cause::syntax(text, offset, error.message()))
        }
    }
}

fn members(table: &dyn TableLike) -> Vec<Node> {
    let member = |(name, item): (&str, &Item)| {
        let node = match item {
            Item::None => return None,
            Item::Value(value) => inline(value),
            Item::Table(table) => section(table),
            Item::ArrayOfTables(tables) => {
                let span = tables.span().unwrap_or_default();
                Node::new(span, Form::Sections, tables.iter().map(section).collect())
            }
        };
        Some(node.under(name, table.key(name)?.span()?.start))
    };
    table.iter().filter_map(member).collect()
}

fn section(table: &Table) -> Node {
    let form = match (table.is_dotted(), table.is_implicit()) {
        (true, _) => Form::Dotted,
        (_, true) => Form::Implied,
        _ => Form::Section,
    };
    Node::new(table.span().unwrap_or_default(), form, members(table))
}

fn inline(value: &toml_edit::Value) -> Node {
    use toml_edit::Value as Toml;
    let scalar = |value| (Form::Scalar(value), Vec::new());
    let (form, children) = match value {
        Toml::InlineTable(table) if table.is_dotted() => (Form::Dotted, members(table)),
        Toml::InlineTable(table) => (Form::Map, members(table)),
        Toml::Array(array) => (Form::List, array.iter().map(inline).collect()),
        Toml::String(string) => scalar(string.value().as_str().into()),
        Toml::Integer(integer) => scalar((*integer.value()).into()),
        Toml::Float(float) => scalar(number(&float.value().to_string())),
        Toml::Boolean(boolean) => scalar((*boolean.value()).into()),
        Toml::Datetime(time) => scalar(time.value().to_string().into()),
    };
    Node::new(value.span().unwrap_or_default(), form, children)
}

/// `a."b c"`.
pub(super) fn dotted(keys: &[String]) -> String {
    let spell = |key: &String| Key::new(key).display_repr().into_owned();
    keys.iter().map(spell).collect::<Vec<_>>().join(".")
}

/// An element, or with keys `a.b = value`, on one line.
pub(super) fn item(keys: &[String], value: &Value) -> String {
    let spelled = match value {
        Value::Array(elements) => {
            let elements: Vec<_> = elements.iter().map(|element| item(&[], element)).collect();
            format!("[{}]", elements.join(", "))
        }
        Value::Object(_) => format!("{{{}}}", pairs(value).join(", ")),
        // TOML spells these as JSON does, except that it has no raw DEL.
        scalar => scalar.to_string().replace('\u{7f}', "\\u007f"),
    };
    match keys {
        [] => spelled,
        keys => format!("{} = {spelled}", dotted(keys)),
    }
}

/// `key = value` for each member of `table`.
pub(super) fn pairs(table: &Value) -> Vec<String> {
    let members = table.as_object().into_iter().flatten();
    members
        .map(|(key, value)| item(std::slice::from_ref(key), value))
        .collect()
}

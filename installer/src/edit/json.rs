//! Parses JSON into a [`Node`] tree, and writes new values as JSON text.

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::node::{Form, Node, number};
use crate::{Cause, Format};

/// Parses `text`, and returns `None` if it is blank.
pub(super) fn parse(text: &str, format: Format) -> Result<Option<Node>, Cause> {
    // By default the parser accepts much that the program which owns the file would reject.
    let options = ParseOptions {
        allow_comments: format != Format::Json,
        allow_trailing_commas: format == Format::Jsonc,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    match jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options) {
        Ok(parsed) => Ok(parsed.value.as_ref().map(node)),
        Err(error) => {
            let reason = error.kind().to_string().to_lowercase();
            Err(Cause::syntax(text, error.range().start, reason))
        }
    }
}

fn node(value: &ast::Value) -> Node {
    let span = value.start()..value.end();
    match value {
        ast::Value::Object(object) => {
            let members = object.properties.iter().map(member).collect();
            Node::new(span, Form::InlineTable, members)
        }
        ast::Value::Array(array) => {
            let elements = array.elements.iter().map(node).collect();
            Node::new(span, Form::InlineArray, elements)
        }
        ast::Value::StringLit(string) => Node::scalar(span, string.value.as_ref()),
        ast::Value::NumberLit(literal) => Node::scalar(span, number(literal.value)),
        ast::Value::BooleanLit(boolean) => Node::scalar(span, boolean.value),
        ast::Value::NullKeyword(_) => Node::scalar(span, Value::Null),
    }
}

fn member(property: &ast::ObjectProp) -> Node {
    node(&property.value).with_key(property.name.as_str(), property.name.start())
}

/// Writes `value`, or `"key": value`. It takes one line unless a `unit` of indentation is given.
pub(super) fn item(key: Option<&str>, value: &Value, unit: Option<&str>) -> String {
    let mut text = value.to_string();
    if let Some(unit) = unit {
        let formatter = PrettyFormatter::with_indent(unit.as_bytes());
        let mut serializer = Serializer::with_formatter(Vec::new(), formatter);
        value.serialize(&mut serializer).expect("a value is JSON");
        text = String::from_utf8_lossy(&serializer.into_inner()).into_owned();
    }
    match key {
        Some(key) => format!("{}: {text}", Value::from(key)),
        None => text,
    }
}

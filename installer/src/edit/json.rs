//! Reading and spelling JSON.

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::node::{Form, Node, number};
use crate::Cause;

/// The value in `text`, unless it is blank.
pub(super) fn parse(text: &str, has_comments: bool) -> Result<Option<Node>, Cause> {
    // By default the parser takes much that no client does.
    let options = ParseOptions {
        allow_comments: has_comments,
        allow_trailing_commas: has_comments,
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
    let scalar = |value| (Form::Scalar(value), Vec::new());
    let (form, children) = match value {
        ast::Value::Object(object) => {
            let member = |member: &ast::ObjectProp| {
                node(&member.value).under(member.name.as_str(), member.name.start())
            };
            (Form::Map, object.properties.iter().map(member).collect())
        }
        ast::Value::Array(array) => (Form::List, array.elements.iter().map(node).collect()),
        ast::Value::StringLit(string) => scalar(string.value.as_ref().into()),
        ast::Value::NumberLit(literal) => scalar(number(literal.value)),
        ast::Value::BooleanLit(boolean) => scalar(boolean.value.into()),
        ast::Value::NullKeyword(_) => scalar(Value::Null),
    };
    Node::new(value.start()..value.end(), form, children)
}

/// An element, or with a key a member: on one line, or indented by `unit`.
pub(super) fn item(key: Option<&str>, value: &Value, unit: Option<&str>) -> String {
    let spelled = unit.map_or_else(
        || value.to_string(),
        |unit| {
            let mut bytes = Vec::new();
            let formatter = PrettyFormatter::with_indent(unit.as_bytes());
            let written = value.serialize(&mut Serializer::with_formatter(&mut bytes, formatter));
            written.expect("a value is JSON already");
            String::from_utf8_lossy(&bytes).into_owned()
        },
    );
    match key {
        Some(key) => format!("{}: {spelled}", Value::from(key)),
        None => spelled,
    }
}

//! The eleven tools. Each is one struct, from which both its schema and its parser are derived.

mod look;
mod talk;
mod work;

use std::borrow::Cow;

use acc_core::Error;
use acc_core::id::Credentials;
use acc_core::vocabulary::Word;
use acc_core::{Coordinator, Host};
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::server::Service;

/// The arguments of one tool. Their doc comments are what a model reads.
trait Arguments: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const IS_READ_ONLY: bool = false;

    /// Refuses combinations that the schema cannot.
    fn check(&self) -> Result<(), &'static str> {
        Ok(())
    }

    fn call(
        &self,
        coordinator: &mut Coordinator<'_>,
        credentials: &Credentials,
    ) -> acc_core::Result<Value>;
}

pub(super) struct Tool<S> {
    pub(super) name: &'static str,
    is_read_only: bool,
    schema: fn(SchemaGenerator) -> Schema,
    call: fn(&S, &Host<'_>, JsonObject) -> Result<Value, Error>,
}

pub(super) fn all<S: Service>() -> [Tool<S>; 11] {
    [
        Tool::of::<look::Status>(),
        Tool::of::<look::Catchup>(),
        Tool::of::<work::Work>(),
        Tool::of::<work::Claim>(),
        Tool::of::<work::Release>(),
        Tool::of::<talk::Message>(),
        Tool::of::<talk::Inbox>(),
        Tool::of::<talk::Reply>(),
        Tool::of::<talk::Request>(),
        Tool::of::<talk::Ack>(),
        Tool::of::<work::Finish>(),
    ]
}

impl<S: Service> Tool<S> {
    fn of<A: Arguments>() -> Self {
        Self {
            name: A::NAME,
            is_read_only: A::IS_READ_ONLY,
            schema: SchemaGenerator::into_root_schema_for::<A>,
            call: |service, host, arguments| {
                let arguments: A = serde_json::from_value(arguments.into())
                    .map_err(|error| Error::usage(error.to_string()))?;
                arguments.check().map_err(Error::usage)?;
                service.as_owner(host, |coordinator, credentials| {
                    arguments.call(coordinator, credentials)
                })
            },
        }
    }

    pub(super) fn call(
        &self,
        service: &S,
        host: &Host<'_>,
        arguments: JsonObject,
    ) -> Result<Value, Error> {
        (self.call)(service, host, arguments)
    }

    pub(super) fn describe(&self) -> rmcp::model::Tool {
        let settings = schemars::generate::SchemaSettings::default()
            .with_transform(RecursiveTransform(simplify));
        let mut schema = std::mem::take((self.schema)(settings.into_generator()).ensure_object());
        let description = schema
            .shift_remove("description")
            .and_then(|text| Some(text.as_str()?.replace('\n', " ")));
        schema.retain(|key, _| key != "title" && key != "$schema");
        schema
            .entry("properties")
            .or_insert_with(|| JsonObject::new().into());
        let hints = ToolAnnotations::new()
            .read_only(self.is_read_only)
            .destructive(false)
            .open_world(false);
        rmcp::model::Tool::new(self.name, description.unwrap_or_default(), schema)
            .with_annotations(hints)
    }
}

/// Some model APIs refuse a list of types or an unknown format, and leaving a field out already means null.
fn simplify(schema: &mut Schema) {
    schema.remove("format");
    if let Some(kinds @ Value::Array(_)) = schema.get_mut("type") {
        *kinds = kinds[0].take();
    }
    if let Some(Value::Array(words)) = schema.get_mut("enum") {
        words.retain(|word| !word.is_null());
    }
}

/// One of a closed set of words.
#[derive(Clone, Copy, Deserialize)]
struct Choice<W>(W);

fn chosen<W>(choice: Option<Choice<W>>) -> Option<W> {
    choice.map(|Choice(word)| word)
}

impl<W: Word> JsonSchema for Choice<W> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<W>().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "enum": W::spellings()})
    }
}

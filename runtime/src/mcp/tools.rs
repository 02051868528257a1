//! The MCP tools. Each is one of core's operations, whose struct gives its arguments and their schema.

use acc_core::id::{ClaimId, Credentials};
use acc_core::operations::{AckArgs, Released, StatusArgs, Viewer};
use acc_core::{Coordinator, Error, Host, Result};
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::role::Role;
use super::stdio::to_value;

/// Parses a tool's arguments, and runs its operation as the server's session.
type Call = dyn Fn(JsonObject, &Role, &Host<'_>) -> Result<Value> + Send;

pub(super) struct Tool {
    pub(super) name: &'static str,
    pub(super) call: Box<Call>,
    schema: fn(SchemaGenerator) -> Schema,
}

pub(super) fn all() -> [Tool; 11] {
    [
        Tool::new("acc_status", |core, caller, args: &StatusArgs| {
            core.status(&args.viewer(Viewer::Owner(caller.clone())), args.all)
        }),
        Tool::new("acc_sync", |core, caller, args| {
            core.sync(&Viewer::Owner(caller.clone()), args)
        }),
        Tool::new("acc_work", |core, caller, args| core.work(caller, args)),
        Tool::new("acc_claim", |core, caller, args| core.claim(caller, args)),
        Tool::new("acc_release", |core, caller, args| {
            Ok(match core.release(caller, args)? {
                Released::One(id) => ReleaseResult::One(id),
                all @ Released::All(_) => ReleaseResult::All(all),
            })
        }),
        Tool::new("acc_message", |core, caller, args| core.send(caller, args)),
        Tool::new("acc_inbox", |core, caller, args| core.inbox(caller, args)),
        Tool::new("acc_reply", |core, caller, args| core.reply(caller, args)),
        Tool::new("acc_request", |core, caller, args| {
            core.request(caller, args)
        }),
        Tool::new("acc_ack", |core, caller, args: &AckArgs| {
            core.acknowledge(caller, &args.message_id)
        }),
        Tool::new("acc_finish", |core, caller, args| core.finish(caller, args)),
    ]
}

/// The result of `acc_release`. It differs from the command's in the key that names a single claim.
#[derive(Serialize)]
enum ReleaseResult {
    #[serde(rename = "released")]
    One(ClaimId),
    #[serde(untagged)]
    All(Released),
}

impl Tool {
    fn new<A, R>(
        name: &'static str,
        operation: fn(&mut Coordinator<'_>, &Credentials, &A) -> Result<R>,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + Send + 'static,
        R: Serialize + 'static,
    {
        let call = Box::new(move |arguments: JsonObject, role: &Role, host: &Host<'_>| {
            let parsed = serde_json::from_value(arguments.into());
            let args = parsed.map_err(|error| Error::usage(error.to_string()))?;
            let result = role.call(host, |core, caller| operation(core, caller, &args))?;
            Ok(to_value(result))
        });
        let schema = SchemaGenerator::into_root_schema_for::<A>;
        Self { name, call, schema }
    }

    /// Returns the entry for the server's list of tools.
    pub(super) fn describe(&self) -> rmcp::model::Tool {
        let mut settings = SchemaSettings::default().with_transform(RecursiveTransform(simplify));
        settings.inline_subschemas = true;
        let mut schema = std::mem::take((self.schema)(settings.into_generator()).ensure_object());
        let description = match schema.shift_remove("description") {
            Some(Value::String(text)) => text.replace("\n\n", ". "),
            _ => String::new(),
        };
        schema.retain(|key, _| key != "title" && key != "$schema");
        let hints = ToolAnnotations::new()
            .read_only(matches!(self.name, "acc_status" | "acc_sync"))
            .destructive(false)
            .open_world(false);
        rmcp::model::Tool::new(self.name, description, schema).with_annotations(hints)
    }
}

/// Some model APIs refuse a list of types or an unknown format. Leaving a field out already means
/// null or its default, so the schema need not say either.
fn simplify(schema: &mut Schema) {
    schema.remove("format");
    schema.remove("default");
    if let Some(kinds @ Value::Array(_)) = schema.get_mut("type") {
        *kinds = kinds[0].take();
    }
    if let Some(Value::Array(words)) = schema.get_mut("enum") {
        words.retain(|word| !word.is_null());
    }
}

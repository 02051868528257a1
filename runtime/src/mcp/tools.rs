//! The MCP tools. Each is one of core's operations, whose struct gives its arguments and their schema.

use acc_core::id::{ClaimId, Credentials};
use acc_core::operations::{AckArgs, ReleaseArgs, Released, StatusArgs, SyncArgs, Viewer};
use acc_core::{Coordinator, Error, Result};
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A call whose arguments have been parsed. It can be made again if the server's session has ended.
pub(super) type ToolCall = Box<dyn Fn(&mut Coordinator<'_>, &Credentials) -> Result<Value> + Send>;

pub(super) struct Tool {
    pub(super) name: &'static str,
    is_read_only: bool,
    schema: fn(SchemaGenerator) -> Schema,
    parse: Box<dyn Fn(JsonObject) -> Result<ToolCall>>,
}

pub(super) fn all() -> [Tool; 11] {
    [
        Tool::new("acc_status", status).read_only(),
        Tool::new("acc_sync", sync).read_only(),
        Tool::new("acc_work", |core, caller, args| core.work(caller, args)),
        Tool::new("acc_claim", |core, caller, args| core.claim(caller, args)),
        Tool::new("acc_release", release),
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

fn status(
    core: &mut Coordinator<'_>,
    caller: &Credentials,
    args: &StatusArgs,
) -> Result<acc_core::rules::Status> {
    core.status(&args.viewer(Viewer::Owner(caller.clone())), args.all)
}

fn sync(
    core: &mut Coordinator<'_>,
    caller: &Credentials,
    args: &SyncArgs,
) -> Result<acc_core::rules::Synced> {
    core.sync(&Viewer::Owner(caller.clone()), args)
}

/// The result of `acc_release`. It differs from the command's in the key that names a single claim.
#[derive(Serialize)]
enum ReleaseResult {
    #[serde(rename = "released")]
    One(ClaimId),
    #[serde(untagged)]
    All(Released),
}

fn release(
    core: &mut Coordinator<'_>,
    caller: &Credentials,
    args: &ReleaseArgs,
) -> Result<ReleaseResult> {
    Ok(match core.release(caller, args)? {
        Released::One(id) => ReleaseResult::One(id),
        all @ Released::All(_) => ReleaseResult::All(all),
    })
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
        Self {
            name,
            is_read_only: false,
            schema: SchemaGenerator::into_root_schema_for::<A>,
            parse: Box::new(
                move |arguments| match serde_json::from_value(arguments.into()) {
                    Ok(args) => Ok(Box::new(move |core, caller| {
                        operation(core, caller, &args).map(to_value)
                    })),
                    Err(error) => Err(Error::usage(error.to_string())),
                },
            ),
        }
    }

    fn read_only(mut self) -> Self {
        self.is_read_only = true;
        self
    }

    pub(super) fn parse(&self, arguments: JsonObject) -> Result<ToolCall> {
        (self.parse)(arguments)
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
            .read_only(self.is_read_only)
            .destructive(false)
            .open_world(false);
        rmcp::model::Tool::new(self.name, description, schema).with_annotations(hints)
    }
}

/// Converts a result into the form in which the MCP library carries it.
pub(super) fn to_value(result: impl Serialize) -> Value {
    serde_json::to_value(result).expect("results hold only what JSON can")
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

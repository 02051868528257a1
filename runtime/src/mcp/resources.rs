//! The three MCP resources. A client may show one to its model unasked, so peers' text in them is
//! escaped and labelled as untrusted, and reading one marks no message as read.

use acc_core::operations::InboxArgs;
use acc_core::records::UNTRUSTED;
use acc_core::{Host, Result, escape, text};
use rmcp::ErrorData;
use rmcp::model::{ReadResourceResult, Resource, ResourceContents};
use serde_json::Value;

use super::role::{Role, call_as, workspace};
use super::tools::to_value;

const MIME_TYPE: &str = "application/json";

pub(super) fn list() -> Vec<Resource> {
    let mut resources = Vec::new();
    for (name, description) in [
        (
            "snapshot",
            "The workspace's records, with its newest messages",
        ),
        ("roster", "Every session and its presence"),
        ("inbox", "The first page of your inbox, without bodies"),
    ] {
        let resource = Resource::new(format!("acc://{name}"), name).with_description(description);
        resources.push(resource.with_mime_type(MIME_TYPE));
    }
    resources
}

pub(super) fn read(
    uri: &str,
    role: &dyn Role,
    host: &Host<'_>,
) -> Result<ReadResourceResult, ErrorData> {
    let mut data = match load(uri, role, host) {
        Ok(Some(data)) => data,
        Ok(None) => {
            return Err(ErrorData::resource_not_found(
                format!("there is no resource `{uri}`"),
                None,
            ));
        }
        Err(error) => return Err(ErrorData::internal_error(error.sentence(), None)),
    };
    mark_untrusted(&mut data);
    let contents = ResourceContents::text(escape::json(&format!("{data:#}")), uri);
    Ok(ReadResourceResult::new(vec![
        contents.with_mime_type(MIME_TYPE),
    ]))
}

fn load(uri: &str, role: &dyn Role, host: &Host<'_>) -> Result<Option<Value>> {
    Ok(Some(match uri {
        "acc://snapshot" => to_value(host.open(workspace(host)?).snapshot()?),
        "acc://roster" => to_value(host.open(workspace(host)?).roster()?),
        "acc://inbox" => to_value(call_as(role, host, |core, caller| {
            core.inbox(caller, &InboxArgs::default())
        })?),
        _ => return Ok(None),
    }))
}

/// Escapes the control characters in every string, and labels every message.
fn mark_untrusted(value: &mut Value) {
    match value {
        Value::String(words) => *words = text::visible(words).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(mark_untrusted),
        Value::Object(fields) => {
            fields.values_mut().for_each(mark_untrusted);
            if fields.contains_key("subject") {
                fields.insert("trust".to_owned(), UNTRUSTED.into());
            }
        }
        _ => {}
    }
}

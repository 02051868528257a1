//! The three MCP resources. A client may show one to its model unasked, so peers' text in them is
//! escaped and labelled as untrusted, and reading one marks no message as read.

use acc_core::operations::InboxArgs;
use acc_core::records::UNTRUSTED;
use acc_core::{Host, Result, escape, text};
use rmcp::ErrorData;
use rmcp::model::{ReadResourceResult, Resource, ResourceContents};
use serde_json::Value;

use super::role::{Role, workspace};
use super::stdio::to_value;

const MIME_TYPE: &str = "application/json";

pub(super) fn list() -> Vec<Resource> {
    let resource = |name: &str, description: &str| {
        let resource = Resource::new(format!("acc://{name}"), name).with_mime_type(MIME_TYPE);
        resource.with_description(description)
    };
    vec![
        resource(
            "snapshot",
            "The workspace's records, with its newest messages",
        ),
        resource("roster", "Every session and its presence"),
        resource("inbox", "The first page of your inbox, without bodies"),
    ]
}

pub(super) fn read(
    uri: &str,
    role: &Role,
    host: &Host<'_>,
) -> Result<ReadResourceResult, ErrorData> {
    let mut data = match load(uri, role, host) {
        Ok(Some(data)) => data,
        Ok(None) => {
            let cause = format!("there is no resource `{uri}`");
            return Err(ErrorData::resource_not_found(cause, None));
        }
        Err(error) => return Err(ErrorData::internal_error(error.sentence(), None)),
    };
    mark_untrusted(&mut data);
    let contents = ResourceContents::text(escape::json(&format!("{data:#}")), uri);
    let contents = contents.with_mime_type(MIME_TYPE);
    Ok(ReadResourceResult::new(vec![contents]))
}

fn load(uri: &str, role: &Role, host: &Host<'_>) -> Result<Option<Value>> {
    Ok(Some(match uri {
        "acc://snapshot" => to_value(host.open(workspace(host)?).snapshot()?),
        "acc://roster" => to_value(host.open(workspace(host)?).roster()?),
        "acc://inbox" => to_value(role.call(host, |core, caller| {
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

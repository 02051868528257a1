//! The three resources. A client may put one in front of its model unasked, so peer text in them
//! is escaped and labelled, and reading one moves no receipt.

use acc_core::Error;
use acc_core::Host;
use acc_core::escape;
use acc_core::records::UNTRUSTED;
use acc_core::requests::Paging;
use acc_core::text;
use rmcp::ErrorData;
use rmcp::model::{ReadResourceResult, Resource, ResourceContents};
use serde_json::Value;

use super::server::Service;
use crate::printer::json;

const MIME_TYPE: &str = "application/json";
const SNAPSHOT: &str = "acc://snapshot";
const ROSTER: &str = "acc://roster";
const INBOX: &str = "acc://inbox";

pub(super) fn list() -> Vec<Resource> {
    let resources = [
        (
            SNAPSHOT,
            "snapshot",
            "The workspace's records, with its newest messages",
        ),
        (ROSTER, "roster", "Every session and its presence"),
        (
            INBOX,
            "inbox",
            "The first page of your inbox, without bodies",
        ),
    ];
    resources
        .map(|(uri, name, description)| {
            Resource::new(uri, name)
                .with_description(description)
                .with_mime_type(MIME_TYPE)
        })
        .into()
}

pub(super) fn read(
    uri: &str,
    service: &impl Service,
    host: &Host<'_>,
) -> Result<ReadResourceResult, ErrorData> {
    let here = || super::workspace(host).map(|workspace| host.open(workspace));
    let data = match uri {
        SNAPSHOT => here()
            .and_then(|mut here| here.snapshot())
            .map(json)
            .map_err(Error::from),
        ROSTER => here()
            .and_then(|mut here| here.roster())
            .map(json)
            .map_err(Error::from),
        INBOX => service
            .as_owner(host, |coordinator, credentials| {
                coordinator.inbox(credentials, &Paging::default())
            })
            .map(json),
        _ => {
            return Err(ErrorData::resource_not_found(
                format!("there is no resource `{uri}`"),
                None,
            ));
        }
    };
    let mut data = data.map_err(|failure| ErrorData::internal_error(failure.sentence(), None))?;
    distrust(&mut data);
    Ok(ReadResourceResult::new(vec![
        ResourceContents::text(escape::json(&format!("{data:#}")), uri).with_mime_type(MIME_TYPE),
    ]))
}

fn distrust(value: &mut Value) {
    match value {
        Value::String(words) => *words = text::visible(words).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(distrust),
        Value::Object(fields) => {
            fields.values_mut().for_each(distrust);
            if fields.contains_key("subject") {
                fields.insert("trust".to_owned(), UNTRUSTED.into());
            }
        }
        _ => {}
    }
}

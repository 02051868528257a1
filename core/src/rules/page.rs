//! Pages of summaries, bounded both in number and in bytes.

use serde::Serialize;

use crate::id::MessageId;
use crate::store::StoreResult;
use crate::{Error, Result};

const PAGE_BYTES: usize = 12_000;
/// Room for the cursor and for what is put around the items.
const WRAPPER_BYTES: usize = 250;
/// No summary is smaller, so no more than this many can fit.
const MAX_ITEMS: usize = PAGE_BYTES / 300;

/// Some items, newest first.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    /// The items.
    pub items: Vec<T>,
    /// The last item's id, if more follow it.
    pub next_cursor: Option<MessageId>,
}

/// Which page a caller asks for.
#[derive(Debug, Clone, Default)]
pub struct Paging {
    /// The id of the last item of the page before.
    pub cursor: Option<String>,
    /// The most items on the page.
    pub limit: Option<usize>,
}

impl Paging {
    pub(super) fn limit_or(&self, default: usize) -> Result<usize> {
        match self.limit.unwrap_or(default) {
            limit @ 1..=500 => Ok(limit),
            _ => Err(Error::usage("the limit must be from 1 to 500")
                .hint("follow the cursor to get more")),
        }
    }

    /// How many candidates a page is filled from: one more than can be on it.
    pub(super) fn candidates(&self) -> Result<usize> {
        Ok(self.limit_or(20)?.min(MAX_ITEMS) + 1)
    }

    pub(super) fn unknown_cursor(&self) -> Error {
        Error::usage("the cursor is not a message of this listing")
            .hint("use the `nextCursor` of the page before, or leave it out to start again")
            .detail("cursor", &self.cursor)
    }
}

impl<T: Serialize> Page<T> {
    /// Loads candidates for as long as they fit, measured as indented JSON.
    pub(super) fn fill<C>(
        paging: &Paging,
        candidates: Vec<C>,
        load: impl Fn(C) -> StoreResult<(MessageId, T)>,
    ) -> StoreResult<Self> {
        let (available, limit) = (candidates.len(), paging.candidates()? - 1);
        let (mut items, mut last, mut bytes) = (Vec::new(), None, WRAPPER_BYTES);
        let mut buffer = Vec::new();
        for candidate in candidates.into_iter().take(limit) {
            let (id, item) = load(candidate)?;
            // Two brackets deep is the indentation that it has in the page.
            buffer.clear();
            serde_json::to_writer_pretty(&mut buffer, &[[&item]]).expect("a summary is plain JSON");
            bytes += buffer.len();
            if bytes > PAGE_BYTES && !items.is_empty() {
                break;
            }
            items.push(item);
            last = Some(id);
        }
        Ok(Self {
            next_cursor: last.filter(|_| items.len() < available),
            items,
        })
    }
}

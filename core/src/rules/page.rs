//! Splits a list of messages into pages that are limited both in number and in bytes.

use serde::Serialize;

use crate::id::MessageId;
use crate::store::StoreResult;
use crate::{Error, Result};

const MAX_PAGE_BYTES: usize = 12_000;
/// This much of a page is kept for the cursor and the JSON around the items.
const WRAPPER_BYTES: usize = 250;
/// No summary takes less than 300 bytes, so a page never has more items than this.
const MAX_ITEMS: usize = MAX_PAGE_BYTES / 300;
const DEFAULT_ITEMS: usize = 20;

/// One page of a list.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    /// The items, newest first.
    pub items: Vec<T>,
    /// The last item's id, if more follow it.
    pub next_cursor: Option<MessageId>,
}

/// Which page a caller asks for.
#[derive(Debug, Clone, Default)]
pub struct Paging {
    /// The id of the last item on the previous page.
    pub cursor: Option<String>,
    /// The largest number of items that the page may have.
    pub limit: Option<usize>,
}

impl Paging {
    /// Checks the limit and returns it, or returns `default` if the caller gave none.
    pub(crate) fn limit_or(&self, default: usize) -> Result<usize> {
        match self.limit.unwrap_or(default) {
            limit @ 1..=500 => Ok(limit),
            _ => Err(Error::usage("the limit must be from 1 to 500")
                .hint("follow the cursor to get more")),
        }
    }

    /// Returns one more than the page can hold. The extra row shows whether another page follows.
    pub(crate) fn rows_to_fetch(&self) -> Result<usize> {
        Ok(self.limit_or(DEFAULT_ITEMS)?.min(MAX_ITEMS) + 1)
    }

    /// Returns the cursor as a message id, if the caller gave one.
    pub(super) fn cursor_id(&self) -> Result<Option<MessageId>> {
        let parsed = self.cursor.as_deref().map(MessageId::parse);
        parsed.transpose().map_err(|_| self.unknown_cursor())
    }

    pub(super) fn unknown_cursor(&self) -> Error {
        Error::usage("the cursor is not a message of this listing")
            .hint("use the `nextCursor` of the page before, or leave it out to start again")
            .detail("cursor", &self.cursor)
    }
}

impl<T: Serialize> Page<T> {
    /// Loads an item for each row until the page is full. Its size is measured as indented JSON.
    pub(super) fn fill<Row>(
        paging: &Paging,
        rows: Vec<Row>,
        load: impl Fn(Row) -> StoreResult<(MessageId, T)>,
    ) -> StoreResult<Self> {
        let available = rows.len();
        let mut page = Self {
            items: Vec::new(),
            next_cursor: None,
        };
        let mut bytes = WRAPPER_BYTES;
        let mut buffer = Vec::new();
        for row in rows.into_iter().take(paging.rows_to_fetch()? - 1) {
            let (id, item) = load(row)?;
            buffer.clear();
            // The two arrays indent the item as deeply as it will be on the page.
            serde_json::to_writer_pretty(&mut buffer, &[[&item]]).expect("a summary is plain JSON");
            bytes += buffer.len();
            if bytes > MAX_PAGE_BYTES && !page.items.is_empty() {
                break;
            }
            page.items.push(item);
            page.next_cursor = Some(id);
        }
        if page.items.len() == available {
            page.next_cursor = None;
        }
        Ok(page)
    }
}

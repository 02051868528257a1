//! JSON files that carry their format. A newer format is refused by name, never guessed at.

use std::io;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, disk};

const FORMAT: u32 = 1;

#[derive(Serialize)]
struct Versioned<'a, T> {
    format: u32,
    #[serde(flatten)]
    value: &'a T,
}

#[derive(Deserialize)]
struct Header {
    format: u32,
}

pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    let contents = disk::optional(fs_err::read(path))?;
    contents.map(|bytes| decode(path, &bytes)).transpose()
}

pub(crate) fn write(path: &Path, value: &impl Serialize) -> io::Result<()> {
    disk::replace(path, &encode(value))
}

/// Decodes the contents of the file called `path`.
pub(crate) fn decode<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T, Error> {
    let unreadable = |source: serde_json::Error| Error::Unreadable {
        path: path.to_owned(),
        source: source.into(),
    };
    let Header { format } = serde_json::from_slice(bytes).map_err(unreadable)?;
    if format > FORMAT {
        return Err(Error::NewerFormat {
            path: path.to_owned(),
            found: format,
            known: FORMAT,
        });
    }
    serde_json::from_slice(bytes).map_err(unreadable)
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    let versioned = Versioned {
        format: FORMAT,
        value,
    };
    let mut bytes = serde_json::to_vec_pretty(&versioned).expect("records hold only what JSON can");
    bytes.push(b'\n');
    bytes
}

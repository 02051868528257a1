//! JSON files that say which format they have, so that an older program refuses a newer file
//! instead of misreading it.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::files;

/// The format that a program writes for one kind of record. It also reads every lower number.
#[derive(Debug, Clone, Copy)]
pub struct Format {
    key: &'static str,
    number: u32,
}

/// Why a record could not be read.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("cannot read `{}`", path.display())]
    Damaged {
        path: PathBuf,
        source: serde_json::Error,
    },
    #[error("`{}` has format {found}, and this version knows only format {known}", path.display())]
    Newer {
        path: PathBuf,
        found: u32,
        known: u32,
    },
}

#[derive(Deserialize)]
struct Header {
    format: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SchemaHeader {
    schema_version: u32,
}

#[derive(Serialize)]
struct Record<'a, T> {
    #[serde(flatten)]
    header: BTreeMap<&'static str, u32>,
    #[serde(flatten)]
    contents: &'a T,
}

impl Format {
    /// Describes records that keep their number under the key `format`.
    pub const fn new(number: u32) -> Self {
        let key = "format";
        Self { key, number }
    }

    /// Describes records that keep their number under the key `schemaVersion`.
    pub const fn schema_version(number: u32) -> Self {
        let key = "schemaVersion";
        Self { key, number }
    }

    /// Reads the record at `path`, or returns `None` if there is no such file.
    pub fn read<T: DeserializeOwned>(self, path: &Path) -> Result<Option<T>, Error> {
        match files::optional(fs_err::read(path))? {
            Some(bytes) => self.decode(path, &bytes).map(Some),
            None => Ok(None),
        }
    }

    /// Replaces the record at `path` atomically.
    pub fn write(self, path: &Path, contents: &impl Serialize) -> io::Result<()> {
        files::replace(path, &self.encode(contents)?)
    }

    /// Decodes `bytes`. The `path` only names them in an error.
    pub fn decode<T: DeserializeOwned>(self, path: &Path, bytes: &[u8]) -> Result<T, Error> {
        let found = match self.key {
            "format" => parse::<Header>(path, bytes)?.format,
            _ => parse::<SchemaHeader>(path, bytes)?.schema_version,
        };
        if found > self.number {
            let (path, known) = (path.to_owned(), self.number);
            return Err(Error::Newer { path, found, known });
        }
        parse(path, bytes)
    }

    /// Returns the bytes of a record. It fails for what JSON cannot hold, such as a path that is not UTF-8.
    pub fn encode(self, contents: &impl Serialize) -> io::Result<Vec<u8>> {
        let header = [(self.key, self.number)].into();
        let mut bytes = serde_json::to_vec_pretty(&Record { header, contents })?;
        bytes.push(b'\n');
        Ok(bytes)
    }
}

fn parse<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(bytes).map_err(|source| Error::Damaged {
        path: path.to_owned(),
        source,
    })
}

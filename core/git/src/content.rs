//! Reads what git would make of a file in the worktree, as far as that needs no filter program.

use std::io::{self, Read};
use std::path::Path;

use gix::attrs::State;
use gix::bstr::{BStr, ByteSlice};
use gix::worktree::stack::state::attributes::Source;

use crate::{Repository, Result};

/// Git LFS allows no longer pointer file.
const MAX_POINTER_BYTES: u64 = 1024;

/// Looks up `.gitattributes`.
pub(crate) struct Attributes<'a>(pub(crate) gix::AttributeStack<'a>);

impl<'a> Attributes<'a> {
    pub(crate) fn new(repository: &'a Repository, index: &gix::index::State) -> Result<Self> {
        let source = Source::WorktreeThenIdMapping;
        Ok(Self(repository.git.attributes_only(index, source)?))
    }

    pub(crate) fn get(&mut self, path: &BStr, attribute: &str) -> Result<State> {
        let mut outcome = self.0.selected_attribute_matches([attribute]);
        self.0
            .at_entry(path, None)?
            .matching_attributes(&mut outcome);
        let found = outcome.iter_selected().next();
        Ok(found.map_or(State::Unspecified, |found| {
            found.assignment.state.to_owned()
        }))
    }

    /// Returns whether git passes the file through a program before it stores it.
    pub(crate) fn has_filter(&mut self, path: &BStr) -> Result<bool> {
        Ok(matches!(self.get(path, "filter")?, State::Value(_)))
    }
}

impl Repository {
    /// Returns whether a blob is a Git LFS pointer to exactly what `file` holds.
    pub(crate) fn points_to(&self, blob: gix::ObjectId, file: &Path) -> Result<bool> {
        if self.git.find_header(blob)?.size() > MAX_POINTER_BYTES {
            return Ok(false);
        }
        let pointer = self.blob(blob)?;
        let mut lines = pointer.lines();
        let Some(digest) = lines.find_map(|line| line.strip_prefix(b"oid sha256:")) else {
            return Ok(false);
        };
        let mut file = fs_err::File::open(file)?;
        let size = format!("size {}", file.metadata()?.len());
        Ok(lines.any(|line| line == size.as_bytes()) && sha256(&mut file)?.as_bytes() == digest)
    }
}

fn sha256(file: &mut impl Read) -> Result<String> {
    let mut writer = gix::hash::io::Write::new(io::sink(), gix::hash::Kind::Sha256);
    io::copy(file, &mut writer)?;
    Ok(writer.hash.try_finalize()?.to_string())
}

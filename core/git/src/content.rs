//! Reads what git would make of a file in the worktree, as far as that needs no filter program.

use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::AtomicBool;

use gix::ObjectId;
use gix::attrs::search::MetadataCollection;
use gix::attrs::{Search, State};
use gix::bstr::{BStr, ByteSlice};
use gix::objs::Kind;
use gix::worktree::stack::state::attributes::Source;
use gix::worktree::{Stack, stack};

use crate::repository::to_path;
use crate::{Repository, Result};

/// Git LFS allows no longer pointer file.
const MAX_POINTER_BYTES: u64 = 1024;

/// A larger file is not held in memory, and so is treated as binary.
pub(crate) const MAX_TEXT_BYTES: u64 = 64 << 20;
/// Git calls a file binary if it has a zero byte within this many.
const BINARY_PROBE_BYTES: usize = 8000;

pub(crate) fn is_binary(content: &[u8]) -> bool {
    content[..content.len().min(BINARY_PROBE_BYTES)].contains(&0)
}

/// Returns whether this user lacks the permission to open a file.
pub(crate) fn is_forbidden_file(file: &Path) -> bool {
    fs_err::File::open(file).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
}

/// Reads files with their line endings and encoding converted as `git add` would.
pub(crate) struct Reader<'a> {
    repository: &'a Repository,
    index: gix::worktree::Index,
    pipeline: gix::filter::Pipeline<'a>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(repository: &'a Repository) -> Result<Self> {
        let index = repository.git.index_or_empty()?;
        let attributes = Attributes::new(repository, &index)?;
        Ok(Self {
            pipeline: gix::filter::Pipeline::new(&repository.git, attributes.0.detach())?,
            repository,
            index,
        })
    }

    /// Returns the id that a file or a link would get, and its content unless that is very large.
    pub(crate) fn read(&mut self, name: &BStr) -> Result<(ObjectId, Option<Vec<u8>>)> {
        let (path, hash) = (to_path(name)?, self.repository.git.object_hash());
        let file = self.repository.root.join(&path);
        let found = fs_err::symlink_metadata(&file)?;
        let mut content = Vec::new();
        if found.is_symlink() {
            content = fs_err::read_link(&file)?
                .into_os_string()
                .into_encoded_bytes();
        } else if found.len() > MAX_TEXT_BYTES {
            let (mut file, size) = (fs_err::File::open(file)?, found.len());
            let (mut progress, never) = (gix::utils::progress::Discard, AtomicBool::new(false));
            let id = gix::objs::compute_stream_hash(
                hash,
                Kind::Blob,
                &mut file,
                size,
                &mut progress,
                &never,
            )?;
            return Ok((id, None));
        } else if found.is_file() {
            let file = fs_err::File::open(file)?;
            self.pipeline
                .convert_to_git(file, &path, &self.index)?
                .read_to_end(&mut content)?;
        }
        Ok((
            gix::objs::compute_hash(hash, Kind::Blob, &content)?,
            Some(content),
        ))
    }
}

/// Looks up `.gitattributes`.
pub(crate) struct Attributes<'a>(pub(crate) gix::AttributeStack<'a>);

impl<'a> Attributes<'a> {
    pub(crate) fn new(repository: &'a Repository, index: &gix::index::State) -> Result<Self> {
        Self::from_source(repository, index, Source::WorktreeThenIdMapping)
    }

    /// Git goes on without a global file or an `info/attributes` that it may not read, while gix's
    /// own list of files would fail.
    pub(crate) fn from_source(
        repository: &'a Repository,
        index: &gix::index::State,
        source: Source,
    ) -> Result<Self> {
        let (git, case) = (&repository.git, repository.case()?);
        let mut files = git.attribute_global_paths()?;
        files.retain(|file| !is_forbidden_file(file));
        let info = Some(git.common_dir().join("info/attributes"));
        let info = info.filter(|file| !is_forbidden_file(file));

        let (mut buffer, mut known) = (Vec::new(), MetadataCollection::default());
        let globals = Search::new_globals(files, &mut buffer, &mut known)?;
        let rules = stack::state::Attributes::new(globals, info, source, known);
        let state = stack::State::AttributesStack(rules);
        let in_index = state.id_mappings_from_index(index, index.path_backing(), case);
        let stack = Stack::new(&repository.root, state, case, buffer, in_index);
        Ok(Self(gix::AttributeStack::new(stack, git)))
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
    pub(crate) fn points_to(&self, blob: ObjectId, file: &Path) -> Result<bool> {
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

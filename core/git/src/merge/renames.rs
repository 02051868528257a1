//! Pairs deleted files with added ones, by the measure that git uses in a merge.
//!
//! Gix measures similarity in another way, and a pair that only one of the two calls a rename is a
//! conflict for only one of them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use gix::ObjectId;
use gix::bstr::{BString, ByteSlice};

use super::side::{File, Side};
use super::work::Change;
use crate::Result;
use crate::content::is_binary;

/// This maps each old name to the new one.
pub(super) type Renames = BTreeMap<BString, BString>;

const FULL_SCORE: usize = 60_000;
const MIN_SCORE: usize = FULL_SCORE / 2;
/// A file that is this similar and has kept its name is taken before a more similar one.
const MIN_SCORE_FOR_SAME_NAME: usize = FULL_SCORE * 3 / 4;
const MAX_CHUNK_BYTES: usize = 64;

/// Finds the renames of the `wanted` deleted files. It may find others on the way.
pub(super) fn find(side: &mut Side<'_>, wanted: &BTreeSet<BString>) -> Result<Renames> {
    let mut renames = Renames::new();
    if wanted.is_empty() {
        return Ok(renames);
    }
    let (mut deleted, mut added) = (side.paths_where(Change::is_deletion), Vec::new());
    let mut by_content = HashMap::<(ObjectId, bool), Vec<BString>>::new();
    for name in &deleted {
        // Empty files are all alike, so none counts as renamed.
        if let Some(old) = side.changes[name].old.filter(|old| !old.id.is_empty_blob()) {
            by_content
                .entry((old.id, old.is_regular()))
                .or_default()
                .push(name.clone());
        }
    }
    for name in side.paths_where(Change::is_addition) {
        let Some(file) = side.file(name.as_ref())? else {
            continue;
        };
        match by_content.get_mut(&(file.item.id, file.item.is_regular())) {
            Some(sources) if !sources.is_empty() => {
                let same_name = sources
                    .iter()
                    .position(|old| file_name(old) == file_name(&name));
                renames.insert(sources.remove(same_name.unwrap_or(0)), name);
            }
            _ => added.push(name),
        }
    }
    deleted.retain(|name| !renames.contains_key(name));

    let mut taken = BTreeSet::new();
    for (old, new) in similar_pairs(side, wanted, &deleted, &added)? {
        if !renames.contains_key(old) && taken.insert(new) {
            renames.insert(old.clone(), new.clone());
        }
    }
    Ok(renames)
}

/// Returns the pairs that are similar enough to be a rename, the likeliest first.
fn similar_pairs<'a>(
    side: &mut Side<'_>,
    wanted: &BTreeSet<BString>,
    deleted: &'a [BString],
    added: &'a [BString],
) -> Result<Vec<(&'a BString, &'a BString)>> {
    let mut sources = Vec::new();
    for name in deleted.iter().filter(|name| wanted.contains(*name)) {
        let file = side.changes[name].old.map(File::from);
        sources.extend(Chunks::of(side, file)?.map(|chunks| (name, chunks)));
    }
    if sources.is_empty() {
        return Ok(Vec::new());
    }
    let mut pairs = Vec::new();
    for new in added {
        let file = side.file(new.as_ref())?;
        let Some(chunks) = Chunks::of(side, file)? else {
            continue;
        };
        for (old, source) in &sources {
            let score = source.similarity(&chunks);
            if score >= MIN_SCORE {
                let is_same_name = file_name(old) == file_name(new);
                let is_preferred = is_same_name
                    && score >= MIN_SCORE_FOR_SAME_NAME
                    && is_only_one_named(old, deleted)
                    && is_only_one_named(new, added);
                pairs.push((Reverse((is_preferred, score, is_same_name)), new, *old));
            }
        }
    }
    pairs.sort();
    Ok(pairs.into_iter().map(|(_, new, old)| (old, new)).collect())
}

fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit_once_str("/").map_or(path, |(_, name)| name)
}

fn is_only_one_named(path: &[u8], paths: &[BString]) -> bool {
    paths
        .iter()
        .filter(|other| file_name(other) == file_name(path))
        .count()
        == 1
}

/// A file, cut into lines or into shorter pieces where a line is long.
struct Chunks {
    /// For the hash of each piece, this says how many of the file's bytes are in such pieces.
    bytes_by_hash: HashMap<u64, usize>,
    length: usize,
}

impl Chunks {
    fn of(side: &Side<'_>, file: Option<File>) -> Result<Option<Self>> {
        let Some(file) = file else { return Ok(None) };
        let Some(mut content) = side.content(file)?.filter(|content| !content.is_empty()) else {
            return Ok(None);
        };
        let length = content.len();
        if !is_binary(&content) {
            content = content.replace("\r\n", "\n");
        }
        let mut bytes_by_hash = HashMap::new();
        for chunk in content
            .lines_with_terminator()
            .flat_map(|line| line.chunks(MAX_CHUNK_BYTES))
        {
            let mut hasher = DefaultHasher::new();
            chunk.hash(&mut hasher);
            *bytes_by_hash.entry(hasher.finish()).or_default() += chunk.len();
        }
        Ok(Some(Self {
            bytes_by_hash,
            length,
        }))
    }

    /// Returns the share of the larger file that the two have in common, out of [`FULL_SCORE`].
    fn similarity(&self, other: &Self) -> usize {
        let mut common = 0;
        for (hash, bytes) in &self.bytes_by_hash {
            common += other
                .bytes_by_hash
                .get(hash)
                .map_or(0, |others| *bytes.min(others));
        }
        common * FULL_SCORE / self.length.max(other.length)
    }
}

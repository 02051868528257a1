//! Judges a tool call that names a file in which a peer has uncommitted work.
//!
//! An edit of a part goes through, and both sessions are told once. A call that would replace or remove
//! the file is refused once. If it is repeated it goes through, a copy is kept, and the peer is told.

use std::path::{Path, PathBuf};

use acc_platform::files::FileTime;

use crate::changes::{Author, Extent, Key, Ledger, Write, how_to_restore, list_of_files, quoted};
use crate::{Result, text};

/// Stands for a peer's work in one file that the call writes.
struct Clash {
    /// The call named this path, which is the file or a directory above it.
    named: PathBuf,
    extent: Extent,
    file: PathBuf,
    peer: Author,
    /// The peer last wrote the file at this time.
    written_at: FileTime,
    /// The file has differed from `HEAD` since this time.
    since: FileTime,
}

/// Returns why a call with these writes must not run. If it may, this tells whoever must know of it.
pub(super) fn check(
    caller: &Author,
    cwd: &Path,
    places: &mut [(Ledger<'_>, Vec<Write>)],
) -> Result<Option<String>> {
    let mut found = Vec::new();
    let mut refusal = None;
    for (ledger, writes) in places.iter_mut() {
        let clashes = find_clashes(caller, ledger, writes)?;
        let mut unconfirmed = Vec::new();
        for clash in clashes.iter().filter(|clash| clash.extent != Extent::Part) {
            let file = clash.file.as_os_str();
            if ledger.note(Key::of(&("refused", caller.id, file, clash.written_at))) {
                unconfirmed.push(clash);
            }
        }
        if refusal.is_none() && !unconfirmed.is_empty() {
            refusal = Some(refusal_text(caller, cwd, ledger, &unconfirmed)?);
        }
        found.push(clashes);
    }
    if refusal.is_none() {
        for ((ledger, _), clashes) in places.iter_mut().zip(found) {
            let (edits, replacements): (Vec<_>, Vec<_>) = clashes
                .iter()
                .partition(|clash| clash.extent == Extent::Part);
            tell_of_edits(caller, ledger, &edits);
            tell_of_replacements(caller, ledger, &replacements);
        }
    }
    Ok(refusal)
}

fn find_clashes(caller: &Author, ledger: &mut Ledger<'_>, writes: &[Write]) -> Result<Vec<Clash>> {
    let mut clashes = Vec::new();
    if writes.is_empty() {
        return Ok(clashes);
    }
    let peers = ledger.peers(caller.id);
    for Write { path, extent } in writes.iter().filter(|_| !peers.is_empty()) {
        let (named, extent) = (Path::new(path), *extent);
        if extent != Extent::Tree && ledger.root.join(named).is_dir() {
            continue;
        }
        // Two who have both changed a file have been told of each other already.
        let changes = ledger.current_changes_under(named, |change| {
            peers.iter().any(|peer| change.is_by(peer.id))
                && !(extent == Extent::Part && change.is_by(caller.id))
        })?;
        for (file, change) in changes {
            // Removing what the peer has deleted takes nothing from it.
            if change.stamp.is_none() && extent == Extent::Tree {
                continue;
            }
            for (peer, written_at) in ledger.peers_of(&change, caller.id) {
                clashes.push(Clash {
                    named: named.to_owned(),
                    extent,
                    file: file.clone(),
                    peer,
                    written_at,
                    since: change.since,
                });
            }
        }
    }
    Ok(clashes)
}

/// Starts with a command that shows the peer's work, because some clients cut a refusal short.
fn refusal_text(
    caller: &Author,
    cwd: &Path,
    ledger: &Ledger<'_>,
    clashes: &[&Clash],
) -> Result<String> {
    let first = clashes[0];
    let named = ledger.root.join(&first.named);
    let cwd = acc_platform::paths::resolve(cwd);
    let shown = match named.strip_prefix(&cwd) {
        Ok(inner) => quoted(&Path::new(".").join(inner)),
        Err(_) => quoted(&named),
    };
    let is_tracked = match ledger.repository()? {
        Some(repository) => repository.committed("HEAD", &first.file)?.is_some(),
        None => false,
    };
    let look = if first.named != first.file {
        format!("ls -R {shown}")
    } else if is_tracked && cwd.starts_with(&ledger.root) {
        format!("git diff HEAD -- {shown}")
    } else if is_tracked {
        format!(
            "git -C {} diff HEAD -- {}",
            quoted(&ledger.root),
            quoted(&named)
        )
    } else {
        format!("cat {shown}")
    };
    let mut sentences = vec![format!("Run `{look}` and change only your own part.")];
    for (peer, clashes) in by_peer(clashes) {
        let name = peer.name_in(&caller.workspace);
        let latest = clashes.iter().map(|clash| clash.written_at).max();
        let age = text::span(latest.unwrap_or_default().age());
        let files = list_of_files(&files_of(&clashes));
        sentences.push(format!(
            "{name} changed {files} {age} ago, and this would destroy that uncommitted work."
        ));
    }
    sentences.push("Nothing was done. If you do mean to, repeat the call.".to_owned());
    Ok(sentences.join(" "))
}

fn tell_of_edits(caller: &Author, ledger: &mut Ledger<'_>, clashes: &[&Clash]) {
    for (peer, mut clashes) in by_peer(clashes) {
        let pair = (caller.id.min(peer.id), caller.id.max(peer.id));
        clashes.retain(|clash| ledger.note(Key::of(&(pair, clash.file.as_os_str(), clash.since))));
        let Some(first) = clashes.first() else {
            continue;
        };
        let key = Key::of(&(pair, first.file.as_os_str()));
        let files = list_of_files(&files_of(&clashes));
        let name = peer.name_in(&caller.workspace);
        let text = format!("{name} has uncommitted changes in {files} too. Keep them as you edit.");
        ledger.ledgers.notify(caller.id, key, &text);
        let name = caller.name_in(&peer.workspace);
        let text = format!("{name} is editing {files} too, where you have uncommitted changes.");
        ledger.ledgers.notify(peer.id, key, &text);
    }
}

fn tell_of_replacements(caller: &Author, ledger: &mut Ledger<'_>, clashes: &[&Clash]) {
    for (peer, clashes) in by_peer(clashes) {
        let files = files_of(&clashes);
        let advice = how_to_restore(&ledger.root, &ledger.keep_before_replacing(&files));
        let (name, list) = (caller.name_in(&peer.workspace), list_of_files(&files));
        let text =
            format!("{name} is replacing or removing your uncommitted work in {list}. {advice}");
        let key = Key::of(&(caller.id, files[0].as_os_str(), clashes[0].written_at));
        ledger.tell_once(peer.id, key, &text);
    }
}

fn by_peer<'c>(clashes: &[&'c Clash]) -> Vec<(&'c Author, Vec<&'c Clash>)> {
    let mut sorted = clashes.to_vec();
    sorted.sort_by_key(|clash| clash.peer.id);
    let groups = sorted.chunk_by(|one, other| one.peer.id == other.peer.id);
    groups
        .map(|group| (&group[0].peer, group.to_vec()))
        .collect()
}

fn files_of(clashes: &[&Clash]) -> Vec<PathBuf> {
    let mut files: Vec<_> = clashes.iter().map(|clash| clash.file.clone()).collect();
    files.sort();
    files.dedup();
    files
}

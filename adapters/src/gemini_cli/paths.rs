//! Gemini CLI rewrites a file tool's path after the hook has seen it. This module takes the same
//! steps, so that the guard checks the file that will be written.

use std::path::{Component, Path, PathBuf};

use acc_core::hooks::Target;

use crate::dialect::join_as_text;

/// Version 0.57 decodes a path once. Version 0.72 does so again when it writes, and `replace` also
/// when it looks for the file. The version is not known here, so each result counts.
const MAX_DECODINGS: usize = 3;

/// Returns the files that `write_file` may write.
pub(super) fn written(path: &str, cwd: &Path) -> Vec<Target> {
    decodings(path, cwd).into_iter().map(Target::File).collect()
}

/// Returns the files that `replace` may edit. It searches for a relative path that names nothing.
pub(super) fn replaced(path: &str, cwd: &Path) -> Vec<Target> {
    let files = decodings(path, cwd);
    let path = without_mention(path, cwd);
    let mut targets = Vec::new();
    if Path::new(&path).is_relative() && !files[0].exists() {
        let parts = Path::new(&path).components();
        let suffix = parts.filter(|part| *part != Component::CurDir).collect();
        targets.push(Target::Suffix(suffix));
    }
    targets.extend(files.into_iter().map(Target::Edit));
    targets
}

fn decodings(path: &str, cwd: &Path) -> Vec<PathBuf> {
    let mut path = join_as_text(cwd, &without_mention(path, cwd));
    let mut paths = Vec::new();
    for _ in 0..MAX_DECODINGS {
        if let Some(decoded) = path.to_str().and_then(decode_escapes) {
            path = join_as_text(cwd, &decoded);
        }
        paths.push(path.clone());
    }
    paths.dedup();
    paths
}

/// Removes NULs, and the `@` with which a prompt mentions a file, unless a name really has it.
fn without_mention(path: &str, cwd: &Path) -> String {
    let path = path.replace('\0', "");
    let Some(rest) = path.strip_prefix('@') else {
        return path;
    };
    let stripped = rest.trim_start_matches(['/', '\\']);
    let first = rest.split(['/', '\\']).next().unwrap_or(rest);
    let is_real_name = join_as_text(cwd, &path).exists()
        || !first.is_empty() && cwd.join(format!("@{first}")).exists();
    if is_real_name || stripped.is_empty() {
        return path;
    }
    stripped.to_owned()
}

/// Decodes `%XX` as `decodeURIComponent` does, which gives up on the whole text at one bad escape.
fn decode_escapes(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.extend(hex::decode(digits).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}

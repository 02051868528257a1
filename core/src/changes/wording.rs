//! Names files in refusals and notices. A file's name may be a peer's text, so it is escaped.

use std::path::{Path, PathBuf};

use crate::{escape, text};

/// A refusal or a notice names this many files, and counts the rest.
const MAX_NAMED_FILES: usize = 8;
const MAX_NAME_BYTES: usize = 200;

/// Lists files for a sentence, as in `a.rs, b.rs and 3 more`.
pub(crate) fn list_of_files(paths: &[PathBuf]) -> String {
    let mut names = Vec::new();
    for path in paths {
        let name = escape::inline(&path.to_string_lossy());
        names.push(text::shorten(&name, MAX_NAME_BYTES).into_owned());
    }
    text::list(&names, MAX_NAMED_FILES)
}

/// Returns a path as one word of a command that a model is advised to run.
pub(crate) fn quoted(path: &Path) -> String {
    escape::inline(&text::shell_word(&path.to_string_lossy()))
}

/// Says how to get these files back. The paths are absolute, so that the command works from any directory.
pub(crate) fn how_to_restore(root: &Path, paths: &[PathBuf]) -> String {
    if paths.is_empty() {
        return "There is no copy of it.".to_owned();
    }
    let named = paths.iter().take(MAX_NAMED_FILES);
    let words: Vec<_> = named.map(|path| quoted(&root.join(path))).collect();
    let mut advice = format!("`acc restore {}` brings it back.", words.join(" "));
    if paths.len() > words.len() {
        advice.push_str(" `acc restore` lists the other files.");
    }
    advice
}

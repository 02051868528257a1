//! What a tool's input says that it is about to change.

use std::path::{Component, Path, PathBuf};

use acc_core::hooks::{Target, Tool};

use super::DecodeError;
use super::fields::Field;

/// Where a tool's input names what it writes. Each string is a key of that input.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Input {
    /// One file.
    File(&'static str),
    /// One file, which the client searches the project for if it is not where the path says.
    SearchedFile(&'static str),
    /// A shell command under `command`, with the key of its own working directory if it has one.
    Shell(Option<&'static str>),
    /// A patch under `command`, and its parser.
    Patch(fn(&str, &Path) -> Vec<Target>),
}

impl Input {
    pub(super) fn read(self, input: Field, cwd: &Path) -> Result<Tool, DecodeError> {
        let text = |key| input.pick([key]).and_then(|[field]| field.required());
        Ok(match self {
            Self::File(key) => Tool::Writes(vec![file(&text(key)?, cwd)]),
            Self::SearchedFile(key) => {
                let path = text(key)?;
                let is_searched = Path::new(&path).is_relative() && !cwd.join(&path).exists();
                let elsewhere = is_searched.then(|| Target::Suffix(without_dots(&path)));
                Tool::Writes(elsewhere.into_iter().chain([file(&path, cwd)]).collect())
            }
            Self::Shell(directory) => Tool::Shell {
                command: text("command")?,
                cwd: match directory.and_then(|key| text(key).ok()) {
                    Some(directory) => cwd.join(directory),
                    None => cwd.to_owned(),
                },
            },
            Self::Patch(parse) => Tool::Writes(parse(&text("command")?, cwd)),
        })
    }
}

fn without_dots(path: &str) -> PathBuf {
    let parts = Path::new(path).components();
    parts.filter(|part| *part != Component::CurDir).collect()
}

fn file(path: &str, cwd: &Path) -> Target {
    match path.strip_prefix("~/") {
        Some(below_home) => Target::InHome(below_home.trim_start_matches('/').into()),
        None => Target::File(cwd.join(path)),
    }
}

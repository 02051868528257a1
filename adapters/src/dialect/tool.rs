//! This module reads a tool's input to learn which files or which shell command it is about.

use std::path::{Component, Path};

use acc_core::hooks::{Target, Tool};

use super::fields::{DecodeError, Fields};

/// This says where a tool's input names what the tool writes. Each string is a key of that input.
#[derive(Debug, Clone, Copy)]
pub enum ToolInput {
    /// The key holds the path of one file.
    File(&'static str),
    /// The key holds a path, and the client searches the project for it if no file is there.
    SearchedFile(&'static str),
    /// The first key holds a shell command. The second, if any, can hold the directory it runs in.
    Shell(&'static str, Option<&'static str>),
    /// The key holds a patch, and the function lists the files that the patch changes.
    Patch(&'static str, fn(&str, &Path) -> Vec<Target>),
}

impl ToolInput {
    /// Reads the input that is in the payload's field `name`.
    pub(super) fn read(
        self,
        payload: &Fields,
        name: &'static str,
        cwd: &Path,
    ) -> Result<Tool, DecodeError> {
        Ok(match self {
            Self::File(key) => {
                let path = payload.nested(name, &[key])?.required(key)?;
                Tool::Writes(vec![file_target(&path, cwd)])
            }
            Self::SearchedFile(key) => {
                let path = payload.nested(name, &[key])?.required(key)?;
                let mut targets = vec![file_target(&path, cwd)];
                if Path::new(&path).is_relative() && !cwd.join(&path).exists() {
                    let parts = Path::new(&path).components();
                    let suffix = parts.filter(|part| *part != Component::CurDir).collect();
                    targets.insert(0, Target::Suffix(suffix));
                }
                Tool::Writes(targets)
            }
            Self::Shell(key, directory_key) => {
                let input = payload.nested(name, &[key, directory_key.unwrap_or(key)])?;
                let command = input.required(key)?;
                let cwd = match directory_key.and_then(|key| input.text(key)) {
                    Some(directory) => cwd.join(directory),
                    None => cwd.to_owned(),
                };
                Tool::Shell { command, cwd }
            }
            Self::Patch(key, parse) => {
                Tool::Writes(parse(&payload.nested(name, &[key])?.required(key)?, cwd))
            }
        })
    }
}

fn file_target(path: &str, cwd: &Path) -> Target {
    match path.strip_prefix("~/") {
        Some(below_home) => Target::InHome(below_home.trim_start_matches('/').into()),
        None => Target::File(cwd.join(path)),
    }
}

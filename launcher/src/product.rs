//! How a program describes itself to the launcher, and where its files are.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

/// A program that runs from generations.
#[derive(Debug, Clone, Copy)]
pub struct Product<'a> {
    /// Names its directory in the data home and, in capitals, starts its environment variables.
    pub name: &'a str,
    /// The file to run, relative to a generation.
    pub program: &'a str,
    /// The launcher, relative to a generation, if releases carry one.
    pub launcher: Option<&'a str>,
    /// The names under which that launcher is installed.
    pub entry_points: &'a [&'a str],
}

impl Product<'_> {
    /// One of its environment variables: `MY_TOOL_DATA_HOME` for `my-tool` and `DATA_HOME`.
    pub fn variable(&self, suffix: &str) -> String {
        let prefix = self.name.to_ascii_uppercase().replace('-', "_");
        format!("{prefix}_{suffix}")
    }

    /// `<data home>/<name>`. The data home is the one that `<NAME>_DATA_HOME` gives, else the one
    /// that the launcher is installed in (`own_root`), else the platform's.
    ///
    /// Links are resolved, as they are in a launcher's own location, so that every process spells
    /// the paths that end up in other programs' settings in the same way.
    pub fn root(&self, own_root: Option<&Path>) -> Result<PathBuf, NoDataHome> {
        let variable = self.variable("DATA_HOME");
        let data_home = match (path_in(&variable), own_root) {
            (Some(chosen), _) => Some(chosen).filter(|path| path.is_absolute()),
            (None, Some(root)) => return Ok(root.to_owned()),
            (None, None) => platform_data_home(),
        };
        let data_home = data_home.ok_or(NoDataHome { variable })?;
        Ok(resolve(&data_home.join(self.name)))
    }
}

fn path_in(variable: &str) -> Option<PathBuf> {
    let value = env::var_os(variable).filter(|value| !value.is_empty());
    value.map(PathBuf::from)
}

fn platform_data_home() -> Option<PathBuf> {
    let absolute = |variable| path_in(variable).filter(|path| path.is_absolute());
    if cfg!(target_os = "macos") {
        return Some(absolute("HOME")?.join("Library/Application Support"));
    }
    absolute("XDG_DATA_HOME").or_else(|| Some(absolute("HOME")?.join(".local/share")))
}

/// `path` with links resolved as far as it exists.
fn resolve(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        _ => path.to_owned(),
    })
}

/// The environment names no usable data home.
#[derive(Debug)]
pub struct NoDataHome {
    variable: String,
}

impl fmt::Display for NoDataHome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "there is no data home: `{}`, or `HOME` without it, must be an absolute path",
            self.variable
        )
    }
}

impl Error for NoDataHome {}

//! The home directory whose clients a command is about.

use std::path::{Path, PathBuf};

use acc_adapters::Adapter;
use acc_core::Error;
use acc_core::{Environment, text};
pub(crate) use acc_platform::paths::is_same_place;

use crate::context::Context;

/// `--home`, or else the user's own.
#[derive(Debug, Clone)]
pub(crate) struct Home {
    pub(crate) path: PathBuf,
    is_given: bool,
    /// The variables that move a client's files. With `--home` there are none: they would lead
    /// out of the home that was asked for.
    pub(crate) variables: Environment,
}

impl Home {
    pub(crate) fn new(given: Option<&Path>, context: &Context) -> Result<Self, Error> {
        let (path, variables) = match given {
            Some(given) => (std::path::absolute(given).ok(), Environment::default()),
            None => (context.home(), context.environment.clone()),
        };
        let path = path.ok_or_else(|| {
            Error::usage("there is no home directory").hint("set `HOME`, or pass `--home`")
        })?;
        Ok(Self {
            path: path.components().collect(),
            is_given: given.is_some(),
            variables,
        })
    }

    pub(crate) fn root_of(&self, adapter: &Adapter) -> PathBuf {
        adapter.profile().root(&self.path, &self.variables)
    }

    /// Whether the command is about an installation that was made for `home`.
    pub(crate) fn covers(&self, home: &Path) -> bool {
        !self.is_given || is_same_place(&self.path, home)
    }

    /// `line` as it is safe to print, with `~` for this home.
    pub(crate) fn shorten(&self, line: &str) -> String {
        let home = format!("{}/", self.path.display());
        let line = if line.starts_with(&home) {
            line.replacen(&home, "~/", 1)
        } else {
            line.to_owned()
        };
        text::one_line(&line.replace(&format!("`{home}"), "`~/")).into_owned()
    }

    pub(crate) fn show(&self, path: &Path) -> String {
        self.shorten(&path.to_string_lossy())
    }
}

//! Environment variables are read once and passed around as a value, so that tests can replace them.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// Holds a copy of the environment variables. An empty value counts as unset.
#[derive(Debug, Clone, Default)]
pub struct Environment(Vec<(OsString, OsString)>);

impl Environment {
    /// Copies the variables of this process.
    pub fn current() -> Self {
        std::env::vars_os().collect()
    }

    /// Returns a variable's value.
    pub fn os(&self, name: &str) -> Option<&OsStr> {
        self.iter()
            .find(|(key, value)| *key == name && !value.is_empty())
            .map(|(_, value)| value)
    }

    /// Returns a variable's value, if it is UTF-8.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.os(name)?.to_str()
    }

    /// Returns a variable's value, if it is an absolute path.
    pub fn absolute_path(&self, name: &str) -> Option<PathBuf> {
        let path = PathBuf::from(self.os(name)?);
        path.is_absolute().then_some(path)
    }

    /// Lists every variable, including the empty ones.
    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }
}

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let pairs = pairs.into_iter();
        Self(
            pairs
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
        )
    }
}

//! Defines the name of a generation, which is one installed version of a program.

use std::fmt;

/// Names a generation's directory, in the form `<version>-<content hash>`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct GenerationId(String);

impl GenerationId {
    /// Accepts only a plain file name of that form, so that an id cannot lead to another directory.
    pub fn parse(text: &str) -> Option<Self> {
        let is_valid = text.starts_with(|first: char| first.is_ascii_digit())
            && text.contains('-')
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c));
        is_valid.then(|| Self(text.to_owned()))
    }

    /// Returns the whole name.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the part of the name that is the version.
    pub fn version(&self) -> &str {
        self.0.rsplit_once('-').map_or("", |(version, _)| version)
    }
}

impl fmt::Display for GenerationId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

//! The one record that says which generation runs. It is replaced whole, by a rename, so the phase
//! and the generations that it names always agree.

use std::fs::File;
use std::io::{self, Read};
use std::{fmt, str};

use crate::{Fingerprint, Layout};

/// `<version>-<content hash>`: the name of a generation's directory.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct GenerationId(String);

impl GenerationId {
    /// Accepts only what is a plain file name of that form.
    pub fn parse(text: &str) -> Option<Self> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-+".contains(&byte);
        let fits = text.starts_with(|first: char| first.is_ascii_digit())
            && text.contains('-')
            && text.bytes().all(is_plain);
        fits.then(|| Self(text.to_owned()))
    }

    /// The whole name.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The version in the name.
    pub fn version(&self) -> &str {
        self.0.rsplit_once('-').map_or("", |(version, _)| version)
    }
}

impl fmt::Display for GenerationId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// Lines of `key value`, closed by `end`. A reader skips the keys that it does not know.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Pointer {
    /// The generation that launches run. There is none until the first activation has finished.
    pub active: Option<GenerationId>,
    /// Its program, as it was installed.
    pub program: Fingerprint,
    /// The generation that was active before.
    pub previous: Option<GenerationId>,
    /// A verified generation that waits to be activated.
    pub pending: Option<GenerationId>,
    /// The target of an activation that has begun and not finished. It closes admission.
    pub activating: Option<GenerationId>,
}

impl Pointer {
    /// The most that a pointer may ever hold, so that one read takes it in.
    const LIMIT: usize = 4096;

    /// The pointer of a runtime, or `None` if there is no such file.
    pub fn read(layout: &Layout) -> io::Result<Option<Self>> {
        let mut file = match File::open(layout.pointer()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let mut buffer = [0; Self::LIMIT];
        let length = file.read(&mut buffer)?;
        let pointer = str::from_utf8(&buffer[..length]).ok().and_then(Self::parse);
        let invalid = || io::Error::new(io::ErrorKind::InvalidData, "it is not a pointer");
        pointer.map(Some).ok_or_else(invalid)
    }

    fn parse(text: &str) -> Option<Self> {
        let mut pointer = Self::default();
        for line in text.strip_suffix("\nend\n")?.lines() {
            let (key, value) = line.split_once(' ')?;
            match key {
                "active" => pointer.active = Some(GenerationId::parse(value)?),
                "program-bytes" => pointer.program.bytes = value.parse().ok()?,
                "program-modified" => pointer.program.modified = value.parse().ok()?,
                "program-sum" => pointer.program.sum = value.parse().ok()?,
                "previous" => pointer.previous = Some(GenerationId::parse(value)?),
                "pending" => pointer.pending = Some(GenerationId::parse(value)?),
                "activating" => pointer.activating = Some(GenerationId::parse(value)?),
                _ => {}
            }
        }
        Some(pointer)
    }

    /// Every generation that it names, the active one first.
    pub fn generations(&self) -> impl Iterator<Item = &GenerationId> {
        self.roles().filter_map(|(_, id)| id)
    }

    fn roles(&self) -> impl Iterator<Item = (&'static str, Option<&GenerationId>)> {
        let roles = [
            ("active", self.active.as_ref()),
            ("previous", self.previous.as_ref()),
            ("activating", self.activating.as_ref()),
            ("pending", self.pending.as_ref()),
        ];
        roles.into_iter()
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "format 1")?;
        for (key, id) in self.roles() {
            if let Some(id) = id {
                writeln!(formatter, "{key} {id}")?;
            }
        }
        writeln!(formatter, "program-bytes {}", self.program.bytes)?;
        writeln!(formatter, "program-modified {}", self.program.modified)?;
        writeln!(formatter, "program-sum {}\nend", self.program.sum)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FROZEN: &str = "format 1\nactive 1.0.1-bb\nprevious 1.0.0-aa\n\
        activating 2.0.0-rc.1-cc\npending 2.0.0-dd\n\
        program-bytes 42\nprogram-modified 7\nprogram-sum 9\nend\n";

    #[test]
    fn the_text_is_frozen() {
        let pointer = Pointer::parse(FROZEN).unwrap();
        assert_eq!(pointer.to_string(), FROZEN);
        assert_eq!(pointer.activating.unwrap().version(), "2.0.0-rc.1");
    }

    #[test]
    fn keys_from_the_future_are_skipped() {
        let later = format!("colour deep blue\n{FROZEN}");
        assert_eq!(Pointer::parse(&later), Pointer::parse(FROZEN));
    }

    #[test]
    fn no_shortened_pointer_is_accepted() {
        for length in 0..FROZEN.len() {
            assert_eq!(Pointer::parse(&FROZEN[..length]), None);
        }
    }

    #[test]
    fn an_id_never_leaves_the_generations() {
        for text in ["", "..", "../1.0.0-aa", "1.0.0-aa/..", "/1-a", "1.0.0"] {
            assert_eq!(GenerationId::parse(text), None, "{text}");
        }
    }
}

//! Names the platforms that releases are built for, and the npm package of each.

use std::fmt;
use std::str::FromStr;

/// Names an operating system and a processor, as npm spells them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Platform {
    pub(crate) os: &'static str,
    pub(crate) cpu: &'static str,
}

impl Platform {
    /// This code was built for this platform.
    pub const HOST: Self = match (cfg!(target_os = "macos"), cfg!(target_arch = "aarch64")) {
        (true, true) => Self::new("darwin", "arm64"),
        (true, false) => Self::new("darwin", "x64"),
        (false, true) => Self::new("linux", "arm64"),
        (false, false) => Self::new("linux", "x64"),
    };

    pub(super) const ALL: [Self; 4] = [
        Self::new("darwin", "arm64"),
        Self::new("darwin", "x64"),
        Self::new("linux", "arm64"),
        Self::new("linux", "x64"),
    ];

    const fn new(os: &'static str, cpu: &'static str) -> Self {
        Self { os, cpu }
    }

    /// Returns the name of the package that holds the binaries of `package` for this platform.
    pub fn package(self, package: &str) -> String {
        format!("{package}-{self}")
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{}", self.os, self.cpu)
    }
}

impl FromStr for Platform {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::ALL
            .into_iter()
            .find(|platform| platform.to_string() == text)
            .ok_or("expected `linux-x64`, `linux-arm64`, `darwin-x64` or `darwin-arm64`")
    }
}

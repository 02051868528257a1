//! Rules about the project itself.
#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod dependencies;
mod imports;
mod manual;
mod reference;

use std::path::{Path, PathBuf};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .unwrap()
        .to_owned()
}

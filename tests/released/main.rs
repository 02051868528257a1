//! Today's binaries against the files that the released commit wrote.
//!
//! `94c853a.tar.gz` holds those files, and what that commit printed for them. The `record` script
//! made it and lists its contents. Users have such files, so a failure here is mended in the
//! product, and never by recording the archive again with newer binaries.
#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod compare;
mod installation;
mod machine;
mod workspace;

//! *Stages* a release, which means turning a tarball or a directory into a generation.
//!
//! The files are written to a `Tree` in the scratch directory. Only the checks can make a `Verified`
//! of it, and only that can be synced, health-checked and renamed, so nothing unverified ever runs.

mod archive;
mod tree;
mod verify;

#[cfg(feature = "fuzzing")]
pub use archive::unpack_for_fuzzing;
pub(crate) use verify::LocalBuild;

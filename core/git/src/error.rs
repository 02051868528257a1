//! The ways in which reading a repository fails.

use std::io;
use std::path::PathBuf;

/// The result of reading a repository.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a repository could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The directory is not the top of a worktree, or its config puts the worktree elsewhere.
    #[error("`{}` is not the top of a git worktree", .0.display())]
    NotAWorktree(PathBuf),
    /// The repository keeps its branches in a format that gix cannot read.
    #[error(
        "the git repository at `{}` uses the reftable format, which cannot be read; `git refs migrate --ref-format=files` converts it",
        .0.display()
    )]
    Reftable(PathBuf),
    /// The deadline passed first.
    #[error("reading the git worktree at `{}` took too long", .0.display())]
    TimedOut(PathBuf),
    /// Something in the git directory is missing or damaged.
    #[error("cannot read the git repository: {0}; check it with `git status`")]
    Git(#[from] gix::Error),
    /// A file of the worktree cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),
}

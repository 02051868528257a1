//! Gives each file one identity, whichever workspace looks at it.
//!
//! A *root* is a repository or a plain directory that claims are relative to. Its id is first made
//! from its path, and is then kept for it when it moves. A workspace without a config has the id of
//! its root.
//!
//! A claim stays in its holder's store, under one root. A file has a name under every root that it
//! lies in, and each root's record lists the workspaces that use it. So all claims on a file can be
//! found from its path (`survey.rs`).

mod identify;
mod names;
mod records;
mod survey;

pub(crate) use self::names::Names;
pub(crate) use self::records::Roots;
pub(crate) use self::survey::Survey;

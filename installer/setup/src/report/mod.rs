//! Describes what an install or an uninstall did. The structs here are its JSON output, and its
//! text is rendered from them.
#![expect(
    missing_docs,
    reason = "most fields are JSON keys that say what they hold"
)]

mod line;
mod operation;
mod summary;

pub use line::{Action, Line};
pub(crate) use line::{Reporter, path_texts, paths_where};
pub use operation::Operation;
pub use summary::{SetupReport, Skipped};

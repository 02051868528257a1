//! Builds the *context*: the text that a hook adds to the model's prompt.
//!
//! `level.rs` decides what a hook may say, and loads it from the store as `Contents`. `render.rs`
//! turns that into text which fits the context budget.

mod attention;
mod budget;
mod contents;
mod level;
mod messages;
mod render;
#[cfg(test)]
mod tests;

pub(super) use self::contents::Contents;
pub(super) use self::level::ContextLevel;
pub use self::messages::framed_message;
pub(super) use self::render::Rendered;

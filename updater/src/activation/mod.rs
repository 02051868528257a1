//! Makes a generation the active one, and starts background workers for what cannot be done at once.

mod activate;
mod schedule;
mod switch;

//! Makes a generation the active one, and starts background processes that update, repair or activate later.

mod activate;
mod schedule;
mod switch;

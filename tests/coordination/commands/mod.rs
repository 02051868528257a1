//! Every command, in text and in JSON, with its errors and exit codes.
//!
//! Only `help` and `usage` hold the argument parser's wording, so a change to the parser should
//! leave every other snapshot as it is.

mod claims;
mod config;
mod decisions;
mod finishing;
mod help;
mod messages;
mod sessions;
mod short;
mod usage;

const ALICE_AND_BOB: &str = "
    attach --participant alice
    attach --participant bob
    ";

const ALICE_AND_BOB_IN_CODEX: &str = "
    attach --participant alice
    attach --participant bob --harness codex
    ";

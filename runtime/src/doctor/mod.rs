//! `acc doctor`: what is wrong, what to do about it, and with `--repair`, doing it.

use serde_json::Value;

use crate::context::Context;
use crate::failure::Failure;
use crate::printer::{Printer, Report};

/// The options of `acc doctor`.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: &Args, _: &Context, _: Printer) -> Result<Report, Failure> {
    Err(Failure::data("`acc doctor` is not built yet"))
}

/// How far doctor may go.
#[derive(Clone, Copy)]
pub(crate) enum Care<'a> {
    Report,
    Repair {
        /// Asks before anything that is the user's to decide.
        confirm: &'a dyn Fn(&str) -> bool,
    },
}

/// What one part of the product says about itself.
#[derive(Debug, Default)]
pub(crate) struct Section {
    /// Its part of the JSON result.
    pub(crate) data: Value,
    /// Its state, as lines of text.
    pub(crate) lines: Vec<String>,
    pub(crate) findings: Vec<Finding>,
    /// What `--repair` did.
    pub(crate) repaired: Vec<String>,
}

/// Something that is still wrong.
#[derive(Debug)]
pub(crate) struct Finding {
    pub(crate) problem: String,
    pub(crate) next_step: String,
}

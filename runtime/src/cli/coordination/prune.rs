//! `prune`.

use std::time::Duration;

use acc_core::Error;
use acc_core::text::count;
use clap::Args;
use serde_json::json;

use super::Invocation;
use crate::printer::{self, Report};

#[derive(Args)]
pub(crate) struct Prune {
    /// Keep what is newer than this, such as `90d`, `12h` or `30m` (default `30d`)
    #[arg(long, value_name = "AGE", value_parser = age, default_value = "30d")]
    older_than: Duration,
    /// Remove it, instead of only reporting it
    #[arg(long)]
    apply: bool,
}

impl Prune {
    pub(in crate::cli) fn run(&self, call: &Invocation<'_>) -> Result<Report, Error> {
        let pruned = call.here()?.prune(self.older_than, self.apply)?;
        let list = format!(
            "{}, {}, {} and {}",
            count(pruned.sessions, "ended session", "ended sessions"),
            count(pruned.claims, "lapsed claim", "lapsed claims"),
            count(pruned.messages, "settled message", "settled messages"),
            count(pruned.events, "event", "events"),
        );
        let is_empty = pruned.sessions + pruned.claims + pruned.messages + pruned.events == 0;
        let text = match (self.apply, is_empty) {
            (true, _) => format!("removed {list}"),
            (false, true) => "would remove nothing; `--older-than` sets the age".to_owned(),
            (false, false) => format!("would remove {list}\nadd `--apply` to remove them"),
        };
        let mut data = printer::json(pruned);
        data["applied"] = json!(self.apply);
        Ok(Report::new(data, text))
    }
}

fn age(text: &str) -> Result<Duration, &'static str> {
    let units = [
        ('s', 1),
        ('m', 60),
        ('h', 3600),
        ('d', 86_400),
        ('w', 604_800),
    ];
    let seconds = units.iter().find_map(|(unit, size)| {
        text.strip_suffix(*unit)?
            .parse::<u64>()
            .ok()?
            .checked_mul(*size)
    });
    seconds
        .map(Duration::from_secs)
        .ok_or("it must be a whole number followed by s, m, h, d or w")
}

//! One line of a report, with its diff on a dry run.

use acc_core::text;
use acc_installer::{Content, FileChange, Kind, Note};
use similar::TextDiff;

use super::Summary;
use crate::printer::style::{BAD, FAINT, GOOD, WARNING};

/// One line about an installation: `created  ~/.codex/hooks.json`.
pub(super) struct Line {
    pub(super) label: &'static str,
    pub(super) text: String,
    pub(super) diff: Option<String>,
}

impl Summary<'_> {
    pub(super) fn step_line(&self, step: &FileChange) -> Option<Line> {
        let remark = match &step.note {
            None => String::new(),
            Some(Note::Taken) => " (not this installation's)".to_owned(),
            Some(Note::Edited) if step.kind == Kind::Merge => {
                " (acc's part that you changed stays)".to_owned()
            }
            Some(Note::Edited) => " (you changed it)".to_owned(),
            Some(Note::Restored(copy)) => {
                format!(" (it was damaged; a copy is at {})", self.home.show(copy))
            }
        };
        let label = match (&step.before, &step.after) {
            _ if !step.is_needed() => step.note.as_ref().map(|_| self.tense("keep", "kept"))?,
            (Content::Absent, _) => self.tense("create", "created"),
            (_, Content::Absent) => self.tense("remove", "removed"),
            _ => self.tense("edit", "edited"),
        };
        let mut line = Line::new(label, self.home.show(&step.path) + &remark);
        if self.dry_run && step.is_needed() && step.kind != Kind::Link {
            let [before, after] =
                [&step.before, &step.after].map(|content| String::from_utf8_lossy(content.bytes()));
            // No lines of context: the user's settings can hold secrets.
            line.diff = Some(
                TextDiff::from_lines(&before, &after)
                    .unified_diff()
                    .context_radius(0)
                    .to_string(),
            );
        }
        Some(line)
    }

    pub(super) fn tense(&self, planned: &'static str, done: &'static str) -> &'static str {
        if self.dry_run { planned } else { done }
    }
}

impl Line {
    pub(super) fn new(label: &'static str, text: String) -> Self {
        Self {
            label,
            text,
            diff: None,
        }
    }

    pub(super) fn render(&self) -> String {
        let style = if matches!(self.label, "keep" | "kept" | "no link") {
            WARNING
        } else {
            GOOD
        };
        let head = format!("  {style}{:<8}{style:#} {}", self.label, self.text);
        let diff = self.diff.iter().flat_map(|diff| diff.lines()).map(|line| {
            let style = if line.starts_with('+') {
                GOOD
            } else if line.starts_with('-') {
                BAD
            } else {
                FAINT
            };
            format!("\n    {style}{}{style:#}", text::one_line(line))
        });
        head + &diff.collect::<String>()
    }
}

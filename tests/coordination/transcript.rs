//! Plays a script of commands and writes down all that they print.
//!
//! A line is `acc` arguments, after `alice:` to add her pair. Ids are numbered in the order in
//! which they first appear, and a script names one the same way, as in `message_1`.

use std::collections::HashMap;
use std::fmt::Write;

use acc_tests::Run;
use acc_tests::stage::{Pair, Stage};
use regex::{Captures, Regex};

/// Snapshots a script once as text and once as JSON.
pub(crate) fn check(name: &str, script: &str) {
    insta::with_settings!({omit_expression => true, prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!(format!("{name}_text"), play(script, &[]));
        insta::assert_snapshot!(format!("{name}_json"), play(script, &["--json"]));
    });
}

pub(crate) fn play(script: &str, format: &[&str]) -> String {
    let stage = Stage::new();
    let (mut pairs, mut ids, mut transcript) = (
        HashMap::<String, Pair>::new(),
        Ids::default(),
        String::new(),
    );
    let word = Regex::new(r"'([^']*)'|(\S+)").unwrap();
    for line in script
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
    {
        let mut words: Vec<_> = word
            .captures_iter(line)
            .map(|found| ids.restore(found.extract::<1>().1[0]))
            .collect();
        let pair = words[0].strip_suffix(':').map(|name| pairs[name].0.clone());
        words.drain(..usize::from(pair.is_some()));
        let output = stage
            .entry_point("acc")
            .args(format)
            .args(&words)
            .args(pair.unwrap_or_default())
            .run();
        if words[0] == "attach" && output.code == 0 {
            let find = |pattern| {
                Regex::new(pattern)
                    .unwrap()
                    .find(&output.stdout)
                    .unwrap()
                    .as_str()
                    .to_owned()
            };
            let pair = [
                "--session".to_owned(),
                find(r"session_[\w-]+"),
                "--generation".to_owned(),
                find(r"generation_[\w-]+"),
            ];
            pairs.insert(words[2].clone(), Pair(pair.into()));
        }
        writeln!(
            transcript,
            "$ {line}\n{}",
            ids.number(&stage.scrub(&output.to_string()))
        )
        .unwrap();
    }
    settle(&transcript)
}

/// `text` without the times that differ from run to run.
pub(crate) fn settle(text: &str) -> String {
    let varying = [
        (r"\d{4}-\d\d-\d\dT[\d:.]{12}Z", "[TIME]"),
        (r"\d+s ago *", "[AGO]  "),
        (r"\d+[sm] left *", "[LEFT]  "),
    ];
    varying
        .iter()
        .fold(text.to_owned(), |text, (pattern, name)| {
            Regex::new(pattern)
                .unwrap()
                .replace_all(&text, *name)
                .into_owned()
        })
}

struct Ids {
    pattern: Regex,
    seen: Vec<(String, String)>,
}

impl Default for Ids {
    fn default() -> Self {
        let pattern =
            r"(session|generation|claim|message|client|event|workspace)_([0-9a-f]{32}|[\w-]{22})";
        Self {
            pattern: Regex::new(pattern).unwrap(),
            seen: Vec::new(),
        }
    }
}

impl Ids {
    fn number(&mut self, text: &str) -> String {
        let replace = |found: &Captures<'_>| {
            if !self.seen.iter().any(|(real, _)| real == &found[0]) {
                let number = self
                    .seen
                    .iter()
                    .filter(|(real, _)| real.starts_with(&found[1]))
                    .count()
                    + 1;
                self.seen
                    .push((found[0].to_owned(), format!("{}_{number}", &found[1])));
            }
            self.seen
                .iter()
                .find(|(real, _)| real == &found[0])
                .unwrap()
                .1
                .clone()
        };
        self.pattern.replace_all(text, replace).into_owned()
    }

    fn restore(&self, word: &str) -> String {
        self.seen
            .iter()
            .find(|(_, name)| name == word)
            .map_or(word, |(real, _)| real)
            .to_owned()
    }
}
